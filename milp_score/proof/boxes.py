"""Check a tree of boxes that covers the faces of a cube."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from milp_score.base import CHECKED_EVALUATION, Booleans, Floats, Integers, kernel
from milp_score.proof.bisection import DEPTH
from milp_score.proof.conflicts import check_conflicts
from milp_score.proof.format import Cursor, ProofRejected
from milp_score.proof.geometry import Framed, Rows, framed
from milp_score.proof.sweeps import packed_length, range_on, read_sweep, sweeps_box, with_pairs

_BY_WRONG_ROWS, _BY_FLOOR, _BY_CONFLICTS, _BY_SWEEP = range(4)
_MAX_STACK = 1 << 17
_LEAST_DISCOUNT = 1e-7
_LONG = 20_000  # records from which threads pay
_UNSURE = 2**60  # more than any floor
_MALFORMED, _OPEN, _UNUSED = 1, 2, 3
_FAILURES = {
    _MALFORMED: "a branch of a tree of boxes is missing or malformed",
    _OPEN: "a box is left open: too few rows are wrong on it",
    _UNUSED: "a tree of boxes has records that belong to no branch",
}


def check_boxes(
    rows: Rows,
    members: Integers,
    floor: int,
    frame: tuple[Floats, Integers, Floats],
    records: Integers,
    floors: list[Integers],
    threads: int,
) -> None:
    """Check that `members` have errors of at least `floor` under every reliable rule.

    `floors` are the lemmas checked before, each as its floor followed by its places in `charged`.
    """
    own, n = framed(rows.signed.take(members), *frame), len(rows.counts)
    matters = (own.nudges @ abs(own.axes).sum(axis=0)).max() > _LEAST_DISCOUNT
    coordinates, doubt = np.zeros((n, len(own.axes))), np.zeros(n)
    nudges = np.zeros((n, own.axes.shape[1] * matters))
    coordinates[members], doubt[members] = own.coordinates, own.doubt
    nudges[members] = own.nudges[:, : nudges.shape[1]]
    in_frame = Framed(coordinates, doubt, own.axes, nudges)
    known = np.concatenate([np.zeros(0, np.int64), *floors]), np.cumsum([0, *map(len, floors)])
    walk = partial(_walk, in_frame, rows.counts, members, floor, records, *known)
    if threads == 1 or len(records) <= _LONG:
        found = [walk(0, 1)]
    else:
        with ThreadPoolExecutor(threads) as pool:
            found = list(pool.map(walk, range(threads), [threads] * threads))
    if failure := max(failure for failure, _ in found):
        raise ProofRejected(_FAILURES[failure])
    is_member = np.zeros(len(rows.counts), bool)
    is_member[members] = True
    for entry in found[0][1]:
        cursor = Cursor(records[int(entry[-1]) :])
        local_floor, local_members = cursor.one(), cursor.indices(len(rows.counts), "rows")
        are_right = partial(_are_right, in_frame, is_member, entry[:-1])
        check_conflicts(rows, local_members, local_floor, cursor.run(), are_right)


def _are_right(frame: Framed, is_member: Booleans, box: Floats, rows: Integers) -> bool:
    (centre, radii), doubt = box.reshape(2, -1), frame.doubt.copy()
    _discount(frame, box, rows, doubt)
    lowest = frame.coordinates[rows] @ centre - abs(frame.coordinates[rows]) @ radii
    return bool((is_member[rows] & (lowest > doubt[rows])).all())


@kernel
def _discount(frame: Framed, box: Floats, rows: Integers, doubt: Floats) -> None:
    """Lower the rows' doubts by the least margin that a reliable rule in the box must have."""
    rank, columns = len(frame.axes), frame.nudges.shape[1]
    for row in rows[: len(rows) if columns else 0]:
        doubt[row] = frame.doubt[row]
    for j in range(columns):
        value = radius = 0.0
        for k in range(rank):
            value += frame.axes[k, j] * box[k]
            radius += abs(frame.axes[k, j]) * (box[rank + k] + CHECKED_EVALUATION)
        for row in rows[: len(rows) if radius < abs(value) < np.inf else 0]:
            doubt[row] -= frame.nudges[row, j] * (abs(value) - radius)


