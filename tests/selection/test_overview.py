import math

import numpy as np
import pytest

from milp_score import InputError, UnprovedWarning, generate, select
from tests.selection.brute import CASES, case, recount_model


def irreducible(table):
    return {
        columns: errors
        for columns, errors in table.items()
        if all(errors < other for subset, other in table.items() if set(subset) < set(columns))
    }


@pytest.mark.parametrize("key", CASES)
@pytest.mark.parametrize(("next_best", "max_ties"), [(3, 50), (1, 1)])
def test_agrees_with_brute_force(key, next_best, max_ties):
    X, y, model, table = case(key)
    found = select(X, y, next_best=next_best, max_ties=max_ties, n_jobs=1, **model)
    optimum, ranked = min(table.values()), irreducible(table)
    tied = {columns for columns, errors in ranked.items() if errors == optimum}
    others = sorted(float(errors) for errors in ranked.values() if errors > optimum)
    assert found.status == "optimal"
    assert {m.columns for m in found.tied} <= tied
    assert (len(found.tied), found.ties_cut) == (min(len(tied), max_ties), len(tied) > max_ties)
    assert [m.errors for m in found.next_best] == pytest.approx(others[:next_best])
    for listed in (*found.tied, *found.next_best):
        assert listed.exact
        assert listed.errors == pytest.approx(float(ranked[listed.columns]))
        assert listed.errors == pytest.approx(recount_model(listed, X, y, model))
    free_of_ties = [e for s, e in table.items() if not any(set(t) <= set(s) for t in tied)]
    assert found.margin == pytest.approx(float(min(free_of_ties, default=math.inf) - optimum))
    for omission in found.without:
        column = int(omission.names[0][1:])
        best = min((e for s, e in table.items() if column not in s), default=math.inf)
        assert omission.best.errors == pytest.approx(float(best))
        assert column not in omission.best.columns
        assert omission.needed == (best > optimum)
    assert "All fits are proved" in str(found)


def test_finds_a_pair_that_predicts_only_jointly():
    X, y, model, _ = case("joint")
    found = select(X, y, **model)
    assert [m.names for m in found.tied] == [("x1", "x3")]
    assert [omission.needed for omission in found.without] == [True, True]
    assert found.to_frame()["tied"].tolist() == [True] + [False] * 5


def test_says_when_the_ties_are_cut():
    X, y, model, _ = case("duplicates")
    assert "cut at 2; there are more" in str(select(X, y, max_ties=2, **model))


def test_rounded_weights_do_not_break_a_tie():
    # Each column gets one half wrong: three rows of weight pi / 3, or one of weight pi.
    X = np.array([[1, -1], [1, -1], [1, -1], [-1, 1], [1, 1], [-1, -1]])
    weights = [math.pi / 3] * 3 + [math.pi, 10 * math.e, 7 * math.sqrt(2)]
    found = select(X, [1, 1, 1, 1, 1, 0], 1, weights=weights)
    assert [m.columns for m in found.tied] == [(0,), (1,)]
    assert found.without[0].needed is False


def test_a_time_limit_leaves_the_questions_open():
    X, y, _ = generate("dense", 300, 60)
    with pytest.warns(UnprovedWarning, match="time_limit"):
        found = select(X, y, 8, time_limit=0.2)
    assert (found.tied, found.margin, found.ties_complete) == ((), None, False)
    assert {omission.needed for omission in found.without} == {None}
    assert "no models are ranked" in str(found)


@pytest.mark.parametrize("in_a_kernel", [False, True])
def test_ctrl_c_during_the_ranking_keeps_the_fit(monkeypatch, in_a_kernel):
    def press(*_):
        if in_a_kernel:
            raise SystemError from KeyboardInterrupt()
        raise KeyboardInterrupt

    monkeypatch.setattr("milp_score.engines.enumeration.Enumerator.visit_supports", press)
    X, y, model, table = case("joint")
    with pytest.warns(UnprovedWarning, match="interrupted"):
        found = select(X, y, true_support=[1, 3], **model)
    assert (found.fit.status, found.fit.errors) == ("optimal", min(table.values()))
    assert (found.status, found.margin, found.without[0].needed) == ("interrupted", None, None)
    assert found.theorem.optimal_models.verdict == "undecided"
    assert "Margin: undecided" in str(found)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sparsity": None}, "`sparsity` is not given"),
        ({"next_best": -1}, "`next_best` is -1"),
        ({"max_ties": 0}, "`max_ties` is 0"),
        ({"method": "heuristic"}, "takes proofs"),
        ({"pair": ([0], [1])}, "give `true_support` or `beta_true`"),
    ],
)
def test_refuses_bad_arguments(arguments, message):
    X, y, model, _ = case("joint")
    with pytest.raises(InputError, match=message):
        select(X, y, **model | arguments)


@pytest.mark.parametrize("key", ["joint", "away from zero"])
def test_the_milp_gives_the_same_answers(key):
    X, y, model, _ = case(key)
    found = [select(X, y, true_support=[1], method=m, **model) for m in ("milp", "enumerate")]
    figures = [(f.status, f.margin, f.theorem.optimal_models.containing.errors) for f in found]
    assert figures[0] == figures[1]
