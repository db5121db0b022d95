"""Pairs of nearly opposite rows close boxes sooner, and never one that holds a better fit."""

import numpy as np
import pytest

from milp_score import ProofRejected, solve, verify
from milp_score.engines.enumeration.cone_search import ConeSearch
from milp_score.engines.enumeration.incumbent import Incumbent
from milp_score.geometry.presolve import cones_of
from milp_score.model.inputs import make_problem
from milp_score.proof.sweeps import with_pairs
from tests.cases import pairing_always
from tests.conditioning import check_promise, planted_case, rebased_case
from tests.engines.enumeration.test_search import WORKERS, check_branchings, finished
from tests.proof.cases import middle_case, noisy, prove
from tests.proof.test_checker import worse


def survey(seed):
    """Return a noisy model with ties, dummies and perhaps weights or bounds."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(100, 400))
    age = rng.integers(20, 60, n)
    columns = age, age**2, rng.lognormal(size=n), rng.random(n) < 0.3, rng.poisson(1, n)
    X = np.column_stack([columns[j] for j in rng.permutation(5)[: rng.integers(3, 5)]])
    y = (X - X.mean(axis=0)) @ (1 / X.std(axis=0)) + 2 * rng.logistic(size=n) > 0
    weights = [None, rng.integers(1, 6, n), rng.lognormal(0, 2, n)][seed % 3]
    model = {"fix": {0: 1.0}, "bounds": (-3, 3)} if seed % 4 == 0 else {}
    return X, y, model | {"weights": weights, "intercept": True}


def least_count(cone, cutoff):
    goal = Incumbent(lambda: cutoff)
    return finished(ConeSearch(cone, WORKERS).by_boxes(goal, None), goal)


def check_survey(seed):
    X, y, model = survey(seed)
    problem = make_problem(X, y, **model)
    cone = next(cones_of(problem, problem.spec.always))
    least = least_count(cone, problem.heavy)
    with pairing_always():  # the lower cutoff leaves the search only the optimal cells to find
        assert least_count(cone, problem.heavy) == least_count(cone, least + 1) == least, seed


@pytest.mark.parametrize("seed", range(24))
def test_pairs_lose_no_optimum(seed):
    check_survey(seed)


@pytest.mark.usefixtures("paired")
def test_boxes_with_pairs_and_conflicts_agree():
    for seed in range(40):
        check_branchings(seed)


@pytest.mark.usefixtures("paired")
@pytest.mark.parametrize("seed", range(20))
def test_pairs_keep_the_promise_on_badly_conditioned_columns(seed, tmp_path):
    check_promise(rebased_case(seed), tmp_path / "proof", exact=True)
    check_promise(planted_case(seed), tmp_path / "proof", exact=False)


@pytest.mark.usefixtures("paired")
@pytest.mark.parametrize("case", [survey, middle_case])
@pytest.mark.parametrize("seed", range(12))
def test_a_proof_with_pairs_verifies(case, seed, tmp_path):
    X, y, model = case(seed)
    result, proof = prove(tmp_path / "proof", X, y, **model)
    checked = verify(X, y, proof, weights=model["weights"])
    assert (checked.status, checked.errors) == ("optimal", result.errors)


def test_pairs_cannot_prove_more_than_is_true(tmp_path):
    X, y = noisy(300, 5)
    plain = prove(tmp_path / "proof", X, y)[1]
    with pairing_always():
        proof = prove(tmp_path / "proof", X, y)[1]
    assert proof.bound == plain.bound
    assert len(proof.integers) > len(plain.integers)
    with pytest.raises(ProofRejected, match="a box is left open"):
        verify(X, y, worse(proof, X, y))


def test_the_checker_uses_no_count_twice():
    counts, named = np.array([5, 3, 4, 9]), [0, 1, 0, 1, 2, 0, 2, 2, 2, 3]
    packed = np.array([sum(row << (3 * k) for k, row in enumerate(named))])
    unused = np.zeros((2, 4), np.int64)
    rows, own, _ = with_pairs(packed, 5, np.array([2, 0, 1]), counts, unused)
    assert own[10:].tolist() == [3, 0, 2, 0, 0]  # a repeat, a row with itself, a decided row
    assert np.bincount(rows[:10], own[:10]).tolist() == [5, 3, 4, 0]
    assert not unused.any()


@pytest.mark.usefixtures("paired")
def test_threads_do_not_change_a_fit_with_pairs():
    X, y = noisy(600, 6, noise=3.0)
    assert np.array_equal(solve(X, y, n_jobs=1).coef, solve(X, y, n_jobs=2).coef)
