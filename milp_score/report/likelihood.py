"""Probit and logit, as fitted here or by statsmodels, to stand beside a maximum score fit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from milp_score.base import Floats, InputError, some
from milp_score.geometry import collinear_entries
from milp_score.inference import Clusters, own_weights
from milp_score.model import Problem, entry_names, make_problem, quantile_factors, specify

LINKS = {"probit": special.ndtri, "logit": special.logit}
MAX_COEFFICIENTS = 500
_NEWTON_STEPS = 100
_CONVERGED = 1e-8  # in standard deviations of the index
_FLAT = 1e-11  # a curvature per row below which the likelihood rises for ever


@dataclass(frozen=True, eq=False)
class LikelihoodFit:
    """A rule `index > 0` for the quantile of `problem`, on the model's own scale."""

    problem: Problem
    coefficients: Floats
    entries: list[int]  # those that were estimated
    covariance: Floats  # of those entries
    covariance_kind: str
    outcome: str | None = None  # unless it is that of the maximum score fit beside it
    converged: bool = True


def fit_link(
    link: str, problem: Problem, entries: Sequence[int], observations: tuple[Problem, Clusters]
) -> LikelihoodFit:
    """Maximise the likelihood on some columns of a fit, ignoring its `fix` and `bounds`."""
    (sample, clusters), spec, entries = observations, problem.spec, list(entries)
    if len(entries) > MAX_COEFFICIENTS:
        raise InputError(
            f"The {link} would have {len(entries):,} coefficients; use at most {MAX_COEFFICIENTS}."
        )
    unrestricted = replace(sample, spec=specify(spec.names, intercept=spec.intercept))
    if collinear := collinear_entries(unrestricted, np.zeros(spec.size), entries):
        names = some(entry_names(spec)[j] for j in collinear)
        raise InputError(
            f"The {link} is not identified, as these are collinear: {names}; drop one."
        )
    weights = own_weights(sample)
    weights = weights / weights.mean()
    design = sample.design(entries).T * sample.signs[:, None]
    sizes = np.abs(design).max(axis=0)
    # Orthonormal columns make the tolerances independent of units.
    axes = (
        np.linalg.inv(np.linalg.qr(design / sizes, mode="r")) / sizes[:, None] * len(design) ** 0.5
    )
    point, scores, inverse = _maximise(link, design @ axes, weights)
    kind = "the information matrix"
    if clusters.given or not np.allclose(weights, 1):
        inverse, kind = _sandwich(scores, inverse, clusters)
    coefficients = np.zeros(spec.size)
    coefficients[entries] = axes @ point
    found = LikelihoodFit(problem, coefficients, entries, axes @ inverse @ axes.T, kind)
    return _at_quantile(found, LINKS[link], f"The {link}")


def from_statsmodels(
    title: str, fitted: Any, quantile: float, beside: Problem | None, clusters: Clusters | None
) -> LikelihoodFit:
    """Read a statsmodels fit, with the names, weights and clusters of `beside` if on its rows."""
    model = fitted.model
    link, outcomes = _binary_link(title, model), np.asarray(model.endog)
    X, signs, parameters = (
        np.asarray(model.exog, float),
        2.0 * outcomes - 1,
        np.asarray(fitted.params),
    )
    if beside is not None and np.array_equal(signs, -beside.signs):
        raise InputError(
            f"The outcome of {title!r} is the reverse of the maximum score fit's, which counts "
            f"{beside.origin.labels[1]} as positive; recode one of them."
        )
    same_rows = beside if beside is not None and _has_rows_of(model, signs, beside) else None
    covariance, kind = np.asarray(fitted.cov_params()), f"statsmodels' {fitted.cov_type} covariance"
    if clusters and clusters.given and fitted.cov_type == "nonrobust":
        if same_rows and len(clusters.of_row) == len(X):
            inverse = np.linalg.inv(-model.hessian(parameters))
            covariance, kind = _sandwich(model.score_obs(parameters), inverse, clusters)
        else:
            kind += ", without clusters, since its rows or their order differ from the fit's"
    constant = np.flatnonzero((X == 1).all(axis=0))[:1].tolist()
    columns = [j for j in range(X.shape[1]) if j not in constant]
    names = _names(model, same_rows)
    problem = make_problem(
        X[:, columns],
        outcomes,
        weights=same_rows.weights if same_rows else quantile_factors(signs, quantile),
        feature_names=[names[j] for j in columns],
        intercept=bool(constant),
    )
    problem = replace(problem, origin=replace(problem.origin, quantile=quantile))
    order = columns + constant
    found = LikelihoodFit(
        problem,
        parameters[order],
        list(range(len(order))),
        covariance[np.ix_(order, order)],
        kind,
        outcome=None if same_rows else _outcome(model),
        converged=getattr(fitted, "mle_retvals", {}).get(
            "converged", getattr(fitted, "converged", True)
        ),
    )
    return _at_quantile(found, link, repr(title))


