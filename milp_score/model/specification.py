"""Which coefficient vectors are admissible: everything about a model except its data."""

import graphlib
import itertools
import math
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from milp_score.base import Booleans, Floats, InputError, Integers, as_named, some
from milp_score.model.constraints import Constraint, read_constraints, side_of, stored_constraint
from milp_score.model.decimals import SHORT_DIGITS
from milp_score.model.hierarchy import parents_by_name
from milp_score.model.polyhedra import CONSTANT, Face, Terms, face_of, substituted, terms_of

Column = int | str
INTERCEPT = "intercept"
MAX_FIXED_CHOICES = 1024
MAX_STARTS = 5000  # supports and fixed values to try, in search of one that meets the constraints
MAX_MAGNITUDE = 1e150  # so that a product of two cannot overflow


@dataclass(frozen=True, eq=False)
class Specification:
    """The admissible coefficients.

    A *coefficient vector* has one entry per column, then one for the intercept if there is one.
    `low` and `high` have that length, and are infinite for fixed and unbounded entries.
    They bind selected entries only, whereas `constraints` take the others as 0.
    """

    names: tuple[str, ...]
    intercept: bool
    fixed: Mapping[int, tuple[float, ...]]
    low: Floats
    high: Floats
    sparsity: int | None
    keep: tuple[int, ...]
    joint_groups: tuple[tuple[int, ...], ...]
    constraints: tuple[Constraint, ...] = ()
    hierarchy: Mapping[int, tuple[int, ...]] = field(default_factory=dict)  # a column's parents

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
        """Return the indices into `groups` that a coefficient vector uses, and their ancestors."""
        if self.sparsity is None:
            return ()
        used = self.group_index[coefficients != 0]
        return self.closure(used[used >= 0].tolist())

    @cached_property
    def ancestors(self) -> dict[int, frozenset[int]]:
        """For each group that has any, those that `hierarchy` selects with it."""
        parents: dict[int, set[int]] = {}
        for j, own in self.hierarchy.items():
            group, others = int(self.group_index[j]), self.group_index[list(own)].tolist()
            if group >= 0:
                parents.setdefault(group, set()).update(set(others) - {-1, group})
        found: dict[int, frozenset[int]] = {}
        for group in graphlib.TopologicalSorter(parents).static_order():
            if direct := parents.get(group):
                found[group] = frozenset(direct.union(*(found.get(g, ()) for g in direct)))
        return found

    def closure(self, chosen: Iterable[int]) -> tuple[int, ...]:
        """Return these indices into `groups` with those of their ancestors, in order."""
        own = set(chosen)
        return tuple(sorted(own.union(*(self.ancestors.get(group, ()) for group in own))))

    def ancestors_by_place(self, order: Sequence[int]) -> dict[int, set[int]]:
        """Return `ancestors`, with each group numbered by its place in an order of them all."""
        place = {group: k for k, group in enumerate(order)} if self.ancestors else {}
        return {place[g]: {place[other] for other in own} for g, own in self.ancestors.items()}

    def is_closed(self, chosen: Sequence[int]) -> bool:
        """Say whether these distinct indices into `groups` hold all their ancestors."""
        return not self.ancestors or len(self.closure(chosen)) == len(chosen)

    def within_sparsity(self, preferred: Iterable[int]) -> tuple[int, ...]:
        """Take each of these groups in turn, with its ancestors, if there is room."""
        chosen: tuple[int, ...] = ()
        for group in preferred:
            if len(larger := self.closure((*chosen, group))) <= (self.sparsity or 0):
                chosen = larger
            if len(chosen) == self.sparsity:
                break
        return chosen

    def fixed_choices(self) -> Iterator[dict[int, float]]:
        """Yield every combination of the values in `fix`; one empty one on the sphere."""
        for values in itertools.product(*self.fixed.values()):
            yield dict(zip(self.fixed, values, strict=True))

    def admits(self, coefficients: Floats) -> bool:
        """Say whether a coefficient vector is admissible."""
        if not np.isfinite(coefficients).all() or not coefficients.any():
            return False
        chosen = self.groups_of(coefficients)
        if self.sparsity is not None and len(chosen) > self.sparsity:
            return False
        columns = list(self.columns_of(chosen))
        inside = (self.low <= coefficients) & (coefficients <= self.high)
        is_fixed = all(coefficients[j] in values for j, values in self.fixed.items())
        return bool(inside[columns].all()) and is_fixed and self.meets_constraints(coefficients)

    def meets_constraints(self, coefficients: Floats) -> bool:
        """Say whether no constraint is broken by more than the coefficients' last bits."""
        return all(side_of(terms, coefficients) >= 0 for terms in self._constraint_terms)

    def tight_at(
        self, coefficients: Floats, columns: Iterable[int], pinned: Mapping[int, float]
    ) -> tuple[Terms, ...]:
        """Return those of `constraints_on` that are 0 at a fit."""
        pairs = zip(self._constraint_terms, self._narrowed(columns, pinned), strict=True)
        return tuple(own for terms, own in pairs if own and not side_of(terms, coefficients))

    @cached_property
    def _constraint_terms(self) -> list[Terms]:
        return [terms for constraint in self.constraints for terms in constraint.inequalities]

    @cached_property
    def is_constrained(self) -> Booleans:
        """Which entries some constraint is on."""
        entries = [j for constraint in self.constraints for j in constraint.entries]
        return np.bincount(entries, minlength=self.size) > 0

    def constraints_on(self, columns: Iterable[int], pinned: Mapping[int, float]) -> list[Terms]:
        """Return the functions that must be at least 0, where other entries are 0 or `pinned`."""
        return list(filter(None, self._narrowed(columns, pinned)))

    def _narrowed(self, columns: Iterable[int], pinned: Mapping[int, float]) -> list[Terms]:
        if not self.constraints:
            return []
        known = {CONSTANT, *columns}
        values = {j: {CONSTANT: typed(value)[0]} for j, value in pinned.items()}
        kept = ({j: a for j, a in terms if j in known} for terms in self._constraint_terms)
        return [terms_of(substituted(own, values)) for own in kept]

    def face(
        self,
        columns: Sequence[int],
        pinned: Mapping[int, float],
        equations: tuple[Terms, ...] = (),
        sizes: Terms = (),
    ) -> Face | None:
        """Return what the constraints and some equations leave of a support, or None if no fit.

        The bounds on an entry that neither involves are left out, since they change nothing else.
        """
        walls = self.constraints_on(columns, pinned)
        involved = {j for terms in (*walls, *equations) for j, _ in terms} - {CONSTANT}
        walls += itertools.starmap(bound_terms, self.inequalities(sorted(involved)))
        face = face_of(tuple(walls), equations, sizes)
        return face if face is not None and len(face.tied) < len(columns) else None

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
        return np.minimum(np.maximum(values, self.low[list(columns)]), self.high[list(columns)])

    def any_point(self) -> Floats:
        """Return coefficients to fall back on, away from the walls where they leave room."""
        if self._first_fit is None:
            most = "" if self.sparsity is None else f" with `sparsity` {self.sparsity}"
            others = "`fix` and `bounds`" if self.fixed else "each other"
            listed = some(constraint.text(entry_names(self)) for constraint in self.constraints)
            raise InputError(
                f"No coefficients{most} meet the `constraints` ({listed}), unless all are 0; "
                f"check them against {others}, and drop or loosen one."
            )
        return self._first_fit.copy()

    @property
    def is_feasible(self) -> bool:
        """Whether any fit is admissible."""
        return self._first_fit is not None

    @cached_property
    def _first_fit(self) -> Floats | None:
        starts = ((chosen, fixed) for chosen in self._starts() for fixed in self.fixed_choices())
        for tries, (chosen, fixed) in enumerate(starts):
            columns = self.columns_of(chosen)
            pinned = self.pins(columns, fixed)
            if (face := self.face(columns, pinned)) is not None:
                return self._point_in(face, columns, pinned)
            if tries == MAX_STARTS:
                raise InputError(
                    f"None of the {MAX_STARTS:,} smallest models meets the `constraints`; check "
                    "them, and `keep` the columns that they force into the model."
                )
        return None

    def _starts(self) -> Iterator[tuple[int, ...]]:
        """Yield supports of which one has an admissible fit, if any support has."""
        yield ()
        everything = range(self.size)
        if self.is_nested and self.constraints:
            fixed = (self.pins(everything, choice) for choice in self.fixed_choices())
            if all(self.face(everything, pinned) is None for pinned in fixed):
                return
        involved = self.groups_of(self.is_constrained.astype(float))
        # Without `fix`, a column that no constraint is on can make a fit on its own.
        alone = () if self.fixed else ((group,) for group in range(len(self.groups)))
        sizes = range(1, min(self.sparsity or 0, len(involved)) + 1)
        for chosen in itertools.chain(alone, *(itertools.combinations(involved, k) for k in sizes)):
            if len(support := self.closure(chosen)) <= (self.sparsity or 0):
                yield support

    def _point_in(self, face: Face, columns: Sequence[int], pinned: Mapping[int, float]) -> Floats:
        nearest = self.clipped(np.zeros(len(columns)), columns)
        low, high = (self.clipped(nearest + s * (1 + np.abs(nearest)), columns) for s in (-1, 1))
        # Unrelated irrational entries keep rows of whole numbers off the plane.
        share = 0.55 + 0.4 * np.modf(np.sqrt(np.pi * np.arange(1, len(columns) + 1)))[0]
        coefficients = np.zeros(self.size)
        coefficients[list(columns)] = low + share * (high - low)
        coefficients[list(pinned)] = list(pinned.values())
        # A step of this length in every entry changes no wall by 1.
        step = 1 / (1 + max((sum(abs(a) for _, a in wall) for wall in face.walls), default=0))
        for j in {j for wall in face.walls for j, _ in wall} - {CONSTANT}:
            value = face.point.get(j, 0) + step * Fraction(share[columns.index(j)])
            coefficients[j] = value / face.point[CONSTANT]
        return self.completed(coefficients, face)

    def completed(self, coefficients: Floats, face: Face) -> Floats:
        """Fill in the entries that a face ties to the others, with one rounding each."""
        for j, linear in face.tied.items():
            values = (1 if k == CONSTANT else Fraction(coefficients[k]) for k in linear)
            try:
                coefficients[j] = sum(map(operator.mul, linear.values(), values))
            except (OverflowError, ValueError):
                coefficients[j] = np.nan  # which is not admitted
        return coefficients

    def restricted(self, entries: Sequence[int]) -> "Specification":
        """Return the model on these ascending entries, which leave out whole groups only.

        A constraint takes the others as 0. None of them may be the parent of an entry that stays.
        """
        moved = {j: position for position, j in enumerate(entries)} | {CONSTANT: CONSTANT}
        constraints = (
            Constraint(tuple((moved[j], a) for j, a in terms if j in moved), relation)
            for terms, relation in self.constraints
        )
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
            constraints=tuple(
                c
                for c in constraints
                if c.entries or any(t and t[0][1] < 0 for t in c.inequalities)
            ),
            hierarchy={
                moved[j]: tuple(map(moved.__getitem__, parents))
                for j, parents in self.hierarchy.items()
                if j in moved
            },
        )

    def pins(self, columns: Iterable[int], choice: Mapping[int, float]) -> dict[int, float]:
        """Return a choice of fixed values, with those of the entries whose two bounds are equal."""
        held = (j for j in columns if self.fixed and self.low[j] == self.high[j])
        return {j: float(self.low[j]) for j in held} | dict(choice)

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
    def group_index(self) -> Integers:
        """Each entry's index into `groups`, or -1 for those in every support."""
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
    constraints: Any = None,
    hierarchy: Any = False,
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
    spec = Specification(names, bool(intercept), fixed, low, high, sparsity, kept, joint)
    linear = read_constraints(constraints, entry_names(spec), has_scale=bool(fixed))
    spec = replace(spec, constraints=linear, hierarchy=_parents(hierarchy, names))
    _check_hierarchy(spec)
    if linear and not spec.admits(spec.any_point()):
        raise InputError(
            "The `constraints` leave less room than float64 can express; widen them, or write a "
            "narrow range as an equation."
        )
    return spec


