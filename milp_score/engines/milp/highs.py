"""Run HiGHS on a Pyomo model, and read from it only what its status supports."""

import math
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import highspy
import numpy as np
from pyomo.repn.plugins.standard_form import LinearStandardFormCompiler

from milp_score.base import Floats, Integers
from milp_score.engines.milp.branching import branch, branch_apart, check, configure
from milp_score.engines.milp.formulation import BigM, formulate

_LARGE_ENTRIES = 30_000  # from here on, one step of HiGHS can outlast a time limit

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
PYOMO = threading.Lock()  # Pyomo keeps global state while it builds and compiles

# The incumbent's value for every variable. HiGHS would complete a partial start by a search of its
# own, and report that narrower search's bounds as the model's.
Start = Mapping[str, Floats] | None


class Stopped(Exception):
    """Unwinds a worker whose search has ended."""


@dataclass(eq=False)
class Watch:
    """The line between a worker and the calling thread: an order to stop, and a live bound."""

    stop: threading.Event
    bound: float = 0.0  # on the objective
    limit: float = 0.0  # of the running search, beyond which its bound means nothing

    def check(self) -> None:
        if self.stop.is_set():
            raise Stopped


@dataclass(frozen=True, eq=False)
class HighsRun:
    """What one run of HiGHS established."""

    bound: float  # infinite if nothing is within the limit
    values: Floats | None  # a solution within the limit
    nodes: int = 1
    failed: bool = False


class Solver:
    """One model inside HiGHS. It belongs to the thread that made it."""

    def __init__(self, data: BigM, watch: Watch) -> None:
        with PYOMO:
            watch.check()
            self.model = formulate(data)
            watch.check()
            form = LinearStandardFormCompiler().write(self.model)
        self._watch = watch
        self._position = {id(variable): k for k, variable in enumerate(form.columns)}
        self._costs, self._constant = form.c.toarray()[0], float(form.c_offset[0])
        self.highs = highspy.Highs()
        configure(self.highs, _OPTIONS)
        check(self.highs.passModel(_linear_program(form)))
        self.highs.cbMipInterrupt.subscribe(_report_bound, watch)
        if self.highs.getNumNz() > _LARGE_ENTRIES:  # these calls would slow a small model down
            self.highs.cbSimplexInterrupt.subscribe(_stop_if_told, watch)

    def columns(self, variables: Any) -> Integers:
        """Return where the entries of an indexed Pyomo variable are; -1 if the model omits one."""
        return np.array([self._position.get(id(v), -1) for v in variables.values()], np.int64)

    def require(self, cuts: Sequence[Integers]) -> None:
        """Require one of each set of binary columns to be 1."""
        if cuts:
            sizes = [len(cut) for cut in cuts]
            starts, count, entries = np.cumsum([0, *sizes[:-1]]), len(cuts), sum(sizes)
            low, high = np.ones(count), np.full(count, math.inf)
            columns, ones = np.concatenate(cuts), np.ones(entries)
            check(self.highs.addRows(count, low, high, entries, starts, columns, ones))

    def forbid(self, ones: Integers, zeros: Integers) -> None:
        """Forbid that the first binary columns are all 1 while the second are all 0."""
        signs = np.repeat([-1.0, 1.0], [len(ones), len(zeros)])
        columns = np.concatenate([ones, zeros])
        check(self.highs.addRow(1.0 - len(ones), math.inf, len(columns), columns, signs))

    def relax(self, limit: float) -> HighsRun:
        """Solve the linear relaxation."""
        self._watch.check()
        configure(self.highs, {"solve_relaxation": True, "presolve": "off"})
        self.highs.run()
        status, objective = self.highs.getModelStatus(), self.highs.getObjectiveValue()
        if status not in _EXHAUSTED:
            return HighsRun(0.0, None, failed=True)
        if status == _Status.kInfeasible or objective > limit:
            return HighsRun(math.inf, None)
        self._watch.bound = max(self._watch.bound, objective)
        return HighsRun(objective, _padded(self.highs.getSolution().col_value))

    def search(self, limit: float, nodes: int, start: Start = None) -> HighsRun:
        """Branch until a solution is within `limit`, none can be, or `nodes` are spent.

        HiGHS prunes by the incumbent where it gets one as `start`. Elsewhere a row holds the
        objective under the limit, because the option `objective_bound` does not prune.
        """
        self._watch.check()
        self._watch.limit = limit
        columns, values = np.zeros(0, np.int64), np.zeros(0)
        if start:
            columns = np.concatenate([self.columns(self.model.component(name)) for name in start])
            values = np.concatenate(list(start.values()))
        else:
            self._cap(limit)
        limits = {"objective_target": limit, "mip_max_nodes": nodes}
        options = _OPTIONS | limits | {"solve_relaxation": False, "presolve": "on"}
        arguments = self.highs, options, columns[columns >= 0], values[columns >= 0]
        if self.highs.getNumNz() > _LARGE_ENTRIES:
            outcome = branch_apart(*arguments, self._watch.check)
        else:
            outcome = branch(*arguments)
        if not start:
            check(self.highs.deleteRows(1, [self.highs.getNumRow() - 1]))
        status, spent = _Status(outcome.status), max(1, outcome.nodes)
        bound = min(outcome.bound, limit)
        if status not in (*_EXHAUSTED, *_CUT_SHORT):
            return HighsRun(0.0, None, spent, failed=True)
        if outcome.objective <= limit or (outcome.objective < math.inf and not start):
            return HighsRun(bound, _padded(outcome.values), spent)
        return HighsRun(math.inf if status in _EXHAUSTED else bound, None, spent)

    def _cap(self, limit: float) -> None:
        columns = np.flatnonzero(self._costs)
        room = limit - self._constant
        check(self.highs.addRow(-math.inf, room, len(columns), columns, self._costs[columns]))


def _padded(values: Sequence[float]) -> Floats:
    return np.append(values, 0.0)  # so that column -1 reads 0


def _stop_if_told(event: Any) -> None:
    if event.user_data.stop.is_set():
        event.interrupt()


def _report_bound(event: Any) -> None:
    watch = event.user_data
    watch.bound = max(watch.bound, min(event.data_out.mip_dual_bound, watch.limit))
    _stop_if_told(event)


def _linear_program(form: Any) -> highspy.HighsLp:
    program, matrix = highspy.HighsLp(), form.A.tocsc()
    program.num_row_, program.num_col_ = len(form.rows), len(form.columns)
    program.col_cost_ = form.c.toarray()[0]
    program.offset_ = float(form.c_offset[0])
    program.col_lower_, program.col_upper_ = np.array([v.bounds for v in form.columns]).T
    kinds = highspy.HighsVarType.kContinuous, highspy.HighsVarType.kInteger
    program.integrality_ = [kinds[variable.is_integer()] for variable in form.columns]
    program.row_lower_, program.row_upper_ = np.full(len(form.rows), -math.inf), form.rhs
    program.a_matrix_.start_ = matrix.indptr
    program.a_matrix_.index_ = matrix.indices
    program.a_matrix_.value_ = matrix.data
    return program
