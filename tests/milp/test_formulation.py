import itertools

import numpy as np
import pytest

from milp_score.milp.formulation import BigM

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
