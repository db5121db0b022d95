"""The largest model that is built. Pyomo takes about two seconds for it."""

from milp_score.errors import InputError
from milp_score.problem import Problem

MAX_ROWS = 100_000
MAX_COLUMNS = 10_000
MAX_ENTRIES = 1_000_000
MAX_DENSE_COLUMNS = 1_000


def fits_in_model(problem: Problem) -> bool:
    """Say whether the big-M model of a problem is within the size limits."""
    rows, spec = len(problem.X), problem.spec
    columns = len(spec.names)
    widest = MAX_DENSE_COLUMNS if spec.sparsity is None else MAX_COLUMNS
    return rows <= MAX_ROWS and columns <= widest and rows * columns <= MAX_ENTRIES


def check_size(problem: Problem) -> None:
    """Refuse a problem whose model is too large to build."""
    if not fits_in_model(problem):
        rows, columns = problem.X.shape
        raise InputError(
            f"`X` is {rows:,} by {columns:,}, and the MILP takes at most {MAX_ROWS:,} rows, "
            f"{MAX_DENSE_COLUMNS:,} columns ({MAX_COLUMNS:,} with `sparsity`) and "
            f"{MAX_ENTRIES:,} entries; solve with method 'auto', or use a subset."
        )