@lru_cache(maxsize=4096)
def typed(value: float) -> tuple[Fraction, bool]:
    """Return the short decimal that a float stands for, or else its own value, and say which."""
    text = f"{value:.{SHORT_DIGITS}g}"
    return (Fraction(text), True) if float(text) == value else (Fraction(value), False)


@lru_cache(maxsize=4096)
def bound_terms(j: int, sign: float, end: float) -> Terms:
    """Write one of `Specification.inequalities` as a function that must be at least 0."""
    return ((CONSTANT, -typed(end)[0]),) * bool(end) + ((j, Fraction(sign)),)


def whole_number(value: Any, argument: str, minimum: int) -> int:
    """Return `value` as an int, or explain why it cannot be one."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < minimum:
        raise InputError(f"`{argument}` is {value!r}; choose a whole number, at least {minimum}.")
    return int(value)


def _index(column: Any, names: tuple[str, ...], argument: str) -> int:
    if isinstance(column, str):
        if (column := as_named(column, names)) in names:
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
    remedy = "pass lists of columns, such as [[0, 1], [2, 3]]"
    if not isinstance(groups, Iterable) or isinstance(groups, str):
        raise InputError(f"`groups` is {groups!r}; {remedy}.")
    joint, seen = [], set[int]()
    for members in groups:
        if isinstance(members, str) or not isinstance(members, Iterable):
            raise InputError(f"`groups` holds {members!r}; {remedy}.")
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


def _parents(hierarchy: Any, names: tuple[str, ...]) -> dict[int, tuple[int, ...]]:
    if hierarchy is None or isinstance(hierarchy, bool | np.bool_):
        hierarchy = parents_by_name(names) if hierarchy else {}
    if not isinstance(hierarchy, Mapping):
        raise InputError(
            f"`hierarchy` is {hierarchy!r}; pass True, or a dict from a column to its parents, "
            "such as {2: [0, 1]}."
        )
    parents: dict[int, tuple[int, ...]] = {}
    for column, own in hierarchy.items():
        j = _index(column, names, "hierarchy")
        parents[j] = tuple(sorted({*parents.get(j, ()), *_indices(own, names, "hierarchy")}))
    return {j: parents[j] for j in sorted(parents) if parents[j]}


def _check_hierarchy(spec: Specification) -> None:
    always = set(spec.always) if spec.hierarchy else set()
    for j in always.intersection(spec.hierarchy):
        if lacking := [repr(spec.names[k]) for k in spec.hierarchy[j] if k not in always]:
            raise InputError(
                f"Column {spec.names[j]!r} is kept or fixed, so `hierarchy` needs its parents in "
                f"every model; add {some(lacking)} to `keep`."
            )
    try:
        _ = spec.ancestors
    except graphlib.CycleError as error:
        circle = some(repr(spec.names[spec.groups[g][0]]) for g in error.args[1][1:])
        raise InputError(
            f"`hierarchy` makes {circle} each other's parents; put them in one of the `groups`."
        ) from None


def model_document(spec: Specification) -> dict[str, Any]:
    """Return the admissible coefficients, for a result, a proof or a checkpoint."""
    restrictions = {
        "constraints": [constraint.document() for constraint in spec.constraints],
        "hierarchy": list(spec.hierarchy.items()),
    }
    bounded = np.flatnonzero(np.isfinite(spec.low) | np.isfinite(spec.high))
    return {
        "columns": spec.names,  # JSON tools may reorder the keys of `coef`
        "intercept": spec.intercept,
        "fix": list(spec.fixed.items()),
        "bounds": [(j, (spec.low[j], spec.high[j])) for j in bounded],
        "sparsity": spec.sparsity,
        "keep": spec.keep,
        "groups": spec.joint_groups,
        **{key: value for key, value in restrictions.items() if value},
    }


def model_specification(document: Mapping[str, Any]) -> Specification:
    """Invert `model_document`."""
    model = dict(document)
    names = [str(name) for name in model.pop("columns")]
    model.update(fix=dict(model["fix"]), bounds=dict(model["bounds"]) or None)
    model["constraints"] = map(stored_constraint, model.get("constraints", ()))
    model["hierarchy"] = dict(model.get("hierarchy", ()))
    return specify(names, **model)


def entry_names(spec: Specification) -> tuple[str, ...]:
    """Return a name for each entry of a coefficient vector."""
    constant = f"({INTERCEPT})" if INTERCEPT in spec.names else INTERCEPT
    return (*spec.names, constant) if spec.intercept else spec.names
