"""What `fix`, `bounds` and `constraints` leave of the coefficients around a fit."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from scipy.optimize import linprog

from milp_score.base import Booleans, Floats
from milp_score.model import CONSTANT, Constraint, Specification, terms_of

_INFEASIBLE = 2  # the status of `linprog`


@dataclass(frozen=True, eq=False)
class Admissible:
    """The coefficients that a fit could have had, with each fixed one held at its estimate."""

    spec: Specification
    estimate: Floats

    @cached_property
    def equations(self) -> tuple[Constraint, ...]:
        """The equations that the constraints imply, each giving one entry in terms of others."""
        return tuple(
            Constraint(terms_of({**linear, j: Fraction(-1)}), "=")
            for j, linear in self._tied.items()
        )

    @cached_property
    def parameters(self) -> list[int]:
        """The entries that determine all the others."""
        return [j for j in np.flatnonzero(self.spec.is_free).tolist() if j not in self._tied]

    @cached_property
    def moves(self) -> Floats:
        """A row per parameter: how the coefficients change as it rises by 1."""
        moves = np.eye(self.spec.size)[self.parameters]
        for j, linear in self._tied.items():
            moves[:, j] = [linear.get(k, 0) for k in self.parameters]
        return moves

    @cached_property
    def free(self) -> Booleans:
        """Which entries some parameter moves."""
        return np.asarray(self.moves.any(axis=0))

    @cached_property
    def walls(self) -> tuple[Floats, Floats]:
        """The constraints as `matrix @ step <= room`, for a step from the estimate."""
        functions = [terms for own in self.spec.constraints for terms in own.inequalities]
        rows = np.zeros((len(functions), self.spec.size + 1))  # the last column is the constant's
        for row, terms in zip(rows, functions, strict=True):
            row[[j for j, _ in terms]] = [a for _, a in terms]
        room = np.maximum(rows[:, :CONSTANT] @ self.estimate + rows[:, CONSTANT], 0)
        matrix = -rows[:, :CONSTANT] * self.free
        return matrix[matrix.any(axis=1)], room[matrix.any(axis=1)]

    @cached_property
    def limits(self) -> tuple[Floats, Floats]:
        """The least and the greatest value of each coefficient."""
        ends = np.array(self._bounds)
        for j in np.flatnonzero(self.free & self.spec.is_constrained):
            ends[:, j] = self.limits_of(np.eye(self.spec.size)[j])
        return np.minimum(ends[0], self.estimate), np.maximum(ends[1], self.estimate)

    def limits_of(self, combination: Floats, constant: float = 0.0) -> Floats:
        """Return the least and the greatest value of `combination @ coefficients + constant`."""
        ends, size = np.array([-np.inf, np.inf]), np.abs(combination) @ np.abs(self.estimate)
        for end, way in enumerate((1, -1)):
            if (step := self._lowest(way * combination)) is not None:
                reached = combination @ (self.estimate + step) + constant
                # The linear program's rounding should not hide a limit of 0.
                ends[end] = reached if abs(reached) > 1e-12 * size else 0.0
        return ends

    def allows(self, matrix: Floats, values: Floats) -> bool:
        """Say whether some admissible coefficients have `matrix @ coefficients = values`."""
        if not (self.spec.constraints or np.isfinite(self._bounds)[:, self.free].any()):
            return True
        changes = values - matrix @ self.estimate
        return (
            self._program(np.zeros(self.spec.size), matrix * self.free, changes)[0] != _INFEASIBLE
        )

    @cached_property
    def _tied(self) -> dict[int, dict[int, Fraction]]:
        spec = self.spec
        pinned = {j: float(self.estimate[j]) for j in np.flatnonzero(~spec.is_free).tolist()}
        face = spec.face(range(spec.size), pinned)
        return dict(face.tied) if face else {}

    @cached_property
    def _bounds(self) -> tuple[Floats, Floats]:
        low, high = self.spec.low, self.spec.high
        return np.where(self.free, low, self.estimate), np.where(self.free, high, self.estimate)

    def _lowest(self, costs: Floats) -> Floats | None:
        """Return the admissible step of least cost, unless there is no least."""
        return self._program(costs, np.empty((0, self.spec.size)), np.empty(0))[1]

    def _program(self, costs: Floats, matrix: Floats, changes: Floats) -> tuple[int, Floats | None]:
        # The linear program's tolerances are absolute, so steps and rows get units of their own.
        room = np.transpose(self._bounds) - self.estimate[:, None]
        units = np.abs(np.where(np.isfinite(room), room, self.estimate[:, None])).max(axis=1)
        units = np.where(units > 0, units, 1.0)

        def scaled(rows: Floats, sides: Floats) -> tuple[Floats, Floats]:
            sizes = np.abs(rows * units).max(axis=1)
            return rows * units / sizes[:, None], sides / sizes

        rows = *scaled(*self.walls), *scaled(matrix, changes)
        costs = costs * self.free * units
        found = linprog(costs / (np.abs(costs).max() or 1), *rows, bounds=room / units[:, None])
        return found.status, found.x * units if found.success else None
