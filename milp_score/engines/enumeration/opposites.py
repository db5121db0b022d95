"""Pair a box's undecided rows with nearly opposite ones, whose sums are decided on larger parts.

Safe: where the sum of two rows is wrong, so is one of the two. Each pair takes a *share* of both
rows' counts, and a row's shares add up to its count at most. So wherever a pair's sum is wrong and
neither of its rows has been counted as wrong, its share can be counted. That holds for any pairs.

The choice of pairs affects speed only. With rows scaled to a radius of 1, let the *spread* of a
pair be the radius of its sum, and its *lean* the amount by which the sum is negative at the centre.
A pair needs enough lean to outweigh its spread, and more than that is wasted.
"""

from typing import Any, NamedTuple

import numpy as np

from milp_score.base import (
    SHORT_LANES,
    Array,
    Floats,
    Integers,
    bits_set,
    broadcast,
    greatest,
    highest_bit,
    larger,
    load,
    magnitude,
    negative_lanes,
    saturating_sum,
    store,
    subroutine,
)
from milp_score.engines.enumeration.classify import LARGEST_SHORT_COUNT
from milp_score.engines.enumeration.sweep import FULL_RANGE

# Pairs are judged on a scale that is this many bits coarser than a sweep's, and has this radius.
_COARSER, _RADIUS = 4, 1024
_TAKEN = -4 * _RADIUS  # in place of a row's value at the centre
# A row with a higher value at the centre is wrong on so few parts that it seeks no partner, and the
# sweep leaves it out unless it is chosen as one.
_FAR_RIGHT = 460
# A pair is worth at most the first. Good pairs are made first, and then all that repay a lane.
_MOST_WORTH, _LEAST_WORTHS = 860, (460, 60)
_LEAST_LEAN = 82
# The undecided rows, and the nodes that a box's centre suggests, from which it is paired at once.
WORTHWHILE = 64, 10.0
_WINDOW, _MOST_WINDOWS, _ROWS_PER_WINDOW = 4 * SHORT_LANES, 4, 600  # of candidates for one row
_TRIPLE = 3 * SHORT_LANES  # a vector of first rows, one of their partners, and one of the sums


class Pairing(NamedTuple):
    """Room for pairing rows. Their *places* are in rising order of their values at the centre."""

    ranked: Array  # by place: the runs of a sweep, and one of the values at the centre
    rows: Array  # the row at each place
    seekers: Array  # the places that still look for a partner
    ends: Array  # the place after each bucket of values at the centre
    left: Integers  # of each place's count
    members: Array  # the two places of each pair
    shares: Integers
    sources: Array  # the place behind each lane of the sweep
    fewest_rows: int
    likely_nodes: float


def room_for_pairs(runs: int, n: int) -> Pairing:
    """Return room for a table of this shape, which has as many runs as `ranked`."""
    size = n + 2 * _WINDOW
    places, counts = np.empty((4, size), np.uint32), np.empty((2, size), np.int64)
    ranked, ends = np.empty(runs * size, np.int16), np.empty(2 * _RADIUS + 2, np.uint32)
    sources = np.empty(2 * size, np.uint32)
    return Pairing(
        ranked, places[0], places[1], ends, counts[0], places[2], counts[1], sources, *WORTHWHILE
    )


@subroutine
def pair_rows(
    lanes: Array, width: int, d: int, counts: Floats, factor: float, room: Pairing
) -> tuple[int, int, int, float]:
    """Rewrite what `fill_lanes` laid out for rows with these counts, with the pairs in front.

    Returns the new width of a run, which is at most 2 * (len(counts) + _WINDOW), and how much of it
    the pairs take. Then come their number, and a guess at the count that they add.
    """
    shift = max(0, highest_bit(2 * _RADIUS) - highest_bit(len(counts)))
    _rank(lanes, width, d, len(counts), shift, room)
    pairs, gained = _match(counts, width + _WINDOW, d, shift, room)
    paired = (pairs + SHORT_LANES - 1) // SHORT_LANES * _TRIPLE
    size = _assign_lanes(
        room.ranked[(d + 2) * (width + _WINDOW) :], len(counts), pairs, paired, room
    )
    for j in range(d + 2):
        _gather(room.ranked[j * (width + _WINDOW) :], room.sources, size, lanes[j * size :], j == d)
    for k in range(pairs):
        share = min(room.shares[k] * factor, LARGEST_SHORT_COUNT)
        lanes[d * size + _lane_of(2 * k) + 2 * SHORT_LANES] = share
    for i in range(0, paired, _TRIPLE):
        _add_up(lanes, size, d, i)
    return size, paired, pairs, gained


