"""Confidence intervals that are valid at the maximum score estimator's cube-root rate."""

from milp_score.inference.horowitz import SmoothedFit, smoothed_maximum_score
from milp_score.inference.hypotheses import HypothesisTest, Ratio
from milp_score.inference.intervals import METHODS, Intervals
from milp_score.inference.methods import (
    DEFAULT_METHOD,
    DEFAULT_RESAMPLES,
    check_request,
    conf_int,
)
from milp_score.inference.splitting import SplitInference, split_conf_int

__all__ = [
    "DEFAULT_METHOD",
    "DEFAULT_RESAMPLES",
    "METHODS",
    "HypothesisTest",
    "Intervals",
    "Ratio",
    "SmoothedFit",
    "SplitInference",
    "check_request",
    "conf_int",
    "smoothed_maximum_score",
    "split_conf_int",
]
