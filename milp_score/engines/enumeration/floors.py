"""Close boxes by the floors of the flats that have been solved.

`floors` is runs of (floor, size, places in `charged`): the members have at least `floor` in errors
wherever the fence is right. Safe: whatever part of that a box has not charged yet is still to come.
"""

from typing import NamedTuple

import numpy as np

from milp_score.base import Array, Floats, Integers, kernel, subroutine
from milp_score.engines.enumeration.classify import FACTS

_UNSURE = 2**53  # more than any floor
_STRIDE = 32  # members between two looks at what is left


class Floors(NamedTuple):
    """The floors as one piece uses them."""

    runs: Integers
    starts: Integers  # of each floor's run, and the end of the last
    recent: Integers  # the floors' numbers, first the one that closed a box last
    charged: Integers  # what the current box takes from a floor, for each row as member and fence


@kernel
def floors_of(runs: Integers, counts: Integers) -> Floors:
    """At first, a row outside the table supports no floor."""
    starts, recent = np.zeros(len(runs) // 2 + 1, np.int64), np.zeros(len(runs) // 2, np.int64)
    number = 0
    while starts[number] < len(runs):
        starts[number + 1], recent[number] = starts[number] + 2 + runs[starts[number] + 1], number
        number += 1
    charged = np.zeros(2 * len(counts) if number else 0, np.int64)
    for i in range(len(charged) // 2):
        charged[i], charged[len(counts) + i] = counts[i], _UNSURE
    return Floors(runs, starts, recent[:number], charged)


@subroutine
def charge_rows(table: Floats, prefix: int, masks: Array, cutoff: int, charged: Integers) -> None:
    """Note what `classify` takes from a floor: a wrong member's count, or all of it for a fence row
    that may be wrong. A row whose count reaches the cutoff may be taken as right.
    """
    numbers, counts = table[len(table) - FACTS + 1], table[len(table) - FACTS]
    for i in range(prefix):
        number, count = np.uint32(numbers[i]), int(counts[i])
        undecided, wrong = (masks[0, i >> 3] >> (i & 7)) & 1, (masks[1, i >> 3] >> (i & 7)) & 1
        charged[number] = count * wrong
        charged[len(charged) // 2 + number] = _UNSURE * (undecided | wrong) * (count < cutoff)


@subroutine
def closing_floor(floors: Floors, gap: int) -> int:
    """Return the number of a floor that adds `gap` to the bound of the charged box, or -1."""
    runs, starts, recent, charged = floors
    for turn in range(len(recent)):
        number = recent[turn]
        k, stop = starts[number] + 2, starts[number + 1]
        spare = runs[k - 2] - gap
        while spare >= 0 and k < stop:
            for place in range(k, min(k + _STRIDE, stop)):
                spare -= charged[np.uint64(runs[np.uint64(place)])]
            k += _STRIDE
        if spare >= 0:
            for later in range(turn, 0, -1):
                recent[later] = recent[later - 1]
            recent[0] = number
            return number
    return -1
