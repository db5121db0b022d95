"""The forecast of a proof's time, and the schedule that neither it nor the limit may change."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.instances import draw
from milp_score import UnprovedWarning, load_result, solve
from milp_score.base.deadline import Deadline
from milp_score.engines.enumeration import forecast, schedule
from milp_score.engines.enumeration.incumbent import Incumbent
from milp_score.engines.enumeration.search import Search
from milp_score.runtime.pool import Workers

X, Y, _ = draw(1000, 9)


@pytest.fixture
def stopped(monkeypatch):
    """Return a function that fits for some steps, on a clock that moves only with those."""
    account, now = schedule.Scheduler.account, [0.0]
    monkeypatch.setattr(Deadline, "seconds", property(lambda _: now[0]))

    def fit(steps, tick, X=X, y=Y, **options):
        def account_and_tick(scheduler, work):
            now[0] += tick
            account(scheduler, work)

        now[0] = 0.0
        monkeypatch.setattr(schedule.Scheduler, "account", account_and_tick)
        with pytest.warns(UnprovedWarning):
            return solve(X, y, time_limit=steps * tick, n_jobs=1, **options)

    return fit


@pytest.mark.parametrize("dummies", [0, 2])
def test_the_sample_estimates_the_work_left(dummies):
    X, y, _ = draw(2000, 7)
    X[:, :dummies] = X[:, :dummies] > 0
    best = solve(X, y)
    search = Search(best.problem, Workers(1, lambda: None), lambda: best.coef)
    steps = search.everything(Incumbent(lambda: 2 * int(best.errors)))
    assert sum(itertools.islice(steps, 3)) > 0
    boxes, rng = search.led_by_boxes.open_boxes, np.random.default_rng(0)
    samples = [forecast.sampled_work(boxes, rng, lambda: None) for _ in range(3)]
    assert 1 / 3 < np.median(samples) / sum(steps) < 3


def test_thinning_keeps_the_expected_number_of_boxes():
    rng = np.random.default_rng(0)
    copies, below = np.ones(100), np.geomspace(1, 1000, 100)
    draws = [forecast._thinned(copies, below, 40, rng) for _ in range(500)]
    assert max(len(kept) for kept, _ in draws) <= 41
    assert np.mean([(1 / chances).sum() for _, chances in draws]) == pytest.approx(100, rel=0.05)


def test_a_longer_run_repeats_a_shorter_one(stopped):
    short, same_work, longer = stopped(80, 1e-6), stopped(80, 1.0), stopped(120, 1e-3)
    assert short.lower_bound > 0
    bounds = [np.unique(fit.history[:, 2]).tolist() for fit in (short, same_work, longer)]
    assert bounds[0] == bounds[1] == bounds[2][: len(bounds[0])]
    assert short.seconds_needed is None
    assert same_work.seconds_needed > same_work.seconds


def test_a_wild_forecast_changes_nothing_else(stopped, monkeypatch):
    fits = []
    for work in (0.0, 1e300):
        monkeypatch.setattr(forecast, "sampled_work", lambda *_, work=work: work)
        fits.append(stopped(60, 1.0))
    assert fits[0].history.tolist() == fits[1].history.tolist()
    assert [fit.seconds_needed for fit in fits] == [60, 1e18]


@pytest.mark.parametrize(("columns", "sparsity"), [(9, None), (200, 4)])
def test_progress_carries_the_forecast(stopped, columns, sparsity):
    reports, (X, y, _) = [], draw(1000, columns, sparsity)
    fit = stopped(60, 1.0, X, y, sparsity=sparsity, progress=reports.append)
    assert reports[-1].seconds + reports[-1].seconds_left == pytest.approx(fit.seconds_needed)
    assert fit.seconds_needed > 2 * fit.seconds


def test_restarts_are_independent_of_the_best_fit(stopped, monkeypatch):
    monkeypatch.setattr(schedule, "_RESTART_WORK", 100_000)
    monkeypatch.setattr(schedule, "_SETTLING_WORK", 0)
    fit = stopped(70, 1.0, *draw(2000, 7, noise=20)[:2])
    assert len(fit.restart_errors) == 8
    assert fit.errors <= min(fit.restart_errors) < max(fit.restart_errors)


@pytest.mark.parametrize(
    ("seconds", "advice"),
    [
        (43.21, "43.0 s in all; run it again with a time limit of 180 s"),
        (36_000, "10 h in all; run it with a checkpoint"),
        (1e9, "years in all; report this fit with its bound"),
    ],
)
def test_the_summary_advises_and_a_saved_result_does_too(stopped, tmp_path, seconds, advice):
    fit = stopped(2, 1.0)
    fit = replace(fit, forecast=seconds, restart_errors=(fit.errors, 500.0, fit.errors))
    fit.save(tmp_path / "fit.json")
    loaded = load_result(tmp_path / "fit.json")
    assert (loaded.seconds_needed, loaded.restart_errors) == (seconds, fit.restart_errors)
    text = " ".join(str(loaded.summary()).split())
    assert advice in text
    assert "2 of 3 independent restarts did as well as this fit; the worst made 500" in text


def test_a_proved_fit_needed_its_own_time():
    fit = solve(X[:, :3], Y)
    assert fit.seconds_needed == fit.seconds
    assert "needs roughly" not in str(fit.summary())


def test_fixed_effects_are_not_taken_for_hopeless(stopped):
    X, y, _ = draw(3000, 4, noise=2)
    fit = stopped(40, 1.0, np.hstack([X, np.eye(30)[np.arange(3000) % 30]]), y)
    assert schedule.OUT_OF_REACH not in fit.notes
    assert fit.seconds_needed is None
