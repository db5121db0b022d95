"""Rank the irreducible supports: those with fewer errors than each of their proper subsets.

The best of them are the minimal supports that tie for the optimum. None of the others contains a
tied one, so the first of those gives the margin.
"""

import bisect
import itertools
from collections.abc import Generator

from milp_score.enumeration.conflicts import NOTHING
from milp_score.enumeration.goal import Goal, Steps
from milp_score.enumeration.supports import Support
from milp_score.selection.families import Families
from milp_score.selection.models import Scored
from milp_score.selection.walking import Walker


class Ranking:
    """A leaderboard of bounded length, filled in one walk by rising size.

    When a support is visited, every smaller irreducible one below the limit is on the board. So
    the board alone says which count the support must beat to be irreducible too.
    """

    def __init__(self, families: Families, max_ties: int, next_best: int) -> None:
        self._families, self._max_ties, self._next_best = families, max_ties, next_best
        self._tie = families.best.high + families.slack  # the most errors that count as optimal
        self.tied: list[Scored] = []
        self.others: list[Scored] = []
        self.cut = self.walked = False
        self._undecided = NOTHING

    @property
    def complete(self) -> bool:
        """Whether the walk ended, and rounding left no support open that could be listed."""
        return self.walked and self._undecided >= self._limit()

    def fill(self, share: float) -> None:
        """Walk through all supports, provided that the optimum is proved."""
        families = self._families
        if not families.best.exact:
            return
        with families.budget.walk("ranking", share) as workers:
            walker = Walker(families, workers)
            walker.visit_all(
                range(families.size + 1), self._limit, lambda found: self._visit(walker, found)
            )
            self.walked = True
        if self.complete:
            families.ranked = self.tied if self.cut else self.tied + self.others

    def _limit(self) -> int:
        if len(self.others) < self._next_best:
            return NOTHING
        return max(self._tie + 1, self.others[-1].high - self._families.slack)

    def _visit(self, walker: Walker, support: Support) -> Steps:
        members, slack = set(support), self._families.slack
        if any(members.issuperset(scored.support) for scored in self.tied):
            yield 0
            return
        subsets = [s.high - slack for s in self.others if members.issuperset(s.support)]
        goal = Goal(lambda: min([self._limit(), *subsets]))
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

    def _holds_unlisted_tie(self, walker: Walker, support: Support) -> Generator[int, None, bool]:
        """Where supports are not nested, one that is not optimal can contain one that is."""
        if self._families.nested or not self.cut:
            return False
        for size in range(len(support)):
            for subset in itertools.combinations(support, size):
                goal = Goal(lambda: self._tie + 1)
                yield from walker.support(subset, goal)
                if goal.direction is not None:
                    return True
        return False
