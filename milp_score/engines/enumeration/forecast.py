"""Forecast how long a proof will take. This only reads the search, and never steers it.

The boxes still to come are counted by sampling their tree one depth at a time. A few boxes stand
for all those of their depth, each kept with a chance that follows the work expected below it.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from milp_score.base import Array, Floats, Integers
from milp_score.engines.enumeration.frontier import Frontier
from milp_score.runtime import Run

_FIRST_SECONDS = 0.75
_TIME_SHARE = 0.02
_FOREVER = 1e18  # seconds
# A sample keeps this many boxes times rows per depth, within limits, and takes about 25 ms.
_ENTRIES, _FEWEST_BOXES, _MOST_BOXES = 100_000, 16, 256
_MAX_ROWS = 200_000
# A round halves each side once. The search hands a box with few undecided rows to the conflicts,
# and closes one whose undecided rows no longer thin out by the floor of its flat.
_MAX_ROUNDS, _FIRST_STALL, _STALLED_SHARE, _FEW_ROWS = 16, 3, 0.65, 3
# Sorting rows and solving flats, without and with pairs, as measured on the textbook models.
_UNMODELLED = 2.0, 5.0
# A sampled box is d centres, d half-widths, the number of boxes that it stands for, and its
# undecided rows at the end of the last round.
_COPIES, _UNDECIDED = -2, -1


class OpenBoxes(NamedTuple):
    """A search by boxes, with the rows in its frame and their counts."""

    frontier: Frontier
    rows: Floats
    counts: Integers
    is_paired: Callable[[], bool]


class Forecast:
    """Keeps `run.seconds_needed` up to date, in a small share of the run's time."""

    def __init__(self, run: Run) -> None:
        self._run, self._began = run, run.deadline.seconds
        self._due = _FIRST_SECONDS
        self._sampled: Frontier | None = None
        self._estimate, self._proof_work = 0.0, 0  # the work left, and the work done by then

    def update(self, boxes: OpenBoxes | None, proof_work: int, all_work: int) -> None:
        """Take note of the work done so far, on the proof and on all strands together."""
        run = self._run
        if run.deadline.seconds < _FIRST_SECONDS:
            return
        if run.share_done is not None:
            left = proof_work * (1 / run.share_done - 1) if run.share_done else None
        else:
            left = None if boxes is None else self._work_left(boxes, proof_work)
        seconds = run.deadline.seconds
        pace = (seconds - self._began) / all_work
        run.seconds_needed = None if left is None else min(seconds + pace * left, _FOREVER)

    def _work_left(self, boxes: OpenBoxes, proof_work: int) -> float | None:
        deadline, rows = self._run.deadline, len(boxes.counts)
        left = None
        if boxes.frontier is self._sampled:
            left = max(self._estimate - (proof_work - self._proof_work), self._estimate / 4)
        # With many rows even the smallest sample is slow, so the first one waits.
        first = _FIRST_SECONDS * rows * _FEWEST_BOXES / _ENTRIES / 2
        if rows > _MAX_ROWS or (started := deadline.seconds) < max(self._due, first):
            return left
        # The search keeps every core busy, so BLAS's threads would only wait for each other.
        with threadpool_limits(1, "blas"):
            fresh = sampled_work(boxes, np.random.default_rng(proof_work), self._run.poll)
        self._due = started + (deadline.seconds - started) / _TIME_SHARE
        self._estimate = math.sqrt(fresh * left) if left else fresh
        self._sampled, self._proof_work = boxes.frontier, proof_work
        return self._estimate


