from .baselines import l1_logistic as l1_logistic, logistic as logistic
from .boosted import (
    boosted_ascent as boosted_ascent,
    penalised_boosted_ascent as penalised_boosted_ascent,
)
from .estimate import Estimate as Estimate
from .grid import random_grid as random_grid
from .smoothed import l1_smoothed_score as l1_smoothed_score
