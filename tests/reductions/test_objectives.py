"""Each estimator against a brute force of its own objective, written from the definition."""

import itertools
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import milp_score

# The rows have entries of at most 8, so these directions meet every cell in two dimensions.
DIRECTIONS = [(a, b) for a in range(-16, 17) for b in range(-16, 17) if np.gcd(a, b) == 1]
SEEDS = range(6)


def draw(seed, n):
    rng = np.random.default_rng(seed)
    return rng, pd.DataFrame(rng.integers(3, size=(n, 2)), columns=["a", "b"])


def panel(seed):
    rng, data = draw(seed, 24)
    data = data.assign(id=rng.integers(6, size=24), t=range(24), y=rng.integers(2, size=24))
    pairs = [
        (s, t)
        for s, t in itertools.combinations(data.itertuples(), 2)
        if s.id == t.id and s.y != t.y
    ]

    def objective(index):
        return np.mean([(t.y - s.y) * (index[t.Index] - index[s.Index]) > 0 for s, t in pairs], 0)

    return data, {"formula": "y ~ a + b", "entity": "id", "time": "t"}, objective


def choice(seed):
    rng, data = draw(seed, 24)
    data["case"] = rng.integers(7, size=24)
    data["y"] = ~data["case"].duplicated()
    rows = list(data.itertuples())
    pairs = [(c.Index, k.Index) for c in rows for k in rows if c.case == k.case and c.y > k.y]

    def objective(index):
        return np.mean([index[c] > index[k] for c, k in pairs], 0)

    return data, {"formula": "y ~ a + b", "case": "case"}, objective


def rank(seed):
    rng, data = draw(seed, 12)
    y, w = rng.integers(4, size=12) / 2, rng.integers(1, 4, size=12)
    pairs = [(i, j) for i in range(12) for j in range(12) if y[i] > y[j]]

    def objective(index):
        right = [(index[i] > index[j]) + (index[i] == index[j]) / 2 for i, j in pairs]
        return np.average(right, 0, [w[i] * w[j] for i, j in pairs])

    return data.assign(y=y, w=w), {"formula": "y ~ a + b", "weights": "w"}, objective


def matching(seed):
    sides = [(0, 4, 3), (1, 5, 2), (2, 3, 4)]
    couples = [(m, u, d) for m, ups, downs in sides for u in range(ups) for d in range(downs)]
    rng, covariates = draw(seed, len(couples))
    data = pd.DataFrame(couples, columns=["m", "u", "d"]).join(covariates)
    data["y"] = (rng.random(len(data)) < 0.35).astype(int)
    row = {couple: k for k, couple in enumerate(couples)}
    matched = [couple for couple in couples if data["y"][row[couple]]]

    def surplus(values, m, i, j):
        own = [(u, j if u == i else i, d) for k, u, d in matched if k == m and u in (i, j)]
        return sum((values[row[m, u, d]] - values[row[m, v, d]] for u, v, d in own), 0 * values[0])

    def objective(index):
        return sum(
            (surplus(index, m, i, j) > 0) | (not surplus(covariates.to_numpy(), m, i, j).any())
            for m, ups, _ in sides
            for i, j in itertools.combinations(range(ups), 2)
        )

    return data.sample(frac=1, random_state=seed), {}, objective


def policy(seed):
    rng, data = draw(seed, 16)
    y, d, p = rng.integers(9, size=16), np.arange(16) % 2, rng.choice([0.25, 0.5, 0.8], 16)
    net = y - 0.5 * d
    gains = (net - net.mean()) * (d / p - (1 - d) / (1 - p))
    options = {"formula": "y ~ a + b - 1", "treatment": "d", "propensity": "p", "cost": 0.5}
    return data.assign(y=y, d=d, p=p) - [1, 1, 0, 0, 0], options, lambda x: gains @ (x > 0) / 16


def rows(seed):
    rng, data = draw(seed, 14)
    w = rng.integers(1, 4, size=14)
    return data - 1, {"weights": w}, lambda index: w @ (index > 0) / w.sum()


ESTIMATORS = [panel, choice, rank, matching, policy, rows]


def fitted(make, seed, **model):
    """Return a fit, and the objective of each of some coefficients."""
    data, options, objective = make(seed)
    fit = getattr(milp_score, f"solve_{make.__name__}")(data, **options, **model, time_limit=20)
    X = data.sort_index()[["a", "b"]].to_numpy()
    exact = np.array([Fraction(value) for value in fit.coef])
    assert fit.objective == pytest.approx(float(objective(X.astype(object) @ exact)))
    return fit, lambda directions: objective(X @ np.transpose(directions))


