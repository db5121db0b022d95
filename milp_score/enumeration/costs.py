"""Rough costs of the two branchings. They steer the effort, and never the answer."""

import math

from milp_score.arrays import Floats
from milp_score.presolve import Cone

MAX_BOX_DIMENSION = 13
_HEDGE_SHARE = 1 / 8


def log_proof_work(dimension: int, rows: int, errors: float) -> float:
    """Guess log10 of the nanoseconds that one support takes, given how many rows may be wrong."""
    by_boxes = dimension + 0.5 + math.log10(rows / 1000)
    by_conflicts = 4.5 + errors * math.log10(1 + dimension / 8)
    return min(by_boxes, by_conflicts)


def typical_error(cone: Cone, direction: Floats | None) -> float:
    """Return the mean count of a wrong row. A good fit's errors fall on the light ones."""
    data = len(cone.counts) - cone.constraints
    counts = cone.counts[:data]
    if direction is not None and (wrong := direction @ cone.rows[:, :data] <= 0).any():
        counts = counts[wrong]
    return float(counts.mean()) if data else 1.0


def branching_shares(dimension: int, errors: float) -> tuple[float, float]:
    """Split the work between boxes and conflicts, given how many rows may be wrong.

    Boxes cost about tenfold per dimension and conflicts about threefold per error. They break even
    near `dimension + 3` errors; the likely loser keeps a small share in case the data differ.
    """
    if dimension >= 7 and errors <= dimension + 3:
        return _HEDGE_SHARE, 1.0
    return 1.0, _HEDGE_SHARE if errors <= 2 * dimension else 0.0
