import pickle

import numpy as np
import pandas as pd
import pytest

from milp_score import InputError
from milp_score.io import read_instance, write_instance

X, Y = np.float32([[0.1, 1], [0.2, -1], [0.3, 2]]), np.array([0, 1, 1])


def test_plain_savez_is_an_instance_without_intercept(tmp_path):
    np.savez(tmp_path / "a.npz", X=X, y=Y)
    instance = read_instance(tmp_path / "a.npz")
    assert (instance.feature_names, instance.intercept) == (("x0", "x1"), False)
    assert instance.X.dtype == np.float32
    assert read_instance(tmp_path / "a.npz", intercept=True).intercept


def test_round_trip(tmp_path):
    frame, labels = pd.DataFrame(X, columns=["é", "b"]), pd.Series(["no", "yes", "yes"])
    extras = {"weights": [1, 2, 3], "sparsity": 1, "intercept": True, "beta_true": [1, 0]}
    write_instance(tmp_path / "a.npz", frame, labels, **extras)
    instance = read_instance(tmp_path / "a.npz")
    assert (instance.feature_names, instance.y.tolist()) == (("é", "b"), labels.tolist())
    assert {key: np.asarray(getattr(instance, key)).tolist() for key in extras} == extras


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"X": X}, "no array named 'y'"),
        ({"x": X, "y": Y}, r"no array named 'X' \(it has x, y\)"),
        ({"X": X.astype(object), "y": Y}, "pickled"),
        ({"X": X, "y": Y, "version": 2}, "version 2"),
        ({"X": X, "y": Y, "sparsity": 1.5}, "one whole number"),
    ],
)
def test_bad_arrays(tmp_path, arrays, cause):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(InputError, match=cause):
        read_instance(tmp_path / "a.npz")


def test_damaged_files(tmp_path):
    path = tmp_path / "a.npz"
    np.savez(path, X=X, y=Y)
    whole = path.read_bytes()
    for content, cause in [(whole[:200], "complete"), (pickle.dumps(X), "type"), (b"", "empty")]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=cause):
            read_instance(path)


def test_table_options_are_not_ignored(tmp_path):
    np.savez(tmp_path / "a.npz", X=X, y=Y)
    with pytest.raises(InputError, match="`formula` is for tables"):
        read_instance(tmp_path / "a.npz", formula="y ~ x0")
