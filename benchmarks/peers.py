"""The other solvers, each run in a child process that is killed if it overstays its limit.

Gurobi and HiGHS get the textbook big-M model: one coefficient fixed at +1, the others within 10.
That is narrower than the whole sphere, so `narrowed` gives `solve` the same problem to compare on.
"""

import multiprocessing
import os
import resource
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.instances import Instance

BOX = 10.0
MARGIN = 1e-4
# At the solvers' defaults a row can cheat by more than the margin, and ties count as right.
_INTEGRALITY = 1e-7
_MEMORY = 12 * 2**30
_GRACE = 20


@dataclass(frozen=True)
class Answer:
    """`errors` is recounted from the peer's coefficients; `claimed` is what the peer reports."""

    seconds: float
    proved: bool = False
    errors: float | None = None
    claimed: float | None = None
    bound: float | None = None
    remark: str = ""


def narrowed(instance: Instance) -> tuple[np.ndarray, dict[str, Any]]:
    """Return the columns and the model of the textbook formulation, as arguments of `solve`."""
    X, model = instance.X, dict(instance.model)
    if "fix" in model:
        return X, model
    if model.get("intercept"):
        X = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
        X = X * np.sign(instance.y @ X)  # so that +1 is the likelier sign
    if "sparsity" in model:
        model["sparsity"] -= 1
    return X, model | {"fix": {instance.anchor: 1.0}, "bounds": (-BOX, BOX)}


def run(peer: str, instance: Instance, limit: float, threads: int) -> Answer:
    """Run one peer. A time-out counts as `limit` seconds."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_child, args=(peer, instance, limit, threads, sender))
    child.start()
    sender.close()
    try:
        grace = _GRACE if peer in ("gurobi", "highs") else 2
        return receiver.recv() if receiver.poll(limit + grace) else Answer(limit)
    except EOFError:
        return Answer(float("nan"), remark="crashed")
    finally:
        child.kill()
        child.join()


def _child(peer: str, instance: Instance, limit: float, threads: int, sender: Any) -> None:
    os.environ["OMP_NUM_THREADS"] = str(threads)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
    try:
        sender.send(PEERS[peer](instance, limit, threads))
    except ImportError:
        sender.send(Answer(float("nan"), remark="not installed"))
    except MemoryError:
        sender.send(Answer(float("nan"), remark="out of memory"))
    except Exception as error:  # a peer's failure is a result of the benchmark
        remark = "over the licence" if "size-limited" in str(error) else type(error).__name__
        sender.send(Answer(float("nan"), remark=remark))


class _Textbook:
    """Minimise the sum of z subject to y x'b + M z >= margin, with |b| <= 10 u and sum u <= s0."""

    def __init__(self, instance: Instance) -> None:
        X, model = narrowed(instance)
        n, self.anchor = len(X), instance.anchor
        design = np.column_stack([X, np.ones(n)]) if model.get("intercept") else X
        self.rows = design * instance.y[:, None]
        self.width = p = design.shape[1]
        self.low, self.high = np.full(p, -BOX), np.full(p, BOX)
        self.low[self.anchor] = self.high[self.anchor] = 1.0
        big = MARGIN - np.minimum(self.rows * self.low, self.rows * self.high).sum(axis=1)
        blocks, floors = [[self.rows, sparse.diags(np.maximum(big, MARGIN))]], [np.full(n, MARGIN)]
        if "sparsity" in model:
            pick = sparse.eye(p).tocsr()[[j for j in range(X.shape[1]) if j != self.anchor]]
            count = pick.shape[0]
            blocks[0].append(None)
            blocks += [[sign * pick, None, BOX * sparse.eye(count)] for sign in (1, -1)]
            blocks.append([None, None, -np.ones((1, count))])
            floors += [np.zeros(2 * count), [-model["sparsity"]]]
        self.matrix = sparse.block_array(
            [[None if b is None else sparse.coo_array(b) for b in row] for row in blocks]
        ).tocsr()
        self.floors = np.concatenate(floors)
        self.binaries = self.matrix.shape[1] - p
        self.cost = np.zeros(self.matrix.shape[1])
        self.cost[p : p + n] = 1
        self.low = np.append(self.low, np.zeros(self.binaries))
        self.high = np.append(self.high, np.ones(self.binaries))

    def answer(self, seconds: float, proved: bool, values: Any, bound: float) -> Answer:
        floor = max(0.0, float(np.ceil(bound - 1e-6)))
        if values is None:
            return Answer(seconds, bound=floor)
        errors = float((self.rows @ np.asarray(values)[: self.width] <= 0).sum())
        return Answer(seconds, proved, errors, round(float(self.cost @ values)), floor)


