"""Each branching and each pruning rule against the others, at sizes beyond the brute force."""

import itertools
import weakref

import numba
import numpy as np
import pytest

from milp_score import solve
from milp_score.engines.enumeration.box_sweep import room_for_sweeps, sweep_box
from milp_score.engines.enumeration.cone_search import ConeSearch
from milp_score.engines.enumeration.incumbent import Incumbent
from milp_score.engines.enumeration.search import Search
from milp_score.engines.enumeration.supersets import over_supersets
from milp_score.engines.enumeration.sweep import SIDE
from milp_score.geometry.presolve import cones_of
from milp_score.geometry.separation import pad_rows, widest_direction
from milp_score.model.inputs import make_problem
from milp_score.runtime.pool import Workers
from tests.cases import medium_case

WORKERS = Workers(1, lambda: None)


def finished(steps, goal):
    for _ in steps:
        pass
    assert goal.bound == goal.cutoff
    return goal.count


def open_goal(problem):
    return Incumbent(lambda: 2 * int(problem.counts.sum()) + 1)


def errors_by_support(problem, size):
    search, table = Search(problem, WORKERS), {}
    for support in itertools.combinations(range(len(problem.spec.groups)), size):
        goal = open_goal(problem)
        table[support] = finished(search.support(support, goal), goal)
    return table


def check_branchings(seed):
    X, y, model = medium_case(seed)
    problem = make_problem(X, y, **model)
    for cone in itertools.islice(cones_of(problem, problem.spec.always), 2):
        counts = []
        for branching in (ConeSearch.by_boxes, ConeSearch.by_conflicts):
            goal = Incumbent(lambda: int(problem.counts.sum()) + 1)
            cone_search = ConeSearch(cone, WORKERS)
            counts.append(finished(branching(cone_search, goal, None), goal))
            assert cone.count(goal.solution.right) == goal.count
        assert counts[0] == counts[1], seed


def check_screen(seed):
    X, y, model = medium_case(seed, sparse=True)
    X = X + 5 * X[:, :1] * (seed % 3 == 0)  # correlated columns reach the test that whitens
    problem = make_problem(X, y, **model)
    search = Search(problem, WORKERS)
    table = errors_by_support(problem, search.largest)
    for limit in np.quantile(list(table.values()), [0, 0.3, 0.8], method="lower") + 1:
        visited = []
        visit = lambda support: iter(visited.append(support) or ())  # noqa: B023, E731
        list(search.each_support(search.largest, limit.item, visit))
        assert {s for s, errors in table.items() if errors < limit} <= set(visited), seed
        assert len(visited) == len(set(visited))


def test_boxes_and_conflicts_agree():
    for seed in range(80):
        check_branchings(seed)


def test_the_screen_refutes_no_support_that_could_win():
    for seed in range(30):
        check_screen(seed)


def test_the_screen_refutes_most_supports():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 40))
    problem = make_problem(X, X[:, :3].sum(axis=1) + rng.normal(size=200) / 2 > 0, sparsity=3)
    visited, done = [], []
    visit = lambda support: iter(visited.append(support) or ())  # noqa: E731
    limit = 2 * int(solve(X, problem.signs, sparsity=3).errors) + 1
    list(Search(problem, WORKERS).each_support(3, lambda: limit, visit, done.append))
    assert (0, 1, 2) in visited
    assert len(visited) < 10
    assert sum(done) == 40 * 39 * 38 // 6


@pytest.mark.parametrize("seed", range(10))
def test_supersets_lose_no_support(seed):
    X, y, model = medium_case(seed, sparse=True)
    model.pop("bounds", None)
    problem = make_problem(X[:30], y[:30], intercept=model["intercept"], sparsity=4)
    goal, search = open_goal(problem), Search(problem, WORKERS)
    found = finished(over_supersets(problem, 4, goal, search.support, None), goal)
    assert found == min(errors_by_support(problem, 4).values())


def test_flats_are_solved_and_reused():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(400, 2)), rng.random((400, 2)) < 0.1])
    problem = make_problem(X, X.sum(axis=1) + 2 * rng.normal(size=400) > 0, intercept=True)
    cone, goal = next(cones_of(problem, problem.spec.always)), open_goal(problem)
    cone_search = ConeSearch(cone, WORKERS, recording=True)
    assert (
        finished(cone_search.by_boxes(goal, None), goal)
        == solve(X, problem.signs, intercept=True).errors
    )
    assert 0 < len(cone_search.lemmas) < 50


def test_the_widest_margin_or_a_conflict():
    direction, conflict = widest_direction(np.eye(3))
    assert conflict is None
    assert direction == pytest.approx(np.ones(3) / np.sqrt(3))
    rows = np.array([[1.0, 0, 0], [0, 0, 1], [0, 1, 0], [-0.6, -0.8, 0]]).T
    direction, conflict = widest_direction(rows)
    assert direction is None
    assert sorted(conflict.rows) == [0, 2, 3]


def test_a_cone_ends_when_a_fit_found_elsewhere_beats_its_offset():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 6)), rng.random(400) < 0.5
    problem = make_problem(np.vstack([X, X[:20]]), np.append(y, ~y[:20]))
    limits = [10_000]
    incumbent = Incumbent(lambda: limits[-1])
    for _ in Search(problem, Workers(1, lambda: None)).support((), incumbent):
        limits.append(2)
    assert incumbent.bound == 2


@pytest.mark.parametrize(("is_stalled", "side"), [(False, 1), (True, 2)])
def test_heavy_rows_do_not_choose_the_sides_of_a_stalled_box(is_stalled, side):
    rows = np.array([[0, 1, 0], [0, -1, 0], *[[0.1, 0, 1], [0.2, 0, -1]] * 4], float).T
    table = pad_rows(np.vstack([rows, [1e4, 1e4, *[1] * 8], np.arange(10), np.full(10, 1e-12)]))
    room, box = room_for_sweeps(3, 10), np.array([1.0, 0, 0, 0, 1, 1])
    call = numba.njit(lambda a, b, stalled, c: sweep_box(a, b, 10, 10_002, 0, stalled, 1, c, None))
    call(table, box, is_stalled, room)
    assert room.plan[SIDE] == side


def test_searches_side_by_side_share_a_cone_until_both_have_left_it():
    rng = np.random.default_rng(0)
    first = Search(
        make_problem(rng.normal(size=(60, 3)), rng.random(60) < 0.5, sparsity=3), WORKERS
    )
    second = first.beside(None, None)
    cone = next(first._cones_of((0, 1, 2)))
    assert next(second._cones_of((0, 1, 2))) is cone
    assert next(second._cones_of((0, 1))) is not cone
    kept = weakref.ref(cone)
    del cone
    assert kept() is None
