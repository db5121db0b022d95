"""The groups of rows that are independent of each other, and the ways to draw them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from milp_score.base import Array, Floats, InputError, Integers, some
from milp_score.model import Problem


@dataclass(frozen=True, eq=False)
class Clusters:
    """A partition of the rows. Without `clusters=`, each row is a cluster of its own."""

    of_row: Integers  # from 0 to `count` - 1
    given: bool = False
    name: str | None = None  # of the column that labels them

    @cached_property
    def count(self) -> int:
        return int(self.of_row.max()) + 1

    @property
    def description(self) -> str:
        """What is taken as independent, in words."""
        kind = "clusters" if self.given else "observations"
        return f"{self.count:,} {kind}" + (f" by {self.name}" if self.name else "")

    def take(self, rows: Array) -> "Clusters":
        """Return the clusters of these rows. Copies of a row are independent unless `given`."""
        if not self.given:
            return Clusters(np.arange(len(rows)))
        return replace(self, of_row=np.unique(self.of_row[rows], return_inverse=True)[1])

    def totals(self, values: Array) -> Floats:
        """Add up a value per row within each cluster."""
        return np.asarray(np.bincount(self.of_row, values, self.count), float)

    def copies(
        self, rng: np.random.Generator, size: int | None = None, with_replacement: bool = True
    ) -> Integers:
        """Draw `size` clusters, by default as many as there are; count each row's copies."""
        drawn = rng.choice(self.count, size or self.count, replace=with_replacement)
        return np.bincount(drawn, minlength=self.count)[self.of_row]


def clusters_of(problem: Problem, given: Any) -> Clusters:
    """Read `clusters=`: None, the name of a column of the fit's table, or a label per row."""
    if given is None:
        return Clusters(np.arange(len(problem.X)))
    if isinstance(given, Clusters):
        return given
    import pandas as pd

    try:
        of_row, distinct = pd.factorize(labels_of(problem, given, "`clusters`"))
    except TypeError as error:
        raise InputError(f"`clusters` holds no labels ({error}); give numbers or text.") from None
    if len(distinct) < 2:
        raise InputError("`clusters` puts all rows in one cluster; label independent groups.")
    name = given if isinstance(given, str) else getattr(given, "name", None)
    return Clusters(of_row, True, None if name is None else str(name))


def labels_of(problem: Problem, given: Any, argument: str) -> Array:
    """Return the label of each of the problem's rows, from a column's name or a label per row."""
    import pandas as pd

    from milp_score.io import without_blanks

    table, n = problem.origin.table, len(problem.X)
    rows = np.arange(n) if problem.origin.rows is None else problem.origin.rows
    index = pd.RangeIndex(n) if table is None else table.index[rows]
    if isinstance(given, str):
        given = _column(problem.origin.source, given, rows, argument)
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
    if (missing := without_blanks(pd.Series(labels)).isna().to_numpy()).any():
        raise InputError(
            f"{argument} has no label for {missing.sum():,} of the fit's {n:,} rows "
            f"({some(index[missing])}); label them, or drop them and fit again."
        )
    return labels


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
