"""Recognise the data that a proof or a checkpoint was written for, on any machine.

Parsers and mathematical libraries differ in the last bits of a computed number, so a plain digest
would call the same file other data.
"""

import hashlib

import numpy as np

from milp_score.base import LAST_BITS, RELIABLE, ROUNDOFF, Array, Floats
from milp_score.model.problem import Problem

_MAX_LAST_BYTES = 1 << 25
_SIZE, _TOTAL, _IN_ORDER = range(3)


def column_sums(problem: Problem) -> Floats:
    """Return three sums of each column, the outcome and the weights. The last depends on order."""
    factors = _factors(len(problem.X))
    parts = problem.X, np.column_stack([problem.signs, problem.weights])
    sizes = np.concatenate([np.sqrt(np.einsum("ij,ij->j", part, part)) for part in parts])
    return np.vstack([sizes, np.hstack([factors @ part for part in parts])])


def difference(problem: Problem, rows: int, sums: Floats, names: tuple[str, ...]) -> str | None:
    """Say how some data differ, beyond rounding, from those with these rows, sums and columns."""
    n, p = problem.X.shape
    if (n, p) != (rows, len(names)):
        return f"{rows:,} rows and {len(names):,} columns, and these data have {n:,} and {p:,}"
    own = column_sums(problem)
    rounding = (RELIABLE + n * ROUNDOFF / 100) * np.sqrt(n) * sums[_SIZE]
    differs = ~(np.abs(own - sums) <= rounding)
    changed = np.flatnonzero(differs.any(axis=0))
    if not len(changed):
        return None
    if not differs[:_IN_ORDER].any() and len(changed) > 1:
        return "the same rows in another order; sort them as they were"
    if changed[0] >= p and (reduction := problem.origin.reduction):
        if reduction.estimator == "policy":
            return "other gains; check the outcome, treatment, propensity, cost and weights"
        return "other weights; give the same weights"
    if changed[0] == p:
        return "another outcome; check its values, and which of them is positive"
    if changed[0] == p + 1:
        return "other weights; give the same weights, and the same quantile if it had one"
    matches = np.abs(own[:, :p] - sums[:, changed[:1]]) <= rounding[changed[0]]
    if matches.all(axis=0).any():
        return f"the columns in another order, with {names[changed[0]]!r} at {changed[0] + 1}"
    return f"other values in the column {names[changed[0]]!r}"


def has_other_sign(problem: Problem, sums: Floats) -> bool:
    """Say whether the outcome agrees better with some sums when its labels are exchanged."""
    return bool((_factors(len(problem.X)) @ problem.signs) @ sums[_TOTAL:, -2] < 0)


def _factors(n: int) -> Floats:
    return np.vstack([np.ones(n), np.arange(1, n + 1) ** 2 % 1000003 * 618034 % 1000003 / 1000003])


def last_bytes(problem: Problem) -> Array:
    """Return the lowest byte of each computed entry, or nothing if there are too many."""
    computed = problem.whole.computed[:-1]
    if len(problem.X) * computed.sum() > _MAX_LAST_BYTES:
        return np.zeros(0, np.uint8)
    return problem.X.compress(computed, axis=1).view(np.int64).astype(np.uint8).ravel()


def exact_digest(problem: Problem, written: Array) -> str:
    """Digest the data as a bound reads them, after restoring last bits from `last_bytes`."""
    values, scales, computed = problem.whole
    if len(written) and len(written) == len(values) * computed[:-1].sum():
        values = values.copy()
        bits = values.compress(computed[:-1], axis=1).view(np.int64)
        steps = (written.reshape(bits.shape) - bits.astype(np.uint8)).view(np.int8)
        is_close = np.abs(steps.astype(np.int16)) <= LAST_BITS / ROUNDOFF / 2
        values[:, computed[:-1]] = (bits + steps * is_close).view(np.float64)
    return _digest(np.array(values.shape), values, scales, computed, problem.signs, problem.counts)


def version_1_digest(problem: Problem) -> str:
    """Return the digest of every bit, by which files of version 1 name their data."""
    return _digest(np.array(problem.X.shape), problem.X, problem.signs, problem.weights)


def _digest(*arrays: Array) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array, "<f8").data)
    return digest.hexdigest()
