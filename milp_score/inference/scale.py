"""How far the fixed coefficient, to which the others are ratios, may fall relative to the index.

A fit estimates a direction. If the fixed covariate's share of that direction is uncertain, the
ratios are skewed away from zero, and if the share may be 0 they have no limit.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from milp_score.base import Floats
from milp_score.inference.curvature import normal_density
from milp_score.inference.sample import Sample, is_continuous

# All are in standard errors.
CLEAR_EFFECT = 3.5  # a wide margin, since the linear model only approximates the direction
CREDIBLE_SIGN = 1.645  # a one-sided test at 5%
_CHANGING_SLOPE = 2.5


@dataclass(frozen=True, eq=False)
class Scale:
    """The effect of the index's fixed part in a linear probability model near the boundary.

    That model discounts the rows far from the boundary, where the effect may reverse.
    """

    sample: Sample
    regressors: Floats  # (n, 1 + free): the fixed part, then the sample's covariates
    effects: Floats
    influences: Floats  # (1 + free, n): each row's part in the error of `effects`

    @cached_property
    def t(self) -> float:
        """The robust t-ratio of the fixed part."""
        return self._t_ratio(np.eye(len(self.effects))[0])

    @cached_property
    def drives_noise(self) -> bool:
        """Whether the outcome's slope in the index varies with the fixed part.

        The linear model would mistake that for a shift of the boundary.
        """
        return abs(self._interacted.t) > _CHANGING_SLOPE

    @cached_property
    def evidence(self) -> float:
        """The t-ratio for the fixed part's sign. Noise that it drives can hide its effect."""
        if not self.drives_noise:
            return self.t
        return max(self.t, self._interacted._t_ratio(np.eye(len(self._interacted.effects))[1]))

    @cached_property
    def largest_fall(self) -> float:
        """The share of itself that the fixed coefficient can lose; 1 unless its effect is clear."""
        whole = float(self.sample.along_index(self.regressors @ self.effects))
        if self.t <= CLEAR_EFFECT or whole <= 0 or self.drives_noise:
            return 1.0
        least = self.effects[0] / self.sample.offset.std() * (1 - CLEAR_EFFECT / self.t)
        return max(1 - float(least) / whole, 0.0)

    def errors(self, errors: Floats) -> Floats:
        """Return for each draw of the error the relative change of the fixed coefficient.

        The part of a draw that follows the index lengthens it. Dividing that out again shrinks the
        fixed coefficient.
        """
        columns = self.sample.problem.design(range(len(self.sample.names))).T
        changes = -errors @ self.sample.along_index(columns)
        return np.clip(changes, -self.largest_fall, self.largest_fall)

    def departures(self, count: int, rng: np.random.Generator) -> Floats:
        """Draw from the linear model's law how far its coefficients are from the fit's, either way.

        Each draw is scaled to follow the fit's index one for one, as the errors are.
        """
        sample, admissible = self.sample, self.sample.admissible
        influences = np.array([sample.clusters.totals(row) for row in self.influences])
        root = np.linalg.qr(influences.T, mode="r")
        effects = self.effects + rng.normal(size=(count, len(root))) @ root
        steps = effects[:, 1:] / (effects @ sample.along_index(self.regressors))[:, None]
        fitted = sample.estimate[admissible.parameters] @ admissible.moves
        return rng.choice([-1, 1], (count, 1)) * (steps @ sample.axes.T - fitted)

    def objection(self, consequence: str = "") -> str:
        """Say that the effect is not clear, and what to fix instead."""
        sample = self.sample
        is_unsigned = sample.sign_imposed and self.evidence < CREDIBLE_SIGN
        other_sign = ", or try both signs" if is_unsigned else ""
        misleads = self.drives_noise and self.evidence > CLEAR_EFFECT
        evidence = "it also seems to change the noise" if misleads else f"t = {self.t:.1f}"
        return (
            f"The scale is fixed on {sample.named(~sample.free & (sample.estimate != 0))}, whose "
            f"effect in the fixed direction is not clear ({evidence}){consequence}; "
            f"{self._remedy()}{other_sign}."
        )

    @cached_property
    def _interacted(self) -> "Scale":
        """The model with a cubic in the index, and first the index times the fixed part."""
        sample, fixed = self.sample, self.regressors[:, 0]
        index = sample.index / sample.index.std()
        interaction = index * (fixed - np.average(fixed, weights=_window(sample)))
        return _fitted(sample, np.column_stack([interaction, self.regressors, index**2, index**3]))

    def _remedy(self) -> str:
        sample = self.sample
        ratios = {
            sample.names[j]: self._t_ratio(np.append(0, sample.axes[j]))
            for j, column in enumerate(sample.problem.X.T)
            if sample.free[j] and is_continuous(column)
        }
        name, t = max(ratios.items(), key=lambda item: abs(item[1]), default=("", 0.0))
        if abs(t) < CLEAR_EFFECT:
            return "no other continuous covariate has a clear effect, so add one or use more data"
        return f"fix {name} at {np.sign(t):.0f} instead (t = {t:.1f})"

    def _t_ratio(self, contrast: Floats) -> float:
        error = np.linalg.norm(self.sample.clusters.totals(contrast @ self.influences))
        return float(contrast @ self.effects / error)


def scale_of(sample: Sample) -> Scale:
    """Fit the linear probability model."""
    fixed = sample.offset / sample.offset.std()
    return _fitted(sample, np.column_stack([fixed, sample.covariates]))


def _window(sample: Sample) -> Floats:
    return sample.weights * normal_density(sample.index / sample.index.std())


def _fitted(sample: Sample, regressors: Floats) -> Scale:
    root = np.sqrt(_window(sample))
    solution = np.linalg.pinv(regressors * root[:, None]) * root
    effects = solution @ sample.signs
    return Scale(sample, regressors, effects, solution * (sample.signs - regressors @ effects))
