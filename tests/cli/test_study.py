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
        (["--n-jobs", "0"], "--n-jobs is 0"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_written(tmp_path, capsys, flags, message):
    assert main(["study", *flags, "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
