"""Rank the irreducible supports: those with fewer errors than each of their proper subsets.

The best of them are the minimal supports that tie for the optimum. None of the others contains a
tied one, so the first of those gives the margin.
"""

import bisect
import itertools
from functools import partial

from milp_score.engines.enumeration import INFINITE_COUNT, Enumerator, Support
from milp_score.selection.models import Scored
from milp_score.selection.restricted import RestrictedFits


class Ranking:
    """A leaderboard of bounded length, filled in walks by rising size.

    When a support is visited, every smaller irreducible one below the limit is on the board. So
    the board alone says which count the support must beat to be irreducible too.
    """

    def __init__(self, fits: RestrictedFits, max_ties: int) -> None:
        self._fits, self._max_ties, self._next_best = fits, max_ties, 0
        self._tie = fits.best.high + fits.slack  # the most errors that count as optimal
        self.tied: list[Scored] = []
        self.others: list[Scored] = []
        self.cut = False
        self._undecided = INFINITE_COUNT

    def fill(self, next_best: int, share: float) -> bool:
        """Find the ties and this many others; say whether the board is proved complete.

        The screen refutes supports far faster against the optimum than against a runner-up. So a
        first call with no others secures the ties at about the cost of the fit.
        """
        fits, walked = self._fits, False
        self._next_best = next_best
        with fits.budget.walk("next best" if next_best else "ties", share) as workers:
            enumerator = Enumerator(fits.problem, workers)
            visit = partial(self._visit, enumerator)
            enumerator.visit_supports(range(fits.size + 1), self._limit, visit, fits.budget.run)
            walked = True
        if not walked or self._undecided < self._limit():
            return False
        fits.ranked = [*self.tied] if self.cut else self.tied + self.others
        fits.unranked_bound = 0 if self.cut else self._limit()
        return True

    def _limit(self) -> int:
        if len(self.others) < self._next_best:
            return INFINITE_COUNT
        last = self.others[-1].high - self._fits.slack if self.others else 0
        return max(self._tie + 1, last)

    def _visit(self, enumerator: Enumerator, support: Support) -> None:
        fits, members = self._fits, set(support)
        if any(members.issuperset(scored.support) for scored in self.tied):
            return
        subsets = [s.high - fits.slack for s in self.others if members.issuperset(s.support)]
        hint, least = fits.hint_on(support), fits.best.low
        found = enumerator.best_on(support, lambda: min([self._limit(), *subsets]), hint, least)
        if not found.is_complete and found.errors > self._tie:
            self._undecided = min(self._undecided, found.dual_bound)
        if found.coefficients is None:
            return
        scored = Scored(support, max(found.dual_bound, least), found.errors, found.coefficients)
        if found.errors > self._tie:
            if not self._holds_unlisted_tie(enumerator, support):
                bisect.insort(self.others, scored, key=lambda s: s.high)
                del self.others[self._next_best :]
        elif len(self.tied) < self._max_ties:
            self.tied.append(scored)
        else:
            self.cut = True

    def _holds_unlisted_tie(self, enumerator: Enumerator, support: Support) -> bool:
        """Where supports are not nested, one that is not optimal can contain one that is."""
        if self._fits.spec.is_nested or not self.cut:
            return False
        subsets = (s for size in range(len(support)) for s in itertools.combinations(support, size))
        return any(
            enumerator.best_on(s, lambda: self._tie + 1).errors <= self._tie for s in subsets
        )
