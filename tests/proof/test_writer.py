"""Every proof that `solve` writes verifies, and shows what the result says."""

import numpy as np
import pytest

from milp_score import heuristics, verify
from milp_score.base.deadline import OutOfTime
from milp_score.runtime.run import Run
from tests.cases import real_data, small_case
from tests.proof.cases import middle_case, noisy, prove


def assert_verifies(path, X, y, **model):
    result, _ = prove(path, X, y, **model)
    checked = verify(X, y, path, weights=model.get("weights"))
    assert (checked.status, checked.errors) == (result.status, result.errors)
    assert checked.lower_bound == result.lower_bound
    assert checked.coefficients.tolist() == result.coefficients.tolist()
    return checked


@pytest.fixture(params=["warm", "cold"])
def start(request, monkeypatch):
    """From a cold start, the cutoff falls while the proof is being recorded."""
    if request.param == "cold":
        monkeypatch.setattr(heuristics, "warm_start", lambda *_: None)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(("method", "cases"), [("auto", 100), ("milp", 15)])
def test_small_degenerate_problems(tmp_path, start, method, cases, sparse):
    for seed in range(cases):
        X, y, model = small_case(seed, sparse)
        assert assert_verifies(tmp_path / "p", X, y, **model, method=method).status == "optimal"


def test_middle_sized_problems(tmp_path, start):
    for seed in range(42):
        X, y, model = middle_case(seed)
        assert assert_verifies(tmp_path / "p", X, y, **model, n_jobs=2).status == "optimal"


@pytest.mark.parametrize(
    ("name", "errors"),
    [("horowitz", 77), ("haberman", 66), ("caesarian", 18), ("cryotherapy", 4)],
)
def test_real_data(tmp_path, name, errors):
    checked = assert_verifies(tmp_path / "p", *real_data(name), intercept=True)
    assert (checked.status, checked.errors) == ("optimal", errors)


@pytest.mark.parametrize(("p", "sparsity"), [(12, None), (16, 5)])
@pytest.mark.parametrize(
    ("stop", "status"), [(OutOfTime, "time_limit"), (KeyboardInterrupt, "interrupted")]
)
def test_the_bound_of_an_unfinished_run(tmp_path, monkeypatch, p, sparsity, stop, status):
    def poll(run):
        if run.dual_bound > 0:
            raise stop

    monkeypatch.setattr(Run, "poll", poll)
    checked = assert_verifies(tmp_path / "p", *noisy(300, p, noise=2), sparsity=sparsity)
    assert checked.status == status
    assert 0 < checked.lower_bound < checked.errors


def test_a_run_that_ends_before_any_bound(tmp_path):
    checked = assert_verifies(tmp_path / "p", *noisy(300, 12), time_limit=1e-6)
    assert (checked.status, checked.lower_bound) == ("time_limit", 0)


def test_a_resumed_run_still_writes_a_whole_proof(tmp_path):
    for _ in range(2):
        checked = assert_verifies(tmp_path / "p", *noisy(100, 4), checkpoint=tmp_path / "c")
        assert checked.status == "optimal"


def test_single_precision_and_the_other_positive_label(tmp_path):
    X, y = noisy(80, 3)
    checked = assert_verifies(tmp_path / "p", X.round(2).astype(np.float32), y, positive=-1)
    assert (checked.status, checked.labels) == ("optimal", (1, -1))
