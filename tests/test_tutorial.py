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
    assert r"95\% low" in Path("penguins.tex").read_text()
    assert Path("penguins.pdf").read_bytes().startswith(b"%PDF")
    assert len(names["guesses"]) == 9


@pytest.mark.parametrize("page", ["tutorial.md", "command.md"])
def test_the_commands_run(page, capsys):
    for line in blocks(page, "sh").replace("\\\n", "").splitlines():
        assert main(shlex.split(line)[1:]) == 0
    assert capsys.readouterr().out.count("\n") > 342  # a prediction for each measured bird
