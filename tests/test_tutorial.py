import re
import shlex
import shutil
from pathlib import Path

import matplotlib
import pytest

from milp_score.cli import main

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


@pytest.fixture(autouse=True)
def scratch_copy(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "instances", tmp_path / "instances")
    monkeypatch.chdir(tmp_path)


def test_the_code_prints_what_the_tutorial_shows(capsys):
    matplotlib.use("agg")
    names = {}
    exec(blocks("tutorial.md", "python"), names)
    printed = capsys.readouterr().out.splitlines()
    assert set(blocks("tutorial.md", "text").splitlines()) <= set(printed)
    assert r"\label{tab:participation}" in Path("participation.tex").read_text("utf-8")
    assert Path("quantiles.pdf").read_bytes().startswith(b"%PDF")
    intervals = names["intervals"]
    assert (intervals.low * intervals.high > 0).tolist() == [True, False, True, False, False]
    assert [round(fit.coef[1], 1) for fit in names["fits"][::2]] == [1.7, 0.3]
    assert names["quick"].status == "heuristic"


@pytest.mark.parametrize("page", ["tutorial.md", "command.md"])
def test_the_commands_run(page, capsys):
    for line in blocks(page, "sh").replace("\\\n", "").splitlines():
        words = shlex.split(line)[1:]
        assert main(words + ["--resamples", "19"] * ("--ci" in words)) == 0
    assert "Constant rule" in capsys.readouterr().out
    assert Path({"tutorial.md": "participation.tex", "command.md": "fit.json"}[page]).exists()
