"""Weighted signed rows with their admissible set: the input of every engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from milp_score.base import Array, Count, Floats, HalfCounts, Integers
from milp_score.model.decimals import WholeColumns, whole_columns, whole_counts
from milp_score.model.polyhedra import Terms
from milp_score.model.reduction import Reduction
from milp_score.model.specification import Specification

MAX_ROWS = 20_000_000
MAX_COLUMNS = 1_000_000
MAX_ENTRIES = 2_000_000_000
_SAMPLE_ROWS = 2048
_CONTINUOUS = 10  # distinct values


@dataclass(frozen=True, eq=False)
class Origin:
    """How the user's data were reduced to a problem's rows. No engine reads it."""

    encoding: Any = None  # how a table's columns became X
    quantile: float = 0.5  # whose factors the weights include
    table: Any = field(default=None, repr=False)  # a pandas frame; for arrays, their index alone
    source: Any = field(default=None, repr=False)  # the `Table` whose frame that is
    rows: Integers | None = None  # the problem's rows in `table`, unless they are all of them
    file: Path | None = None  # that was read, and that no output may replace
    flags: Mapping[str, Any] = field(default_factory=dict)  # of the command, kept by its proof
    labels: tuple[Any, Any] = (-1, 1)  # the outcomes that gave the rows their signs
    terms: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # a factor's dummies
    # How far a term moves if it is computed from float32 values as stored: for each row of `table`,
    # or for each of the problem's first rows where those are differences and there is no table.
    roundings: Mapping[str, Floats] = field(default_factory=dict, repr=False)
    notes: tuple[str, ...] = ()  # on how the data were read; every fit repeats them
    reduction: Reduction | None = field(default=None, repr=False)  # unless it is binary choice

    def members(self, column: Any, names: Sequence[str]) -> tuple[Any, ...]:
        """Return the dummies of a categorical that `column` names, or else that column alone."""
        if not isinstance(column, str) or column in names:
            return (column,)
        return self.terms.get(column) or self.terms.get(f"C({column})") or (column,)

    def __getstate__(self) -> dict[str, Any]:
        """Keep the columns that the model does not use out of pickles, and so from workers."""
        index_alone = None if self.table is None else self.table.iloc[:, :0]
        return vars(self) | {"table": index_alone, "source": None}


@dataclass(frozen=True, eq=False)
class Problem:
    """Find the admissible b with the least weight on the rows `signs[i] * X[i]` that are negative
    under it. A row on the plane costs half. The signs stand apart so that X needs no copy.
    """

    X: Floats  # (n, p) as typed, without a column for the intercept
    stored_X: Floats  # as the caller holds it; differs from X by float32 rounding at most
    signs: Floats  # (n,) of -1.0 and +1.0
    weights: Floats
    counts: Integers  # weights / unit
    unit: float
    spec: Specification
    origin: Origin = Origin()

    @cached_property
    def whole(self) -> WholeColumns:
        """The columns as every bound reads them."""
        return whole_columns(self.X, self.counts)

    @cached_property
    def constrained_sizes(self) -> Terms:
        """A power of 2 near the largest value in each constrained column."""
        columns = np.flatnonzero(self.spec.is_constrained).tolist()
        if not columns:
            return ()
        largest = np.abs(self.design(columns)).max(axis=1)
        powers = np.rint(np.log2(np.where(largest > 0, largest, 2.0**-1000))).astype(int).tolist()
        return tuple((j, Fraction(2) ** power) for j, power in zip(columns, powers, strict=True))

    @cached_property
    def most_errors(self) -> HalfCounts:
        return HalfCounts(2 * int(self.counts.sum()))

    @property
    def heavy(self) -> Count:
        """The count of a row that must be right: more than that of all the data."""
        return Count(self.most_errors // 2 + 1)

    def take_rows(self, rows: Array, weights: Floats | None = None) -> "Problem":
        """Return the same model on these rows, which may repeat."""
        weights, known = self.weights[rows] if weights is None else weights, self.origin.rows
        reduction = self.origin.reduction and self.origin.reduction.take(rows)
        taken = rows if known is None else known[rows]
        origin = replace(self.origin, rows=taken, reduction=reduction)
        arrays = self.X[rows], self.stored_X[rows], self.signs[rows], weights
        return Problem(*arrays, *whole_counts(weights), self.spec, origin)

    def take_entries(self, entries: Sequence[int]) -> "Problem":
        """Return the problem on these ascending entries, which leave out whole groups only."""
        columns, origin = [j for j in entries if j < self.X.shape[1]], self.origin
        X = self.X.take(columns, axis=1)
        stored = X if self.stored_X is self.X else self.stored_X.take(columns, axis=1)
        if origin.encoding is not None:
            recipes = tuple(origin.encoding.recipes[j] for j in columns)
            origin = replace(origin, encoding=replace(origin.encoding, recipes=recipes))
        return replace(
            self, X=X, stored_X=stored, spec=self.spec.restricted(entries), origin=origin
        )

    @property
    def is_as_typed(self) -> bool:
        """Whether the caller holds the values that are searched, and not float32 roundings."""
        return self.stored_X is self.X and not self.origin.roundings

    def stored_versions(self) -> list[Floats]:
        """Return X as stored, and as a formula's terms come out if computed from stored values."""
        if not self.origin.roundings:
            return [self.stored_X]
        moved, rows = self.stored_X.copy(), self.origin.rows
        for column, name in zip(moved.T, self.spec.names, strict=False):
            if name in self.origin.roundings:
                column += self.origin.roundings[name][slice(None) if rows is None else rows]
        return [self.stored_X, moved]

    def with_scales(self, elsewhere: Floats) -> "Problem":
        """Return the problem with borderline columns read as on another machine."""
        other = replace(self)
        other.__dict__["whole"] = whole_columns(self.X, self.counts, elsewhere)
        return other

    def with_spec(self, **changes: Any) -> "Problem":
        """Return the same rows under another admissible set."""
        other = replace(self, spec=replace(self.spec, **changes))
        other.__dict__["whole"] = self.whole  # so that the data are not copied again
        return other

    def design(
        self, columns: Sequence[int], rows: slice | Array = slice(None), whole: bool = False
    ) -> Floats:
        """Return a new (len(columns), rows) array of these ascending coefficient entries."""
        block = (self.whole.values if whole else self.X)[rows]
        real = [j for j in columns if j < block.shape[1]]
        design = np.ones((len(columns), len(block)))
        design[: len(real)] = (block if len(real) == block.shape[1] else block[:, real]).T
        return design

    def sizes(
        self, design: Floats, columns: Sequence[int], rows: slice | Array, whole: bool = False
    ) -> Floats:
        """Return the size of the terms behind each entry of what `design` returned."""
        sizes, reduction = np.abs(design), self.origin.reduction
        if reduction is None or not reduction.term_sizes:
            return sizes
        for own, j in zip(sizes, columns, strict=True):
            if (terms := reduction.term_sizes.get(self.spec.names[j])) is not None:
                np.maximum(own, terms[rows] * (self.whole.scales[j] if whole else 1), out=own)
        return sizes

    def by_influence(self, coefficients: Floats) -> list[int]:
        """Rank the nonzero entries by how far they move the index, continuous columns first."""
        used = np.flatnonzero(coefficients)
        sample = self.design(used.tolist(), slice(None, None, -(-len(self.X) // _SAMPLE_ROWS)))
        continuous = [len(np.unique(column)) > _CONTINUOUS for column in sample]
        order = np.lexsort((np.abs(coefficients[used]) * sample.std(axis=1), continuous))
        return list(used[order[::-1]].tolist())

    def index(self, coefficients: Floats, X: Floats | None = None) -> Floats:
        """Return each row's index in plain float64, as a user would compute it on X as stored."""
        X, p = self.stored_X if X is None else X, self.X.shape[1]
        return X @ coefficients[:p] + coefficients[p:].sum()

    def losses(self, coefficients: Floats) -> Floats:
        """Recount from `index`: 1 for a wrong row, 0.5 on the plane."""
        return (1 - self.signs * np.sign(self.index(coefficients))) / 2

    def errors(self, coefficients: Floats) -> float:
        """Return the weight of the rows that `losses` finds wrong."""
        return float(self.weights @ self.losses(coefficients))

    def weight_of(self, half_counts: HalfCounts) -> float:
        """Convert half-counts to the units of the caller's weights."""
        return half_counts * self.unit / 2
