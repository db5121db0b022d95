"""The paper's estimators as published, and logistic baselines. None of them proves anything."""

from milp_score.paper.baselines import l1_logistic, logistic
from milp_score.paper.boosted import boosted_ascent, penalised_boosted_ascent
from milp_score.paper.estimate import Estimate
from milp_score.paper.grid import random_grid
from milp_score.paper.smoothed import l1_smoothed_score

__all__ = [
    "Estimate",
    "boosted_ascent",
    "l1_logistic",
    "l1_smoothed_score",
    "logistic",
    "penalised_boosted_ascent",
    "random_grid",
]
