import json

import highspy
import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest

from milp_score import InputError, build_model, recount_solution, write_model
from milp_score.cli import main
from tests.cases import small_case
from tests.engines.milp.helpers import noisy
from tests.oracle import fewest_errors


def solve_file(path):
    """Solve a model file as an outside solver would; return its objective and solution file."""
    solver = highspy.Highs()
    solver.setOptionValue("output_flag", False)
    assert solver.readModel(str(path)) != highspy.HighsStatus.kError
    solver.run()
    assert solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    solver.writeSolution(str(path.with_suffix(".sol")), 0)
    return solver.getObjectiveValue(), path.with_suffix(".sol")


@pytest.mark.parametrize("suffix", [".lp", ".mps"])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_file_has_the_optimum_and_its_solution_maps_back(tmp_path, suffix, is_sparse):
    path = tmp_path / f"model{suffix}"
    for seed in range(25):
        X, y, options = small_case(seed, is_sparse)
        expected = pytest.approx(fewest_errors(X, y, **options), abs=1e-5)
        model = build_model(X, y, **options)
        write_model(model, path)
        objective, solution = solve_file(path)
        fit = recount_solution(model, solution)
        assert (objective, fit.claimed_errors, fit.errors) == (expected,) * 3, seed
    assert {file.name for file in tmp_path.iterdir()} == {path.name, "model.sol"}


def test_margin_zero_gives_a_lower_bound_and_the_recount_exposes_ties(tmp_path):
    X, y = np.array([[1, 0], [1, 0], [0, 1], [0, 1], [0, 1]]), [0, 1, 1, 1, 1]
    model = build_model(X, y, margin=0)
    write_model(model, tmp_path / "model.lp")
    fit = recount_solution(model, solve_file(tmp_path / "model.lp")[1])
    assert (fit.claimed_errors, fit.errors) == (0, 1)


def test_another_pyomo_solver_can_solve_the_model():
    X, y = noisy(14, 3, noise=2)
    model = build_model(X, y, sparsity=2, intercept=True, fix={0: (-1, 1)}, bounds=(-5, 5))
    pyo.SolverFactory("appsi_highs").solve(model)
    fit = recount_solution(model)
    options = {"intercept": True, "fix": {0: (-1, 1)}, "bounds": (-5, 5)}
    assert fit.errors == fewest_errors(X, y, 2, **options)
    assert fit.errors == (np.sign(X @ fit.coef + fit.intercept) != y).sum()
    assert abs(fit.coef[0]) == 1
    by_name = {variable.name: variable.value for variable in model.component_data_objects(pyo.Var)}
    np.testing.assert_array_equal(recount_solution(model, by_name).coef, fit.coef)


@pytest.mark.parametrize("suffix", [".lp", ".mps"])
def test_column_names_stay_inside_comments(tmp_path, suffix):
    X, y = noisy(12, 3, noise=2)
    names = ["a\nend\nENDATA", "größe *\\ <= 3\r", "x" * 5000]
    path = tmp_path / f"model{suffix}"
    write_model(build_model(X, y, feature_names=names, margin=2e-4), path)
    text = path.read_text(encoding="ascii")
    assert "margin = 0.0002" in text
    assert 'b_0: "a\\nend\\nENDATA"' in text
    assert solve_file(path)[0] == pytest.approx(fewest_errors(X, y))


@pytest.mark.parametrize("margin", [-1e-4, 1, np.nan, "0.1", None])
def test_refuses_a_bad_margin(margin):
    with pytest.raises(InputError, match="`margin` is"):
        build_model(*noisy(9, 2), margin=margin)


@pytest.mark.parametrize(
    ("solution", "message"),
    [
        (None, "solve the model first"),
        ({"x": 1.0}, "no admissible coefficients"),
        ({"b_0": np.nan}, "sets b_0 to nan"),
        ({"b_0": "one"}, "sets b_0 to 'one'"),
        ("missing.sol", "does not exist"),
    ],
)
def test_refuses_a_bad_solution(solution, message):
    with pytest.raises(InputError, match=message):
        recount_solution(build_model(*noisy(9, 2)), solution)


def test_refuses_an_unknown_format_or_model(tmp_path):
    with pytest.raises(InputError, match=r"end the name in \.lp or \.mps"):
        write_model(build_model(*noisy(9, 2)), tmp_path / "model.txt")
    with pytest.raises(InputError, match="pass one from `build_model`"):
        write_model(pyo.ConcreteModel(), tmp_path / "model.lp")


def test_the_command_writes_a_model_and_recounts_its_solution(tmp_path, capsys):
    X, y = noisy(14, 2, noise=2)
    data, path = tmp_path / "data.csv", tmp_path / "model.mps"
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y}).to_csv(data, index=False)
    command = ["export", str(data), "--fix", "a=1"]
    assert main([*command, "--output", str(path)]) == 0
    assert "margin 0.0001" in capsys.readouterr().out
    recount = [*command, "--solution", str(solve_file(path)[1])]
    assert main([*recount, "--json"]) == 0
    fit = json.loads(capsys.readouterr().out)
    assert fit["errors"] == fewest_errors(X, y, intercept=True, fix={0: 1.0})
    assert fit["coef"]["a"] == 1
    assert main(recount) == 0
    assert "on recount" in capsys.readouterr().out
    assert main(command) == 2
    assert "either --output" in capsys.readouterr().err
