"""`coefficient_ranges`, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from milp_score.base import Booleans, Floats, InputError, described_table, some
from milp_score.model import (
    Column,
    Options,
    Problem,
    Progress,
    Result,
    Status,
    blurred_ties,
    entry_names,
    problem_of,
)
from milp_score.ranges.range_search import SIGNS, RangeSearch
from milp_score.runtime import Run
from milp_score.solving import Analysis, Budget

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Ranges(Analysis):
    """The arrays have an entry for each of `names`: the columns, then the intercept if any."""

    names: tuple[str, ...]
    low: Floats
    high: Floats
    exact: Booleans  # if not, optimal fits reach both ends, and others may lie beyond
    low_at_bound: Booleans
    high_at_bound: Booleans
    identified: Booleans  # False for an infinite range, and for a collinear column
    reference: str | None  # without `fix`, the coefficient whose size is held
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, object]:
        """Return what `--json` prints: the ends by name, and the names under each remark."""
        names = np.array(self.names)
        return {
            "coefficients": dict(zip(self.names, np.c_[self.low, self.high].tolist(), strict=True)),
            "inexact": names[~self.exact].tolist(),
            "at_bound": names[self.low_at_bound | self.high_at_bound].tolist(),
            "unidentified": names[~self.identified].tolist(),
            **{key: getattr(self, key) for key in ("reference", "status", "notes")},
        }

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each coefficient."""
        import pandas as pd

        keys = "low", "high", "exact", "low_at_bound", "high_at_bound", "identified"
        return pd.DataFrame({key: getattr(self, key) for key in keys}, index=list(self.names))

    def __str__(self) -> str:
        title = f"Ranges over all optimal fits ({self.status})"
        return described_table(title, self.names, {"low": self.low, "high": self.high}, self.notes)


def coefficient_ranges(
    result: Result,
    time_limit: float | None = 300,
    *,
    reference: Column | None = None,
    n_jobs: int = -1,
    progress: Callable[[Progress], None] | None = None,
) -> Ranges:
    """Return each coefficient's infimum and supremum over all fits with the fewest errors.

    A range may be infinite or have holes, and is no confidence interval.

    Args:
        result: A proved fit, with its data.
        time_limit: Seconds, or None. After it, or after Ctrl-C, the ranges are inner ones.
        reference: For a fit without `fix`, the column whose coefficient keeps its absolute value.
            By default it is the most influential one, a continuous one if there is any.

    Warns:
        UnprovedWarning: Some range is not exact.
    """
    problem = problem_of(result, "search")
    if result.status is not Status.OPTIMAL:
        raise InputError(
            f"Ranges are over the optimal fits, and this fit is not proved optimal "
            f"({result.status}); fit again with an exact `method` and a longer `time_limit`."
        )
    options = Options("enumerate", time_limit, n_jobs, 0, progress)
    held, spec = _reference(problem, result.coefficients, reference), problem.spec
    budget = Budget(Run.beside(result, options))
    search = RangeSearch(problem, result.coefficients, held)
    with budget.walk("ranges", 1.0) as workers:
        search.own_cell()
        search.other_cells(workers, budget.run)
    low, high = (sign * search.ends[sign] + 0.0 for sign in SIGNS)  # adding 0.0 removes -0.0
    exact, names = search.is_exact(-1) & search.is_exact(1), entry_names(spec)
    exact &= not blurred_ties(problem, result.errors)
    at_low, at_high = np.isfinite(low) & (low == spec.low), np.isfinite(high) & (high == spec.high)
    infinite = np.isinf(low) | np.isinf(high)
    status, seconds = budget.ending(bool(exact.all()))

    notes = ["The ranges cover the fits with the fewest errors, and are no confidence intervals."]
    if held is not None:
        notes.append(
            f"With no fixed coefficient, the ranges hold that of {names[held]} at its fitted "
            "size, of either sign."
        )
    if held is not None and search.lacks_reference:
        notes.append(
            f"Some optimal models leave out {names[held]}, which makes their coefficients "
            "infinite on that scale; another `reference` may avoid that."
        )
    findings = {
        "A bound is active for {}: an optimal fit reaches it.": at_low | at_high,
        "Not identified, as collinear in an optimal model: {}.": search.collinear,
        "Not identified, as the range is infinite: {}.": infinite & ~search.collinear,
        f"The search ended early ({status}), so the range may be wider for {{}}.": ~exact,
    }
    notes += [
        note.format(some(np.compress(which, names)))
        for note, which in findings.items()
        if which.any()
    ]
    if not exact.all():
        budget.warn_if_unfinished(status, "The search for the ranges")
    return Ranges(
        names=names,
        low=low,
        high=high,
        exact=exact,
        low_at_bound=at_low,
        high_at_bound=at_high,
        identified=~(infinite | search.collinear),
        reference=None if held is None else names[held],
        notes=tuple(notes),
        status=status,
        seconds=seconds,
    )


def _reference(problem: Problem, fit: Floats, given: Column | None) -> int | None:
    """Choose the entry that sets the scale on the unit sphere."""
    spec = problem.spec
    if given is not None:
        column = spec.index_of(given, "reference")
        if spec.fixed:
            raise InputError(
                f"`reference` is {given!r}, but `fix` sets the scale already; drop it."
            )
        if not fit[column]:
            raise InputError(f"`reference` is {given!r}, which the fit does not use; name another.")
        return column
    return None if spec.fixed else problem.by_influence(fit)[0]
