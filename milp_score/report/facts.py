"""What a summary says about a fit, in words."""

from math import ceil, isclose

import numpy as np

from milp_score.base import NAMED, duration, number, some
from milp_score.model import BINARY, Result, Specification, Standing, Status, entry_names

_MAX_EXAMINED = 50
_TELLING_RESTARTS = 3
_WORTH_WAITING, _WORTH_A_LONG_RUN = 1200, 2 * 86_400  # seconds
_ENDINGS = {
    Status.OPTIMAL: "optimal (proved: no reliable rule has fewer errors)",
    Status.TIME_LIMIT: "time_limit (not proved: time ran out)",
    Status.INTERRUPTED: "interrupted (not proved)",
    Status.HEURISTIC: "heuristic (no proof was attempted)",
}
_THIN_LEVELS = (
    "There are {} fixed effects with about {:.0f} rows each. With so few rows for each level the "
    "slopes are inconsistent, however many levels there are, and the errors flatter the model."
)
_FLATTERS = (
    "The gain is measured on the people who chose the rule, so it overstates that on others; "
    "`welfare` gives an interval and a cross-fitted value."
)
_TIES = (
    "This model can leave rows with an index of exactly 0. The proved errors count those half and "
    "the objective does not, so another fit may come closer to the upper bound."
)
_BROKEN_TIES = (
    "Some pairs tie because their terms cancel. Rounding in `decision_function` can break those "
    "ties, so round its scores before computing an AUC from them."
)
_ON_A_BOUND = (
    "A rule exactly on a nonzero bound of {} could gain from an index of exactly 0. Such rules are "
    "neither searched nor covered by what is proved; to search them, give the limit in "
    "`constraints` in place of `bounds`."
)
# For each estimator: its title, and its objective's label, format and meaning.
_TERMS = {
    "panel": ("Panel maximum score estimates", "Ordered rightly", ".2%", " of the pairs"),
    "choice": ("Pairwise maximum score estimates", "Ordered rightly", ".2%", " of the pairs"),
    "rank": (
        "Maximum rank correlation estimates",
        "Concordance",
        ".5f",
        " (for two outcomes, the AUC)",
    ),
    "matching": ("Matching maximum score estimates", "Satisfied", ".10g", " inequalities"),
    "policy": ("Treatment rule", "Welfare gain", ".6g", " per person, over treating nobody"),
    "rows": ("Maximum score estimates", "Satisfied", ".2%", " of the rows"),
}
_GROUNDS = {
    "enumerate": "from our enumeration of directions",
    "milp": "from the MILP, within HiGHS's tolerances",
    "proof": "from a checked proof",
}


def model_facts(result: Result) -> list[tuple[str, str]]:
    """Describe the data and the admissible coefficients."""
    spec, (negative, positive) = result.spec, result.labels
    weighted = f", total weight {number(result.total_weight)}" if _is_weighted(result) else ""
    facts = [
        ("Outcome", f"{result.target} ({positive} is positive, {negative} is negative)"),
        ("Observations", f"{result.rows}{weighted}"),
    ]
    if result.standing:
        facts = list(result.standing.facts)
    if result.estimator in (BINARY, "policy"):
        facts.append(("Intercept", "yes" if spec.intercept else "no"))
    facts.append(("Normalisation", normalisation(spec)))
    # Whoever checks a proof did not choose its model, and so has to see all of it.
    named = spec.size if result.engine == "proof" else NAMED
    if references := _reference_levels(result):
        facts.append(("Reference", references))
    if limits := _bounds(spec, named):
        facts.append(("Bounds imposed", limits))
    names = entry_names(spec)
    if spec.constraints:
        facts.append(("Constraints", "; ".join(c.text(names) for c in spec.constraints)))
    if spec.sparsity is not None:
        chosen = len(spec.groups_of(result.coefficients))
        kind = "columns or groups" if spec.joint_groups else "columns"
        kept = f", besides {some([spec.names[j] for j in spec.keep], named)}" if spec.keep else ""
        selection = f"{chosen} of {len(spec.groups)} {kind} (at most {spec.sparsity}){kept}"
        facts.append(("Selected", selection))
        if result.engine == "proof" and spec.joint_groups:
            groups = (", ".join(spec.names[j] for j in group) for group in spec.joint_groups)
            facts.append(("Groups", "; ".join(groups)))
        if spec.hierarchy:
            needs = [
                f"{names[j]} needs {', '.join(names[k] for k in parents)}"
                for j, parents in spec.hierarchy.items()
            ]
            facts.append(("Hierarchy", some(needs, named, "; ")))
    return facts


