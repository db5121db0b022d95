"""Lay out what one complete search recorded as a proof."""

import numpy as np

from milp_score.arrays import Floats, Integers
from milp_score.enumeration.margin import widest_direction
from milp_score.enumeration.regions import Regions
from milp_score.enumeration.search import Search
from milp_score.enumeration.supports import Support
from milp_score.io.archive import MAX_BYTES, data_digest
from milp_score.io.files import FilePath
from milp_score.presolve import Cone
from milp_score.problem import Problem
from milp_score.proof.format import Proof, write_proof
from milp_score.proof.recount import recount


class Draft:
    """The witness of one search. `bound` is 0 until `finish` has been called."""

    def __init__(self) -> None:
        self.bound = 0
        self._supports: dict[Support, tuple[list[Integers], list[Floats]]] = {}
        self._screen: tuple[int, list[Floats]] = 1, []
        self._shown, self._bytes = 2**59, 0

    def __call__(self, support: Support, cone: Cone, regions: Regions) -> None:
        assert cone.twins is not None
        conclusion = [] if regions.conclusion is None else [regions.conclusion]
        lemmas = regions.lemmas + conclusion if conclusion else []
        self._bytes += sum(lemma.records.nbytes for lemma in lemmas) + cone.twins.nbytes // 4
        if self._bytes > MAX_BYTES // 2 or regions.overflowed:
            self._shown, self._supports = 0, {}
            return
        self._shown = min(self._shown, cone.offset + 2 * sum(lemma.floor for lemma in conclusion))
        integers, reals = self._supports.setdefault(support, ([], []))
        if cone.constraints > 1:
            inside = widest_direction(cone.rows[:, -cone.constraints :])[0]
            assert inside is not None  # presolve refuses bounds that leave no room
            reals.append(_scaled(cone, inside))
        merged = np.flatnonzero(cone.twins != np.arange(len(cone.twins)))
        integers += [*_run(merged), cone.twins[merged], np.array([len(lemmas)])]
        for lemma in lemmas:
            rank = 0 if lemma.axes is None else len(lemma.axes)
            members = np.zeros(0, np.int64) if lemma.members is None else lemma.members
            integers += [np.array([lemma.floor, rank]), *_run(members), *_run(lemma.records)]
            if lemma.axes is not None:
                reals.append(_scaled(cone, lemma.axes))

    def finish(self, search: Search, bound: int) -> None:
        """Record that the search has covered everything below `bound`."""
        self.bound = min(bound, self._shown)
        if search.screens and self.bound:
            self._screen = search.screen.least_count, [search.screen.centre, search.screen.scale]

    def write(self, path: FilePath, problem: Problem, coefficients: Floats, ending: str) -> None:
        errors = int(problem.counts @ recount(problem, coefficients))
        bound = min(self.bound, errors)
        supports = self._supports if bound else {}
        least_count, reals = self._screen[0], [np.zeros(0), *(self._screen[1] if bound else ())]
        integers = [np.array([least_count, len(supports)])]
        for support, (own_integers, own_reals) in supports.items():
            integers += [*_run(np.array(support, np.int64)), *own_integers]
            reals += own_reals
        claim = problem.spec, coefficients, errors, bound, ending
        numbers = np.concatenate(integers, dtype=np.int64), np.concatenate(reals)
        write_proof(path, Proof(data_digest(problem), *claim, *numbers))


def _scaled(cone: Cone, vectors: Floats) -> Floats:
    """Return vectors of the cone's space in the scaled columns, one after another."""
    return (vectors if cone.basis is None else vectors @ cone.basis).ravel()


def _run(values: Integers) -> tuple[Integers, Integers]:
    return np.array([len(values)]), values
