"""The reports that the results of this package print."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

from milp_score.base import number, printable, table
from milp_score.model import Result, Status
from milp_score.selection.models import Model, selected_columns
from milp_score.selection.truth import ASSUMED, PROVED

if TYPE_CHECKING:
    from milp_score.selection.overview import Selection
    from milp_score.selection.path import SparsityPath
    from milp_score.selection.penalised import PenalisedFit
    from milp_score.selection.theorem import Contest, TheoremCheck
    from milp_score.selection.validation import CrossValidation

_WIDTH = 88
_SO_FAR = ", as far as the search came"
_NEEDED = {True: "yes", False: "no", None: "undecided"}


def chosen_names(fit: Result) -> tuple[str, ...]:
    """Name the columns that a fit selected, which leaves out kept and fixed ones."""
    spec = fit.spec
    return tuple(spec.names[j] for j in selected_columns(spec, spec.groups_of(fit.coefficients)))


def selection_text(selection: Selection) -> str:
    parts = [str(selection.fit.summary()), *_ranking(selection)]
    if selection.without:
        rows = [
            (_listed(o.names), _errors(o.best), _NEEDED[o.needed], _columns(o.best))
            for o in selection.without
        ]
        header = "without", "errors", "needed", "best model"
        parts.append("The best fit without each chosen column\n" + _table(header, rows))
    if selection.theorem is not None:
        parts.append(_theorem(selection.theorem))
    return "\n\n".join([*parts, _ending(selection.status, selection.seconds)])


def _ranking(selection: Selection) -> list[str]:
    if selection.fit.status is not Status.OPTIMAL:
        return ["The optimum is not proved, so no models are ranked."]
    parts, header = [], ("errors", "columns")
    if selection.tied:
        so_far = "" if selection.ties_complete else _SO_FAR
        cut = f" (cut at {len(selection.tied)}; there are more)" if selection.ties_cut else ""
        rows = [(_errors(model), _columns(model)) for model in selection.tied]
        parts.append(f"Minimal optimal models{so_far}{cut}\n" + _table(header, rows))
    if selection.next_best:
        so_far = "" if selection.next_best_complete else _SO_FAR
        rows = [(_errors(model), _columns(model)) for model in selection.next_best]
        title = f"Next best models, each better than its own subsets{so_far}"
        parts.append(f"{title}\n" + _table(header, rows))
    if selection.margin is None:
        return [*parts, "Margin: undecided, as the ranking did not finish."]
    if math.isinf(selection.margin):
        return [*parts, "Margin: every model contains an optimal one."]
    margin = number(selection.margin)
    return [*parts, f"Margin to the best model that contains no optimal one: {margin}"]


def theorem_text(check: TheoremCheck) -> str:
    return f"{_theorem(check)}\n\n{_ending(check.status, check.seconds)}"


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
    wrapped = (textwrap.fill(text, _WIDTH, subsequent_indent="  ") for text in paragraphs)
    return "\n".join([*lines, "", *wrapped])


def _contest(title: str, contest: Contest, first: str, second: str) -> list[str]:
    sides = {
        f"{first}model with it": contest.containing,
        f"{second}model without": contest.lacking,
    }
    rows = [
        (side, "", "(there is none)") if model is None else (side, _errors(model), _columns(model))
        for side, model in sides.items()
    ]
    return [f"{title}: {contest.verdict}", _table(("", "errors", "columns"), rows)]


def path_text(path: SparsityPath) -> str:
    rows = [
        (str(size), _range(fit.lower_bound, fit.errors), fit.status, _listed(chosen_names(fit)))
        for size, fit in path.fits.items()
    ]
    body = _table(("at most", "errors", "status", "columns"), rows)
    return f"The best model of each size\n{body}\n\n{_ending(path.status, path.seconds)}"


def penalised_text(found: PenalisedFit) -> str:
    objective = _range(found.lower_bound, found.objective)
    line = f"Least errors + {number(found.penalty)} * size: {objective}, at size {found.size}"
    return "\n\n".join([str(found.fit.summary()), line, _ending(found.status, found.seconds)])


def validation_text(found: CrossValidation) -> str:
    rows = [
        (str(size), f"{rate:.4f}", f"{error:.4f}", str(unproved))
        for size, rate, error, unproved in map(dict.values, found.rows())
    ]
    body = _table(("at most", "error rate", "standard error", "unproved fits"), rows)
    choice = (
        f"Chosen size: {found.sparsity}. The smallest within one standard error of it is "
        f"{found.sparsity_one_se}."
    )
    folds = f"{found.folds_done} folds, taking {printable(found.independent)} as independent"
    held_out = f"Held-out errors over {folds}\n{body}\n{choice}"
    return "\n\n".join([str(found.fit.summary()), held_out, _ending(found.status, found.seconds)])


def _ending(status: Status, seconds: float) -> str:
    if status is Status.OPTIMAL:
        return f"All fits are proved, in {seconds:.3f} s."
    return f"Not all is proved ({status}, after {seconds:.3f} s). The bounds shown still hold."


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


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"  {line}" for line in table([header, *rows], left=None))
