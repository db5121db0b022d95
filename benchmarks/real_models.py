"""Time the proofs of real models, beside another checkout and Gurobi, with equal limits.

    pip install ".[benchmarks]"
    python -m benchmarks.real_models [mroz held-out ...] [--limit 10] [--beside FOLDER] [--gurobi]

Name any models or classes of benchmarks/textbook.py. Gurobi gets the narrower problem of peers.py.
"""

import argparse
import importlib
import multiprocessing
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from benchmarks import peers, textbook
from benchmarks.instances import Instance
from benchmarks.peers import Answer

# The workers import this file, and must choose their checkout before `milp_score` is imported.
# So `benchmarks.timing`, which imports it, is only imported inside functions.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(textbook.CLASSES))
    parser.add_argument("--limit", type=float, default=10, help="seconds for each solver")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--beside", type=Path, help="the folder of another checkout")
    parser.add_argument("--gurobi", action="store_true")
    arguments = parser.parse_args()
    names = [name for word in arguments.models for name in textbook.CLASSES.get(word, [word])]
    if unknown := [name for name in names if name not in textbook.MODELS]:
        parser.error(f"no model {unknown[0]}; choose from {', '.join(textbook.MODELS)}")
    checkouts = {"milp-score": Path(__file__).parents[1]}
    if arguments.beside:
        if not (arguments.beside / "milp_score").is_dir():
            parser.error(f"{arguments.beside} holds no folder milp_score")
        checkouts["beside"] = arguments.beside.resolve()
    others = [*list(checkouts)[1:], *["gurobi"] * arguments.gurobi]
    headings = ["Model", "Rows", "Coefficients", "Errors", "milp-score"]
    headings += [heading for other in others for heading in (other, "Ratio")]
    print(_row(headings), _row(["---"] * len(headings)), sep="\n")
    results, settings = {}, (arguments.limit, arguments.threads)
    with ExitStack() as stack:
        workers = {key: stack.enter_context(_worker(path)) for key, path in checkouts.items()}
        for name in names:
            instance = textbook.load(name)
            results[name] = answers = {
                key: worker.submit(_fit, instance, *settings).result()
                for key, worker in workers.items()
            }
            if arguments.gurobi:
                answers["gurobi"] = peers.run("gurobi", instance, *settings)
            print(_row(_cells(instance, answers)), flush=True)
    print("", *_totals(list(results.values())), sep="\n")
    if refuted := [name for name, answers in results.items() if _beats_a_bound(answers)]:
        raise SystemExit(f"A fit beats a lower bound on {', '.join(refuted)}.")


def _worker(checkout: Path) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start, (checkout,))


def _start(checkout: Path) -> None:
    sys.path.insert(0, str(checkout))
    importlib.import_module("milp_score")
    del sys.path[0]  # the benchmarks remain those of this checkout
    from benchmarks.timing import warm_up

    warm_up()


def _fit(instance: Instance, limit: float, threads: int) -> Answer:
    from benchmarks.timing import timed

    fit = timed(instance, time_limit=limit, n_jobs=threads)
    proved = fit.status == "optimal"
    return Answer(fit.seconds if proved else limit, proved, fit.errors, bound=fit.lower_bound)


def _cells(instance: Instance, answers: dict[str, Answer]) -> list[str]:
    from benchmarks.timing import figure

    def time(answer: Answer) -> str:
        if answer.remark or answer.proved:
            return answer.remark or figure(answer.seconds)
        return f">{figure(answer.seconds)} [{answer.bound or 0:g}]"

    (ours, *others), (rows, columns) = answers.values(), instance.X.shape
    cells = [instance.name, str(rows), str(columns + 1), f"{ours.errors:g}", time(ours)]
    for other in others:
        ratio = _ratio(ours, other)
        prefix = "at most " if not ours.proved else "" if other.proved else "at least "
        cells += [time(other), "" if ratio is None else prefix + figure(ratio)]
    return cells


def _ratio(ours: Answer, other: Answer) -> float | None:
    """Return their time over ours, unless neither finished. A time-out counts as its limit."""
    comparable = not other.remark and (ours.proved or other.proved)
    return other.seconds / ours.seconds if comparable else None


def _totals(results: list[dict[str, Answer]]) -> list[str]:
    lines = []
    for solver in results[0]:
        proved = sum(answers[solver].proved for answers in results)
        line = f"{solver} proved {proved} of {len(results)}"
        ratios = [r for answers in results if (r := _ratio(answers["milp-score"], answers[solver]))]
        if solver != "milp-score" and ratios:
            mean = statistics.geometric_mean(ratios)
            line += f", and took {mean:.3g} times as long (geometric mean of {len(ratios)})"
        lines.append(line + ".")
    return lines


def _beats_a_bound(answers: dict[str, Answer]) -> bool:
    """Gurobi's bound holds only on its narrower problem, but its fits are admissible in ours."""
    fewest = min(answer.errors for answer in answers.values() if answer.errors is not None)
    return any(fewest < answer.bound for key, answer in answers.items() if key != "gurobi")


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    main()