def fit_facts(result: Result) -> list[tuple[str, str]]:
    """Describe how good the fit is, and what is proved."""
    share = result.errors / result.total_weight
    errors = f"{number(result.errors)} of {number(result.total_weight)}"
    bound = number(result.lower_bound)
    grounds = _GROUNDS.get(result.engine, "from rows that no fit can get right")
    bound += f", {grounds if result.lower_bound > 0 else 'which needs no proof'}"
    if result.gap > 0:
        bound += f" (gap {number(result.gap)})"
    proved = [
        ("Lower bound", bound),
        ("Status", _ENDINGS.get(result.status, f"{result.status} (not proved)")),
    ]
    if result.standing:
        weighted = ", by weight" if _is_weighted(result) else ""
        return [
            *_objective_facts(result.standing, result.spec),
            ("Errors", errors + weighted),
            *proved,
        ]
    scored = f"{errors} ({share:.1%}), score {result.score:.4f}"
    return [("Errors", scored), ("Constant rule", _constant_rule(result)), *proved]


def _objective_facts(standing: Standing, spec: Specification) -> list[tuple[str, str]]:
    _, label, form, meaning = _TERMS[standing.estimator]
    objective, bound = (format(v, form) for v in (standing.objective, standing.objective_bound))
    alone = f"with {standing.baseline_column} alone, the best single covariate"
    baseline = "from treating everyone" if standing.estimator == "policy" else alone
    baseline += " (unrestricted)" if spec.constraints or spec.fixed else ""
    facts = [
        (label, objective + meaning),
        ("Baseline", f"{standing.baseline:{form}} {baseline}"),
        ("Upper bound", bound),
    ]
    if standing.tied:
        with_halves = standing.objective + standing.tied / 2
        halved = f"{with_halves:{form}} is the objective with ties counted half, as in the errors"
        facts.insert(1, ("Tied", f"{standing.tied:{form}}{meaning}; {halved}"))
    if standing.estimator == "policy":
        facts.insert(1, ("Share treated", f"{standing.share:.1%}, those with a positive index"))
    if standing.estimator == "choice":
        facts.insert(1, ("Choices predicted", f"{standing.share:.1%} of the cases"))
    return facts


def title(result: Result) -> str:
    """Name the estimator."""
    return _TERMS[result.estimator][0] if result.standing else "Maximum score estimates"


def objective_cells(result: Result) -> dict[str, str]:
    """Return the lines that another estimator has at the foot of a table."""
    if result.standing is None:
        return {}
    _, label, form, _ = _TERMS[result.estimator]
    tied = {"Tied": result.standing.tied} if result.standing.tied else {}
    beside = {"Baseline": result.standing.baseline, "Upper bound": result.objective_bound}
    lines = {label: result.objective} | tied | beside
    return {name: format(value, form) for name, value in lines.items()}


def objective_notes(result: Result) -> list[str]:
    """Return what a reader could take the objective for, wrongly."""
    notes = [_FLATTERS] if result.estimator == "policy" else []
    if result.status is Status.OPTIMAL and result.objective < result.objective_bound:
        notes.append(_TIES)
    if result.estimator == "rank" and (problem := result.problem) is not None:
        ties = problem.X[problem.index(result.coefficients) == 0]
        notes += [_BROKEN_TIES] * bool(ties[:, result.support].any())
    return notes


def search_facts(result: Result) -> list[tuple[str, str]]:
    """Describe the computation, which a paper's table leaves out."""
    if result.engine == "proof":
        return [("Time", f"{result.seconds:.3f} s to check")]
    heuristic = f"{number(result.heuristic_errors)} errors in {result.heuristic_seconds:.3f} s"
    facts = [("Heuristic", heuristic), ("Time", f"{result.seconds:.3f} s, method {result.method}")]
    if result.status is not Status.OPTIMAL:
        if len(result.restart_errors) >= _TELLING_RESTARTS:
            facts.append(("Restarts", _agreement(result)))
        if result.seconds_needed is not None:
            facts.append(("Proof", _advice(result.seconds_needed, result.spec)))
    return facts


def _agreement(result: Result) -> str:
    restarts = result.restart_errors
    agreeing = sum(errors <= result.errors or isclose(errors, result.errors) for errors in restarts)
    text = f"{agreeing} of {len(restarts)} independent restarts did as well as this fit"
    if agreeing == len(restarts):
        return text
    return f"{text}; the worst made {number(max(restarts))} errors"


