"""Seeded simulation designs with known true coefficients.

All follow `y = sgn(X @ beta + noise)` with noise of conditional median zero, so `beta` is the
population's maximum score direction. Sections are those of Mukherjee, Banerjee and Ritov.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from milp_score.base import Array, Floats, InputError, kernel
from milp_score.model import MAX_COLUMNS, MAX_ENTRIES, MAX_ROWS, whole_number

# Each design's own settings, with their defaults.
DESIGNS: dict[str, dict[str, float]] = {
    "dense": {"noise": 0.5},
    "sparse": {"noise": 0.5},
    "margin": {"noise": 1.0, "alpha": 1.0},
    "elliptical": {"noise": 0.5, "df": 3.0},
    "heavy-tailed": {"noise": 0.5, "df": 1.0},
    "mixed": {"noise": 0.5},
}
_RANGES = {
    "rho": (-0.999, 0.999),
    "noise": (0.0, 1e6),
    "alpha": (0.1, 20.0),
    "df": (0.5, 1e6),
    "smallest": (1e-12, 1.0),
}
_BLOCK_ENTRIES = 1 << 18
_TRUTH, _COVARIATES, _RADII, _NOISE, _NOISE_DIRECTION = range(5)  # independent random streams


class Simulated(NamedTuple):
    """A simulated data set. `y` holds -1 and +1, and `beta_true` has unit length."""

    X: Array
    y: Floats
    beta_true: Floats


@dataclass(frozen=True)
class Design:
    """A population and a sample size. `make_design` checks the settings and fills in defaults.

    One `seed` gives one `beta_true` and any number of independent samples from it, told apart by
    `part`: training, development and test data, say.
    """

    design: str
    n: int
    p: int
    sparsity: int | None
    rho: float
    noise: float
    alpha: float | None = None
    df: float | None = None
    smallest: float | None = None

    def beta_true(self, seed: int) -> Floats:
        """Return the unit vector whose i-th active entry is proportional to 1 / (20 + i)."""
        active = np.arange(self.p)
        if self.sparsity is not None:
            active = _stream(seed, _TRUTH).choice(self.p, self.sparsity, replace=False)
        beta = np.zeros(self.p)
        beta[active] = _sizes(len(active), self.smallest)
        if self.design == "mixed":
            beta[3::4] *= -1  # dummies have no mean of 0, so alternate signs balance the classes
        return beta + 0.0

    def draw(
        self, seed: int, rows: int | None = None, part: int = 0, dtype: Any = float
    ) -> Simulated:
        """Draw `rows` observations, by default `n`, using no memory beyond the result's."""
        X = np.empty((rows or self.n, self.p), dtype)
        return Simulated(X, self._sample(seed, part, X, lambda block: block), self.beta_true(seed))

    def error_rates(self, coefficients: Floats, seed: int, rows: int, part: int) -> Floats:
        """Score each row of (fits, p) `coefficients` on a sample that is never held whole."""
        indices = np.empty((rows, len(coefficients)))
        y = self._sample(seed, part, indices, lambda block: block @ coefficients.T)
        return (1 - y @ np.sign(indices) / rows) / 2

    def _sample(self, seed: int, part: int, out: Array, kept: Callable[[Floats], Floats]) -> Floats:
        """Fill `out` with what is `kept` of each block of covariates, and return the outcomes."""
        # The paper draws the noise's direction c0 once for all simulations, hence no `seed`.
        c0 = _stream(0, _NOISE_DIRECTION).standard_normal(self.p)
        directions = np.column_stack([self.beta_true(seed), c0])
        projections = np.empty((len(out), 2))
        for where, block in self._covariates(seed, len(out), part):
            out[where], projections[where] = kept(block), block @ directions
        index, along_c0 = projections.T
        noise = self._noise(_stream(seed, _NOISE, part), index, along_c0)
        return np.where(index + self.noise * noise >= 0, 1.0, -1.0)

    def _covariates(self, seed: int, rows: int, part: int) -> Iterator[tuple[slice, Floats]]:
        normals, radii = _stream(seed, _COVARIATES, part), _stream(seed, _RADII, part)
        step = max(1, _BLOCK_ENTRIES // self.p)
        for start in range(0, rows, step):
            block = normals.standard_normal((min(step, rows - start), self.p))
            _correlate_neighbours(block, self.rho)
            if self.design == "elliptical" and self.df is not None:
                block *= np.sqrt(self.df / radii.chisquare(self.df, (len(block), 1)))
            elif self.design == "mixed":
                block[:, 1::2] = block[:, 1::2] > 0
            yield slice(start, start + step), block

    def _noise(self, rng: np.random.Generator, index: Floats, along_c0: Floats) -> Floats:
        if self.alpha is not None:  # inverts F(t) = 1/2 + sgn(t) |t|^(1/alpha) / 2 of section 5.1
            uniform = rng.uniform(-1, 1, len(index))
            return np.sign(uniform) * np.abs(uniform) ** self.alpha
        if self.design == "heavy-tailed" and self.df is not None:
            return rng.standard_t(self.df, len(index))
        # Section 4.1 leaves open whether 1 + |x'c0| is a variance. Its Bayes errors say it is not.
        errors = rng.standard_normal(len(index)) * (1 + np.abs(along_c0))
        return errors * index.std() / (errors.std() or 1.0)


def make_design(
    design: str = "dense",
    n: int | None = None,
    p: int = 5,
    sparsity: int | None = None,
    **settings: float | None,
) -> Design:
    """Check a design's settings and fill in the defaults; see `generate`."""
    if design not in DESIGNS:
        raise InputError(f"`design` is {design!r}; choose from {', '.join(DESIGNS)}.")
    p = whole_number(p, "p", minimum=1)
    if n is None:
        n = max(2, round(min(p, MAX_COLUMNS) ** (1 / 1.1)) if design == "sparse" else p**2)
    n = whole_number(n, "n", minimum=2)
    if n > MAX_ROWS or p > MAX_COLUMNS or n * p > MAX_ENTRIES:
        raise InputError(
            f"`n` is {n:,} and `p` is {p:,}, and the limits are {MAX_ROWS:,} rows, "
            f"{MAX_COLUMNS:,} columns and {MAX_ENTRIES:,} entries; choose a smaller size."
        )
    if sparsity is None and design == "sparse":
        sparsity = min(p, round(math.sqrt(n)))
    if sparsity is not None and (sparsity := whole_number(sparsity, "sparsity", minimum=1)) > p:
        raise InputError(f"`sparsity` is {sparsity} but `p` is {p}; choose at most {p}.")
    chosen = {"rho": 0.3, **DESIGNS[design]}
    for name, value in settings.items():
        if value is not None:
            chosen[name] = _setting(design, name, value)
    if "smallest" in chosen:
        _check_smallest(chosen["smallest"], sparsity or p)
    return Design(design, n, p, sparsity, **chosen)


def generate(
    design: str = "dense",
    n: int | None = None,
    p: int = 5,
    sparsity: int | None = None,
    *,
    seed: int = 0,
    **settings: float | None,
) -> Simulated:
    """Draw `(X, y, beta_true)` from one of `DESIGNS`.

    Args:
        design: "dense" and "sparse" are the paper's sections 4.1 and 4.2, and "margin" its 5.1.
            "elliptical" has multivariate t covariates, "heavy-tailed" has Student's t noise, and
            "mixed" makes every second column a dummy.
        n: Rows. As in the paper, the default is `p**2`, or `p**(1/1.1)` for "sparse".
        p: Columns.
        sparsity: The number of active columns, chosen at random. The default is all of them, or
            `sqrt(n)` for "sparse".
        seed: Equal seeds give equal samples.
        settings: `rho`, the correlation of neighbouring columns; `noise`, the noise's scale;
            `smallest`, the smallest nonzero entry of `beta_true`; `alpha`, the margin exponent of
            "margin"; `df`, the degrees of freedom of "elliptical" and "heavy-tailed".
    """
    chosen = make_design(design, n, p, sparsity, **settings)
    return chosen.draw(whole_number(seed, "seed", minimum=0))


def settings_of(design: str) -> tuple[str, ...]:
    """Return the names of the settings that a design takes besides its size."""
    return ("rho", "smallest", *DESIGNS.get(design, ()))


def _setting(design: str, name: str, value: Any) -> float:
    if name not in settings_of(design):
        raise InputError(
            f"The {design!r} design has no `{name}`; choose from {', '.join(settings_of(design))}."
        )
    low, high = _RANGES[name]
    if not (isinstance(value, Real) and low <= float(value) <= high):
        raise InputError(f"`{name}` is {value!r}; choose a number from {low:g} to {high:g}.")
    return float(value)


def _sizes(active: int, smallest: float | None) -> Floats:
    sizes = 1 / (21 + np.arange(active))
    if smallest is None:
        return sizes / np.linalg.norm(sizes)
    return np.append(_sizes(active - 1, None) * math.sqrt(1 - smallest**2), smallest)


def _check_smallest(smallest: float, active: int) -> None:
    if active == 1:
        raise InputError("`smallest` needs two active columns, and there is one; drop it.")
    runner_up = _sizes(active - 1, None)[-1]
    limit = runner_up / math.hypot(1, runner_up)
    if smallest > limit:
        raise InputError(
            f"`smallest` is {smallest:g}, which would not be the smallest of {active} "
            f"coefficients of unit length; choose at most {math.floor(1e4 * limit) / 1e4:g}."
        )


def _stream(seed: int, purpose: int, part: int = 0) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose, part)))


@kernel
def _correlate_neighbours(block: Floats, rho: float) -> None:
    """Turn each row of independent standard normals into a stationary AR(1) series, in place."""
    fresh = math.sqrt(1 - rho * rho)
    for i in range(block.shape[0]):
        previous = block[i, 0]
        for j in range(1, block.shape[1]):
            previous = rho * previous + fresh * block[i, j]
            block[i, j] = previous
