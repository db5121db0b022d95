"""Errors against the size of the model."""

from typing import Any

from milp_score.report import BLUE, ORANGE, literal, new_axes
from milp_score.selection.path import SparsityPath
from milp_score.selection.text import chosen_names
from milp_score.selection.validation import CrossValidation

_NAMED = 3


def plot_path(path: SparsityPath, ax: Any = None) -> Any:
    """Draw each size's fewest errors, the columns that enter, and any gap to the lower bound."""
    sizes, fits = list(path.fits), list(path.fits.values())
    errors, bounds = [fit.errors for fit in fits], [fit.lower_bound for fit in fits]
    ax = ax or new_axes()
    ax.plot(sizes, errors, "o-", color=ORANGE, label="fewest errors found")
    if errors != bounds:
        ax.plot(sizes, bounds, "s--", color=BLUE, label="lower bound")
        ax.legend(fontsize="small")
    before: tuple[str, ...] = ()
    for size, fit in path.fits.items():
        names = chosen_names(fit)
        changes = [f"+ {name}" for name in names if name not in before]
        changes += [f"\N{MINUS SIGN} {name}" for name in before if name not in names]
        label = "\n".join(map(literal, changes[:_NAMED] + ["..."] * (len(changes) > _NAMED)))
        ax.annotate(label, (size, fit.errors), (5, 5), textcoords="offset points", size="small")
        before = names
    ax.margins(y=0.15)
    ax.set_xlim(0.75, 1.35 * sizes[-1])  # room for the last names
    ax.set(xlabel="columns allowed", ylabel="errors", xticks=sizes)
    ax.set_title(f"The best model of each size: {path.status}")
    return ax


def plot_validation(found: CrossValidation, ax: Any = None) -> Any:
    """Draw each size's held-out error rate with one standard error, and mark the chosen size."""
    ax = ax or new_axes()
    ax.errorbar(found.sizes, found.error_rate, found.standard_error, fmt="o-", color=BLUE)
    ax.axvline(found.sparsity, color=ORANGE, linestyle="--", label="chosen")
    ax.set(xlabel="columns allowed", ylabel="held-out error rate", xticks=found.sizes)
    ax.set_title(f"Cross-validation over {found.folds_done} folds")
    ax.legend(fontsize="small")
    return ax