def sampled_work(search: OpenBoxes, rng: np.random.Generator, poll: Callable[[], None]) -> float:
    """Estimate the nominal nanoseconds that closing the open boxes will take."""
    frontier, counts = search.frontier, search.counts.astype(np.float32)
    rows, cutoff = search.rows.astype(np.float32), frontier.incumbent.cutoff
    (d, n), sizes, typical = rows.shape, np.abs(rows), float(np.median(counts))
    paired = search.is_paired()
    most = min(max(_ENTRIES // n, _FEWEST_BOXES), _MOST_BOXES)
    roots = frontier.open_nodes()[:, : 2 * d]
    depths = -np.log2(np.where(roots[:, d:] > 0, roots[:, d:], 1)).sum(axis=1).round()
    boxes, work = np.zeros((0, 2 * d + 2)), 0.0
    for depth in range(_MAX_ROUNDS * (d - 1)):
        boxes = np.vstack([boxes, _some_of(roots[depths == depth], most, rng)])
        if not len(boxes):
            continue
        poll()
        values = boxes[:, :d].astype(np.float32) @ rows
        reach = boxes[:, d : 2 * d].astype(np.float32) @ sizes
        wrong, at_centre = (values < -reach) @ counts, (values <= 0) @ counts
        is_undecided = (np.abs(values) <= reach).astype(np.float32)
        undecided = is_undecided.sum(axis=1)
        if paired:
            wrong += (at_centre - wrong) * _share_paired(undecided, d)
        is_open = (wrong < cutoff) & (undecided > _FEW_ROWS * d)
        if depth % (d - 1) == 0:
            if depth >= _FIRST_STALL * (d - 1):
                is_open &= undecided <= _STALLED_SHARE * boxes[:, _UNDECIDED]
            boxes[:, _UNDECIDED] = undecided
        places = np.flatnonzero(is_open)
        work += boxes[places, _COPIES] @ _node_work(undecided[places], d)
        below = _boxes_below(wrong[places], at_centre[places], cutoff, typical, d)
        kept, chances = _thinned(boxes[places, _COPIES], below, most, rng)
        boxes = boxes[places[kept]]
        boxes[:, _COPIES] /= chances
        boxes = _halves(boxes, is_undecided[places[kept]] @ sizes.T)
    return _UNMODELLED[paired] * float(work)


def _some_of(roots: Floats, most: int, rng: np.random.Generator) -> Floats:
    """Return about `most` of these open boxes, as sampled boxes."""
    step = max(1, len(roots) // most)
    roots = roots[rng.integers(step) :: step]
    return np.hstack([roots, np.tile([step, np.inf], (len(roots), 1))])


def _node_work(undecided: Array, d: int) -> Array:
    """Return a sweep's cost per node. It keeps the rows of an ancestor some 300 times as large."""
    return 8 + undecided * 300 ** (1 / (d - 1)) / 32


def _share_paired(undecided: Array, d: int) -> Array:
    """Guess how much of the count that a box hides its pairs recover, from their spacing."""
    return np.clip(1 - 1.7 * np.maximum(undecided, 1) ** (-1 / max(d - 2, 1)), 0, 0.3)


def _boxes_below(wrong: Array, at_centre: Array, cutoff: int, typical: float, d: int) -> Floats:
    """Guess the size of each box's subtree, up to a common factor.

    Shrinking a box to its centre raises its bound by `gain`, of which `spare` is not needed. So
    each of its d - 1 sides has to shrink by about their ratio, blurred by the noise in a count.
    """
    gain = np.maximum(at_centre, cutoff).astype(float) - wrong
    spare = np.maximum(at_centre - cutoff, 0) + np.sqrt(gain * typical)
    return (gain / spare) ** (d - 1)


def _thinned(
    copies: Floats, below: Floats, most: int, rng: np.random.Generator
) -> tuple[Integers, Floats]:
    """Draw at most `most` boxes, spread evenly over `below`; return them and their chances."""
    chances, stakes = np.ones(len(copies)), copies * below
    if len(copies) > most:
        certain = np.zeros(len(copies), bool)
        for _ in range(4):  # what the certain boxes cannot use goes to the others
            chances = np.minimum(1, stakes * (most - certain.sum()) / stakes[~certain].sum())
            chances[certain] = 1
            if (certain := chances == 1).sum() >= most:
                break
    order = np.argsort(below)
    marks = np.floor(np.cumsum(chances[order]) + rng.random())
    kept = order[np.diff(marks, prepend=0) > 0]
    return kept, chances[kept]


def _halves(boxes: Floats, slopes: Array) -> Floats:
    """Halve each box on the side along which its undecided rows vary most."""
    d, each = slopes.shape[1], np.arange(len(boxes))
    sides = np.argmax(slopes * boxes[:, d : 2 * d], axis=1)
    lower = boxes.copy()
    lower[each, d + sides] /= 2
    upper = lower.copy()
    lower[each, sides] -= lower[each, d + sides]
    upper[each, sides] += upper[each, d + sides]
    return np.vstack([lower, upper])
