"""Rank the irreducible supports: those with fewer errors than each of their proper subsets.

The best of them are the minimal supports that tie for the optimum. None of the others contains a
tied one, so the first of those gives the margin.
"""

import bisect
import itertools
from collections.abc import Generator
from functools import partial

from milp_score.engines.enumeration import INFINITE_COUNT, Incumbent, Support
from milp_score.runtime import Steps
from milp_score.selection.families import RestrictedFits
from milp_score.selection.models import Scored
from milp_score.selection.walking import SupportSearch


class Ranking:
    """A leaderboard of bounded length, filled in walks by rising size.

    When a support is visited, every smaller irreducible one below the limit is on the board. So
    the board alone says which count the support must beat to be irreducible too.
    """

    def __init__(self, families: RestrictedFits, max_ties: int) -> None:
        self._families, self._max_ties, self._next_best = families, max_ties, 0
        self._tie = families.best.high + families.slack  # the most errors that count as optimal
        self.tied: list[Scored] = []
        self.others: list[Scored] = []
        self.cut = False
        self._undecided = INFINITE_COUNT

    def fill(self, next_best: int, share: float) -> bool:
        """Find the ties and this many others; say whether the board is proved complete.

        The screen refutes supports far faster against the optimum than against a runner-up. So a
        first call with no others secures the ties at about the cost of the fit.
        """
        families, walked = self._families, False
        self._next_best = next_best
        with families.budget.walk("next best" if next_best else "ties", share) as workers:
            walker = SupportSearch(families, workers)
            walker.visit_all(range(families.size + 1), self._limit, partial(self._visit, walker))
            walked = True
        if not walked or self._undecided < self._limit():
            return False
        families.ranked = [*self.tied] if self.cut else self.tied + self.others
        families.unranked_bound = 0 if self.cut else self._limit()
        return True

    def _limit(self) -> int:
        if len(self.others) < self._next_best:
            return INFINITE_COUNT
        last = self.others[-1].high - self._families.slack if self.others else 0
        return max(self._tie + 1, last)

    def _visit(self, walker: SupportSearch, support: Support) -> Steps:
        members, slack = set(support), self._families.slack
        if any(members.issuperset(scored.support) for scored in self.tied):
            yield 0
            return
        subsets = [s.high - slack for s in self.others if members.issuperset(s.support)]
        goal = Incumbent(lambda: min([self._limit(), *subsets]))
        for work in walker.support(support, goal):
            yield work
            if goal.count <= self._families.best.low:
                break
        if goal.undecided < goal.cutoff and goal.count > self._tie:
            self._undecided = min(self._undecided, goal.undecided)
        if goal.direction is None:
            return
        low = max(goal.bound, self._families.best.low)
        scored = Scored(support, low, goal.count, goal.direction)
        if goal.count > self._tie:
            if not (yield from self._holds_unlisted_tie(walker, support)):
                bisect.insort(self.others, scored, key=lambda s: s.high)
                del self.others[self._next_best :]
        elif len(self.tied) < self._max_ties:
            self.tied.append(scored)
        else:
            self.cut = True

    def _holds_unlisted_tie(
        self, walker: SupportSearch, support: Support
    ) -> Generator[int, None, bool]:
        """Where supports are not nested, one that is not optimal can contain one that is."""
        if self._families.nested or not self.cut:
            return False
        for size in range(len(support)):
            for subset in itertools.combinations(support, size):
                goal = Incumbent(lambda: self._tie + 1)
                yield from walker.support(subset, goal)
                if goal.direction is not None:
                    return True
        return False
