import dataclasses
import pickle

import numpy as np
import pytest

from milp_score import InputError, Status, UnprovedWarning, conf_int, solve
from milp_score.inference import refits
from milp_score.inference.intervals import METHODS
from tests.cases import real_data
from tests.inference.designs import fit, logit_sample


def ends(intervals):
    return np.array([intervals.low, intervals.high])


def noted(intervals, words):
    return any(words in note for note in intervals.notes)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_is_seeded_and_of_a_sensible_width(method):
    result = fit()
    one, two = (conf_int(result, 0.9, method, 39, seed=3, n_jobs=k) for k in (1, 2))
    assert np.array_equal(ends(one), ends(two))
    assert one.unproved == 0
    assert one.low[0] == one.high[0] == 1
    lengths = (one.high - one.low)[one.free]
    assert ((lengths > 0.2) & (lengths < 4)).all()
    other_seed = conf_int(result, 0.9, method, 39, seed=4)
    assert not np.array_equal(ends(one), ends(other_seed))


def test_the_default_covers():
    covered = []
    for seed in range(100):
        intervals = conf_int(fit(*logit_sample(300, seed)), resamples=39, seed=seed, n_jobs=1)
        covered += list((intervals.low <= [1, 1, -1]) & (intervals.high >= [1, 1, -1]))[1:]
    assert 0.88 <= np.mean(covered) < 1


def test_frame_text_and_progress():
    reports = []
    intervals = conf_int(fit(intercept=True), resamples=39, progress=reports.append)
    frame = pickle.loads(pickle.dumps(intervals)).to_frame()
    assert list(frame.index) == ["x0", "x1", "x2", "intercept"]
    assert list(frame.columns) == ["estimate", "low", "high"]
    assert str(intervals).startswith("95% intervals: reshaped bootstrap, 39 resamples")
    assert (reports[-1].stage, reports[-1].share_done) == ("resampling", 1)


def test_units_and_the_sign_of_the_fixed_column_do_not_matter():
    X, y = logit_sample()
    result, units = fit(X, y), np.array([-1e-3, 1e6, 1])
    changed = fit(X * units, y, fix={0: (-1, 1)})
    assert changed.coef[0] == -1
    # The same point of the optimal cell, so that the comparison is exact.
    changed = dataclasses.replace(changed, coef=result.coef / units * 1e-3)
    plain, other = (conf_int(each, resamples=39) for each in (result, changed))
    assert ends(other) * units * 1e3 == pytest.approx(ends(plain), abs=5e-3)
    assert noted(other, "x0 is held at its estimate, -1")


def test_weights():
    X, y = logit_sample()
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    result = fit(X, y, weights=counts)

    def like(other, **settings):
        return ends(
            conf_int(dataclasses.replace(other, coef=result.coef), resamples=39, **settings)
        )

    repeated = fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert like(result, frequency_weights=True) == pytest.approx(like(repeated))
    used = counts > 0
    assert like(result) == pytest.approx(like(fit(X[used], y[used], weights=counts[used] / 8)))
    assert noted(conf_int(result, resamples=39), "sampling weight")
    with pytest.raises(InputError, match="whole numbers, but one weight is"):
        conf_int(fit(X, y, weights=counts / 8), frequency_weights=True)


@pytest.mark.parametrize("method", METHODS)
def test_bounds_cut_intervals_and_pin_coefficients(method):
    bounds = {1: (0, 1.1), 2: (-1, -1), "intercept": (0, 0)}
    intervals = conf_int(fit(intercept=True, bounds=bounds), method=method, resamples=39)
    assert intervals.free.tolist() == [False, True, False, False]
    assert intervals.high.tolist() == [1, 1.1, -1, 0]
    assert noted(intervals, "`bounds` cut the interval of x1")


def test_unproved_refits_and_fits_are_declared(monkeypatch):
    refit = refits.refit
    monkeypatch.setattr(refits, "refit", lambda *given: (refit(*given)[0], False))
    result = dataclasses.replace(fit(), status=Status.TIME_LIMIT)
    with pytest.warns(UnprovedWarning, match="19 of 19 resamples are not proved"):
        intervals = conf_int(result, method="subsampling", resamples=19)
    assert intervals.unproved == 19
    assert noted(intervals, "The fit is not proved optimal (time_limit)")


@pytest.mark.filterwarnings("error")
def test_a_search_stands_in_for_a_costly_proof():
    X, y = logit_sample(300)
    result = fit(np.c_[X, np.random.default_rng(1).normal(size=(300, 2))], y, intercept=True)
    searched, proved = (conf_int(result, resamples=19, prove=prove) for prove in (False, True))
    assert (searched.unproved, proved.unproved) == (19, 0)
    assert np.isclose(searched.draws, proved.draws, atol=0.02).all(axis=1).mean() > 0.9


