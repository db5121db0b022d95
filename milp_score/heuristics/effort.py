"""How much work each stage gets, in the estimated nanoseconds that `LocalSearch` counts."""

import math

from milp_score.model import Problem

STEP_WORK = 1e7
_MAX_WARM_WORK = 2.5e8
# By number of coefficients, for 1000 rows. It follows the cost of a proof, from far below.
_WARM_WORK = (0.0, 1e4, 8e4, 2e5, 4e5, 1.1e6, 3e6, 7e6, 2.5e7, 8e7, _MAX_WARM_WORK)


def quick_work(rows: int, width: int) -> float:
    """Return the work for a fit of `width` coefficients that is good enough to rank it."""
    return min(1.5e4 * width**1.5, 3e6) * max(0.5, rows / 1000) ** 0.8


def warm_work(problem: Problem) -> float:
    """Return the work of a warm start."""
    rows, (width, log_supports) = len(problem.X), _shape(problem)
    work = _WARM_WORK[min(width, len(_WARM_WORK) - 1)] * (rows / 1000) ** (0.9 if rows > 1e3 else 1)
    if log_supports:
        refuting = math.exp(min(log_supports + math.log(10) * (width - 2), 40.0)) * 0.3
        work = 1.2e6 + 4 * work + refuting
    return min(work, _MAX_WARM_WORK)


def worthwhile_work(problem: Problem, half_counts: int) -> float:
    """Return the most work to spend on a warm start, once a fit with these errors is known."""
    errors = half_counts / 2 / float(problem.counts.mean())
    width, log_supports = _shape(problem)
    one_support = log_proof_work(width, len(problem.X), errors)
    return float(10 ** min(12, one_support + 0.6 * log_supports / math.log(10)))


def thorough_work(problem: Problem) -> float:
    """Return the work of `method="heuristic"`: seconds at most, or some 200 passes over X."""
    rows, (width, log_supports) = len(problem.X), _shape(problem)
    work = min(3e3 * min(rows, 1e4) * (width / 2) ** 2.5 + 300 * rows * width, 2e9)
    if log_supports:
        work = min(work * 4 + 1e7 * log_supports, 4e9)
    least = 4e7 if log_supports or problem.spec.fixed else 6e6  # each new sphere has a fixed cost
    return max(least, work, 100.0 * rows * width)


def _shape(problem: Problem) -> tuple[int, float]:
    """Return the most coefficients in a support, and the logarithm of the number of supports."""
    spec = problem.spec
    if not (spec.sparsity and spec.groups):
        return len(spec.always), 0.0
    groups, chosen = len(spec.groups), min(spec.sparsity, len(spec.groups))
    widths = sorted(map(len, spec.joint_groups), reverse=True)[:chosen]
    width = min(spec.size, len(spec.always) + sum(widths) + chosen - len(widths))
    ways = math.lgamma(groups + 1) - math.lgamma(chosen + 1) - math.lgamma(groups - chosen + 1)
    return width, max(ways, 0.1)


def log_proof_work(dimension: int, rows: int, errors: float) -> float:
    """Guess log10 of the nanoseconds that one support takes, given how many rows may be wrong."""
    by_boxes = dimension + 0.5 + math.log10(rows / 1000)
    by_conflicts = 4.5 + errors * math.log10(1 + dimension / 8)
    return min(by_boxes, by_conflicts)
