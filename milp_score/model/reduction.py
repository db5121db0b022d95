"""What is kept of a panel, choices, ranks, matches or an experiment once they are signed rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from milp_score.base import Array, Floats, Integers

BINARY = "binary"  # the estimator that needs no reduction
DIFFERENCED = "panel", "choice", "rank", "matching"
ESTIMATORS = *DIFFERENCED, "policy", "rows"


@dataclass(frozen=True, eq=False)
class Reduction:
    """Where a problem's rows come from. `units` and `term_sizes` follow those rows."""

    estimator: str
    facts: tuple[tuple[str, str], ...]  # describe the data in a summary
    # The independent units behind each row, numbered from 0: (n, 1), or (n, 2) for a rank pair.
    units: Integers | None = None  # None if the caller did not say which rows are independent
    unit_weights: Floats | None = None  # by unit, those that give no row included
    # The `Origin` of the data, and the unit of each of their rows, for reading `clusters` later.
    source: tuple[Any, Integers] | None = None
    case: str | None = None  # the column that tells choice sets apart
    # By name, for a column whose differences hold rounding: the size of the terms behind each.
    term_sizes: Mapping[str, Floats] = field(default_factory=dict)

    def take(self, rows: Array) -> "Reduction":
        """Return the same for these rows, which may repeat."""
        return replace(
            self,
            units=None if self.units is None else self.units[rows],
            term_sizes={name: sizes[rows] for name, sizes in self.term_sizes.items()},
        )
