"""The groups of rows that are independent of each other, and the ways to draw them."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from milp_score.base import Array, Booleans, Floats, InputError, Integers, some
from milp_score.model import Origin, Problem

# What each estimator takes as independent.
_UNITS = {
    "panel": "people",
    "choice": "cases",
    "rank": "observations",
    "matching": "markets",
    "policy": "people",
    "rows": "clusters",
}


@dataclass(frozen=True, eq=False)
class Clusters:
    """Independent groups of rows. By default, each row of binary choice is a cluster of its own."""

    of_row: Integers  # from 0 to `count` - 1; (n, 2) if each row compares two observations
    given: bool = False  # whether a cluster may have several rows
    name: str | None = None  # of the column that labels them
    kind: str = "observations"
    units: "Clusters | None" = None  # what would count as independent without the user's labels

    @cached_property
    def count(self) -> int:
        return int(self.of_row.max()) + 1

    @property
    def description(self) -> str:
        """What is taken as independent, in words."""
        return f"{self.count:,} {self.kind}" + (f" by {self.name}" if self.name else "")

    @property
    def are_paired(self) -> bool:
        """Whether each row belongs to two clusters, which makes the score a U-statistic."""
        return self.of_row.ndim == 2

    def take(self, rows: Array) -> "Clusters":
        """Return the clusters of these rows. Copies of a row are independent unless `given`."""
        if not self.given:
            return replace(self, of_row=np.arange(len(rows)))
        taken = self.of_row[rows]
        of_row = np.unique(taken, return_inverse=True)[1].reshape(taken.shape)
        return replace(self, of_row=of_row, units=self.units and self.units.take(rows))

    def totals(self, values: Array) -> Floats:
        """Add up a value per row within each cluster."""
        return np.sum([np.bincount(own, values, self.count) for own in self._members], 0, float)

    def effective_count(self, weights: Floats) -> float:
        """Kish's count: as many equal, unpaired clusters would give as precise a mean."""
        totals = self.totals(weights)
        return float(weights.sum() ** 2 / (totals @ totals)) if weights.any() else 0.0

    def design_effect(self, terms: Floats) -> float:
        """Return the factor, at least 1, by which the user's labels raise the variance of a sum."""
        if self.units is None or self.are_paired:
            return 1.0
        clustered, independent = (np.sum(own.totals(terms) ** 2) for own in (self, self.units))
        return float(clustered / independent) if clustered > independent > 0 else 1.0

    def informing(self, rows: Booleans) -> int:
        """Count the clusters that these rows depend on.

        One unusual observation is in a pair with every other, so pairs go by `effective_count`.
        """
        if self.are_paired:
            return round(self.effective_count(rows.astype(float)))
        return int(np.count_nonzero(self.totals(rows)))

    def of_rows(self, values: Array) -> Array:
        """Give each row its cluster's value, or the product of its two clusters' values."""
        return reduce(np.multiply, (values[own] for own in self._members))

    def copies(
        self, rng: np.random.Generator, size: int | None = None, with_replacement: bool = True
    ) -> Integers:
        """Draw `size` clusters, by default as many as there are; count each row's copies."""
        drawn = rng.choice(self.count, size or self.count, replace=with_replacement)
        return self.of_rows(np.bincount(drawn, minlength=self.count))

    @cached_property
    def _members(self) -> Integers:
        return np.ascontiguousarray(np.atleast_2d(self.of_row.T))


def clusters_of(problem: Problem, given: Any) -> Clusters:
    """Read `clusters=`: None, the name of a column of the fit's table, or a label per row.

    For the other estimators, those are the rows of the data and not the pairs made of them.
    """
    if isinstance(given, Clusters):
        return given
    reduction = problem.origin.reduction
    if reduction is None or reduction.units is None:
        if given is not None:
            return _labelled(problem.origin, len(problem.X), given)
        if reduction is None:
            return Clusters(np.arange(len(problem.X)))
        raise InputError(
            "Intervals need to know which rows are independent; pass `clusters`, with a label for "
            "each independent group of rows."
        )
    units = reduction.units if reduction.estimator == "rank" else reduction.units[:, 0]
    kind = _UNITS[reduction.estimator]
    own = Clusters(units, reduction.estimator != "policy", kind=kind)
    if reduction.estimator == "rows":  # whose units are the user's labels already
        own = replace(own, units=Clusters(np.arange(len(units))))
    if given is None:
        return own
    assert reduction.source is not None
    origin, unit_of_row = reduction.source
    coarser = _labelled(origin, len(unit_of_row), given)
    of_unit = np.zeros(unit_of_row.max() + 1, np.int64)
    of_unit[unit_of_row] = coarser.of_row
    if (of_unit[unit_of_row] != coarser.of_row).any():
        raise InputError(
            f"`clusters` divides some of the fit's {kind}, whose rows are not independent; give "
            "all rows of each the same label."
        )
    return replace(coarser, of_row=of_unit[units], units=own.units or own)


