"""The state that engines share during one fit, and what an engine has to do with it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from milp_score.base import Deadline, Floats, HalfCounts, OutOfTime, compile_clock, on_compile
from milp_score.model import Options, Problem, Progress, Result, half_counts

_REPORT_SECONDS = 0.1


class Run:
    """Engines `offer` coefficients, `raise_bound`, and call `poll` several times a second.

    Only the thread that made the run may use it.
    """

    def __init__(
        self, problem: Problem, options: Options, deadline: Deadline | None = None
    ) -> None:
        self.problem, self.options = problem, options
        self.deadline = deadline or Deadline(options.time_limit)
        self.engine = "heuristic"  # the one that the dual bound rests on
        self.notes: list[str] = []
        self.history: list[tuple[float, float, float]] = []
        self.incumbent = problem.spec.any_point()
        self.errors = HalfCounts(problem.most_errors + 1)  # until something has been counted
        self.dual_bound = HalfCounts(0)
        self.inexpressible: Floats | None = None  # a better fit, spoilt by rounding to float64
        self.beaten: list[Floats] = []  # earlier incumbents, if a recount may prefer one of them
        self.record: Any = None  # of the search for the best bound, if a proof is to be written
        self.restart_errors: list[HalfCounts] = []  # of warm starts with other seeds
        self._next_report = _REPORT_SECONDS
        self.begin("heuristic")

    @classmethod
    def beside(cls, result: Result, options: Options, deadline: Deadline | None = None) -> "Run":
        """Return a run that reports a finished fit's errors and bound while other work goes on."""
        assert result.problem is not None
        run, unit = cls(result.problem, options, deadline), result.problem.unit / 2
        run.errors = HalfCounts(round(result.errors / unit))
        run.dual_bound = HalfCounts(round(result.lower_bound / unit))
        return run

    @property
    def counted(self) -> bool:
        """Whether any coefficients have been offered; until then the incumbent is a placeholder."""
        return bool(self.history)

    @property
    def proved(self) -> bool:
        return self.dual_bound >= self.errors

    def begin(self, stage: str) -> None:
        """Name the stage for progress reports. It may keep the two forecasts up to date."""
        self.stage, self._stage_began = stage, self.deadline.seconds
        self.share_done: float | None = None
        self.seconds_needed: float | None = None  # from the start of the run

    def offer(self, coefficients: Floats, ties: bool = False) -> bool:
        """Keep admissible coefficients that are better, or with `ties` as good; say if kept."""
        if not self.problem.spec.admits(coefficients):
            return False
        errors = half_counts(self.problem, coefficients)
        if errors >= self.errors + ties:
            return False
        if not self.problem.is_as_typed and self.counted:
            self.beaten.append(self.incumbent)
        self.incumbent, self.errors = coefficients.copy(), errors
        self.history.append(self._state())
        return True

    def raise_bound(self, bound: HalfCounts, engine: str) -> None:
        """Record that an engine has shown no admissible fit to beat `bound`."""
        if bound > self.dual_bound:
            self.dual_bound, self.engine = bound, engine
            self.history.append(self._state())

    def poll(self) -> None:
        """Report progress when it is due, and raise `OutOfTime` at the limit or after Ctrl-C."""
        if compile_clock.is_running:  # in another thread, which must not report
            self.report("compiling")
        if (seconds := self.deadline.seconds) >= self._next_report:
            self._next_report = seconds + _REPORT_SECONDS
            self.report()
        if seconds >= self.deadline.limit or self.deadline.interrupted:
            raise OutOfTime

    @contextmanager
    def searching(self) -> Iterator[None]:
        """Report any compiling in a block, and end it quietly at the time limit or on Ctrl-C."""
        watching = on_compile.set(lambda: self.report("compiling"))
        try:
            with self.deadline.catching():
                yield
        finally:
            on_compile.reset(watching)

    def note(self, message: str) -> None:
        """Tell the user something now, and again in the result."""
        if message not in self.notes:
            self.notes.append(message)
            self.report(message=message)

    def report(self, stage: str | None = None, message: str | None = None) -> None:
        """Call the user's progress function, if there is one."""
        if self.options.progress is not None:
            (seconds, errors, bound), share = self._state(), self.share_done
            left = (seconds - self._stage_began) * (1 / share - 1) if share else None
            if self.seconds_needed is not None:
                left = max(0.0, self.seconds_needed - seconds)
            progress = Progress(stage or self.stage, errors, bound, seconds, share, left, message)
            self.options.progress(progress)

    def _state(self) -> tuple[float, float, float]:
        errors, weight_of = min(self.errors, self.problem.most_errors), self.problem.weight_of
        return self.deadline.seconds, weight_of(errors), weight_of(min(self.dual_bound, errors))


class Engine:
    """A method of search. It is made before the warm start, and may refuse the run then."""

    takes: tuple[str, ...] = ()  # those of the options `proof`, `checkpoint` and `client` it serves
    resolution = 0.0  # the weight below which it does not tell two fits apart

    def __init__(self, run: Run) -> None:
        self.run = run

    def saving(self) -> AbstractContextManager[None]:
        """Keep what a block has found in the checkpoint, if there is one, however it ends."""
        return nullcontext()

    def search(self) -> None:
        """Improve the run's incumbent and dual bound, until they meet or `run.poll` raises."""
        raise NotImplementedError
