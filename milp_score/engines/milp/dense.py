"""Decide for each box of one support whether to relax it, branch in it, or divide it."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from milp_score.base import Floats, Integers
from milp_score.engines.milp.boxes import Box, Signs, view_of
from milp_score.engines.milp.node import BoxedModel, realise_claim
from milp_score.engines.milp.pieces import MOST_NODES, Brief, Finding, Piece
from milp_score.geometry import NEARNESS, NEGLIGIBLE, cones_of
from milp_score.model import Problem

# These numbers affect speed only.
_WHOLE_CUBE_NODES = 200
_FEW_ROWS = 25  # HiGHS branches on these at once
_SOME_ROWS = 60  # a box with more is divided unseen, if that fixes enough rows
_MANY_ROWS = 150  # in few dimensions a box with more is divided unseen in any case
_FEW_DIMENSIONS = 6  # up to here, dividing a box is cheaper than branching in it
_SHRINKS = 0.9
_PATIENCE = 4  # divisions per dimension without progress, before HiGHS branches instead
_PROGRESS = 0.75


def dense_pieces(
    problem: Problem, columns: Sequence[int], incumbent: Floats, bound: int
) -> Iterator["DensePiece"]:
    """Yield pieces that together hold every admissible fit on these coefficient entries."""
    for cone in cones_of(problem, columns):
        box = Box.whole(view_of(cone, incumbent))
        yield DensePiece(box, len(cone.counts), bound=max(bound, cone.offset))


@dataclass(frozen=True, eq=False)
class DensePiece(Piece):
    """A box, with what was learned in the boxes around it."""

    box: Box
    open_before: int  # open rows when dividing last made progress
    stalled: int = 0  # divisions since then
    conflicts: Sequence[Integers] = ()

    def solve(self, brief: Brief) -> Finding:
        box, signs = self.box, self.box.signs()
        if not (signs.open < box.view.data_rows).any():
            conflict, errors = realise_claim(box.view, ~signs.wrong, brief.errors, brief)
            return Finding(errors if conflict is not None else min(errors, signs.errors))
        stalled = self.stalled >= len(box.low)
        if len(signs.open) > _SOME_ROWS and not stalled:
            parts, open_rows = self._divided(signs, brief.errors)
            crowded = len(signs.open) > _MANY_ROWS and len(box.low) <= _FEW_DIMENSIONS
            shrinks = box.face is not None and open_rows < 2 * _SHRINKS * len(signs.open)
            if crowded or shrinks:
                return Finding(brief.errors, parts)
        model = BoxedModel(box, signs, self.bound, brief)
        model.add_conflicts(self.conflicts)
        model.tighten()
        model.branch(self._nodes_to_branch(model))
        if model.closed or (model.undecided and stalled):
            return Finding(min(model.bound, model.errors))
        if stalled and (flat := self._flattened(signs)):
            return Finding(model.errors, [flat])
        # Doubling the nodes of a box that HiGHS left unfinished makes the search end.
        allowed = min(2 * self.nodes, MOST_NODES) if model.nodes >= self.nodes else self.nodes
        rest = replace(self, bound=model.bound, conflicts=model.binding_conflicts(), nodes=allowed)
        return Finding(model.errors, rest._divided(signs, model.errors)[0])

    def _nodes_to_branch(self, model: BoxedModel) -> int:
        dimension = len(self.box.low)
        if len(model.open) <= _FEW_ROWS:
            return self.nodes
        if self.box.face is None:
            return _WHOLE_CUBE_NODES if model.gap <= 1 else 0
        stuck = self.stalled >= _PATIENCE * dimension
        within_reach = dimension > _FEW_DIMENSIONS and model.gap <= dimension
        return self.nodes if stuck or within_reach else 0

    def _flattened(self, signs: Signs) -> "DensePiece | None":
        """Relax the box to its signs. That gives the same piece all along a flat."""
        nearness = max(NEGLIGIBLE, NEARNESS * float((self.box.high - self.box.low).max()) / 2)
        view = self.box.view.flattened(signs.open, ~signs.wrong, signs.errors, nearness)
        if view is None:
            return None
        key = view.cone, hashlib.sha256(view.kept.tobytes() + view.right.tobytes()).digest()
        return DensePiece(Box.whole(view), len(signs.open), bound=signs.errors, key=key)

    def _divided(self, signs: Signs, errors: int) -> tuple[list["DensePiece"], int]:
        """Return the parts that may hold a better fit, and their open rows in all."""
        parts, open_rows = [], 0
        for box in self.box.parts(signs.open):
            inside = box.signs()
            if inside.errors < errors:
                part = replace(self, box=box, bound=max(self.bound, inside.errors), key=None)
                if len(inside.open) < _PROGRESS * self.open_before:
                    parts.append(replace(part, open_before=len(inside.open), stalled=0))
                else:
                    parts.append(replace(part, stalled=self.stalled + 1))
                open_rows += len(inside.open)
        return parts, open_rows
