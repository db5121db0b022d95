"""Conflicts among rows that no one frame can tell apart, against the exact simplex method."""

import numpy as np

from milp_score.engines.enumeration import cone_search
from milp_score.engines.enumeration.incumbent import Incumbent
from milp_score.geometry import Conflict, cones_of, decide_exactly, grounds_of, widest_direction
from milp_score.model.inputs import make_problem
from tests.engines.enumeration.test_search import WORKERS, finished


def uneven_cone(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(14, 3)) * 10.0 ** rng.choice([0, 20], (14, 3))
    problem = make_problem(X, np.arange(14) % 2, intercept=True)
    return next(cones_of(problem, problem.spec.always))


def test_pivoting_finds_the_conflicts_that_a_frame_misses(monkeypatch):
    slow_calls, missed = [], 0
    monkeypatch.setattr(
        cone_search, "decide_exactly", lambda *a: slow_calls.append(a) or decide_exactly(*a)
    )
    for cone in map(uneven_cone, range(150)):
        frame, goal = cone.frame, Incumbent(lambda: 1)
        finished(cone_search.ConeSearch(cone, WORKERS).by_conflicts(goal, None), goal)
        exact = decide_exactly(frame, np.ones(len(cone.counts), bool), WORKERS.poll)
        assert (goal.solution is None) == isinstance(exact, Conflict)
        in_frame = widest_direction(frame.rows, None, grounds_of(frame))[1]
        missed += isinstance(exact, Conflict) and in_frame is None
    slow_conflicts = sum(isinstance(decide_exactly(*a), Conflict) for a in slow_calls)
    assert missed > 20
    assert slow_conflicts < missed / 5
