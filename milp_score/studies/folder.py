"""A study on disk. Each finished replication is one file, so a kill loses nothing finished."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from milp_score.base import FilePath, InputError, atomic, check_version, plain, reading
from milp_score.studies.comparison import Record
from milp_score.studies.study import Study

VERSION = 1
_SETTINGS = "study.json"
_LOCK = ".lock"
_REPLICATIONS = "replications"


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
        _write(self._file(task), {"records": records})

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
                _write(folder / _SETTINGS, settings)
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


def _write(path: Path, document: dict[str, Any]) -> None:
    text = json.dumps(plain({"version": VERSION, **document}), indent=1, allow_nan=False)
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8")