def _labelled(origin: Origin, n: int, given: Any) -> Clusters:
    import pandas as pd

    try:
        of_row, distinct = pd.factorize(_labels(origin, n, given, "`clusters`"))
    except TypeError as error:
        raise InputError(f"`clusters` holds no labels ({error}); give numbers or text.") from None
    if len(distinct) < 2:
        raise InputError("`clusters` puts all rows in one cluster; label independent groups.")
    name = given if isinstance(given, str) else getattr(given, "name", None)
    rows = Clusters(np.arange(n))
    return Clusters(of_row, True, None if name is None else str(name), "clusters", rows)


def labels_of(problem: Problem, given: Any, argument: str) -> Array:
    """Return the label of each of the problem's rows, from a column's name or a label per row."""
    return _labels(problem.origin, len(problem.X), given, argument)


def _labels(origin: Origin, n: int, given: Any, argument: str) -> Array:
    import pandas as pd

    from milp_score.io import without_blanks

    table = origin.table
    rows = np.arange(n) if origin.rows is None else origin.rows
    index = pd.RangeIndex(n) if table is None else table.index[rows]
    if isinstance(given, str):
        given = _column(origin.source, given, rows, argument)
    elif table is not None and hasattr(given, "iloc"):
        given = _aligned(given, table.index, index, argument)
    labels = np.asarray(given, None if hasattr(given, "shape") else object)
    if labels.shape[1:] == (1,):
        labels = labels[:, 0]
    if table is not None and n != len(table) and labels.shape == (len(table),):
        labels = labels[rows]  # the fit dropped some rows
    if labels.shape != (n,):
        raise InputError(
            f"{argument} has shape {labels.shape} but the fit has {n:,} rows; give one label per "
            "row, or the name of one column."
        )
    tidied = without_blanks(pd.Series(labels))
    if (missing := tidied.isna().to_numpy()).any():
        raise InputError(
            f"{argument} has no label for {missing.sum():,} of the fit's {n:,} rows "
            f"({some(index[missing])}); label them, or drop them and fit again."
        )
    return np.asarray(tidied)


def _column(source: Any, name: str, rows: Integers, argument: str) -> Array:
    if source is None:
        raise InputError(
            f"{argument} names {name!r}, but the fit holds no table (it was made from arrays, or "
            "pickled); give one label per row."
        )
    column = source.labels(name, argument)
    used = np.isin(np.arange(len(column)), rows) & column.notna().to_numpy()
    try:
        source.check_codes(column[used], used)  # which reads a text file again
    except InputError:
        raise
    except (OSError, ValueError, LookupError):
        raise InputError(
            f"The fit's file has moved or changed, so the codes of {name!r} cannot be checked; "
            f"fit again, or give {argument} one label per row."
        ) from None
    return column.to_numpy()[rows]


def _aligned(labels: Any, whole: Any, used: Any, argument: str) -> Any:
    """Put a pandas object in the order of the rows `used`, which are some of the table's."""
    if labels.index.equals(used) or labels.index.equals(whole):
        return labels
    # An index that merely overlaps, as one that counts from 0 and not from 1, is another index.
    expected = used if len(labels) == len(used) else whole
    if labels.index.is_unique and whole.is_unique and expected.isin(labels.index).all():
        return labels.loc[used]
    raise InputError(
        f"{argument} and the fit's data have different indexes; pass a column of those data, or "
        "its to_numpy() to pair the rows by position."
    )
