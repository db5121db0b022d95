import numpy as np
import pytest

from milp_score.heuristics import stumps as module
from milp_score.heuristics.stumps import boost, make_bins, stop_early


def data(seed, n=60, p=5):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    return X, np.sign(X.sum(axis=1) + rng.standard_normal(n)), rng.uniform(0.5, 2, n)


def textbook_boost(X, y, weights, rounds, penalty):
    """Algorithm 2, by trying every stump."""
    weights, used, chosen = weights / weights.sum(), set(), []
    for _ in range(rounds):
        _, error, j, cut, sign = min(
            (error + penalty * (j not in used), error, j, cut, sign)
            for j in range(X.shape[1])
            for cut in np.unique(X[:, j])[:-1]
            for sign in (-1, 1)
            for error in [weights @ (np.where(X[:, j] > cut, sign, -sign) != y)]
        )
        vote = sign * 0.5 * np.log((1 - error) / error)
        weights = weights * np.exp(-y * np.where(X[:, j] > cut, vote, -vote))
        weights /= weights.sum()
        used.add(j)
        chosen.append((j, cut, vote))
    return np.array(chosen).T


@pytest.mark.parametrize(("n", "p", "penalty"), [(60, 5, 0), (60, 7, 0.08), (300, 2, 0), (9, 1, 0)])
def test_boosting_is_the_textbook_algorithm(n, p, penalty):
    X, y, weights = data(1, n, p)
    stumps = boost(make_bins(X, n), y, weights, 12, penalty)
    columns, cuts, votes = textbook_boost(X, y, weights, 12, penalty)
    assert stumps.columns.tolist() == columns.tolist()
    assert stumps.thresholds.tolist() == cuts.tolist()
    assert stumps.votes == pytest.approx(votes)


def test_blocks_and_split_calls_change_nothing(monkeypatch):
    X, y, weights = data(2)

    def everything():
        stumps = boost(make_bins(X, 16), y, weights, 20, 0.02)
        slopes, constant = stumps.linear_fit(X, weights)
        return [*stumps.votes, *slopes, constant, *stumps.errors_by_round(X, y, weights)]

    whole = everything()
    monkeypatch.setattr(module, "_BLOCK_ENTRIES", 50)
    monkeypatch.setattr(module, "_WORK_PER_CALL", 1000)
    assert everything() == pytest.approx(whole)


def test_linear_fit_regresses_each_columns_votes_on_that_column():
    X, y, weights = data(3)
    stumps = boost(make_bins(X, 60), y, weights, 40)
    cast = np.where(X[:, stumps.columns] > stumps.thresholds, stumps.votes, -stumps.votes)
    shares = [cast[:, stumps.columns == j].sum(axis=1) for j in range(5)]
    lines = np.array([np.polyfit(X[:, j], shares[j], 1, w=weights**0.5) for j in range(5)])
    slopes, constant = stumps.linear_fit(X, weights)
    assert slopes == pytest.approx(lines[:, 0])
    assert constant == pytest.approx(lines[:, 1].sum())
    assert stumps.errors_by_round(X, y, weights)[-1] == pytest.approx(
        weights @ (np.sign(cast.sum(axis=1)) != y)
    )


def test_boosting_ends_at_a_perfect_stump_and_without_any():
    y, ones = np.array([-1.0, -1, 1, 1]), np.ones(4)
    assert len(boost(make_bins(np.arange(4.0)[:, None], 4), y, ones, 9).votes) == 1
    assert len(boost(make_bins(np.ones((4, 2)), 4), y, ones, 9).votes) == 0


def test_many_rounds_on_few_rows_stay_finite():
    X, y, weights = data(4, n=12, p=3)
    assert np.isfinite(boost(make_bins(X, 12), y, weights, 2000).votes).all()


def test_stopping_rules():
    errors = np.array([9.0, 7, 7, 8, 4, 5])
    assert (stop_early(errors, "first_rise"), stop_early(errors, "minimum")) == (3, 5)
    assert stop_early(errors[:3], "first_rise") == 3
