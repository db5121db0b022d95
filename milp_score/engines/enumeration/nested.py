"""Refute one support on whitened columns, solving the rows of each flat on their own.

On dummies, counts and their products, some box stays open however small it is, because many rows'
planes meet in it. Those rows are a *task* with fewer columns, which is bisected in the same way and
may have flats of its own. The least count that it proves is a floor for them.

Safe: a column is dropped only from rows on which it is exactly a combination of the kept ones, so
they keep all their fits. On any box, a fit loses at least the floor on those rows, and also the
other rows that are wrong throughout the box.
"""

from typing import NamedTuple

import numpy as np

from milp_score.base import (
    SHORT_LANES,
    Array,
    Floats,
    Integers,
    broadcast,
    kernel,
    larger,
    load,
    store,
    subroutine,
)
from milp_score.engines.enumeration.exact_flats import SAMPLE, guess_relations, is_on_flat
from milp_score.engines.enumeration.sweep import cache_aligned, split_counted, split_weighted
from milp_score.engines.enumeration.whitened import (
    WHITENED_RANGE,
    Columns,
    Source,
    cancel_opposites,
    gather,
    padded,
    whiten,
)

_ROUNDS = 7  # how often each side is halved before a box counts as stuck
# With this many columns the exact search is the faster, so we stop at the first shallow failure.
_HARD_FROM, _FEW_ROUNDS = 7, 4
_MAX_FLOORS = 6
# A flat is asked for this share of the whole need beyond what closes its box, to serve others too.
_SPARE = 0.1
_BUDGET, _BUDGET_PER_ROW = 20_000_000, 600  # in ns
_GUESS_WORK = 3000

# A task's notes: its numbers of rows and columns; the count that it is trying to prove, and the
# least that would be of use; the faces begun and the boxes waiting; the flats found, and the stuck
# box's wrong count outside the last of them. The floors of the latest flats follow.
_ROWS, _D, _NEED, _LEAST, _FACES, _TOP, _FLATS, _OUTSIDE, _FLOORS = range(9)
_RUN, _BOUND = 0, 1


class _Task(NamedTuple):
    notes: Integers
    rows: Integers
    columns: Integers
    stack: Integers  # each waiting box's run of largest values, and its bound
    # Runs of the padded rows: d of entries, one of counts, one per floor of the counts outside its
    # flat, and two per level of largest values, as in a sweep.
    lanes: Array


@kernel
def nested_test(source: Source, counts: Array, support: Integers, need: int) -> tuple[bool, int]:
    """Say whether every fit on these columns has wrong rows that count `need`; add the work."""
    data = gather(source, counts, support)
    d, n = data.values.shape
    stride = (d + _MAX_FLOORS + 2 * _ROUNDS * (d - 1) + 5) * padded(n)
    tasks = _Task(  # one for each depth
        np.empty((d + 1, _FLOORS + _MAX_FLOORS), np.int64),
        np.empty((d + 1, n), np.int64),
        np.empty((d + 1, d), np.int64),
        np.empty((d + 1, 2 * (_ROUNDS * d + 2)), np.int64),
        cache_aligned(np.empty(d * stride + SHORT_LANES, np.int16)),
    )
    room, relations = np.empty((d + 1) * padded(n), np.float64), np.zeros((d, d), np.float64)
    sample = np.empty((2 * d, SAMPLE + d), np.float64)
    rows, settled = cancel_opposites(data, tasks.rows[0])
    _begin(tasks.notes[0], rows, d, need - settled, need - settled)
    return _solve(data, len(counts) > 0, tasks, stride, int(_SPARE * need), room, sample, relations)


