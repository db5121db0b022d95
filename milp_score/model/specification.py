"""Which coefficient vectors are admissible: everything about a model except its data."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from milp_score.base import Booleans, Floats, InputError, some

Column = int | str
INTERCEPT = "intercept"
MAX_FIXED_CHOICES = 1024
MAX_MAGNITUDE = 1e150  # so that a product of two cannot overflow


@dataclass(frozen=True, eq=False)
class Specification:
    """The admissible coefficients.

    A *coefficient vector* has one entry per column, then one for the intercept if there is one.
    `low` and `high` have that length, and are infinite for fixed and unbounded entries.
    """

    names: tuple[str, ...]
    intercept: bool
    fixed: Mapping[int, tuple[float, ...]]
    low: Floats
    high: Floats
    sparsity: int | None
    keep: tuple[int, ...]
    joint_groups: tuple[tuple[int, ...], ...]

    @property
    def size(self) -> int:
        """The length of a coefficient vector."""
        return len(self.names) + self.intercept

    @cached_property
    def always(self) -> tuple[int, ...]:
        """The entries that every support has: all of them unless `sparsity` is set."""
        if self.sparsity is None:
            return tuple(range(self.size))
        return tuple(sorted({*self.keep, *self.fixed, *range(len(self.names), self.size)}))

    @cached_property
    def groups(self) -> tuple[tuple[int, ...], ...]:
        """The sets of columns that `sparsity` counts; an ungrouped column is a set of one."""
        always = set(self.always)
        grouped = always.union(*self.joint_groups)
        joint = [group for group in self.joint_groups if group[0] not in always]
        return tuple(sorted(joint + [(j,) for j in range(self.size) if j not in grouped]))

    def columns_of(self, chosen: Iterable[int]) -> tuple[int, ...]:
        """Return the entries that may be nonzero when these indices into `groups` are chosen."""
        return tuple(sorted([*self.always, *(j for g in chosen for j in self.groups[g])]))

    def groups_of(self, coefficients: Floats) -> tuple[int, ...]:
        """Return the indices into `groups` that a coefficient vector uses."""
        used = self._group_index[coefficients != 0]
        return tuple(sorted(set(used[used >= 0].tolist())))

    def fixed_choices(self) -> Iterator[dict[int, float]]:
        """Yield every combination of the values in `fix`; one empty one on the sphere."""
        for values in itertools.product(*self.fixed.values()):
            yield dict(zip(self.fixed, values, strict=True))

    def admits(self, coefficients: Floats) -> bool:
        """Say whether a coefficient vector meets `fix`, `bounds` and `sparsity` exactly."""
        if not np.isfinite(coefficients).all() or not coefficients.any():
            return False
        chosen = self.groups_of(coefficients)
        if self.sparsity is not None and len(chosen) > self.sparsity:
            return False
        columns = list(self.columns_of(chosen))
        inside = (self.low <= coefficients) & (coefficients <= self.high)
        return bool(inside[columns].all()) and all(
            coefficients[j] in values for j, values in self.fixed.items()
        )

    @cached_property
    def is_free(self) -> Booleans:
        """Which entries have a range of values: those not fixed, by `fix` or by equal bounds."""
        return (self.low < self.high) & (np.bincount(list(self.fixed), minlength=self.size) == 0)

    @cached_property
    def ends_at_zero(self) -> Booleans:
        """Which entries have a range that begins or ends at 0."""
        return (self.low == 0) != (self.high == 0)

    @cached_property
    def admits_zero(self) -> Booleans:
        """Which groups may be selected and still be 0."""
        allowed = ((self.low <= 0) & (self.high >= 0)).tolist()
        return np.array([all(allowed[j] for j in group) for group in self.groups], dtype=bool)

    @property
    def is_nested(self) -> bool:
        """Whether a larger support holds a smaller one's fits, as it does without `bounds`."""
        return not self.fixed or bool(self.admits_zero.all())

    @property
    def sizes(self) -> range:
        """The numbers of groups whose supports together hold every admissible fit."""
        largest = min(self.sparsity or 0, len(self.groups))
        return range(largest if self.is_nested else 0, largest + 1)

    def inequalities(self, columns: Iterable[int]) -> Iterator[tuple[int, float, float]]:
        """Yield each finite bound on these entries as (j, sign, end), for `sign * b[j] >= end`."""
        for j in columns if self.fixed else ():
            ends = (1.0, float(self.low[j])), (-1.0, -float(self.high[j]))
            yield from ((j, sign, end) for sign, end in ends if math.isfinite(end))

    def clipped(self, values: Floats, columns: Sequence[int]) -> Floats:
        """Return the nearest values within the bounds of these entries."""
        return np.clip(values, self.low[list(columns)], self.high[list(columns)])

    def any_point(self) -> Floats:
        """Return coefficients to fall back on, away from the bounds where they leave room."""
        columns = self.always or self.groups[0]
        nearest = self.clipped(np.zeros(len(columns)), columns)
        low, high = (self.clipped(nearest + s * (1 + np.abs(nearest)), columns) for s in (-1, 1))
        # Unrelated irrational entries keep rows of whole numbers off the plane.
        share = 0.55 + 0.4 * np.modf(np.sqrt(np.pi * np.arange(1, len(columns) + 1)))[0]
        coefficients = np.zeros(self.size)
        coefficients[list(columns)] = low + share * (high - low)
        coefficients[list(self.fixed)] = [values[0] for values in self.fixed.values()]
        return coefficients

    def restricted(self, entries: Sequence[int]) -> "Specification":
        """Return the model on these ascending entries, which leave out whole groups only."""
        moved = {j: position for position, j in enumerate(entries)}
        return replace(
            self,
            names=tuple(self.names[j] for j in entries if j < len(self.names)),
            fixed={moved[j]: values for j, values in self.fixed.items()},
            low=self.low[list(entries)],
            high=self.high[list(entries)],
            keep=tuple(moved[j] for j in self.keep),
            joint_groups=tuple(
                tuple(map(moved.__getitem__, g)) for g in self.joint_groups if g[0] in moved
            ),
        )

    def pinned_by_bounds(self, columns: Iterable[int]) -> dict[int, float]:
        """Return the values of those entries whose two bounds are equal."""
        return {
            j: float(self.low[j]) for j in columns if self.fixed and self.low[j] == self.high[j]
        }

    def pinned_in(self, coefficients: Floats, columns: Iterable[int]) -> dict[int, float]:
        """Return the entries that a fit cannot nudge: fixed, with equal bounds, or at one of 0."""
        if not self.fixed:
            return {}
        stuck = ~self.is_free | (self.ends_at_zero & (coefficients == 0))
        return {j: float(coefficients[j]) for j in columns if stuck[j]}

    def index_of(self, column: Column, argument: str) -> int:
        """Return the position of a column given by name or number in `argument`."""
        return _index(column, self.names, argument)

    @cached_property
    def _group_index(self) -> np.ndarray:
        index = np.full(self.size, -1)
        members = [j for group in self.groups for j in group]
        index[members] = np.repeat(np.arange(len(self.groups)), list(map(len, self.groups)))
        return index


