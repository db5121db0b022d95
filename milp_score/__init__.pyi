from .base import InputError as InputError, UnprovedWarning as UnprovedWarning
from .designs import generate as generate
from .engines.milp import (
    build_model as build_model,
    recount_solution as recount_solution,
    write_model as write_model,
)
from .estimator import MaximumScoreClassifier as MaximumScoreClassifier
from .inference import (
    conf_int as conf_int,
    load_intervals as load_intervals,
    smoothed_maximum_score as smoothed_maximum_score,
    split_conf_int as split_conf_int,
)
from .io import load_result as load_result
from .model import Progress as Progress, Result as Result, Status as Status
from .proof import ProofRejected as ProofRejected
from .ranges import coefficient_ranges as coefficient_ranges
from .report import table as table
from .selection import (
    check_theorem as check_theorem,
    cross_validate as cross_validate,
    select as select,
    solve_penalised as solve_penalised,
    sparsity_path as sparsity_path,
)
from .solving import (
    solve as solve,
    solve_choice as solve_choice,
    solve_matching as solve_matching,
    solve_panel as solve_panel,
    solve_policy as solve_policy,
    solve_rank as solve_rank,
    solve_rows as solve_rows,
    solve_table as solve_table,
    verify as verify,
)
from .studies import (
    coefficient_study as coefficient_study,
    compare as compare,
    grid_study as grid_study,
    run_study as run_study,
)
