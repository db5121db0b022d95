"""Manski's maximum score estimator and its best-subset version, computed exactly."""

import importlib
from typing import Any

from milp_score.errors import InputError, UnprovedWarning
from milp_score.options import Progress
from milp_score.result import Result, Status
from milp_score.solve import solve

# Loaded on first use, because Pyomo, pandas and scikit-learn take longer to import than most fits.
_LAZY: dict[str, str] = {
    "compare": "comparison",
    "generate": "designs",
    "grid_study": "studies",
    "run_study": "studies",
    "MaximumScoreClassifier": "estimator",
    "conf_int": "inference",
    "smoothed_maximum_score": "inference",
    "split_conf_int": "inference",
    "load_result": "io.results",
    "solve_table": "io.fitting",
    "select": "selection",
    "coefficient_ranges": "ranges",
    "check_theorem": "selection",
    "sparsity_path": "selection",
    "solve_penalised": "selection",
    "cross_validate": "selection",
    "verify": "proof.checker",
    "ProofRejected": "proof.format",
    "build_model": "milp.export",
    "write_model": "milp.export",
    "recount_solution": "milp.solutions",
}

__all__ = ["InputError", "Progress", "Result", "Status", "UnprovedWarning", "solve", *_LAZY]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'milp_score' has no attribute {name!r}")
    return getattr(importlib.import_module(f"milp_score.{_LAZY[name]}"), name)
