"""Time `solve` the same way in every benchmark."""

import statistics
import warnings
from dataclasses import replace
from typing import Any

from benchmarks.instances import Instance, load
from milp_score import Result, UnprovedWarning, solve

_REPEATS = 5
_REPEATED_BELOW = 1.0  # seconds


def warm_up() -> None:
    """Compile or load every kernel, and import Pyomo, so that no timing includes that."""
    for name in ("60x3", "60x9", "60x9s3"):
        timed(load(name), repeats=1)
    timed(load("1000x10"), repeats=1, time_limit=0.5)  # long enough to pair rows
    timed(load("60x3"), repeats=1, method="milp")


def timed(instance: Instance, repeats: int | None = None, **options: Any) -> Result:
    """Return a fit whose `seconds` is the median of five runs, or one run's if that is long."""
    with warnings.catch_warnings(action="ignore", category=UnprovedWarning):
        first = solve(instance.X, instance.y, **instance.model | options)
        repeats = repeats or (_REPEATS if first.seconds < _REPEATED_BELOW else 1)
        others = [
            solve(instance.X, instance.y, **instance.model | options) for _ in range(1, repeats)
        ]
    return replace(first, seconds=statistics.median(fit.seconds for fit in (first, *others)))


def figure(value: float) -> str:
    """Return a time or a ratio with two significant digits, or more before the point."""
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"
