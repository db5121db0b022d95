"""The big-M model: defined in Pyomo, solved by HiGHS, and exported for other solvers."""

from milp_score.milp.search import solve_milp
from milp_score.milp.size import fits_in_model

__all__ = ["fits_in_model", "solve_milp"]
