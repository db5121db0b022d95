"""The state that engines share during one fit: best answer, bound, clock and progress."""

import math
import time

import numpy as np

from milp_score.base import Floats, compile_clock
from milp_score.model import Options, Problem, Progress, half_counts

_REPORT_SECONDS = 0.1


class OutOfTime(Exception):
    """Unwinds an engine at the time limit. The `Run` already holds all that it found."""


class Run:
    """Engines `offer` coefficients, `prove` bounds, and call `poll` several times a second.

    `errors` and `bound` are in half-counts. Only the thread that made the run may use it.
    """

    def __init__(self, problem: Problem, options: Options, started: float | None = None) -> None:
        self.problem = problem
        self.options = options
        self.started = time.perf_counter() if started is None else started
        self._compiled_before = compile_clock.seconds()
        self.stage = "heuristic"
        self.engine = "heuristic"
        self.share_done: float | None = None
        self.seconds_left: float | None = None
        self.notes: list[str] = []
        self.history: list[tuple[float, float, float]] = []
        self.best = _any_admissible(problem)
        self.errors = 2 * int(problem.counts.sum()) + 1  # until something has been counted
        self.bound = 0
        self.inexpressible: Floats | None = None  # a better fit, spoilt by rounding to float64
        self._next_report = self.started + _REPORT_SECONDS

    @property
    def counted(self) -> bool:
        """Whether any coefficients have been offered; until then `best` is a placeholder."""
        return bool(self.history)

    @property
    def proved(self) -> bool:
        return self.bound >= self.errors

    @property
    def seconds_compiling(self) -> float:
        return compile_clock.seconds() - self._compiled_before

    @property
    def seconds(self) -> float:
        """The time spent so far, apart from compiling."""
        return max(0.0, time.perf_counter() - self.started - self.seconds_compiling)

    @property
    def deadline(self) -> float:
        """When the time limit falls. Compiling, which happens once, does not count."""
        return self.started + (self.options.time_limit or math.inf) + self.seconds_compiling

    @property
    def time_left(self) -> float:
        return self.deadline - time.perf_counter()

    def offer(self, coefficients: Floats, ties: bool = False) -> bool:
        """Keep admissible coefficients that are better, or with `ties` as good; say if kept."""
        if not self.problem.spec.admits(coefficients):
            return False
        errors = half_counts(self.problem, coefficients)
        if errors >= self.errors + ties:
            return False
        self.best, self.errors = coefficients.copy(), errors
        self._record()
        return True

    def prove(self, bound: int) -> None:
        """Record that the current stage has shown no admissible fit to beat `bound`."""
        if bound > self.bound:
            self.bound, self.engine = bound, self.stage
            self._record()

    def poll(self) -> None:
        """Report progress when it is due, and raise `OutOfTime` at the limit."""
        now = time.perf_counter()
        if now >= self._next_report:
            self._next_report = now + _REPORT_SECONDS
            self.report()
        if now >= self.deadline:
            raise OutOfTime

    def note(self, message: str) -> None:
        """Tell the user something now, and again in the result."""
        if message not in self.notes:
            self.notes.append(message)
            self.report(message=message)

    def report(self, stage: str | None = None, message: str | None = None) -> None:
        """Call the user's progress function, if there is one."""
        if self.options.progress is not None:
            seconds, errors, bound = self._state()
            remaining = self.share_done, self.seconds_left
            self.options.progress(
                Progress(stage or self.stage, errors, bound, seconds, *remaining, message)
            )

    def _state(self) -> tuple[float, float, float]:
        errors = min(self.errors, 2 * int(self.problem.counts.sum()))
        weight_of = self.problem.weight_of
        return self.seconds, weight_of(errors), weight_of(min(self.bound, errors))

    def _record(self) -> None:
        self.history.append(self._state())


def _any_admissible(problem: Problem) -> Floats:
    """Return coefficients to fall back on, away from the bounds where they leave room."""
    spec = problem.spec
    columns = list(spec.always or spec.groups[0])
    low, high = spec.low[columns], spec.high[columns]
    # Unrelated irrational entries keep rows of whole numbers off the plane.
    share = 0.55 + 0.4 * np.modf(np.sqrt(np.pi * np.arange(1, len(columns) + 1)))[0]
    nearest = np.clip(0.0, low, high)
    reach = 1 + np.abs(nearest)
    low, high = np.maximum(low, nearest - reach), np.minimum(high, nearest + reach)
    coefficients = np.zeros(spec.size)
    coefficients[columns] = low + share * (high - low)
    for column, values in spec.fixed.items():
        coefficients[column] = values[0]
    return coefficients