def _gurobi(instance: Instance, limit: float, threads: int) -> Answer:
    import gurobipy

    textbook, model = _Textbook(instance), gurobipy.Model()
    model.Params.TimeLimit, model.Params.Threads = limit, threads
    model.Params.IntFeasTol = _INTEGRALITY
    kinds = ["C"] * textbook.width + ["B"] * textbook.binaries
    x = model.addMVar(len(kinds), textbook.low, textbook.high, textbook.cost, kinds)
    model.addConstr(textbook.matrix @ x >= textbook.floors)
    started = time.perf_counter()
    model.optimize()
    proved = model.Status == gurobipy.GRB.OPTIMAL
    seconds = time.perf_counter() - started if proved else limit
    return textbook.answer(seconds, proved, x.X if model.SolCount else None, model.ObjBound)


def _highs(instance: Instance, limit: float, threads: int) -> Answer:
    import highspy

    textbook, solver = _Textbook(instance), highspy.Highs()
    for option, value in (("time_limit", float(limit)), ("threads", threads)):
        solver.setOptionValue(option, value)
    solver.setOptionValue("mip_feasibility_tolerance", _INTEGRALITY)
    matrix, size = textbook.matrix, len(textbook.cost)
    solver.addVars(size, textbook.low, textbook.high)
    solver.changeColsCost(size, np.arange(size), textbook.cost)
    kinds = np.full(textbook.binaries, highspy.HighsVarType.kInteger.value, np.uint8)
    solver.changeColsIntegrality(textbook.binaries, np.arange(textbook.width, size), kinds)
    rows = len(textbook.floors), textbook.floors, np.full(len(textbook.floors), np.inf)
    solver.addRows(*rows, matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data)
    started = time.perf_counter()
    solver.run()
    proved = solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    seconds, info = time.perf_counter() - started if proved else limit, solver.getInfo()
    values = solver.getSolution().col_value if info.primal_solution_status == 2 else None
    return textbook.answer(seconds, proved, values, info.mip_dual_bound)


def _e01loss(instance: Instance, limit: float, threads: int) -> Answer:
    """It has one thread and always fits an intercept, on the whole sphere."""
    from e01loss.exact_classify01loss import exact_classify01loss_purge

    started = time.perf_counter()
    claimed = exact_classify01loss_purge(instance.X, instance.y)[1]
    return Answer(time.perf_counter() - started, True, None, float(claimed), float(claimed))


def _hitspy(instance: Instance, limit: float, threads: int) -> Answer:
    """One tabu search, which proves nothing and counts rows on the plane as right."""
    from hitspy import run_tabu_search

    rows = _Textbook(instance).rows
    order = [instance.anchor, *(j for j in range(rows.shape[1]) if j != instance.anchor)]
    columns = np.ascontiguousarray((rows * instance.y[:, None])[:, order].T)
    started = time.perf_counter()
    _, coefficients, score = run_tabu_search(columns, instance.y.astype(np.int32), 1.0, BOX, 1)
    seconds = time.perf_counter() - started
    errors = float((rows[:, order] @ np.append(1.0, coefficients) < -1e-9).sum())
    return Answer(seconds, False, errors, float(len(rows) - score))


PEERS = {"gurobi": _gurobi, "highs": _highs, "e01loss": _e01loss, "hitspy": _hitspy}
