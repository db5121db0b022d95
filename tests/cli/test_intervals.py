import json
import shlex

import numpy as np
import pandas as pd
import pytest

from milp_score import solve_table
from milp_score.cli import main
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
        "--test 'b = -d' --test 'b = 0, d = 0' --draws draws.csv"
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
    assert command(flags) == 0
    printed = capsys.readouterr().out
    for part in (expected.at_level(0.8), expected.ratio("d", "b"), expected.test("b = 0, d = 0")):
        assert str(part) in printed


def test_splits_and_folds_take_clusters(command, capsys):
    flags = "--sparsity 1 --clusters person --json"
    assert command(f"{flags} --ci --split --resamples 19 --test 'b = 1'") == 0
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
