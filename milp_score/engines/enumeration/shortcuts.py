"""Searches for cones with a special shape: fixed effects, and blocks of rows that fall apart.

Both bound the whole cone. They may ignore some walls, of `bounds` or `constraints`, which is safe
because it can only lower a bound. They then end short of the optimum, which leaves the cone to the
general searches.
"""

from functools import partial
from typing import Any

import numpy as np

from milp_score.base import Booleans, Floats, Integers
from milp_score.engines.enumeration.cone_search import NO_ROWS, ConeSearch, Lemma
from milp_score.engines.enumeration.frontier import PieceResult
from milp_score.engines.enumeration.incumbent import Incumbent
from milp_score.engines.enumeration.race import Branching
from milp_score.engines.enumeration.simplices import explore_simplices, orthants
from milp_score.geometry import Cell, FixedEffects, decide, fixed_effects_of, independent_blocks
from milp_score.model import Levels, room_for
from milp_score.proof import BY_PAIRS, BY_SUM
from milp_score.runtime import Shared, Steps

# A simplex costs about a thousand boxes, which this many offsets repay.
_LEAST_OFFSETS = 4
_FEW_SLOPES, MOST_SLOPES = 4, 8
_MOST_BLOCKED_DIMENSION = 120  # each block needs a frame in all the columns
_LEAST_DIMENSION = 7  # below this, boxes are quick anyway


def shortcut_for(search: ConeSearch) -> Branching | None:
    """Return a search that should beat the general ones on this cone, if there is one."""
    cone = search.cone
    if cone.space.dimension < _LEAST_DIMENSION:
        return None
    effects = fixed_effects_of(cone, _LEAST_OFFSETS, MOST_SLOPES)
    effects = effects if effects is not None and effects.is_regular else None
    slopes = cone.space.dimension if effects is None else effects.slopes
    if slopes > _FEW_SLOPES and cone.space.dimension <= _MOST_BLOCKED_DIMENSION:
        blocks = independent_blocks(
            cone.frame.rows, cone.constraints, min(slopes + 1, cone.frame.rank - 2)
        )
        if blocks:
            return partial(by_blocks, search, blocks)
    if effects is None or len(effects.offsets) < _LEAST_OFFSETS + 2 * (slopes - _FEW_SLOPES):
        return None
    return partial(by_levels, search, effects)


def by_levels(
    search: ConeSearch, effects: FixedEffects, incumbent: Incumbent, _: Floats | None
) -> Steps:
    """Branch on the slopes alone, and give each level its best offset."""
    cone = search.cone
    key = search.key_of("levels", effects.offsets, cone.counts)

    def cell_at(slopes: Floats) -> Cell:
        return Cell(slopes, effects.right_at(slopes))

    def lift(cell: Cell, least: int) -> None:
        rounded = effects.cell(cell.vector[: effects.slopes])
        if (count := cone.count(rounded.right)) < cone.space.problem.heavy:
            incumbent.offer(rounded, count)
        if incumbent.cutoff > least:  # a wall is in the way, or float64 has missed the cell
            _offer_within_walls(search, incumbent, cell.right)

    relaxed = Incumbent(lambda: incumbent.cutoff, lift)
    start = search.resume(key, relaxed)
    scales = start["scales"] if start else effects.scales
    roots = start["nodes"] if start else orthants(scales)
    frontier = search.frontier(key, relaxed, roots, cell_at, lambda: {"scales": scales})
    shared = Shared(effects.levels)
    yield from frontier.drive(search.workers, lambda: (_simplex_piece, shared), lambda _: iter(()))
    if relaxed.bound < incumbent.cutoff:
        incumbent.undecided = relaxed.bound
    search.conclude(frontier, None, BY_PAIRS, [effects.offsets], [scales])


def by_blocks(
    search: ConeSearch, blocks: list[Integers], incumbent: Incumbent, hint: Floats | None
) -> Steps:
    """Solve disjoint sets of rows on their own. Safe: their least errors add up to a bound.

    Where their spans are independent, one direction is best for them all.
    """
    whole, total, cited = search.whole(), 0, []
    required = np.zeros(len(whole.counts), bool)
    for block in sorted(blocks, key=len):
        if total >= incumbent.cutoff:
            break
        solved = yield from search.solve(whole, block, NO_ROWS, incumbent.cutoff - total, hint)
        total += solved.bound
        required[NO_ROWS if solved.solution is None else solved.solution] = True
        is_wall = whole.counts[block] >= search.cone.space.problem.heavy
        own = solved.bound, block[~is_wall].tolist(), block[is_wall].tolist()
        shown = [
            (lemma.floor, lemma.members.tolist(), lemma.fence.tolist()) for lemma in search.lemmas
        ]
        cited += [shown.index(own)] if own in shown else []
    if total < incumbent.cutoff:
        _offer_within_walls(search, incumbent, required)
    if total < incumbent.cutoff:
        incumbent.undecided = total
    if floor := sum(search.lemmas[number].floor for number in cited):
        search.keep(Lemma(NO_ROWS, NO_ROWS, floor, BY_SUM, [], [], np.array(cited)))


def _offer_within_walls(search: ConeSearch, incumbent: Incumbent, right: Booleans) -> None:
    cone = search.cone
    is_wall = np.arange(len(right)) >= len(right) - cone.constraints
    if isinstance(found := decide(cone.frame, right | is_wall, search.workers.poll), Cell):
        incumbent.offer(found, cone.count(found.right))


def _simplex_piece(levels: Levels, *arguments: Any) -> PieceResult:
    return PieceResult(*explore_simplices(room_for(levels), levels, *arguments))