@pytest.mark.parametrize("method", ["reshaped", "smoothed"])
def test_the_time_limit_keeps_what_is_finished(method):
    with pytest.warns(UnprovedWarning, match="finished before the time limit, too few"):
        intervals = conf_int(fit(), 0.99999, method, 1_000_000, time_limit=0.05)
    assert intervals.resamples < 1_000_000
    assert intervals.high.tolist() == [1, np.inf, np.inf]


def test_horowitz_data_with_a_discrete_covariate():
    X, y = real_data("horowitz")
    by_time = conf_int(fit(X, y, intercept=True, fix={"DOVTT": 1}), resamples=19)
    assert (by_time.resamples, by_time.unproved) == (19, 0)
    assert np.isfinite(ends(by_time)).all()
    # The cost's coefficient may be 0, so ratios to it cannot all be bounded.
    assert by_time.low[0] < 0 < by_time.high[0]
    by_cost = conf_int(fit(X, y, intercept=True, fix={"DCOST": 1}), resamples=19)
    assert 0 < by_cost.low[1] < by_cost.high[1] == np.inf
    assert noted(by_cost, "fix DOVTT at 1 instead")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"level": 95}, "`level` is 95"),
        ({"level": float("nan")}, "`level` is nan"),
        ({"method": "bootstrap"}, "ordinary bootstrap is inconsistent"),
        ({"method": "horowitz"}, "cover far too rarely; choose from reshaped"),
        ({"method": "subsampling", "prove": True}, "`prove` is for the reshaped"),
        ({"resamples": 10}, "`resamples` is 10.*at least 19"),
        ({"resamples": 10**9}, "at most 1,000,000"),
        ({"seed": -1}, "`seed` is -1"),
        ({"bandwidth": 0}, "`bandwidth` is 0"),
        ({"subsample_size": 50}, "method 'reshaped' has none"),
        ({"method": "subsampling", "subsample_size": 400}, "at most 200"),
    ],
)
def test_bad_options(settings, message):
    with pytest.raises(InputError, match=message):
        conf_int(fit(), **settings)


def test_fits_that_can_have_no_intervals():
    X, y = logit_sample(100)
    for result, message in [
        (fit(X, y, fix=None), "has no `fix`"),
        (fit(X, y, fix={2: -1}), "'x2', with 2 distinct values"),
        (fit(X[:, :1], y), "Every coefficient is fixed"),
        (fit(X[:25], y[:25]), "25 observations are too few"),
        (fit(np.c_[X, 1 - X[:, 2]], y, intercept=True), "'intercept' is a linear combination"),
        (fit(np.c_[X, 2 * X[:, 0]], y), "'x3' is a linear combination"),
        (dataclasses.replace(fit(X, y), problem=None), "holds no data"),
    ]:
        with pytest.raises(InputError, match=message):
            conf_int(result)


def test_intervals_say_whether_ctrl_c_ended_them():
    def press(_):
        raise KeyboardInterrupt

    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 2))
    result = solve(X, X.sum(axis=1) + rng.normal(size=100) > 0, fix={0: 1})
    assert not result.conf_int(resamples=19).interrupted
    with pytest.warns(UnprovedWarning, match="interruption"):
        assert result.conf_int(resamples=100_000, progress=press).interrupted


def test_preparing_counts_against_the_time_limit(monkeypatch):
    monkeypatch.setattr("milp_score.inference.methods.curvature_of", pytest.fail)
    with pytest.warns(UnprovedWarning, match="Only 0 of 500 resamples finished before the time"):
        intervals = conf_int(fit(), time_limit=1e-9)
    assert intervals.high.tolist() == [1, np.inf, np.inf]


@pytest.mark.parametrize(("values", "advised"), [(1, True), ((-1, 1), False)])
def test_both_signs_are_advised_only_where_one_was_imposed(values, advised):
    X, y = logit_sample()
    X = np.column_stack([np.random.default_rng(1).normal(size=len(X)), X[:, 0]])
    intervals = conf_int(fit(X, y, fix={0: values}, bounds=(-9, 9)), resamples=19)
    assert noted(intervals, "fix x1 at 1 instead")
    assert noted(intervals, "both signs") == advised


def test_a_column_named_intercept_keeps_its_own_interval():
    result = fit(*logit_sample(), intercept=True, feature_names=["a", "intercept", "b"])
    intervals = conf_int(result, resamples=19)
    assert intervals.names == ("a", "intercept", "b", "(intercept)")
    assert "(intercept)" in str(intervals.to_dict())