@pytest.mark.parametrize("make", ESTIMATORS)
@pytest.mark.parametrize("seed", SEEDS)
def test_the_optimum_is_the_best_of_all_cells(make, seed):
    fit, objective = fitted(make, seed, method="milp" if seed == 0 else "auto")
    # A policy's tie is untreated, which a rule can gain from only by hanging on an exact 0.
    directions = [(a, b) for a, b in DIRECTIONS if make is not policy or a * b * (a * a - b * b)]
    assert fit.status == "optimal"
    assert fit.objective == pytest.approx(objective(directions).max())
    assert fit.objective == fit.objective_bound or make is policy  # which has no intercept here


@pytest.mark.parametrize("make", ESTIMATORS)
@pytest.mark.parametrize("seed", SEEDS)
def test_the_bound_holds_where_sparsity_leaves_ties(make, seed):
    fit, objective = fitted(make, seed, sparsity=1)
    best = objective([(1, 0), (-1, 0), (0, 1), (0, -1)]).max()
    assert fit.objective - 1e-12 <= best <= fit.objective_bound + 1e-12
    is_noted = "exactly 0" in " ".join(fit.summary().notes)
    assert is_noted == (fit.objective < fit.objective_bound)
    assert not (is_noted and make is rank)


@pytest.mark.parametrize("make", ESTIMATORS)
def test_constraints_and_hierarchy_hold(make):
    fit, objective = fitted(make, 1, constraints=["0 <= a <= b"])
    inside = objective([(a, b) for a, b in DIRECTIONS if 0 < a < b]).max()
    assert fit.status == "optimal"
    assert 0 <= fit.coef[0] <= fit.coef[1]
    assert fit.objective_bound >= inside - 1e-12
    for child, parent in ("ab", "ba"):
        fit, _ = fitted(make, 1, sparsity=1, hierarchy={child: [parent]})
        assert [fit.feature_names[j] for j in fit.support] == [parent]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_policy_with_an_intercept_is_the_best_threshold(seed):
    data, options, objective = policy(seed)
    options |= {"formula": "y ~ a + b", "sparsity": 1}
    fit = milp_score.solve_policy(data, **options)
    cuts = itertools.product("ab", (-1, 1), np.arange(-2, 2.5, 0.5))
    best = max(objective(sign * data[name].to_numpy() + cut) for name, sign, cut in cuts)
    assert fit.objective == fit.objective_bound == pytest.approx(best)
    assert objective(fit.predict(data)) == pytest.approx(best)
    assert fit.standing.share == fit.predict(data).mean()
    assert fit.standing.baseline == pytest.approx(objective(np.ones(16)))


@pytest.mark.parametrize("make", [panel, choice, rank, matching])
@pytest.mark.parametrize("seed", SEEDS)
def test_units_and_origins_change_nothing(make, seed):
    data, options, _ = make(seed)
    solve = getattr(milp_score, f"solve_{make.__name__}")
    expected = solve(data, **options)
    a, b = data["a"], data["b"]
    for changed in (
        data.assign(a=a / 10 + 100_000.1, b=b / 100 - 7_000.03),
        data.assign(a=a / 3 + 1e5, b=(b - np.pi * 1e4) / np.sqrt(7)),
        data.assign(a=(a / 10 + 100.1).astype("float32")),
    ):
        fit = solve(changed, **options)
        assert (fit.status, fit.errors) == ("optimal", expected.errors)
        assert fit.objective == expected.objective


def test_a_difference_within_rounding_is_zero():
    x = [0.1 + 0.2, 0.3, np.pi, np.e, np.sqrt(2), 0.0]
    data = pd.DataFrame({"id": [0, 0, 1, 1, 2, 2], "x": x, "y": [1, 0] * 3})
    fit = milp_score.solve_panel(data, "y ~ x", entity="id")
    assert (fit.errors, fit.objective) == (0.5, 2 / 3)


def test_the_rounding_of_the_terms_makes_no_cell():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(1e5 + rng.normal(size=(40, 2)), columns=["a", "b"])
    data = data.assign(c=data["a"] / 3 + data["b"], id=np.arange(40) // 2, y=np.arange(40) % 2)
    honest = milp_score.solve_panel(data, "y ~ a + b", entity="id")
    fit = milp_score.solve_panel(data, "y ~ a + b + c", entity="id")
    assert (fit.status, fit.errors) == ("optimal", honest.errors)
