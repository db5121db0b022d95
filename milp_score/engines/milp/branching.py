"""Run HiGHS here or in a process of its own, and read from it only what its status supports.

On a large model one step of HiGHS can take a minute and ignores every request to stop. A process
can be ended. It runs this file as a script, which spares it the import of Pyomo.
"""

import io
import json
import math
import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import highspy
import numpy as np

from milp_score.base import Floats, Integers
from milp_score.runtime import serve_parent

_POLL_SECONDS = 0.05
_Status = highspy.HighsModelStatus
_EXHAUSTED = (_Status.kOptimal, _Status.kInfeasible)
_CUT_SHORT = (_Status.kSolutionLimit, _Status.kObjectiveTarget, _Status.kInterrupt)
_OPTIONS = {
    "output_flag": False,
    "threads": 1,
    "simplex_scale_strategy": 0,  # rows have unit length already
    "simplex_dual_edge_weight_strategy": 1,
    "mip_rel_gap": 0.0,
    # The incumbent is nearly always optimal already, so all effort goes into the bound.
    "mip_heuristic_effort": 0.0,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
    # Conflicts bound better than general cuts do, and these steps cost more than they save.
    "mip_detect_symmetry": False,
    "mip_allow_restart": False,
    "mip_allow_cut_separation_at_nodes": False,
    "mip_pscost_minreliable": 0,
    "mip_pool_soft_limit": 20,
}


class HighsRun(NamedTuple):
    """What one run of HiGHS established."""

    bound: float  # infinite if nothing is within the limit
    values: Floats | None = None  # a solution within the limit
    nodes: int = 1
    failed: bool = False


def check(status: Any) -> None:
    """Raise on an error status, which HiGHS itself never does."""
    if status == highspy.HighsStatus.kError:
        raise RuntimeError("HiGHS refused part of the model; please report this with the data.")


def load(constant: Any, *arrays: Any) -> Any:
    """Return HiGHS with a model to minimise.

    The arrays are the costs, the columns' bounds, the rows' bounds, the matrix by columns (starts,
    rows and entries), and which columns are integers.
    """
    highs, (costs, _, _, row_lows, *_, entries, _) = highspy.Highs(), arrays
    _configure(highs, _OPTIONS)
    form = int(highspy.MatrixFormat.kColwise), int(highspy.ObjSense.kMinimize), float(constant)
    check(highs.passModel(len(costs), len(row_lows), len(entries), *form, *arrays))
    return highs


def relax(highs: Any, limit: float) -> HighsRun:
    """Solve the linear relaxation."""
    _configure(highs, {"solve_relaxation": True, "presolve": "off"})
    highs.run()
    status, objective = highs.getModelStatus(), highs.getObjectiveValue()
    if status not in _EXHAUSTED:
        return HighsRun(0.0, failed=True)
    if status == _Status.kInfeasible or objective > limit:
        return HighsRun(math.inf)
    return HighsRun(objective, _solution(highs))


def branch(highs: Any, limit: float, nodes: int, columns: Integers, start: Floats) -> HighsRun:
    """Branch until a solution is within `limit`, none can be, or `nodes` are spent.

    HiGHS prunes by the incumbent where `start` gives its values in `columns`. Elsewhere a row holds
    the objective under the limit, because the option `objective_bound` does not prune.
    """
    _configure(highs, {"solve_relaxation": False, "presolve": "on"})
    _configure(highs, {"objective_target": limit, "mip_max_nodes": nodes})
    check(highs.clearSolver())  # or HiGHS would take its last solution for a start
    if capped := not len(columns):
        costs, room = highs.getLp().col_cost_, limit - highs.getObjectiveOffset()[1]
        costly = np.flatnonzero(costs)
        check(highs.addRow(-math.inf, room, len(costly), costly, np.take(costs, costly)))
    else:
        check(highs.setSolution(len(columns), columns.astype(np.int32), start))
    highs.run()
    status, info = highs.getModelStatus(), highs.getInfo()
    bound, spent = min(info.mip_dual_bound, limit), max(1, info.mip_node_count)
    solved = info.primal_solution_status == highspy.kSolutionStatusFeasible
    if status not in (*_EXHAUSTED, *_CUT_SHORT):
        answer = HighsRun(0.0, None, spent, failed=True)
    elif solved and (capped or info.objective_function_value <= limit):
        answer = HighsRun(bound, _solution(highs), spent)
    else:
        answer = HighsRun(math.inf if status in _EXHAUSTED else bound, None, spent)
    if capped:
        check(highs.deleteRows(1, [highs.getNumRow() - 1]))
    return answer


def branch_apart(highs: Any, *task: Any, poll: Callable[[], None]) -> HighsRun:
    """Do as `branch` in a child process, which ends as soon as `poll` raises."""
    check(highs.ensureColwise())
    lp, request = highs.getLp(), io.BytesIO()
    bounds = lp.col_lower_, lp.col_upper_, lp.row_lower_, lp.row_upper_
    matrix = lp.a_matrix_.start_, lp.a_matrix_.index_, lp.a_matrix_.value_
    np.savez(
        request, *task, lp.offset_, lp.col_cost_, *bounds, *matrix, [*map(int, lp.integrality_)]
    )
    command, pipe = [sys.executable, "-P", __file__, str(os.getpid())], subprocess.PIPE
    same_imports = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=same_imports)
    with child, ThreadPoolExecutor(1) as messenger:
        try:
            reply = messenger.submit(child.communicate, request.getvalue())
            while wait([reply], _POLL_SECONDS).not_done:
                poll()
        finally:
            child.kill()
    if child.returncode:
        return HighsRun(0.0, failed=True)
    bound, values, *rest = json.loads(reply.result()[0].splitlines()[-1])
    return HighsRun(bound, values and np.array(values), *rest)


def _configure(highs: Any, options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        check(highs.setOptionValue(name, value))


def _solution(highs: Any) -> Floats:
    return np.append(highs.getSolution().col_value, 0.0)  # so that column -1 reads 0


if __name__ == "__main__":
    serve_parent(int(sys.argv[1]))
    limit, nodes, columns, start, *model = np.load(io.BytesIO(sys.stdin.buffer.read())).values()
    answer = branch(load(*model), float(limit), int(nodes), columns, start)
    print(json.dumps(answer, default=np.ndarray.tolist))
