"""`constraints` and `hierarchy`, wherever a fit is made or used."""

import json
import math
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest

import milp_score as ms
from milp_score import InputError, ProofRejected, solve, solve_table, verify
from milp_score.cli import main
from milp_score.model.specification import specify
from milp_score.proof.format import read_proof
from tests.cases import recount, restricted_case
from tests.oracle import errors_by_support, fewest_errors


@cache
def optimum(seed, sparse):
    X, y, _, exact = restricted_case(seed, sparse)
    return float(fewest_errors(X, y, **exact))


def feasible_cases(seeds, sparse):
    for seed in seeds:
        if (best := optimum(seed, sparse)) < math.inf:
            yield (*restricted_case(seed, sparse), best)


def meets(result, constraints):
    """Evaluate the constraints as a user would."""
    values = dict(zip(result.feature_names, result.coef.tolist(), strict=True))
    values["intercept"] = result.intercept
    return all(eval(text.replace(" = ", " == "), values) for text in constraints)


def check(seed, sparse, method, proof):
    X, y, model, _ = restricted_case(seed, sparse)
    if (best := optimum(seed, sparse)) == math.inf:
        with pytest.raises(InputError, match="meet the `constraints`"):
            solve(X, y, **model)
        return
    result = solve(X, y, method=method, proof=proof, time_limit=20, n_jobs=1, **model)
    assert (result.status, result.errors) == ("optimal", pytest.approx(best))
    assert recount(result, X, y, model.get("weights")) == pytest.approx(best)
    assert result.spec.admits(result.coefficients)
    assert meets(result, model["constraints"])
    if proof:
        assert verify(X, y, proof, weights=model.get("weights"), n_jobs=1).status == "optimal"


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 3))
    return X, np.sign(X @ [1.0, -1.0, 0.5] + 0.5 * rng.normal(size=60))


@pytest.fixture
def table():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(60, 3)).round(2), columns=["a", "b", "c"])
    return frame.assign(g=rng.choice(list("pqr"), 60), y=frame.a * frame.b > 0)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("method", ["enumerate", "milp"])
def test_agrees_with_brute_force_and_proves_it(method, sparse, tmp_path):
    for seed in range(50):
        check(seed, sparse, method, tmp_path / "proof")


@pytest.mark.usefixtures("cold")
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("method", ["enumerate", "milp"])
def test_agrees_with_brute_force_without_a_warm_start(method, sparse):
    for seed in range(50):
        check(seed, sparse, method, None)


@pytest.mark.parametrize("sparse", [False, True])
def test_the_heuristic_meets_them(sparse):
    for X, y, model, _, best in feasible_cases(range(15), sparse):
        result = solve(X, y, method="heuristic", **model)
        assert result.lower_bound <= best <= result.errors + 1e-9
        assert result.spec.admits(result.coefficients)
        assert meets(result, model["constraints"])


@pytest.mark.parametrize("method", ["enumerate", "milp"])
def test_an_optimum_that_lies_on_the_constraint(method):
    X, y = [[1, -1], [1, 1], [-1, -1]], [1, 1, -1]
    result = solve(X, y, constraints="x0 <= x1", method=method)
    assert (result.status, result.errors, result.coef[0]) == ("optimal", 0.5, result.coef[1])
    assert "which the fit's cell reaches: x0 <= x1." in " ".join(str(result.summary()).split())


@pytest.mark.parametrize("method", ["enumerate", "milp"])
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_columns_of_very_different_sizes(data, scale, method):
    X, y = data
    for given, same in [("x1 >= x0", f"x1 / {scale} >= x0"), ("x1 = -x2", f"x1 / {scale} = -x2")]:
        scaled = solve(X * [1, scale, 1], y, constraints=given, method=method)
        assert scaled.status == "optimal"
        assert meets(scaled, [given])
        assert scaled.errors == solve(X, y, constraints=same).errors


def test_a_long_ordering_has_a_point_inside():
    names = [f"x{j}" for j in range(200)]
    point = specify(names, constraints=" <= ".join(["0", *names])).any_point()
    assert (np.diff(point, prepend=0) > 0).all()


def test_the_summary_states_them_and_says_which_bind(data):
    result = solve(*data, constraints=["x1 >= 0", "x2 >= -1000 * x0 - x1 / 3"])
    text = " ".join(str(result.summary()).split())
    assert "x1 >= 0; 1000 * x0 + 1/3 * x1 + x2 >= 0" in text
    assert "reaches: x1 >= 0." in text


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"constraints": "x0 >= 1"}, "no scale without `fix`"),
        ({"constraints": "x0 > 0"}, "with =, >= or <="),
        ({"constraints": "x0 = x1 = x2 = 0"}, "unless all are 0"),
        ({"constraints": "2 <= x1 <= x0", "fix": {0: 1}}, "against `fix` and `bounds`"),
        ({"constraints": "x1 >= 2", "fix": {0: 1}, "bounds": (0, 1)}, "No coefficients meet"),
        ({"constraints": "x0 = x1 = x2", "sparsity": 2}, "with `sparsity` 2"),
        ({"constraints": "1e-20 * x0 >= x1"}, "more than 15 digits"),
        ({"hierarchy": {2: [0]}, "sparsity": 1, "keep": [2]}, "add 'x0' to `keep`"),
        ({"hierarchy": {0: [1], 1: [0]}, "sparsity": 2}, "each other's parents"),
        ({"hierarchy": "yes"}, "pass True, or a dict"),
        ({"hierarchy": True, "sparsity": 2}, "no column is named like"),
    ],
)
def test_refusals(data, model, message):
    with pytest.raises(InputError, match=message):
        solve(*data, **model)


