from .ascent import l1_smoothed_score as l1_smoothed_score
from .baselines import l1_logistic as l1_logistic, logistic as logistic, random_grid as random_grid
from .boosted import (
    boosted_ascent as boosted_ascent,
    penalised_boosted_ascent as penalised_boosted_ascent,
)
from .estimate import Estimate as Estimate, on_sphere as on_sphere
