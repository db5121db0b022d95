"""Check a proof against the data: recount its coefficients, then its bound on every support."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from milp_score.arrays import Integers
from milp_score.io.archive import data_digest
from milp_score.io.files import FilePath
from milp_score.options import Options
from milp_score.problem import Problem, make_problem
from milp_score.proof.boxes import check_boxes
from milp_score.proof.conflicts import check_conflicts
from milp_score.proof.format import Cursor, Proof, ProofRejected, read_proof
from milp_score.proof.geometry import RESOLUTION, Rows, cones
from milp_score.proof.recount import recount
from milp_score.proof.supports import unrefuted
from milp_score.result import Result, Status

_MAX_RANK = 16  # a sweep names a side in four bits
_WEIGHT_TOLERANCE = 1e-4
_UNFINISHED = Status.TIME_LIMIT, Status.INTERRUPTED, Status.NUMERICAL_LIMIT


def verify(
    X: Any,
    y: Any,
    proof: FilePath | Proof,
    *,
    weights: Any = None,
    feature_names: Sequence[str] | None = None,
    n_jobs: int = -1,
) -> Result:
    """Check a proof, and return the fit and bound that it establishes for these data.

    The model (`fix`, `bounds`, `sparsity` and so on) is the proof's: read it in the result's
    summary. The status is `optimal` only if the checked bound meets the recounted errors.
    Columns take the proof's names only where the data have none.

    Raises:
        ProofRejected: The proof is for other data, or a step of it is false.
        InputError: The file is damaged, or the data cannot be used.
    """
    started, threads = time.perf_counter(), Options(n_jobs=n_jobs).threads
    claim = proof if isinstance(proof, Proof) else read_proof(proof)
    given = make_problem(X, y, weights=weights, feature_names=feature_names)
    problem = _problem_of(claim, given, named=feature_names is not None or hasattr(X, "columns"))
    if not claim.spec.admits(claim.coefficients):
        raise ProofRejected("the coefficients break the proof's own `fix`, `bounds` or `sparsity`")
    halves = recount(problem, claim.coefficients)
    counted, errors = int(problem.counts @ halves), float(problem.weights @ (halves / 2))
    if counted != claim.errors or claim.bound > counted:
        raise ProofRejected(
            f"the coefficients make {errors:g} errors, but the proof claims "
            f"{problem.weight_of(claim.errors):g} and a bound of {problem.weight_of(claim.bound):g}"
        )
    if claim.bound > 0:
        with np.errstate(all="ignore"):  # every test is written so that a NaN fails it
            _check_bound(problem, claim, threads)
    p, seconds = problem.X.shape[1], time.perf_counter() - started
    # The proof is about whole counts, and says little if their rounding is large beside the errors.
    rounding = float(abs(problem.counts * problem.unit - problem.weights).sum())
    slack = rounding if rounding > _WEIGHT_TOLERANCE * errors > 0 else 0.0
    optimal, shown = claim.bound == counted and not slack, problem.weight_of(claim.bound) - slack
    ending = Status.NUMERICAL_LIMIT if slack else claim.ending
    unproved = next((s for s in _UNFINISHED if s == ending), Status.TIME_LIMIT)
    return Result(
        coef=claim.coefficients[:p],
        intercept=float(claim.coefficients[p:].sum()),
        errors=errors,
        lower_bound=errors if optimal else min(errors, max(0.0, shown)),
        status=Status.OPTIMAL if optimal else unproved,
        seconds=seconds,
        heuristic_errors=errors,
        heuristic_seconds=0.0,
        method="verify",
        engine="proof",
        rows=len(problem.X),
        total_weight=float(problem.weights.sum()),
        labels=problem.labels,
        notes=_caveats(problem),
        spec=problem.spec,
        history=np.zeros((0, 3)),
        problem=problem,
    )


def _problem_of(claim: Proof, given: Problem, named: bool) -> Problem:
    """Give the data the proof's model, and its choice of the positive label."""
    flipped = replace(given, signs=-given.signs, labels=given.labels[::-1])
    for problem in (given, flipped):
        if data_digest(problem) == claim.data and problem.X.shape[1] == len(claim.spec.names):
            names = given.spec.names if named else claim.spec.names
            return replace(problem, spec=replace(claim.spec, names=names))
    raise ProofRejected(
        "it was written for other data; give the same rows, columns, outcomes and weights, "
        "in the same order"
    )


