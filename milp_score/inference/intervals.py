"""What `conf_int` returns: draws of the estimation error, and all that follows from them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np

from milp_score.base import (
    Booleans,
    FilePath,
    Floats,
    InputError,
    Printable,
    check_outputs,
    described_table,
    write_json,
)
from milp_score.inference.admissible import Admissible
from milp_score.inference.clusters import Clusters
from milp_score.inference.diagnostics import OpenEnds
from milp_score.inference.hypotheses import (
    HypothesisTest,
    Ratio,
    fewest_exceeding,
    fieller_interval,
    p_value,
)
from milp_score.model import Problem, Restrictions, Result, parse_combination, parse_restrictions

METHODS = {
    "reshaped": "reshaped bootstrap",
    "smoothed": "smoothed bootstrap",
    "m_out_of_n": "m out of n bootstrap",
    "subsampling": "subsampling",
}
RANK_METHODS = METHODS | {"bootstrap": "ordinary bootstrap"}  # which is valid at the rate root n


@dataclass(frozen=True, eq=False, repr=False)
class Intervals(Printable):
    """One entry per coefficient, in the order of `Result.coefficients`.

    Each interval holds on its own, not jointly. A fixed coefficient has `low == high`.
    """

    names: tuple[str, ...]
    estimate: Floats
    centre: Floats  # the estimate, or a better fit beyond an inequality of its `constraints`
    errors: Floats  # (resamples, coefficients): draws of the centre less the truth
    scale_errors: Floats  # (resamples,): the relative error of the fixed coefficient in each
    open_ends: OpenEnds
    level: float
    method: str
    independent: str  # what was resampled, such as "545 clusters by person"
    unproved: int  # resamples counted at the best point found, without a proof
    bandwidth: float | None
    subsample_size: int | None
    seconds: float
    remarks: tuple[str, ...]  # the notes that hold at every level
    fit: Result
    observations: tuple[Problem, Clusters] | None  # as they were resampled; no file holds them
    interrupted: bool = False  # Ctrl-C ended the resampling

    @property
    def resamples(self) -> int:
        """How many were finished."""
        return len(self.errors)

    @property
    def free(self) -> Booleans:
        """Which coefficients are estimated."""
        return self._admissible.free

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        """What the fit's `bounds` and `constraints` allow each; the estimate if it is fixed."""
        return self._admissible.limits

    @property
    def draws(self) -> Floats:
        """A row per resample: the centre plus that resample's error."""
        return self.centre + self.errors

    @cached_property
    def low(self) -> Floats:
        return np.clip(self._uncut[0], self.bounds[0], self.estimate)

    @cached_property
    def high(self) -> Floats:
        return np.clip(self._uncut[1], self.estimate, self.bounds[1])

    @property
    def notes(self) -> tuple[str, ...]:
        notes = [*self.open_ends.reasons, *self.remarks]
        is_cut = (self._uncut[0] < self.bounds[0]) | (self._uncut[1] > self.bounds[1])
        if (cut := self.free & is_cut).any():
            notes.append(self._cut_note(", ".join(compress(self.names, cut))))
        return tuple(notes)

    @property
    def description(self) -> str:
        """The level, the method and what was taken as independent, in words."""
        return (
            f"{100 * self.level:g}% intervals: {RANK_METHODS[self.method]}, "
            f"{self.resamples} resamples, taking {self.independent} as independent"
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the ends, the settings and the notes."""
        settings = "level", "method", "resamples", "independent", "bandwidth", "subsample_size"
        return {
            "coefficients": dict(zip(self.names, np.c_[self.low, self.high].tolist(), strict=True)),
            "estimate": dict(zip(self.names, self.estimate.tolist(), strict=True)),
            **{key: getattr(self, key) for key in (*settings, "unproved", "notes")},
        }

    def with_draws(self) -> dict[str, Any]:
        """Return `to_dict()` and all else that `load_intervals` needs beside the fit."""
        resampling = {
            "centre": self.centre.tolist(),
            "errors": self.errors.tolist(),
            "scale_errors": self.scale_errors.tolist(),
            "free": self.free.tolist(),
            "open_below": self.open_ends.below.tolist(),
            "open_above": self.open_ends.above.tolist(),
            "open_reasons": self.open_ends.reasons,
            **{key: getattr(self, key) for key in ("remarks", "seconds", "interrupted")},
        }
        return self.to_dict() | {"resampling": resampling}

    def save(self, path: FilePath) -> None:
        """Write the fit and the draws as JSON, which `load_intervals` and `load_result` read."""
        check_outputs([path], [self.fit.problem.origin.file] if self.fit.problem else [])
        write_json(path, self.fit.to_dict() | {"intervals": self.with_draws()})

    def at_level(self, level: float) -> "Intervals":
        """Return the intervals at another level, from the same draws."""
        check_share(level, "level", 0.95)
        if self.resamples and not fewest_exceeding(self.resamples, level):
            raise InputError(
                f"`level` is {level}, too high for {self.resamples} draws; ask for more "
                "`resamples`."
            )
        return replace(self, level=float(level))

    def test(self, hypothesis: str | Iterable[str]) -> HypothesisTest:
        """Test one linear equation, as in "educ = 2 * exper", or several jointly.

        Give several as a list, separated by commas, or chained as in "a = b = 0".
        """
        given = parse_hypothesis(hypothesis, self.names)
        matrix = given.matrix * self.free
        discrepancies = given.matrix @ self.centre - given.values
        spreads = np.abs(self.errors[:, self._admissible.parameters]).sum(axis=0)
        _check_testable(given.text, matrix @ self._admissible.moves.T, discrepancies, spreads)
        if not self._admissible.allows(given.matrix, given.values):
            reason = f"No coefficients within {self._restrictions} satisfy it."
            return HypothesisTest(given.text, 0.0, (reason,))
        # A discrepancy is no evidence if a coefficient can remove it by moving to an open end.
        remedies = -matrix * np.sign(discrepancies)[:, None]
        below, above = self.open_ends.below, self.open_ends.above
        excused = ((remedies < 0) & below | (remedies > 0) & above).any(axis=1)
        matrix, discrepancies = matrix[~excused], discrepancies[~excused]
        found = p_value(discrepancies, self._errors_of(matrix, discrepancies))
        return HypothesisTest(given.text, found, self.open_ends.reasons * bool(excused.any()))

    def ratio(self, numerator: str, denominator: str | None = None) -> Ratio:
        """Return Fieller's interval for a ratio of coefficients, or of linear combinations.

        It holds each r at which `test` would not reject `numerator = r * denominator`,
        as far as the fit's `bounds` and `constraints` allow it.
        """
        top = parse_combination(numerator, self.names, "The numerator")
        if denominator is None:
            name, bottom = numerator, (np.zeros(len(self.names)), 1.0)
        else:
            bottom = parse_combination(denominator, self.names, "The denominator")
            name = f"{_factor(numerator)} / {_factor(denominator)}"
        matrix, constants = np.array([top[0], bottom[0]]), np.array([top[1], bottom[1]])
        estimates, notes = matrix @ self.estimate + constants, self.open_ends.reasons
        if estimates[1] == 0 and not matrix[1, self.free].any():
            raise InputError(f"The denominator {denominator!r} is always 0; choose another.")
        if matrix[:, self.open_ends.below | self.open_ends.above].any():
            low, high = -np.inf, np.inf
        else:
            centres = matrix @ self.centre + constants
            low, high = fieller_interval(centres, self._errors_of(matrix, centres), self.level)
            if np.isfinite(high - low):
                notes = ()
            elif not fewest_exceeding(self.resamples, self.level):
                notes = self.notes
            elif matrix[1, self.free].any():
                notes = (f"The interval is infinite because {denominator} may be 0.",)
        cut = np.clip([low, high], *self._ratio_bounds(matrix, constants))
        if not np.allclose(cut, [low, high], rtol=1e-9, atol=0):
            low, high, notes = float(cut[0]), float(cut[1]), (*notes, self._cut_note(name))
        estimate = float(estimates[0] / estimates[1]) if estimates[1] else np.nan
        low, high = float(np.fmin(low, estimate)), float(np.fmax(high, estimate))
        return Ratio(name, estimate, low, high, self.level, notes)

    def to_frame(self) -> Any:
        """Return a pandas DataFrame with one row per coefficient, and the notes in `attrs`."""
        import pandas as pd

        frame = pd.DataFrame(self._columns, index=list(self.names))
        frame.attrs.update(description=self.description, notes=self.notes)
        return frame

    def __str__(self) -> str:
        return described_table(self.description, self.names, self._columns, self.notes)

    @property
    def _columns(self) -> dict[str, Floats]:
        return {"estimate": self.estimate, "low": self.low, "high": self.high}

    @cached_property
    def _admissible(self) -> Admissible:
        return Admissible(self.fit.spec, self.estimate)

    @property
    def _restrictions(self) -> str:
        spec = self.fit.spec
        present = np.isfinite([spec.low, spec.high]).any(), spec.constraints
        return " and ".join(compress(("`bounds`", "`constraints`"), present))

    def _cut_note(self, names: str) -> str:
        needs = "; the theory needs the true coefficients strictly inside the bounds"
        has_bounds = "bounds" in self._restrictions
        return f"{self._restrictions} cut the interval of {names}{needs * has_bounds}."

    def _errors_of(self, matrix: Floats, estimates: Floats) -> Floats:
        """Return draws for linear combinations, before they are divided by the fixed coefficient.

        Only these are symmetric about zero when that coefficient is uncertain.
        """
        return self.errors @ matrix.T + np.outer(self.scale_errors, estimates)

    def _ratio_bounds(self, matrix: Floats, constants: Floats) -> tuple[float, float]:
        """Return limits that `bounds` and `constraints` put on a ratio of linear combinations."""
        top, bottom = map(self._admissible.limits_of, matrix, constants)
        if bottom[0] <= 0 <= bottom[1]:
            return -np.inf, np.inf
        with np.errstate(invalid="ignore"):  # inf / inf limits nothing
            corners = np.divide.outer(top, bottom)
        return float(np.nanmin(corners)), float(np.nanmax(corners))

    @cached_property
    def _uncut(self) -> Floats:
        """The low and high ends before `bounds` apply."""
        reaches = [
            fieller_interval(np.array([0, 1]), np.c_[errors, self.scale_errors], self.level)
            for errors in self.errors.T
        ]
        unlimited = [self.open_ends.below, self.open_ends.above]
        return self.centre + np.where(unlimited, [[-np.inf], [np.inf]], np.transpose(reaches))


def check_share(value: float, argument: str, usual: float) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(
            f"`{argument}` is {value!r}; give a number between 0 and 1, such as {usual}."
        )


def parse_hypothesis(hypothesis: str | Iterable[str], names: tuple[str, ...]) -> Restrictions:
    given = parse_restrictions(hypothesis, names, "The hypothesis")
    if not all(given.equal):
        raise InputError(
            f"The hypothesis is {given.text!r}; tests are two-sided, so write it with =."
        )
    return given


def _check_testable(text: str, matrix: Floats, discrepancies: Floats, spreads: Floats) -> None:
    """Refuse restrictions that no data could bear on."""
    if not matrix.any(axis=1).all():
        raise InputError(
            f"The hypothesis is {text!r}, which restricts a fixed coefficient alone, or what "
            "`constraints` determine; test the free ones, or fit again without that restriction."
        )
    both = np.column_stack([matrix * np.where(spreads > 0, spreads, 1), discrepancies])
    both /= np.abs(both).max(axis=1)[:, None]
    if np.linalg.matrix_rank(both, 1e-9) > np.linalg.matrix_rank(both[:, :-1], 1e-14):
        raise InputError(f"The hypothesis is {text!r}, whose equations contradict; drop one.")


def _factor(expression: str) -> str:
    return f"({expression})" if re.search(r"[-+*/]", expression) else expression
