"""Depth-first search over boxes on the faces of a cube, whose directions cover the sphere."""

from functools import cache

import numpy as np

from milp_score.base import FLOAT_LANES, Floats, Integers, kernel, subroutine
from milp_score.engines.enumeration.box_sweep import (
    room_for_sweeps,
    shrink_to_part,
    sweep_box,
    write_pairs,
    write_sweep,
)
from milp_score.engines.enumeration.classify import (
    FACTS,
    classify,
    discount_doubts,
    move_to_front,
    span_is_smaller,
)
from milp_score.engines.enumeration.close_box import (
    CLOSED,
    UNSURE,
    close_by_conflicts,
    keep_if_better,
)
from milp_score.engines.enumeration.conflicts import BLOCKED, INFINITE_COUNT, NOT_STUCK, ON_A_FLAT
from milp_score.engines.enumeration.floors import charge_rows, closing_floor, floors_of
from milp_score.engines.enumeration.opposites import Pairing
from milp_score.engines.enumeration.proof_log import (
    BY_FLOOR,
    BY_WRONG_ROWS,
    new_log,
    note_root,
    reserve,
    write,
)
from milp_score.engines.enumeration.sweep import MAX_FOUND
from milp_score.geometry import NEARNESS, Grounds

# A box is d centres, d half-widths and these notes, indexed from the end:
# the table's prefix that its parent left undecided, and the count of the wrong rows beyond it;
_PREFIX, _WRONG = -1, -2
# the undecided rows at the last check for progress, halvings since, and checks failed in a row;
_CHECKED, _HALVINGS, _STALLS = -3, -4, -5
# the undecided rows when it last reported a flat, or 0, or -1 once it was reported as blocked.
_REPORTED = -6
NOTES = 6

_STACK_ROOM = 4 * MAX_FOUND
_NOISY = 1e-6  # from here on, cells that no reliable rule is in are wide enough to matter
_TINY = 1e-10  # a thinner box gets a frame of its own, long before halving it would round


@cache
def cube_faces(d: int) -> Floats:
    """Return the 2d faces as boxes, the one around the first axis last."""
    faces = np.zeros((2 * d, 2 * d + NOTES))
    faces[:, :d] = np.vstack([-np.eye(d), np.eye(d)[::-1]])
    faces[:, d : 2 * d] = faces[:, :d] == 0
    return faces


@kernel
def explore_boxes(
    counts: Integers,
    grounds: Grounds,
    whole_table: Floats,
    n: int,
    pairing: Pairing | None,
    floors: Integers,
    boxes: Floats,
    cutoff: int,
    budget: int,
    recording: bool,
) -> tuple[Floats, int, Floats, int, int, Integers, int]:
    """Search `boxes`, the last first, for a count below `cutoff`, for about `budget` ns.

    `counts` are the cone's, and the table holds n of its rows. Without `pairing`, none of its
    code is compiled. Returns the fields of a `frontier.PieceResult`.
    """
    d, stride = len(whole_table) - FACTS, whole_table.shape[1]
    table = _copy_of(whole_table, len(whole_table))
    top = len(boxes)
    stack = _copy_of(boxes, top + _STACK_ROOM)
    for k in range(top):
        stack[k, _PREFIX], stack[k, _WRONG] = n, 0
    box = np.zeros(stack.shape[1], np.float64)
    best, basis = np.zeros(d + len(grounds.entries), np.float64), np.zeros((d + 1, d), np.float64)
    masks = np.empty((2, stride // FLOAT_LANES), np.int64)
    places = np.empty((2, n + 1), np.uint32)
    room, known = room_for_sweeps(d, n), floors_of(floors, counts)
    log = new_log(top, recording)
    undecided_bound, work, stuck = INFINITE_COUNT, n * d, NOT_STUCK

    while top > 0 and top + MAX_FOUND < len(stack):
        # Past the budget, small boxes are still finished: handing one back costs a pass over all n.
        if work > (budget if 4 * stack[top - 1, _PREFIX] > n else 3 * budget):
            break
        top -= 1
        note_root(log, top, len(boxes))
        log = reserve(log, 4)
        for j in range(len(box)):
            box[j] = stack[top, j]
        prefix = int(box[_PREFIX])
        if grounds.thin > _NOISY:
            discount_doubts(table, box, prefix, grounds, best[d:])
            work += 2 * prefix * d
        wrong, at_centre, undecided = classify(table, box, prefix, masks)
        wrong, at_centre = wrong + int(box[_WRONG]), at_centre + int(box[_WRONG])
        work += 100 + prefix * (d + 4) // 4
        if at_centre < cutoff:
            cutoff = keep_if_better(table, n, grounds, box, best, cutoff)
            work += 2 * n * d
        # Safe: rows wrong on the whole box are errors of every direction in it.
        if wrong >= cutoff:
            write(log, BY_WRONG_ROWS)
            continue
        if len(floors):
            charge_rows(table, prefix, masks, cutoff, known.charged)
            closing, work = closing_floor(known, cutoff - wrong), work + 2 * prefix
            if closing >= 0:
                write(log, BY_FLOOR)
                write(log, closing)
                continue
        move_to_front(table, prefix, undecided, masks, places)
        box[_PREFIX], box[_WRONG] = undecided, wrong

        widest, narrowest = 0.0, 1.0
        for j in range(d):
            widest, narrowest = max(widest, box[d + j]), min(narrowest, box[d + j] or 1.0)
        stalled, reported = _check_progress(box, undecided, d), box[_REPORTED]
        unreported = stalled and undecided > 2 * d and (reported == 0 or reported > undecided)
        if unreported and span_is_smaller(table, undecided, max(1e-8, NEARNESS * widest), basis):
            stack[top, _REPORTED], top, stuck = undecided, top + 1, ON_A_FLAT
            break
        blocked = narrowest < _TINY
        if undecided <= d or (stalled and undecided <= 3 * d + box[_STALLS]):
            allowance = int(min(2000.0 * d * 1.5 ** box[_STALLS], 1e8))
            ending, cutoff, spent, log = close_by_conflicts(
                grounds, table, n, box, undecided, wrong, cutoff, allowance, best, log
            )
            work += spent
            if ending == CLOSED:
                continue
            blocked |= ending == UNSURE or undecided == 0
        if blocked and wrong < cutoff and reported >= 0:
            stack[top, _REPORTED], top, stuck = -1, top + 1, BLOCKED
            break
        if blocked or wrong >= cutoff:
            undecided_bound = min(undecided_bound, wrong if wrong < cutoff else INFINITE_COUNT)
            write(log, BY_WRONG_ROWS)
            continue

        gap, gain = cutoff - wrong, at_centre - wrong
        levels, found, pairs, spent = sweep_box(
            table, box, undecided, gap, gain, box[_STALLS] > 1, budget, room, pairing
        )
        work += spent
        if recording:
            log = reserve(log, 8 + found + pairs)
            write_sweep(log, room.plan, levels, found, pairs)
            if pairing is not None:
                write_pairs(log, pairs, pairing, table[d + 1], len(counts))
        for k in range(found - 1, -1, -1):
            for j in range(len(box)):
                stack[top, j] = box[j]
            stack[top, _HALVINGS] += shrink_to_part(stack[top], d, room.plan, k)
            top += 1
    return _copy_of(stack[:top], top), cutoff, best[:d], undecided_bound, work, log, stuck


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


@kernel
def _copy_of(array: Floats, length: int) -> Floats:
    copy = np.empty((length, array.shape[1]), np.float64)
    for k in range(len(array)):
        for i in range(array.shape[1]):
            copy[k, i] = array[k, i]
    return copy
