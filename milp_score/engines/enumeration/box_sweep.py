"""Plan one box's sweep, run it with or without pairs, and record it for a proof."""

from typing import NamedTuple

import numpy as np

from milp_score.base import (
    FLOAT_LANES,
    SHORT_LANES,
    Array,
    Floats,
    Integers,
    highest_bit,
    kernel,
    subroutine,
)
from milp_score.engines.enumeration.classify import FACTS, fill_lanes
from milp_score.engines.enumeration.opposites import Pairing, pair_rows
from milp_score.engines.enumeration.proof_log import BY_SWEEP, write, write_packed
from milp_score.engines.enumeration.sweep import (
    FOUND,
    HALVINGS,
    MAX_BATCH,
    MAX_LEVELS,
    MAX_SHORTFALL,
    PLAN_SHAPE,
    SIDE,
    cache_aligned,
    sweep,
)

# A part gets a sweep of its own if it seems to hold more nodes than this, without and with pairs.
_WORTH_SORTING, _WORTH_PAIRING = 300.0, 600.0
_TRIAL_NODES = 800  # a sweep without pairs starts again with them once it has spent their cost
_BATCH_LANES = 5000  # so that a batch stays in the first-level cache
_MANY_ROWS, _LEVELS_OF_MANY = 50_000, 8
_PAIRING_WORK = 40


class SweepRoom(NamedTuple):
    """What the sweeps of one piece work in."""

    lanes: Array
    plan: Integers
    scores: Floats


@kernel
def room_for_sweeps(d: int, n: int) -> SweepRoom:
    levels = min(5 * d, MAX_LEVELS)
    runs = d + 2 + (levels if n < _MANY_ROWS else _LEVELS_OF_MANY)
    size = runs * 2 * (n + 4 * SHORT_LANES) + (levels + 1) * _BATCH_LANES
    lanes = cache_aligned(np.empty(size + SHORT_LANES, np.int16))
    return SweepRoom(lanes, np.empty(PLAN_SHAPE, np.int64), np.zeros(d * FLOAT_LANES, np.float64))


@subroutine
def sweep_box(
    table: Floats,
    box: Floats,
    undecided: int,
    gap: int,
    gain: int,
    is_stalled: bool,
    budget: int,
    room: SweepRoom,
    pairing: Pairing | None,
) -> tuple[int, int, int, int]:
    """Sweep a box that lacks `gap` errors, of which shrinking it to its centre would find `gain`.

    Returns the levels, the number of parts in the plan's `FOUND`, that of pairs, and the work.
    """
    d, (lanes, plan, scores) = len(table) - FACTS, room
    sides, work = max(d - 1, 1), 300
    # Heavy rows along a flat never get decided, and would leave the light rows' sides unhalved.
    most_say = 1 if is_stalled else gap
    may_pair = with_pairs = False
    # Pairs go stale, and a long search has floors that a sweep cannot see.
    most_levels = min(5 * sides if pairing is None else 3 * sides + 5, MAX_LEVELS)
    if pairing is not None and undecided >= pairing.fewest_rows:
        spare = max(gain - gap, 0) + gain / np.sqrt(2.0 * undecided)  # with a count's noise
        may_pair, with_pairs = True, gain >= spare * pairing.likely_nodes ** (1 / sides)
    while True:
        width, factor, weighted = fill_lanes(table, box, undecided, gap, most_say, lanes, scores)
        paired, pairs, to_gain = 0, 0, min(gain, 4 * gap) * factor
        worth, first_level = _WORTH_SORTING, sides
        if pairing is not None and with_pairs:
            counts = table[d][:undecided]
            width, paired, pairs, gained = pair_rows(lanes, width, d, counts, factor, pairing)
            to_gain *= max(0.05, 1 - gained / max(gain, 1))
            weighted, worth, first_level = True, _WORTH_PAIRING, 3 * sides // 5
        runs = len(lanes) // width - d - 1
        levels = _plan_levels(plan, scores, d, min(runs - 1, most_levels))
        _limit_shortfalls(plan, first_level, levels, sides, to_gain, worth)
        node_work, is_trial = 8 + width // 32, may_pair and not with_pairs
        max_nodes = min(1 + budget // node_work, _TRIAL_NODES if is_trial else budget + 1)
        batch = max(1, min(MAX_BATCH, _BATCH_LANES // width, runs // (levels + 1)))
        need = int(np.ceil(gap * factor))
        found, nodes = sweep(lanes, width, d, weighted, paired, need, plan, max_nodes, batch)
        work += undecided * (d + _PAIRING_WORK * with_pairs) + nodes * node_work
        if not (is_trial and found and nodes >= _TRIAL_NODES):
            return levels, found, pairs, work
        with_pairs = True


@subroutine
def _plan_levels(plan: Integers, scores: Floats, d: int, levels: int) -> int:
    """Always halve the side along which the rows vary most; return how many levels that gives.

    Overwrites `scores[:2 * d]`, whose first d entries measure that variation.
    """
    for j in range(d):
        scores[d + j] = 0.0
    for level in range(levels):
        side = 0
        for j in range(d):
            if scores[j] > scores[side]:
                side = j
        if scores[d + side] > 5:  # a drop would keep too few of its bits
            return level
        plan[SIDE + level], plan[HALVINGS + level] = side, int(scores[d + side])
        scores[side] /= 2
        scores[d + side] += 1
    return levels


@subroutine
def _limit_shortfalls(
    plan: Integers, first_level: int, levels: int, sides: int, to_gain: float, worth: float
) -> None:
    """Have the sweep hand back the parts that seem to hold more than `worth` nodes.

    Shrinking a part to its centre would gain some count. If it needs a share s of that, it has to
    shrink by 1 - s along each side.
    """
    limit, shrink = (1 - worth ** (-1 / sides)) * to_gain, 0.5 ** (1 / sides)
    for level in range(levels):
        plan[MAX_SHORTFALL + level] = int(limit) + 2 if level >= first_level else 2**62
        limit *= shrink
    plan[MAX_SHORTFALL + levels] = 0


@subroutine
def shrink_to_part(box: Floats, d: int, plan: Integers, number: int) -> int:
    """Turn a copy of a swept box into one of the parts that were found; return its level."""
    path = plan[FOUND + number]
    for level in range(highest_bit(path)):
        side = plan[SIDE + level]
        box[d + side] /= 2
        box[side] += box[d + side] * (2 * ((path >> level) & 1) - 1)
    return highest_bit(path)


@subroutine
def write_sweep(log: Integers, plan: Integers, levels: int, found: int, pairs: int) -> None:
    write(log, BY_SWEEP + (levels << 8) + (found << 16) + (pairs << 36))
    for level in range(levels):
        write_packed(log, plan[SIDE + level], level, 4)
    for k in range(found):
        write(log, plan[FOUND + k])


@subroutine
def write_pairs(log: Integers, pairs: int, pairing: Pairing, numbers: Floats, rows: int) -> None:
    """End a sweep's record. The table's rows have these `numbers` among the cone's `rows`."""
    for k in range(2 * pairs):
        number = int(numbers[pairing.rows[pairing.members[k]]])
        write_packed(log, number, k, highest_bit(rows) + 1)