@subroutine
def _rank(lanes: Array, width: int, d: int, rows: int, shift: int, room: Pairing) -> None:
    """Sort the rows into `room.ranked`, by buckets. Rows of zeros follow them."""
    centres, ends = lanes[(d + 2) * width :], room.ends
    for i in range(0, width, SHORT_LANES):
        value = load(lanes, (d + 1) * width + i)
        for j in range(d):
            value = value - magnitude(load(lanes, j * width + i))
        store(centres, i, value >> _short(_COARSER))
    last = _bucket(_RADIUS, shift)
    for bucket in range(last + 2):
        ends[bucket] = 0
    for i in range(rows):
        ends[1 + _bucket(centres[i], shift)] += 1
    for bucket in range(last):
        ends[bucket + 1] += ends[bucket]
    for i in range(rows):
        bucket = _bucket(centres[i], shift)
        room.seekers[i], room.rows[ends[bucket]] = ends[bucket], i
        ends[bucket] += 1
    for j in range(d + 3):
        run = room.ranked[j * (width + _WINDOW) :]
        _gather(lanes[j * width :], room.rows, rows, run, False)
        for place in range(rows, width + _WINDOW):
            run[place] = _TAKEN * (j == d + 2)


@subroutine
def _bucket(centre: int, shift: int) -> int:
    return min(max(centre + _RADIUS, 0), 2 * _RADIUS) >> shift


@subroutine
def _short(value: Any) -> Any:
    return broadcast(np.int16(value))


@subroutine
def _gather(source: Array, places: Array, size: int, target: Array, once: bool) -> None:
    """With `once`, a place that comes again gives 0, so that no row's count is used twice."""
    for k in range(size):
        target[k] = source[places[k]]
        if once:
            source[places[k]] = 0


