"""`verify`: match a proof with its data, have the checker go through it, and report the fit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from milp_score import reductions
from milp_score.base import Deadline, FilePath, HalfCounts, InputError
from milp_score.model import (
    Options,
    Problem,
    Result,
    Status,
    certify,
    difference,
    has_other_sign,
    make_problem,
    tie_width,
    version_1_digest,
)
from milp_score.proof import Proof, ProofRejected, check_bound, check_fit, read_proof

_SEARCHED_AGAIN = "The proof is of version 1, so its bound was searched for again and then checked."
_DISPROVED = "That bound was false: fit the model again."


def verify(
    X: Any,
    y: Any,
    proof: FilePath | Proof,
    *,
    weights: Any = None,
    feature_names: Sequence[str] | None = None,
    n_jobs: int = -1,
    **reading: Any,
) -> Result:
    """Check a proof, and return the fit and bound that it establishes for these data.

    The model (`fix`, `constraints`, `sparsity` and so on) is the proof's: read it in the result's
    summary. The status is `optimal` only if the checked bound meets the recounted errors.
    Columns take the proof's names only where the data have none.

    For a proof of `solve_panel` and the like, `X` is the original table or file and `y` is the
    formula, or None. The rows are built again as the proof says, or else as `reading` does.

    Raises:
        ProofRejected: The proof is for other data, or a step of it is false.
        InputError: The file is damaged, or the data cannot be used.
    """
    clock, threads = Deadline(), Options(n_jobs=n_jobs).threads
    claim = proof if isinstance(proof, Proof) else read_proof(proof)
    named = feature_names is not None or hasattr(X, "columns")
    if "estimator" in claim.flags:
        if not isinstance(y, str | None):
            raise InputError("This proof builds its own rows; pass the formula, or None, as `y`.")
        reading |= {"weights": weights, "feature_names": feature_names}
        if not claim.spec.intercept:
            reading.setdefault("intercept", False)
        rows = reductions.reread_rows(claim.flags, X, y, **reading)
        given, named = make_problem(**rows.arguments()), named or rows.origin.file is not None
    elif reading:
        raise InputError(f"`{min(reading)}` has no meaning for a proof of binary choice; drop it.")
    else:
        given = make_problem(X, y, weights=weights, feature_names=feature_names)
    problem = _problem_of(claim, given, named)
    check_fit(problem, claim)
    notes = []
    if isinstance(claim.data, str):
        from milp_score.engines.enumeration import upgraded  # only this loads an engine

        claimed, claim = claim.bound, upgraded(problem, claim, threads)
        notes = [_SEARCHED_AGAIN] + [_DISPROVED] * (claim.bound < claimed)
    check_bound(problem, claim, threads)
    endings = Status.INTERRUPTED, Status.NUMERICAL_LIMIT
    stopped = next((status for status in endings if status == claim.ending), Status.TIME_LIMIT)
    known = certify(problem, claim.coefficients, HalfCounts(claim.bound), stopped)
    notes += _caveats(problem)
    return known.result(problem, claim.coefficients, clock.seconds, "verify", "proof", notes)


def _problem_of(claim: Proof, given: Problem, named: bool) -> Problem:
    """Give the data the proof's model, its choice of the positive label, and its counts."""
    stamp, names = claim.data, claim.spec.names
    exchanged = replace(given.origin, labels=given.origin.labels[::-1])
    flipped = replace(given, signs=-given.signs, origin=exchanged)
    if given.origin.reduction:  # its rows have their signs already
        if claim.spec.intercept and given.origin.reduction.estimator != "policy":
            raise ProofRejected("its model has an intercept, which these rows cannot have")
        flipped = given
    if isinstance(stamp, str):
        problem = given if version_1_digest(given) == stamp else flipped
        same = version_1_digest(problem) == stamp and problem.X.shape[1] == len(names)
        found = None if same else "the rows, columns, outcomes or weights differ"
    else:
        problem = flipped if has_other_sign(given, stamp.sums) else given
        found = difference(problem, stamp.rows, stamp.sums, names)
    if found is not None:
        raise ProofRejected(f"it was written for other data: {found}")
    problem = replace(problem, spec=replace(claim.spec, names=given.spec.names if named else names))
    if isinstance(stamp, str):
        return problem
    if tie_width(problem) and len(stamp.remainders) == stamp.rows:
        # Last bits can round a weight the other way. `certify` allows for any change made here.
        steps = (stamp.remainders - problem.counts + 2) % 4 - 2
        problem = replace(problem, counts=np.maximum(problem.counts + steps, 0))
    return problem.with_scales(stamp.scales)


def _caveats(problem: Problem) -> list[str]:
    notes = []
    spec = problem.spec
    if any(end and spec.is_free[j] for j, _, end in spec.inequalities(range(spec.size))):
        notes.append(
            "The bound leaves out fits exactly on a nonzero bound with a row on the plane."
        )
    rounding = abs(problem.counts * problem.unit - problem.weights)
    if (rounding > 4e-15 * problem.weights).any():
        notes.append(f"Weights were rounded, which moves errors by at most {rounding.sum():.1e}.")
    return notes
