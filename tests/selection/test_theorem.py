import math

import numpy as np
import pytest

from milp_score import InputError, UnprovedWarning, check_theorem, generate, select
from tests.selection.brute import CASES, case, size_of


@pytest.mark.parametrize("key", CASES)
@pytest.mark.parametrize("draw", [0, 1])
def test_agrees_with_brute_force(key, draw):
    X, y, model, table = case(key)
    rng = np.random.default_rng([draw, len(table), len(y)])
    supports = [s for s in table if s] or [()]
    true = min(supports, key=table.get) if draw else supports[rng.integers(len(supports))]
    containing = {s: e for s, e in table.items() if set(true) <= set(s)}
    lacking = {s: e for s, e in table.items() if s not in containing}
    size = max(size_of(s, model) for s in table)
    full = [[s for s in side if size_of(s, model) == size] for side in (lacking, containing)]
    pair = [side[rng.integers(len(side))] for side in full] if all(full) else None
    if draw:
        check = select(X, y, true_support=true, pair=pair, n_jobs=1, **model).theorem
    else:
        check = check_theorem(X, y, true_support=true, pair=pair, n_jobs=1, **model)
    assert check.status == "optimal"

    best, rival = min(containing.values()), min(lacking.values(), default=math.inf)
    expected = "every" if best < rival else "some" if best == rival else "none"
    assert check.optimal_models.verdict == expected
    assert check.optimal_models.containing.errors == pytest.approx(float(best))
    if pair is None:
        assert check.all_pairs.verdict == "vacuous"
        return
    assert check.pair.verdict == ("holds" if table[pair[0]] > table[pair[1]] else "fails")
    rival, worst = min(map(table.get, full[0])), max(map(table.get, full[1]))
    assert check.all_pairs.verdict == ("holds" if rival > worst else "fails")
    assert check.all_pairs.lacking.columns in full[0]
    assert check.all_pairs.containing.columns in full[1]
    assert table[check.all_pairs.lacking.columns] == rival
    assert table[check.all_pairs.containing.columns] == worst
    for contest in (check.pair, check.all_pairs, check.optimal_models):
        assert contest.lacking.errors == pytest.approx(float(lacking[contest.lacking.columns]))
        columns = contest.containing.columns
        assert contest.containing.errors == pytest.approx(float(containing[columns]))
    assert f"(b) The inequality for all pairs of size {size}" in str(check)


def test_the_papers_figures():
    X, y, _, _ = case("joint")
    constants = {"alpha": 2, "C": 3, "c": 0.25}
    theory = check_theorem(X, y, 2, beta_true=[0, 3, 0, -4, 0], constants=constants).theory
    complexity = 2 * math.log(math.e * 5 / 2)
    curvature = 4 * 2 * 3**-0.5 * 3**-1.5 * 0.25**1.5
    vapnik = 2 * math.log2(math.e) * complexity * math.log(10) / 10
    threshold = (30 * math.sqrt(2) / curvature) ** (2 / 3) * vapnik ** (2 / 6)
    assert theory.pair_failure == pytest.approx(2 * math.exp(-2 * complexity))
    assert theory.selection_failure == pytest.approx(2 * math.exp(-complexity))
    assert (theory.beta_min, theory.beta_min_threshold) == pytest.approx((0.6, threshold))
    assert [reason[:10] for reason in theory.outside] == ["(A4) fails"]


def test_says_what_lies_outside_the_theorem():
    X, y, _, _ = case("joint")
    assert check_theorem(X, y, 2, [1, 3]).theory.outside == ()
    check = check_theorem(X, y, 1, [1, 3], intercept=True, weights=np.arange(10))
    assert (check.all_pairs.verdict, check.optimal_models.verdict) == ("vacuous", "none")
    assert "has weights, an intercept" in check.theory.outside[0]
    assert "(A3) fails" in str(check)
    smaller = check_theorem(X, y, 3, [1, 3], pair=([1, 3], [0]))
    assert smaller.pair.verdict == "holds"
    assert "the given pair is smaller" in smaller.theory.outside[0]


def test_overlapping_bounds_are_undecided():
    X, y, _ = generate("dense", 400, 40)
    with pytest.warns(UnprovedWarning, match="time_limit"):
        check = check_theorem(X, y, 14, range(12), time_limit=0.3)
    assert check.optimal_models.verdict == check.all_pairs.verdict == "undecided"
    assert not check.optimal_models.lacking.exact


def test_a_witness_decides_without_a_full_proof():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 3000))
    y = X[:, 0] + 0.5 * rng.standard_normal(400) > 0
    with pytest.warns(UnprovedWarning):
        check = check_theorem(X, y, 3, [5, 6, 7], time_limit=1.5, n_jobs=1)
    assert (check.all_pairs.verdict, check.optimal_models.verdict) == ("fails", "none")
    assert 0 in check.optimal_models.lacking.columns


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "give `true_support` or `beta_true`"),
        ({"true_support": ["z"]}, "`true_support` names 'z'"),
        ({"beta_true": [1, 2]}, "give 5 finite numbers"),
        ({"true_support": [1], "pair": [[1, 2]]}, "give two lists"),
        ({"true_support": [1], "pair": [[1, 2], [1, 3]]}, "one that does not"),
        ({"true_support": [1], "pair": [[0, 2, 4], [1]]}, "a model of size 3"),
        ({"true_support": [1], "constants": {"alpha": 1}}, "the keys alpha, C and c"),
        ({"true_support": [1], "constants": {"alpha": 0.5, "C": 1, "c": 1}}, "at least 1"),
    ],
)
def test_refuses_bad_arguments(arguments, message):
    X, y, _, _ = case("joint")
    with pytest.raises(InputError, match=message):
        check_theorem(X, y, 2, **arguments)
