"""One linear constraint among coefficients: from text or a file, to words, and at a fit."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from milp_score.base import Floats, InputError, evaluation_error
from milp_score.model.decimals import MAX_WHOLE
from milp_score.model.polyhedra import CONSTANT, Terms, common_factor, terms_of
from milp_score.model.restrictions import RELATIONS, comparisons, quoted

MAX_CONSTRAINTS = 500
_ROUNDINGS = 4  # of a coefficient that an equation gives, and of scaling a fit to unit length


class Constraint(NamedTuple):
    """`terms`, of coefficient entries and `CONSTANT`, stand in `relation` to 0."""

    terms: Terms
    relation: str

    @property
    def entries(self) -> list[int]:
        return [j for j, _ in self.terms if j != CONSTANT]

    @property
    def inequalities(self) -> list[Terms]:
        """The one or two functions that must be at least 0."""
        return [tuple((j, sign * a) for j, a in self.terms) for sign in RELATIONS[self.relation]]

    def value(self, coefficients: Floats) -> float:
        """Return the left side less the right at a fit, in plain float64."""
        return sum(_parts(self.terms, coefficients))

    def has_room(self, coefficients: Floats) -> bool:
        """Say whether a fit meets the constraint strictly."""
        return all(side_of(terms, coefficients) > 0 for terms in self.inequalities)

    def text(self, names: Sequence[str]) -> str:
        """Spell the constraint as a user could type it."""

        def side(sign: int) -> str:
            terms = sorted(self.terms, key=lambda term: term[0] == CONSTANT)
            return " + ".join(_term(j, sign * a, names) for j, a in terms if sign * a > 0) or "0"

        return f"{side(1)} {self.relation} {side(-1)}"

    def document(self) -> Any:
        return [(j, *a.as_integer_ratio()) for j, a in self.terms], self.relation


def stored_constraint(document: Any) -> Constraint:
    """Invert `Constraint.document`."""
    terms, relation = document
    is_valid = all(type(j) is type(n) is type(d) is int and n and d for j, n, d in terms)
    if not is_valid or relation not in RELATIONS:
        raise InputError(f"The stored constraint {document!r:.80} is not valid.")
    return Constraint(terms_of({j: Fraction(n, d) for j, n, d in terms}), relation)


def side_of(terms: Terms, coefficients: Floats) -> int:
    """Return the sign of a function at a fit, or 0 if it is 0 but for the fit's last bits."""
    parts = _parts(terms, coefficients)
    value, rounding = sum(parts), evaluation_error(len(parts) + _ROUNDINGS) * sum(map(abs, parts))
    return 0 if abs(value) <= rounding < float("inf") else 1 if value > 0 else -1


def _parts(terms: Terms, coefficients: Floats) -> list[float]:
    return [float(a) * (1.0 if j == CONSTANT else float(coefficients[j])) for j, a in terms]


def read_constraints(given: Any, names: Sequence[str], has_scale: bool) -> tuple[Constraint, ...]:
    """Validate the argument `constraints`. `names` has one for each coefficient entry."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = [] if given is None else [given]
    found: list[Constraint] = []
    for item in given:
        if isinstance(item, Constraint):
            found.append(item)
        else:
            read = comparisons(item, names, "A constraint")
            found += [Constraint(terms_of(linear), relation) for linear, relation in read]
        if len(found) > MAX_CONSTRAINTS:
            raise InputError(f"There are over {MAX_CONSTRAINTS} `constraints`; give fewer.")
    for constraint in found:
        if not all(0 <= j < len(names) for j in constraint.entries):
            raise InputError("A constraint is on a column that does not exist; drop it.")
        _check_numbers(constraint, names, has_scale)
    return tuple(dict.fromkeys(found))


def _check_numbers(constraint: Constraint, names: Sequence[str], has_scale: bool) -> None:
    multipliers = [abs(a) for j, a in constraint.terms if j != CONSTANT]
    if not has_scale and CONSTANT in dict(constraint.terms):
        raise InputError(
            f"The constraint {constraint.text(names)!r} has a constant, but coefficients have no "
            "scale without `fix`; fix one coefficient, such as fix={0: 1.0}, or compare "
            "coefficients with each other or with 0."
        )
    if max(multipliers, default=0) > int(MAX_WHOLE) * common_factor(multipliers):
        raise InputError(
            f"The multipliers in the constraint {constraint.text(names)!r} need more than 15 "
            "digits together, so it cannot be held exactly; round them, or rescale the columns."
        )


def _term(j: int, size: Fraction, names: Sequence[str]) -> str:
    decimal = repr(float(size)).removesuffix(".0")
    number = decimal if Fraction(decimal) == size else str(size)
    if j == CONSTANT:
        return number
    return quoted(names[j]) if size == 1 else f"{number} * {quoted(names[j])}"
