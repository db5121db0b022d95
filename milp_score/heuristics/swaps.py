"""Propose other supports, from a weighted least-squares model of the sigmoid score."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from milp_score.base import Booleans, Floats, Integers
from milp_score.model import Problem

_MAX_ENTRIES = 1 << 26
_MAX_ROWS = 20_000
_RIDGE = 1e-7


class Swaps:
    """Ranks the groups of columns. It looks at evenly spaced rows when there are very many."""

    def __init__(
        self, problem: Problem, rng: np.random.Generator, poll: Callable[[], None]
    ) -> None:
        spec, n = problem.spec, len(problem.X)
        self._problem, self._rng, self._poll = problem, rng, poll
        self.size = min(spec.sparsity or 0, len(spec.groups))
        self._rows = slice(None, None, 1 + max(problem.X.size // _MAX_ENTRIES, n // _MAX_ROWS))
        self._X, self._signs = problem.X[self._rows], problem.signs[self._rows]
        self._weights = problem.counts[self._rows] / problem.counts.max() + 1e-12
        self._centre, self._spread = _moments(self._X, spec.intercept)
        width = 2 * self.size + len(spec.always) + 4
        self.work = 2e5 + self._X.size / 3 + len(self._X) * width * (4 + width / 25) + 4e3 * width

    def screened(self, count: int) -> list[int]:
        """Return the groups that each go furthest to explain what the kept columns leave."""
        return self._entering([], self._weights, self._signs, count, ())

    def largest(self, coefficients: Floats, groups: Sequence[int]) -> list[int]:
        """Cut these groups to as many as a support may have, by their share of the index."""
        sizes = self._by_group((coefficients * self._spread) ** 2)[groups]
        return [groups[k] for k in np.argsort(-sizes, kind="stable")[: self.size]]

    def propose(
        self, coefficients: Floats, bandwidth: float, shake: float = 0.0, banned: Sequence[int] = ()
    ) -> tuple[list[int], Floats]:
        """Return the groups of a support near that of a fit, and rough coefficients on it.

        The most promising groups enter, and the least missed leave. `bandwidth`, in standard
        deviations of the index, says which rows matter. `shake` reweights them at random.
        """
        spec, rng = self._problem.spec, self._rng
        chosen = [g for g in spec.groups_of(coefficients) if g not in banned]
        used = coefficients.nonzero()[0].tolist()
        margins = coefficients[used] @ self._problem.design(used, self._rows) * self._signs
        margins /= bandwidth * 1.25 * np.abs(margins).mean() or 1.0
        # A Newton step of logistic regression that disregards the rows far on the wrong side.
        weights = self._weights * (1 + 1e-9 - np.tanh(margins / 2) ** 2)
        if shake:
            weights *= rng.gamma(shake**-2, size=len(weights))
        target = self._signs * (margins + 2)
        count = self.size - len(chosen) + 2 + self.size // 4
        chosen += self._entering(chosen, weights, target, count, banned)
        if shake:  # a column that resembles the chosen ones never looks promising
            extra = rng.integers(len(spec.groups), size=2).tolist()
            chosen += sorted({*extra} - {*chosen, *banned})
        return self._eliminate(chosen, weights, target)

    def _entering(
        self, chosen: list[int], weights: Floats, target: Floats, count: int, banned: Iterable[int]
    ) -> list[int]:
        """Return up to `count` other groups, those most correlated with the residual first."""
        spec, p = self._problem.spec, self._X.shape[1]
        if chosen or spec.always:
            design, _, solution = self._regress(list(spec.columns_of(chosen)), weights, target)
            target = target - solution @ design
        pull, residual = np.zeros(spec.size), weights * target
        pull[:p] = (residual @ self._X - residual.sum() * self._centre[:p]) / self._spread[:p]
        pull[self._forbidden(pull, slice(None))] = 0.0
        promise = self._by_group(pull * pull)
        promise[[*chosen, *banned]] = -1.0
        count = min(count, len(promise))
        best = np.argpartition(-promise, count - 1)[:count]
        return [int(g) for g in best[np.argsort(-promise[best], kind="stable")] if promise[g] >= 0]

    def _eliminate(
        self, chosen: list[int], weights: Floats, target: Floats
    ) -> tuple[list[int], Floats]:
        """Drop the group whose loss costs least, until few enough are left."""
        spec = self._problem.spec
        columns = list(spec.columns_of(chosen))
        _, inverse, solution = self._regress(columns, weights, target)
        places = {g: np.searchsorted(columns, spec.groups[g]) for g in chosen}
        while len(places) > self.size:
            self._poll()
            alone = solution**2 / np.maximum(inverse.diagonal(), 1e-300)
            alone[self._forbidden(solution, columns)] = 0.0
            costs = {
                g: alone[at[0]] if len(at) == 1 else _joint_cost(inverse, solution, at)
                for g, at in places.items()
            }
            for k in places.pop(min(costs, key=costs.__getitem__)):
                shift = inverse[k] / inverse[k, k]
                solution -= solution[k] * shift
                inverse -= inverse[k, :, None] * shift
                solution[k] = 0.0
        coefficients = np.zeros(spec.size)
        coefficients[columns] = solution / self._spread[columns]
        coefficients[self._X.shape[1] :] -= coefficients @ self._centre
        kept = np.zeros(spec.size)
        columns = list(spec.columns_of(places))
        kept[columns] = coefficients[columns]
        return list(places), kept

    def _regress(
        self, columns: list[int], weights: Floats, target: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Return the standardised columns, the inverse of their Gram matrix, and the solution."""
        self._poll()
        design = self._problem.design(columns, self._rows)
        design -= self._centre[columns, None]
        design /= self._spread[columns, None]
        weighted = design * (weights / weights.sum())
        inverse = np.linalg.inv(weighted @ design.T + _RIDGE * np.eye(len(columns)))
        return design, inverse, inverse @ (weighted @ target)

    def _forbidden(self, values: Floats, columns: slice | list[int]) -> Booleans:
        """Mark the values whose sign `bounds` rule out."""
        spec = self._problem.spec
        return np.where(values > 0, spec.high[columns] <= 0, spec.low[columns] >= 0)

    def _by_group(self, values: Floats) -> Floats:
        return np.bincount(self._problem.spec.group_index + 1, values)[1:].astype(float)


def _joint_cost(inverse: Floats, solution: Floats, at: Integers) -> float:
    return float(solution[at] @ np.linalg.solve(inverse[np.ix_(at, at)], solution[at]))


def _moments(X: Floats, intercept: bool) -> tuple[Floats, Floats]:
    """Return each coefficient entry's centre, which is 0 without an intercept, and spread."""
    squares = np.einsum("ij,ij->j", X, X) / len(X)
    centre = np.full(len(X), 1 / len(X)) @ X if intercept else np.zeros(X.shape[1])
    spread = np.sqrt(np.maximum(squares - centre**2, 0.0))
    for j in np.flatnonzero(spread <= 1e-6 * np.abs(centre)):  # lost to rounding or underflow
        deviations = X[:, j] - (X[0, j] if intercept else 0.0)
        spread[j] = np.abs(deviations).max() or abs(centre[j]) or 1.0
    return (np.append(centre, 0.0), np.append(spread, 1.0)) if intercept else (centre, spread)
