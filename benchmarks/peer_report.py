"""Tables, checks and the performance profile of `against_peers`."""

import math
import statistics
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks.timing import figure

Results = dict[str, dict[str, dict[str, Any]]]  # instance, then solver, then a `peers.Answer`
_TITLES = {
    "ours": "milp-score",
    "gurobi": "Gurobi",
    "highs": "HiGHS",
    "ours-milp": "our `milp`",
    "e01loss": "e01loss",
    "hitspy": "hitspy",
}


def tables(results: Results, classes: dict[str, list[str]]) -> str:
    """Return a Markdown table of seconds, then the geometric means of the ratios."""
    titles = list(_TITLES.values())
    header = ["Class", "Instance", "Errors", *titles[:2], "Ratio", *titles[2:]]
    lines = [_row(header), _row(["---"] * len(header))]
    for kind, names in classes.items():
        for name in names:
            answers = results[name]
            cells = [_cell(solver, answers) for solver in _TITLES]
            errors = f"{answers['ours']['errors']:g}" if "ours" in answers else ""
            ratio = _mean_ratio(results, [name], "gurobi", "ours")
            lines.append(_row([kind, name, errors, *cells[:2], ratio, *cells[2:]]))
    groups = {"dense and sparse": classes["dense"] + classes["sparse"], **classes}
    lines += ["", _row(["Geometric mean", "Gurobi / milp-score", "HiGHS / our `milp`"])]
    lines.append(_row(["---"] * 3))
    for kind, names in (groups | {"all": list(results)}).items():
        means = [
            _mean_ratio(results, names, *pair)
            for pair in (("gurobi", "ours"), ("highs", "ours-milp"))
        ]
        lines.append(_row([kind, *means]))
    return "\n".join(lines)


def disagreements(results: Results) -> list[str]:
    """Return the cases where a fit has fewer errors than another solver's bound on its problem."""
    rivals = {
        "gurobi": "ours-narrowed",
        "highs": "ours-narrowed",
        "e01loss": "ours",
        "ours-milp": "ours",
    }
    found = []
    for name, answers in results.items():
        for pair in rivals.items():
            for one, other in (pair, pair[::-1]):
                fit, bound = (
                    answers.get(one, {}).get("claimed"),
                    answers.get(other, {}).get("bound"),
                )
                if fit is not None and bound is not None and fit < bound:
                    found.append(f"{name}: {one} reports {fit:g}, but {other} proves {bound:g}.")
    return found


def plot_profile(results: Results, path: Path) -> None:
    """Draw the share of instances that each solver proves within a multiple of the best time."""
    solvers = ("ours", "ours-milp", "gurobi", "highs")
    common = [a for a in results.values() if all(_ran(a.get(solver)) for solver in solvers)]
    times = np.array(
        [[a[s]["seconds"] if a[s]["proved"] else np.inf for s in solvers] for a in common]
    )
    multiples = np.logspace(0, 5, 400)
    canvas = Figure(figsize=(6, 3.4), layout="constrained")
    axes = canvas.subplots()
    for solver, own in zip(solvers, times.T, strict=True):
        shares = (own <= multiples[:, None] * times.min(axis=1)).mean(axis=1)
        axes.step(multiples, shares, where="post", label=_TITLES[solver].replace("`", ""))
    axes.set(xscale="log", xlim=(1, 1e5), ylim=(0, 1.03), xlabel="Multiple of the fastest time")
    axes.set_ylabel(f"Share of {len(common)} instances proved")
    axes.legend(loc="upper left", bbox_to_anchor=(0.01, 0.93), frameon=False)
    canvas.savefig(path, dpi=110)


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _ran(answer: dict[str, Any] | None) -> bool:
    return answer is not None and not math.isnan(answer["seconds"])


def _cell(solver: str, answers: dict[str, dict[str, Any]]) -> str:
    answer = answers.get(solver)
    if answer is None or not _ran(answer):
        return "" if answer is None else answer["remark"]
    seconds = figure(answer["seconds"])
    if solver == "hitspy" and answer["errors"] is not None:
        return f"{seconds} ({answer['errors'] - answers['ours-narrowed']['errors']:+g})"
    if answer["proved"]:
        return seconds
    return f">{seconds}" + ("" if answer["bound"] is None else f" [{answer['bound']:g}]")


def _mean_ratio(results: Results, names: list[str], slow: str, fast: str) -> str:
    """A time-out counts as its limit. Instances that neither proved are left out."""
    pairs = [(results[name].get(slow), results[name].get(fast)) for name in names]
    timed = [(a, b) for a, b in pairs if a and b and _ran(a) and (a["proved"] or b["proved"])]
    if not timed:
        return ""
    mean = statistics.geometric_mean(a["seconds"] / b["seconds"] for a, b in timed)
    is_low, is_high = (not all(pair[k]["proved"] for pair in timed) for k in (0, 1))
    return ("", "at least ", "at most ", "about ")[is_low + 2 * is_high] + figure(mean)
