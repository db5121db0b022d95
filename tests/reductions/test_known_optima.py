"""The optima of real data, where those are at hand, through the function and the command."""

import json

import pytest

from benchmarks.family import CASES, command, fit, load
from milp_score.cli import main


@pytest.mark.parametrize("name", [name for name in CASES if not CASES[name].is_long])
def test_the_known_optimum(name, tmp_path, capsys):
    case = CASES[name]
    try:
        data = load(case)
    except (FileNotFoundError, ImportError):
        pytest.skip("the data are not here")
    result = fit(case, data)
    assert result.status == "optimal"
    assert result.objective == result.objective_bound == pytest.approx(case.optimum, rel=7e-6)
    assert main(command(case, data, tmp_path)) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["status"], printed["objective"]) == ("optimal", pytest.approx(result.objective))
