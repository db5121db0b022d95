import json

import numpy as np

from milp_score import generate
from milp_score.cli import main
from milp_score.io import read_instance


def test_the_file_holds_what_python_generates(tmp_path, capsys):
    path = str(tmp_path / "a.npz")
    flags = ["--design", "margin", "--n", "40", "--p", "6", "--sparsity", "2", "--alpha", "2"]
    assert main(["generate", path, *flags, "--seed", "3", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["alpha"] == 2
    saved, drawn = read_instance(path), generate("margin", 40, 6, 2, alpha=2, seed=3)
    assert (saved.sparsity, saved.intercept) == (2, False)
    for name in drawn._fields:
        np.testing.assert_array_equal(getattr(saved, name), getattr(drawn, name))


def test_a_bad_setting_names_its_flag_and_writes_nothing(tmp_path, capsys):
    assert main(["generate", str(tmp_path / "a.npz"), "--alpha", "2"]) == 2
    assert "has no --alpha" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_other_data_are_replaced_only_on_request(tmp_path, capsys):
    path = tmp_path / "a.npz"
    assert main(["generate", str(path)]) == main(["generate", str(path)]) == 0
    first = path.read_bytes()
    assert main(["generate", str(path), "--seed", "1"]) == 2
    assert "add --overwrite" in capsys.readouterr().err
    assert path.read_bytes() == first
    assert main(["generate", str(path), "--seed", "1", "--overwrite"]) == 0
    assert path.read_bytes() != first
