import json
import sys

import pytest

from milp_score.cli import main


def test_a_grid_prints_progress_and_means(tmp_path, capsys):
    flags = ["--design", "dense", "margin", "--alpha", "1", "2", "--n", "30", "40", "--p", "2"]
    flags += ["--methods", "exact", "--replications", "2", "--only", "n=30", "--n-jobs", "1"]
    assert main(["study", "--out", str(tmp_path), *flags]) == 0
    out, err = capsys.readouterr()
    assert "6 of 6 replications" in err
    assert out.count("exact") == 3
    assert "distance_se" in out
    assert (tmp_path / "plot.png").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["rates", "--n", "50"], "sets its own --n"),
        (["rates", "--methods", "logistic"], "sets its own --methods"),
        (["--only", "p"], "write it like p=50,100"),
        (["rates", "--fix", "x0"], "sets its own --fix"),
        (["--level", "0.9"], "--level is for a study by coefficient"),
        (["--fix", "x0", "--ci", "none", "--level", "0.9"], "--ci is none"),
        (["--fix", "x0", "--design", "dense", "mixed"], "has one --design"),
        (["--fix", "x9"], "--fix names 'x9'"),
        (["--design", "absent:draw"], "cannot be imported"),
        (["--design", "sparser"], "choose from dense"),
        (["--n-jobs", "0"], "--n-jobs is 0"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_written(tmp_path, capsys, flags, message):
    assert main(["study", *flags, "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_talkative_design_from_the_working_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "my_design.py").write_text(
        "def draw(rng, n, law):\n"
        "    print('hello')\n"
        "    X = rng.normal(size=(n, 2))\n"
        "    return X, X @ [2, 1] + getattr(rng, law)(size=n) > 0, [2, 1]\n"
    )
    flags = ["--design", "my_design:draw", "--n", "200", "--set", "law=normal,logistic"]
    flags += ["--fix", "x0", "--level", "0.9", "--resamples", "19", "--only", "law=normal"]
    flags += ["--replications", "2", "--n-jobs", "1", "--json"]
    assert main(["study", "--out", "out", *flags]) == 0
    found = json.loads(capsys.readouterr().out)
    (accuracy,), (coverage,) = found["tables"].values()
    assert (accuracy["coefficient"], accuracy["truth"], coverage["replications"]) == ("x1", 0.5, 2)
    assert "x0 has the absolute value 1" in found["notes"][0]
    assert "level is 90%" in found["notes"][1]
