"""Depth-first search over boxes on the faces of a cube, whose directions cover the sphere."""

import numpy as np

from milp_score.arrays import Floats, Integers
from milp_score.compiled import kernel, subroutine
from milp_score.enumeration.conflicts import NOTHING
from milp_score.enumeration.endgame import close_by_conflicts, keep_if_better
from milp_score.enumeration.logs import (
    BY_FLOOR,
    BY_SWEEP,
    BY_WRONG_ROWS,
    SIDES_PER_ENTRY,
    new_log,
    note_root,
    reserve,
    write,
)
from milp_score.enumeration.sweep import (
    FOUND_LEVEL,
    FOUND_PATH,
    MAX_LEVELS,
    MAX_SHORTFALL,
    PLAN_SHAPE,
    SIDE,
    cache_aligned,
    plan_levels,
    sweep,
)
from milp_score.enumeration.undecided import (
    classify,
    fill_lanes,
    move_to_front,
    note_wrong_rows,
    span_is_smaller,
    thinnest_value,
)
from milp_score.enumeration.vectors import FLOAT_LANES, SHORT_LANES

# A box is d centres, d half-widths and these notes, indexed from the end:
# the table's prefix that its parent left undecided, and the count of the wrong rows beyond it;
_PREFIX, _WRONG = -1, -2
# the undecided rows at the last check for progress, halvings since, and checks failed in a row;
_CHECKED, _HALVINGS, _STALLS = -3, -4, -5
# the undecided rows when it last reported a flat, or 0.
_REPORTED = -6
NOTES = 6

_STACK_ROOM = 2048
_TINY = 1e-14  # float64 cannot halve a side much further
# Sorting a box's rows anew costs as much as some hundreds of nodes of a sweep.
_WORTH_SORTING = 300.0


def cube_faces(d: int) -> Floats:
    """Return the 2d faces as boxes, the one around the first axis last."""
    faces = np.zeros((2 * d, 2 * d + NOTES))
    faces[:, :d] = np.vstack([-np.eye(d), np.eye(d)[::-1]])
    faces[:, d : 2 * d] = faces[:, :d] == 0
    return faces


