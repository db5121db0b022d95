"""Validated data with its specification: the input of every engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from milp_score.base import Array, Floats, Integers
from milp_score.model.decimals import WholeColumns, whole_columns
from milp_score.model.specification import Specification

MAX_ROWS = 20_000_000
MAX_COLUMNS = 1_000_000
MAX_ENTRIES = 2_000_000_000
_SAMPLE_ROWS = 2048
_CONTINUOUS = 10  # distinct values


@dataclass(frozen=True, eq=False)
class Origin:
    """How the arrays of a problem were made from the user's data. No engine reads it."""

    encoding: Any = None  # how a table's columns became X
    quantile: float = 0.5  # whose factors the weights include
    table: Any = field(default=None, repr=False)  # a pandas frame; for arrays, their index alone
    rows: Integers | None = None  # the problem's rows in `table`, unless they are all of them
    file: Path | None = None  # that was read, and that no output may replace
    flags: Mapping[str, Any] = field(default_factory=dict)  # of the command, kept by its proof

    def __getstate__(self) -> dict[str, Any]:
        """Keep the columns that the model does not use out of pickles, and so from workers."""
        return vars(self) | {"table": None if self.table is None else self.table.iloc[:, :0]}


@dataclass(frozen=True, eq=False)
class Problem:
    """One instance. Engines count errors in *half-counts*: a wrong row costs twice its entry of
    `counts`, and a row on the plane costs it once.
    """

    X: Floats  # (n, p) as typed, without a column for the intercept
    stored_X: Floats  # as the caller holds it; differs from X by float32 rounding at most
    signs: Floats  # (n,) of -1.0 and +1.0
    weights: Floats
    counts: Integers  # weights / unit
    unit: float
    labels: tuple[Any, Any]  # the outcomes coded -1 and +1
    spec: Specification
    origin: Origin = Origin()

    @cached_property
    def whole(self) -> WholeColumns:
        """The columns as every bound reads them."""
        return whole_columns(self.X, self.counts)

    def design(
        self, columns: Sequence[int], rows: slice | Array = slice(None), whole: bool = False
    ) -> Floats:
        """Return a new (len(columns), rows) array of these ascending coefficient entries."""
        block = (self.whole.values if whole else self.X)[rows]
        real = [j for j in columns if j < block.shape[1]]
        design = np.ones((len(columns), len(block)))
        design[: len(real)] = (block if len(real) == block.shape[1] else block[:, real]).T
        return design

    def by_influence(self, coefficients: Floats) -> list[int]:
        """Rank the nonzero entries by how far they move the index, continuous columns first."""
        used = np.flatnonzero(coefficients)
        sample = self.design(used.tolist(), slice(None, None, -(-len(self.X) // _SAMPLE_ROWS)))
        continuous = [len(np.unique(column)) > _CONTINUOUS for column in sample]
        order = np.lexsort((np.abs(coefficients[used]) * sample.std(axis=1), continuous))
        return list(used[order[::-1]].tolist())

    def losses(self, coefficients: Floats) -> Floats:
        """Recount in plain float64, as a user would: 1 for a wrong row, 0.5 on the plane."""
        p = self.X.shape[1]
        index = self.stored_X @ coefficients[:p] + coefficients[p:].sum()
        return (1 - self.signs * np.sign(index)) / 2

    def errors(self, coefficients: Floats) -> float:
        """Return the weight of the rows that `losses` finds wrong."""
        return float(self.weights @ self.losses(coefficients))

    def weight_of(self, half_counts: int) -> float:
        """Convert half-counts to the units of the caller's weights."""
        return half_counts * self.unit / 2
