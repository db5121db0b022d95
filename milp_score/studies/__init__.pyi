from .coefficients import coefficient_study as coefficient_study
from .comparison import COEFFICIENT as COEFFICIENT, FAILED as FAILED, compare as compare
from .grid import grid_study as grid_study
from .methods import METHODS as METHODS, labelled as labelled
from .reporting import Report as Report
from .running import (
    READY_MADE as READY_MADE,
    StudyResults as StudyResults,
    ready_made as ready_made,
    run_study as run_study,
)
from .study import VERSION as VERSION, Study as Study