@kernel
def explore_boxes(
    rows: Floats,
    counts: Integers,
    axes: Floats,
    stretch: Floats,
    whole_table: Floats,
    n: int,
    floors: Integers,
    boxes: Floats,
    cutoff: int,
    budget: int,
    recording: bool,
) -> tuple[Floats, int, Floats, int, int, Integers, Integers]:
    """Search `boxes`, the last first, for a count below `cutoff`, for about `budget` ns.

    `rows` and `counts` are the cone's. The table holds n of them in the frame `axes`. Returns the
    fields of a `frontier.Outcome`.
    """
    d, stride = len(axes), whole_table.shape[1]
    table = _copy_of(whole_table, len(whole_table))
    top = len(boxes)
    stack = _copy_of(boxes, top + _STACK_ROOM)
    for k in range(top):
        stack[k, _PREFIX], stack[k, _WRONG] = n, 0
    box = np.zeros(stack.shape[1], np.float64)
    best, direction = np.zeros(len(rows), np.float64), np.zeros(len(rows), np.float64)
    basis = np.zeros((d + 1, len(rows)), np.float64)
    scores = np.zeros(d * FLOAT_LANES, np.float64)
    masks = np.empty((2, stride // FLOAT_LANES), np.int64)
    places = np.empty((2, n + 1), np.uint32)
    plan = np.empty(PLAN_SHAPE, np.int64)
    runs = d + 3 + 2 * (MAX_LEVELS if n < 50_000 else 8)
    lanes = cache_aligned(np.empty(runs * (n + SHORT_LANES) + SHORT_LANES, np.int16))
    charged = np.zeros(len(counts) if len(floors) else 0, np.int64)
    for i in range(len(charged)):
        charged[i] = counts[i]  # a row outside the table gives no support to a floor
    flat = np.zeros(0, np.int64)
    log = new_log(top, recording)
    undecided_bound, work = NOTHING, n * d

    while top > 0 and top + PLAN_SHAPE[1] < len(stack):
        # Past the budget, small boxes are still finished: handing one back costs a pass over all n.
        if work > (budget if 4 * stack[top - 1, _PREFIX] > n else 3 * budget):
            break
        top -= 1
        note_root(log, top, len(boxes))
        log = reserve(log, 2 * PLAN_SHAPE[1])
        for j in range(len(box)):
            box[j] = stack[top, j]
        prefix = int(box[_PREFIX])
        thin = thinnest_value(box, stretch)
        wrong, at_centre, undecided = classify(table, box, prefix, thin, masks)
        wrong, at_centre = wrong + int(box[_WRONG]), at_centre + int(box[_WRONG])
        work += 100 + prefix * (d + 4) // 4
        if at_centre < cutoff:
            for j in range(len(rows)):
                direction[j] = 0.0
                for k in range(d):
                    direction[j] += box[k] * axes[k, j]
            cutoff = keep_if_better(rows, whole_table, n, direction, best, cutoff)
            work += 2 * n * d
        # Safe: rows wrong on the whole box are errors of every direction in it.
        if wrong >= cutoff:
            write(log, np.int64(BY_WRONG_ROWS))
            continue
        if len(floors):
            note_wrong_rows(table, prefix, masks, charged)
            closing = _closing_floor(floors, charged, cutoff - wrong)
            if closing >= 0:
                write(log, np.int64(BY_FLOOR))
                write(log, closing)
                continue
        move_to_front(table, prefix, undecided, masks, places)
        box[_PREFIX], box[_WRONG] = undecided, wrong

        stalled = _check_progress(box, undecided, d)
        unreported = stalled and undecided > 2 * d and not 0 < box[_REPORTED] <= undecided
        if unreported and span_is_smaller(rows, table, undecided, basis):
            stack[top, _REPORTED] = undecided
            top += 1
            flat = np.zeros(undecided, np.int64)
            for i in range(undecided):
                flat[i] = int(table[d + 1, i])
            break
        if undecided <= d or (stalled and undecided <= 3 * d + box[_STALLS]):
            allowance = int(min(2000.0 * d * 1.5 ** box[_STALLS], 1e8))
            closed, cutoff, spent, log = close_by_conflicts(
                rows, whole_table, table, n, box, undecided, wrong, cutoff, allowance, best, log
            )
            work += spent
            if closed:
                continue
        widest = 0.0
        for j in range(d):
            widest = max(widest, box[d + j])
        if wrong >= cutoff or widest < _TINY or undecided == 0:
            undecided_bound = min(undecided_bound, wrong if wrong < cutoff else NOTHING)
            write(log, np.int64(BY_WRONG_ROWS))
            continue

        gap = cutoff - wrong
        width, factor, weighted = fill_lanes(table, box, undecided, gap, thin, lanes, scores)
        room = (len(lanes) // width - d - 3) // 2
        levels = plan_levels(plan, scores, d, min(room, MAX_LEVELS, 5 * (d - 1)))
        _limit_shortfalls(plan, levels, d, min(at_centre - wrong, 4 * gap) * factor)
        node_cost = 6 + width // (16 if weighted else 32)
        found, nodes = sweep(
            lanes, width, d, weighted, int(np.ceil(gap * factor)), plan, 1 + budget // node_cost
        )
        work += 300 + undecided * d + nodes * node_cost
        if recording:
            _write_sweep(log, plan, levels, found)
        for k in range(found - 1, -1, -1):
            _write_part(box, d, plan, plan[FOUND_LEVEL, k], plan[FOUND_PATH, k], stack[top])
            top += 1
    return _copy_of(stack[:top], top), cutoff, best, undecided_bound, work, log, flat


@subroutine
def _check_progress(box: Floats, undecided: int, d: int) -> bool:
    """Say whether the undecided rows have failed to thin out, as they do along a flat.

    In general position they halve each time that all sides do.
    """
    rounds = box[_HALVINGS] / max(d - 1, 1)
    if box[_CHECKED] > 0 and rounds < 1:
        return False
    stalled = box[_CHECKED] > 0 and undecided > box[_CHECKED] * 0.7**rounds
    box[_CHECKED], box[_HALVINGS] = undecided, 0
    box[_STALLS] = box[_STALLS] + 1 if stalled else 0
    return stalled


@subroutine
def _limit_shortfalls(plan: Integers, levels: int, d: int, gained_at_centre: float) -> None:
    """Have the sweep hand back the parts whose subtrees should repay a shorter list of rows.

    Shrinking a part to its centre would gain some count. If it needs a share s of that, it has to
    shrink by 1 - s along each of d - 1 sides.
    """
    share = 1 - _WORTH_SORTING ** (-1 / (d - 1))
    shrink = 0.5 ** (1 / (d - 1))
    limit = share * gained_at_centre
    for level in range(levels):
        if level >= d - 1:
            plan[MAX_SHORTFALL, level] = int(limit) + 2
        limit *= shrink


@subroutine
def _write_part(box: Floats, d: int, plan: Integers, level: int, path: int, part: Floats) -> None:
    for j in range(len(box)):
        part[j] = box[j]
    for k in range(level):
        side = plan[SIDE, k]
        part[d + side] /= 2
        part[side] += part[d + side] * (2 * ((path >> k) & 1) - 1)
    part[_HALVINGS] += level


@subroutine
def _write_sweep(log: Integers, plan: Integers, levels: int, found: int) -> None:
    write(log, BY_SWEEP + (levels << 8) + (found << 16))
    for first in range(0, levels, SIDES_PER_ENTRY):
        sides = 0
        for level in range(first, min(levels, first + SIDES_PER_ENTRY)):
            sides |= plan[SIDE, level] << (4 * (level - first))
        write(log, sides)
    for k in range(found):
        write(log, plan[FOUND_PATH, k] | (1 << plan[FOUND_LEVEL, k]))


@subroutine
def _closing_floor(floors: Integers, charged: Integers, gap: int) -> int:
    """Return the number of a solved flat that adds `gap` to the box's bound, or -1.

    `floors` is runs of (floor, size, rows...): these rows have at least `floor` in errors under
    every direction. Safe: whatever part of that the box has not charged yet is still to come.
    """
    start, number = 0, 0
    while start < len(floors):
        spare, stop = floors[start] - gap, start + 2 + floors[start + 1]
        k = start + 2
        while spare >= 0 and k < stop:
            spare -= charged[floors[k]]
            k += 1
        if spare >= 0:
            return number
        start, number = stop, number + 1
    return -1


@kernel
def _copy_of(array: Floats, length: int) -> Floats:
    copy = np.empty((length, array.shape[1]), np.float64)
    for k in range(len(array)):
        for i in range(array.shape[1]):
            copy[k, i] = array[k, i]
    return copy
