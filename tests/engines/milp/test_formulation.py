import itertools

import numpy as np
import pytest
from pyomo.core import Constraint

from milp_score import solve
from milp_score.base.tolerances import RELAXED_MARGIN
from milp_score.engines.milp.formulation import BigM, formulate
from milp_score.engines.milp.whole import whole_model
from tests.cases import small_case

ROWS = np.random.default_rng(0).standard_normal((5, 8))
GROUPS = [(1,), (2, 3), (4,)]


@pytest.mark.parametrize("sparsity", [1, 2, 3])
@pytest.mark.parametrize("face", [None, 0, 2])
def test_each_m_is_the_least_that_is_valid(sparsity, face):
    low, high = -np.ones(5), np.ones(5)
    if face is not None:
        low[face] = 1.0
    corners = [
        b
        for b in map(np.array, itertools.product([-1, 0, 1], repeat=5))
        if (b >= low).all() and sum(b[list(group)].any() for group in GROUPS) <= sparsity
    ]
    data = BigM(ROWS, np.ones(8), low, high, 0.0, groups=GROUPS, sparsity=sparsity)
    np.testing.assert_allclose(data.least(ROWS), (corners @ ROWS).min(axis=0))


@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_fit_is_a_solution_of_the_model_at_no_more_than_its_errors(is_sparse):
    for seed in range(100):
        X, y, options = small_case(seed, is_sparse)
        fit = solve(X, y, **options, method="enumerate")
        whole = whole_model(fit.problem, -RELAXED_MARGIN, fit.problem.weights)
        model, support = formulate(whole.data), fit.spec.groups_of(fit.coefficients)
        for name, values in whole.data.solution(whole.point(fit.coefficients), support).items():
            for variable, value in zip(model.component(name).values(), values, strict=True):
                assert variable.lb - 1e-9 <= value <= variable.ub + 1e-9, seed
                variable.set_value(value, skip_validation=True)
        assert all(c.slack() >= -1e-9 for c in model.component_data_objects(Constraint)), seed
        assert model.errors() <= fit.errors + 1e-9, seed
