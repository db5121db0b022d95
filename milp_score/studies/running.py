"""Run a study's missing replications, and write its results."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from milp_score.base import FilePath, InputError, Printable, atomic, printable, write_text
from milp_score.designs import Design
from milp_score.model import Options
from milp_score.report import csv_text, frame_text
from milp_score.studies.comparison import FAILED, Record
from milp_score.studies.estimators import HEURISTIC_GAP, PAPER_TABLES
from milp_score.studies.methods import describe
from milp_score.studies.reporting import caveats, summarise
from milp_score.studies.study import VERSION, Folder, Study, Task, fields_of, open_folder
from milp_score.studies.theorems import RATES, SELECTION
from milp_score.studies.workers import run_tasks

READY_MADE = {study.name: study for study in (PAPER_TABLES, HEURISTIC_GAP, RATES, SELECTION)}
_OPTIONAL_FIELDS = {"sparsity": "Int64", "alpha": float, "df": float, "smallest": float}
_DIED = "The worker process died twice on it; it may have run out of memory."


@dataclass(frozen=True, eq=False, repr=False)
class StudyResults(Printable):
    """Everything finished in a study's folder. The folder has each table as a CSV file too."""

    folder: Path
    results: pd.DataFrame  # a row per design, replication and method
    summary: pd.DataFrame  # a row per design, method and measure
    tables: Mapping[str, pd.DataFrame]  # the study's own
    notes: tuple[str, ...]  # such as failures and missing proofs
    plot: Path | None  # None if every fit failed

    def __str__(self) -> str:
        notes = map(printable, [*self.notes, f"The results are in {self.folder}."])
        return "\n\n".join([*map(frame_text, self.tables.values()), "\n".join(notes)])


def ready_made(name: str, **settings: Any) -> Study:
    """Return one of `READY_MADE`, with another `replications`, `seed` or `time_limit` if given."""
    if name not in READY_MADE:
        raise InputError(f"There is no study {name!r}; choose from {', '.join(READY_MADE)}.")
    for setting in settings:
        if setting not in ("replications", "seed", "time_limit"):
            raise InputError(
                f"The {name} study sets its own `{setting}`; drop it, or run a grid study."
            )
    return replace(READY_MADE[name], **settings)


def run_study(
    study: Study | str,
    folder: FilePath,
    *,
    replications: int | None = None,
    only: Mapping[str, Any] | None = None,
    retry_failed: bool = False,
    n_jobs: int = -1,
    progress: Callable[[int, int], None] | None = None,
    client: Any = None,
) -> StudyResults:
    """Run the replications that `folder` lacks, and report on all that it has.

    Args:
        study: A `Study`, such as `grid_study` returns, or the name of a ready-made one.
        folder: New, empty, or this same study's. To resume after a kill, repeat the call.
        replications: Per design, instead of the study's own number. It may grow between calls.
        only: Run just the designs with these values, such as `{"p": [50, 100]}`.
        retry_failed: Whether to run failed replications again.
        n_jobs: Worker processes; -1 means one per core. The results do not depend on it.
        progress: Called with the numbers of replications finished and asked for.
        client: A `distributed.Client` whose workers replace the local processes.
    """
    study = ready_made(study) if isinstance(study, str) else study
    if replications is not None:
        study = replace(study, replications=replications)
    options, positions = Options(n_jobs=n_jobs, client=client), _positions(study, only or {})
    # Replication by replication, so that a study cut short covers all its designs.
    asked = [Task(position, r) for r in range(study.replications) for position in positions]
    with open_folder(folder, study) as store:
        finished = {task for task, rows in store.load() if not (retry_failed and _failed(rows))}
        missing = [task for task in asked if task not in finished]
        report = progress or (lambda done, asked: None)
        done = itertools.count(len(asked) - len(missing))

        def save(task: Task, records: list[Record] | None) -> None:
            store.save(task, _failure(_DIED) if records is None else records)
            report(next(done), len(asked))

        report(next(done), len(asked))
        try:
            run_tasks(partial(replicate, study), missing, options, save)
        except KeyboardInterrupt:
            if store.finished():
                write_results(study, store)
            raise
        return write_results(study, store)


def replicate(study: Study, task: Task) -> list[Record]:
    """Return the rows of one replication, or else its failure."""
    design = study.designs[task.position]
    try:
        return study.measure(study, design, study.seed_of(design, task.replication))
    except (Exception, SystemExit) as error:
        return _failure(describe(error))


def write_results(study: Study, store: Folder) -> StudyResults:
    """Gather a folder's replications into its tables and its plot."""
    rows = []
    for (position, replication), records in store.load():
        design = study.designs[position]
        draw = {"replication": replication, "seed": study.seed_of(design, replication)}
        rows += [{**fields_of(design), **draw, "method": r["method"], **r} for r in records]
    results = pd.DataFrame(rows)
    if isinstance(study.designs[0], Design):
        results = results.astype(_OPTIONAL_FIELDS)
    summary = summarise(results)
    _write_tables(store, {"results": results, "summary": summary})
    tables: Mapping[str, pd.DataFrame] = {}
    plot, notes = None, tuple(caveats(results))
    if len(summary):
        report = study.report(results, summary)
        tables, plot, notes = report.tables, store.path / "plot.png", report.notes + notes
        _write_tables(store, tables)
        with atomic(plot) as temporary:
            report.figure.savefig(temporary)
    return StudyResults(store.path, results, summary, tables, notes, plot)


def _write_tables(store: Folder, tables: Mapping[str, pd.DataFrame]) -> None:
    for name, table in tables.items():
        write_text(store.path / f"{name}.csv", csv_text(table.assign(version=VERSION)))


def _positions(study: Study, only: Mapping[str, Any]) -> list[int]:
    designs = [fields_of(design) for design in study.designs]
    positions = list(range(len(designs)))
    for name, wanted in only.items():
        if name not in designs[0]:
            raise InputError(f"`only` names {name!r}; choose from {', '.join(designs[0])}.")
        present = {position: designs[position][name] for position in positions}
        values = np.ravel(np.array(wanted, object)).tolist()
        positions = [position for position, value in present.items() if value in values]
        if not positions:
            raise InputError(
                f"`only` leaves no design with {name} in {values}; choose from "
                f"{', '.join(map(str, dict.fromkeys(present.values())))}."
            )
    return positions


def _failure(note: str) -> list[Record]:
    return [{"method": "every method", "status": FAILED, "note": note}]


def _failed(records: list[Record]) -> bool:
    return any(record["status"] == FAILED for record in records)
