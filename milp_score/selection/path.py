"""The best model of each size from 1 up."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from milp_score.model import Result, Status, whole_number
from milp_score.selection import text
from milp_score.selection.models import least_size
from milp_score.solving import Analysis, Budget

if TYPE_CHECKING:
    import pandas as pd

# Each size costs many times the one before, so one that needs more leaves no proof for the next.
_SHARE_BEFORE_LAST = 0.75


@dataclass(frozen=True, eq=False, repr=False)
class SparsityPath(Analysis):
    """What `sparsity_path` returns. `fits[s]` is the fit with at most s columns or groups."""

    fits: dict[int, Result]

    def rows(self) -> list[dict[str, Any]]:
        """Return the facts about each size."""
        return [
            {
                "sparsity": size,
                "errors": fit.errors,
                "lower_bound": fit.lower_bound,
                "status": fit.status,
                "columns": text.chosen_names(fit),
            }
            for size, fit in self.fits.items()
        ]

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each size."""
        import pandas as pd

        return pd.DataFrame(self.rows()).set_index("sparsity")

    def to_dict(self) -> dict[str, Any]:
        return {"status": self.status, "sizes": self.rows(), "seconds": self.seconds}

    def plot(self, ax: Any = None) -> Any:
        """Draw the errors against the size, on `ax` or a new figure, and return the axes."""
        from milp_score.plots import plot_path

        return plot_path(self, ax)

    __str__ = text.path_text


def sparsity_path(
    X: Any, y: Any = None, sparsity: int | None = None, **arguments: Any
) -> SparsityPath:
    """Solve for at most 1, 2, ..., `sparsity` columns, each from the fit before.

    `X` and `y` may be a table and a formula. `arguments` are those of `solve` or `solve_table`, and
    `time_limit` covers the whole path. The path stops at the number of columns or groups that
    there are to select, or at Ctrl-C. It leaves out sizes too small to meet the `constraints`.
    """
    size = whole_number(sparsity, "sparsity", minimum=1)
    budget = Budget.of(X, y, {"sparsity": size, **arguments})
    return budget.conduct("The path", trace, budget)


def trace(budget: Budget) -> SparsityPath:
    """Solve each size up to the problem's own."""
    problem = budget.problem
    last = max(1, min(problem.spec.sparsity or 0, len(problem.spec.groups)))
    fits: dict[int, Result] = {}
    for size in range(least_size(problem, 1), last + 1):
        sized, previous = problem.with_spec(sparsity=size), fits.get(size - 1)
        if previous is not None and (previous.errors == 0 or budget.deadline.left <= 0):
            if previous.errors:  # its bound does not hold for larger models
                budget.deadline.timed_out = True
                previous = replace(previous, lower_bound=0.0, status=budget.ending(proved=False)[0])
            fits[size] = replace(previous, spec=sized.spec, problem=sized)
            continue
        share = 1.0 if size == last else _SHARE_BEFORE_LAST
        if budget.options.method == "heuristic":
            share = 1 / (1 + last - size)
        start = None if previous is None else previous.coefficients
        fits[size] = budget.solve(sized, share, start)
        if budget.deadline.interrupted:
            break
    proved = all(fit.status is Status.OPTIMAL for fit in fits.values())
    return SparsityPath(*budget.ending(proved), fits)
