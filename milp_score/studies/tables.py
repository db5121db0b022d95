"""The paper's two simulation tables (sections 4.1 and 4.2), with our heuristic beside them."""

import numpy as np
import pandas as pd

from milp_score import paper
from milp_score.designs import Design, make_design
from milp_score.model import make_problem
from milp_score.studies import plots
from milp_score.studies.comparison import Fit, Record, accuracy, fit_by
from milp_score.studies.study import Report, Study
from milp_score.studies.summary import measure_of

_DEVELOPMENT, _TEST = 1, 2  # parts of a design's sample
_SCORES = ("train_error", "test_error", "distance")
_CELLS = [
    ("truth", "train_error"),  # the paper's Bayes error
    *((stage, score) for stage in ("initial", "final") for score in _SCORES),
    ("final", "true_discovery_share"),
    ("final", "false_discovery_share"),
]
# From Mukherjee, Banerjee and Ritov, by design and p, in the order of `_CELLS`.
_PUBLISHED = {
    ("dense", 50): (0.1261, 0.1284, 0.1413, 0.1574, 0.1061, 0.1458, 0.1981),
    ("dense", 100): (0.1235, 0.1269, 0.1322, 0.1205, 0.1191, 0.1303, 0.1098),
    ("dense", 200): (0.1219, 0.1288, 0.1313, 0.1306, 0.1173, 0.1268, 0.0903),
    ("dense", 500): (0.1209, 0.1468, 0.1476, 0.2368, 0.1196, 0.1227, 0.0513),
    ("dense", 1000): (0.12, 0.1540, 0.1452, 0.2731, 0.1193, 0.1163, 0.0353),
    ("sparse", 700): (0.1328, 0.1525, 0.2907, 0.8022, 0.0969, 0.2824, 0.7753, 0.6683, 0.0351),
    ("sparse", 1000): (0.1286, 0.1463, 0.2729, 0.7622, 0.0913, 0.2688, 0.7261, 0.7014, 0.0316),
    ("sparse", 2000): (0.1251, 0.1463, 0.2423, 0.6209, 0.0985, 0.2286, 0.5854, 0.7677, 0.0216),
    ("sparse", 5000): (0.1259, 0.1557, 0.1993, 0.4752, 0.1156, 0.1876, 0.4284, 0.8056, 0.0062),
    ("sparse", 10000): (0.1252, 0.1509, 0.1826, 0.3907, 0.1186, 0.17, 0.3324, 0.8426, 0.0019),
}


def table_study() -> Study:
    """Return the ready-made study "paper-tables"."""
    designs = tuple(make_design(name, p=p) for name, p in _PUBLISHED)
    return Study("paper-tables", designs, _measure, _report, replications=30, time_limit=None)


def _measure(study: Study, design: Design, seed: int) -> list[Record]:
    """Fit the paper's estimator, and then our heuristic with as many columns as that one chose."""
    X, y, truth = design.draw(seed)
    held_out, is_sparse = design.n // 2, design.sparsity is not None
    # The largest row's X takes 8 GB: hence float32 here, and a test set that is never stored.
    development = design.draw(seed, held_out, _DEVELOPMENT, np.float32)[:2]
    estimator = paper.penalised_boosted_ascent if is_sparse else paper.boosted_ascent
    final = estimator(X, y, seed=seed, development=development)
    del development
    assert final.initial is not None
    problem = make_problem(X, y, sparsity=np.count_nonzero(final.coef) if is_sparse else None)
    fits = {
        "truth": Fit(truth, 0.0, "known"),
        "initial": Fit(final.initial.coef, final.initial.seconds),
        "final": Fit(final.coef, final.seconds),
        "heuristic": fit_by("heuristic", problem, study.options(seed)),
    }
    coefficients = np.array([fit.coefficients for fit in fits.values()])
    test_errors = design.error_rates(coefficients, seed, held_out, _TEST)
    records, active = [], np.count_nonzero(truth)
    for (method, fit), test_error in zip(fits.items(), test_errors, strict=True):
        errors, found = problem.errors(fit.coefficients), accuracy(fit.coefficients, truth)
        record = {
            "method": method,
            "status": fit.status,
            "train_error": errors / design.n,
            "test_error": test_error,
            "distance": found["distance"],
            "nonzeros": np.count_nonzero(fit.coefficients),
            "seconds": fit.seconds,
        }
        if is_sparse:
            record["true_discovery_share"] = found["true_discoveries"] / active
            record["false_discovery_share"] = found["false_discoveries"] / (design.p - active)
        if method == "final":
            record.update(final.tuning)
        if method == "heuristic":
            record["no_worse_than_final"] = float(errors <= final.errors)
        records.append(record)
    return records


def _published() -> pd.DataFrame:
    rows = [
        (*row, *cell, value)
        for row, values in _PUBLISHED.items()
        for cell, value in zip(_CELLS, values, strict=False)
    ]
    return pd.DataFrame(rows, columns=["design", "p", "method", "measure", "published"])


def _report(results: pd.DataFrame, summary: pd.DataFrame) -> Report:
    published = _published()
    beside = published.merge(summary)[[*published, "mean", "standard_error", "replications"]]
    keys = ["design", "p", "n", "replications"]
    versus = measure_of(summary, "no_worse_than_final").set_index(keys)["mean"].to_frame("no_worse")
    for score in _SCORES:
        for method in ("final", "heuristic"):
            rows = measure_of(summary, score, method)
            versus[f"{method}_{score}"] = rows.set_index(keys)["mean"]

    figure, grid = plots.panels(2, len(_SCORES))
    for row, design in zip(grid, ("dense", "sparse"), strict=True):
        ours, theirs = (table[table["design"] == design] for table in (summary, published))
        for axes, score in zip(row, _SCORES, strict=True):
            for series, method in enumerate(("initial", "final", "heuristic")):
                look = plots.style(series)
                plots.draw_means(axes, measure_of(ours, score, method), "p", method, **look)
                if len(rows := measure_of(theirs, score, method)):
                    look |= {"linestyle": "--", "linewidth": 1, "fillstyle": "none"}
                    axes.plot(rows["p"], rows["published"], label=f"{method}, published", **look)
            plots.mark_values(axes, "p", theirs["p"], log=True)
            axes.set_title(f"{design}: {score.replace('_', ' ')}", fontsize=10)
    plots.shared_legend(figure, columns=5)
    return Report({"published": beside, "heuristic": versus.reset_index()}, figure)
