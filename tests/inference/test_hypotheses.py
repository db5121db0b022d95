import json
from dataclasses import replace

import numpy as np
import pytest

from milp_score import InputError, conf_int, load_result
from milp_score.inference.hypotheses import fieller_interval, p_value
from milp_score.inference.stored import load_intervals
from tests.inference.designs import fit, logit_sample


@pytest.fixture(scope="module")
def intervals():
    return conf_int(fit(*logit_sample(1000), intercept=True), resamples=99)


def test_another_level_is_what_a_new_run_would_give(intervals):
    again = conf_int(fit(*logit_sample(1000), intercept=True), 0.8, resamples=99)
    assert str(intervals.at_level(0.8)) == str(again)
    assert intervals.draws.shape == (99, 4)
    assert (intervals.draws[:, 0] == 1).all()
    with pytest.raises(InputError, match="too high for 99 draws"):
        intervals.at_level(0.999)


def test_a_test_rejects_exactly_outside_the_interval(intervals):
    for end, outward in ((intervals.low[1], -1e-6), (intervals.high[1], 1e-6)):
        assert intervals.test(f"x1 = {end - outward}").p_value > 0.05
        assert intervals.test(f"x1 = {end + outward} * x0").p_value == 0.05


def test_a_ratio_holds_what_the_test_does_not_reject(intervals):
    ratio = intervals.ratio("x2", "x1 + 1")
    assert ratio.estimate == intervals.estimate[2] / (intervals.estimate[1] + 1)
    assert str(ratio).startswith("x2 / (x1 + 1) = -0.")
    for end, outward in ((ratio.low, -1e-6), (ratio.high, 1e-6)):
        assert intervals.test(f"x2 = {end - outward} * (x1 + 1)").p_value > 0.05
        assert intervals.test(f"x2 = {end + outward} * (x1 + 1)").p_value <= 0.05
    alone = intervals.ratio("x2")
    assert (alone.low, alone.high) == pytest.approx((intervals.low[2], intervals.high[2]))
    unclear = intervals.ratio("x1", "intercept")
    assert (unclear.low, unclear.high) == (-np.inf, np.inf)
    assert "intercept may be 0" in str(unclear)


def test_fiellers_interval_matches_a_grid():
    rng, grid = np.random.default_rng(0), np.linspace(-30, 30, 6001)
    for _ in range(20):
        errors, estimates = rng.normal(size=(49, 2)), np.array([rng.normal(), 2.2])
        low, high = fieller_interval(estimates, errors, 0.8)
        combinations = np.array([np.ones(len(grid)), -grid])
        kept = grid[
            (np.abs(errors @ combinations) >= np.abs(estimates @ combinations)).sum(0) >= 10
        ]
        assert (low, high) == pytest.approx((kept[0], kept[-1]), abs=0.011)


def test_fiellers_interval_is_a_half_line_if_the_denominator_can_just_vanish():
    errors = np.tile([1.0, 1.0], (19, 1))
    assert fieller_interval(np.array([3, 1]), errors, 0.95) == (2, np.inf)
    assert fieller_interval(np.array([3, -1]), errors, 0.95) == (-np.inf, -1)
    assert fieller_interval(np.array([1, 1]), errors, 0.95) == (1, 1)


def test_a_joint_test_does_not_depend_on_how_it_is_written(intervals):
    ways = ["x1 = 1, x2 = -0.8", ["x1 + x2 = 0.2", "x1 = 1"], "x1 = 1 = x2 + 1.8, 2 * x1 = 2"]
    assert len({intervals.test(way).p_value for way in ways}) == 1
    assert intervals.test("x1 = x2 = 0").p_value == 0.01


def test_joint_tests_have_their_size_even_with_few_draws():
    rng = np.random.default_rng(0)
    draws = rng.standard_t(5, (2000, 20, 4)) @ rng.normal(size=(4, 4))
    assert np.mean([p_value(each[0], each[1:]) <= 0.05 for each in draws]) == pytest.approx(
        0.05, abs=0.012
    )


@pytest.mark.parametrize(
    ("hypothesis", "message"),
    [
        ("x0 = 0", "a fixed coefficient alone"),
        ("x1 >= 0", "two-sided"),
        ("x1 = 0, x1 = 1", "contradict"),
        ("x9 = 0", "choose from x0, x1, x2, intercept"),
    ],
)
def test_refusals(intervals, hypothesis, message):
    with pytest.raises(InputError, match=message):
        intervals.test(hypothesis)


def test_a_ratio_stops_at_the_bounds():
    bounded = conf_int(fit(*logit_sample(1000), bounds={"x1": (0.1, 0.5)}), resamples=39)
    assert bounded.high[1] == bounded.ratio("x1").high == bounded.ratio("x1", "x0").high == 0.5
    assert bounded.ratio("1 - 2 * x1").low == 0
    assert bounded.ratio("x0", "x1").low == 2
    assert "`bounds` cut" in str(bounded.ratio("x1"))
    assert bounded.ratio("x2").notes == ()


@pytest.mark.parametrize("unit", [1, 1e-9, 1e9])
def test_what_the_bounds_rule_out_is_rejected(unit):
    X, y = logit_sample(1000)
    bounds = {"x1": (0.1 * unit, 1.05 * unit), "x2": (-1.05, None)}
    bounded = conf_int(fit(X / [1, unit, 1], y, bounds=bounds), resamples=39)
    x1 = f"{1 / unit} * x1"
    for allowed in (f"{x1} = 1.05", "x2 = -1.05", f"{x1} - x2 = 2.09", f"{x1} + x2 = 0.1"):
        assert bounded.test(allowed).p_value > 0.05
    for ruled_out in (f"{x1} = 1.051", f"{x1} - x2 = 2.11", f"{x1} + x2 = 0.1, x2 = -1"):
        test = bounded.test(ruled_out)
        assert test.p_value == 0
        assert "within `bounds`" in str(test)


def test_a_coefficient_named_1_is_no_default_denominator(intervals):
    renamed = replace(intervals, names=("x0", "1", "x2", "intercept"))
    assert renamed.ratio("`1`").low == intervals.ratio("x1").low


@pytest.mark.parametrize("rows", [40, 1000])  # the smaller sample gives no draws
def test_saved_intervals_come_back_whole(rows, tmp_path):
    saved = conf_int(fit(*logit_sample(rows), bounds={"x1": (0, 0.5)}), resamples=39)
    saved.save(path := tmp_path / "fit.json")
    loaded = load_intervals(path)
    assert loaded.with_draws() == saved.with_draws()
    assert str(loaded.at_level(0.8)) == str(saved.at_level(0.8))
    assert str(loaded.test("x2 = 0")) == str(saved.test("x2 = 0"))
    assert str(loaded.fit.summary(loaded)) == str(load_result(path).summary(saved))


def test_a_file_without_draws_opens_as_a_result_only(intervals, tmp_path):
    document = intervals.fit.to_dict() | {"version": 1, "intervals": intervals.to_dict()}
    (path := tmp_path / "fit.json").write_text(json.dumps(document))
    assert load_result(path).errors == intervals.fit.errors
    with pytest.raises(InputError, match="holds no draws"):
        load_intervals(path)
    document["intervals"] = intervals.with_draws() | {"resamples": 5}
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match="Cannot read"):
        load_intervals(path)
