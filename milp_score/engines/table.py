"""The table of engines."""

from collections.abc import Callable

from milp_score import heuristics
from milp_score.base import InputError
from milp_score.engines import enumeration, milp
from milp_score.model import Options
from milp_score.runtime import Engine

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
                f"`{name}` does not work with method {method!r}; drop it, or use method 'auto'."
            )
    return engine