def _advice(seconds: float, spec: Specification) -> str:
    """Say whether the proof is worth waiting for. The limit allows for the forecast's error."""
    time = duration(float(f"{seconds:.2g}"))
    # The forecast covers only the value of a fixed coefficient that was being searched.
    partial = any(len(values) > 1 for values in spec.fixed.values())
    needs = f"needs at least {time}" if partial else f"needs roughly {time} in all"
    if seconds < _WORTH_WAITING:
        return f"{needs}; run it again with a time limit of {60 * ceil(3 * seconds / 60)} s"
    if seconds < _WORTH_A_LONG_RUN:
        return f"{needs}; run it with a checkpoint and no time limit, or on more cores"
    return f"{needs}; report this fit with its bound, or use fewer columns"


def one_class(result: Result) -> list[str]:
    """Return a note if the fit gives every row the same outcome."""
    rule = result.constant_rule
    if rule is None or rule.fit_predicts_only is None:
        return []
    return [
        f"The fit predicts one class, {rule.fit_predicts_only}, for every row. So does any "
        "boundary outside the data, so its coefficients say little; a quantile that divides the "
        "rows may say more."
    ]


def variable_labels(result: Result) -> dict[str, str]:
    """Return what a Stata, SPSS or SAS file calls the fit's columns."""
    return result.encoding.titles(result.feature_names) if result.encoding else {}


def cautions(result: Result, entries: list[int]) -> list[str]:
    """Return notes on these coefficients, where the fit holds its data and looking is quick."""
    problem, names = result.problem, entry_names(result.spec)
    skipped = result.status is Status.INTERRUPTED or result.engine == "proof"
    if problem is None or skipped:
        return []
    from milp_score import geometry  # which checking a proof must not load

    levels = 0 if result.standing else geometry.thin_levels(problem, result.coefficients)
    notes = [_THIN_LEVELS.format(levels, len(problem.X) / levels)] if levels else []
    if len(entries) > _MAX_EXAMINED:
        return notes
    notes += binding(result)
    spec, at_bound = result.spec, geometry.entries_at_bound(problem, result.coefficients, entries)
    collinear = geometry.collinear_entries(problem, result.coefficients, entries)
    found = {
        "Not identified, as constant or collinear: {}.": collinear,
        "A bound is active for {}: the fit's cell reaches it.": at_bound,
        _ON_A_BOUND: sorted({j for j, _, end in spec.inequalities(at_bound) if end}),
    }
    return notes + [
        note.format(some(names[j] for j in which)) for note, which in found.items() if which
    ]


def binding(result: Result) -> list[str]:
    """Return a note on the constraints that bind, if the fit holds its data."""
    if result.problem is None or result.engine == "proof" or not result.spec.constraints:
        return []
    from milp_score.geometry import binding_constraints

    found = binding_constraints(result.problem, result.coefficients)
    listed = "; ".join(constraint.text(entry_names(result.spec)) for constraint in found)
    return [f"Binding constraints, which the fit's cell reaches: {listed}."] if found else []


def _constant_rule(result: Result) -> str:
    if (rule := result.constant_rule) is None:
        return "not recorded in the saved result"
    share = rule.errors / result.total_weight
    return f"{number(rule.errors)} errors ({share:.1%}), always predicting {rule.label}"


def _reference_levels(result: Result) -> str:
    """Name the category without a dummy, for each categorical that the fit uses."""
    if result.encoding is None:
        return ""
    recipes = result.encoding.recipes
    dummies = {factor for recipe in recipes for factor in recipe or ()}
    used = {name for j in result.support for name, level in recipes[j] or () if level is not None}
    firsts = [(name, levels[0]) for name, levels in result.encoding.levels.items() if name in used]
    return some([f"{name} = {level}" for name, level in firsts if (name, level) not in dummies])


def _is_weighted(result: Result) -> bool:
    if result.problem is None:
        return result.total_weight != result.rows
    return bool((result.problem.weights != 1).any())


def normalisation(spec: Specification) -> str:
    if not spec.fixed:
        return "unit length" if spec.constraints else "unit length; no sign or bound imposed"
    parts = []
    for column, values in spec.fixed.items():
        signs = set(np.sign(values)) - {0}
        remark = {0: "", 1: " (sign imposed)", 2: " (both signs tried)"}[len(signs)]
        parts.append(f"{spec.names[column]} = {' or '.join(f'{v:g}' for v in values)}{remark}")
    return "; ".join(parts)


def _bounds(spec: Specification, named: int) -> str:
    members: dict[str, list[str]] = {}
    for name, low, high in zip(entry_names(spec), spec.low, spec.high, strict=True):
        if np.isfinite(low) or np.isfinite(high):
            members.setdefault(f"[{low:g}, {high:g}]", []).append(name)
    free = spec.size - len(spec.fixed)
    parts = [
        f"{'every free coefficient' if len(names) == free > 1 else some(names, named)} in {limits}"
        for limits, names in members.items()
    ]
    return some(parts, named, "; ")
