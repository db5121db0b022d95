"""Drive the exact search over supports, one at a time, on an analysis's clock."""

import math
import time
from collections.abc import Callable

from milp_score.base import Floats
from milp_score.engines.enumeration import Incumbent, Search, Support
from milp_score.runtime import Steps, Workers
from milp_score.selection.families import RestrictedFits


class SupportSearch:
    """A `Search` that orients each support by the best fit, and reports how far it is."""

    def __init__(self, families: RestrictedFits, workers: Workers) -> None:
        self._families, self._hint = families, families.best.coefficients
        self._search = Search(families.problem, workers, self._current_hint)

    def _current_hint(self) -> Floats | None:
        return self._hint

    def support(self, support: Support, goal: Incumbent) -> Steps:
        """Search one support. An empty model has no fit."""
        if self._families.spec.columns_of(support):
            self._hint = self._families.hint_on(support)
            yield from self._search.support(support, goal)

    def visit_all(
        self, sizes: range, limit: Callable[[], int], visit: Callable[[Support], Steps]
    ) -> None:
        """Visit, by rising size, each support that may hold a fit with under `limit()`."""
        run, started = self._families.budget.run, time.perf_counter()
        total, done = sum(math.comb(len(self._families.spec.groups), size) for size in sizes), 0

        def tally(supports: int) -> None:
            nonlocal done
            done += supports
            if share := done / total:
                run.share_done = share
                run.seconds_left = (time.perf_counter() - started) * (1 / share - 1)

        for size in sizes:
            for _ in self._search.each_support(size, limit, visit, tally):
                self._search.workers.poll()
