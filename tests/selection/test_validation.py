import numpy as np
import pytest

from milp_score import InputError, cross_validate, solve, sparsity_path
from milp_score.selection import validation
from tests.cases import recount


@pytest.fixture
def data():
    rng = np.random.default_rng(1)
    X = rng.standard_normal((150, 6))
    return X, X[:, 1] - X[:, 4] + 0.3 * rng.standard_normal(150) > 0


def test_finds_the_true_size_with_stratified_folds(data):
    X, y = data
    found = cross_validate(X, y, 3)
    assert (found.status, found.sparsity_one_se, found.folds_done) == ("optimal", 2, 5)
    assert found.sparsity == found.to_frame()["error_rate"].idxmin()
    assert found.fit.errors == solve(X, y, found.sparsity).errors
    assert np.ptp(np.bincount(found.fold_of_row[y])) <= 1
    assert (cross_validate(X, y, 3, n_jobs=1).error_rate == found.error_rate).all()


def test_given_folds_and_weights_match_a_count_by_hand(data):
    X, y = data
    labels, weights = np.array(list("abc") * 50), np.arange(150) % 4
    errors = np.zeros(2)
    for held in (labels == label for label in "abc"):
        fits = sparsity_path(X[~held], y[~held], 2, weights=weights[~held], keep=[0]).fits
        errors += [recount(fit, X[held], y[held], weights[held]) for fit in fits.values()]
    found = cross_validate(X, y, 2, labels, weights=weights, keep=[0])
    assert found.error_rate == pytest.approx(errors / weights.sum())


def test_folds_keep_clusters_whole(data):
    person = np.random.default_rng(0).integers(40, size=150)
    found = cross_validate(*data, 1, folds=4, clusters=person)
    assert len(set(zip(person, found.fold_of_row, strict=True))) == len(set(person))
    assert set(found.fold_of_row) == {0, 1, 2, 3}
    assert f"taking {len(set(person))} clusters as independent" in str(found)
    with pytest.raises(InputError, match="splits a cluster"):
        cross_validate(*data, 1, folds=np.arange(150) % 3, clusters=person)
    with pytest.raises(InputError, match="only 3 clusters"):
        cross_validate(*data, 1, clusters=person % 3)


def test_counts_the_fits_without_a_proof(data):
    found = cross_validate(*data, 1, folds=2, method="heuristic")
    assert (found.status, found.unproved.tolist()) == ("heuristic", [2])


@pytest.mark.filterwarnings("ignore::milp_score.UnprovedWarning")
def test_ctrl_c_keeps_the_finished_folds(data, monkeypatch):
    trace, presses = validation.trace, iter([False, False, True])

    def pressing(budget):
        budget.deadline.interrupted = next(presses)
        return trace(budget)

    monkeypatch.setattr(validation, "trace", pressing)
    found = cross_validate(*data, 2)
    assert (found.status, found.folds_done, found.sparsity) == ("interrupted", 2, 2)


@pytest.mark.parametrize(
    ("folds", "message"),
    [(1, "at least 2"), (151, "only 150 rows"), ([0, 1], "one label per row"), ([0] * 150, "only")],
)
def test_refuses_bad_folds(data, folds, message):
    with pytest.raises(InputError, match=message):
        cross_validate(*data, 2, folds)


def test_the_constant_rule_is_held_out_too():
    X, y = np.arange(12.0)[:, None], np.array([1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 1, 1])
    found = cross_validate(X, y, 1, np.arange(12) // 6)  # each half has the other majority
    assert found.constant_rate == 9 / 12
    assert "constant rule's held-out error rate is 0.7500" in str(found)
    assert "The constant rule makes 5 errors." in str(sparsity_path(X, y, 1))
