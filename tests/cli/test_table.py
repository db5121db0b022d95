import json
import shlex
from pathlib import Path

import pytest

from milp_score import load_intervals, load_result, table
from milp_score.cli import main

MROZ = Path(__file__).parents[2] / "instances" / "mroz.csv"


def run(command):
    return main(shlex.split(command))


def solve(flags):
    return main(["solve", str(MROZ), *shlex.split(f"--formula 'inlf ~ exper + educ' {flags}")])


@pytest.fixture(autouse=True)
def saved_fits(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    solve("--fix exper=1 --quantile 0.4 --output low.json")
    solve("--fix exper=1 --ci --resamples 19 --output median.json")
    capsys.readouterr()


def test_saved_fits_stand_side_by_side(capsys):
    files = "--table both.tex --plot-quantiles q.png --plot-coefficients c.png"
    assert run(f"table low.json median.json --level 0.9 --digits 4 {files}") == 0
    fits = {"low": load_result("low.json"), "median": load_intervals("median.json")}
    expected = table(fits, level=0.9, digits=4)
    assert capsys.readouterr().out == f"{expected}\n"
    assert Path("both.tex").read_text("utf-8") == expected.as_latex()
    assert all(Path(name).read_bytes().startswith(b"\x89PNG") for name in ("q.png", "c.png"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("low.json low.json", "need as many different titles"),
        ("low.json median.json --titles One", "need as many different titles"),
        ("low.json --scale age", "does not use 'age'"),
        ("low.json --table low.json", "low.json"),
        ("low.json --plot-quantiles q.doc", "end the name in .png"),
        ("absent.json", "absent.json"),
    ],
)
def test_bad_requests(flags, message, capsys):
    assert run(f"table {flags}") == 2
    assert message in capsys.readouterr().err


def test_json_holds_the_models_beside_the_fit(capsys):
    assert solve("--fix exper=1 --beside probit --json") == 0
    found = json.loads(capsys.readouterr().out)["table"]
    probit = found["fits"]["Probit"]
    assert (found["names"], probit["coef"][0]) == (["exper", "educ", "intercept"], 1)
    assert probit["low"][1] < probit["coef"][1] < probit["high"][1]
    assert found["totals"]["Errors of the constant rule"] == ["325", "325"]
