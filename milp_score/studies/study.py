"""What a study is, and its folder, where each replication is a file that a kill cannot spoil."""

import hashlib
import inspect
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from filelock import FileLock, Timeout

from milp_score.base import FilePath, InputError, check_version, plain, reading, write_json
from milp_score.designs import Design
from milp_score.model import Options, whole_number
from milp_score.studies.comparison import Record
from milp_score.studies.methods import Method
from milp_score.studies.reporting import Report

MAX_REPLICATIONS = 1_000_000  # over all designs; each is a file
VERSION = 1
_SETTINGS = "study.json"
_LOCK = ".lock"
_REPLICATIONS = "replications"


@dataclass(frozen=True, eq=False)
class Study:
    """`measure(study, design, seed)` runs one replication and returns a row per method, each with
    a "method", a "status" and numbers. `report(results, summary)` draws conclusions from them all.
    """

    name: str
    designs: tuple[Any, ...]  # each a `Design`, or a dict of the settings of a user's function
    measure: Callable[["Study", Any, int], list[Record]]
    report: Callable[[pd.DataFrame, pd.DataFrame], Report]
    methods: Mapping[str, Method] = field(default_factory=dict)  # if `measure` takes any
    replications: int = 100
    seed: int = 0
    time_limit: float | None = 60
    setup: Mapping[str, Any] = field(default_factory=dict)  # what else decides the outcomes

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

    def seed_of(self, design: Any, replication: int) -> int:
        """Return a seed that depends on neither the workers nor the study's other designs."""
        fields = fields_of(design)
        if not isinstance(design, Design):  # 1 and 1.0 resume the same study, so they draw alike
            fields = {k: v if isinstance(v, str) else float(v) for k, v in sorted(fields.items())}
        return int(_digest(json.dumps([int(self.seed), fields, replication])), 16)

    def settings(self) -> dict[str, Any]:
        """Return all that decides a replication's outcome, which leaves out how many there are."""
        return {
            "name": self.name,
            "designs": [fields_of(design) for design in self.designs],
            "methods": {label: identity_of(method) for label, method in self.methods.items()},
            "seed": int(self.seed),
            "time_limit": None if self.time_limit is None else float(self.time_limit),
            **self.setup,
        }


def fields_of(design: Design | Mapping[str, Any]) -> dict[str, Any]:
    """Return a design's settings by name."""
    return asdict(design) if isinstance(design, Design) else dict(design)


def identity_of(method: Method) -> str:
    """Describe a method or a design, so that an edited function does not pass for the old one."""
    if isinstance(method, str):
        return method
    if isinstance(method, partial):
        given = [*enumerate(method.args), *method.keywords.items()]
        shown = [
            f"{key}={identity_of(value) if callable(value) else value}" for key, value in given
        ]
        return f"{identity_of(method.func)}({', '.join(shown)})"
    defined: Any = method if inspect.isroutine(method) else type(method)
    try:
        return f"{defined.__qualname__}#{_digest(inspect.getsource(defined))}"
    except (OSError, TypeError):  # typed at a prompt, or compiled
        return str(defined.__qualname__)


def _digest(text: str) -> str:
    """Return 48 bits, few enough for a seed to survive a spreadsheet."""
    return hashlib.sha256(text.encode()).hexdigest()[:12]


class Task(NamedTuple):
    """One replication of the design at a position in `Study.designs`."""

    position: int
    replication: int


@dataclass(frozen=True)
class Folder:
    """The folder of one study; `open_folder` makes sure of that."""

    path: Path

    def finished(self) -> list[Task]:
        """Return the replications that have been saved, failed ones included."""
        names = os.listdir(self.path / _REPLICATIONS)
        found = (re.fullmatch(r"(\d+)-(\d+)\.json", name) for name in names)
        return sorted(Task(int(match[1]), int(match[2])) for match in found if match)

    def save(self, task: Task, records: list[Record]) -> None:
        write_json(self._file(task), {"version": VERSION, "records": records})

    def load(self) -> Iterator[tuple[Task, list[Record]]]:
        for task in self.finished():
            with reading(self._file(task), "a replication") as source:
                records = [dict(record) for record in _read(source)["records"]]
            yield task, records

    def _file(self, task: Task) -> Path:
        return self.path / _REPLICATIONS / f"{task.position}-{task.replication}.json"


@contextmanager
def open_folder(path: FilePath, study: Study) -> Iterator[Folder]:
    """Create or reopen a study's folder, for this run alone. Any other folder is left as it is."""
    folder, settings = Path(path).expanduser().resolve(), plain(study.settings())
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            names = [name for name in os.listdir(folder) if not name.startswith(".")]
            if names and _SETTINGS not in names:
                raise InputError(f"{path} holds files but no study; choose a new or empty folder.")
            stack.enter_context(FileLock(folder / _LOCK, timeout=0))  # a kill releases it too
            if (folder / _SETTINGS).exists():
                _check_same(folder, settings)
            else:
                write_json(folder / _SETTINGS, {"version": VERSION, **settings})
            (folder / _REPLICATIONS).mkdir(exist_ok=True)
        except Timeout:
            raise InputError(
                f"Another run is using {path}; wait for it to end, or choose another folder."
            ) from None
        except OSError as error:
            raise InputError(
                f"Cannot use {path} as a study's folder ({error.strerror}); choose another."
            ) from None
        yield Folder(folder)


def _check_same(folder: Path, settings: dict[str, Any]) -> None:
    with reading(folder / _SETTINGS, "a study's settings") as source:
        stored = _read(source)
    for name, value in settings.items():
        if stored.get(name) != value:
            difference = f"`{name}` {stored.get(name)!r}, not {value!r}"
            if name == "designs":
                difference = "other designs, or the same in another order"
            elif "#" in difference:
                difference += " (after # comes a digest of a function's source)"
            raise InputError(
                f"{folder} holds a study with {difference}; repeat the settings "
                f"in its {_SETTINGS} to resume it, or choose another folder."
            )


def _read(source: Path) -> dict[str, Any]:
    document: dict[str, Any] = json.loads(source.read_text(encoding="utf-8"))
    check_version(source, "part of a study", document["version"], VERSION)
    return document
