"""Lay out what one complete search recorded as a proof."""

import numpy as np

from milp_score.base import MAX_BYTES, Floats, Integers
from milp_score.engines.enumeration.cone_search import ConeSearch
from milp_score.engines.enumeration.incumbent import Incumbent
from milp_score.engines.enumeration.search import Search
from milp_score.engines.enumeration.supports import Support
from milp_score.geometry import Cone
from milp_score.model import Problem, Status, half_counts
from milp_score.proof import Proof, stamp_of
from milp_score.runtime import Workers


class ProofRecorder:
    """The record of one search. `bound` is 0 until `finish` has been called."""

    def __init__(self) -> None:
        self.bound = 0
        self._supports: dict[Support, tuple[list[Integers], list[Floats]]] = {}
        self._screen: tuple[int, list[Floats]] = 1, []
        self._shown, self._bytes = 2**59, 0

    def __call__(self, support: Support, cone: Cone, cone_search: ConeSearch) -> None:
        conclusion = [] if cone_search.conclusion is None else [cone_search.conclusion]
        lemmas = cone_search.lemmas + conclusion if conclusion else []
        self._bytes += sum(lemma.records.nbytes for lemma in lemmas) + cone.twins.nbytes // 4
        if self._bytes > MAX_BYTES // 2 or cone_search.overflowed:
            self._shown, self._supports = 0, {}
            return
        self._shown = min(self._shown, cone.offset + 2 * sum(lemma.floor for lemma in conclusion))
        integers, reals = self._supports.setdefault(support, ([], []))
        merged = np.flatnonzero(cone.twins != np.arange(len(cone.twins)))
        integers += [*_run(merged), cone.twins[merged], np.array([len(lemmas)])]
        for lemma in lemmas:
            integers.append(np.array([lemma.floor, lemma.kind]))
            for run in (lemma.members, lemma.fence, *lemma.integers, lemma.records):
                integers += _run(run)
            reals += [array.ravel() for array in lemma.reals]

    def finish(self, search: Search, bound: int) -> None:
        """Record that the search has covered everything below `bound`."""
        self.bound = min(bound, self._shown)
        if search.screens and self.bound:
            self._screen = search.screen.least_count, [search.screen.centre, search.screen.scale]

    def proof(self, problem: Problem, coefficients: Floats, ending: str) -> Proof:
        errors = half_counts(problem, coefficients)
        bound = min(self.bound, errors)
        supports = self._supports if bound else {}
        least_count, reals = self._screen[0], [np.zeros(0), *(self._screen[1] if bound else ())]
        integers = [np.array([least_count, len(supports)])]
        for support, (own_integers, own_reals) in supports.items():
            integers += [*_run(np.array(support, np.int64)), *own_integers]
            reals += own_reals
        claim = problem.spec, coefficients, errors, bound, ending
        numbers = np.concatenate(integers, dtype=np.int64), np.concatenate(reals)
        return Proof(stamp_of(problem), *claim, *numbers)


def upgraded(problem: Problem, old: Proof, threads: int) -> Proof:
    """Record a search for the bound of a version 1 proof, whose own steps skipped thin cells."""
    recorder, incumbent = ProofRecorder(), Incumbent(lambda: old.bound)
    with Workers(threads, lambda: None) as workers:
        search = Search(problem, workers, lambda: old.coefficients, recorder=recorder)
        for _ in search.everything(incumbent):
            pass
    recorder.finish(search, incumbent.bound)
    ending = old.ending if incumbent.bound == old.bound else Status.NUMERICAL_LIMIT
    return recorder.proof(problem, old.coefficients, ending)


def _run(values: Integers) -> tuple[Integers, Integers]:
    return np.array([len(values)]), values
