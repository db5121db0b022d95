import pytest

from milp_score import InputError, UnprovedWarning, generate, solve, sparsity_path
from tests.selection.brute import CASES, case, size_of


@pytest.mark.parametrize("key", CASES)
def test_agrees_with_brute_force(key):
    X, y, model, table = case(key)
    path = sparsity_path(X, y, n_jobs=1, **model)
    assert path.status == "optimal"
    assert max(path.fits) == max(1, *(size_of(s, model) for s in table))
    for size, fit in path.fits.items():
        best = min(e for s, e in table.items() if size_of(s, model) <= size)
        assert (fit.errors, fit.spec.sparsity) == (pytest.approx(float(best)), size)


def test_equals_the_separate_fits():
    X, y, _ = generate("dense", 120, 8)
    frame = sparsity_path(X, y, 3, intercept=True).to_frame()
    assert frame["errors"].tolist() == [solve(X, y, s, intercept=True).errors for s in (1, 2, 3)]


def test_every_size_has_a_fit_at_the_time_limit():
    X, y, _ = generate("dense", 300, 60)
    with pytest.warns(UnprovedWarning, match="time_limit"):
        path = sparsity_path(X, y, 8, time_limit=0.3)
    errors = [fit.errors for fit in path.fits.values()]
    assert len(errors) == 8
    assert errors == sorted(errors, reverse=True)


def test_refuses_an_empty_path():
    X, y, _, _ = case("joint")
    with pytest.raises(InputError, match="`sparsity` is 0"):
        sparsity_path(X, y, 0, intercept=True)


def test_prints_a_path_whose_first_size_the_constraints_rule_out():
    X, y, _ = generate("dense", 30, 4)
    model = {"feature_names": list("abcd"), "fix": {0: 1}, "constraints": "b >= 0.1, c >= 0.1"}
    path = sparsity_path(X, y, 3, **model)
    assert list(path.fits) == [2, 3]
    assert "b, c" in str(path)
