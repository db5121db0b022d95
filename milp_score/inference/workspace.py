"""The arrays and constants that the kernels of the reshaped search share."""

from typing import Any, NamedTuple

import numpy as np

from milp_score.base import Array, Floats, Integers

TOLERANCE = 1e-6  # of the objective
CLEARANCE = 1e-7  # a plane is crossed this far beyond itself, so that rounding wins nothing
LEAF_PLANES = 512
MAX_BINS = 4096
_SPARE_ENTRIES = 50_000_000

# Kernels read the fields of these records as attributes.
_STATE = np.dtype([("best", "f8"), ("radius", "f8"), ("pending", "i8"), ("doubt", "?")])
_BOX = np.dtype(
    [(name, "i8") for name in ("start", "count", "depth")]
    + [(name, "f8") for name in ("low", "high", "probe", "shift", "passed", "bound")]
)


class Workspace(NamedTuple):
    """Axis 0 is *swept*: plane i is crossed where `u[0] > threshold[i] - slopes[i] @ u[1:]`."""

    normals: Floats  # (d, n), of unit length, with normals[0] > 0
    offsets: Floats
    slopes: Floats  # normals / normals[0]
    gains: Floats
    axes: Integers  # the axis that is halved on arriving at each depth
    shares: Floats  # (depth, d): half-widths as shares of the radius
    # Lists of the planes that meet a box, with their thresholds at its centre and how far those
    # move across it.
    planes: Array
    thresholds: Floats
    wobbles: Floats
    bins: Floats
    # The stack of boxes. Each refers to its parent's list until it is visited.
    boxes: Array
    centres: Floats
    state: Any  # a record
    best: Floats
    # For branching on planes.
    walls: Floats
    order: Integers
    given_up: Integers
    point: Floats
    active: Integers
    work: Floats


def workspace(normals: Floats, offsets: Floats, halvings: int) -> Workspace:
    """Allocate for a search that halves each side up to about `halvings` times."""
    d, n = normals.shape
    depth = halvings * d
    shares, axes = np.ones((depth + 1, d)), np.zeros(depth + 1, np.int64)
    shares[:, 0] = 0.0
    # Halve the side that moves the planes most, but keep boxes round enough for the quadratic.
    pull = np.abs(normals).sum(axis=1) / max(n, 1) + 0.1
    for level in range(1, depth + 1):
        axes[level] = np.argmax(pull * shares[level - 1])
        shares[level:, axes[level]] /= 2
    # Room for the worst case, within reason: memory that is never touched costs nothing.
    entries = min((depth + 2) * n, 3 * n + _SPARE_ENTRIES) + 1
    boxes = 3 * depth + 4
    return Workspace(
        normals=normals,
        offsets=offsets,
        slopes=normals / normals[0],
        gains=np.empty(n),
        axes=axes,
        shares=shares,
        planes=np.empty(entries, np.uint32),
        thresholds=np.empty(entries),
        wobbles=np.empty(entries),
        bins=np.empty(MAX_BINS + 2),
        boxes=np.empty(boxes, _BOX),
        centres=np.empty((boxes, d)),
        state=np.empty(1, _STATE)[0],
        best=np.empty(d),
        walls=np.empty((2 * d + LEAF_PLANES, d + 1)),
        order=np.empty(LEAF_PLANES, np.int64),
        given_up=np.empty(LEAF_PLANES, np.int64),
        point=np.empty(d),
        active=np.empty(d + 1, np.int64),
        work=np.empty((2 * d + 3, d + 1)),
    )
