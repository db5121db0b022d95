"""The table of engines, and the order in which a run uses them."""

from collections.abc import Callable

from milp_score import heuristics
from milp_score.base import HalfCounts, InputError
from milp_score.engines import enumeration, milp
from milp_score.engines.trimming import trim_exactly
from milp_score.model import Options
from milp_score.runtime import Engine, Run

# Each engine is imported on first use, since Pyomo takes longer to load than most fits.
METHODS: dict[str, Callable[[], type[Engine]]] = {
    "auto": lambda: enumeration.Enumeration,
    "milp": lambda: milp.Milp,
    "enumerate": lambda: enumeration.Enumeration,
    "heuristic": lambda: heuristics.Heuristic,
}


def engine_for(options: Options) -> type[Engine]:
    """Return the engine of a method, or refuse options that it cannot serve."""
    method = options.method
    if not isinstance(method, str) or method not in METHODS:
        raise InputError(f"`method` is {method!r}; choose from {', '.join(METHODS)}.")
    engine = METHODS[method]()
    for name in ("proof", "checkpoint", "client"):
        if getattr(options, name) is not None and name not in engine.takes:
            raise InputError(
                f"`{name}` works with an enumeration, not with method {method!r}; "
                "drop it, or use method 'auto'."
            )
    return engine


def prove(engine: Engine) -> None:
    """Have an exact engine close the gap of its run, and add what only the enumeration can do."""
    run = engine.run
    if not run.counted:
        run.offer(run.incumbent)
    if not run.proved or run.options.checkpoint is not None:
        run.begin(run.options.method)
        engine.search()
    if not run.proved and run.inexpressible is not None and run.engine != "enumerate":
        enumeration.enumerate_all(run)  # it also looks for a tie that float64 can express
    if run.options.proof is not None and run.record is None and run.dual_bound > 0:
        _record_again(run)
    if run.proved and run.problem.spec.sparsity is not None:
        trim_exactly(run)


def _record_again(run: Run) -> None:
    """Search once more, since HiGHS records nothing and a resumed search has lost its records."""
    bound, engine, run.dual_bound = run.dual_bound, run.engine, HalfCounts(0)
    try:
        enumeration.enumerate_all(run)
    finally:
        if run.dual_bound < bound <= run.errors:
            run.dual_bound, run.engine = bound, engine
