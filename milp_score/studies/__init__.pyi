from .comparison import (
    FAILED as FAILED,
    METHODS as METHODS,
    compare as compare,
    labelled as labelled,
)
from .folder import VERSION as VERSION
from .grid import grid_study as grid_study
from .ready import READY_MADE as READY_MADE, ready_made as ready_made
from .running import StudyResults as StudyResults, run_study as run_study
from .study import Report as Report, Study as Study