def _binary_link(title: str, model: Any) -> Any:
    """Return the link of a statsmodels model, if it is one that the table can show."""
    family = getattr(model, "family", None)
    link, outcomes = getattr(family or model, "link", None), np.asarray(model.endog)
    binomial = family is None or type(family).__name__ == "Binomial"
    if link is None or not binomial or outcomes.ndim != 1 or set(np.unique(outcomes)) != {0, 1}:
        raise InputError(
            f"{title!r} is no model of a binary outcome; pass a Probit, a Logit or a binomial GLM."
        )
    if np.any(getattr(model, "offset", None)):
        raise InputError(f"{title!r} has an offset, which has no place on another scale; drop it.")
    for kind in ("freq_weights", "var_weights", "n_trials"):
        if np.any(getattr(model, kind, 1) != 1):
            raise InputError(
                f"{title!r} has {kind}, which the table's errors would ignore; give the weights "
                "to the maximum score fit, and pass 'probit' or 'logit' in its place."
            )
    return link


def _has_rows_of(model: Any, signs: Floats, beside: Problem) -> bool:
    """Compare columns too, since any two samples sorted by outcome can have the same outcomes."""
    if not np.array_equal(signs, beside.signs):
        return False
    equal = _equal_columns(model, beside)
    shared = set(beside.spec.names if model.data.row_labels is not None else ())
    return any(equal) and all(
        own in ours for own, ours in zip(model.exog_names, equal, strict=True) if own in shared
    )


def _equal_columns(model: Any, beside: Problem) -> list[list[str]]:
    """For each column of a statsmodels model, name those of `beside` that have its values."""
    return [
        [
            beside.spec.names[j]
            for j in np.flatnonzero(np.isclose(beside.X[0], values[0], 1e-6, 0))
            if np.allclose(beside.X[:, j], values, 1e-6, 0)
        ]
        for values in model.exog.T
    ]


def _outcome(model: Any) -> str:
    name = model.endog_names
    if not isinstance(name, str):  # a dummy for each label, of which a GLM models the first
        return re.sub(r"\[(.*)\]$", r" = \1", str(name[0]))
    return f"{name} = 1" if model.data.row_labels is not None else f"{name} of statsmodels = 1"


def _maximise(link: str, rows: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the maximiser by Newton's method, the rows' scores and the inverse information."""
    log_cdf = special.log_ndtr if link == "probit" else special.log_expit
    point = np.zeros(rows.shape[1])
    for _ in range(_NEWTON_STEPS):
        index = rows @ point
        if link == "probit":
            slope = np.sqrt(2 / np.pi) / special.erfcx(-index / np.sqrt(2))
            curvature = slope * (slope + index)
        else:
            slope = special.expit(-index)
            curvature = slope * (1 - slope)
        information = (rows.T * weights * curvature) @ rows
        if np.linalg.eigvalsh(information)[0] < _FLAT * len(rows):
            break
        step = np.linalg.solve(information, (weights * slope) @ rows)
        if np.abs(step).max() < _CONVERGED * (1 + np.abs(point).max()):
            return point + step, rows * (weights * slope)[:, None], np.linalg.inv(information)
        floor = weights @ log_cdf(index) * (1 + 1e-12)
        while weights @ log_cdf(rows @ (point + step)) < floor:
            step /= 2
        point += step
    raise InputError(
        f"The {link} has no finite estimate, because the covariates predict the outcome perfectly "
        f"for some or all rows; leave the {link} out, or drop such a covariate."
    )


def _sandwich(scores: Floats, inverse: Floats, clusters: Clusters) -> tuple[Floats, str]:
    totals = np.column_stack([clusters.totals(column) for column in scores.T]) @ inverse
    kind = f"the sandwich covariance, taking {clusters.description} as independent"
    return totals.T @ totals * clusters.count / (clusters.count - 1), kind


def _at_quantile(fit: LikelihoodFit, link: Any, subject: str) -> LikelihoodFit:
    """Move the intercept, so that the index is 0 where the probability is 1 - quantile."""
    quantile = fit.problem.origin.quantile
    threshold = float(np.ravel(link(np.array([1 - quantile])))[0])
    if threshold and not fit.problem.spec.intercept:
        raise InputError(
            f"{subject} needs an intercept to estimate the {quantile:g} quantile; add one."
        )
    return replace(
        fit, coefficients=np.append(fit.coefficients[:-1], fit.coefficients[-1] - threshold)
    )


def _names(model: Any, beside: Problem | None) -> list[str]:
    """Name the columns as the fit does; statsmodels has other names for dummies and arrays."""
    named = model.data.row_labels is not None  # otherwise its x1 need not be our x1
    own = [str(name) if named else f"{name} of statsmodels" for name in model.exog_names]
    if beside is None:
        return own
    names = [
        name if name in equal or not equal else equal[0]
        for name, equal in zip(own, _equal_columns(model, beside), strict=True)
    ]
    # A dummy's coefficient means the same only if its factor leaves out the same level.
    factors = [name.partition("[")[0] for name in own]
    for dummies in map(set, beside.origin.terms.values()):
        matched = {factor for factor, name in zip(factors, names, strict=True) if name in dummies}
        theirs = [j for j, factor in enumerate(factors) if factor in matched]
        if {names[j] for j in theirs} != dummies:
            for j in theirs:
                names[j] = f"{own[j]} of statsmodels" if own[j] in dummies else own[j]
    return names
