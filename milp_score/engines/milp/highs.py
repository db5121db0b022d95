"""Hand a Pyomo model to HiGHS, add cuts to it, and watch it while it runs."""

import math
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyomo.repn.plugins.standard_form import LinearStandardFormCompiler

from milp_score.base import Floats, Integers
from milp_score.engines.milp.branching import HighsRun, branch, branch_apart, check, load, relax
from milp_score.engines.milp.formulation import BigM, formulate
from milp_score.runtime import is_dropped

_LARGE_ENTRIES = 30_000  # from here on, one step of HiGHS can outlast a time limit
PYOMO = threading.Lock()  # Pyomo keeps global state while it builds and compiles

# The incumbent's value for every variable. HiGHS would complete a partial start by a search of its
# own, and report that narrower search's bounds as the model's.
Start = Mapping[str, Floats] | None


def poll() -> None:
    """Unwind a worker whose search has ended."""
    if is_dropped():
        raise CancelledError


@dataclass(eq=False)
class Watch:
    """A worker's bound so far, for the calling thread to read."""

    bound: float = 0.0  # on the objective
    limit: float = 0.0  # of the running search, beyond which its bound means nothing


class Solver:
    """One model inside HiGHS. It belongs to the thread that made it."""

    def __init__(self, data: BigM, watch: Watch) -> None:
        with PYOMO:
            poll()
            self.model = formulate(data)
            poll()
            form = LinearStandardFormCompiler().write(self.model)
        self._watch = watch
        self._position = {id(variable): k for k, variable in enumerate(form.columns)}
        matrix, (low, high) = form.A.tocsc(), np.array([v.bounds for v in form.columns]).T
        bounds = low, high, np.full(len(form.rows), -math.inf), form.rhs
        integers = [variable.is_integer() for variable in form.columns]
        arrays = *bounds, matrix.indptr, matrix.indices, matrix.data, integers
        self.highs = load(form.c_offset[0], form.c.toarray()[0], *arrays)
        self.highs.cbMipInterrupt.subscribe(_report_bound, watch)
        if self.highs.getNumNz() > _LARGE_ENTRIES:  # these calls would slow a small model down
            self.highs.cbSimplexInterrupt.subscribe(_stop_if_dropped)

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
        poll()
        answer = relax(self.highs, limit)
        if answer.values is not None:
            self._watch.bound = max(self._watch.bound, answer.bound)
        return answer

    def search(self, limit: float, nodes: int, start: Start) -> HighsRun:
        """Run `branch`, in a child process if the model is large."""
        poll()
        self._watch.limit = limit
        columns, values = np.zeros(0, np.int64), np.zeros(0)
        if start:
            columns = np.concatenate([self.columns(self.model.component(name)) for name in start])
            values = np.concatenate(list(start.values()))
        task = limit, nodes, columns[columns >= 0], values[columns >= 0]
        if self.highs.getNumNz() > _LARGE_ENTRIES:
            return branch_apart(self.highs, *task, poll=poll)
        return branch(self.highs, *task)


def _stop_if_dropped(event: Any) -> None:
    if is_dropped():
        event.interrupt()


def _report_bound(event: Any) -> None:
    watch = event.user_data
    watch.bound = max(watch.bound, min(event.data_out.mip_dual_bound, watch.limit))
    _stop_if_dropped(event)
