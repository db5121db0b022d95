"""What a study is: designs, what to measure on each sample, and how to report it."""

from __future__ import annotations

import hashlib
import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from milp_score.base import InputError
from milp_score.designs import Design
from milp_score.model import Options, whole_number
from milp_score.studies.comparison import Method, Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_REPLICATIONS = 1_000_000  # over all designs; each is a file


@dataclass(frozen=True, eq=False)
class Report:
    """What a study makes of its summary. The first table is the one to read first."""

    tables: Mapping[str, pd.DataFrame]
    figure: Figure


@dataclass(frozen=True, eq=False)
class Study:
    """`measure(study, design, seed)` runs one replication and returns a row per method, each with
    a "method", a "status" and numbers. `report(results, summary)` draws conclusions from them all.
    """

    name: str
    designs: tuple[Design, ...]
    measure: Callable[[Study, Design, int], list[Record]]
    report: Callable[[pd.DataFrame, pd.DataFrame], Report]
    methods: Mapping[str, Method] = field(default_factory=dict)  # if `measure` takes any
    replications: int = 100
    seed: int = 0
    time_limit: float | None = 60

    def __post_init__(self) -> None:
        self.options(self.seed)
        each = whole_number(self.replications, "replications", minimum=1)
        if not 0 < each * len(self.designs) <= MAX_REPLICATIONS:
            raise InputError(
                f"The study has {len(self.designs):,} designs of {each:,} `replications`; "
                f"choose from 1 to {MAX_REPLICATIONS:,} in all."
            )

    def options(self, seed: int) -> Options:
        """Return the options of one fit. It gets one thread, since replications run in parallel."""
        return Options(time_limit=self.time_limit, n_jobs=1, seed=seed)

    def seed_of(self, design: Design, replication: int) -> int:
        """Return a seed that depends on neither the workers nor the study's other designs."""
        text = json.dumps([int(self.seed), asdict(design), replication])
        return int(_digest(text), 16)

    def settings(self) -> dict[str, Any]:
        """Return all that decides a replication's outcome, which leaves out how many there are."""
        return {
            "name": self.name,
            "designs": [asdict(design) for design in self.designs],
            "methods": {label: _identity(method) for label, method in self.methods.items()},
            "seed": int(self.seed),
            "time_limit": None if self.time_limit is None else float(self.time_limit),
        }


def _identity(method: Method) -> str:
    """Describe a method so that an edited function does not pass for the old one."""
    if isinstance(method, str):
        return method
    if isinstance(method, partial):
        given = [*enumerate(method.args), *method.keywords.items()]
        shown = [f"{key}={_identity(value) if callable(value) else value}" for key, value in given]
        return f"{_identity(method.func)}({', '.join(shown)})"
    defined: Any = method if inspect.isroutine(method) else type(method)
    try:
        return f"{defined.__qualname__}#{_digest(inspect.getsource(defined))}"
    except (OSError, TypeError):  # typed at a prompt, or compiled
        return str(defined.__qualname__)


def _digest(text: str) -> str:
    """Return 48 bits, few enough for a seed to survive a spreadsheet."""
    return hashlib.sha256(text.encode()).hexdigest()[:12]
