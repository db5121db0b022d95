"""Get intervals back from a saved result, with the draws that other levels and tests need."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from milp_score.base import FilePath, Floats, InputError
from milp_score.inference.diagnostics import OpenEnds
from milp_score.inference.intervals import RANK_METHODS, Intervals, check_share
from milp_score.io import result_of, saved_document
from milp_score.model import Result, entry_names


def load_intervals(path: FilePath) -> Intervals:
    """Read what `Intervals.save` or `--ci --output` wrote. The fit is in the result's `fit`.

    After `--split`, the intervals and their fit are those of the held-out rows.
    """
    if not isinstance(found := load_fit(path), Intervals):
        raise InputError(
            f"{path} holds no draws; open it with `load_result`, or save it again with "
            "`Intervals.save` or `milp-score solve --ci --output`."
        )
    return found


def load_fit(path: FilePath) -> Intervals | Result:
    """Read a saved fit, with its intervals if the file holds their draws."""
    with saved_document(path) as whole:
        document = whole.get("held_out", whole)
        fit, stored = result_of(document), document.get("intervals", ())
        return _intervals(stored, fit) if "resampling" in stored else fit


def _intervals(stored: Mapping[str, Any], fit: Result) -> Intervals:
    resampling, names, estimate = stored["resampling"], entry_names(fit.spec), fit.coefficients
    if stored["method"] not in RANK_METHODS:
        raise ValueError(f"it names the method {stored['method']!r}")
    errors: Floats = np.array(resampling["errors"], float).reshape(stored["resamples"], len(names))
    scale_errors = np.array(resampling["scale_errors"], float).reshape(len(errors))
    centre = np.array(resampling.get("centre", estimate), float).reshape(len(names))
    if not (np.isfinite(np.c_[errors, scale_errors]).all() and np.isfinite(centre).all()):
        raise ValueError("a draw is no finite number")
    below, above = (
        np.array(resampling[key], bool).reshape(len(names)) for key in ("open_below", "open_above")
    )
    check_share(stored["level"], "level", 0.95)
    return Intervals(
        names=names,
        estimate=estimate,
        centre=centre,
        errors=errors,
        scale_errors=scale_errors,
        open_ends=OpenEnds(below, above, tuple(map(str, resampling["open_reasons"]))),
        level=stored["level"],
        method=stored["method"],
        independent=str(stored["independent"]),
        unproved=int(stored["unproved"]),
        bandwidth=stored["bandwidth"],
        subsample_size=stored["subsample_size"],
        seconds=float(resampling["seconds"]),
        remarks=tuple(map(str, resampling["remarks"])),
        fit=fit,
        observations=None,
        interrupted=bool(resampling["interrupted"]),
    )
