"""Convert half-counts, which reach 2**47, to an objective that HiGHS resolves, and back."""

import math
from dataclasses import dataclass

from milp_score.problem import Problem
from milp_score.tolerances import OBJECTIVE_RESOLUTION

_LARGEST_OBJECTIVE = 1e6
# Far above the error of HiGHS's objective, and half of the smallest gain that is looked for.
_NOISE = _LARGEST_OBJECTIVE * OBJECTIVE_RESOLUTION / 2


@dataclass(frozen=True)
class Units:
    """The objective is the half-counts divided by `scale`."""

    total: int  # half-counts if every row is wrong

    @classmethod
    def of(cls, problem: Problem) -> "Units":
        return cls(2 * int(problem.counts.sum()))

    @property
    def scale(self) -> float:
        return max(1.0, self.total / _LARGEST_OBJECTIVE)

    def limit(self, errors: int, step: int = 1) -> float:
        """Return the objective that a fit must not exceed to beat `errors` by `step` or more.

        A gain below 1e-9 of the total weight is not looked for.
        """
        gain = max(step, math.ceil(OBJECTIVE_RESOLUTION * self.total))
        return (errors - gain) / self.scale + _NOISE

    def bound(self, objective: float) -> int:
        """Return the half-counts that a finite bound on the objective proves."""
        return math.ceil(max(0.0, objective - _NOISE) * self.scale)
