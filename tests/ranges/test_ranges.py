import math
from dataclasses import replace

import numpy as np
import pytest

from milp_score import InputError, UnprovedWarning, generate, solve
from milp_score.ranges.ranges import coefficient_ranges
from tests.cases import small_case
from tests.oracle import errors_by_support, support_errors

FAR = 1e7


class Oracle:
    """Asks the brute force whether an optimal fit has a coefficient beyond a value."""

    def __init__(self, X, y, model, result, reference):
        spec, self.y, self.weights = result.spec, y, model.get("weights")
        self.X = np.column_stack([X, np.ones(len(y))]) if spec.intercept else X
        self.spec, self.optimum, self.fix = spec, result.errors, dict(spec.fixed)
        if reference is not None:
            value = float(result.coefficients[reference])
            self.fix = {reference: (value, -value)}
        self.supports = [spec.always]
        if "sparsity" in model:
            table = errors_by_support(X, y, **model)
            self.supports = [(*spec.always, *s) for s, e in table.items() if self.is_optimal(e)]

    def is_optimal(self, errors):
        return errors < self.optimum + 1e-9

    def reaches(self, j, sign, value):
        return any(self.reaches_on(columns, j, sign, value) for columns in self.supports)

    def reaches_on(self, columns, j, sign, value):
        fix, bounds = dict(self.fix), {k: (self.spec.low[k], self.spec.high[k]) for k in columns}
        if j not in columns:
            return value < 0
        if not set(fix) <= set(columns):
            fix = {j: float(sign)}
        elif j in fix:
            fix[j] = [v for v in fix[j] if sign * v > value]
        else:
            low, high = bounds[j]
            bounds[j] = (max(low, value), high) if sign > 0 else (low, min(high, -value))
            if bounds[j][0] > bounds[j][1]:
                return False
        errors = support_errors(self.X, self.y, columns, self.weights, False, fix, bounds)
        return self.is_optimal(errors)


def check_against_brute_force(X, y, model):
    result = solve(X, y, n_jobs=1, **model)
    ranges = coefficient_ranges(result, n_jobs=1)
    assert (ranges.status, ranges.exact.all()) == ("optimal", True)
    assert ((ranges.low <= result.coefficients) & (result.coefficients <= ranges.high)).all()
    reference = ranges.reference and ranges.names.index(ranges.reference)
    oracle = Oracle(X, y, model, result, reference)
    for sign, ends in ((-1, -ranges.low), (1, ranges.high)):
        for j, end in enumerate(ends):
            step = 1e-4 * (1 + abs(end))
            assert oracle.reaches(j, sign, FAR if end == math.inf else end - step), (j, sign)
            assert end == math.inf or not oracle.reaches(j, sign, end + step), (j, sign)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("seed", range(30))
def test_agrees_with_brute_force(seed, sparse):
    check_against_brute_force(*small_case(seed, sparse))


@pytest.mark.parametrize("seed", range(6))
def test_agrees_with_brute_force_on_noisy_continuous_data(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((20, 2)).round(2) * [1, 100] + [0, 500]
    y = np.where(X[:, 0] + 2 * rng.standard_normal(20) > 0, 1, -1)
    check_against_brute_force(X, y, {"intercept": True, "fix": {0: (-1.0, 0.5, 1.0)}})


def test_covers_cells_that_do_not_touch():
    # The thresholds in (1, 2) and in (3, 4) have one error each, and those between have two.
    result = solve([1, 2, 3, 4], [0, 1, 0, 1], intercept=True, fix={0: 1.0})
    frame = coefficient_ranges(result).to_frame()
    assert frame.loc["intercept", ["low", "high"]].tolist() == pytest.approx([-4, -1])
    assert frame["identified"].all()


def test_many_rows_give_the_ends_of_a_sweep():
    rng = np.random.default_rng(0)
    x = np.sort(rng.standard_normal(3000))
    y = x + rng.standard_normal(3000) > 0
    errors = np.cumsum(np.where(y, 1, -1))  # up to a constant, with the threshold after each row
    best = np.flatnonzero(errors == errors.min())
    ranges = coefficient_ranges(solve(x, y, intercept=True, fix={0: 1.0}))
    assert (ranges.low[1], ranges.high[1]) == pytest.approx((-x[best[-1] + 1], -x[best[0]]))


def test_names_active_bounds_and_what_is_not_identified():
    X = np.array([[1, 1, 1, 0], [-1, 2, 2, 0], [-3, 1, 1, 0], [2, -3, -3, 0], [0, 0, 0, 1]])
    result = solve(X, [1, 1, 0, 0, 1], fix={0: 1.0}, bounds={1: (-5, 5), 2: (-5, 5)})
    ranges = coefficient_ranges(result)
    assert ranges.identified.tolist() == [True, False, False, False]
    assert ranges.high_at_bound.tolist() == [False, True, True, False]
    assert (ranges.low[1], ranges.low[3], ranges.high[3]) == pytest.approx((2 / 3 - 5, 0, math.inf))
    assert [note.split(": ")[-1] for note in ranges.notes[2:]] == ["x1, x2.", "x3."]


def test_on_the_sphere_the_ranges_are_those_of_a_fixed_reference():
    X, y, _ = generate("dense", 150, 3)
    result = solve(X, y)
    ranges = coefficient_ranges(result, reference=1)
    fixed = coefficient_ranges(solve(X, y, fix={1: (-1, 1)}))
    assert ranges.reference == "x1"
    assert ranges.high == pytest.approx(fixed.high * abs(result.coef[1]))
    assert ranges.low == pytest.approx(fixed.low * abs(result.coef[1]))


def test_a_time_limit_gives_inner_ranges():
    X, y, _ = generate("dense", 200, 4)
    result = solve(X, y, fix={0: 1.0})
    with pytest.warns(UnprovedWarning, match="time_limit"):
        inner = coefficient_ranges(result, time_limit=1e-9)
    whole = coefficient_ranges(result)
    assert inner.exact.tolist() == [True, False, False, False]
    assert (whole.low[1:] <= inner.low[1:]).all()
    assert (inner.low[1:] < inner.high[1:]).all()
    assert (inner.high[1:] <= whole.high[1:]).all()


def test_refusals():
    X, y, _ = generate("dense", 50, 3)
    sparse = solve(X, y, 1)
    unused = int(np.argmax(sparse.coef == 0))
    for result, arguments, message in [
        (None, {}, "pass what `solve` returned"),
        (replace(sparse, problem=None), {}, "holds no data"),
        (solve(X, y, method="heuristic"), {}, "not proved optimal"),
        (sparse, {"reference": unused}, "does not use"),
        (solve(X, y, fix={0: 1}), {"reference": 1}, "sets the scale already"),
    ]:
        with pytest.raises(InputError, match=message):
            coefficient_ranges(result, **arguments)


def test_a_range_that_huge_codes_leave_open_is_infinite():
    X = np.array(
        [
            [1, 1e17, 1e17, 1e17, 0, 0, 1e17, 1, 1],
            [-1, -4, -2, -4, 0, 2, 2, 2, 2],
            [0, -1e19, -1e19, -1e19, 1, 1, -1e19, 1, 0],
        ]
    ).T
    y, weights = [1, -1, 1, 1, -1, -1, -1, -1, 1], [1, 1, 3, 3, 3, 1, 0, 2, 3]
    model = {"fix": {0: (-1, 1)}, "sparsity": 1, "constraints": ["x0 >= x2"]}
    ranges = coefficient_ranges(solve(X, y, intercept=True, weights=weights, **model))
    assert (ranges.status, ranges.high[-1]) == ("optimal", np.inf)
