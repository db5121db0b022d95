from .budget import Analysis as Analysis, Budget as Budget
from .family import (
    solve_choice as solve_choice,
    solve_matching as solve_matching,
    solve_panel as solve_panel,
    solve_policy as solve_policy,
    solve_rank as solve_rank,
    solve_rows as solve_rows,
)
from .fit import (
    problem_of as problem_of,
    solve as solve,
    solve_problem as solve_problem,
    solve_table as solve_table,
    warn_if_unproved as warn_if_unproved,
)
from .verifying import verify as verify
