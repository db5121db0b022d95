import itertools

import numpy as np
import pytest

from milp_score import solve
from milp_score.base.deadline import OutOfTime
from milp_score.designs import generate, make_design
from milp_score.heuristics import sphere
from milp_score.heuristics.stages import Heuristic, improvements, warm_start
from milp_score.model.inputs import make_problem
from milp_score.model.options import Options
from milp_score.paper import boosted_ascent, penalised_boosted_ascent
from milp_score.runtime.run import Run
from tests.cases import real_data, small_case
from tests.oracle import fewest_errors

pytestmark = pytest.mark.filterwarnings("error")


def started(X, y, options=None, **model):
    run = Run(make_problem(X, y, **model), options or Options(time_limit=None))
    run.offer(run.incumbent)
    return run


def searched(X, y, options=None, **model):
    run = started(X, y, options, **model)
    warm_start(run)
    Heuristic(run).search()
    return run


def errors(run):
    return run.problem.weight_of(run.errors)


@pytest.mark.parametrize("sparse", [False, True])
def test_degenerate_cases_are_nearly_always_solved(sparse):
    missed = []
    for seed in range(100):
        X, y, model = small_case(seed, sparse)
        run, optimum = searched(X, y, **model), float(fewest_errors(X, y, **model))
        assert run.problem.spec.admits(run.incumbent)
        assert errors(run) >= optimum - 1e-9
        missed += [seed] * (errors(run) > optimum + 1e-9)
    assert len(missed) <= 2


def test_finds_the_proved_optimum_of_fresh_instances():
    hits = 0
    for seed, (n, p) in enumerate(itertools.product((200, 500, 1000), (2, 3, 4, 5, 6))):
        X, y, _ = generate("dense", n, p, seed=seed)
        hits += errors(searched(X, y)) == solve(X, y, method="enumerate", seed=1).lower_bound
    assert hits >= 14


@pytest.mark.parametrize(
    ("name", "optimum"), [("horowitz", 77), ("haberman", 66), ("caesarian", 18)]
)
def test_finds_known_optima_of_real_data(name, optimum):
    assert errors(searched(*real_data(name), intercept=True)) == optimum


@pytest.mark.parametrize(("design", "p"), [("dense", 50), ("sparse", 700)])
def test_warm_start_alone_beats_the_papers_final_estimate(design, p):
    population = make_design(design, p=p)
    X, y, _ = population.draw(0)
    development = population.draw(0, population.n // 2, part=1)[:2]
    estimator = boosted_ascent if design == "dense" else penalised_boosted_ascent
    paper = estimator(X, y, development=development)
    run = started(X, y, sparsity=None if design == "dense" else np.count_nonzero(paper.coef))
    warm_start(run)
    assert errors(run) <= paper.errors


def test_selects_a_group_and_a_pair_that_predicts_only_jointly():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 40))
    X[:, 7] = X[:, 3] + 0.2 * X[:, 7]
    X[:, 20:23] = np.eye(4)[rng.integers(4, size=300), :3]
    y = 5 * (X[:, 7] - X[:, 3]) + X[:, 20:23] @ [1, -1, 2] + X[:, 0] > 0
    run = searched(X, y, sparsity=3, groups=[[20, 21, 22]], keep=[0])
    assert errors(run) == 0
    assert np.flatnonzero(run.incumbent).tolist() == [0, 3, 7, 20, 21, 22]


@pytest.mark.parametrize("sparsity", [None, 2])
def test_units_do_not_matter(sparsity):
    X, y, _ = generate("dense", 300, 4, seed=3)
    odd = X * [1e-200, 1e140, 1, 1e-8] + [0, 0, 1e7, 0]
    model = {"intercept": True, "sparsity": sparsity}
    assert searched(odd, y, **model).errors == searched(X, y, **model).errors


def test_more_columns_than_rows_are_separated():
    X, y, _ = generate("dense", 40, 600, seed=0)
    assert errors(searched(X, y)) == 0


@pytest.mark.parametrize("model", [{}, {"intercept": True, "fix": {0: 1.0}}, {"sparsity": 3}])
def test_rows_read_from_X_serve_as_well_as_rows_held(monkeypatch, model):
    X, y, _ = generate("dense", 2000, 4, seed=5)
    held = errors(searched(X, y, **model))
    monkeypatch.setattr(sphere, "MAX_HELD_ENTRIES", 1000)
    monkeypatch.setattr(sphere, "_SAMPLE_ENTRIES", 1000)
    assert errors(searched(X, y, **model)) <= held + 1


@pytest.mark.parametrize("sparsity", [None, 3])
def test_the_seed_alone_decides_the_fit(sparsity):
    X, y, _ = generate("dense", 200, 7, seed=1)
    first, again, other = (
        searched(X, y, Options(seed=seed, n_jobs=jobs), sparsity=sparsity).incumbent.tolist()
        for seed, jobs in [(0, 1), (0, 2), (1, 1)]
    )
    assert first == again != other


@pytest.mark.parametrize("sparsity", [None, 3])
def test_improvements_pick_up_a_fit_from_elsewhere(sparsity):
    X, y, truth = generate("sparse", 400, 12, 3, seed=2)
    run = started(X, y, sparsity=sparsity)
    steps = improvements(run)
    next(steps)
    run.errors += 10**6  # so that the truth is accepted, as an engine's better fit would be
    assert run.offer(truth)
    offered = run.errors
    next(steps)
    assert run.errors < offered


def test_improvements_go_on_after_a_perfect_fit():
    run = searched([[1.0], [-1.0]], [1, 0])
    assert len(list(itertools.islice(improvements(run), 5))) == 5
    assert run.errors == 0


def test_running_out_of_time_keeps_what_was_found(monkeypatch):
    X, y, truth = generate("dense", 1000, 12, seed=0)
    run, polls = started(X, y), itertools.count()

    def poll():
        if next(polls) > 150:
            raise OutOfTime

    monkeypatch.setattr(run, "poll", poll)
    with pytest.raises(OutOfTime):
        warm_start(run)
    assert errors(run) < (np.sign(X @ truth) != y).sum()


@pytest.mark.parametrize("model", [{}, {"fix": {0: (-1, 1)}}, {"sparsity": 3}])
def test_a_missing_value_code_is_also_tried_as_a_dummy(model):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X, missing = rng.normal(size=(400, 4)), rng.random((400, 2)) < 0.3
        y = X[:, 0] + missing @ [1.0, -0.8] > 0
        X[:, 1:3][missing] = 99999999
        assert solve(X, y, intercept=True, method="heuristic", **model).errors == 0
