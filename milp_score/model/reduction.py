"""What is kept of a panel, choices, ranks, matches or an experiment once they are signed rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from milp_score.base import Array, Booleans, Floats, Integers

BINARY = "binary"  # the estimator that needs no reduction
DIFFERENCED = "panel", "choice", "rank", "matching"
ESTIMATORS = *DIFFERENCED, "policy", "rows"


class Experiment(NamedTuple):
    """What a policy's gains are computed from, with an entry for each person."""

    outcomes: Floats  # less the cost, for the treated
    treated: Booleans
    propensities: Floats

    def gains(self, weights: Floats) -> Floats:
        """Return each person's estimated gain from treatment, in a sample with these weights."""
        centred = self.outcomes - np.average(self.outcomes, weights=weights)
        return centred / np.where(self.treated, self.propensities, self.propensities - 1)


@dataclass(frozen=True, eq=False)
class Reduction:
    """Where a problem's rows come from. Each array has an entry for each of those rows."""

    estimator: str
    facts: tuple[tuple[str, str], ...]  # describe the data in a summary
    # The independent units behind each row, numbered from 0: (n, 1), or (n, 2) for a rank pair.
    units: Integers | None = None  # None if the caller did not say which rows are independent
    unit_weights: Floats | None = None  # by unit, those that give no row included
    gains: Floats | None = None  # a policy's, before weighting
    experiment: Experiment | None = None  # unless the caller gave the gains
    case: str | None = None  # the column that tells choice sets apart
    # By name, for a column whose differences hold rounding: the size of the terms behind each.
    term_sizes: Mapping[str, Floats] = field(default_factory=dict)

    def take(self, rows: Array) -> "Reduction":
        """Return the same for these rows, which may repeat."""
        return replace(
            self,
            units=None if self.units is None else self.units[rows],
            gains=None if self.gains is None else self.gains[rows],
            experiment=self.experiment and Experiment._make(own[rows] for own in self.experiment),
            term_sizes={name: sizes[rows] for name, sizes in self.term_sizes.items()},
        )
