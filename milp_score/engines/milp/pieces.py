"""What the search and the pieces of the model hand each other, and in which units."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from milp_score.base import OBJECTIVE_RESOLUTION, Floats, HalfCounts
from milp_score.engines.milp.highs import Watch

MOST_NODES = 2**30  # HiGHS counts them in 32 bits
_LARGEST_OBJECTIVE = 1e6
# Far above the error of HiGHS's objective, and half of the smallest gain that is looked for.
_NOISE = _LARGEST_OBJECTIVE * OBJECTIVE_RESOLUTION / 2


@dataclass(frozen=True)
class Units:
    """The objective is the half-counts divided by `scale`."""

    total: HalfCounts  # if every row is wrong

    @property
    def scale(self) -> float:
        return max(1.0, self.total / _LARGEST_OBJECTIVE)

    def limit(self, errors: int, step: int = 1) -> float:
        """Return the objective that a fit must not exceed to beat `errors` by `step` or more.

        A gain below 1e-9 of the total weight is not looked for.
        """
        gain = max(step, math.ceil(OBJECTIVE_RESOLUTION * self.total))
        return (errors - gain) / self.scale + _NOISE

    def bound(self, objective: float) -> int:
        """Return the half-counts that a finite bound on the objective proves."""
        return math.ceil(max(0.0, objective - _NOISE) * self.scale)


@dataclass(frozen=True, eq=False)
class Brief:
    """All that a worker may know of the run, fixed when its piece is handed out.

    `fits` and `watch` are filled as the worker goes, so that a time limit loses nothing.
    """

    errors: HalfCounts
    incumbent: Floats
    units: Units
    settled: tuple[tuple[int, ...], ...]  # supports that have pieces of their own
    watch: Watch = field(default_factory=Watch)
    fits: list[Floats] = field(default_factory=list)
    inexpressible: list[Floats] = field(default_factory=list)  # spoilt by rounding to float64


@dataclass(frozen=True, eq=False)
class Finding:
    """A piece's fits have `bound` errors or more, except for those in `rest` and `supports`."""

    bound: int
    rest: Sequence["Piece"] = ()
    supports: Sequence[tuple[int, ...]] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Piece:
    """A part of the admissible set."""

    bound: int  # half-counts that every fit in the piece is known to reach
    nodes: int = 5000  # that HiGHS may spend on it
    key: Hashable = None  # what the piece shares with its duplicates, if it has any

    def solve(self, brief: Brief) -> Finding:
        raise NotImplementedError
