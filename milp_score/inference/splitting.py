"""Select columns on one part of the rows, and compute intervals on the other."""

import inspect
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from milp_score.base import InputError, Integers, Printable
from milp_score.inference.clusters import Clusters
from milp_score.inference.intervals import Intervals, check_share
from milp_score.inference.methods import check_request, conf_int
from milp_score.inference.refits import solved
from milp_score.inference.sample import data_of, observations
from milp_score.model import Options, Problem, Result, Status


@dataclass(frozen=True, eq=False, repr=False)
class SplitInference(Printable):
    """A model selected on some rows, and its fit and intervals on the others."""

    selection: Result  # sparse, over all the columns
    fit: Result  # over the selected columns only
    intervals: Intervals
    columns: tuple[int, ...]  # the selected columns' positions in X
    held_out: Integers  # the rows of `fit`, not counting those of weight 0

    def __str__(self) -> str:
        return str(self.fit.summary(self.intervals))


def split_conf_int(result: Result, share: float = 0.5, **settings: Any) -> SplitInference:
    """Select again on a random `share` of a sparse fit's rows, then fit and infer on the rest.

    Only the data and the model of `result` are used, not its columns, which saw every row. The
    intervals are for the best classifier on the newly selected columns. `settings` are those of
    `conf_int`; `time_limit` applies to the selection, the fit and the resampling each. With
    `clusters`, the share is of whole clusters.
    """
    call = inspect.signature(conf_int).bind(result, **settings)
    call.apply_defaults()
    given, whole = call.arguments, data_of(result)
    given["estimator"] = result.estimator
    check_request(*(given[name] for name in inspect.signature(check_request).parameters))
    search = "time_limit", "n_jobs", "seed", "progress", "client"
    options = Options(**{name: given[name] for name in search})
    problem, clusters = observations(whole, given["frequency_weights"], given["clusters"])
    if problem.spec.sparsity is None:
        raise InputError("This fit has no `sparsity`, so nothing is selected; use `conf_int`.")
    check_share(share, "share", 0.5)
    # A stream of its own: the resamples use the seed too.
    order = np.random.default_rng([options.seed, 1]).permutation(clusters.count)
    selects = np.isin(np.arange(clusters.count), order[: round(share * len(order))])
    # A pair with an observation in each part belongs to neither.
    selecting, held_out = (np.flatnonzero(clusters.of_rows(part)) for part in (selects, ~selects))
    outcomes = len(np.unique(problem.signs)) if result.standing else 2
    if any(len(np.unique(problem.signs[rows])) < outcomes for rows in (selecting, held_out)):
        raise InputError(
            f"With `share` {share:g}, one part of the {clusters.description} lacks an outcome; "
            "choose a share nearer 0.5, or use more rows."
        )
    selection = solved(_part(problem, clusters, selecting), options)
    entries = problem.spec.columns_of(problem.spec.groups_of(selection.coefficients))
    columns = [j for j in entries if j < problem.X.shape[1]]
    narrowed = _part(problem, clusters, held_out).take_entries(entries)
    fit = solved(narrowed.with_spec(sparsity=None, keep=(), joint_groups=()), options)
    settings["clusters"] = clusters.take(held_out) if clusters.given else None
    intervals = conf_int(fit, **settings)
    notes = [
        f"The columns were selected on {len(selecting)} rows; the estimates and intervals come "
        f"from the other {len(held_out)}."
    ]
    if selection.status != Status.OPTIMAL:
        notes.append(f"The selection is not proved optimal ({selection.status}).")
    intervals = replace(intervals, remarks=(*notes, *intervals.remarks))
    return SplitInference(selection, fit, intervals, tuple(columns), held_out)


def _part(problem: Problem, clusters: Clusters, rows: Integers) -> Problem:
    """Take some rows. Another estimator's summary then describes them, and not all the data."""
    part = problem.take_rows(rows)
    if (reduction := part.origin.reduction) is None:
        return part
    facts = (("Rows", f"{len(rows)}, from {clusters.take(rows).description}"),)
    return replace(part, origin=replace(part.origin, reduction=replace(reduction, facts=facts)))
