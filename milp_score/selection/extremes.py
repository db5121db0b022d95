"""The two sides of Theorem 3.5: the worst support with the truth, and the best without."""

import itertools
from dataclasses import replace

from milp_score.engines.enumeration import INFINITE_COUNT, Incumbent, Support
from milp_score.runtime import Steps
from milp_score.selection.families import RestrictedFits
from milp_score.selection.models import UNKNOWN, Scored, best_of
from milp_score.selection.walking import SupportSearch

_VERDICT_SHARE = 0.6


def worst_containing(families: RestrictedFits, true: Support, best: Scored, share: float) -> Scored:
    """Return the worst support of full size that contains the truth.

    Its lower bound holds for the support returned. Its upper bound holds for all of them.
    """
    spare = families.size - len(true)
    if not spare:
        return best
    ceiling = 2 * int(families.problem.counts.sum())
    if families.nested:
        ceiling = min(ceiling, families.containing(true, share).high)
    others = [group for group in range(len(families.spec.groups)) if group not in true]
    supports = (tuple(sorted(true + extra)) for extra in itertools.combinations(others, spare))
    worst = families.containing(next(supports), share)
    highest = worst.high
    with families.budget.walk("worst model", share) as workers:
        walker = SupportSearch(families, workers)
        for support in supports:
            if worst.low >= ceiling:
                break
            goal = Incumbent(lambda: INFINITE_COUNT)
            for _ in walker.support(support, goal):
                workers.poll()
                if goal.count <= worst.low:  # one fit that good shows that it is no worse
                    break
            highest = max(highest, goal.count)
            if goal.bound > worst.low:
                worst = Scored(support, goal.bound, goal.count, goal.direction)
        ceiling = min(ceiling, highest)
    return worst if ceiling <= worst.high else Scored(worst.support, worst.low, ceiling)


def best_lacking(families: RestrictedFits, true: Support, to_beat: int, later: int) -> Scored:
    """Return the best support that lacks a true group.

    The verdicts need only know of supports below `to_beat`, and ruling those out is far quicker
    than finding the best one. So that comes first, unless the ranking has done it.
    """
    first = UNKNOWN
    if families.unranked_bound < to_beat:
        largest = min(families.size, len(families.spec.groups) - 1)
        sizes = range(largest if families.nested else 0, largest + 1)
        first = _walk_lacking(families, true, sizes, to_beat, _VERDICT_SHARE)
        if first.exact:
            return first
    remaining = len(true) + later + (not families.nested)
    solved = best_of(families.without(g, 1 / (remaining - k)) for k, g in enumerate(true))
    return replace(best_of([solved, first]), low=max(solved.low, first.low))


def of_full_size(families: RestrictedFits, true: Support, best: Scored, share: float) -> Scored:
    """Return the best support that lacks a true group and is large enough for the theorem."""
    if not families.nested and len(best.support) < families.size:
        sizes = range(families.size, families.size + 1)
        found = _walk_lacking(families, true, sizes, INFINITE_COUNT, share)
        return replace(found, low=max(found.low, best.low))
    if best.coefficients is None:
        return best
    # Nested supports lose nothing by more columns.
    taken = {next(group for group in true if group not in best.support), *best.support}
    others = (group for group in range(len(families.spec.groups)) if group not in taken)
    extra = itertools.islice(others, families.size - len(best.support))
    return replace(best, support=tuple(sorted((*best.support, *extra))))


def _walk_lacking(
    families: RestrictedFits, true: Support, sizes: range, to_beat: int, share: float
) -> Scored:
    """Search the supports of these sizes that lack a true group, for a count below `to_beat`."""
    best, low = UNKNOWN, families.best.low
    with families.budget.walk("models lacking", share) as workers:
        walker, undecided = SupportSearch(families, workers), INFINITE_COUNT

        def limit() -> int:
            return min(to_beat, best.high)

        def visit(support: Support) -> Steps:
            nonlocal best, undecided
            if not set(true) <= set(support):
                goal = Incumbent(limit)
                yield from walker.support(support, goal)
                undecided = min(undecided, goal.undecided)
                if goal.direction is not None:
                    best = Scored(support, 0, goal.count, goal.direction)

        walker.visit_all(sizes, limit, visit)
        low = max(low, min(undecided, limit()))
    return replace(best, low=low)
