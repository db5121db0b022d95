"""Simulation studies that run in parallel, survive a kill, and report their sampling error."""

from milp_score.studies.grid import grid_study
from milp_score.studies.ready import READY_MADE, ready_made
from milp_score.studies.running import StudyResults, run_study
from milp_score.studies.study import Report, Study

__all__ = [
    "READY_MADE",
    "Report",
    "Study",
    "StudyResults",
    "grid_study",
    "ready_made",
    "run_study",
]
