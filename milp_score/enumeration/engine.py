"""The `enumerate` method: a proof, with a rising bound and a better answer sought on the side."""

import itertools
import math
import time
from collections.abc import Callable

from milp_score import heuristics
from milp_score.enumeration.goal import Goal, Steps
from milp_score.enumeration.search import Search
from milp_score.enumeration.sharing import Task, share_work
from milp_score.enumeration.workers import Workers
from milp_score.run import Run

# Beyond this rows * columns * min(rows, columns), one linear program outlasts any time limit's grace.
MAX_SIZE = 2e10
_SIDE_SHARE = 1 / 24
_HEURISTIC_STEP = 10_000_000
_SETTLING_WORK = 500_000_000
_HOPELESS = 100  # times the time limit
_NO_LIMIT = 1e6
OUT_OF_REACH = (
    "A proof looks out of reach within the time limit, so most of the time goes to a better "
    "answer and bound. Fewer columns, or a smaller sparsity, would bring it closer."
)


def solve_by_enumeration(run: Run, rival: Callable[["Attempt"], Task] | None = None) -> None:
    """Search until the run is proved or out of time. `rival` adds another engine's task."""
    run.stage = "enumerate"
    with Workers(run.options.threads, run.poll) as workers:
        attempt = Attempt(run, Search(run.problem, workers, lambda: run.best))
        tasks = attempt.tasks() + ([] if rival is None else [rival(attempt)])
        for _ in share_work(tasks, lambda: run.proved or attempt.ended):
            run.poll()


class Attempt:
    """The tasks of one run, and its estimate of the work that the proof will take."""

    def __init__(self, run: Run, search: Search) -> None:
        self.run, self.search = run, search
        self.ended = False
        self.work = 0
        self._supports_done = 0
        self._started = time.perf_counter()
        self._horizon = 1e9 * _HOPELESS * min(run.options.time_limit or _NO_LIMIT, _NO_LIMIT)
        spec, n = run.problem.spec, len(run.problem.X)
        widest = sorted(map(len, spec.groups))[len(spec.groups) - search.largest :]
        size = len(spec.always) + sum(widest)
        self._dimension = min(size, n)
        self._too_large = n * size * self._dimension > MAX_SIZE

    def tasks(self) -> list[Task]:
        def share(within_reach: float, out_of_reach: float) -> Callable[[], float]:
            return lambda: out_of_reach if self.hopeless() else within_reach

        improving = Task(self._improve(), share(_SIDE_SHARE, 1.0), 2e7)
        if self._too_large:
            return [improving]
        bounding = share(_SIDE_SHARE, 1.0 if self.search.supports == 1 else _SIDE_SHARE)
        return [
            Task(self._prove(), share(1.0, 2 * _SIDE_SHARE)),
            Task(self._raise_bound(), bounding, 5e7),
            improving,
        ]

    def hopeless(self) -> bool:
        """Say whether the proof seems far beyond the time limit, and tell the user once."""
        hopeless = self._too_large or self._log_work_needed() > math.log10(self._horizon)
        if hopeless and (self._too_large or self.work > _SETTLING_WORK / 20):
            self.run.note(OUT_OF_REACH)
        return hopeless

    def _log_work_needed(self) -> float:
        """Guess log10 of the nanoseconds needed. It steers the effort, and never the answer."""
        counts, supports = self.run.problem.counts, self.search.supports
        d, errors = self._dimension, self.run.errors / 2 / counts.mean()
        one_support = min(d - 2 + math.log10(len(counts) / 300), 4 + errors * math.log10(1 + d / 8))
        pace = 0.0
        if supports > 1 and self.work > _SETTLING_WORK:
            pace = math.log10(self.work / (1 + self._supports_done))
        return max(one_support, pace + math.log10(supports))

    def _goal(self, ceiling: float = math.inf) -> Goal:
        run = self.run
        return Goal(lambda: int(min(ceiling, run.errors)), lambda found, _: run.offer(found))

    def _prove(self) -> Steps:
        goal = self._goal()
        for work in self.search.everything(goal, self._tally):
            self.work += work
            yield work
        self.run.prove(goal.bound)
        self.ended = True

    def _tally(self, supports: int) -> None:
        self._supports_done += supports
        if self.search.supports > 1 and (share := self._supports_done / self.search.supports):
            self.run.share_done = share
            self.run.seconds_left = (time.perf_counter() - self._started) * (1 / share - 1)

    def _raise_bound(self) -> Steps:
        """Prove ever higher bounds. Each costs a multiple of the last, so little work is repeated."""
        run = self.run
        least_step = max(2, int(run.problem.counts.mean() / 8))
        step, previous = max(least_step, run.errors // 16), 0
        while run.bound + least_step < run.errors:
            step = min(step, max(least_step, (run.errors - run.bound) // 3))
            goal, spent, before = self._goal(run.bound + step), 0, run.bound
            for work in self.search.everything(goal):
                spent += work
                yield work
                if step > least_step and spent > 8 * previous + 2e7:
                    break
            else:
                run.prove(goal.bound)
                if run.bound == before:
                    return
                step, previous = step * 2 if spent < 1.5 * previous else step, spent
                continue
            step = max(least_step, step // 3)

    def _improve(self) -> Steps:
        fruitless = itertools.count()
        errors = self.run.errors
        for _ in heuristics.improvements(self.run):
            if self.run.errors < errors:
                errors, fruitless = self.run.errors, itertools.count()
            # Steps that find nothing are charged more and more, which leaves the time to the proof.
            yield int(_HEURISTIC_STEP * (1 if self.hopeless() else 1 + next(fruitless) / 16))
