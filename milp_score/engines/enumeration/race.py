"""Several searches of the same directions, of which the first to end settles them."""

from collections.abc import Callable

from milp_score.base import Floats
from milp_score.engines.enumeration.conflicts import INFINITE_COUNT
from milp_score.engines.enumeration.incumbent import Incumbent
from milp_score.runtime import Steps, Strand, interleave

Branching = Callable[[Incumbent, Floats | None], Steps]  # takes a vector near the optimum


class Race:
    """Each search covers every direction, so a second must end only if rounding stops the first.

    They share the cells that they find through `incumbent`.
    """

    def __init__(self, incumbent: Incumbent, hint: Floats | None) -> None:
        self._incumbent, self._hint = incumbent, hint
        self._left_open: list[int] = []

    @property
    def undecided(self) -> int:
        """The least bound of a region that every finished search has left open."""
        return max(self._left_open, default=INFINITE_COUNT)

    def enter(self, branching: Branching) -> Steps:
        shared = self._incumbent
        own = Incumbent(lambda: shared.cutoff, shared.offer)
        yield from branching(own, self._hint if shared.solution is None else shared.solution.vector)
        self._left_open.append(own.undecided)

    def run(self, strands: list[Strand]) -> Steps:
        return interleave(strands, self.is_won)

    def is_won(self) -> bool:
        return bool(self._left_open) and self.undecided >= self._incumbent.cutoff
