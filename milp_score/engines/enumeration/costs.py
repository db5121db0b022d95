"""Rough costs of the two branchings. They steer the effort, and never the answer."""

from collections.abc import Callable, Sequence

import numpy as np

from milp_score.base import Floats, Integers
from milp_score.geometry import Cone, Frame
from milp_score.model import Problem

MAX_BOX_DIMENSION = 13
_HEDGE_SHARE = 1 / 8
_CONFLICTS_FROM = 7
_FEW_LEVELS = 3
_PAIRED_FROM, _NODES_BEFORE_PAIRS = 5, 1e7

Shares = tuple[float, float]  # of boxes and of conflicts


def suits_boxes(frame: Frame) -> bool:
    """Say whether boxes in this frame cover every rule, and in few enough dimensions."""
    return frame.spans and frame.rank <= MAX_BOX_DIMENSION


def pairs_pay(frame: Frame, work: int) -> bool:
    """Say whether a search by boxes has grown wide enough to repay the pairing of rows."""
    node_work = 8 + frame.rows.shape[1] ** 0.5 / 4
    return frame.rank >= _PAIRED_FROM and work >= _NODES_BEFORE_PAIRS * node_work


def simplex_work(rows: int, slopes: int) -> float:
    """Guess the nanoseconds that simplices need: about tenfold for each slope."""
    return 5 * 10.0**slopes * rows**1.5


def typical_error(cone: Cone, vector: Floats | None) -> float:
    """Return the mean count of a wrong row. A good fit's errors fall on the light ones."""
    data = len(cone.counts) - cone.constraints
    counts = cone.counts[:data]
    if vector is not None and (wrong := vector @ cone.rows.entries[:, :data] <= 0).any():
        counts = counts[wrong]
    return float(counts.mean()) if data else 1.0


def is_discrete(problem: Problem, columns: Sequence[int]) -> bool:
    """Say whether every column is a dummy or nearly one, which makes conflicts small."""
    sample = np.sort(problem.design(columns, slice(None, None, 1 + len(problem.X) // 64)), axis=1)
    return bool(((sample[:, 1:] != sample[:, :-1]).sum(axis=1) < _FEW_LEVELS).all())


def branching_shares(dimension: int, errors: float, discrete: bool) -> Shares:
    """Split the work between boxes and conflicts, given how many rows may be wrong.

    Boxes cost about tenfold per dimension and conflicts about threefold per error. They break even
    near `dimension + 3` errors, and later among dummies. The likely loser keeps a small share.
    """
    if dimension >= _CONFLICTS_FROM and errors <= (3 * dimension if discrete else dimension + 3):
        return _HEDGE_SHARE, 1.0
    return 1.0, _HEDGE_SHARE if errors <= 3 * dimension else 0.0


def subset_shares(counts: Integers, members: int, rank: int) -> Callable[[int], Shares]:
    """Return `branching_shares` as a function of the cutoff, for the rows behind a stalled box.

    Boxes are likely to stall on them again, so conflicts lead in any dimension if errors are few.
    """
    light = np.sort(counts[:members])[members // 3] if members else 1

    def shares(cutoff: int) -> Shares:
        errors = min(cutoff / light, (len(counts) - rank) / 2)
        return (_HEDGE_SHARE, 1.0) if errors <= rank + 1 else branching_shares(rank, errors, False)

    return shares
