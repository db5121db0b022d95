"""The optima of real data, where those are at hand, through the function and the command."""

import json

import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.family import CASES, command, fit, load
from milp_score.cli import main


def case_and_data(name):
    try:
        return CASES[name], load(CASES[name])
    except (FileNotFoundError, ImportError):
        pytest.skip("the data are not here")


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name].is_long])
def test_an_auc_whose_proof_is_long(name):
    case, data = case_and_data(name)
    result = fit(case, data, method="heuristic", time_limit=None)
    assert result.rows == 139_100
    assert result.objective == pytest.approx(
        roc_auc_score(data["inlf"], result.decision_function(data))
    )
    assert result.objective == pytest.approx(case.optimum, abs=1e-4)


@pytest.mark.parametrize("name", [name for name in CASES if not CASES[name].is_long])
def test_the_known_optimum(name, tmp_path, capsys):
    case, data = case_and_data(name)
    result = fit(case, data)
    assert result.status == "optimal"
    assert result.objective == result.objective_bound == pytest.approx(case.optimum, rel=7e-6)
    assert main(command(case, data, tmp_path)) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["status"], printed["objective"]) == ("optimal", pytest.approx(result.objective))
