import io
import json
import re
import sys

import pandas as pd
import pytest

from milp_score import generate
from milp_score.cli import main


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    main(["generate", "a.npz", "--n", "60", "--p", "3"])
    X, y, _ = generate("dense", 50, 2)
    pd.DataFrame({"u": X[:, 0], "v": X[:, 1], "y": y}).to_csv("=b.csv", index=False)
    capsys.readouterr()


def test_json_has_a_row_per_file_and_method(capsys):
    assert main(["compare", "a.npz", "=b.csv", "--methods", "logistic", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["rows"]
    assert [(row["file"], row["method"], row["distance"] is None) for row in rows] == [
        ("a.npz", "exact", False),
        ("a.npz", "logistic", False),
        ("=b.csv", "exact", True),
        ("=b.csv", "logistic", True),
    ]
    assert rows[1]["gap"] == rows[1]["errors"] - rows[0]["errors"]


def test_a_talkative_function_of_the_user_joins_the_csv(tmp_path, capsys):
    (tmp_path / "my_rival.py").write_text("def fit(X, y):\n    print('hello')\n    return y @ X\n")
    assert main(["compare", "=b.csv", "--methods", "my_rival:fit", "--csv"]) == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert list(table["method"]) == ["exact", "my_rival:fit"]
    assert set(table["file"]) == {"'=b.csv"}


def test_the_table_shows_a_range_without_a_proof(capsys):
    main(["generate", "hard.npz", "--n", "600", "--p", "25"])
    assert main(["compare", "hard.npz", "--methods", "logistic", "--time-limit", "0.05"]) == 0
    out = capsys.readouterr().out
    assert re.search(r"exact +time_limit +\d+ +\d+ to \d+", out)
    assert "not proved" in out


def test_failures_show_in_the_exit_code(capsys):
    assert main(["compare", "a.npz", "--methods", "math:sqrt"]) == 1
    assert "math:sqrt: TypeError" in capsys.readouterr().out
    assert main(["compare", "a.npz", "absent.npz"]) == 2
    assert "absent.npz does not exist" in capsys.readouterr().err


def test_coefficients_are_printed_by_name_and_follow_the_note_in_csv(capsys):
    assert main(["compare", "=b.csv", "--methods", "logistic", "--fix", "u=1"]) == 0
    assert re.search(r"coefficient +exact +logistic\n +u +1 +1\n +v ", capsys.readouterr().out)
    assert main(["compare", "=b.csv", "a.npz", "--methods", "exact", "--csv"]) == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out)).loc[:, "note":]
    assert list(table.iloc[1].dropna().index) == ["coef_x0", "coef_x1", "coef_x2"]
