"""Manski's maximum score estimator and its best-subset version, computed exactly."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from milp_score.comparison import compare as compare
    from milp_score.designs import generate as generate
    from milp_score.errors import InputError as InputError
    from milp_score.errors import UnprovedWarning as UnprovedWarning
    from milp_score.estimator import MaximumScoreClassifier as MaximumScoreClassifier
    from milp_score.inference import conf_int as conf_int
    from milp_score.inference import smoothed_maximum_score as smoothed_maximum_score
    from milp_score.inference import split_conf_int as split_conf_int
    from milp_score.io.fitting import solve_table as solve_table
    from milp_score.io.results import load_result as load_result
    from milp_score.milp.export import build_model as build_model
    from milp_score.milp.export import write_model as write_model
    from milp_score.milp.solutions import recount_solution as recount_solution
    from milp_score.options import Progress as Progress
    from milp_score.proof.format import ProofRejected as ProofRejected
    from milp_score.ranges import coefficient_ranges as coefficient_ranges
    from milp_score.result import Result as Result
    from milp_score.result import Status as Status
    from milp_score.selection import check_theorem as check_theorem
    from milp_score.selection import cross_validate as cross_validate
    from milp_score.selection import select as select
    from milp_score.selection import solve_penalised as solve_penalised
    from milp_score.selection import sparsity_path as sparsity_path
    from milp_score.solving import solve as solve
    from milp_score.studies import grid_study as grid_study
    from milp_score.studies import run_study as run_study
    from milp_score.verifying import verify as verify

# Loaded on first use: Pyomo, pandas and scikit-learn take longer to import than most fits, and
# checking a proof must not load an engine.
_EXPORTS = {
    "comparison": ("compare",),
    "designs": ("generate",),
    "errors": ("InputError", "UnprovedWarning"),
    "estimator": ("MaximumScoreClassifier",),
    "inference": ("conf_int", "smoothed_maximum_score", "split_conf_int"),
    "io.fitting": ("solve_table",),
    "io.results": ("load_result",),
    "milp.export": ("build_model", "write_model"),
    "milp.solutions": ("recount_solution",),
    "options": ("Progress",),
    "verifying": ("verify",),
    "proof.format": ("ProofRejected",),
    "ranges": ("coefficient_ranges",),
    "result": ("Result", "Status"),
    "selection": ("check_theorem", "cross_validate", "select", "solve_penalised", "sparsity_path"),
    "solving": ("solve",),
    "studies": ("grid_study", "run_study"),
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'milp_score' has no attribute {name!r}")
    return getattr(importlib.import_module(f"milp_score.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
