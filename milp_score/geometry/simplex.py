"""Decide in exact arithmetic whether some rows can all be right. Slow, and the last resort.

Row a must have `v @ a > margin @ |v|`. Writing v as the difference of two nonnegative vectors makes
this a matrix game, which the simplex method solves on whole numbers. By Farkas's lemma the
alternative is an infeasible subsystem: shares that add the rows up to within their margins of 0.
"""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from milp_score.base import Floats, Integers, double_doubles, product, whole_numbers

MAX_EXACT_DIMENSION = 64


def separate_exactly(
    entries: Floats, margins: Floats, poll: Callable[[], None]
) -> Floats | tuple[Integers, Floats]:
    """Return a rounded vector that clears the margins of (d, n) rows, or else rows and shares.

    The shares are double-doubles. Rows join the game a few at a time, the most violated first.
    """
    d, n = entries.shape
    scales = np.exp2(-np.frexp(np.abs(entries).max(axis=1, initial=0.0))[1])[:, None]
    entries, margins = entries * scales, margins * scales
    sizes = np.abs(entries).sum(axis=0) + 1e-300
    game, joined = _Game(2 * d), np.zeros(n, bool)
    vector = np.zeros(d)
    shortfall = np.ones(n)
    while (open_rows := np.flatnonzero(~joined & (shortfall >= 0))).size:
        for i in open_rows[np.argsort(-shortfall[open_rows], kind="stable")[: 2 * d]]:
            game.add(int(i), entries[:, i].tolist(), margins[:, i].tolist())
            joined[i] = True
        if (conflict := game.solve(poll)) is not None:
            return conflict
        prices = game.prices()
        exact = [plus - minus for plus, minus in zip(prices[:d], prices[d:], strict=True)]
        parts = np.array([double_doubles(exact, max(map(abs, exact)))])
        vector, (values, _, error) = parts[0, :d], product(parts, entries)[:, 0]
        doubt = error + np.abs(vector) @ (1.001 * margins + 1e-30 * np.abs(entries)) + 1e-300
        shortfall = (doubt - values) / sizes
    return vector * scales[:, 0]


class _Game:
    """Maximise the sum of c_i y_i, where y >= 0 and the sum of y_i (payoffs_i + c_i) is at most 1.

    Each c_i exceeds its row's payoffs. The rows are infeasible exactly if the sum can reach 1.
    The tableau holds the right-hand side and the basis's inverse, times their determinant.
    """

    def __init__(self, size: int) -> None:
        self._size, self._determinant = size, 1
        self._tableau = [[1, *(int(j == k) for j in range(size))] for k in range(size)]
        self._tableau.append([0] * (size + 1))  # the objective, and the prices
        self._basis: list[int | None] = [None] * size
        self._rows: list[tuple[int, int, list[int], int]] = []

    def add(self, number: int, entries: list[float], margins: list[float]) -> None:
        whole, denominator = whole_numbers(entries + margins)
        pairs = list(zip(whole[: len(entries)], whole[len(entries) :], strict=True))
        payoffs = [sign * entry - margin for sign in (1, -1) for entry, margin in pairs]
        shift = 2 * max(map(abs, payoffs)) + 1
        self._rows.append((number, denominator, [payoff + shift for payoff in payoffs], shift))

    def prices(self) -> list[int]:
        return self._tableau[-1][1:]

    def solve(self, poll: Callable[[], None]) -> tuple[Integers, Floats] | None:
        """Pivot to the optimum, or return an infeasible subsystem."""
        while self._tableau[-1][0] < self._determinant:
            poll()
            prices = self.prices()
            if min(prices) < 0:
                k = prices.index(min(prices))
                self._pivot(None, [row[1 + k] for row in self._tableau])
                continue
            gains = [_dot(prices, row) - shift * self._determinant for *_, row, shift in self._rows]
            if min(gains) >= 0:
                return None
            entering = min(range(len(gains)), key=lambda i: gains[i] // self._rows[i][3])
            column = [_dot(row[1:], self._rows[entering][2]) for row in self._tableau[:-1]]
            self._pivot(entering, [*column, gains[entering]])
        used = zip(self._basis, self._tableau, strict=False)
        basic = [(self._rows[i], row[0]) for i, row in used if i is not None and row[0]]
        shares = [value * row[1] for row, value in basic]
        numbers = np.array([row[0] for row, _ in basic], np.int64)
        return numbers, np.array(double_doubles(shares, max(shares)))

    def _pivot(self, entering: int | None, column: list[int]) -> None:
        """Breaking ties lexicographically keeps the method from cycling."""
        tableau, candidates = self._tableau, [k for k in range(self._size) if column[k] > 0]
        for j in range(self._size + 1):
            if len(candidates) > 1:
                ratios = {k: Fraction(tableau[k][j], column[k]) for k in candidates}
                least = min(ratios.values())
                candidates = [k for k in candidates if ratios[k] == least]
        leaving, divisor = candidates[0], self._determinant
        pivot, pivot_row = column[leaving], tableau[leaving]
        for k, factor in enumerate(column):
            if k != leaving:
                pairs = zip(tableau[k], pivot_row, strict=True)
                tableau[k] = [(pivot * a - factor * b) // divisor for a, b in pairs]
        self._basis[leaving], self._determinant = entering, pivot


def _dot(first: list[int], second: list[int]) -> int:
    return sum(a * b for a, b in zip(first, second, strict=True))
