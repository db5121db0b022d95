"""Signs that a sample is too thin for the asymptotic theory."""

import numpy as np

from milp_score.arrays import Booleans, Floats
from milp_score.inference.sample import Sample

_CLEAR_EFFECT = 3.0  # standard errors
_FEWEST_ROWS = 5


def moved_by(sample: Sample, steps: Floats) -> Booleans:
    """Say which coefficients these (free, k) steps move much, against their columns' spread."""
    moves = np.abs(sample.axes @ steps) / np.linalg.norm(steps, axis=0)
    return (moves > 0.3 * np.linalg.norm(sample.axes, axis=1)[:, None]).any(axis=1)


def scale_notes(sample: Sample) -> list[str]:
    """Warn unless the fixed part of the index clearly raises the outcome, given the rest.

    The other coefficients are ratios to it, so without that effect no interval is reliable. The
    test is the robust t-ratio of a linear probability model.
    """
    root = np.sqrt(sample.weights)
    both = np.column_stack([sample.index, sample.signs]) * root[:, None]
    others = sample.covariates * root[:, None]
    fixed_part, outcome = (both - others @ np.linalg.lstsq(others, both, rcond=None)[0]).T
    effect = fixed_part @ outcome
    residuals = outcome - fixed_part * effect / (fixed_part @ fixed_part)
    error = np.linalg.norm(fixed_part * residuals)
    if effect >= _CLEAR_EFFECT * error:
        return []
    other_sign = ", or try both signs" if sample.sign_imposed else ""
    return [
        f"The scale is fixed on {sample.named(~sample.free & (sample.estimate != 0))}, whose "
        f"effect in the fixed direction is not clear (t = {effect / error:.1f}), so the intervals "
        f"may be far too short; fix a stronger covariate{other_sign}."
    ]


def open_ends(sample: Sample) -> tuple[Booleans, Booleans]:
    """Say which coefficients can fall, and which can rise, for ever without losing any score.

    That is so for a dummy whose rows all have one outcome. Resamples cannot reveal it.
    """
    columns = sample.problem.design(range(len(sample.names)))
    pushes = np.sign(columns) * sample.signs
    one_way = [sample.free & (pushes * side >= 0).all(axis=1) for side in (-1, 1)]
    return one_way[0], one_way[1]


def too_rare(sample: Sample, rows_drawn: int) -> Booleans:
    """Say which columns leave their usual value in too few of `rows_drawn` rows to be measured.

    Resamples that miss those rows would make such a coefficient look precise.
    """
    columns = sample.problem.design(range(len(sample.names)))
    unusual = (columns != np.median(columns, axis=1)[:, None]).sum(axis=1)
    return sample.free & (unusual > 0) & (unusual * rows_drawn < _FEWEST_ROWS * sample.rows)