@kernel
def _walk(
    frame: Framed,
    counts: Integers,
    members: Integers,
    floor: int,
    records: Integers,
    known: Integers,
    starts: Integers,
    share: int,
    shares: int,
) -> tuple[int, list[Floats]]:
    """Follow the records depth-first, and bisect in every `shares`-th sweep from `share` on.

    Returns a failure or 0, and the boxes (with their records' positions) that rest on conflicts.
    """
    coordinates, doubt, d = frame.coordinates, frame.doubt.copy(), len(frame.axes)
    order = members.copy()  # a box's undecided rows are a prefix of its parent's
    # What the current box takes from a floor. First, for each row as a member: its count, if it is
    # wrong or not in this lemma. Then, for each row as a fence: everything, unless it is right.
    charged = np.full(2 * len(counts), _UNSURE)
    for row in range(len(counts)):
        charged[row] = counts[row]
    unused = np.zeros((2, len(counts)), np.int64)
    stack = _cube_faces(d, len(members))
    deferred = [np.zeros(0) for _ in range(0)]
    top, position, sweeps = 2 * d, 0, 0
    while top:
        top -= 1
        box = stack[top].copy()
        _discount(frame, box, order[: int(box[-2])], doubt)
        wrong, undecided = _classify(frame, doubt, counts, floor, box, order, charged)
        box[2 * d], box[2 * d + 1] = undecided, min(wrong, floor)
        if position >= len(records):
            return _MALFORMED, deferred
        head, left = records[position], len(records) - position - 1
        position += 1
        gain = 0
        if head == _BY_FLOOR and left and 0 <= records[position] < len(starts) - 1:
            lemma = known[starts[records[position]] : starts[records[position] + 1]]
            gain = _gain(lemma[0], lemma[1:], charged)
            position += 1
        elif head == _BY_CONFLICTS and left > 2 and 0 <= records[position + 1] <= left - 3:
            size = records[position + 1]
            length = records[position + 2 + size]
            if not 0 <= length <= left - 3 - size:
                return _MALFORMED, deferred
            gain = _gain(records[position], records[position + 2 : position + 2 + size], charged)
            deferred.append(box[: 2 * d + 1].copy())
            deferred[-1][2 * d] = position
            position += 3 + size + length
        elif head & 255 == _BY_SWEEP:
            levels, parts, pairs = (head >> 8) & 255, (head >> 16) & (2**20 - 1), head >> 36
            length = (levels + 14) // 15 + parts
            packed = packed_length(2 * pairs, len(counts))
            fits = pairs >= 0 and parts < _MAX_STACK - top and length + packed <= left
            if not (0 < levels <= DEPTH and fits):
                return _MALFORMED, deferred
            record = records[position : position + length + packed]
            sides, skipped = read_sweep(record[:length], levels, box, stack[top:])
            if not len(sides):
                return _MALFORMED, deferred
            position, top, sweeps = position + len(record), top + parts, sweeps + 1
            if sweeps % shares != share or wrong >= floor:
                continue
            rows, own, paired = with_pairs(
                record[length:], pairs, order[:undecided], counts, unused
            )
            if sweeps_box(
                coordinates, doubt, rows, own, paired, box, floor - wrong, sides, skipped
            ):
                continue
        elif head != _BY_WRONG_ROWS:
            return _MALFORMED, deferred
        if wrong + gain < floor:
            return _OPEN, deferred
    return (_UNUSED if position < len(records) else 0), deferred


@kernel
def _cube_faces(d: int, n: int) -> Floats:
    """Return a stack of boxes that holds the 2d faces.

    A box is its centres, its half-widths, and its parent's undecided rows and wrong count.
    """
    stack = np.empty((_MAX_STACK, 2 * d + 2))
    for face in range(2 * d):
        axis = face if face < d else 2 * d - 1 - face
        stack[face, :d], stack[face, d : 2 * d] = 0.0, 1.0
        stack[face, axis], stack[face, d + axis] = -1.0 if face < d else 1.0, 0.0
        stack[face, 2 * d], stack[face, 2 * d + 1] = n, 0
    return stack


@kernel
def _classify(
    frame: Framed,
    doubt: Floats,
    counts: Integers,
    floor: int,
    box: Floats,
    order: Integers,
    charged: Integers,
) -> tuple[int, int]:
    """Return the count wrong on all of a box, and how many undecided rows now lead `order`."""
    wrong, undecided = int(box[-1]), 0
    for k in range(int(box[-2])):
        row = order[k]
        value, radius = range_on(frame.coordinates, row, box)
        is_wrong, is_right = value + radius < -doubt[row], value - radius > doubt[row]
        charged[row] = counts[row] * is_wrong
        # A rule that gets a row wrong whose count reaches the floor needs no other error.
        charged[len(counts) + row] = 0 if is_right or counts[row] >= floor else _UNSURE
        wrong = min(wrong + charged[row], _UNSURE)
        order[k], order[undecided] = order[undecided], row
        # With discounts, a row that is right here can still be wrong on a part, which is then void.
        undecided += not (is_wrong or (is_right and not frame.nudges.shape[1]))
    return wrong, undecided


@kernel
def _gain(floor: int, rows: Integers, charged: Integers) -> int:
    """Return what is left of a floor on these rows after the errors already counted among them."""
    floor = min(floor, 2**59)
    for row in rows:
        if floor <= 0 or not 0 <= row < len(charged):
            return 0
        floor -= charged[row]
    return max(floor, 0)
