"""The tables and notes that the studies' reports share: means with Monte Carlo errors."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from milp_score.studies.comparison import FAILED

if TYPE_CHECKING:
    from matplotlib.figure import Figure

UNPROVED = " (unproved)"  # ends the label of an exact method's fit that lacks its proof
_DRAW = ("replication", "seed")


@dataclass(frozen=True, eq=False)
class Report:
    """What a study makes of its summary. The first table is the one to read first."""

    tables: Mapping[str, pd.DataFrame]
    figure: "Figure"
    notes: tuple[str, ...] = ()


def summarise(results: pd.DataFrame) -> pd.DataFrame:
    """Return a row per design, method and measure, over the replications that have it."""
    keys = [*_design_fields(results), "method", *results.columns.intersection(["coefficient"])]
    measures = [name for name in results if name not in (*keys, *_DRAW, "status", "note")]
    numbers = results[measures].select_dtypes(["number", "bool"]).astype(float)
    long = results[keys].join(numbers).melt(keys, var_name="measure", ignore_index=False)
    long = long.dropna(subset="value").sort_index(kind="stable")
    values = long.groupby([*keys, "measure"], dropna=False, sort=False)["value"]
    return values.agg(mean="mean", standard_error="sem", replications="count").reset_index()


def measure_of(summary: pd.DataFrame, measure: str, method: str | None = None) -> pd.DataFrame:
    """Return the summary's rows for one measure, and for one method if it is named."""
    rows = summary[summary["measure"] == measure]
    return rows if method is None else rows[rows["method"] == method]


def varying(table: pd.DataFrame) -> list[str]:
    """Return the design's fields that differ between rows."""
    return [name for name in _design_fields(table) if table[name].nunique(dropna=False) > 1]


def _design_fields(table: pd.DataFrame) -> list[str]:
    """The design's fields come before the method, in the results as in their summary."""
    return [name for name in table.columns[: table.columns.get_loc("method")] if name not in _DRAW]


def one_row_per_fit(results: pd.DataFrame) -> pd.DataFrame:
    """Keep the first row of each fit that has a row per coefficient."""
    return results.drop_duplicates(["seed", "method"]) if "coefficient" in results else results


def side_by_side(summary: pd.DataFrame, measures: list[str]) -> pd.DataFrame:
    """Return a row per design and method, with each measure's mean and then its `_se`."""
    keys = [*varying(summary), "method"]
    table = summary.groupby(keys, dropna=False, sort=False)["replications"].max().reset_index()
    for measure in measures:
        if len(rows := measure_of(summary, measure)):
            names = {"mean": measure, "standard_error": f"{measure}_se"}
            table = table.merge(rows[[*keys, *names]].rename(columns=names), "left", keys)
    return table


def caveats(results: pd.DataFrame) -> list[str]:
    """Say what the means leave out or hide."""
    results, notes = one_row_per_fit(results), []
    failed = results[results["status"] == FAILED]
    for method, rows in failed.groupby("method", sort=False):
        notes.append(
            f"Failed in {len(rows)} replication(s) and left out of the means: {method}. "
            f"The first: {rows['note'].iloc[0]}"
        )
    if "gap_low" in results and len(below := results[results["gap_low"] < 0]):
        notes.append(
            f"{len(below)} fit(s) of {', '.join(below['method'].unique())} have a negative gap, "
            "which takes more columns than the exact fit was allowed; see their notes."
        )
    if unproved := int(results["method"].str.endswith(UNPROVED).sum()):
        notes.append(
            f"{unproved} exact fit(s) ended without a proof. They are listed apart, as "
            f"{UNPROVED.strip()}, so the proved rows favour easy samples; raise `time_limit`."
        )
    return notes
