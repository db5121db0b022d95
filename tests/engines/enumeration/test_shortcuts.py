"""Fixed effects and blocks, against the brute force and against the general searches."""

import warnings
from dataclasses import replace

import numpy as np
import pytest

from milp_score import solve, verify
from milp_score.base.deadline import OutOfTime
from milp_score.engines.enumeration import search, shortcuts
from milp_score.proof.format import BY_PAIRS, BY_SUM, ProofRejected
from milp_score.runtime.run import Run
from tests.cases import recount
from tests.oracle import fewest_errors
from tests.proof.cases import prove


def panel_case(seed, rows=60, levels=4, slopes=3, interacted=False):
    """Return (X, y, model) with ties, odd scales, any coding of the dummies, weights and bounds."""
    rng = np.random.default_rng(seed)
    r, level = rng.integers(1, slopes + 1), rng.permutation(rows) % levels
    draws = [rng.normal(size=rows), *(rng.integers(0, top, rows) for top in (2, 4, 12))]
    Z = np.column_stack([rng.permutation(draws[k]) for k in rng.integers(0, 4, r)]).astype(float)
    y = (Z - Z.mean(0)) @ rng.normal(size=r) + rng.normal(size=levels)[level]
    y = np.append([-1, 1], np.where(y + 2 * rng.normal(size=rows) > 0, 1, -1)[2:])
    model, D = {"intercept": rng.random() < 0.7}, np.eye(levels)[level][:, rng.integers(2) :]
    Z = [Z, Z / 10, Z * np.pi * 1e9, Z + 2000][rng.integers(4)]
    if interacted:
        Z = np.column_stack([Z, *(Z * D[:, [k]] for k in range(-(levels - 1), 0))])
    elif model["intercept"] and rng.random() < 0.3:
        D = (D - D.mean(axis=0)) / D.std(axis=0)
    elif rng.random() < 0.2:  # a covariate that is constant within the levels
        D = np.column_stack([D, rng.integers(1, 9, levels)[level] * D.any(axis=1)])
    model["weights"] = [None, None, rng.integers(0, 5, rows), rng.random(rows)][rng.integers(4)]
    if rng.random() < 0.5:
        model["fix"] = {0: [1.0, -2.0, (-1.0, 1.0)][rng.integers(3)]}
        model["bounds"] = [None, (-10, 10), (-0.5, 0.5), {1: (0, np.inf)}][rng.integers(4)]
    return np.column_stack([Z, D]), y, model


@pytest.fixture
def taken(monkeypatch):
    """Have even small cones take a shortcut, and list the kinds of lemma that those conclude."""
    monkeypatch.setattr(shortcuts, "_LEAST_DIMENSION", 2)
    monkeypatch.setattr(shortcuts, "_LEAST_OFFSETS", 2)
    monkeypatch.setattr(search, "_FRAME_WORK", 1e12)
    kinds, keep = [], search.ConeSearch.keep
    monkeypatch.setattr(
        search.ConeSearch, "keep", lambda own, lemma: keep(own, lemma) or kinds.append(lemma.kind)
    )
    return kinds


def check(path, X, y, model, expected):
    fit, _ = prove(path, X, y, time_limit=60, **model)
    assert (fit.status, fit.errors) == ("optimal", pytest.approx(expected))
    assert recount(fit, X, y, model["weights"]) == pytest.approx(expected)
    assert verify(X, y, path, weights=model["weights"]).status == "optimal"


def general_optimum(monkeypatch, X, y, model):
    with monkeypatch.context() as patch:
        patch.setattr(search, "shortcut_for", lambda _: None)
        fit = solve(X, y, time_limit=60, **model)
    assert fit.status == "optimal"
    return fit.errors


@pytest.mark.usefixtures("cold")
def test_levels_agree_with_the_brute_force(taken, tmp_path):
    for seed in range(60):
        X, y, model = panel_case(seed, rows=10, levels=2, slopes=2)
        if (np.round(X, 1) == X).all():  # the brute force takes computed ties literally
            check(tmp_path / "proof", X, y, model, float(fewest_errors(X, y, **model)))
    assert taken.count(BY_PAIRS) > 5


@pytest.mark.usefixtures("cold")
@pytest.mark.parametrize(
    ("kind", "shape"), [(BY_PAIRS, {}), (BY_SUM, {"levels": 2, "slopes": 2, "interacted": True})]
)
def test_shortcuts_agree_with_the_general_search(kind, shape, taken, tmp_path, monkeypatch):
    monkeypatch.setattr(shortcuts, "_FEW_SLOPES", 1 if shape else 4)
    for seed in range(40):
        X, y, model = panel_case(seed, **shape)
        check(tmp_path / "proof", X, y, model, general_optimum(monkeypatch, X, y, model))
    assert taken.count(kind) > 10


@pytest.mark.parametrize("interacted", [False, True])
def test_a_proof_cannot_claim_more_than_it_shows(interacted, tmp_path):
    rng = np.random.default_rng(0)
    x, dummies = rng.normal(size=(200, 1)), np.eye(8)[np.arange(200) % 8][:, 1:]
    X, y = np.hstack([x, dummies, x * dummies if interacted else x**2]), rng.random(200) < 0.5
    fit, proof = prove(tmp_path / "proof", X, y, intercept=True)
    (places,) = np.nonzero(proof.integers == (BY_SUM if interacted else BY_PAIRS))
    integers = proof.integers.copy()
    integers[places[0] - 1] += 1  # the floor
    assert fit.status == "optimal"
    with pytest.raises(ProofRejected, match="short of the bound"):
        verify(X, y, replace(proof, integers=integers))


def many_people():
    rng = np.random.default_rng(0)
    person, x = np.arange(400) // 4, rng.normal(size=400)
    y = x + 2 * rng.normal(size=100)[person] + rng.logistic(size=400) > 0
    in_order = np.take_along_axis(y.reshape(-1, 4), x.reshape(-1, 4).argsort(axis=1), axis=1)
    rising = np.arange(4) >= np.arange(5)[:, None]
    fewest = min((in_order[:, None] != rules).sum(2).min(1).sum() for rules in (rising, ~rising))
    return np.column_stack([x, np.eye(100)[person][:, 1:]]), y, fewest


@pytest.mark.parametrize("method", ["auto", "heuristic"])
@pytest.mark.parametrize("absent", [0, -1])
def test_a_hundred_levels_with_a_warning_of_their_few_rows(method, absent):
    X, y, fewest = many_people()
    X[X == 0] = absent
    fit = solve(X, y, intercept=True, method=method)
    assert (fit.errors, fit.status) == (fewest, "optimal" if method == "auto" else method)
    assert "inconsistent" in str(fit.summary())


@pytest.mark.usefixtures("cold")
def test_a_search_over_slopes_resumes(tmp_path, monkeypatch):
    X, y, _ = panel_case(4, rows=600, levels=12)
    expected, polls = solve(X, y, intercept=True).errors, iter(range(10**9))

    def poll(_):
        if next(polls) % 12 == 11:
            raise OutOfTime

    monkeypatch.setattr(Run, "poll", poll)
    fits = []
    while not fits or (fits[-1].status != "optimal" and len(fits) < 100):
        with warnings.catch_warnings(action="ignore"):
            fits.append(solve(X, y, intercept=True, checkpoint=tmp_path / "saved"))
    assert len(fits) > 1
    assert (fits[-1].status, fits[-1].errors) == ("optimal", expected)
