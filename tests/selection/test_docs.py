import re
from pathlib import Path

import numpy as np
from scipy.io import savemat

from tests.cases import real_data

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


def run(page):
    names = {}
    exec(blocks(page, "python"), names)
    return names


def test_the_chen_and_lee_page_prints_what_it_shows(tmp_path, monkeypatch, capsys):
    X, y = real_data("horowitz")
    monkeypatch.chdir(tmp_path)
    savemat("horowitz_data.mat", {"data": np.column_stack([y, X])})
    run("chen-lee.md")
    assert capsys.readouterr().out == blocks("chen-lee.md", "text")


def test_the_selection_and_ranges_pages_run(monkeypatch):
    monkeypatch.chdir(ROOT)
    names = run("selection.md") | run("ranges.md")
    assert {names[key].status for key in ("found", "check", "path", "ranges")} == {"optimal"}
    assert names["path"].fits[2].errors == names["found"].fit.errors


def test_the_inference_page_runs():
    assert np.isfinite(run("inference.md")["intervals"].high).all()
