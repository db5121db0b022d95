"""Refute the supports that a proof does not list, by signs or by a fixed bisection.

Both tests bound the errors on a support's whole sphere, which holds every admissible fit on it.
They round outward and use no tolerance, so any centring and scaling of the columns is valid.
"""

import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from milp_score.base import Array, Floats, Integers, bits_set, kernel
from milp_score.model import Problem, can_close
from milp_score.proof.bisection import RANGE, bisects, shorten
from milp_score.proof.format import ProofRejected

_MAX_DIMENSION, _MAX_SIGN_DIMENSION = 7, 5
_ROUNDS, _MAX_NODES = 4, 20_000
_BATCH_SUPPORTS = 1 << 15


def unrefuted(
    problem: Problem, size: int, need: int, hints: tuple[Floats, Floats, int], threads: int
) -> Iterator[tuple[int, ...]]:
    """Yield the supports of `size` groups that may have errors counting less than `need`."""
    spec, (centre, scale, least) = problem.spec, hints
    if (centre.any() and not spec.intercept) or not (scale > 0).all() or least < 1:
        raise ProofRejected(
            "the proof shifts or scales the columns in a way that changes the model"
        )
    n, width = len(problem.X), -(-len(problem.X) // 64) * 64
    signed = np.zeros((spec.size, width))
    signed[: len(centre), :n] = (problem.whole.values - centre).T * problem.signs
    signed[len(centre) :, :n] = problem.signs
    nonpositive = np.packbits(signed <= 0, axis=1, bitorder="little").view("<u8")
    signed[: len(centre)] *= scale[:, None]
    largest = np.maximum(np.maximum(signed.max(axis=0), -signed.min(axis=0)), 1e-150)
    signed *= RANGE / _MAX_DIMENSION / largest
    if not np.isfinite(largest).all():
        raise ProofRejected("the proof scales the columns out of range")
    counts, heavy = np.zeros(width, np.int32), np.zeros(width, np.int32)
    heavy[:n] = problem.counts >= least
    order = sorted(range(len(spec.groups)), key=lambda g: len(spec.groups[g]) == 1)
    groups = [spec.groups[g] for g in order]
    layout: tuple[Any, ...] = (
        np.array([*spec.always, *itertools.chain(*groups)], np.int64),
        np.cumsum([len(spec.always), *map(len, groups)]),
    )
    data: tuple[Any, ...] = (
        signed.astype(np.int32),  # cut toward zero, so each entry is off by less than 1
        np.ascontiguousarray(nonpositive[[group[0] for group in groups]].T),
        *(heavy, -(-need // least), counts, shorten(problem.counts, need, counts)),
    )
    prefixes: Iterator[tuple[int, ...]] = itertools.combinations(range(len(groups) - 1), size - 1)
    if ancestors := spec.ancestors_by_place(order):
        prefixes = (prefix for prefix in prefixes if can_close(prefix, size, ancestors))
    step = 1 + _BATCH_SUPPORTS // len(groups)
    with ThreadPoolExecutor(threads) as pool:
        while batch := list(itertools.islice(prefixes, 4 * threads * step)):
            array = np.array(batch, np.int64).reshape(len(batch), size - 1)
            parts = [array[k :: 4 * threads].copy() for k in range(4 * threads)]
            outcomes = pool.map(lambda part: _test(part, *layout, *data), parts)
            for part, found in zip(parts, outcomes, strict=True):
                for k, last in found:
                    yield tuple(sorted(order[g] for g in (*part[k], last)))


@kernel
def _test(
    prefixes: Integers,
    members: Integers,
    starts: Integers,
    entries: Array,
    nonpositive: Array,
    heavy: Array,
    heavy_need: int,
    counts: Array,
    need: int,
) -> list[tuple[int, int]]:
    """Return (prefix, last group) for each support that neither test refutes."""
    found = [(0, 0) for _ in range(0)]
    groups = len(starts) - 1
    columns = np.zeros(len(members), np.int64)
    for k in range(len(prefixes)):
        d, first = 0, 0
        for j in members[: starts[0]]:
            columns[d], d = j, d + 1
        for group in prefixes[k]:
            for j in members[starts[group] : starts[group + 1]]:
                columns[d], d, first = j, d + 1, group + 1
        least = np.zeros(groups - first, np.int64)
        if 0 < d <= _MAX_SIGN_DIMENSION:
            _least_by_signs(entries, columns[:d], nonpositive, heavy, least)
        for last in range(first, groups):
            size = d + starts[last + 1] - starts[last]
            if size == d + 1 and least[last - first] >= heavy_need:
                continue
            for j in range(d, size):
                columns[j] = members[starts[last] + j - d]
            if size > _MAX_DIMENSION or not _faces_close(entries, columns[:size], counts, need):
                found.append((k, last))
    return found


@kernel
def _least_by_signs(
    entries: Array, columns: Integers, nonpositive: Array, heavy: Array, least: Integers
) -> None:
    """Bound the wrong heavy rows of a prefix with each of the last groups, taken as one column.

    The prefix's sphere is cut by orthant and largest coefficient. A row that is wrong in such a
    cone stays wrong if the last term is not positive, and its coefficient has one of two signs.
    """
    d, width = len(columns), entries.shape[1]
    largest, hits = np.empty(width, np.int32), np.empty(len(least), np.int64)
    least[:] = width
    for face in range(d):
        for orthant in range(1 << d):
            largest[:], hits[:], wrong = d, 0, np.int64(0)
            for j in range(d):
                sign, column = -1 if (orthant >> j) & 1 else 1, entries[columns[j]]
                lowest = -(2**30) if j == face else 0
                for i in range(width):
                    largest[i] += max(sign * column[i], lowest)
            for word in range(width // 64):
                mask = np.uint64(0)
                for bit in range(64):
                    is_wrong = (largest[64 * word + bit] < 0) & heavy[64 * word + bit]
                    mask |= np.uint64(is_wrong) << np.uint64(bit)
                wrong += np.int64(bits_set(mask))
                signs = nonpositive[word, nonpositive.shape[1] - len(least) :]
                for k in range(len(least)):
                    hits[k] += np.int64(bits_set(mask & signs[k]))
            for k in range(len(least)):
                least[k] = min(least[k], hits[k], wrong - hits[k])


@kernel
def _faces_close(entries: Array, columns: Integers, counts: Array, need: int) -> bool:
    d, width = len(columns), entries.shape[1]
    sides = np.zeros(max(1, _ROUNDS * (d - 1)), np.int64)
    slopes, radius = np.empty((d, width), np.int32), np.full(width, d, np.int32)
    values = np.empty((2 * len(sides) + 2, width), np.int32)
    for j in range(d):
        for i in range(width):
            # Alone on its cube, a column has no side to halve.
            slopes[j, i] = entries[columns[j], i] * (d > 1)
            radius[i] += abs(entries[columns[j], i])
    for face in range(d):
        for level in range(len(sides) * (d > 1)):
            sides[level] = level % (d - 1) + (level % (d - 1) >= face)
        for sign in (-1, 1):
            for i in range(width):
                entry = entries[columns[face], i]
                values[0, i] = radius[i] - abs(entry) + sign * entry
            if not bisects(
                values, slopes, counts, counts[:0], need, sides, sides[:0].reshape(0, 2), _MAX_NODES
            ):
                return False
    return True
