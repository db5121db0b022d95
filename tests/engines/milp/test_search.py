import subprocess
import threading

import highspy
import numpy as np
import pytest

from milp_score import InputError, Status, solve
from milp_score.base.deadline import OutOfTime
from milp_score.engines.milp import dense, highs, sparse
from milp_score.engines.milp.boxes import View
from milp_score.engines.milp.search import Milp
from tests.cases import real_data, small_case
from tests.engines.milp.helpers import new_run, noisy, optimum
from tests.oracle import fewest_errors


@pytest.fixture
def divide_everything(monkeypatch):
    """Send small cases down the paths that only large ones take."""
    for name in ("_FEW_ROWS", "_SOME_ROWS", "_WHOLE_CUBE_NODES"):
        monkeypatch.setattr(dense, name, 0)
    monkeypatch.setattr(sparse, "_WHOLE_CUBE_ENTRIES", 0)


@pytest.fixture
def incumbents(monkeypatch):
    """Collect, for each run of HiGHS that is given a start, the objectives that it accepts."""
    runs, set_solution = [], highspy.Highs.setSolution

    def spy(solver, *start):
        runs.append(seen := [])
        solver.cbMipImprovingSolution.subscribe(
            lambda event: seen.append(event.data_out.objective_function_value)
        )
        return set_solution(solver, *start)

    monkeypatch.setattr(highspy.Highs, "setSolution", spy)
    return runs


@pytest.mark.parametrize("is_sparse", [False, True])
def test_agrees_with_brute_force(is_sparse):
    for seed in [*range(60), 459]:
        X, y, model = small_case(seed, is_sparse)
        assert optimum(X, y, **model) == pytest.approx(fewest_errors(X, y, **model)), seed


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.usefixtures("divide_everything")
def test_faces_and_boxes_agree_with_brute_force(is_sparse):
    for seed in range(60, 100):
        X, y, model = small_case(seed, is_sparse)
        assert optimum(X, y, **model) == pytest.approx(fewest_errors(X, y, **model)), seed


@pytest.mark.parametrize("sparsity", [None, 1, 2])
def test_dummies_without_intercept_and_more_columns_than_rows(sparsity):
    rng = np.random.default_rng(3)
    X, y = (rng.random((7, 9)) < 0.25).astype(float), np.resize([1, -1], 7)
    X[6] = X[1]
    assert optimum(X, y, sparsity=sparsity) == fewest_errors(X, y, sparsity)


def test_rows_that_share_a_flat_are_solved_in_its_dimension(monkeypatch):
    rng = np.random.default_rng(1)
    X = np.column_stack([rng.standard_normal((180, 3)), np.arange(180) < 20])
    y = np.where(X[:, 3] > 0, 1, rng.choice([-1, 1], 180))
    frames, flattened = [], View.flattened
    monkeypatch.setattr(View, "flattened", lambda *a: frames.append(flattened(*a)) or frames[-1])
    # A large enough coefficient on the dummy gets its rows right and leaves the others alone.
    assert optimum(X, y) == solve(X[20:, :3], y[20:], method="enumerate").errors
    assert any(frames)


def test_a_cell_far_thinner_than_the_solvers_tolerance_is_found():
    X = np.array([[1.0], [1 + 1e-7], [0.0], [-1.0], [2.0], [3.0]])
    assert optimum(X, [0, 1, 0, 0, 1, 1], intercept=True) == 0


def test_rows_that_cross_by_less_than_the_solvers_tolerance_cost_an_error():
    X = np.array([[1.0], [1 + 1e-7], [0.0], [-1.0], [2.0], [3.0]])
    assert optimum(X, [1, 0, 0, 0, 1, 1], intercept=True) == 1


