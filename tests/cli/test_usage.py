import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from milp_score.cli import main
from milp_score.cli.dispatch import COMMANDS


@pytest.fixture(autouse=True)
def survey(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(120, 2)), columns=["age", "wage"])
    data["region"] = rng.integers(2, size=120)
    data["works"] = (data["wage"] + 0.3 * rng.normal(size=120) > 0).astype(int)
    for name in ("survey.csv", "new.csv"):
        data.to_csv(name, index=False)
    rows = np.arange(120)
    data.assign(id=rows // 4, year=rows % 4).to_csv("panel.csv")
    trips = data.assign(trip=rows // 3, mode=rows % 3, cost=data["age"], chosen=rows % 3 == 0)
    trips.to_csv("trips.csv")
    data.assign(trained=rows % 2).to_csv("trial.csv")
    data[["age", "wage"]].assign(weight=1 + rows % 2).to_csv("rows.csv")
    couples = pd.DataFrame({"m": rows // 4, "u": rows // 2 % 2, "d": rows % 2})
    couples = couples.join(data[["age", "wage"]]).assign(match=couples["u"] == couples["d"])
    couples.to_csv("markets.dat", sep="\t", index=False)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_example_in_the_help_runs(command, capsys):
    assert main(["solve", "survey.csv", "--output", "fit.json", "--proof", "fit.proof"]) == 0
    Path("larger.json").write_bytes(Path("fit.json").read_bytes())
    with pytest.raises(SystemExit):
        main([command, "--help"])
    program, *example = shlex.split(capsys.readouterr().out.splitlines()[-1])
    assert (program, example[0]) == ("milp-score", command)
    assert main(example + ["--replications", "1", "--n-jobs", "1"] * (command == "study")) == 0


@pytest.mark.parametrize("flags", [["--ci"], ["--sparsity", "1", "--ci", "--split"]])
def test_a_file_after_a_flag_with_an_optional_value_is_the_file(flags, capsys):
    assert (
        main(["solve", "--fix", "wage", "--resamples", "19", "--json", *flags, "survey.csv"]) == 0
    )
    assert "reshaped" in json.dumps(json.loads(capsys.readouterr().out))


def test_a_file_that_a_list_took_is_pointed_out(capsys):
    with pytest.raises(SystemExit):
        main(["solve", "--columns", "age", "survey.csv"])
    assert "name files before the flags" in capsys.readouterr().err