@subroutine
def _solve(
    data: Columns,
    weighted: bool,
    tasks: _Task,
    stride: int,
    spare: int,
    room: Floats,
    sample: Floats,
    relations: Floats,
) -> tuple[bool, int]:
    """Work on the deepest task until the first is done. Numba cannot cache a recursive kernel."""
    d, n = data.values.shape
    for j in range(d):
        tasks.columns[0, j] = j
    budget = _BUDGET + _BUDGET_PER_ROW * n
    depth, work = 0, 0
    while work < budget:
        task = _at(tasks, depth, stride)
        notes = task.notes
        if notes[_FACES] == 0:
            whiten(data, task.rows[: notes[_ROWS]], task.columns[: notes[_D]], room, task.lanes)
            work += 3 * notes[_ROWS] * notes[_D]
        work += _bisect(task, weighted, budget - work)
        has_failed = notes[_NEED] < notes[_LEAST]
        if has_failed or notes[_TOP] == 0:
            if depth == 0:
                return not has_failed, work
            depth -= 1
            parent, floor = _at(tasks, depth, stride), 0 if has_failed else notes[_NEED]
            parent.notes[_FLOORS + (parent.notes[_FLATS] - 1) % _MAX_FLOORS] = floor
            _settle(parent, parent.notes[_OUTSIDE] + floor)
        elif work >= budget or d >= _HARD_FROM:
            break
        else:
            work += _GUESS_WORK + 2 * notes[_ROWS] * notes[_D]
            flat = _at(tasks, depth + 1, stride)
            dependent = _guess_flat(data, task, flat.rows, sample, relations)
            if 0 < dependent < (1 << notes[_D]) - 1:
                _open_flat(data, task, flat, relations, dependent, spare)
                depth += 1
            else:
                _settle(task, 0)
    return False, work


@subroutine
def _at(tasks: _Task, depth: int, stride: int) -> _Task:
    notes, rows, columns, stack, lanes = tasks
    return _Task(notes[depth], rows[depth], columns[depth], stack[depth], lanes[depth * stride :])


@subroutine
def _begin(notes: Integers, rows: int, d: int, need: int, least: int) -> None:
    notes[_ROWS], notes[_D], notes[_NEED], notes[_LEAST] = rows, d, need, least
    notes[_FACES], notes[_TOP], notes[_FLATS] = 0, 0, 0


@subroutine
def _bisect(task: _Task, weighted: bool, budget: int) -> int:
    """Halve boxes until none is left or the top one is stuck; return the work."""
    notes, rows, _, stack, lanes = task
    d, width, need, top = notes[_D], padded(notes[_ROWS]), notes[_NEED], notes[_TOP]
    first, levels, work = (
        d + 1 + _MAX_FLOORS,
        (_ROUNDS if d < _HARD_FROM else _FEW_ROUNDS) * (d - 1),
        0,
    )
    while need >= notes[_LEAST] and (top or notes[_FACES] < 2 * d):
        if top == 0:
            _lay_face(lanes, width, notes[_FACES], first)
            stack[_RUN], stack[_BOUND], top = 0, 0, 1
            notes[_FACES] += 1
        if work >= budget:
            break
        top -= 1
        if stack[2 * top + _BOUND] >= need:
            continue
        run = stack[2 * top + _RUN]
        # The last level only tries the floors: a shift by 15 bits drops nothing.
        level, side, halvings = run // 2, 0, 15
        if level < levels:
            halvings, side = divmod(level, d - 1)
            side += side >= (notes[_FACES] - 1) // 2
        halves = 2 * level + 2
        child = (first + halves) * width
        halving = (first + run) * width, child, child + width, side * width, halvings
        if weighted:
            low, high = split_weighted(lanes, width, halving, d * width, 0)
        else:
            low, high = split_counted(lanes, width, halving)
        work += 8 + width // (20 if weighted else 40)
        if notes[_ROWS] and rows[0] == 0:  # no admissible fit gets the wall wrong
            low = need if lanes[(first + halves) * width] < 0 else low
            high = need if lanes[(first + halves + 1) * width] < 0 else high
        for k in range(min(notes[_FLATS], _MAX_FLOORS)):
            floor = notes[_FLOORS + k]
            if floor and min(low, high) < need:
                low_outside, high_outside = split_weighted(
                    lanes, width, halving, (d + 1 + k) * width, 0
                )
                low, high = max(low, floor + low_outside), max(high, floor + high_outside)
                work += 8 + width // 20
        if level == levels and low < need:
            stack[2 * top + _BOUND], top = low, top + 1
            break
        later = np.int64(high > low)  # the half with the lower bound goes on top
        stack[2 * top + _RUN], stack[2 * top + _BOUND] = halves + later, max(low, high)
        top += max(low, high) < need
        stack[2 * top + _RUN], stack[2 * top + _BOUND] = halves + 1 - later, min(low, high)
        top += min(low, high) < need
    notes[_TOP] = top
    return work


