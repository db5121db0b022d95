import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from milp_score.cli import main
from milp_score.proof.format import read_proof, write_proof


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Return a function that runs the command beside f.csv, and gives its code and output."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60, 2)).round(2), columns=["a", "b"])
    frame.insert(0, "won", np.where(frame.a + rng.normal(size=60) > 0, "yes", "no"))
    frame["g"], frame["w"] = rng.integers(1, 4, 60), rng.integers(1, 5, 60)
    frame.loc[3, "b"] = np.nan
    monkeypatch.chdir(tmp_path)
    frame.to_csv("f.csv", index=False)

    def run(*words):
        code = main([*words, "--quiet"])
        return code, *capsys.readouterr()

    return run


def solved(command, *flags):
    code, out, _ = command("solve", "f.csv", "--proof", "P", "--json", *flags)
    assert code == 0
    return json.loads(out)


@pytest.mark.parametrize(
    "flags",
    [
        "--target won --drop b w",
        "--target won --drop-missing --weights w --categorical g --sparsity 1 --no-intercept",
        "--target won --columns a g --positive no --quantile 0.3 --fix a --bounds -2 2",
        "--formula won~a*C(g) --weights w --sparsity 2",
        "--formula won~0+a:b+g --drop-missing",
        "--target won --columns a w --missing 4 --drop-missing",
    ],
)
def test_no_flag_is_repeated(command, flags):
    fit = solved(command, *flags.split())
    code, out, _ = command("verify", "f.csv", "P", "--json")
    checked = json.loads(out)
    assert (code, checked["verdict"], checked["resolution"]) == (0, "optimal", 1e-13)
    assert checked["engine"] == "proof"
    assert all(checked[key] == fit[key] for key in ("errors", "lower_bound", "labels", "rows"))


def test_the_text_shows_the_model_and_the_flags(command):
    flags = "--target won --drop b w --categorical g"
    solved(command, *flags.split(), "--sparsity", "1", "--fix", "a=1", "--bounds", "-3", "3")
    out = command("verify", "f.csv", "P")[1]
    for shown in (flags, "a = 1", "in [-3, 3]", "g[T.2], g[T.3]", "Verified optimal"):
        assert shown in out


def test_a_formula_is_never_taken_from_the_proof(command):
    formula = ["--formula", "won ~ a + log(w)"]
    solved(command, *formula)
    proof = read_proof("P")
    assert "~" not in json.dumps(proof.flags)
    write_proof("P", replace(proof, flags={**proof.flags, "formula": formula[1]}))
    code, _, error = command("verify", "f.csv", "P")
    assert (code, "pass --formula again" in error) == (2, True)
    assert command("verify", "f.csv", "P", *formula)[0] == 0


def test_each_verdict_has_its_exit_code(command):
    solved(command, "--target", "won", "--drop", "b")
    proof = read_proof("P")
    write_proof("bound", replace(proof, bound=2))
    code, out, _ = command("verify", "f.csv", "bound")
    assert (code, "a bound, not optimality" in out, "proved: no" in out) == (4, True, False)
    for flags in (["--weights", "w"], ["--no-intercept"], ["--positive", "no"]):
        code, out, error = command("verify", "f.csv", "P", "--json", *flags)
        assert (code, json.loads(out)["verdict"], error[:9]) == (3, "rejected", "rejected:")
    code, out, error = command("verify", "f.csv", "f.csv")
    assert (code, out, "Cannot read f.csv as a proof" in error) == (2, "", True)


def test_damaged_flags_are_bad_input_or_other_data(command):
    solved(command, "--target", "won", "--drop", "b")
    proof = read_proof("P")
    names = "target weights columns drop categorical delimiter encoding quantile header_row recipes"
    for name in names.split():
        for value in (None, "", "zlib", "\0", -1, 10**30, 7.0, [[]], [None], [[["z", 1]]], {}):
            write_proof("Q", replace(proof, flags={**proof.flags, name: value}))
            code, out, error = command("verify", "f.csv", "Q")
            assert "Verified optimal" in out if code == 0 else error.count("\n") == 1
