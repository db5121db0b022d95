"""How firmly the data chose a model, and how many columns it should have."""

from milp_score.selection.models import Model
from milp_score.selection.overview import Omission, Selection, select
from milp_score.selection.path import SparsityPath, sparsity_path
from milp_score.selection.penalised import PenalisedFit, solve_penalised
from milp_score.selection.theorem import Contest, TheoremCheck, Verdict, check_theorem
from milp_score.selection.theory import Theory
from milp_score.selection.validation import CrossValidation, cross_validate

__all__ = [
    "Contest",
    "CrossValidation",
    "Model",
    "Omission",
    "PenalisedFit",
    "Selection",
    "SparsityPath",
    "TheoremCheck",
    "Theory",
    "Verdict",
    "check_theorem",
    "cross_validate",
    "select",
    "solve_penalised",
    "sparsity_path",
]
