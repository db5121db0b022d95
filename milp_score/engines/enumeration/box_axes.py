"""Choose the coordinates in which boxes are cubes. Any choice is valid; a good one is faster."""

import numpy as np

from milp_score.base import Floats

_MIN_VARIANCE = 1e-8
_LOCAL_SHARE = 0.9
_ROTATED_FROM, _ROTATION_STEPS, _ROTATION_ROWS = 7, 60, 2000
_SHEARED_FROM, _SHEAR_ROUNDS, _SHEAR_ROWS = 5e9, 3, 1000  # the first is rows times 10**dimension
_SKEW = 0.03
_ENOUGH_ROWS = 8  # per dimension, to estimate a covariance


def box_axes(rows: Floats, hint: Floats | None, errors: float) -> Floats:
    """Return an invertible matrix that turns a frame's (d, n) rows.

    The rows are whitened, and the first axis points along `hint`, or else their mean. Most boxes
    lie near the optimum, so the other axes whiten the rows near that plane. About how many
    rows may be wrong, `errors`, says whether the search will repay a better choice of those.
    """
    d, n = rows.shape
    variances, principal = np.linalg.eigh(rows @ rows.T)
    deviations = np.sqrt(np.maximum(variances, _MIN_VARIANCE * variances[-1]))
    axes = principal.T / deviations[:, None]
    pole = axes @ rows.sum(axis=1) if hint is None else deviations * (hint @ principal)
    if d == 1 or not pole.any():
        return axes
    axes = _reflection(pole) @ axes
    if d > 2 and n >= 4 * _ENOUGH_ROWS * d:
        whitened = axes @ rows
        whitened /= np.sqrt(np.einsum("ji,ji->i", whitened, whitened))
        distance = np.abs(whitened[0])
        near = whitened[1:, distance <= np.partition(distance, n // 3)[n // 3]]
        local = near @ near.T
        blend = _LOCAL_SHARE * local / np.trace(local) * (d - 1) + (1 - _LOCAL_SHARE) * np.eye(
            d - 1
        )
        variances, principal = np.linalg.eigh(blend)
        local_axes = (principal / np.sqrt(variances)).T
        if d >= _ROTATED_FROM:
            local_axes = _sparse_rotation(local_axes @ near[:, :_ROTATION_ROWS]) @ local_axes
        axes[1:] = local_axes @ axes[1:]
    if d > 2 and errors > 2 * d and n * 10.0**d >= _SHEARED_FROM:
        axes[1:] = _sparse_shear(axes @ rows[:, :: 1 + n // _SHEAR_ROWS]) @ axes[1:]
    return axes


def _sparse_rotation(rows: Floats) -> Floats:
    """Return a rotation that gives the rows few large entries, by the quartimax iteration.

    A row's range over a cube is the sum of its absolute entries, which rotation can change.
    """
    rows = rows / np.maximum(np.sqrt(np.einsum("ji,ji->i", rows, rows)), 1e-9)
    rotation = np.eye(len(rows))
    for _ in range(_ROTATION_STEPS):
        rotated = rotation @ rows
        left, _, right = np.linalg.svd((rotated * rotated * rotated) @ rows.T)
        rotation = left @ right
    return rotation


def _sparse_shear(rows: Floats) -> Floats:
    """Return a change of all axes but the first that shrinks the rows' ranges over a given volume.

    Each step subtracts the multiple of one axis that leaves the least absolute entries in another.
    """
    rows = rows / np.sqrt(np.einsum("ji,ji->i", rows, rows))
    nearness = 1 / (1 + (rows[0] / (np.median(np.abs(rows[0])) + 1e-9)) ** 2)
    entries, shear, each = rows[1:], np.eye(len(rows) - 1), np.arange(len(rows) - 1)
    for source in np.tile(each, _SHEAR_ROUNDS):
        ratios = entries / np.where(entries[source], entries[source], 1.0)
        order = np.argsort(ratios, axis=1)
        stakes = np.cumsum((nearness * np.abs(entries[source]))[order], axis=1)
        medians = ratios[each, order[each, (stakes >= stakes[:, -1:] / 2).argmax(axis=1)]]
        multiples = np.clip(medians, -8, 8)[:, None] * (each != source)[:, None]
        entries, shear = entries - multiples * entries[source], shear - multiples * shear[source]
    deviations = np.sqrt(entries**2 @ nearness)
    deviations = np.maximum(deviations, deviations.max() / 30) + 1e-300
    shear *= (np.exp(np.log(deviations).mean()) / deviations)[:, None]
    # Exact zeros would put flats on the boxes' edges, where many boxes touch them at every scale.
    return shear + _SKEW * np.random.default_rng(0).normal(size=shear.shape) @ shear


def _reflection(pole: Floats) -> Floats:
    """Return an orthogonal matrix whose first row points along `pole`."""
    normal = pole / np.sqrt(pole @ pole)
    sign = 1.0 if normal[0] >= 0 else -1.0
    normal[0] += sign
    return sign * (np.outer(normal, normal) / abs(normal[0]) - np.eye(len(pole)))
