"""Hand pieces of the model to HiGHS on several threads, and merge what comes back in order."""

import heapq
import itertools
from collections import deque
from collections.abc import Hashable, Iterable

from milp_score.base import OBJECTIVE_RESOLUTION, HalfCounts
from milp_score.engines.milp.dense import dense_pieces
from milp_score.engines.milp.pieces import Brief, Finding, Piece, Units
from milp_score.engines.milp.sparse import sparse_pieces
from milp_score.engines.milp.whole import check_size
from milp_score.runtime import Engine, Pipeline, Run, Workers

# Pieces handed out and not yet merged. It is the same for any number of threads, so that each
# piece sees the same incumbent whatever `n_jobs` is.
_WINDOW = 8


class Milp(Engine):
    """The big-M model, in pieces. A piece that HiGHS does not finish is divided."""

    takes = ("proof",)

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        check_size(run.problem)
        self.units = Units(run.problem.most_errors)
        if OBJECTIVE_RESOLUTION * self.units.total > 1:
            self.resolution = OBJECTIVE_RESOLUTION * float(run.problem.weights.sum())
        self.waiting: list[tuple[int, int, Piece]] = []  # a heap, weakest bound first
        self.arrival = itertools.count()
        self.running: deque[tuple[Piece, Brief]] = deque()
        self.seen: set[Hashable] = set()
        self.settled: list[tuple[int, ...]] = []

    def search(self) -> None:
        run, spec = self.run, self.run.problem.spec
        run.offer(run.incumbent)
        self.first_bound = run.dual_bound
        self.finished_bound: int = run.errors  # over the pieces that are done
        if spec.groups and spec.sparsity:
            self._queue(sparse_pieces(run.problem, self.units, self.first_bound))
        else:
            self._settle(())
        try:
            with Workers(run.options.threads, self._poll, short=False) as workers:
                pipeline = Pipeline[Finding](workers, _WINDOW)
                while self._hand_out(pipeline):
                    self._merge(pipeline.next())
        finally:
            for _, brief in self.running if not run.proved else ():
                self._offer(brief)

    def _hand_out(self, pipeline: Pipeline[Finding]) -> bool:
        """Fill the window, and say whether the search goes on."""
        run = self.run
        while self.waiting and pipeline.room > 0:
            piece = heapq.heappop(self.waiting)[-1]
            if piece.bound < run.errors:
                brief = Brief(run.errors, run.incumbent, self.units, tuple(self.settled))
                self.running.append((piece, brief))
                pipeline.submit(piece.solve, brief)
        self._raise_bound()
        return bool(self.running) and not run.proved

    def _poll(self) -> None:
        self._raise_bound()
        self.run.poll()

    def _raise_bound(self) -> None:
        errors = self.run.errors
        # Only a finding may close a piece, or the result would depend on the threads' timing.
        running = [
            max(piece.bound, min(self.units.bound(brief.watch.bound), errors - 1))
            for piece, brief in self.running
        ]
        waiting = [bound for bound, *_ in self.waiting[:1]]
        weakest = min(errors, self.finished_bound, *running, *waiting)
        self.run.raise_bound(HalfCounts(weakest), "milp")

    def _merge(self, finding: Finding) -> None:
        self._offer(self.running.popleft()[1])
        self.finished_bound = min(self.finished_bound, finding.bound)
        for support in finding.supports:
            self._settle(support)
        self._queue(finding.rest)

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
                for piece in dense_pieces(problem, columns, self.run.incumbent, self.first_bound):
                    self._queue([piece])
                    self.run.poll()

    def _queue(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            if piece.bound < self.run.errors and piece.key not in self.seen:
                if piece.key is not None:
                    self.seen.add(piece.key)
                heapq.heappush(self.waiting, (piece.bound, next(self.arrival), piece))
