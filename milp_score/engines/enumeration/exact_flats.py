"""Find rows on which some columns are exact combinations of the others.

The combinations are guessed from a sample in floating point, and then tested on each row without
rounding. A bad guess can only leave rows out.
"""

import numpy as np

from milp_score.base import Floats, Integers, accumulate, subroutine

SAMPLE = 24
_TRIES = 4
_ROWS_PER_RANK = 2  # a flat of one more dimension must hold this many more of the sample
_NOISE = 1e-9
_MAX_DENOMINATOR = 1e5


@subroutine
def guess_relations(sample: Floats, size: int, room: Floats, relations: Floats) -> int:
    """Guess a flat that holds many of `size` rows. Return a bit for each dependent column.

    Row j of `relations` then combines the columns to 0 on the flat. It is 0 in
    the other dependent columns, and not in column j. `sample` and `room` are (d, size + d).
    """
    d, best, dependent = len(sample), 0, 0
    for attempt in range(_TRIES):
        for j in range(d):
            for i in range(size):
                room[j, i] = sample[j, i]
            for k in range(d):
                room[j, size + k] = j == k
        left = (1 << d) - 1
        for rank in range(d):
            inside, pivot = 0, -1
            for step in range(size):
                i = (step + attempt * size // _TRIES) % size
                if _last_nonzero(room, d, left, i) < 0:
                    inside += 1
                elif pivot < 0:
                    pivot = i
            if inside - _ROWS_PER_RANK * rank > best:
                best, dependent = inside - _ROWS_PER_RANK * rank, left
                for j in range(d):
                    for k in range(d):
                        relations[j, k] = room[j, size + k]
            if pivot < 0:
                break
            left = _eliminate(room, d, left, pivot, size + d)
    return _tidied(relations, d, dependent)


@subroutine
def _last_nonzero(room: Floats, d: int, left: int, i: int) -> int:
    """Return the last column, of those `left`, that is not 0 in row i, or else -1.

    An intercept is last, so the first pivot is 1 and leaves no rounding in a constant column.
    """
    for j in range(d - 1, -1, -1):
        if (left >> j) & 1 and room[j, i] != 0:
            return j
    return -1


@subroutine
def _eliminate(room: Floats, d: int, left: int, pivot: int, length: int) -> int:
    column = _last_nonzero(room, d, left, pivot)
    left ^= 1 << column
    for j in range(d):
        if (left >> j) & 1:
            ratio = room[j, pivot] / room[column, pivot]
            for i in range(length):
                entry = room[j, i] - ratio * room[column, i]
                room[j, i] = entry if abs(entry) > _NOISE * abs(room[j, i]) else 0.0
    return left


@subroutine
def _tidied(relations: Floats, d: int, dependent: int) -> int:
    """Clear the small denominators, found by Euclid's algorithm, and the rounding with them."""
    for j in range(d):
        if (dependent >> j) & 1:
            if relations[j, j] != 1:  # lost to overflow
                return 0
            multiple = 1.0
            for k in range(d):
                divisor, rest = 1.0, abs(multiple * relations[j, k]) % 1
                while rest > _NOISE:
                    divisor, rest = rest, abs(divisor - rest * np.rint(divisor / rest))
                multiple *= np.rint(1 / divisor) if divisor * _MAX_DENOMINATOR > 1 else 1.0
            for k in range(d):
                entry = multiple * relations[j, k]
                is_whole = abs(entry - np.rint(entry)) < _NOISE * abs(entry)
                relations[j, k] = np.rint(entry) if is_whole else entry
    return dependent


@subroutine
def is_on_flat(
    values: Floats, row: int, columns: Integers, relations: Floats, dependent: int
) -> bool:
    """Say whether a row meets each relation exactly."""
    for j in range(len(columns)):
        if (dependent >> j) & 1:
            high, low, error = 0.0, 0.0, 0.0
            for k, column in enumerate(columns):
                high, low, error = accumulate(
                    high, low, error, relations[j, k], values[column, row]
                )
            if not (high + low == 0 and error == 0):
                return False
    return True
