from .budget import Budget as Budget, prepare as prepare, warn_if_unfinished as warn_if_unfinished
from .fit import (
    problem_of as problem_of,
    solve as solve,
    solve_problem as solve_problem,
    solve_table as solve_table,
    warn_if_unproved as warn_if_unproved,
)
from .verifying import verify as verify
