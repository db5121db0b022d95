"""Split rows into blocks with independent spans, as a fully interacted model's are."""

import numpy as np

from milp_score.base import Floats, Integers
from milp_score.geometry.flats import NEGLIGIBLE

_LARGEST_SHARE = 0.9  # of the rows; splitting off fewer than the rest gains nothing


def independent_blocks(rows: Floats, walls: int, largest: int) -> list[Integers]:
    """Return the numbers of each block's (d, n) rows, or nothing if one spans more than `largest`.

    The last `walls` rows join the block whose span they lie in, if any. This only suggests blocks:
    the least errors of any disjoint sets of rows add up to a valid bound.
    """
    data = rows[:, : rows.shape[1] - walls]
    if data.shape[1] < len(data):
        return []
    # The projection on the span of the columns has a zero for each two rows of different blocks.
    variances, axes = np.linalg.eigh(data @ data.T)
    if variances[0] <= 1e-10 * variances[-1]:
        return []
    whitened = (axes / np.sqrt(variances)).T @ rows
    whitened /= np.maximum(np.linalg.norm(whitened, axis=0), 1e-300)
    left, blocks = np.arange(data.shape[1]), []
    while len(left):
        members, span = left[:1], whitened[:, left[:1]].T
        while True:
            linked = left[np.linalg.norm(span @ whitened[:, left], axis=0) > 100 * NEGLIGIBLE]
            if len(linked) > _LARGEST_SHARE * data.shape[1] or len(span) > largest:
                return []
            if len(linked) <= len(members):
                break
            variances, axes = np.linalg.eigh(whitened[:, linked] @ whitened[:, linked].T)
            members, span = linked, axes[:, variances > 1e-10 * variances[-1]].T
        left = np.setdiff1d(left, members)
        inside = np.linalg.norm(span @ whitened[:, data.shape[1] :], axis=0) > 1 - 1e-12
        blocks.append(np.append(members, data.shape[1] + np.flatnonzero(inside)))
    is_disjoint = len(set(np.concatenate(blocks).tolist())) == sum(map(len, blocks))
    return blocks if is_disjoint and len(blocks) > 1 else []
