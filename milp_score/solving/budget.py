"""An analysis: many searches that share one time limit, and how they ended."""

import math
import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

from milp_score.base import Deadline, Floats, InputError, Printable, UnprovedWarning
from milp_score.engines import engine_for
from milp_score.model import Options, Problem, Result, Status, status_of
from milp_score.runtime import Run, Workers
from milp_score.solving.fit import problem_of, solve_problem

_INSTANT = 1e-6


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Printable):
    """The outcome of many searches under one time limit. Printing it gives a report."""

    status: Status
    seconds: float

    def to_dict(self) -> dict[str, Any]:
        """Return the fields, with the fits and models among them as dictionaries too."""
        return {key: _documented(value) for key, value in vars(self).items()}


def _documented(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_documented, value))
    return value.to_dict() if hasattr(value, "to_dict") else value


Found = TypeVar("Found", bound=Analysis)


class _Share(Deadline):
    """The time limit of one search of an analysis. Ctrl-C in either ends both."""

    def __init__(self, limit: float | None, whole: Deadline) -> None:
        self._whole = whole
        super().__init__(limit)

    @property
    def interrupted(self) -> bool:
        return self._whole.interrupted

    @interrupted.setter
    def interrupted(self, pressed: bool) -> None:
        if pressed:
            self._whole.interrupted = True


class Budget:
    """The deadline of one analysis, which also holds the reason if any search of it is stopped."""

    def __init__(self, run: Run) -> None:
        self.run, self.problem = run, run.problem
        self.options, self.deadline = run.options, run.deadline

    @classmethod
    def of(cls, X: Any, y: Any, arguments: dict[str, Any]) -> "Budget":
        """Validate keyword arguments of `solve`, and start the clock."""
        for name in ("proof", "checkpoint"):
            if arguments.get(name) is not None:
                raise InputError(
                    f"`{name}` holds one search, and this runs many; use it with `solve`."
                )
        search = {field.name for field in fields(Options)}
        options = Options(**{key: value for key, value in arguments.items() if key in search})
        engine_for(options)
        model = {key: value for key, value in arguments.items() if key not in search}
        return cls(Run(problem_of(X, y, model), options))

    def ending(self, proved: bool) -> tuple[Status, float]:
        """Return `optimal` if all is proved, or else the reason why not, and the seconds used."""
        stopped = Status.stopping(self.deadline, self.options.method)
        return status_of(proved and not self.deadline.interrupted, stopped), self.deadline.seconds

    def share(self, share: float) -> Options:
        """Return the options of a search that may use this share of the time that is left."""
        left = _INSTANT if self.deadline.interrupted else max(_INSTANT, share * self.deadline.left)
        return replace(self.options, time_limit=None if math.isinf(left) else left)

    def run_of(self, problem: Problem, share: float) -> Run:
        """Return a run that may use this share of the time that is left."""
        options = self.share(share)
        return Run(problem, options, _Share(options.time_limit, self.deadline))

    def conduct(self, what: str, analysis: Callable[..., Found], *arguments: Any) -> Found:
        """Let one Ctrl-C, wherever it lands, end the searches and not the analysis."""

        def press(*_: object) -> None:
            self.deadline.interrupted = True
            signal.signal(signal.SIGINT, usual)

        usual = signal.default_int_handler
        is_main = threading.current_thread() is threading.main_thread()
        if is_ours := is_main and signal.getsignal(signal.SIGINT) is usual:
            signal.signal(signal.SIGINT, press)
        try:
            found = analysis(*arguments)
        finally:
            if is_ours:
                signal.signal(signal.SIGINT, usual)
        self.warn_if_unfinished(found.status, what, depth=2)
        return found

    @staticmethod
    def warn_if_unfinished(status: Status, what: str, depth: int = 1) -> None:
        """Warn the user, whose call is `depth` above the caller, of an analysis without a proof."""
        if status not in (Status.OPTIMAL, Status.HEURISTIC):
            caveat = f"is not proved in full ({status}); the bounds that it reports still hold."
            warnings.warn(f"{what} {caveat}", UnprovedWarning, stacklevel=2 + depth)

    def solve(self, problem: Problem, share: float, start: Floats | None = None) -> Result:
        """Solve a problem. With no time left, it still returns an admissible fit."""
        options = self.share(share)
        result = solve_problem(problem, options, _Share(options.time_limit, self.deadline), start)
        self.deadline.timed_out |= result.status is Status.TIME_LIMIT
        return result

    @contextmanager
    def walk(self, stage: str, share: float) -> Iterator[Workers]:
        """Run a block until it ends, Ctrl-C is pressed, or `workers.poll` finds its time used."""
        own = Deadline(self.share(share).time_limit)

        def poll() -> None:
            self.run.poll()
            own.check()

        self.run.begin(stage)
        with self.run.searching(), Workers(self.options.threads, poll, self.options.client) as pool:
            yield pool
