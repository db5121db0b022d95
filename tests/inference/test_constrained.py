"""Intervals and tests under `constraints`."""

import numpy as np
import pytest

from milp_score import InputError, smoothed_maximum_score
from milp_score.inference.stored import load_intervals
from tests.inference.designs import fit, logit_sample

FEW = {"resamples": 39, "n_jobs": 1}


@pytest.mark.parametrize("method", ["reshaped", "subsampling", "smoothed"])
def test_an_equation_gives_the_intervals_of_the_shorter_model(method):
    X, y = logit_sample()
    tied = fit(constraints="x1 + x2 = 0").conf_int(method=method, **FEW)
    short = fit(np.c_[X[:, 0], X[:, 1] - X[:, 2]], y).conf_int(method=method, **FEW)
    assert tied.draws[:, 1] == pytest.approx(-tied.draws[:, 2])
    assert (tied.low[2], tied.high[2]) == pytest.approx((-tied.high[1], -tied.low[1]))
    if method != "smoothed":  # whose noise depends on which columns are continuous
        assert tied.errors[:, 1].std() == pytest.approx(short.errors[:, 1].std(), rel=0.25)
    with pytest.raises(InputError, match="`constraints` determine"):
        tied.test("x1 + x2 = 0")


def test_equations_can_fix_a_coefficient_or_leave_one_unidentified():
    found = fit(constraints=["x1 <= x0", "x1 >= x0"]).conf_int(**FEW)
    assert found.free.tolist() == [False, False, True]
    assert found.low[1] == found.high[1] == 1
    X, y = logit_sample()
    twice = np.c_[X, X[:, 1]]
    assert np.isfinite(fit(twice, y, constraints="x1 = x3").conf_int(**FEW).high).all()
    with pytest.raises(InputError, match="not identified"):
        fit(twice, y, constraints="x1 + x3 = 1").conf_int(**FEW)


def test_a_slack_inequality_cuts_intervals_and_rules_out_hypotheses():
    free = fit().conf_int(**FEW)
    limit = round((free.estimate[1] + free.high[1]) / 2, 3)
    found = fit(constraints=[f"x1 <= {limit}", "x2 <= x1 - 1"]).conf_int(**FEW)
    assert found.high[1] == pytest.approx(limit)
    assert found.low == pytest.approx(free.low, rel=0.05)
    assert "`constraints` cut the interval of x1." in found.notes
    assert found.test("x1 = x2").p_value == 0


def test_a_binding_inequality_gives_the_intervals_of_the_fit_without_it(tmp_path):
    free = fit().conf_int(**FEW)
    limit = round((free.estimate[1] + 3 * free.low[1]) / 4, 3)
    held = fit(constraints=f"x1 <= {limit}")
    assert held.errors > free.fit.errors
    held.conf_int(**FEW).save(tmp_path / "fit.json")
    found = load_intervals(tmp_path / "fit.json")
    assert found.centre == pytest.approx(free.estimate)
    assert found.low == pytest.approx(np.minimum(free.low, held.coef))
    assert found.high[1] == pytest.approx(limit)
    assert found.test("x2 = -1").p_value == free.test("x2 = -1").p_value
    assert "change the fit" in str(held.summary(found))
    assert smoothed_maximum_score(held).estimate[1] <= limit + 1e-9


def test_the_smoothed_estimator_meets_the_constraints():
    estimate = smoothed_maximum_score(fit(constraints="x1 + x2 >= 0.5")).estimate
    assert estimate[1] + estimate[2] >= 0.5 - 1e-9
    estimate = smoothed_maximum_score(fit(constraints="x1 + 3 * x2 = -2")).estimate
    assert estimate[1] + 3 * estimate[2] == pytest.approx(-2)


def test_a_constraint_on_several_coefficients_cuts_their_combination():
    free = fit().conf_int(**FEW).ratio("x1 + 0.1 * x2")
    limit = round((free.low + free.estimate) / 2, 3)
    found = fit(constraints=f"x1 + 0.1 * x2 >= {limit}").conf_int(**FEW).ratio("x1 + 0.1 * x2")
    assert found.low == pytest.approx(limit)
    assert "`constraints` cut" in found.notes[-1]
