"""Hand pieces of the model to HiGHS on several threads, and merge what comes back in order."""

import heapq
import itertools
import math
import threading
from collections import deque
from collections.abc import Hashable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

from milp_score.engines.milp.dense import dense_pieces
from milp_score.engines.milp.highs import Watch
from milp_score.engines.milp.pieces import Brief, Finding, Piece, Units
from milp_score.engines.milp.sparse import sparse_pieces
from milp_score.engines.milp.whole import check_size
from milp_score.runtime import Run

# Pieces handed out and not yet merged. It is the same for any number of threads, so that each
# piece sees the same incumbent whatever `n_jobs` is.
_WINDOW = 8
_POLL_SECONDS = 0.05


def solve_milp(run: Run, node_limit: int | None = None) -> None:
    """Prove the run's optimum with HiGHS, or stop once `node_limit` nodes are spent in all.

    Each linear relaxation and each division of a box counts as a node too.
    """
    check_size(run.problem)
    run.stage = "milp"
    run.offer(run.best)
    if not run.proved:
        _PieceSearch(run, math.inf if node_limit is None else node_limit).finish()


@dataclass(frozen=True, eq=False)
class _Job:
    piece: Piece
    brief: Brief
    report: Future[Finding]


class _PieceSearch:
    def __init__(self, run: Run, nodes: float) -> None:
        self.run, self.units, self.stop = run, Units.of(run.problem), threading.Event()
        self.nodes = nodes  # neither spent nor promised to a job
        self.first_bound = run.bound
        self.finished_bound = run.errors  # over the pieces that are done
        self.waiting: list[tuple[int, int, Piece]] = []  # a heap, weakest bound first
        self.arrival = itertools.count()
        self.jobs: deque[_Job] = deque()
        self.seen: set[Hashable] = set()
        self.settled: list[tuple[int, ...]] = []

    def finish(self) -> None:
        run, spec = self.run, self.run.problem.spec
        if spec.groups and spec.sparsity:
            self._queue(sparse_pieces(run.problem, self.first_bound))
        else:
            self._settle(())
        pool = ThreadPoolExecutor(min(run.options.threads, _WINDOW), "milp")
        try:
            while True:
                self._hand_out(pool)
                self._prove()
                if run.proved or not self.jobs:
                    return
                run.poll()
                if wait([self.jobs[0].report], _POLL_SECONDS).done:
                    self._merge(self.jobs.popleft())
        except BaseException:
            for job in self.jobs:
                self._offer(job.brief)
            raise
        finally:
            self.stop.set()
            pool.shutdown(wait=False, cancel_futures=True)

    def _hand_out(self, pool: ThreadPoolExecutor) -> None:
        run = self.run
        while self.waiting and len(self.jobs) < _WINDOW and self.nodes > 0:
            piece = self.waiting[0][-1]
            if self.jobs and piece.nodes > self.nodes:
                return  # the running jobs may leave some of theirs
            heapq.heappop(self.waiting)
            if piece.bound < run.errors:
                nodes = int(min(piece.nodes, self.nodes))
                self.nodes -= nodes
                watch = Watch(self.stop)
                brief = Brief(run.errors, run.best, nodes, self.units, (*self.settled,), watch)
                self.jobs.append(_Job(piece, brief, pool.submit(piece.solve, brief)))

    def _prove(self) -> None:
        errors = self.run.errors
        # Only a report may close a piece, or the result would depend on the threads' timing.
        running = [
            max(job.piece.bound, min(self.units.bound(job.brief.watch.bound), errors - 1))
            for job in self.jobs
        ]
        waiting = [bound for bound, *_ in self.waiting[:1]]
        self.run.prove(min(errors, self.finished_bound, *running, *waiting))

    def _merge(self, job: _Job) -> None:
        self._offer(job.brief)
        report = job.report.result()
        self.nodes += job.brief.nodes - report.nodes
        self.finished_bound = min(self.finished_bound, report.bound)
        for support in report.supports:
            self._settle(support)
        self._queue(report.rest)

    def _offer(self, brief: Brief) -> None:
        for coefficients in brief.fits[-1:]:
            self.run.offer(coefficients)
        if brief.inexpressible:
            self.run.inexpressible = brief.inexpressible[-1]

    def _settle(self, support: tuple[int, ...]) -> None:
        """Give a support pieces of its own, which treat ties exactly."""
        if support not in self.settled:
            self.settled.append(support)
            problem = self.run.problem
            if columns := problem.spec.columns_of(support):
                for piece in dense_pieces(problem, columns, self.run.best, self.first_bound):
                    self._queue([piece])
                    self.run.poll()

    def _queue(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            if piece.bound < self.run.errors and piece.key not in self.seen:
                if piece.key is not None:
                    self.seen.add(piece.key)
                heapq.heappush(self.waiting, (piece.bound, next(self.arrival), piece))