def specify(
    names: Sequence[str],
    *,
    intercept: bool = False,
    fix: Any = None,
    bounds: Any = None,
    sparsity: int | None = None,
    keep: Any = (),
    groups: Any = None,
) -> Specification:
    """Check the model's options against each other and the column names."""
    names = tuple(names)
    if not isinstance(intercept, bool | np.bool_):
        raise InputError(f"`intercept` is {intercept!r}; pass True or False.")
    fixed = _fixed_values(fix, names)
    if bounds is not None and not fixed:
        raise InputError(
            "`bounds` needs `fix`, because coefficients have no scale without it; "
            "fix one coefficient, such as fix={0: 1.0}, or drop `bounds`."
        )
    low, high = _limits(bounds, names, bool(intercept), fixed)
    kept = _indices(keep, names, "keep")
    if sparsity is not None:
        sparsity = whole_number(sparsity, "sparsity", minimum=0)
        if sparsity == 0 and not (intercept or fixed or kept):
            raise InputError(
                "`sparsity` is 0 and there is no intercept, kept or fixed column, so the model "
                "is empty; choose at least 1."
            )
    joint = _joint_groups(groups, names, {*kept, *fixed})
    return Specification(names, bool(intercept), fixed, low, high, sparsity, kept, joint)


def whole_number(value: Any, argument: str, minimum: int) -> int:
    """Return `value` as an int, or explain why it cannot be one."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < minimum:
        raise InputError(f"`{argument}` is {value!r}; choose a whole number, at least {minimum}.")
    return int(value)


def _index(column: Any, names: tuple[str, ...], argument: str) -> int:
    if isinstance(column, str):
        if column in names:
            return names.index(column)
        shown = some(names, 12)
        raise InputError(f"`{argument}` names {column!r}, which is no column; choose from {shown}.")
    if isinstance(column, int | np.integer) and not isinstance(column, bool):
        if 0 <= column < len(names):
            return int(column)
        raise InputError(
            f"`{argument}` names column {column} but `X` has {len(names)}; "
            f"choose from 0 to {len(names) - 1}."
        )
    raise InputError(f"`{argument}` holds {column!r}; name a column or give its number.")


def _indices(columns: Any, names: tuple[str, ...], argument: str) -> tuple[int, ...]:
    if columns is None:
        return ()
    if isinstance(columns, str) or not isinstance(columns, Iterable):
        columns = [columns]
    return tuple(sorted({_index(column, names, argument) for column in columns}))


def _fixed_values(fix: Any, names: tuple[str, ...]) -> dict[int, tuple[float, ...]]:
    if fix is None:
        return {}
    if not isinstance(fix, Mapping):
        raise InputError(f"`fix` is {fix!r}; pass a dict such as {{0: 1.0}} or {{0: (-1, 1)}}.")
    fixed = {}
    for column, given in fix.items():
        try:
            values = np.asarray(given, dtype=float).ravel()
        except (TypeError, ValueError):
            values = np.empty(0)
        if not len(values) or not (np.abs(values) <= MAX_MAGNITUDE).all():
            raise InputError(
                f"`fix` sets {column!r} to {given!r}; give numbers below {MAX_MAGNITUDE:g}."
            )
        index = _index(column, names, "fix")
        if index in fixed:
            raise InputError(f"`fix` names column {names[index]!r} twice; name it once.")
        fixed[index] = tuple(dict.fromkeys(values.tolist()))
    if fixed and all(0.0 in values for values in fixed.values()):
        raise InputError("`fix` at 0 sets no scale; fix one coefficient at a nonzero value.")
    choices = math.prod(map(len, fixed.values()))
    if choices > MAX_FIXED_CHOICES:
        raise InputError(
            f"`fix` has {choices} combinations of values; give at most {MAX_FIXED_CHOICES}."
        )
    return fixed


def _limits(
    bounds: Any, names: tuple[str, ...], intercept: bool, fixed: Mapping[int, Any]
) -> tuple[Floats, Floats]:
    entries = (*names, INTERCEPT) if intercept else names
    low, high = np.full(len(entries), -np.inf), np.full(len(entries), np.inf)
    if isinstance(bounds, Mapping):
        for column, pair in bounds.items():
            index = _index(column, entries, "bounds")
            low[index], high[index] = _interval(pair)
            if not all(low[index] <= value <= high[index] for value in fixed.get(index, ())):
                raise InputError(
                    f"`fix` puts {entries[index]!r} outside its `bounds` {pair!r}; drop one."
                )
    elif bounds is not None:
        pairs = list(bounds) if isinstance(bounds, Iterable) else [bounds]
        if not any(isinstance(pair, Iterable) for pair in pairs):
            low[:], high[:] = _interval(bounds)
        elif len(pairs) in (len(names), len(entries)):
            for index, pair in enumerate(pairs):
                low[index], high[index] = _interval(pair)
        else:
            raise InputError(
                f"`bounds` has {len(pairs)} pairs but `X` has {len(names)} columns; "
                "give one pair for all, one per column, or a dict."
            )
    low[list(fixed)], high[list(fixed)] = -np.inf, np.inf
    return low, high


def _interval(pair: Any) -> tuple[float, float]:
    try:
        first, second = (None, None) if pair is None else pair
        low = -math.inf if first is None else float(first)
        high = math.inf if second is None else float(second)
    except (TypeError, ValueError):
        raise InputError(f"`bounds` holds {pair!r}; give a pair of numbers (low, high).") from None
    if not low <= high or low == math.inf or high == -math.inf:
        raise InputError(f"`bounds` ({low:g}, {high:g}) holds no number; give low <= high.")
    if any(MAX_MAGNITUDE < abs(end) < math.inf for end in (low, high)):
        raise InputError(f"`bounds` ({low:g}, {high:g}) is too large; give None for an open end.")
    return low, high


def _joint_groups(
    groups: Any, names: tuple[str, ...], always: set[int]
) -> tuple[tuple[int, ...], ...]:
    if groups is None:
        return ()
    if isinstance(groups, Mapping):
        groups = groups.values()
    if not isinstance(groups, Iterable) or isinstance(groups, str):
        raise InputError(
            f"`groups` is {groups!r}; pass lists of columns, such as [[0, 1], [2, 3]]."
        )
    joint, seen = [], set[int]()
    for members in groups:
        if isinstance(members, str) or not isinstance(members, Iterable):
            raise InputError(
                f"`groups` holds {members!r}; pass lists of columns, such as [[0, 1], [2, 3]]."
            )
        group = _indices(members, names, "groups")
        if repeated := seen.intersection(group):
            raise InputError(
                f"Column {names[min(repeated)]!r} is in two `groups`; put it in one only."
            )
        seen.update(group)
        if (inside := always.intersection(group)) and len(inside) < len(group):
            raise InputError(
                f"Column {names[min(inside)]!r} is kept or fixed but the rest of its group is "
                "not; keep the whole group, or take the column out of it."
            )
        if len(group) > 1:
            joint.append(group)
    return tuple(sorted(joint))


def model_document(spec: Specification) -> dict[str, Any]:
    """Return the admissible coefficients, for a result, a proof or a checkpoint."""
    bounded = np.flatnonzero(np.isfinite(spec.low) | np.isfinite(spec.high))
    return {
        "columns": spec.names,  # JSON tools may reorder the keys of `coef`
        "intercept": spec.intercept,
        "fix": list(spec.fixed.items()),
        "bounds": [(j, (spec.low[j], spec.high[j])) for j in bounded],
        "sparsity": spec.sparsity,
        "keep": spec.keep,
        "groups": spec.joint_groups,
    }


def model_specification(document: Mapping[str, Any]) -> Specification:
    """Invert `model_document`."""
    model = dict(document)
    names = [str(name) for name in model.pop("columns")]
    model.update(fix=dict(model["fix"]), bounds=dict(model["bounds"]) or None)
    return specify(names, **model)


def entry_names(spec: Specification) -> tuple[str, ...]:
    """Return a name for each entry of a coefficient vector."""
    constant = f"({INTERCEPT})" if INTERCEPT in spec.names else INTERCEPT
    return (*spec.names, constant) if spec.intercept else spec.names
