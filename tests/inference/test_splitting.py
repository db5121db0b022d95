import numpy as np
import pytest

from milp_score import InputError, conf_int, split_conf_int
from tests.inference.designs import fit, logit_sample


def sparse_data():
    X, y = logit_sample(500)
    noise = np.random.default_rng(5).normal(size=(500, 2))
    return np.column_stack([noise[:, 0], X[:, :2], noise[:, 1]]), y


MODEL = {"sparsity": 1, "fix": {1: (-1, 1)}, "intercept": True, "bounds": (-9, 9)}


def test_selection_and_inference_share_no_rows():
    X, y = sparse_data()
    split = split_conf_int(fit(X, y, **MODEL), share=0.4, resamples=39)
    others = np.setdiff1d(np.arange(500), split.held_out)
    assert len(others) == 200
    assert np.array_equal(split.selection.problem.X, X[others])
    assert np.array_equal(split.fit.problem.X, X[split.held_out][:, [1, 2]])
    assert split.columns == (1, 2)
    assert split.intervals.names == ("x1", "x2", "intercept")
    assert np.array_equal(split.intervals.high, conf_int(split.fit, resamples=39).high)
    assert "selected on 200 rows" in split.intervals.notes[0]


def test_refusals():
    sparse = fit(*sparse_data(), **MODEL)
    with pytest.raises(InputError, match=r"selected on these data.*split_conf_int"):
        conf_int(sparse)
    with pytest.raises(InputError, match="`share` is 1"):
        split_conf_int(sparse, share=1)
    with pytest.raises(InputError, match="lacks an outcome"):
        split_conf_int(sparse, share=0.001)
    with pytest.raises(InputError, match="no `sparsity`"):
        split_conf_int(fit())
