"""Check a proof against the data: recount its coefficients, then its bound on every support."""

import time
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from milp_score.arrays import Floats, Integers
from milp_score.io.archive import data_digest
from milp_score.io.files import FilePath
from milp_score.options import Options
from milp_score.problem import Problem, make_problem
from milp_score.proof.boxes import check_boxes
from milp_score.proof.conflicts import check_conflicts
from milp_score.proof.format import Cursor, Proof, ProofRejected, read_proof
from milp_score.proof.geometry import RESOLUTION, Rows, cones
from milp_score.proof.supports import unrefuted
from milp_score.result import Result, Status

_MAX_RANK = 16


def verify(
    X: Any, y: Any, proof: FilePath | Proof, *, weights: Any = None, n_jobs: int = -1
) -> Result:
    """Check a proof, and return the fit and bound that it establishes for these data.

    The model (`fix`, `bounds`, `sparsity` and so on) is the proof's: read it in the result's
    summary. The status is `optimal` only if the checked bound meets the recounted errors.

    Raises:
        ProofRejected: The proof is for other data, or a step of it is false.
        InputError: The file is damaged, or the data cannot be used.
    """
    started, threads = time.perf_counter(), Options(n_jobs=n_jobs).threads
    claim = proof if isinstance(proof, Proof) else read_proof(proof)
    problem = _problem_of(claim, make_problem(X, y, weights=weights))
    if not claim.spec.admits(claim.coefficients):
        raise ProofRejected("the coefficients break the proof's own `fix`, `bounds` or `sparsity`")
    recount = _half_counts(problem, claim.coefficients)
    if recount != claim.errors or claim.bound > recount:
        raise ProofRejected(
            f"the coefficients make {problem.weight_of(recount):g} errors, but the proof claims "
            f"{problem.weight_of(claim.errors):g} and a bound of {problem.weight_of(claim.bound):g}"
        )
    if claim.bound > 0:
        with np.errstate(all="ignore"):  # every test is written so that a NaN fails it
            _check_bound(problem, claim, threads)
    p, errors = problem.X.shape[1], problem.errors(claim.coefficients)
    optimal, seconds = claim.bound == recount, time.perf_counter() - started
    unproved = next((s for s in Status if s == claim.ending != "optimal"), Status.TIME_LIMIT)
    return Result(
        coef=claim.coefficients[:p],
        intercept=float(claim.coefficients[p:].sum()),
        errors=errors,
        lower_bound=errors if optimal else min(errors, problem.weight_of(claim.bound)),
        status=Status.OPTIMAL if optimal else unproved,
        seconds=seconds,
        heuristic_errors=errors,
        heuristic_seconds=0.0,
        method="verify",
        engine="proof",
        rows=len(problem.X),
        total_weight=float(problem.weights.sum()),
        labels=problem.labels,
        notes=(
            f"The bound was checked over every cell at least {RESOLUTION:g} thick, once scaled.",
        ),
        spec=problem.spec,
        history=np.zeros((0, 3)),
        problem=problem,
    )


def _problem_of(claim: Proof, given: Problem) -> Problem:
    """Give the data the proof's model, and its choice of the positive label."""
    flipped = replace(given, signs=-given.signs, labels=given.labels[::-1])
    for problem in (given, flipped):
        if data_digest(problem) == claim.data and problem.X.shape[1] == len(claim.spec.names):
            return replace(problem, spec=claim.spec)
    raise ProofRejected(
        "it was written for other data; give the same rows, columns, outcomes and weights, "
        "in the same order"
    )


def _half_counts(problem: Problem, coefficients: Floats) -> int:
    """Recount exactly: in float64 where that settles the sign, and else in rationals."""
    used = np.flatnonzero(coefficients)
    design, values = problem.design(used.tolist()).T, coefficients[used]
    index, sizes = design @ values, abs(design) @ abs(values)
    sides = np.sign(index)
    for row in np.flatnonzero(~(abs(index) > 2.3e-16 * (len(used) + 1) * sizes + 1e-300)):
        exact = sum(
            Fraction(x) * Fraction(b) for x, b in zip(design[row], values, strict=True) if x
        )
        sides[row] = (exact > 0) - (exact < 0)
    return int(problem.counts @ (1 - problem.signs * sides).astype(np.int64))


def _check_bound(problem: Problem, claim: Proof, threads: int) -> None:
    spec, p = problem.spec, problem.X.shape[1]
    integers, reals = Cursor(claim.integers), Cursor(claim.reals)
    # A larger support holds a smaller one's fits, unless a column's bounds exclude 0.
    largest = min(spec.sparsity or 0, len(spec.groups))
    nested = all(spec.low[j] <= 0 <= spec.high[j] for group in spec.groups for j in group)
    sizes = range(largest if nested else 0, largest + 1)
    screened = [size for size in sizes if 0 < size < len(spec.groups)]
    hints = reals.take(p * bool(screened)), reals.take(p * bool(screened)), integers.one()
    listed = set()
    for _ in range(integers.one()):
        support = tuple(sorted(integers.indices(len(spec.groups), "columns").tolist()))
        try:
            if not spec.columns_of(support):
                raise ProofRejected("there is nothing to fit")
            for rows in cones(problem, spec.columns_of(support), integers):
                if rows.offset + 2 * _check_lemmas(rows, integers, reals, threads) < claim.bound:
                    raise ProofRejected("what is shown falls short of the claimed bound")
        except (ProofRejected, np.linalg.LinAlgError) as failure:
            raise ProofRejected(f"on {_describe(problem, support)}, {failure}") from None
        listed.add(support)
    if not (integers.at_end and reals.at_end):
        raise ProofRejected("the proof has records that belong to no support")
    for size in sizes:
        owed = [tuple(range(size))]
        need = (claim.bound + 1) // 2
        for support in unrefuted(problem, size, need, hints, threads) if size in screened else owed:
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
            check_conflicts(rows, members, floor, integers.run(), lambda fence: fence < 0)
        floors.append(np.append(floor, members))
    return max((int(lemma[0]) for lemma in floors), default=0)


def _describe(problem: Problem, support: tuple[int, ...]) -> str:
    spec = problem.spec
    if spec.sparsity is None:
        return "the model with all columns"
    names = [spec.names[j] for group in support for j in spec.groups[group]]
    return f"the support {{{', '.join(map(repr, names))}}}"