@subroutine
def _lay_face(lanes: Array, width: int, face: int, run: int) -> None:
    """Store each row's largest value on a face. Faces 2j and 2j + 1 are the ends of side j."""
    zero, on_cube = broadcast(np.int16(0)), broadcast(np.int16(WHITENED_RANGE + 1))
    for i in range(0, width, SHORT_LANES):
        entries = load(lanes, face // 2 * width + i)
        against = larger(entries if face & 1 else zero - entries, zero)
        store(lanes, run * width + i, on_cube - against - against)


@subroutine
def _stuck_place(task: _Task) -> int:
    """Return where the rows' largest values on the stuck box start in the lanes."""
    notes = task.notes
    run = notes[_D] + 1 + _MAX_FLOORS + task.stack[2 * (notes[_TOP] - 1) + _RUN]
    return run * padded(notes[_ROWS])


@subroutine
def _guess_flat(
    data: Columns, task: _Task, undecided: Integers, sample: Floats, relations: Floats
) -> int:
    """Guess relations among the rows whose planes cut the stuck box; see `guess_relations`."""
    notes, largest = task.notes, task.lanes[_stuck_place(task) :]
    d, found = notes[_D], 0
    on_face = task.lanes[(notes[_FACES] - 1) // 2 * padded(notes[_ROWS]) :]
    for i in range(notes[_ROWS]):
        undecided[found] = task.rows[i]
        spread = (WHITENED_RANGE - abs(on_face[i])) >> (_ROUNDS - 1)
        found += 0 <= largest[i] <= spread + _ROUNDS * d
    size = min(found, SAMPLE)
    for j in range(d):
        for k in range(size):
            sample[j, k] = data.values[task.columns[j], undecided[k * found // size]]
    return guess_relations(sample[:d], size, sample[d:], relations)


@subroutine
def _open_flat(
    data: Columns, task: _Task, flat: _Task, relations: Floats, dependent: int, spare: int
) -> None:
    """Make a task of the rows that meet the relations, and note the counts of the others."""
    notes, rows, columns, stack, lanes = task
    d, width, largest = notes[_D], padded(notes[_ROWS]), lanes[_stuck_place(task) :]
    slot = notes[_FLATS] % _MAX_FLOORS
    members, kept, outside = 0, 0, 0
    for j in range(d):
        flat.columns[kept] = columns[j]
        kept += not (dependent >> j) & 1
    for i in range(width):
        count = lanes[d * width + i]
        if i < notes[_ROWS] and is_on_flat(data.values, rows[i], columns[:d], relations, dependent):
            flat.rows[members] = rows[i]
            members, count = members + 1, 0
        lanes[(d + 1 + slot) * width + i] = count
        outside += count * (largest[i] < 0)
    notes[_FLOORS + slot], notes[_OUTSIDE] = 0, outside
    notes[_FLATS] += 1
    least = max(notes[_LEAST], stack[2 * (notes[_TOP] - 1) + _BOUND] + 1)
    _begin(flat.notes, members, kept, notes[_NEED] + spare - outside, least - outside)


@subroutine
def _settle(task: _Task, bound: int) -> None:
    """Close the stuck box, if need be by claiming no more for the task than the box's bound."""
    notes = task.notes
    notes[_TOP] -= 1
    bound = max(bound, task.stack[2 * notes[_TOP] + _BOUND])
    if bound < notes[_NEED]:  # going halfway to the least saves getting stuck at every step down
        notes[_NEED] = min(bound, (bound + notes[_LEAST]) // 2)
