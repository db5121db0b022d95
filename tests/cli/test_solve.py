import inspect
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from milp_score import heuristics, load_result, solve
from milp_score.cli import main
from milp_score.cli.dispatch import COMMANDS

INSTANCES = Path(__file__).parents[2] / "instances"
TRAVEL = str(INSTANCES / "travel.csv")


def fit(capsys, *flags, file=TRAVEL):
    assert main(["solve", str(file), "--json", *map(str, flags)]) == 0
    return json.loads(capsys.readouterr().out)


def test_json_recounts_to_its_errors(capsys):
    document, table = fit(capsys), pd.read_csv(TRAVEL)
    index = table[list(document["coef"])] @ pd.Series(document["coef"]) + document["intercept"]
    wrong = (np.sign(index) != np.where(table.flies == "yes", 1, -1)).sum()
    assert wrong == document["errors"] == document["lower_bound"]
    assert (document["status"], document["gap"], document["support"]) == ("optimal", 0, [0, 1, 2])
    assert document["score"] == 1 - 2 * wrong / len(table)


def test_every_option_of_solve_has_a_flag(capsys):
    with pytest.raises(SystemExit):
        main(["solve", "--help"])
    text = capsys.readouterr().out
    options = inspect.signature(solve).parameters.keys() - {"X", "y", "feature_names", "progress"}
    options.remove("origin")  # comes from the file
    options = {"scheduler" if option == "client" else option for option in options}
    assert [o for o in options if f"--{o.replace('_', '-').removesuffix('s')}" not in text] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert capsys.readouterr().out.startswith(f"usage: milp-score {command}")


def test_model_flags_reach_the_fit(capsys):
    flags = "--fix hours_saved --bounds -1e2 100 --bound income -inf 0 --sparsity 1 --positive no"
    document = fit(capsys, *flags.split(), "--group", "extra_cost", "2", "--time-limit", "none")
    assert document["model"] | {"columns": None} == {
        "columns": None,
        "intercept": True,
        "fix": [[0, [-1, 1]]],
        "bounds": [[1, [-100, 100]], [2, [None, 0]], [3, [-100, 100]]],
        "sparsity": 1,
        "keep": [],
        "groups": [[1, 2]],
    }
    assert (document["labels"]["positive"], document["coef"]["hours_saved"]) == ("no", 1)


def test_files_are_written_beside_the_summary(tmp_path, capsys):
    paths = {"--output": "fit.json", "--latex": "fit.tex", "--plot": "fit.png"}
    assert main(["solve", TRAVEL, *(f"{f}={tmp_path / name}" for f, name in paths.items())]) == 0
    assert capsys.readouterr().out == f"{load_result(tmp_path / 'fit.json').summary()}\n"
    assert r"hours\_saved" in (tmp_path / "fit.tex").read_text()
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")


def test_ctrl_c_prints_and_saves_the_best_answer(tmp_path, capsys, monkeypatch):
    warm_start, found = heuristics.warm_start, []

    def interrupted(run):
        warm_start(run)
        found.append(run.problem.weight_of(run.errors))
        raise KeyboardInterrupt

    monkeypatch.setattr(heuristics, "warm_start", interrupted)
    assert main(["solve", TRAVEL, "--json", "--output", str(tmp_path / "fit.json")]) == 130
    printed = capsys.readouterr()
    document = json.loads(printed.out)
    assert printed.err.startswith("warning: The fit is not proved optimal")
    assert document["status"] == "interrupted"
    assert document["errors"] == load_result(tmp_path / "fit.json").errors <= found[0]


def test_ranges(tmp_path, capsys):
    (path := tmp_path / "a.csv").write_text("a,y\n1,0\n2,0\n5,1\n6,1\n")
    flags = "--fix a=1 --bounds -4 4 --ranges"
    ranges = fit(capsys, *flags.split(), file=path)["ranges"]
    assert ranges["coefficients"]["intercept"] == pytest.approx([-4, -2])
    assert (ranges["at_bound"], ranges["unidentified"]) == (["intercept"], [])


def test_an_infinite_interval_is_null_and_has_its_reason(capsys):
    intervals = fit(capsys, "--columns", "hours_saved", "--fix", "hours_saved=1", "--ci")[
        "intervals"
    ]
    assert intervals["coefficients"] == {"hours_saved": [1, 1], "intercept": [None, None]}
    assert "predicts 'yes' in 9 rows" in intervals["notes"][0]


def test_intervals_after_selection_come_from_held_out_rows(capsys):
    flags = "--fix hours_saved=1 --sparsity 1 --ci m_out_of_n --resamples 19 --split 0.4"
    document = fit(capsys, *flags.split())
    assert "intervals" not in document
    assert (document["rows"], document["held_out"]["rows"]) == (210, 126)
    assert document["held_out"]["intervals"]["method"] == "m_out_of_n"


def test_a_refusal_of_intervals_does_not_lose_the_fit(capsys):
    flags = "--target vote --fix own_position=1 --ci --json"
    assert main(["solve", str(INSTANCES / "election.csv"), *flags.split()]) == 2
    printed = capsys.readouterr()
    assert json.loads(printed.out)["status"] == "optimal"
    assert "7 distinct values" in printed.err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--target fly", "--target names 'fly'"),
        ("--target income", "classes"),
        ("--bounds -1 1", "--bounds needs --fix"),
        ("--fix income=a", "give a number"),
        ("--fix income=1 --fix income=2", "twice"),
        ("--fix income=1 --bounds 1 -1", "low <= high"),
        ("--sparsity -1", "--sparsity is -1"),
        ("--time-limit 0", "--time-limit is 0"),
        ("--positive maybe", "choose 'no' or 'yes'"),
        ("--formula flies~income-1 --intercept", "removes it"),
        ("--plot a.doc", "end the name in"),
        ("--output no/such/fit.json", "does not exist"),
        ("--ranges --method heuristic", "needs a proved fit"),
        ("--ci", "--fix"),
        ("--level 0.9", "--level needs --ci"),
        ("--ci bootstrap --fix income", "inconsistent"),
        ("--ci --fix income --sparsity 1", "--split"),
        ("--ci --fix income --split", "--sparsity"),
    ],
)
def test_bad_options_get_one_sentence(flags, cause, capsys):
    assert main(["solve", TRAVEL, "--json", *flags.split()]) == 2
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert cause in printed.err


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"X": [[np.nan], [1], [2]]}, "nan in row 0"),
        ({"y": [0, 1, 2]}, "3 classes"),
        ({"y": [0, 1]}, "3 rows"),
        ({"weights": [1, -1, 1]}, "nonnegative"),
    ],
)
def test_bad_arrays_get_one_sentence(tmp_path, changes, cause, capsys):
    np.savez(tmp_path / "a.npz", **{"X": np.eye(3), "y": [0, 1, 1], **changes})
    assert main(["solve", str(tmp_path / "a.npz")]) == 2
    assert cause in capsys.readouterr().err


def test_the_data_cannot_be_overwritten(tmp_path, capsys):
    (path := tmp_path / "a.csv").write_text("a,y\n1,0\n2,1\n")
    assert main(["solve", str(path), "--output", str(path)]) == 2
    assert path.read_text() == "a,y\n1,0\n2,1\n"


def test_a_plain_solve_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "milp_score", "solve", TRAVEL, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["status"] == "optimal"
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "pandas" in imported
    assert not imported & {"pyomo", "sklearn", "matplotlib", "formulaic", "scipy.optimize", "rich"}
