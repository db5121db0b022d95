"""One time limit, shared out among the many searches of an analysis."""

import math
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

from milp_score.base import Deadline, Floats, InputError, UnprovedWarning
from milp_score.engines import engine_for
from milp_score.model import Options, Problem, Result, Status, status_of
from milp_score.runtime import Run, Workers
from milp_score.solving.fit import problem_of, solve_problem

_INSTANT = 1e-6


def prepare(X: Any, y: Any, arguments: dict[str, Any]) -> tuple[Problem, Options]:
    """Validate keyword arguments of `solve`."""
    for name in ("proof", "checkpoint"):
        if arguments.get(name) is not None:
            raise InputError(f"`{name}` holds one search, and this runs many; use it with `solve`.")
    search = {field.name for field in fields(Options)}
    options = Options(**{key: value for key, value in arguments.items() if key in search})
    engine_for(options)
    model = {key: value for key, value in arguments.items() if key not in search}
    return problem_of(X, y, model), options


def warn_if_unfinished(status: Status, what: str) -> None:
    """Warn the caller's caller that an exact analysis ended without a proof."""
    if status not in (Status.OPTIMAL, Status.HEURISTIC):
        message = f"{what} is not proved in full ({status}); the bounds that it reports still hold."
        warnings.warn(message, UnprovedWarning, stacklevel=3)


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

    @property
    def limit(self) -> float:
        return 0.0 if self.interrupted else self._limit

    @limit.setter
    def limit(self, seconds: float) -> None:
        self._limit = seconds


class Budget:
    """The deadline of one analysis, which also holds the reason if any search of it is stopped."""

    def __init__(self, run: Run) -> None:
        self.run, self.options, self.deadline = run, run.options, run.deadline

    def status(self, proved: bool) -> Status:
        """Return `optimal` if all is proved, and else the reason why not."""
        stopped = Status.stopping(self.deadline, self.options.method)
        return status_of(proved and not self.deadline.interrupted, stopped)

    def share(self, share: float) -> Options:
        """Return the options of a search that may use this share of the time that is left."""
        left = _INSTANT if self.deadline.interrupted else max(_INSTANT, share * self.deadline.left)
        return replace(self.options, time_limit=None if math.isinf(left) else left)

    def run_of(self, problem: Problem, share: float) -> Run:
        """Return a run that may use this share of the time that is left."""
        options = self.share(share)
        return Run(problem, options, _Share(options.time_limit, self.deadline))

    @contextmanager
    def guarding(self) -> Iterator[None]:
        """Let one Ctrl-C, wherever in a block it lands, end the searches and not the block."""

        def press(*_: object) -> None:
            self.deadline.interrupted = True
            signal.signal(signal.SIGINT, usual)

        usual = signal.default_int_handler
        is_ours = threading.current_thread() is threading.main_thread()
        if not (is_ours and signal.getsignal(signal.SIGINT) is usual):
            yield
            return
        signal.signal(signal.SIGINT, press)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, usual)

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
            if self.deadline.interrupted:
                raise KeyboardInterrupt
            self.run.poll()
            own.check()

        self.run.begin(stage)
        with self.run.searching(), Workers(self.options.threads, poll, self.options.client) as pool:
            yield pool