@subroutine
def _match(counts: Floats, stride: int, d: int, shift: int, room: Pairing) -> tuple[int, float]:
    """Give each seeker the best partner among those with about the lean that pairs have needed."""
    rows, left, centres = len(counts), room.left, room.ranked[(d + 2) * stride :]
    window = _WINDOW * min(_MOST_WINDOWS, 1 + rows // _ROWS_PER_WINDOW)
    for k in range(rows):
        left[k] = int(counts[room.rows[k]])
    pairs, gained, lean, waiting = 0, 0.0, _RADIUS // 3, rows
    for least in _LEAST_WORTHS:
        seekers, waiting = waiting, 0
        for turn in range(seekers):
            place: Any = np.int64(room.seekers[turn])
            if not _TAKEN < centres[place] < _FAR_RIGHT or 2 * pairs + 2 > rows:
                continue
            middle = room.ends[_bucket(-centres[place] - lean, shift)] + SHORT_LANES // 2
            first = max(min(middle - window // 2, stride - _WINDOW - window), 0) & -SHORT_LANES
            worth, partner = _best_partner(room.ranked, stride, d, place, first, window)
            if worth >= least and partner != place:
                share = min(left[place], left[partner])
                lean += (-centres[place] - centres[partner] - lean) // 16
                room.members[2 * pairs], room.members[2 * pairs + 1] = place, partner
                room.shares[pairs], pairs, gained = share, pairs + 1, gained + share * worth
                for member in (place, partner):
                    left[member] -= share
                    if 2 * left[member] < share:
                        centres[member] = _TAKEN
            room.seekers[waiting], waiting = place, waiting + (worth >= _LEAST_WORTHS[1])
    return pairs, gained / _MOST_WORTH


@subroutine
def _best_partner(
    ranked: Array, stride: int, d: int, place: int, first: int, window: int
) -> tuple[int, int]:
    """Return the worth and the place of the best of `window` candidates from `first` on."""
    best, centres = _short(0), (d + 2) * stride
    for k in range(first, first + window, _WINDOW):
        a = b = c = e = _short(0)
        for j in range(d):
            own, at = broadcast(ranked[np.uint64(j * stride + place)]), j * stride + k
            a = a + magnitude(own + load(ranked, at))
            b = b + magnitude(own + load(ranked, at + SHORT_LANES))
            c = c + magnitude(own + load(ranked, at + 2 * SHORT_LANES))
            e = e + magnitude(own + load(ranked, at + 3 * SHORT_LANES))
        at, own = k, _short(-ranked[centres + place])
        best = _better(best, a, own - load(ranked, centres + at), at - first)
        at += SHORT_LANES
        best = _better(best, b, own - load(ranked, centres + at), at - first)
        at += SHORT_LANES
        best = _better(best, c, own - load(ranked, centres + at), at - first)
        at += SHORT_LANES
        best = _better(best, e, own - load(ranked, centres + at), at - first)
    top = greatest(best)
    tied = negative_lanes(_short(top - 1) - best)
    return top >> 4, first + (top & 15) * SHORT_LANES + bits_set((tied & -tied) - 1)


@subroutine
def _better(best: Any, spreads: Any, leans: Any, offset: int) -> Any:
    """Update each lane's best worth, whose last four bits say which vector it is from.

    The best lean is 7/16 of the spread, and too little of it is 5/2 times as bad as too much.
    """
    sixteenths = spreads >> _short(_COARSER + 4)
    excess = leans - _short(_LEAST_LEAN) - sixteenths * _short(7)
    waste = larger(excess, (excess * _short(-5)) >> _short(1))
    worth = larger(_short(_MOST_WORTH) - sixteenths * _short(11) - waste, _short(0))
    return larger(best, worth * _short(16) | _short(offset // SHORT_LANES))


@subroutine
def _assign_lanes(centres: Array, rows: int, pairs: int, paired: int, room: Pairing) -> int:
    """Fill `room.sources` and return its length. Single rows take the lanes that no pair needs."""
    sources, size = room.sources, paired
    for lane in range(paired):
        sources[lane] = rows
    for member in range(2 * pairs):
        sources[_lane_of(member)], centres[room.members[member]] = room.members[member], _TAKEN
    member = 2 * pairs
    for place in range(rows):
        if _TAKEN < centres[place] < _FAR_RIGHT:
            if 3 * member < 2 * paired:
                sources[_lane_of(member)], member = place, member + 1
            else:
                sources[size], size = place, size + 1
    while size % SHORT_LANES or not size:
        sources[size], size = rows, size + 1
    return size


@subroutine
def _lane_of(member: int) -> int:
    triple, lane = divmod(member >> 1, SHORT_LANES)
    return triple * _TRIPLE + (member & 1) * SHORT_LANES + lane


@subroutine
def _add_up(lanes: Array, width: int, d: int, i: int) -> None:
    """Write half the sums of a triple's rows into its last vector, rounded as `sweep` needs.

    Safe: the rounded rows lie above the true ones on the whole box, and so does their sum.
    """
    zero, one, second = _short(0), _short(1), i + SHORT_LANES
    radii = spread = zero
    for j in range(d):
        a, b = load(lanes, j * width + i), load(lanes, j * width + second)
        radii, spread = radii + magnitude(a) + magnitude(b), spread + magnitude(a + b)
        halved = (larger(a + b, zero) >> one) - (larger(zero - a - b, zero) >> one)
        store(lanes, j * width + second + SHORT_LANES, halved)
    a, b = load(lanes, (d + 1) * width + i), load(lanes, (d + 1) * width + second)
    largest = (a >> one) + (b >> one) - ((radii - spread) >> one)
    # A row's doubt shortens its scale. This makes up for it, since a proof's checker has its own.
    spare = _short(FULL_RANGE + 1) - radii
    store(lanes, (d + 1) * width + second + SHORT_LANES, saturating_sum(largest, spare))
