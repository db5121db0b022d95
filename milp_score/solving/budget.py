"""One time limit, shared out among the many searches of an analysis."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

from milp_score.base import Floats, InputError, UnprovedWarning, is_interrupt, on_compile
from milp_score.model import Options, Problem, Result, Status, make_problem, status_of
from milp_score.runtime import OutOfTime, Run, Workers
from milp_score.solving.fit import solve_problem

_INSTANT = 1e-6


def prepare(X: Any, y: Any, arguments: dict[str, Any]) -> tuple[Problem, Options]:
    """Validate keyword arguments of `solve`."""
    for name in ("proof", "checkpoint"):
        if arguments.get(name) is not None:
            raise InputError(f"`{name}` holds one search, and this runs many; use it with `solve`.")
    search = {field.name for field in fields(Options)}
    options = Options(**{key: value for key, value in arguments.items() if key in search})
    model = {key: value for key, value in arguments.items() if key not in search}
    return make_problem(X, y, **model), options


def with_sparsity(problem: Problem, sparsity: int) -> Problem:
    """Return the same problem with another limit on the number of groups."""
    return replace(problem, spec=replace(problem.spec, sparsity=sparsity))


def warn_if_unfinished(status: Status, what: str) -> None:
    """Warn the caller's caller that an exact analysis ended without a proof."""
    if status not in (Status.OPTIMAL, Status.HEURISTIC):
        message = f"{what} is not proved in full ({status}); the bounds that it reports still hold."
        warnings.warn(message, UnprovedWarning, stacklevel=3)


class Budget:
    """The clock of one analysis. A search that is stopped leaves its reason here."""

    def __init__(self, problem: Problem, options: Options) -> None:
        self.options = options
        self.run = Run(problem, options)  # keeps the time, and reports the progress of walks
        self.interrupted = self.timed_out = False

    @property
    def seconds(self) -> float:
        return self.run.seconds

    def status(self, proved: bool) -> Status:
        """Return `optimal` if all is proved, and else the reason why not."""
        if self.interrupted:
            return Status.INTERRUPTED
        if self.options.method == "heuristic":
            return status_of(proved, Status.HEURISTIC)
        return status_of(proved, Status.TIME_LIMIT if self.timed_out else None)

    def share(self, share: float) -> Options:
        """Return the options of a search that may use this share of the time that is left."""
        left = _INSTANT if self.interrupted else max(_INSTANT, share * self.run.time_left)
        return replace(self.options, time_limit=None if math.isinf(left) else left)

    def solve(self, problem: Problem, share: float, start: Floats | None = None) -> Result:
        """Solve a problem. With no time left, it still returns an admissible fit."""
        result = solve_problem(problem, self.share(share), start=start)
        if self.interrupted and result.status is Status.TIME_LIMIT:
            result = replace(result, status=Status.INTERRUPTED)
        self.interrupted |= result.status is Status.INTERRUPTED
        self.timed_out |= result.status is Status.TIME_LIMIT
        return result

    @contextmanager
    def walk(self, stage: str, share: float) -> Iterator[Workers]:
        """Run a block until it ends, Ctrl-C is pressed, or `workers.poll` finds its time used."""
        run = self.run
        run.stage, run.share_done, run.seconds_left = stage, None, None
        reserve = 0.0 if math.isinf(run.time_left) else (1 - share) * max(0.0, run.time_left)

        def poll() -> None:
            if self.interrupted:
                raise KeyboardInterrupt
            run.poll()
            if run.time_left <= reserve:
                raise OutOfTime

        watching = on_compile.set(lambda: run.report("compiling"))
        try:
            with Workers(self.options.threads, poll, self.options.client) as workers:
                yield workers
        except OutOfTime:
            self.timed_out = True
        except (KeyboardInterrupt, SystemError) as error:
            if not is_interrupt(error):
                raise
            self.interrupted = True
        finally:
            on_compile.reset(watching)
