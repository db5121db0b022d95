"""How a table's columns became a design matrix, in a form that is data and never code."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from milp_score.arrays import Array
from milp_score.io import columns


class Factor(NamedTuple):
    """A column of the table or, with a `level`, the dummy for one of its categories."""

    column: str
    level: str | None = None


@dataclass(frozen=True)
class Encoding:
    """The recipe for each covariate: a product of factors, or None where a formula computes it."""

    target: str
    recipes: tuple[tuple[Factor, ...] | None, ...]
    levels: Mapping[str, Sequence[str]]  # every category seen, the reference included
    # What a formula's transforms learnt, such as the mean in center(x), as plain JSON.
    learnt: Mapping[str, Any] | None = None
    formula: str | None = field(default=None, compare=False)  # the caller's own; never saved


def product(factors: Sequence[Factor], table: Mapping[str, pd.Series]) -> Array:
    """Compute one covariate from columns that `columns.covariate` has prepared."""
    if len(factors) == 1 and factors[0].level is None:
        values = table[factors[0].column].to_numpy()
        return values.astype(np.int8) if values.dtype == bool else values
    return np.asarray(math.prod(_values(factor, table[factor.column]) for factor in factors))


def _values(factor: Factor, column: pd.Series) -> Array:
    if factor.level is None:
        return columns.as_typed(column)
    return (column == factor.level).to_numpy(dtype=np.int8)
