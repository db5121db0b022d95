import json

import numpy as np
import pandas as pd
import pytest

from milp_score import load_result
from milp_score.cli import main


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    X, beta = rng.standard_normal((90, 5)), np.array([0, 1.0, 0, -1, 0])
    y = np.sign(X @ beta + 0.2 * rng.standard_normal(90))
    np.savez("a.npz", X=X, y=y, sparsity=2, beta_true=beta)
    kind = rng.choice(list("uvw"), 90)
    frame = {"a\x1b": X[:, 0], "b": X[:, 1], "kind": kind, "y": X[:, 1] + 3 * (kind == "v") > 1}
    pd.DataFrame(frame).to_csv("b.csv", index=False)


def run_json(capsys, *arguments):
    assert main(["select", *arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_the_file_gives_the_size_and_the_truth(capsys):
    flags = "--pair 0 1 --pair x1 x3 --constants 1 1 0.3 --next-best 2"
    found = run_json(capsys, "a.npz", *flags.split())
    assert (found["version"], found["kind"], found["status"]) == (1, "ranking", "optimal")
    assert [model["columns"] for model in found["tied"]] == [["x1", "x3"]]
    assert len(found["next_best"]) == 2
    assert found["margin"] == found["next_best"][0]["errors"] - found["fit"]["errors"]
    verdicts = [
        found["theorem"][part]["verdict"] for part in ("pair", "all_pairs", "optimal_models")
    ]
    assert verdicts == ["holds", "holds", "every"]
    assert found["theorem"]["theory"]["beta_min_threshold"] > 1


def test_a_categorical_is_one_group_and_names_stay_text(capsys):
    flags = "--sparsity 2 --true-support kind b --output fit.json"
    assert main(["select", "b.csv", *flags.split()]) == 0
    text = capsys.readouterr().out
    assert "b, kind[T.v], kind[T.w]" in text
    assert "(c) Optimal models that contain it: every" in text
    assert "a\\x1b" in text
    assert (load_result("fit.json").predict("b.csv") == pd.read_csv("b.csv")["y"]).all()


def test_path_penalty_and_folds(capsys, tmp_path):
    sizes = run_json(capsys, "a.npz", "--sparsity", "3", "--path", "--plot", "p.svg")["sizes"]
    assert [row["sparsity"] for row in sizes] == [1, 2, 3]
    penalised = run_json(capsys, "a.npz", "--sparsity", "3", "--penalty", "4")
    assert penalised["objective"] == min(row["errors"] + 4 * row["sparsity"] for row in sizes)
    assert run_json(capsys, "a.npz", "--folds", "3", "--plot", "f.svg")["sparsity"] == 2
    assert all("<svg" in (tmp_path / name).read_text("utf-8") for name in ("p.svg", "f.svg"))


@pytest.mark.parametrize(
    ("flags", "shown"),
    [("--path", "at most  errors"), ("--penalty 3", "+ 3 * size"), ("--folds 2", "Chosen size: 2")],
)
def test_text_reports(capsys, flags, shown):
    assert main(["select", "a.npz", *flags.split()]) == 0
    assert shown in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("b.csv", "--sparsity is missing"),
        ("a.npz --path --next-best 3", "--next-best is about one size, and --path about several"),
        ("a.npz --plot p.png", "add --path or --folds"),
        ("a.npz --path --output o.json", "--path chooses none"),
        ("a.npz --pair 1 3", "give two lists"),
        ("a.npz --penalty -1", "--penalty is -1"),
    ],
)
def test_refuses_flags_that_do_not_fit(capsys, flags, message):
    assert main(["select", *flags.split()]) == 2
    assert message in capsys.readouterr().err
