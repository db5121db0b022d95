"""Run HiGHS's branch-and-bound here, or in a process of its own.

On a large model one step of HiGHS can take a minute and ignores every request to stop. A process
can be ended. It runs this file as a script, which spares it the import of Pyomo.
"""

import io
import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import highspy
import numpy as np

from milp_score.runtime import serve_parent

_POLL_SECONDS = 0.05
_VECTORS = ("col_cost_", "col_lower_", "col_upper_", "row_lower_", "row_upper_")
_MATRIX = ("start_", "index_", "value_")


class Ending(NamedTuple):
    """How a search ended."""

    status: int
    nodes: int
    bound: float
    objective: float  # infinite without a solution
    values: list[float]


FAILURE = Ending(int(highspy.HighsModelStatus.kSolveError), 0, 0.0, np.inf, [])


def check(status: Any) -> None:
    """Raise on an error status, which HiGHS itself never does."""
    if status == highspy.HighsStatus.kError:
        raise RuntimeError("HiGHS refused part of the model; please report this with the data.")


def configure(highs: Any, options: Mapping[str, Any]) -> None:
    """Set options, none of which may be ignored."""
    for name, value in options.items():
        check(highs.setOptionValue(name, value))


def branch(highs: Any, options: Mapping[str, Any], columns: Any, values: Any) -> Ending:
    """Search from a start that gives these columns these values, if there are any."""
    configure(highs, options)
    check(highs.clearSolver())  # or HiGHS would take its last solution for a start
    if len(columns):
        check(highs.setSolution(len(columns), columns.astype(np.int32), values))
    highs.run()
    info = highs.getInfo()
    solved = info.primal_solution_status == highspy.kSolutionStatusFeasible
    objective = info.objective_function_value if solved else np.inf
    status, solution = int(highs.getModelStatus()), highs.getSolution().col_value
    return Ending(status, info.mip_node_count, info.mip_dual_bound, objective, solution)


def branch_apart(
    highs: Any, options: Mapping[str, Any], columns: Any, values: Any, poll: Callable[[], None]
) -> Ending:
    """Do as `branch` in a child process, which ends as soon as `poll` raises."""
    check(highs.ensureColwise())
    program, buffer = highs.getLp(), io.BytesIO()
    arrays = {name: getattr(program, name) for name in (*_VECTORS, "offset_")}
    arrays |= {name: getattr(program.a_matrix_, name) for name in _MATRIX}
    arrays["integrality_"] = list(map(int, program.integrality_))
    np.savez(buffer, columns=columns, values=values, options=json.dumps(options), **arrays)
    command, pipe = [sys.executable, "-P", __file__, str(os.getpid())], subprocess.PIPE
    same_imports = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=same_imports
    ) as child:
        replies: list[bytes] = []
        exchange = threading.Thread(
            target=lambda: replies.append(child.communicate(buffer.getvalue())[0])
        )
        exchange.start()
        try:
            while exchange.is_alive():
                poll()
                exchange.join(_POLL_SECONDS)
        finally:
            child.kill()
            exchange.join()
    return FAILURE if child.returncode else Ending(*json.loads(replies[0].splitlines()[-1]))


def _serve() -> None:
    serve_parent(int(sys.argv[1]))
    given, program = np.load(io.BytesIO(sys.stdin.buffer.read())), highspy.HighsLp()
    program.num_col_, program.num_row_ = len(given["col_cost_"]), len(given["row_lower_"])
    program.offset_ = float(given["offset_"])
    program.integrality_ = list(map(highspy.HighsVarType, given["integrality_"].tolist()))
    for owner, names in (program, _VECTORS), (program.a_matrix_, _MATRIX):
        for name in names:
            setattr(owner, name, given[name])
    highs, options = highspy.Highs(), json.loads(str(given["options"]))
    configure(highs, options)
    check(highs.passModel(program))
    print(json.dumps(branch(highs, options, given["columns"], given["values"])))


if __name__ == "__main__":
    _serve()