@pytest.mark.parametrize("sparsity", [None, 2])
@pytest.mark.parametrize("spread", [1e-7, 1.0, 20.0])
def test_fractional_weights_are_right_to_the_tolerance(sparsity, spread):
    for seed in range(4):
        X, y = noisy(14, 3, seed, noise=2)
        weights = np.exp(spread * np.random.default_rng(seed).random(14))
        expected = fewest_errors(X, y, sparsity, weights=weights)
        found = optimum(X, y, sparsity=sparsity, weights=weights)
        assert found == pytest.approx(float(expected), rel=0, abs=1e-9 * weights.sum())


@pytest.mark.parametrize(("shape", "sparsity"), [((60, 7), None), ((40, 6), 2)])
def test_highs_accepts_the_warm_start(shape, sparsity, incumbents):
    X, y = noisy(*shape, noise=2)
    start = solve(X, y, sparsity, method="enumerate")
    run = new_run(X, y, sparsity=sparsity)
    run.offer(start.coef)
    Milp(run).search()
    assert run.dual_bound == run.errors == 2 * start.errors
    # With its heuristics off, HiGHS could not have the optimum as its first solution otherwise.
    assert incumbents[0][0] == pytest.approx(run.errors)


@pytest.mark.parametrize(("shape", "sparsity"), [((120, 4), None), ((50, 8), 2)])
def test_the_answer_does_not_depend_on_threads(shape, sparsity):
    X, y = noisy(*shape)
    runs = [new_run(X, y, n_jobs, sparsity=sparsity) for n_jobs in (1, 3)]
    for run in runs:
        Milp(run).search()
    np.testing.assert_array_equal(runs[0].incumbent, runs[1].incumbent)
    assert runs[0].dual_bound == 2 * solve(X, y, sparsity, method="enumerate").errors


@pytest.mark.parametrize("ending", [OutOfTime, KeyboardInterrupt])
def test_stopping_keeps_the_bound_and_ends_the_workers(ending):
    X, y = noisy(300, 12, noise=1)

    def stop_once_there_is_a_bound(progress):
        if progress.lower_bound > 0:
            raise ending

    run = new_run(X, y, 2, progress=stop_once_there_is_a_bound)
    with pytest.raises(ending):
        Milp(run).search()
    assert 0 < run.dual_bound < run.errors
    for thread in threading.enumerate():
        if thread.name.startswith("milp-score"):
            thread.join()  # the model would take hours


@pytest.mark.parametrize("sparsity", [None, 2])
def test_a_solver_that_fails_gives_no_false_bound(monkeypatch, sparsity):
    monkeypatch.setattr(highspy.Highs, "run", lambda _: highspy.HighsStatus.kError)
    X, y = noisy(20, 3, noise=2)
    run = new_run(X, y, sparsity=sparsity)
    Milp(run).search()
    assert run.dual_bound <= 2 * fewest_errors(X, y, sparsity)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_child_process_gives_the_same_optimum(monkeypatch, seed):
    monkeypatch.setattr(highs, "_LARGE_ENTRIES", 0)
    X, y = noisy(12, 4, seed, noise=2)
    assert optimum(X, y, sparsity=2) == fewest_errors(X, y, 2)


def test_stopping_ends_a_child_process(monkeypatch):
    children, popen = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: children.append(popen(*a, **k)) or children[-1]
    )

    def stop_once_there_is_a_child(_):
        if children:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Milp(new_run(*noisy(400, 100), progress=stop_once_there_is_a_child, sparsity=5)).search()
    assert children[0].wait() != 0


def test_proves_caesarian_silently(capfd):
    result = solve(*real_data("caesarian"), intercept=True, method="milp")
    assert (result.status, result.errors, result.engine) == (Status.OPTIMAL, 18, "milp")
    assert capfd.readouterr() == ("", "")


def test_refuses_a_model_too_large_to_build():
    run = new_run(*noisy(1000, 1001), sparsity=2)
    with pytest.raises(InputError, match=r"1,000 by 1,001.*method 'auto'"):
        Milp(run).search()
