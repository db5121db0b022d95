"""Choose where to cut a simplex. Any cut is valid; a good one decides the pairs that it misses.

An edge is as long as the number of those pairs' planes that cross it, and is cut at the median
crossing. Neither depends on the columns' units or on how unevenly their values are spread.
"""

from milp_score.base import Floats, divide, subroutine
from milp_score.model import TIED, Levels, Matching, difference_at

SAMPLE = 32
_NEARLY_ALL = (1 + TIED) / 2

Pair = tuple[int, int]


@subroutine
def choose_cut(
    levels: Levels, corners: Floats, room: Matching, misses: int, plane: Pair, sample: Floats
) -> tuple[int, int, float, float, Pair]:
    """Return corners a and b, a double-double f, and a pair that ties at `a + f * b`.

    That is the pair `plane` as long as its plane crosses the simplex. If no cut helps, a is b.
    `sample` has room for the sums of `SAMPLE` pairs and of `plane`, with one spare entry each.
    """
    r, size = len(corners), min(SAMPLE, misses)
    for p in range(size):
        _write_sums(levels, corners, room, _miss(room, p * misses // size), sample[p])
    own = sample[SAMPLE]
    _write_sums(levels, corners, room, plane, own)
    most, a, b = 0, 0, 0
    for first in range(r):
        for second in range(first):
            crossings = (SAMPLE + 1) * _crosses(own, first, second)
            for p in range(size):
                crossings += _crosses(sample[p], first, second)
            if crossings > most:
                most, a, b = crossings, first, second
    if a == b:
        a, b, factor = _cut_at_margin(levels, corners, _miss(room, 0))
        return a, b, factor, 0.0, plane
    if most <= SAMPLE:
        plane = _miss(room, _median_crossing(sample, size, a, b, most) * misses // size)
    high, low, _ = difference_at(levels, corners, a, plane[0], plane[1])
    other, other_low, _ = difference_at(levels, corners, b, plane[0], plane[1])
    factor, rest = divide(high, low, -other, -other_low)
    return a, b, factor, rest, plane


@subroutine
def _cut_at_margin(levels: Levels, corners: Floats, pair: Pair) -> tuple[int, int, float]:
    """Part the corners where a pair is too close to count from those where it is not."""
    a, b, most, least = 0, 0, 0.0, 0.0
    for k in range(len(corners)):
        high, _, margin = difference_at(levels, corners, k, pair[0], pair[1])
        excess = high - _NEARLY_ALL * margin
        if high > margin and excess > most:
            a, most = k, excess
        if high <= TIED * margin and excess < least:
            b, least = k, excess
    return (a, b, -most / least) if most > 0 > least else (0, 0, 1.0)


@subroutine
def _miss(room: Matching, number: int) -> Pair:
    return room.misses[number, 0], room.misses[number, 1]


@subroutine
def _write_sums(levels: Levels, corners: Floats, room: Matching, pair: Pair, sums: Floats) -> None:
    """Write a pair's sum at each corner, or 0 where it ties."""
    r, (positive, negative) = len(corners), pair
    for k in range(r):
        sums[k] = room.values[k, positive] - room.values[k, negative]
        if abs(sums[k]) <= room.values[r, positive] + room.values[r, negative]:
            high, _, margin = difference_at(levels, corners, k, positive, negative)
            sums[k] = high if abs(high) > margin else 0.0


@subroutine
def _crosses(sums: Floats, a: int, b: int) -> bool:
    return bool(((sums[a] > 0) & (sums[b] < 0)) | ((sums[a] < 0) & (sums[b] > 0)))


@subroutine
def _median_crossing(sample: Floats, size: int, a: int, b: int, crossings: int) -> int:
    for p in range(size):
        sample[p, -1] = -sample[p, a] / sample[p, b] if _crosses(sample[p], a, b) else -1.0
    median, ratio = 0, -1.0
    for p in range(size):
        below = 0
        for q in range(size):
            below += 0 <= sample[q, -1] < sample[p, -1]
        if below <= crossings // 2 and sample[p, -1] > ratio:
            median, ratio = p, sample[p, -1]
    return median
