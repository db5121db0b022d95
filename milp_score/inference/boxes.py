"""Maximise a signed-weight score minus a quadratic, by branch and bound.

The objective is `sum(gains[i] for i if normals[i] @ u > offsets[i]) - |u|² / 2`. All axes but one
are bisected. Along that one a histogram of the planes bounds the objective bin by bin, so gains
and losses cancel there instead of adding to the bound. A box that few planes meet, or a small
one, is solved exactly by `branch_on_planes`.
"""

from collections.abc import Callable

import numpy as np

from milp_score.base import Floats, kernel, subroutine
from milp_score.inference.planes import branch_on_planes
from milp_score.inference.workspace import (
    CLEARANCE,
    LEAF_PLANES,
    MAX_BINS,
    TOLERANCE,
    Workspace,
    workspace,
)

_HALVINGS = 32
_SMALL_BOX = 1 / 64
_FEW_PLANES = 2  # beyond the dimension
_CHUNK_WORK = 10_000_000  # work is counted in visits to a plane
_BOX_WORK = 20
_LEAST_TILT = 1e-13  # given to a plane that is parallel to the swept axis


class BoxSearch:
    """Searches one set of planes with many sets of gains. Not to be shared between threads."""

    def __init__(self, normals: Floats, offsets: Floats) -> None:
        """Take (d, n) unit normals and their offsets, in order of absolute offset."""
        # Sweep the direction that crosses the planes most squarely.
        self._rotation = np.linalg.eigh(normals @ normals.T)[1][:, ::-1].copy()
        turned = self._rotation.T @ normals
        self._sides = np.where(turned[0] < 0, -1.0, 1.0)
        turned = np.ascontiguousarray(turned * self._sides)
        turned[0] = np.maximum(turned[0], _LEAST_TILT)
        self._space = workspace(turned, offsets * self._sides, _HALVINGS)

    def maximise(
        self, gains: Floats, work: float = np.inf, stopped: Callable[[], bool] = bool
    ) -> tuple[Floats, bool]:
        """Return the best point found, and whether it is proved to `TOLERANCE`."""
        space, state = self._space, self._space.state
        # Turning a plane over negates its gain, up to a constant.
        np.multiply(gains[: len(self._sides)], self._sides, out=space.gains)
        state["best"] = -np.inf  # the origin is not the incumbent, so it wins no ties
        state["pending"] = -1
        while state["pending"] and work > 0:
            work -= _advance(space, int(min(work, _CHUNK_WORK)))
            if stopped():
                break
        return self._rotation @ space.best, not (state["pending"] or state["doubt"])


@kernel
def _advance(s: Workspace, allowance: int) -> int:
    """Search depth first until the stack is empty or the allowance is spent; return the work."""
    return _search(s, allowance)


@subroutine
def _search(s: Workspace, allowance: int) -> int:
    if s.state.pending < 0:
        _begin(s)
    d, top, spent = len(s.best), s.state.pending - 1, 0
    while top >= 0 and spent <= allowance:
        box = s.boxes[top]
        if box.bound > s.state.best + TOLERANCE:
            spent += box.count + _BOX_WORK
            nearest = _enter(s, top)
            thin = s.shares[box.depth, s.axes[box.depth]] * s.state.radius < _SMALL_BOX
            small = thin and box.high - box.low < 8 * _SMALL_BOX
            bins = _sweep(s, top, nearest)
            if bins == 0:
                pass
            elif box.count <= d + _FEW_PLANES or (small and box.count <= LEAF_PLANES):
                spent += branch_on_planes(s, top)
            elif box.depth + 1 == len(s.axes) or box.start + 2 * box.count >= len(s.planes):
                s.state.doubt = True
            else:
                top += _divide(s, top, bins, thin)
        top -= 1
    s.state.pending = top + 1
    return spent


@subroutine
def _begin(s: Workspace) -> None:
    """Stack a cube around the ball outside which the quadratic provably loses.

    A point at distance r gains on the origin only from planes within r.
    """
    d, n = s.normals.shape
    within_reach, enough = 0.0, 0.0
    for i in range(n):
        distance = max(abs(s.offsets[i]) - CLEARANCE, 0.0)
        within_reach += abs(s.gains[i]) * ((distance == 0) | (s.gains[i] * s.offsets[i] > 0))
        if 2 * within_reach >= distance * distance:
            enough = within_reach
    radius, count = np.sqrt(2 * enough) + 4 * CLEARANCE, 0
    for i in range(n):
        if abs(s.offsets[i]) > radius:
            break
        wobble = 0.0
        for j in range(1, d):
            wobble += radius * abs(s.slopes[j, i])
        s.planes[count], s.wobbles[count] = i, wobble
        s.thresholds[count] = (s.offsets[i] + np.copysign(CLEARANCE, s.gains[i])) / s.normals[0, i]
        count += s.gains[i] != 0
    s.centres[0].fill(0.0)
    box = s.boxes[0]
    box.start, box.count, box.depth = 0, count, 0
    box.low, box.high, box.probe = -radius, radius, radius / 2
    box.shift, box.passed, box.bound = 0.0, 0.0, np.inf
    s.state.pending, s.state.doubt, s.state.radius = 1, False, radius


