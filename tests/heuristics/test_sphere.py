from functools import partial

import numpy as np
import pytest

from milp_score.heuristics import sphere as module
from milp_score.heuristics.sigmoid import ascend, unit
from milp_score.heuristics.sphere import Sphere
from milp_score.model.counting import half_counts
from milp_score.model.inputs import make_problem
from milp_score.model.spaces import Space

MODELS = [{}, {"intercept": True}, {"intercept": True, "fix": {1: -2.0}, "bounds": (-3, 1)}]


@pytest.fixture(params=[(model, held) for model in MODELS for held in (True, False)], ids=str)
def sphere(request, monkeypatch):
    model, held = request.param
    if not held:
        monkeypatch.setattr(module, "MAX_HELD_ENTRIES", 100)
        monkeypatch.setattr(module, "_SAMPLE_ENTRIES", 100)
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 3)) * [1, 50, 0.1] + [4, 0, 1]
    y = X[:, 0] + rng.standard_normal(300) > 4
    problem = make_problem(X, y, weights=rng.integers(0, 4, 300), **model)
    fixed = next(problem.spec.fixed_choices())
    return Sphere(
        Space(problem, problem.spec.always, fixed), problem.spec.any_point(), rng, lambda: None
    )


def test_any_direction_maps_to_an_admissible_fit_with_the_same_errors(sphere):
    rng = np.random.default_rng(1)
    for _ in range(20):
        direction = sphere.inside(unit(rng.standard_normal(sphere.dimension)), rng)
        coefficients = sphere.coefficients(direction)
        assert sphere.problem.spec.admits(coefficients)
        assert sphere.direction(coefficients) == pytest.approx(direction, abs=1e-8)
        assert sphere.errors(direction) == half_counts(sphere.problem, coefficients)


def test_gradients_match_differences_and_ascent_climbs(sphere):
    point = unit(np.random.default_rng(2).standard_normal(sphere.dimension))
    for score in (partial(sphere.smoothed, sphere.weights), sphere.smoothed_everywhere):
        steps = 1e-6 * np.eye(sphere.dimension)
        differences = [(score(point + s)[0] - score(point - s)[0]) / 2e-6 for s in steps]
        assert score(point)[1] == pytest.approx(differences, rel=1e-5, abs=1e-5)
        assert score(ascend(score, point, 1.0, 10))[0] > score(point)[0]
