"""AdaBoost on decision stumps, its early stopping, and the linear fit that it suggests."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from milp_score.base import Array, Booleans, Floats, Integers, kernel, subroutine
from milp_score.heuristics.sphere import sample_rows
from milp_score.model import Problem

MAX_THRESHOLDS = 65_536
_SORTED_ROWS = 16_384  # quantiles come from at least this many rows
_BLOCK_ENTRIES = 1 << 20
_WORK_PER_CALL = 1 << 27  # Ctrl-C is seen only between calls of a kernel
_LEAST_ERROR = 1e-10  # a perfect stump gets a large vote, not an infinite one
_THRESHOLDS = 16
_MAX_ROWS = 3000
_MAX_ENTRIES = 1 << 20
_MAX_WORK = 1 << 25


@dataclass(frozen=True, eq=False)
class Bins:
    """Each entry of a matrix as the number of its column's thresholds that lie below it."""

    codes: Array  # (p, n), unsigned
    thresholds: Floats  # (p, bins), ascending
    top: Integers  # each column's largest code

    def of(self, columns: Integers) -> "Bins":
        """Return the bins of some columns."""
        return Bins(self.codes[columns], self.thresholds[columns], self.top[columns])


@dataclass(frozen=True, eq=False)
class Stumps:
    """Round t adds `votes[t]` where `x[columns[t]] > thresholds[t]`, and subtracts it elsewhere."""

    columns: Integers
    thresholds: Floats
    votes: Floats

    def first(self, rounds: int) -> "Stumps":
        """Return the classifier after this many rounds."""
        return Stumps(self.columns[:rounds], self.thresholds[:rounds], self.votes[:rounds])

    def errors_by_round(self, X: Array, signs: Floats, weights: Floats) -> Floats:
        """Return the weight of the misclassified rows after each round."""
        errors = np.zeros(len(self.votes))
        for rows, _, cast in self._blocks(X):
            errors += weights[rows] @ (cast.cumsum(axis=1) * signs[rows, None] <= 0)
        return errors

    def linear_fit(self, X: Array, weights: Floats) -> tuple[Floats, float]:
        """Regress each column's share of the vote on that column; return slopes and constant."""
        shares = weights / weights.sum()
        mean = (shares @ X)[self.columns]
        variance, covariance, mean_vote = np.zeros((3, len(self.votes)))
        for rows, values, cast in self._blocks(X):
            centred = values - mean
            variance += shares[rows] @ (centred * centred)
            covariance += shares[rows] @ (centred * cast)
            mean_vote += shares[rows] @ cast
        slopes = covariance / np.where(variance > 0, variance, np.inf)
        by_column = np.bincount(self.columns, slopes, X.shape[1]).astype(float)
        return by_column, float(mean_vote.sum() - slopes @ mean)

    def _blocks(self, X: Array) -> Iterator[tuple[slice, Array, Floats]]:
        """Yield rows, the value that each round looks at in them, and the vote that it casts."""
        step = max(1, _BLOCK_ENTRIES // max(1, len(self.votes)))
        for start in range(0, len(X), step):
            rows = slice(start, start + step)
            values = X[rows].take(self.columns, axis=1)
            yield rows, values, np.where(values > self.thresholds, self.votes, -self.votes)


def make_bins(X: Floats, count: int) -> Bins:
    """Take `count` quantiles of each column as thresholds: every value, if it has no more rows."""
    n, p = X.shape
    count = min(count, n)
    sample = X[:: max(1, n // max(count, _SORTED_ROWS))]
    ranks = np.arange(1, count + 1) * len(sample) // count - 1
    thresholds = np.empty((p, count))
    width = max(1, _BLOCK_ENTRIES // len(sample))
    for start in range(0, p, width):
        block = sample[:, start : start + width].T.copy()
        block.sort()
        thresholds[start : start + width] = block[:, ranks]
    codes = np.empty((p, n), np.uint8 if count <= 256 else np.uint16)
    top = np.zeros(p, np.int64)
    step = max(1, _BLOCK_ENTRIES // p)
    for start in range(0, n, step):
        block = np.require(X[start : start + step], float, ["C", "W"])
        _encode(block, thresholds, start, codes, top)
    return Bins(codes, thresholds, top)


def boost(
    bins: Bins,
    signs: Floats,
    weights: Floats,
    rounds: int,
    penalty: float = 0.0,
    exempt: Booleans | None = None,
) -> Stumps:
    """Run AdaBoost, ending early if a stump is perfect or none beats chance.

    A stump on a column that is neither used yet nor `exempt` has `penalty` added to its error.
    """
    signed = signs * (weights / weights.sum())
    surcharge = np.full(len(bins.codes), float(penalty))
    if exempt is not None:
        surcharge[exempt] = 0.0
    columns, cuts, votes = np.zeros(rounds, np.int64), np.zeros(rounds, np.int64), np.zeros(rounds)
    histograms = np.zeros((4, bins.thresholds.shape[1]))
    done, step = 0, max(1, _WORK_PER_CALL // bins.codes.size)
    while done < rounds:
        part = slice(done, min(rounds, done + step))
        chosen = columns[part], cuts[part], votes[part]
        done += _boost(bins.codes, bins.top, signed, surcharge, histograms, *chosen)
        if done < part.stop:
            break
    return Stumps(columns, bins.thresholds[columns, cuts], votes).first(done)


def stop_early(errors: Floats, rule: str = "minimum") -> int:
    """Return the rounds to keep: up to the least development error, or up to its first rise."""
    if rule == "first_rise":
        rises = np.flatnonzero(errors[1:] > errors[:-1])
        return int(rises[0]) + 1 if len(rises) else len(errors)
    return len(errors) - int(errors[::-1].argmin()) if len(errors) else 0


@kernel
def _encode(block: Floats, thresholds: Floats, start: int, codes: Array, top: Integers) -> None:
    """Write the codes of the rows from `start` on by bisection, and raise `top` to cover them."""
    for j in range(block.shape[1]):
        for i in range(block.shape[0]):
            value, code, length = block[i, j], np.uint64(0), np.uint64(thresholds.shape[1])
            while length > 1:
                half = length >> np.uint64(1)
                code += half * np.uint64(thresholds[j, code + half - np.uint64(1)] < value)
                length -= half
            codes[j, start + i] = code
            if code > top[j]:
                top[j] = code


@subroutine
def _best_cut(histogram: Floats, top: int, total: float) -> tuple[float, int]:
    """Return the edge (weight right less weight wrong) largest in size, and its cut."""
    edge, largest, best, cut = total, 0.0, 0.0, 0
    for code in range(top):
        edge -= 2 * histogram[code]
        if abs(edge) > largest:
            largest, best, cut = abs(edge), edge, code
    for code in range(top + 1):
        histogram[code] = 0.0
    return best, cut


@kernel
def _boost(
    codes: Array,
    top: Integers,
    signed: Floats,
    surcharge: Floats,
    histograms: Floats,
    columns: Integers,
    cuts: Integers,
    votes: Floats,
) -> int:
    """Fill `columns`, `cuts` and `votes`, one round an entry, and return the rounds run.

    `signed` holds each row's weight times its outcome, and is updated, as is `surcharge`.
    """
    p, n = codes.shape
    for t in range(len(votes)):
        total, mass = 0.0, 0.0
        for i in range(n):
            total += signed[i]
            mass += abs(signed[i])
        best, edge = -np.inf, 0.0
        for first in range(0, p, 4):  # four columns share each load of a weight
            second = first + (first + 1 < p)
            third = second + (first + 2 < p)
            fourth = third + (first + 3 < p)
            for i in range(n):
                weight = signed[i]
                histograms[0, codes[first, i]] += weight
                histograms[1, codes[second, i]] += weight
                histograms[2, codes[third, i]] += weight
                histograms[3, codes[fourth, i]] += weight
            for lane in range(4):
                j = first + lane if first + lane < p else p - 1
                found, cut = _best_cut(histograms[lane], top[j], total)
                if abs(found) > _LEAST_ERROR and abs(found) / 2 - surcharge[j] > best:
                    best, edge = abs(found) / 2 - surcharge[j], found
                    columns[t], cuts[t] = j, cut
        if edge == 0.0:
            return t
        surcharge[columns[t]] = 0.0
        edge /= mass  # it should be 1, but each round would magnify its rounding error
        votes[t] = 0.5 * math.log((1 + edge + _LEAST_ERROR) / (1 - edge + _LEAST_ERROR))
        perfect = abs(edge) > 1 - _LEAST_ERROR
        agreeing, other = (0.0, 0.0) if perfect else (1 / (1 + edge), 1 / (1 - edge))
        agreeing, other = agreeing / mass, other / mass
        chosen, cut = codes[columns[t]], cuts[t]
        for i in range(n):
            signed[i] *= agreeing if (chosen[i] > cut) == (signed[i] > 0) else other
    return len(votes)


def boosted_fit(
    problem: Problem,
    columns: Sequence[int],
    rounds: int,
    rng: np.random.Generator,
    penalty: float = 0.0,
    exempt: Booleans | None = None,
) -> Floats:
    """Return the coefficient vector of linearly smoothed AdaBoost on these ascending entries.

    A third of the rows decide when to stop. The vector may be zero, and ignores `fix` and `bounds`.
    """
    p = problem.X.shape[1]
    coefficients = np.zeros(problem.spec.size)
    real = np.array([j for j in columns if j < p], dtype=np.int64)
    if not len(real):
        return coefficients
    size = min(_MAX_ROWS, 100 + 40 * len(real), 3 + _MAX_ENTRIES // len(real))
    rows = sample_rows(problem, size, rng)
    X, signs, weights = problem.X[rows[:, None], real], problem.signs[rows], problem.weights[rows]
    held_out, training = slice(len(rows) // 3), slice(len(rows) // 3, None)
    bins = make_bins(X[training], _THRESHOLDS)
    rounds = min(rounds, _MAX_WORK // X.size)
    exempt = None if exempt is None else exempt[real]
    stumps = boost(bins, signs[training], weights[training], rounds, penalty, exempt)
    errors = stumps.errors_by_round(X[held_out], signs[held_out], weights[held_out])
    coefficients[real], constant = stumps.first(stop_early(errors)).linear_fit(X, weights)
    coefficients[p:] = constant
    return coefficients