def test_parents_are_read_from_names():
    names = ["a", "b", "C(g)[T.x:y]", "a:b", "I(a ** 2)", "I((a - 3) ** 3 / 10)"]
    names += ["C(g)[T.x:y]:a:b", "log(a)", "I(a + b)", "net pay", "I(`net pay` * b)", "2020"]
    found = specify(names, hierarchy=True).hierarchy
    assert found == {3: (0, 1), 4: (0,), 5: (0, 4), 6: (0, 1, 2, 3), 10: (1, 9)}


def test_a_formula_with_both(table, tmp_path):
    formula = "y ~ a * b + c + I(c**2) + C(g) * a"
    assert solve_table(table, formula, sparsity=2).errors == 0
    assert solve_table(table, formula, sparsity=2, hierarchy=True).errors > 0
    model = {"hierarchy": True, "constraints": ["a:b >= 0", "I(c**2) <= C(g)[T.q]"]}
    result = solve_table(table, formula, sparsity=3, **model)
    names = [result.feature_names[j] for j in result.support]
    assert (result.errors, names) == (0, ["a", "b", "a:b"])
    result.save(tmp_path / "fit.json")
    loaded = ms.load_result(tmp_path / "fit.json").spec
    assert (loaded.constraints, loaded.hierarchy) == (
        result.spec.constraints,
        result.spec.hierarchy,
    )


def test_a_proof_does_not_hold_without_its_restrictions(data, tmp_path):
    for model in {"constraints": "x1 >= 0"}, {"sparsity": 2, "hierarchy": {1: [2]}}:
        solve(*data, proof=tmp_path / "proof", **model)
        proof = read_proof(tmp_path / "proof")
        with pytest.raises(ProofRejected):
            verify(*data, replace(proof, spec=replace(proof.spec, constraints=(), hierarchy={})))


def test_a_checkpoint_belongs_to_its_constraints(data, tmp_path):
    path = tmp_path / "checkpoint"
    first = solve(*data, constraints="x1 >= 0", checkpoint=path)
    assert solve(*data, constraints="x1 >= 0", checkpoint=path).errors == first.errors
    with pytest.raises(InputError, match="other columns or options"):
        solve(*data, constraints="x1 <= 0", checkpoint=path)


def test_selection_agrees_with_brute_force():
    for X, y, model, exact, best in feasible_cases(range(25), sparse=True):
        errors = errors_by_support(X, y, **exact)
        found = ms.select(X, y, **model)
        assert (found.status, found.fit.errors) == ("optimal", pytest.approx(best))
        for each in (*found.tied, *found.next_best):
            assert each.errors == pytest.approx(float(errors[each.columns]))
        for omission in found.without:
            column = int(omission.names[0][1:])
            least = min((e for own, e in errors.items() if column not in own), default=math.inf)
            assert omission.best.errors == pytest.approx(float(least))
        by_size = {
            size: float(fewest_errors(X, y, **exact | {"sparsity": size}))
            for size in range(model["sparsity"] + 1)
        }
        for size, fit in ms.sparsity_path(X, y, **model).fits.items():
            assert fit.errors == pytest.approx(by_size[size])
        least = min(e + 0.3 * size for size, e in by_size.items())
        assert ms.solve_penalised(X, y, 0.3, **model).objective == pytest.approx(least)


def test_sizes_too_small_for_the_constraints_are_left_out(data):
    model = {"sparsity": 2, "fix": {0: 1}, "constraints": ["x1 <= -0.5", "x2 >= 0.1"]}
    assert list(ms.sparsity_path(*data, **model).fits) == [2]
    found = ms.cross_validate(*data, folds=2, **model)
    assert (found.sizes, found.sparsity) == ((2,), 2)


def test_ranges_and_shortest_respect_them(data):
    constraints = ["x1 >= -0.6", "x2 = -2 * x1"]
    result = solve(*data, fix={0: 1}, constraints=constraints)
    ranges, short = result.ranges(), result.shortest()
    assert ranges.status == "optimal"
    assert -0.6 - 1e-9 <= ranges.low[1] < result.coef[1] < ranges.high[1]
    assert [ranges.low[2], ranges.high[2]] == pytest.approx(
        [-2 * ranges.high[1], -2 * ranges.low[1]]
    )
    assert meets(short, constraints)
    assert recount(short, *data) == result.errors
    assert short.coef[1] == round(short.coef[1], 4)


def test_the_exported_model_holds_them(data):
    X, y = data[0][:25], data[1][:25]
    for model in (
        {"constraints": ["x1 >= x2", "x0 = 3 * x2"]},
        {"sparsity": 2, "hierarchy": {1: [2]}, "constraints": "x0 <= 0"},
    ):
        exported = ms.build_model(X, y, **model)
        pyo.SolverFactory("highs").solve(exported)
        assert ms.recount_solution(exported).errors == solve(X, y, **model).errors


def test_the_estimator_and_the_command(table, tmp_path, capsys):
    frame = table[["a", "b"]].assign(ab=table.a * table.b)
    model = {"constraints": ["a >= b"], "hierarchy": {"ab": ["a", "b"]}}
    expected = ms.MaximumScoreClassifier(2, **model).fit(frame, table.y).result_
    assert expected.coef[0] >= expected.coef[1]
    assert expected.coef[2] == 0
    frame.assign(y=table.y).to_csv(file := tmp_path / "data.csv", index=False)
    flags = ["--sparsity", "2", "--constraint", "a >= b", "--parents", "ab", "a", "b"]
    assert main(["solve", str(file), *flags, "--proof", str(tmp_path / "proof"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["errors"] == expected.errors
    assert main(["verify", str(file), str(tmp_path / "proof")]) == 0
    assert "ab needs a, b" in capsys.readouterr().out
