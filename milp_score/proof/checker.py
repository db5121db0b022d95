"""Check a proof against the data: recount its coefficients, then its bound on every support."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from milp_score.base import HalfCounts, Integers
from milp_score.model import Problem, half_counts, spaces_of
from milp_score.proof.boxes import check_boxes
from milp_score.proof.conflicts import check_conflicts
from milp_score.proof.format import (
    BY_CONFLICTS_ALONE,
    BY_PAIRS,
    BY_SUM,
    Cursor,
    Proof,
    ProofRejected,
)
from milp_score.proof.geometry import Rows, cones
from milp_score.proof.pairs import check_pairs
from milp_score.proof.supports import unrefuted

_MAX_RANK = 16  # a sweep names a side in four bits


def check_fit(problem: Problem, claim: Proof) -> None:
    """Reject a claim whose coefficients are not admissible, or make other errors than it says."""
    if not problem.spec.admits(claim.coefficients):
        raise ProofRejected(
            "the coefficients break the proof's own `fix`, `bounds`, `sparsity` or restrictions"
        )
    counted = half_counts(problem, claim.coefficients)
    if counted != claim.errors or claim.bound > counted:
        counts = counted, claim.errors, claim.bound
        errors, claimed, bound = (problem.weight_of(HalfCounts(count)) for count in counts)
        raise ProofRejected(
            f"the coefficients make {errors:g} errors, but the proof claims {claimed:g} and a "
            f"bound of {bound:g}"
        )


@np.errstate(all="ignore")  # every test is written so that a NaN fails it
def check_bound(problem: Problem, claim: Proof, threads: int) -> None:
    """Reject a claim unless its records show that no reliable rule beats its bound."""
    if claim.bound <= 0:
        return
    spec, p = problem.spec, problem.X.shape[1]
    integers, reals = Cursor(claim.integers), Cursor(claim.reals)
    sizes = spec.sizes
    screened = [size for size in sizes if 0 < size < len(spec.groups)]
    hinted = p if screened else 0
    hints = reals.take(hinted), reals.take(hinted), integers.one()
    listed = set()
    for _ in range(integers.one()):
        support = tuple(sorted(integers.indices(len(spec.groups), "columns").tolist()))
        try:
            if len(support) not in sizes:
                raise ProofRejected("the number of columns does not match `sparsity`")
            for rows in cones(problem, spec.columns_of(support), integers):
                floor = _check_lemmas(rows, problem.heavy, integers, reals, threads)
                if rows.offset + 2 * floor < claim.bound:
                    raise ProofRejected("what is shown falls short of the claimed bound")
        except ProofRejected as failure:
            raise ProofRejected(f"on {_describe(problem, support)}, {failure}") from None
        listed.add(support)
    if not (integers.at_end and reals.at_end):
        raise ProofRejected("the proof has records that belong to no support")
    for size in sizes:
        owed: Iterable[tuple[int, ...]] = [tuple(range(size))]
        if size in screened:
            owed = unrefuted(problem, size, (claim.bound + 1) // 2, hints, threads)
        for support in owed:
            if support not in listed and _has_fits(problem, support):
                raise ProofRejected(f"the proof skips {_describe(problem, support)}")


def _has_fits(problem: Problem, support: tuple[int, ...]) -> bool:
    """Say whether `hierarchy` and `constraints` leave a support any fit."""
    spec = problem.spec
    return spec.is_closed(support) and any(spaces_of(problem, spec.columns_of(support)))


def _check_lemmas(rows: Rows, heavy: int, integers: Cursor, reals: Cursor, threads: int) -> int:
    """Check one cone's lemmas, each of which may cite those before it; return the highest floor."""
    floors: list[Integers] = []
    (d, n), highest = rows.signed.entries.shape, 0
    for _ in range(integers.one()):
        floor, kind = integers.one(), integers.one()
        members, fence = integers.indices(n, "rows"), integers.indices(n, "rows")
        members = members if len(members) or len(fence) else np.arange(n)
        numbers, counts = np.union1d(members, fence), rows.counts.copy()
        counts[fence] = heavy
        is_disjoint = len(numbers) == len(members) + len(fence)
        if not (0 < floor < 2**52 and BY_SUM <= kind <= _MAX_RANK and len(numbers) and is_disjoint):
            raise ProofRejected("a lemma is malformed")
        own = replace(rows, counts=counts)
        if kind > 0:
            dependent = integers.indices(d, "columns")
            axes, relations = (
                reals.take(k * 2 * d).reshape(k, 2 * d) for k in (kind, len(dependent))
            )
            frame = axes, dependent, relations
            check_boxes(own, numbers, floor, frame, integers.run(), floors, threads)
        elif kind == BY_CONFLICTS_ALONE:
            check_conflicts(own, numbers, floor, integers.run(), lambda others: not len(others))
        elif len(members) < n:
            raise ProofRejected("a lemma is malformed")
        elif kind == BY_PAIRS:
            check_pairs(rows, floor, integers.indices(d, "columns"), reals, integers.run())
        else:
            parts = [floors[k] for k in integers.indices(len(floors), "lemmas")]
            _check_sum(rows, heavy, floor, parts)
        floors.append(np.concatenate([[floor], n + fence, members]))
        highest = highest if len(fence) else max(highest, floor)
    return highest


def _check_sum(rows: Rows, heavy: int, floor: int, parts: list[Integers]) -> None:
    """Check that lemmas on disjoint rows, fenced by walls alone, add up to the floor."""
    n = len(rows.counts)
    used = np.concatenate([np.zeros(0, np.int64), *(part[1:] for part in parts)])
    if len(np.unique(used % n)) < len(used) or (rows.counts[used[used >= n] - n] < heavy).any():
        raise ProofRejected("a sum of lemmas counts a row twice, or relies on a fence")
    if sum(int(part[0]) for part in parts) < floor:
        raise ProofRejected("a sum of lemmas stops short of the bound")


def _describe(problem: Problem, support: tuple[int, ...]) -> str:
    spec = problem.spec
    if spec.sparsity is None:
        return "the model with all columns"
    names = [spec.names[j] for group in support for j in spec.groups[group]]
    return f"the support {{{', '.join(map(repr, names))}}}"
