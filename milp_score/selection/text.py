"""The reports that the results of this package print."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from milp_score.base import aligned, number, printable, wrapped
from milp_score.model import Result, Status
from milp_score.selection.models import Model, selected_names
from milp_score.selection.truth import ASSUMED, PROVED
from milp_score.solving import Analysis

if TYPE_CHECKING:
    from milp_score.selection.overview import Selection
    from milp_score.selection.path import SparsityPath
    from milp_score.selection.penalised import PenalisedFit
    from milp_score.selection.theorem import Contest, TheoremCheck
    from milp_score.selection.validation import CrossValidation

_SO_FAR = ", as far as the search came"
_NEEDED = {True: "yes", False: "no", None: "undecided"}


def chosen_names(fit: Result) -> tuple[str, ...]:
    """Name the columns that a fit selected, which leaves out kept and fixed ones."""
    return selected_names(fit.spec, fit.spec.groups_of(fit.coefficients))


def selection_text(selection: Selection) -> str:
    parts = [selection.fit.summary(), *_ranking(selection)]
    if selection.without:
        rows = [
            (_listed(o.names), _errors(o.best), _NEEDED[o.needed], _columns(o.best))
            for o in selection.without
        ]
        title = "The best fit without each chosen column"
        parts.append(_table(title, ("without", "errors", "needed", "best model"), rows))
    if selection.theorem is not None:
        parts.append(_theorem(selection.theorem))
    return _report(selection, *parts)


def _ranking(selection: Selection) -> list[str]:
    if selection.fit.status is not Status.OPTIMAL:
        return ["The optimum is not proved, so no models are ranked."]
    cut = f" (cut at {len(selection.tied)}; there are more)" * selection.ties_cut
    tied = f"Minimal optimal models{_SO_FAR * (not selection.ties_complete)}{cut}"
    following = "Next best models, each better than its own subsets"
    following += _SO_FAR * (not selection.next_best_complete)
    parts = [
        _table(title, ("errors", "columns"), [(_errors(m), _columns(m)) for m in models])
        for title, models in ((tied, selection.tied), (following, selection.next_best))
        if models
    ]
    if selection.margin is None:
        return [*parts, "Margin: undecided, as the ranking did not finish."]
    if math.isinf(selection.margin):
        return [*parts, "Margin: every model contains an optimal one."]
    margin = number(selection.margin)
    return [*parts, f"Margin to the best model that contains no optimal one: {margin}"]


def theorem_text(check: TheoremCheck) -> str:
    return _report(check, _theorem(check))


def _theorem(check: TheoremCheck) -> str:
    theory = check.theory
    lines = [f"Theorem 3.5 and Corollary 3.6, for the true support {_listed(check.true_support)}"]
    if check.pair is not None:
        lines += _contest("(a) The inequality for the given pair", check.pair, "", "")
    title = f"(b) The inequality for all pairs of size {check.sparsity}"
    lines += _contest(title, check.all_pairs, "worst ", "best ")
    lines += _contest("(c) Optimal models that contain it", check.optimal_models, "best ", "best ")
    threshold = "Give the constants alpha, C and c to see the beta-min threshold."
    if theory.beta_min_threshold is not None:
        threshold = f"The beta-min threshold is {theory.beta_min_threshold:.3g}."
    if theory.beta_min is not None:
        threshold += f" The smallest true coefficient is {theory.beta_min:.3g}, at unit length."
    paragraphs = [
        f"The paper's bounds: (a) fails with probability at most {theory.pair_failure:.3g}, and "
        f"the selected model misses a true column with at most {theory.selection_failure:.3g}. "
        + threshold,
        f"Proved: {PROVED}",
        f"Assumed: {ASSUMED}",
        *(f"Outside the theorem: {reason}" for reason in theory.outside),
    ]
    return "\n".join([*lines, "", *map(wrapped, paragraphs)])


def _contest(title: str, contest: Contest, first: str, second: str) -> list[str]:
    sides = f"{first}model with it", f"{second}model without"
    rows = [
        (side, "", "(there is none)") if model is None else (side, _errors(model), _columns(model))
        for side, model in zip(sides, (contest.containing, contest.lacking), strict=True)
    ]
    return [_table(f"{title}: {contest.verdict}", ("", "errors", "columns"), rows)]


def path_text(path: SparsityPath) -> str:
    rows = [
        (str(size), _range(fit.lower_bound, fit.errors), fit.status, _listed(chosen_names(fit)))
        for size, fit in path.fits.items()
    ]
    header = "at most", "errors", "status", "columns"
    first = next(iter(path.fits.values()))
    notes = list(map(printable, first.problem.origin.notes if first.problem else ()))
    if first.constant_rule:
        notes.insert(0, f"The constant rule makes {number(first.constant_rule.errors)} errors.")
    return _report(path, "\n".join([_table("The best model of each size", header, rows), *notes]))


def penalised_text(found: PenalisedFit) -> str:
    objective = _range(found.lower_bound, found.objective)
    line = f"Least errors + {number(found.penalty)} * size: {objective}, at size {found.size}"
    return _report(found, found.fit.summary(), line)


def validation_text(found: CrossValidation) -> str:
    rows = [
        (str(size), f"{rate:.4f}", f"{error:.4f}", str(unproved))
        for size, rate, error, unproved in map(dict.values, found.rows())
    ]
    header = "at most", "error rate", "standard error", "unproved fits"
    choice = (
        f"The constant rule's held-out error rate is {found.constant_rate:.4f}.\n"
        f"Chosen size: {found.sparsity}. The smallest within one standard error of it is "
        f"{found.sparsity_one_se}."
    )
    folds = f"{found.folds_done} folds, taking {found.independent} as independent"
    held_out = _table(f"Held-out errors over {folds}", header, rows)
    return _report(found, found.fit.summary(), f"{held_out}\n{choice}")


def _report(found: Analysis, *parts: object) -> str:
    """Join the parts of a report, and end with what is proved."""
    time = f"{found.seconds:.3f} s"
    unproved = f"Not all is proved ({found.status}, after {time}). The bounds shown still hold."
    ending = f"All fits are proved, in {time}." if found.status is Status.OPTIMAL else unproved
    return "\n\n".join(map(str, [*parts, ending]))


def _listed(names: Sequence[str]) -> str:
    return printable(", ".join(names)) or "(no column)"


def _columns(model: Model) -> str:
    if not model.exact:
        return f"{_listed(model.names)} (so far)" if model.names else "(none found)"
    return _listed(model.names) if model.names or model.errors < math.inf else "(there is none)"


def _errors(model: Model) -> str:
    return _range(model.lower_bound, model.errors)


def _range(low: float, high: float) -> str:
    if math.isinf(high):
        return "" if math.isinf(low) else f"{number(low)} or more"
    return number(high) if low == high else f"{number(low)} to {number(high)}"


def _table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n  ".join([printable(title), *aligned([header, *rows], left=None)])
