"""What the search and the pieces of the model hand each other."""

import threading
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from milp_score.arrays import Floats
from milp_score.milp.highs import Watch
from milp_score.milp.units import Units


@dataclass(frozen=True, eq=False)
class Task:
    """All that a worker may know of the run, fixed when its piece is handed out.

    `fits` and `watch` are filled as the worker goes, so that a time limit loses nothing.
    """

    errors: int
    best: Floats
    nodes: int  # the most that the piece may spend
    units: Units
    settled: tuple[tuple[int, ...], ...] = ()  # supports that have pieces of their own
    watch: Watch = field(default_factory=lambda: Watch(threading.Event()))
    fits: list[Floats] = field(default_factory=list)
    inexpressible: list[Floats] = field(default_factory=list)  # spoilt by rounding to float64


@dataclass(frozen=True, eq=False)
class Report:
    """A piece's fits have `bound` errors or more, except for those in `rest` and `supports`."""

    bound: int
    nodes: int
    rest: Sequence["Piece"] = ()
    supports: Sequence[tuple[int, ...]] = ()


class Piece(Protocol):
    """A part of the admissible set."""

    @property
    def bound(self) -> int:
        """Half-counts that every fit in the piece is known to reach."""

    @property
    def nodes(self) -> int:
        """How many nodes to allow before the piece is divided."""

    @property
    def key(self) -> Hashable:
        """What the piece shares with its duplicates, or None if it has none."""

    def solve(self, task: Task) -> Report: ...
