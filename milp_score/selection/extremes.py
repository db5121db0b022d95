"""The two sides of Theorem 3.5: the worst support with the truth, and the best without."""

import itertools
from dataclasses import replace

from milp_score.engines.enumeration import INFINITE_COUNT, Enumerator, Support
from milp_score.selection.models import UNKNOWN, Scored, best_of
from milp_score.selection.restricted import RestrictedFits

_VERDICT_SHARE = 0.6


def worst_containing(fits: RestrictedFits, true: Support, best: Scored, share: float) -> Scored:
    """Return the worst support of full size that contains the truth.

    Its lower bound holds for the support returned. Its upper bound holds for all of them.
    """
    spare = fits.size - len(true)
    if not spare:
        return best
    ceiling = int(fits.problem.most_errors)
    if fits.spec.is_nested:
        ceiling = min(ceiling, fits.containing(true, share).high)
    others = [group for group in range(len(fits.spec.groups)) if group not in true]
    supports = (tuple(sorted(true + extra)) for extra in itertools.combinations(others, spare))
    worst = fits.containing(next(supports), share)
    highest = worst.high
    with fits.budget.walk("worst model", share) as workers:
        enumerator = Enumerator(fits.problem, workers)
        for support in supports:
            if worst.low >= ceiling:
                break
            # One fit as good as the worst so far shows that a support is no worse.
            hint = fits.hint_on(support)
            found = enumerator.best_on(support, lambda: INFINITE_COUNT, hint, enough=worst.low)
            highest = max(highest, found.errors)
            if found.dual_bound > worst.low:
                worst = Scored(support, found.dual_bound, found.errors, found.coefficients)
        ceiling = min(ceiling, highest)
    return worst if ceiling <= worst.high else Scored(worst.support, worst.low, ceiling)


def best_lacking(fits: RestrictedFits, true: Support, to_beat: int, later: int) -> Scored:
    """Return the best support that lacks a true group.

    The verdicts need only know of supports below `to_beat`, and ruling those out is far quicker
    than finding the best one. So that comes first, unless the ranking has done it.
    """
    first = UNKNOWN
    if fits.unranked_bound < to_beat:
        largest = min(fits.size, len(fits.spec.groups) - 1)
        sizes = range(largest if fits.spec.is_nested else 0, largest + 1)
        first = _walk_lacking(fits, true, sizes, to_beat, _VERDICT_SHARE)
        if first.exact:
            return first
    remaining = len(true) + later + (not fits.spec.is_nested)
    solved = best_of(fits.without(g, 1 / (remaining - k)) for k, g in enumerate(true))
    return replace(best_of([solved, first]), low=max(solved.low, first.low))


def of_full_size(fits: RestrictedFits, true: Support, best: Scored, share: float) -> Scored:
    """Return the best support that lacks a true group and is large enough for the theorem."""
    if not fits.spec.is_nested and len(best.support) < fits.size:
        sizes = range(fits.size, fits.size + 1)
        found = _walk_lacking(fits, true, sizes, INFINITE_COUNT, share)
        return replace(found, low=max(found.low, best.low))
    if best.coefficients is None:
        return best
    # Nested supports lose nothing by more columns.
    taken = {next(group for group in true if group not in best.support), *best.support}
    others = (group for group in range(len(fits.spec.groups)) if group not in taken)
    extra = itertools.islice(others, fits.size - len(best.support))
    return replace(best, support=tuple(sorted((*best.support, *extra))))


def _walk_lacking(
    fits: RestrictedFits, true: Support, sizes: range, to_beat: int, share: float
) -> Scored:
    """Search the supports of these sizes that lack a true group, for a count below `to_beat`."""
    best, low = UNKNOWN, fits.best.low
    with fits.budget.walk("models lacking", share) as workers:
        enumerator, bound = Enumerator(fits.problem, workers), INFINITE_COUNT

        def limit() -> int:
            return min(to_beat, best.high)

        def visit(support: Support) -> None:
            nonlocal best, bound
            if not set(true) <= set(support):
                found = enumerator.best_on(support, limit, fits.hint_on(support))
                bound = min(bound, found.dual_bound)
                if found.coefficients is not None:
                    best = Scored(support, 0, found.errors, found.coefficients)

        enumerator.visit_supports(sizes, limit, visit, fits.budget.run)
        low = max(low, min(bound, limit()))
    return replace(best, low=low)