@subroutine
def _enter(s: Workspace, top: int) -> float:
    """List the planes that meet the top box, and try its probe point.

    Returns the least quadratic on the box, without the swept axis.
    """
    box = s.boxes[top]
    # Unsigned indices skip Numba's test for negative ones.
    start, depth = np.uint64(box.start), box.depth
    kept = end = start + np.uint64(box.count)
    low, high, probe = box.low, box.high, box.probe
    shift, slopes = box.shift, s.slopes[s.axes[depth]]
    passed = value = box.passed
    for entry in range(start, end):
        i = s.planes[entry]
        gain, change = s.gains[i], slopes[i] * shift
        threshold, wobble = s.thresholds[entry] - change, s.wobbles[entry] - abs(change)
        s.planes[kept], s.thresholds[kept], s.wobbles[kept] = i, threshold, wobble
        below = threshold + wobble < low
        meets = ~below & (threshold - wobble <= high)
        kept += np.uint64(meets)
        passed += gain * below
        value += gain * (threshold <= probe)
    box.start, box.count, box.passed = end, kept - end, passed
    s.centres[top, 0], nearest = probe, 0.0
    for j in range(len(s.best)):
        value -= s.centres[top, j] ** 2 / 2
    for j in range(1, len(s.best)):
        nearest += max(abs(s.centres[top, j]) - s.shares[depth, j] * s.state.radius, 0.0) ** 2 / 2
    if value > s.state.best:
        s.state.best = value
        for j in range(len(s.best)):
            s.best[j] = s.centres[top, j]
    return nearest


@subroutine
def _sweep(s: Workspace, top: int, nearest: float) -> int:
    """Bound the objective in bins along the top box; return their number, or 0 if none can win.

    A gain counts from the bin of its earliest threshold, and a loss from the bin after its latest.
    """
    box = s.boxes[top]
    start, low, bins = np.uint64(box.start), box.low, min(box.count // 2 + 8, MAX_BINS)
    width = (box.high - low) / bins
    s.bins[: bins + 1].fill(0.0)
    per_unit = 1 / width
    for entry in range(start, start + np.uint64(box.count)):
        gain = s.gains[s.planes[entry]]
        threshold = s.thresholds[entry] - np.copysign(s.wobbles[entry], gain)
        position = (threshold - low) * per_unit + (gain < 0)
        s.bins[np.uint32(min(max(position, 0.0), bins))] += gain
    score, highest = box.passed - nearest, -np.inf
    for k in range(bins):
        score += s.bins[k]
        distance = max(abs(low + (k + 0.5) * width) - width / 2, 0.0)
        s.bins[k] = score - distance * distance / 2
        highest = max(highest, s.bins[k])
    return bins if highest > s.state.best + TOLERANCE else 0


@subroutine
def _divide(s: Workspace, top: int, bins: int, thin: bool) -> int:
    """Replace the top box by halves of the stretches that can win; return how many there are."""
    needed = s.state.best + TOLERANCE
    first = last = -1
    before_gap = after_gap = 0
    for k in range(bins):
        if s.bins[k] > needed:
            if first < 0:
                first = k
            elif k - last - 1 > after_gap - before_gap:
                before_gap, after_gap = last + 1, k
            last = k
    end = last + 1
    if 4 * (after_gap - before_gap) < end - first:
        before_gap = after_gap = (first + end) // 2 if thin else end
    box = s.boxes[top]  # the first child overwrites it
    low, passed = box.low, box.passed
    width = (box.high - low) / bins
    start, count, depth = box.start, box.count, box.depth + 1
    axis, slot = s.axes[depth], top
    centre = s.centres[top, axis]
    outward = np.copysign(s.shares[depth, axis] * s.state.radius, centre)
    for begin, stop in ((first, before_gap), (after_gap, end)):
        peak = begin
        for k in range(begin, stop):
            if s.bins[k] > s.bins[peak]:
                peak = k
        for half in range(0 if begin == stop else 2 if axis else 1):
            child = s.boxes[slot]
            child.start, child.count, child.depth = start, count, depth
            child.low, child.high = low + begin * width, low + stop * width
            child.probe, child.passed = low + (peak + 0.5) * width, passed
            child.shift, child.bound = -outward if half else outward, s.bins[peak]
            for j in range(len(s.best)):
                s.centres[slot, j] = s.centres[top, j]
            s.centres[slot, axis] = centre + child.shift
            slot += 1
    return slot - top
