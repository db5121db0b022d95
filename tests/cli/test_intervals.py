import json
import shlex

import numpy as np
import pandas as pd
import pytest

from milp_score import solve_table
from milp_score.cli import main
from milp_score.inference.stored import load_intervals
from tests.inference.designs import logit_sample


@pytest.fixture
def command(tmp_path, monkeypatch):
    X, y = logit_sample()
    table = pd.DataFrame(X.round(3), columns=["a", "b", "d"])
    monkeypatch.chdir(tmp_path)
    table.assign(y=y, person=np.arange(400) // 4).to_csv("panel.csv", index=False)
    model = "panel.csv --formula 'y ~ a + b + d' --fix a=1"
    return lambda flags, name="solve": main(shlex.split(f"{name} {model} {flags}"))


def test_the_command_gives_what_the_library_does(command, capsys):
    flags = (
        "--ci --resamples 39 --clusters person --level 0.95 --level 0.8 --ratio d b "
        "--test 'b = -d' --test 'b = 0, d = 0' --draws draws.csv --output fit.json"
    )
    fit = solve_table("panel.csv", "y ~ a + b + d", fix={"a": 1})
    expected = fit.conf_int(resamples=39, clusters="person")
    assert command(f"{flags} --json") == 0
    found = json.loads(capsys.readouterr().out)["intervals"]
    assert found["independent"] == "100 clusters by person"
    assert found["other_levels"][0]["coefficients"]["b"][1] == expected.at_level(0.8).high[1]
    assert found["ratios"][1]["low"] == expected.at_level(0.8).ratio("d", "b").low
    assert found["tests"][0]["p_value"] == expected.test("b = -d").p_value
    assert pd.read_csv("draws.csv").to_numpy() == pytest.approx(expected.draws)
    assert str(load_intervals("fit.json").at_level(0.8)) == str(expected.at_level(0.8))
    assert command(flags) == 0
    printed = capsys.readouterr().out
    for part in (expected.at_level(0.8), expected.ratio("d", "b"), expected.test("b = 0, d = 0")):
        assert str(part) in printed


def test_splits_and_folds_take_clusters(command, capsys):
    flags = "--sparsity 1 --clusters person --json"
    assert command(f"{flags} --ci --split --resamples 19 --test 'b = 1' --output o.json") == 0
    assert load_intervals("o.json").fit.rows == 200
    found = json.loads(capsys.readouterr().out)["held_out"]["intervals"]
    assert (found["independent"], len(found["tests"])) == ("50 clusters by person", 1)
    assert command(f"{flags} --folds 2", "select") == 0
    assert json.loads(capsys.readouterr().out)["independent"] == "100 clusters by person"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--test 'b = 0'", "--test needs --ci"),
        ("--ci --test 'c = 0'", "'c' is no coefficient"),
        ("--ci --ratio b c", "'c' is no coefficient"),
        ("--ci --clusters persn", "--clusters names 'persn'"),
        ("--ci --level 0.9 --level 99", "--level is 99"),
        ("--ci horowitz", "cover far too rarely"),
    ],
)
def test_mistakes_are_refused_before_the_fit(command, capsys, flags, message):
    assert command(flags) == 2
    printed = capsys.readouterr()
    assert message in printed.err
    assert not printed.out


@pytest.mark.parametrize("model", ["--target y", "--formula 'y ~ .'"])
def test_the_cluster_column_is_no_covariate_and_its_gaps_are_missing(command, capsys, model):
    table = pd.read_csv("panel.csv").drop(columns="d")
    table.assign(person=[" ", *(f"no. {n}" for n in table.person[1:])]).to_csv("a.csv", index=False)
    given = f"a.csv {model} --fix a=1 --clusters person --json"
    solving = f"solve {given} --ci --resamples 19 --proof a.proof"
    assert main(shlex.split(solving)) == 2
    assert "missing in 'person' (row " in capsys.readouterr().err
    for line in (
        f"{solving} --drop-missing",
        "verify a.csv a.proof --json",
        f"select {given} --sparsity 1 --folds 2 --drop-missing",
    ):
        assert main(shlex.split(line)) == 0
        found = json.loads(capsys.readouterr().out)
        fit = found.get("fit", found)
        assert (list(fit["coef"]), fit["rows"]) == (["a", "b"], 399)


def test_cluster_codes_that_read_as_one_number_are_refused(command, capsys):
    pd.read_csv("panel.csv").assign(person=["01", "1", "2", "3"] * 100).to_csv("panel.csv")
    assert command("--ci --clusters person") == 2
    assert "'01' and '1', which read as one number" in capsys.readouterr().err
