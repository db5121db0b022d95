"""The ready-made studies, by name."""

from dataclasses import replace
from typing import Any

from milp_score.base import InputError
from milp_score.studies.events import event_study
from milp_score.studies.gaps import gap_study
from milp_score.studies.rates import rate_study
from milp_score.studies.study import Study
from milp_score.studies.tables import table_study

READY_MADE = {
    "paper-tables": table_study,
    "heuristic-gap": gap_study,
    "rates": rate_study,
    "selection": event_study,
}
_SETTINGS = ("replications", "seed", "time_limit")


def ready_made(name: str, **settings: Any) -> Study:
    """Return one of `READY_MADE`, with another `replications`, `seed` or `time_limit` if given."""
    if name not in READY_MADE:
        raise InputError(f"There is no study {name!r}; choose from {', '.join(READY_MADE)}.")
    for setting in settings:
        if setting not in _SETTINGS:
            raise InputError(
                f"The {name} study sets its own `{setting}`; drop it, or run a grid study."
            )
    return replace(READY_MADE[name](), **settings)
