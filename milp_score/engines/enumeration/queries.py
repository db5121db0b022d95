"""The enumeration as blocking calls, for the analyses that need many exact searches."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from milp_score.base import Floats, HalfCounts
from milp_score.engines.enumeration.conflicts import INFINITE_COUNT
from milp_score.engines.enumeration.incumbent import Incumbent
from milp_score.engines.enumeration.search import Search
from milp_score.engines.enumeration.supports import Support
from milp_score.geometry import Cone
from milp_score.model import Problem
from milp_score.runtime import Run, Steps, Workers


class Answer(NamedTuple):
    """What a search for a fit below some limit has found."""

    coefficients: Floats | None
    errors: HalfCounts  # of those, or `INFINITE_COUNT`
    dual_bound: HalfCounts  # no fit searched has fewer errors; 0 if the search was cut short
    is_complete: bool  # whether nothing below both `errors` and the limit can have been missed


Limit = Callable[[], int]  # half-counts to stay below, which may fall during a search but not rise


class Enumerator:
    """Exact searches of one problem, which return when they are done or `workers.poll` raises."""

    def __init__(self, problem: Problem, workers: Workers) -> None:
        self.problem, self._workers = problem, workers
        self._hint: Floats | None = None
        self._search = Search(problem, workers, lambda: self._hint)

    def best_on(
        self, support: Sequence[int], limit: Limit, hint: Floats | None = None, enough: int = -1
    ) -> Answer:
        """Search the fits on these groups, until one has at most `enough` errors.

        A `hint` near the optimum makes that faster.
        """
        self._hint, incumbent, spec = hint, Incumbent(limit), self.problem.spec
        steps = self._search.support(support, incumbent) if spec.is_closed(support) else ()
        return self._answer(incumbent, steps, enough)

    def any_in(self, cone: Cone, limit: Limit, hint: Floats) -> Answer:
        """Search a cone, which may have walls of its own, until any fit is below the limit."""
        incumbent = Incumbent(limit)
        steps = self._search.cone(cone, incumbent, hint) if cone.offset < limit() else ()
        return self._answer(incumbent, steps, INFINITE_COUNT - 1)

    def best_anywhere(
        self, limit: Limit, hint: Floats | None, report: Callable[[Floats, HalfCounts], None]
    ) -> Answer:
        """Search every admissible fit, and `report` each better one at once."""

        def follow(coefficients: Floats, errors: int) -> None:
            self._hint = coefficients
            report(coefficients, HalfCounts(errors))

        self._hint, incumbent = hint, Incumbent(limit, follow)
        return self._answer(incumbent, self._search.everything(incumbent))

    def visit_supports(
        self, sizes: range, limit: Limit, visit: Callable[[Support], object], run: Run
    ) -> None:
        """Visit, by rising size, each support that may hold a fit below the limit."""
        total, done = sum(math.comb(len(self.problem.spec.groups), size) for size in sizes), 0

        def steps(support: Support) -> Steps:
            visit(support)
            yield 0

        def tally(supports: int) -> None:
            nonlocal done
            done += supports
            run.share_done = done / total

        for size in sizes:
            for _ in self._search.each_support(size, limit, steps, tally):
                self._workers.poll()

    def _answer(self, incumbent: Incumbent, steps: Iterable[int], enough: int = -1) -> Answer:
        for _ in steps:
            self._workers.poll()
            if incumbent.count <= enough:
                return Answer(incumbent.solution, HalfCounts(incumbent.count), HalfCounts(0), False)
        errors, bound = HalfCounts(incumbent.count), HalfCounts(incumbent.bound)
        return Answer(incumbent.solution, errors, bound, bound >= incumbent.cutoff)
