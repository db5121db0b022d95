"""The search by levels on any cone with few slopes, for when its boxes take unduly long.

Boxes need one frame that suits all rows, and missing-value codes or very skewed columns leave
none. Simplices cost far more on plain columns, but about the same on those.
"""

from functools import cached_property, partial

from milp_score.base import Floats
from milp_score.engines.enumeration.cone_search import ConeSearch
from milp_score.engines.enumeration.costs import simplex_work
from milp_score.engines.enumeration.incumbent import Incumbent
from milp_score.engines.enumeration.race import Race
from milp_score.engines.enumeration.shortcuts import MOST_SLOPES, by_levels
from milp_score.geometry import FixedEffects, fixed_effects_of
from milp_score.runtime import PIECE_OVERHEAD, Steps

# Boxes go alone for these multiples of the simplices' likely work, and for at least this long.
_PATIENCE, _UNEVEN_PATIENCE, _LEAST_PATIENCE = 4, 1 / 8, 100_000_000


class Fallback:
    """A branching that waits for its turn."""

    def __init__(self, search: ConeSearch) -> None:
        self._search, self._attempt = search, 0

    @cached_property
    def _choices(self) -> list[FixedEffects]:
        """Dummies are quicker as offsets, but their best values may cancel beyond all digits."""
        cone = self._search.cone
        found = (fixed_effects_of(cone, 0, MOST_SLOPES, dummies) for dummies in (True, False))
        return list({effects.slopes: effects for effects in found if effects}.values())

    def share(self, spent: float) -> float:
        """Return its share of the work, once the leading search has `spent` this much."""
        if spent < _LEAST_PATIENCE or not self._choices:
            return 0.0
        effects = self._choices[self._attempt]
        likely = simplex_work(len(self._search.cone.counts), effects.slopes)
        return float(spent >= likely * (_UNEVEN_PATIENCE if effects.is_uneven else _PATIENCE))

    def __call__(self, incumbent: Incumbent, hint: Floats | None) -> Steps:
        race = Race(incumbent, hint)
        for attempt, effects in enumerate(self._choices):
            self._attempt = attempt
            yield PIECE_OVERHEAD
            yield from race.enter(partial(by_levels, self._search, effects))
            if race.is_won():
                break
        incumbent.undecided = race.undecided if self._choices else 0
