"""Run milp-score beside Gurobi, HiGHS, e01loss and hitspy, with equal threads and limits.

    pip install gurobipy e01loss hitspy
    python -m benchmarks.against_peers [--limit 20] [--classes dense] [--solvers ours gurobi]

Answers are kept in --results, so a later run can add solvers, or repeat some with a longer limit.
"""

import argparse
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from benchmarks import peer_report, peers
from benchmarks.instances import Instance, load
from benchmarks.timing import timed, warm_up
from milp_score.base.files import atomic

CLASSES = {
    "dense": "250x5 1000x3 1000x5 500x7 1000x8 250x10 100000x5",
    "sparse": "200x50s2 200x50s3 200x50s4 500x200s3 500x10000s2",
    "few-errors": "100x8 100x10 200x15e0.25 150x12e0.3@11 80x15e0.6@12 100x16s7e0.3@13",
    "real": "caesarian cryotherapy haberman horowitz transfusion_502 sepsis_975 mroz "
    "chen-lee-quadratic-3",
    "fresh-seeds": "120x3i@11 300x4@11 150x6@12 600x6@13 150x40s2@11 300x80s3@12",
}
SOLVERS = ("ours", "ours-milp", *peers.PEERS)
_LONGEST_LIMIT = 600


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=float, default=20, help="seconds for each solver")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--classes", nargs="*", choices=CLASSES, default=list(CLASSES))
    parser.add_argument("--solvers", nargs="*", choices=SOLVERS, default=SOLVERS)
    parser.add_argument("--results", type=Path, default=Path("build/peers.json"))
    parser.add_argument("--plot", type=Path, help="where to draw the performance profile")
    arguments = parser.parse_args()
    if not 0 < arguments.limit <= _LONGEST_LIMIT:
        parser.error(f"--limit must be between 0 and {_LONGEST_LIMIT}")
    arguments.results.parent.mkdir(parents=True, exist_ok=True)
    results = json.loads(arguments.results.read_text()) if arguments.results.exists() else {}
    warm_up()
    for name in (name for kind in arguments.classes for name in CLASSES[kind].split()):
        try:
            instance = load(name)
        except FileNotFoundError:
            print(f"Skipping {name}, whose data are not here.")
            continue
        for solver in arguments.solvers:
            results.setdefault(name, {}).update(_answers(solver, instance, arguments))
            with atomic(arguments.results) as temporary:
                temporary.write_text(json.dumps(results, indent=1))
    classes = {kind: [n for n in names.split() if n in results] for kind, names in CLASSES.items()}
    print(peer_report.tables(results, classes))
    if arguments.plot:
        peer_report.plot_profile(results, arguments.plot)
    if disagreements := peer_report.disagreements(results):
        raise SystemExit("\n".join(disagreements))


def _answers(solver: str, instance: Instance, arguments: argparse.Namespace) -> dict[str, Any]:
    limit, threads = arguments.limit, arguments.threads
    if solver == "ours":
        X, model = peers.narrowed(instance)
        problems = {"ours": instance, "ours-narrowed": replace(instance, X=X, model=model)}
        return {key: _ours(problem, limit, threads, "auto") for key, problem in problems.items()}
    if not _takes(solver, instance):
        return {}
    if solver == "ours-milp":
        return {solver: _ours(instance, limit, threads, "milp")}
    return {solver: asdict(peers.run(solver, instance, limit, threads))}


def _takes(solver: str, instance: Instance) -> bool:
    """Leave out what a solver does not offer, and models too large to build."""
    if solver in ("e01loss", "hitspy"):  # no sparsity, and e01loss always fits an intercept
        models = [{"intercept": True}, *([{}] if solver == "hitspy" else [])]
        return instance.model in models and len(instance.X) <= 1000
    return instance.X.size <= 200_000


def _ours(instance: Instance, limit: float, threads: int, method: str) -> dict[str, Any]:
    fit = timed(instance, time_limit=limit, n_jobs=threads, method=method)
    proved = fit.status == "optimal"
    seconds = fit.seconds if proved else limit
    return asdict(peers.Answer(seconds, proved, fit.errors, fit.errors, fit.lower_bound))


if __name__ == "__main__":
    main()
