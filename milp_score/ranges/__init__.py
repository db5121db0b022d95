"""Each coefficient's range over all optimal fits."""

from milp_score.ranges.ranges import Ranges, coefficient_ranges

__all__ = ["Ranges", "coefficient_ranges"]
