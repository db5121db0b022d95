"""The l0-constrained model, which refutes supports together and names those it cannot refute."""

from dataclasses import dataclass, replace

import numpy as np

from milp_score.base import RELAXED_MARGIN
from milp_score.engines.milp.formulation import BigM
from milp_score.engines.milp.highs import Solver, Start
from milp_score.engines.milp.pieces import MOST_NODES, Brief, Finding, Piece, Units
from milp_score.engines.milp.whole import WholeModel, whole_model
from milp_score.model import Problem

_WHOLE_CUBE_ENTRIES = 500
_WHOLE_CUBE_NODES = 200
_GROWTH = 8


def sparse_pieces(problem: Problem, units: Units, bound: int) -> list["SparsePiece"]:
    """Return pieces that together hold every support."""
    whole = whole_model(problem, -RELAXED_MARGIN, 2 * problem.counts / units.scale)
    piece = SparsePiece(whole, bound=bound, nodes=_WHOLE_CUBE_NODES)
    return [piece] if whole.data.rows.size <= _WHOLE_CUBE_ENTRIES else piece.faces()


@dataclass(frozen=True, eq=False)
class SparsePiece(Piece):
    """The supports that have no piece of their own, on the whole cube or on one face.

    An answer of this model is only a claim, since ties count as right. Its support is solved
    exactly as a dense problem, and cut off here.
    """

    whole: WholeModel
    face: tuple[int, int] | None = None  # an entry of `b` and its value

    def faces(self) -> list["SparsePiece"]:
        """Divide the cube. On a face one coefficient is known, which tightens every M."""
        return [SparsePiece(self.whole, face, bound=self.bound) for face in self.whole.data.faces]

    def solve(self, brief: Brief) -> Finding:
        data = self.whole.data
        if self.face is not None:
            low, high = data.low.copy(), data.high.copy()
            low[self.face[0]] = high[self.face[0]] = self.face[1]
            data = replace(data, low=low, high=high)
        solver = Solver(data, brief.watch)
        selected = solver.columns(solver.model.selected)
        nonzero = ~self.whole.problem.spec.admits_zero
        for support in brief.settled:
            # Its subsets go too, except where a bound keeps a coefficient from being 0.
            inside = np.isin(np.arange(len(selected)), support)
            solver.forbid(selected[inside & nonzero], selected[~inside])
        limit = brief.units.limit(brief.errors)
        answer = solver.search(limit, self.nodes, self._start(data, brief))
        if answer.failed or answer.bound == np.inf:
            return Finding(self.bound if answer.failed else brief.errors)
        rest = replace(self, bound=max(self.bound, brief.units.bound(answer.bound)))
        if answer.values is not None:
            support = tuple(np.flatnonzero(answer.values[selected] > 0.5).tolist())
            return Finding(brief.errors, [rest], [support])
        longer = replace(rest, nodes=min(self.nodes * _GROWTH, MOST_NODES))
        return Finding(brief.errors, [longer] if self.face else rest.faces())

    def _start(self, data: BigM, brief: Brief) -> Start:
        """Return the incumbent as a solution of this model, if it is one."""
        support = self.whole.problem.spec.groups_of(brief.incumbent)
        b = self.whole.point(brief.incumbent)
        elsewhere = self.face is not None and b[self.face[0]] != self.face[1]
        if elsewhere or any(set(support) <= set(settled) for settled in brief.settled):
            return None
        return data.solution(b, support)
