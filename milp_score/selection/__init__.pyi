from .models import Model as Model
from .overview import Omission as Omission, Selection as Selection, select as select
from .path import SparsityPath as SparsityPath, sparsity_path as sparsity_path
from .penalised import PenalisedFit as PenalisedFit, solve_penalised as solve_penalised
from .text import chosen_names as chosen_names
from .theorem import (
    Contest as Contest,
    TheoremCheck as TheoremCheck,
    Verdict as Verdict,
    check_theorem as check_theorem,
)
from .truth import Theory as Theory, true_coefficients as true_coefficients
from .validation import CrossValidation as CrossValidation, cross_validate as cross_validate
