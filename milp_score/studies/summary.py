"""Means over replications, with their Monte Carlo standard errors."""

import pandas as pd

from milp_score.designs import DESIGN_FIELDS
from milp_score.studies.comparison import FAILED

KEYS = [*DESIGN_FIELDS, "method"]
UNPROVED = " (unproved)"  # ends the label of an exact method's fit that lacks its proof
_NO_MEASURES = {*KEYS, "replication", "seed", "status", "note"}


def summarise(results: pd.DataFrame) -> pd.DataFrame:
    """Return a row per design, method and measure, over the replications that have it."""
    measures = [name for name in results.columns if name not in _NO_MEASURES]
    numbers = results[measures].select_dtypes(["number", "bool"]).astype(float)
    long = results[KEYS].join(numbers).melt(KEYS, var_name="measure", ignore_index=False)
    long = long.dropna(subset="value").sort_index(kind="stable")
    values = long.groupby([*KEYS, "measure"], dropna=False, sort=False)["value"]
    return values.agg(mean="mean", standard_error="sem", replications="count").reset_index()


def measure_of(summary: pd.DataFrame, measure: str, method: str | None = None) -> pd.DataFrame:
    """Return the summary's rows for one measure, and for one method if it is named."""
    rows = summary[summary["measure"] == measure]
    return rows if method is None else rows[rows["method"] == method]


def varying(table: pd.DataFrame) -> list[str]:
    """Return the design's fields that differ between rows."""
    return [name for name in DESIGN_FIELDS if table[name].nunique(dropna=False) > 1]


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
    notes = []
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
