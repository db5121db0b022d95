"""The best solution of one search, and the count that the next has to beat."""

from collections.abc import Callable
from typing import Any

from milp_score.base import Floats
from milp_score.engines.enumeration.conflicts import INFINITE_COUNT


class Incumbent:
    """A solution with a count below `cutoff`. Once a search ends, none is below `bound`.

    Inside a cone it is a `Cell` with a `Count`, and outside a coefficient vector with `HalfCounts`.
    """

    def __init__(
        self, limit: Callable[[], int], report: Callable[[Any, int], object] | None = None
    ) -> None:
        self._limit, self._report = limit, report
        self.count = INFINITE_COUNT
        self.solution: Any = None
        self.undecided = INFINITE_COUNT  # the least bound of a region that rounding left open
        self.inexpressible: Floats | None = None  # a better fit, spoilt by rounding to float64

    @property
    def cutoff(self) -> int:
        """The count to beat. `limit` may lower it at any time, and never raises it."""
        return min(self.count, self._limit())

    @property
    def bound(self) -> int:
        return min(self.cutoff, self.undecided)

    def offer(self, solution: Any, count: int) -> None:
        if count < self.cutoff:
            self.count, self.solution = count, solution
            if self._report is not None:
                self._report(solution, count)
