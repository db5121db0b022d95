import numpy as np
import pytest

from milp_score import conf_int
from milp_score.inference.diagnostics import rests_on_few_clusters
from milp_score.inference.sample import sample_of
from milp_score.inference.scale import scale_of
from tests.inference.designs import fit, logit_sample


def ends(intervals):
    return np.array([intervals.low, intervals.high])


def assert_refused(intervals, reason):
    assert np.isinf(ends(intervals)[:, intervals.free]).all()
    assert np.isfinite(ends(intervals)[:, ~intervals.free]).all()
    assert reason in intervals.notes[0]
    assert intervals.draws.shape == (0, len(intervals.names))


@pytest.mark.parametrize("method", ["reshaped", "subsampling"])
@pytest.mark.parametrize("constant", [-3, -5.5])
def test_a_boundary_with_few_rows_beyond_it_bounds_nothing(method, constant):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 2))
    result = fit(X, X @ [1, 0.5] + constant + rng.logistic(size=1000) > 0, intercept=True)
    intervals = conf_int(result, method=method)
    assert_refused(intervals, f"predicts True in {result.predict(X).sum()} rows")
    test, ratio = intervals.test("x1 = 100"), intervals.ratio("x1", "intercept")
    assert (test.p_value, ratio.low, ratio.high) == (1, -np.inf, np.inf)
    assert test.notes == ratio.notes == intervals.notes


def test_a_few_heavy_weights_count_as_few_rows():
    X, y = logit_sample()
    weights = np.where(np.arange(400) < 20, 500, 1)
    assert_refused(conf_int(fit(X, y, weights=weights)), "of equal weight")


def test_a_scale_covariate_without_effect_bounds_nothing():
    X, y = logit_sample()
    assert not conf_int(fit(X, y), resamples=19).notes
    X[:, 0] = np.random.default_rng(9).normal(size=len(y))
    assert_refused(conf_int(fit(X, y)), "is not clear")


def test_a_weak_scale_leaves_the_ends_away_from_zero_open():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 2))
    result = fit(X, X @ [0.1, -1] + rng.logistic(size=1000) > 0, intercept=True)
    intervals = conf_int(result, resamples=99)
    assert -np.inf == intervals.low[1] < -5 < intervals.high[1] < 0
    assert "may have no end; fix x1 at -1 instead" in intervals.notes[0]
    assert intervals.test("x1 = -1e9").p_value > 0.05 >= intervals.test("x1 = 0").p_value
    alone, opposite = intervals.ratio("x1"), intervals.ratio("x1", "-1 * x0")
    assert (alone.low, alone.high) == pytest.approx((-np.inf, intervals.high[1]))
    assert (opposite.low, opposite.high) == pytest.approx((-intervals.high[1], np.inf))
    assert alone.notes == intervals.notes
    assert np.isfinite(ends(intervals.at_level(0.2))).all()
    assert_refused(conf_int(result, method="subsampling"), "fix x1 at -1 instead")


def test_a_clear_scale_skews_an_interval_away_from_zero_but_bounds_it():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 2))
    intervals = conf_int(fit(X, X @ [0.4, 1] + rng.logistic(size=1000) > 0), resamples=99)
    inward, outward = np.abs(ends(intervals)[:, 1] - intervals.estimate[1])
    assert 1.5 * inward < outward < np.inf
    assert intervals.notes == ()


def test_a_fixed_covariate_that_drives_the_noise_does_not_pass_for_a_clear_one():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    noise = 0.8 * np.exp(0.9 * X[:, 0]) * rng.normal(size=3000)
    intervals = conf_int(fit(X, X @ [0.05, 1] - 1.2 + noise > 0, intercept=True), resamples=59)
    assert -np.inf < intervals.low[1] < 20 < intervals.high[1] == np.inf
    assert "change the noise" in intervals.notes[0]


def test_noise_that_hides_the_fixed_covariate_is_no_reason_to_refuse():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(1500, 2))
    noise = 0.8 * np.exp(-0.9 * X[:, 0]) * rng.normal(size=1500)
    result = fit(X, X @ [0.3, 1] - 1.2 + noise > 0, intercept=True)
    assert scale_of(sample_of(result)).t < 1
    assert 0 < conf_int(result, resamples=59).low[1] < 1 / 0.3


def test_a_fit_that_follows_the_noise_of_a_few_clusters_is_still_covered():
    followed = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        region = np.arange(1200) % 30
        X = np.c_[rng.normal(size=30)[region], rng.normal(size=1200)]
        noise = rng.normal(size=30)[region] + rng.normal(size=1200)
        result = fit(X, X @ [1, 0.7] - 1.8 + noise > 0, intercept=True)
        if result.coef[1] < 0.2:  # the boundary passes between whole regions
            intervals = conf_int(result, clusters=region, resamples=59)
            assert intervals.high[1] > 0.7
            followed += np.isfinite(intervals.high[1])
    assert followed >= 2


def test_many_small_clusters_do_not_hide_a_few_large_ones():
    result, rows = fit(), np.arange(400)
    assert rests_on_few_clusters(
        sample_of(result, clusters=np.where(rows < 200, -rows // 25, rows))
    )
    assert not rests_on_few_clusters(sample_of(result, clusters=rows // 2))


def test_noise_that_grows_across_the_boundary_is_covered():
    covered = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        x = rng.lognormal(0, 0.7, 500)
        result = fit(x[:, None], x - 1.2 + 2 * x * rng.normal(size=500) > 0, intercept=True)
        intervals = conf_int(result, resamples=59, n_jobs=1)
        covered += intervals.low[1] <= -1.2 <= intervals.high[1]
    assert covered >= 93


def test_too_few_clusters_bound_nothing():
    assert_refused(conf_int(fit(), clusters=np.arange(400) % 8), "8 clusters count as 8")
    assert_refused(conf_int(fit(), clusters=np.minimum(np.arange(400), 99)), "count as 2 of")


def test_a_dummy_that_predicts_one_outcome_has_an_open_end():
    X, y = logit_sample()
    y[X[:, 2] == 1] = False
    y[np.flatnonzero(X[:, 2])[:2]] = True
    intervals = conf_int(fit(X, y), resamples=39)
    assert np.isinf(ends(intervals)).tolist() == [[False, False, True], [False] * 3]
    assert "no limit on one side of x2" in intervals.notes[0]
    assert intervals.test("x2 = -1e6").p_value == 1
    assert intervals.test("x2 = 1e6").p_value == 1 / 40


def test_a_reference_level_that_predicts_one_outcome_opens_the_intercept():
    X, y = logit_sample(600)
    level = np.arange(600) % 3
    y[level == 0] = True
    intervals = conf_int(
        fit(np.c_[X[:, 0], level == 1, level == 2], y, intercept=True), resamples=19
    )
    assert np.isinf(intervals.low).tolist() == [False, True, True, False]
    assert np.isinf(intervals.high).tolist() == [False, False, False, True]


def test_a_dummy_that_resamples_can_miss_does_not_look_precise():
    X, y = logit_sample()
    X[40:, 2] = 0
    result = fit(X, y)
    assert np.isfinite(ends(conf_int(result, resamples=19))).all()
    for settings, where in [
        ({"method": "subsampling"}, "rows of a subsample"),
        ({"clusters": np.arange(400) // 10}, "clusters of the sample"),
    ]:
        intervals = conf_int(result, resamples=19, **settings)
        assert ends(intervals)[:, 2].tolist() == [-np.inf, np.inf]
        assert f"Too few {where} vary in x2" in intervals.notes[0]
