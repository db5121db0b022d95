"""What a search is looking for."""

from collections.abc import Callable
from typing import Any

from milp_score.base import Floats
from milp_score.engines.enumeration.conflicts import INFINITE_COUNT


class Incumbent:
    """A direction with a count below `cutoff`. Once a search ends, none is below `bound`.

    The direction is a `Cell` inside a cone, and a coefficient vector outside.
    """

    def __init__(
        self, limit: Callable[[], int], report: Callable[[Any, int], None] | None = None
    ) -> None:
        self._limit, self._report = limit, report
        self.count = INFINITE_COUNT
        self.direction: Any = None
        self.undecided = INFINITE_COUNT  # the least bound of a region that rounding left open
        self.inexpressible: Floats | None = None  # a better fit, spoilt by rounding to float64

    @property
    def cutoff(self) -> int:
        """The count to beat. `limit` may lower it at any time, and never raises it."""
        return min(self.count, self._limit())

    @property
    def bound(self) -> int:
        return min(self.cutoff, self.undecided)

    def offer(self, direction: Any, count: int) -> None:
        if count < self.cutoff:
            self.count, self.direction = count, direction
            if self._report is not None:
                self._report(direction, count)