def _caveats(problem: Problem) -> tuple[str, ...]:
    notes = [f"The bound was checked at a resolution of {RESOLUTION:g}, in scaled columns."]
    low, high = problem.spec.low, problem.spec.high
    if any(((low < high) & np.isfinite(end) & (end != 0)).any() for end in (low, high)):
        notes.append("It leaves out fits exactly on a nonzero bound with a row on the plane.")
    rounding = abs(problem.counts * problem.unit - problem.weights)
    if (rounding > 4e-15 * problem.weights).any():
        notes.append(f"Weights were rounded, which moves errors by at most {rounding.sum():.1e}.")
    return tuple(notes)


def _check_bound(problem: Problem, claim: Proof, threads: int) -> None:
    spec, p = problem.spec, problem.X.shape[1]
    integers, reals = Cursor(claim.integers), Cursor(claim.reals)
    # A larger support holds a smaller one's fits, unless a column's bounds exclude 0.
    largest = min(spec.sparsity or 0, len(spec.groups))
    nested = all(spec.low[j] <= 0 <= spec.high[j] for group in spec.groups for j in group)
    sizes = range(largest if nested else 0, largest + 1)
    screened = [size for size in sizes if 0 < size < len(spec.groups)]
    hinted = p if screened else 0
    hints = reals.take(hinted), reals.take(hinted), integers.one()
    listed = set()
    for _ in range(integers.one()):
        support = tuple(sorted(integers.indices(len(spec.groups), "columns").tolist()))
        try:
            if len(support) not in sizes:
                raise ProofRejected("the number of columns does not match `sparsity`")
            for rows in cones(problem, spec.columns_of(support), integers, reals):
                if rows.offset + 2 * _check_lemmas(rows, integers, reals, threads) < claim.bound:
                    raise ProofRejected("what is shown falls short of the claimed bound")
        except (ProofRejected, np.linalg.LinAlgError) as failure:
            raise ProofRejected(f"on {_describe(problem, support)}, {failure}") from None
        listed.add(support)
    if not (integers.at_end and reals.at_end):
        raise ProofRejected("the proof has records that belong to no support")
    for size in sizes:
        owed: Iterable[tuple[int, ...]] = [tuple(range(size))]
        if size in screened:
            owed = unrefuted(problem, size, (claim.bound + 1) // 2, hints, threads)
        for support in owed:
            if support not in listed:
                raise ProofRejected(f"the proof skips {_describe(problem, support)}")


def _check_lemmas(rows: Rows, integers: Cursor, reals: Cursor, threads: int) -> int:
    """Check one cone's lemmas, each of which may cite those before it; return the highest floor."""
    floors: list[Integers] = []
    for _ in range(integers.one()):
        floor, rank = integers.one(), integers.one()
        members = integers.indices(len(rows.counts), "rows")
        members = members if len(members) else np.arange(len(rows.counts))
        if not (0 < floor < 2**52 and 0 <= rank <= _MAX_RANK and len(members)):
            raise ProofRejected("a lemma is malformed")
        if rank:
            axes = reals.take(rank * rows.vectors.shape[1]).reshape(rank, -1)
            check_boxes(rows, members, floor, axes, integers.run(), floors, threads)
        else:
            check_conflicts(rows, members, floor, integers.run(), lambda fence: not len(fence))
        floors.append(np.append(floor, members))
    return max((int(lemma[0]) for lemma in floors), default=0)


def _describe(problem: Problem, support: tuple[int, ...]) -> str:
    spec = problem.spec
    if spec.sparsity is None:
        return "the model with all columns"
    names = [spec.names[j] for group in support for j in spec.groups[group]]
    return f"the support {{{', '.join(map(repr, names))}}}"
