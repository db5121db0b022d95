"""What `solve` promises besides the optimum: its result, its endings and its refusals."""

import _thread
import pickle
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from milp_score import InputError, UnprovedWarning, generate, heuristics, solve
from tests.cases import recount

X, Y, _ = generate("dense", 120, 3, seed=1)


def test_the_result_describes_the_fit():
    result = solve(X, Y, intercept=True)
    assert (result.status, result.gap, result.engine) == ("optimal", 0, "enumerate")
    assert result.score == pytest.approx(np.mean(Y * np.sign(X @ result.coef + result.intercept)))
    assert result.support.tolist() == [0, 1, 2]
    assert result.heuristic_errors >= result.errors > 0
    assert 0 < result.heuristic_seconds <= result.seconds
    assert pickle.loads(pickle.dumps(result)).errors == result.errors


def test_labels_and_the_positive_one():
    words = np.where(Y > 0, "yes", "no")
    assert solve(X, words).labels == ("no", "yes")
    flipped = solve(X, words, positive="no")
    assert flipped.labels == ("yes", "no")
    assert flipped.coef @ solve(X, words).coef < -0.9


def test_columns_by_name():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    result = solve(frame, Y, fix={"b": 1}, bounds={"c": (-0.1, 0.1)}, sparsity=1, keep=["c"])
    assert result.coef[1] == 1
    assert abs(result.coef[2]) <= 0.1


def test_weights_act_as_copies():
    copies = np.random.default_rng(0).integers(0, 4, len(Y))
    expected = solve(np.repeat(X, copies, axis=0), np.repeat(Y, copies)).errors
    assert solve(X, Y, weights=copies).errors == expected
    assert solve(X, Y, weights=copies / 7).errors == pytest.approx(expected / 7)


def test_a_row_of_zeros_is_half_an_error():
    assert solve([[1.0], [-1.0], [0.0]], [1, -1, 1]).errors == 0.5
    assert solve(np.zeros((4, 2)), [1, -1, 1, 1]).errors == 2


def test_the_callers_arrays_are_left_alone():
    frozen = np.asfortranarray(X)
    frozen.flags.writeable = False
    assert solve(frozen, Y, intercept=True).errors == solve(X, Y, intercept=True).errors


@pytest.mark.parametrize("design", [("dense", 500, 7), ("mixed", 400, 7), ("sparse", 200, 60, 4)])
def test_threads_do_not_change_the_coefficients(design, monkeypatch):
    monkeypatch.setattr(heuristics, "warm_start", lambda *_: None)
    data, sparsity = generate(*design, seed=3), design[3] if len(design) > 3 else None
    fits = [solve(data.X, data.y, sparsity, n_jobs=n_jobs) for n_jobs in (1, 2, 5)]
    assert all(fit.status == "optimal" for fit in fits)
    assert all(np.array_equal(fit.coef, fits[0].coef) for fit in fits)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_time_limit_keeps_the_answer_and_a_bound(n_jobs):
    data, reports = generate("dense", 1000, 20, seed=1), []
    with pytest.warns(UnprovedWarning, match="not proved"):
        result = solve(data.X, data.y, time_limit=1.5, n_jobs=n_jobs, progress=reports.append)
    assert result.status == "time_limit"
    assert 0 <= result.lower_bound < result.errors == recount(result, data.X, data.y)
    assert reports[-1].errors >= result.errors


@pytest.mark.parametrize("sparsity", [None, 4])
def test_ctrl_c_keeps_the_answer_and_a_valid_bound(sparsity):
    data = (
        generate("dense", 1000, 9, seed=1) if sparsity is None else generate("sparse", 400, 300, 4)
    )

    def interrupt(report):
        if report.stage == "enumerate":
            _thread.interrupt_main()

    with pytest.warns(UnprovedWarning, match="interrupted"):
        result = solve(data.X, data.y, sparsity, progress=interrupt)
    assert result.status == "interrupted"
    assert result.lower_bound < result.errors == recount(result, data.X, data.y)


def test_every_bound_on_the_way_is_valid():
    data = generate("dense", 1000, 8, seed=2)
    result = solve(data.X, data.y)
    bounds = result.history[:, 2]
    assert len(set(bounds)) > 2
    assert (np.diff(bounds) >= 0).all()
    assert bounds.max() == result.errors


def test_a_hopeless_search_says_so():
    data, messages = generate("sparse", 300, 2000, 30), []

    def stop_when_told(report):
        if report.message:
            messages.append(report.message)
            raise KeyboardInterrupt

    with pytest.warns(UnprovedWarning):
        result = solve(data.X, data.y, sparsity=12, progress=stop_when_told)
    assert "out of reach" in messages[0]
    assert messages[0] in result.notes


def test_a_fit_is_silent_and_imports_little():
    code = (
        "import sys, milp_score; milp_score.solve([[1, 2], [2, 1], [3, 3]], [0, 1, 0]);"
        "assert not {'pyomo', 'pandas', 'sklearn', 'matplotlib'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def with_entry(array, value):
    changed = np.array(array, dtype=float)
    changed.flat[4] = value
    return changed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": with_entry(X, np.nan)}, "nan in row 1 (counting from 0), column 'x1'"),
        ({"X": with_entry(X, np.inf)}, "inf in row 1"),
        ({"X": X[:0], "y": Y[:0]}, "has shape (0, 3)"),
        ({"X": [["a"]] * len(Y)}, "code text as numbers"),
        ({"X": np.broadcast_to(0.0, (10**8, 10**3))}, "the limits are"),
        ({"y": Y[1:]}, "`y` has shape (119,) but `X` has 120 rows"),
        ({"y": np.ones(len(Y))}, "one class only"),
        ({"y": with_entry(Y, 2)}, "3 classes"),
        ({"y": with_entry(Y, np.nan)}, "`y` is nan in row 4"),
        ({"positive": 7}, "`positive` is 7"),
        ({"weights": with_entry(Y**2, -1)}, "`weights` is -1.0 in row 4"),
        ({"weights": 0 * Y}, "all zero"),
        ({"sparsity": -1}, "`sparsity` is -1"),
        ({"sparsity": 1.5}, "`sparsity` is 1.5"),
        ({"sparsity": 0}, "the model is empty"),
        ({"keep": [3]}, "`keep` names column 3"),
        ({"groups": [[0, 1], [1, 2]]}, "in two `groups`"),
        ({"groups": [[0, 1]], "keep": [0], "sparsity": 1}, "keep the whole group"),
        ({"bounds": (-1, 1)}, "`bounds` needs `fix`"),
        ({"fix": {0: 0}}, "sets no scale"),
        ({"fix": {"z": 1}}, "'z', which is no column"),
        ({"fix": {0: 1}, "bounds": (2, 1)}, "holds no number"),
        ({"fix": {0: 1}, "bounds": {0: (2, 3)}}, "outside its `bounds`"),
        ({"fix": {0: 1}, "bounds": (-1e308, 1e308)}, "give None for an open end"),
        ({"X": np.ones((120, 1001)), "fix": {0: 1}}, "at most 1,000 coefficients"),
        ({"method": "fast"}, "`method` is 'fast'"),
        ({"method": "heuristic", "proof": "a.proof"}, "does not work with method"),
        ({"time_limit": 0}, "`time_limit` is 0"),
        ({"n_jobs": 0}, "`n_jobs` is 0"),
        ({"seed": -1}, "`seed` is -1"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=re.escape(message)):
        solve(**{"X": X, "y": Y} | arguments)
