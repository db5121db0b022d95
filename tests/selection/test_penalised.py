import math

import pytest

from milp_score import InputError, UnprovedWarning, generate, solve_penalised, sparsity_path
from tests.oracle import typed
from tests.selection.brute import CASES, case, size_of


@pytest.mark.parametrize("key", CASES)
@pytest.mark.parametrize("penalty", [0, 0.1, 1])
def test_agrees_with_brute_force(key, penalty):
    X, y, model, table = case(key)
    found = solve_penalised(X, y, penalty, n_jobs=1, **model)
    sizes = {s: size_of(s, model) for s in table}
    objective, size = min((e + typed(penalty) * sizes[s], sizes[s]) for s, e in table.items())
    assert (found.status, found.size) == ("optimal", size)
    assert found.objective == found.lower_bound == pytest.approx(float(objective))


@pytest.mark.parametrize("penalty", [2.5, 1e100])
def test_without_a_largest_size_every_size_counts(penalty):
    X, y, _ = generate("dense", 80, 5)
    best = min(fit.errors + penalty * size for size, fit in sparsity_path(X, y, 5).fits.items())
    found = solve_penalised(X, y, penalty)
    assert (found.status, found.objective) == ("optimal", best)


def test_a_time_limit_leaves_a_gap():
    X, y, _ = generate("dense", 300, 60)
    with pytest.warns(UnprovedWarning, match="time_limit"):
        found = solve_penalised(X, y, 1, time_limit=0.3)
    assert found.lower_bound < found.objective == found.fit.errors + found.size


@pytest.mark.parametrize("penalty", [-1, math.nan, math.inf, "1", None])
def test_refuses_a_bad_penalty(penalty):
    X, y, _, _ = case("joint")
    with pytest.raises(InputError, match="`penalty` is"):
        solve_penalised(X, y, penalty)
