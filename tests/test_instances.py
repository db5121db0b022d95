import json
import re
from pathlib import Path

import pytest

from milp_score.cli import main

FOLDER = Path(__file__).parents[1] / "instances"
TABLE = re.findall(r"\| `(.+)` \| (\d+) \| (\d+) \|", (FOLDER / "README.md").read_text("utf-8"))


def test_every_file_has_a_known_optimum():
    files = {path.name for path in FOLDER.iterdir()} - {"README.md", "mroz.LICENSE"}
    assert {arguments.split()[0] for arguments, _, _ in TABLE} == files


@pytest.mark.parametrize(("arguments", "rows", "errors"), TABLE)
def test_the_stated_optimum_is_proved(arguments, rows, errors, capsys, monkeypatch):
    monkeypatch.chdir(FOLDER)
    assert main(["solve", *arguments.split(), "--json"]) == 0
    fit = json.loads(capsys.readouterr().out)
    assert (fit["status"], fit["rows"], fit["errors"]) == ("optimal", int(rows), int(errors))
