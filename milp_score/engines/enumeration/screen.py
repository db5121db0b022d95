"""Refute supports in bulk, from columns that are rounded to 16 bits once for all of them.

Each test bounds the errors over the support's whole sphere, or over a half of it that holds every
fit that `fix` and `bounds` admit. All rounding is outward and no tolerance is used. A support that
no test refutes goes to the exact search.
"""

import numpy as np

from milp_score.base import (
    FLOAT_LANES,
    SHORT_LANES,
    Array,
    Floats,
    Integers,
    bits_set,
    broadcast,
    kernel,
    larger,
    load,
    negative_lanes,
    subroutine,
)
from milp_score.engines.enumeration.faces import LEVELS, MAX_DIMENSION, ROW_RANGE, RUNS, box_tests
from milp_score.engines.enumeration.nested import nested_test
from milp_score.engines.enumeration.sweep import PLAN_SHAPE, cache_aligned
from milp_score.engines.enumeration.whitened import Source

MAX_PATTERNS = 4096
_MAX_SIGN_DIMENSION = 5
_MAX_OPEN = 16


@kernel
def round_columns(
    X: Floats, signs: Floats, centre: Floats, dimension: int, short: Array, nonpositive: Integers
) -> Floats:
    """Fill `short` with the centred, scaled and signed columns, and `nonpositive` with their signs.

    A last column of ones is added if `short` has room. Any `dimension` entries of a row add up
    inside an int16, and an entry is 0 only if it is exactly 0. `nonpositive` is (words, columns).
    Returns the factors that scaled the columns.
    """
    n, p = X.shape
    scale = np.zeros(p, np.float64)
    for i in range(n):
        for j in range(p):
            scale[j] += abs(X[i, j] - centre[j])
    for j in range(p):
        scale[j] = n / max(scale[j], 1e-150)
    block = np.zeros((SHORT_LANES, len(short)), np.int16)
    for first in range(0, n, SHORT_LANES):
        rows = min(SHORT_LANES, n - first)
        for k in range(rows):
            i, largest = first + k, 1.0 if len(short) > p else 1e-150
            for j in range(p):
                size = abs(X[i, j] - centre[j]) * scale[j]
                largest = size if size > largest else largest
            factor = signs[i] * (ROW_RANGE // dimension - 1) / largest
            for j in range(p):
                entry = (X[i, j] - centre[j]) * signs[i]
                size = max(abs(entry * scale[j] * factor), 1.0)
                block[k, j] = np.int16(size if entry > 0 else -size if entry < 0 else 0.0)
            if len(short) > p:
                block[k, p] = np.int16(max(abs(factor), 1.0) * signs[i])
            for j in range(len(short)):
                nonpositive[i >> 6, j] |= np.int64(block[k, j] <= 0) << (i & 63)
        for j in range(len(short)):
            for k in range(rows):
                short[j, first + k] = block[k, j]
    return scale


@kernel
def screen_supports(
    data: tuple,
    source: Source,
    groups: tuple,
    chosen: Integers,
    count: int,
    cutoff: int,
    budget: int,
) -> tuple[int, Integers, int]:
    """Test `count` supports in lexicographic order from `chosen`, for about `budget` ns.

    The first three are those of a `Screen`. Returns how many were tested, those that
    may hold a count below `cutoff`, and the work done.
    """
    short, nonpositive, heavy, least_count, short_counts, factor, codes, signed, facts, plain = data
    always, starts, members, first_single = groups
    size, width, words = len(chosen), short.shape[1], len(nonpositive)
    last_group = len(starts) - 2
    lanes = cache_aligned(np.zeros(RUNS * width + SHORT_LANES, np.int16))
    plan = np.zeros(PLAN_SHAPE, np.int64)
    columns = np.zeros(MAX_DIMENSION + 1, np.int64)
    cones = np.zeros((_MAX_SIGN_DIMENSION << _MAX_SIGN_DIMENSION, words + 1), np.int64)
    tally = np.zeros((2, MAX_PATTERNS), np.int64)
    pattern = np.zeros(len(signed), np.int32)
    unrefuted = np.zeros((_MAX_OPEN + FLOAT_LANES, size), np.int64)
    need, sign_need = int(np.ceil(cutoff * factor)), (cutoff + least_count - 1) // least_count
    tested, found, work = 0, 0, 0
    while tested < count and found < _MAX_OPEN and work < budget:
        prefix = _append(columns, 0, always, 0, len(always))
        for k in range(size - 1):
            prefix = _append(columns, prefix, members, starts[chosen[k]], starts[chosen[k] + 1])
        group = chosen[size - 1]
        stop = min(last_group + 1, group + count - tested)
        cone_count = 0
        if 0 < prefix <= _MAX_SIGN_DIMENSION and stop - group >= 4:
            cone_count = _wrong_in_cones(short, columns, prefix, heavy, cones)
            work += cone_count * width // 8
        while group < stop and found < _MAX_OPEN and work < budget:
            batch, survivors = 1, 1
            if cone_count and group >= first_single:
                start, survivors = group, 0
                while not survivors and group < stop:  # most batches have none, so stay in here
                    survivors = _sign_test(nonpositive, group, cones, cone_count, sign_need)
                    group += FLOAT_LANES
                work += (group - start) // FLOAT_LANES * (1 + cone_count * words // 4)
                group -= FLOAT_LANES
                tested += group - start
                batch = min(FLOAT_LANES, stop - group)
                survivors &= (1 << batch) - 1
            while survivors:
                last = group + bits_set((survivors & -survivors) - 1)
                survivors &= survivors - 1
                d = _append(columns, prefix, members, starts[last], starts[last + 1])
                refuted, spent = False, 1000
                if d <= MAX_DIMENSION:
                    refuted = _pattern_test(
                        codes, facts, signed, columns, d, tally, pattern, cutoff
                    )
                    spent = len(signed)
                    if not refuted:
                        refuted, spent = box_tests(
                            short, short_counts, facts, columns, d, lanes, plan, need, plain
                        )
                    if not (refuted or plain):
                        work += spent
                        refuted, spent = nested_test(source, short_counts, columns[:d], need)
                work += spent
                if not refuted:
                    for k in range(size - 1):
                        unrefuted[found, k] = chosen[k]
                    unrefuted[found, size - 1] = last
                    found += 1
            group += batch
            tested += batch
        if group > last_group:
            _next_prefix(chosen, last_group)
    return tested, unrefuted[:found], work


@subroutine
def _append(columns: Integers, d: int, source: Integers, start: int, stop: int) -> int:
    for k in range(start, min(stop, start + len(columns) - d)):
        columns[d + k - start] = source[k]
    return d + stop - start


@subroutine
def _next_prefix(chosen: Integers, last_group: int) -> None:
    k = len(chosen) - 2
    while k >= 0 and chosen[k] == last_group - (len(chosen) - 1 - k):
        k -= 1
    if k >= 0:
        chosen[k] += 1
        for later in range(k + 1, len(chosen)):
            chosen[later] = chosen[later - 1] + 1


@subroutine
def _wrong_in_cones(
    short: Array, columns: Integers, d: int, heavy: Integers, cones: Integers
) -> int:
    """Cut a prefix's sphere by orthant and largest coefficient; mark each cone's wrong rows."""
    width, zero = short.shape[1], broadcast(np.int16(0))
    for face in range(d):
        for orthant in range(1 << d):
            cone, wrong = (face << d) + orthant, 0
            for word in range(len(heavy)):
                mask = 0
                for half in range(2):
                    largest = broadcast(np.int16(d))
                    for j in range(d):
                        entries = load(short, columns[j] * width + 64 * word + SHORT_LANES * half)
                        entries = zero - entries if (orthant >> j) & 1 else entries
                        largest = largest + (entries if j == face else larger(entries, zero))
                    mask |= negative_lanes(largest) << (SHORT_LANES * half)
                cones[cone, word] = mask & heavy[word]
                wrong += bits_set(mask & heavy[word])
            cones[cone, len(heavy)] = wrong
    return d << d


@subroutine
def _sign_test(nonpositive: Integers, group: int, cones: Integers, count: int, need: int) -> int:
    """Return a bit for each of eight single columns that this test cannot refute.

    Safe: a row that is wrong in a cone of the prefix stays wrong when the last term is not
    positive, and the last coefficient has one of two signs.
    """
    words, stride = nonpositive.shape
    shortfall = broadcast(0)
    for cone in range(0, count, 2):  # in pairs, as loading the signs is most of the cost
        first = second = broadcast(0)
        for word in range(words):
            signs = load(nonpositive, word * stride + group)
            first = first + bits_set(signs & broadcast(cones[cone, word]))
            second = second + bits_set(signs & broadcast(cones[cone + 1, word]))
        shortfall = shortfall | (first - broadcast(need)) | (second - broadcast(need))
        shortfall = shortfall | (broadcast(cones[cone, words] - need) - first)
        shortfall = shortfall | (broadcast(cones[cone + 1, words] - need) - second)
    return negative_lanes(shortfall)


@subroutine
def _pattern_test(
    codes: Array,
    facts: Integers,
    signed: Integers,
    columns: Integers,
    d: int,
    tally: Integers,
    pattern: Array,
    cutoff: int,
) -> bool:
    """Safe: equal rows get one prediction, so at least the rarer outcome among them is lost."""
    patterns = 1
    for j in range(d):
        patterns *= facts[LEVELS, columns[j]]
        if not 0 < patterns <= MAX_PATTERNS:
            return False
    for i in range(len(signed)):
        pattern[i] = 0
    for j in range(d):
        levels, column = facts[LEVELS, columns[j]], codes[columns[j]]
        for i in range(len(signed)):
            pattern[i] = pattern[i] * levels + column[i]
    for i in range(len(signed)):
        tally[np.int64(signed[i] > 0), pattern[i]] += abs(signed[i])
    lost = 0
    for k in range(patterns):
        lost += min(tally[0, k], tally[1, k])
        tally[0, k], tally[1, k] = 0, 0
    return lost >= cutoff
