"""False claims are rejected by the mathematics, and for the right reason."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from milp_score import InputError, ProofRejected, UnprovedWarning, solve, verify
from milp_score.model.counting import half_counts
from milp_score.model.inputs import make_problem
from milp_score.proof import boxes
from milp_score.proof.format import Proof
from tests.cases import small_case
from tests.conditioning import coded_age
from tests.oracle import fewest_errors
from tests.proof.cases import claiming, middle_case, noisy, prove

FIXTURES = Path(__file__).parent / "version_1"
# Reading data, stating the model and printing. Nothing that searches, scales or presolves.
TRUSTED_BY_THE_CHECKER = {"base", "model", "proof", "io", "reductions", "report", "solving", "cli"}
# Where a dense proof with no merged rows and one lemma keeps its floor and its records.
FLOOR, RECORDS = 5, 11
# The example of docs/proof-format.md: three rows that cannot all be right.
TRIANGLE = np.array([[1.0, 0], [0, 1], [1, 1]]), np.array([1, 1, -1])


def shares(*values):
    return np.array([(value, 0.0) for value in values]).view(np.int64).ravel().tolist()


CONFLICT = [3, 0, 1, 2, *shares(1, 1, 1)]


def rejects(reason, X, y, proof, **options):
    with pytest.raises(ProofRejected, match=reason):
        verify(X, y, proof, **options)


def by_hand(X, y, coefficients, integers, reals=(), **claim):
    spec = make_problem(X, y).spec
    records = np.array(integers, np.int64), np.array(reals, float)
    return claiming(Proof("", spec, None, 0, 0, "optimal", *records), X, y, coefficients, **claim)


def lemma(floor, records, members=(), fence=()):
    return [floor, 0, len(members), *members, len(fence), *fence, len(records), *records]


def one_cone(*lemmas, merged=(0,)):
    return [1, 1, 0, *merged, len(lemmas), *(number for each in lemmas for number in each)]


def with_records(proof, records):
    integers = np.concatenate([proof.integers[: RECORDS - 1], [len(records)], records])
    return replace(proof, integers=integers)


def worse(proof, X, y):
    """Claim that a fit with more errors is optimal, and raise the floor to match."""
    forged = claiming(proof, X, y, proof.coefficients + 0.3, bound=proof.bound + 2)
    assert forged.errors > proof.errors
    integers = proof.integers.copy()
    integers[FLOOR] += 1
    return replace(forged, integers=integers)


@pytest.fixture(scope="module")
def dense(tmp_path_factory):
    X, y = noisy(300, 5)
    proof = prove(tmp_path_factory.mktemp("dense") / "p", X, y)[1]
    assert proof.integers[FLOOR : RECORDS - 1].tolist() == [proof.bound // 2, 5, 0, 0, 0]
    return X, y, proof


@pytest.fixture(scope="module")
def sparse(tmp_path_factory):
    X, y = noisy(120, 8)
    return X, y, prove(tmp_path_factory.mktemp("sparse") / "p", X, y, sparsity=2)[1]


def test_the_checker_loads_no_engine(tmp_path):
    script = (
        "import sys; from milp_score.cli import main;"
        "assert main(['verify', *sys.argv[1:], '--quiet']) == 0; print(*sys.modules)"
    )
    files = FIXTURES / "data.npz", tmp_path / "p"
    with np.load(files[0]) as data:
        prove(files[1], data["X"], data["y"], weights=data["weights"], sparsity=2)
    output = subprocess.check_output([sys.executable, "-c", script, *files], text=True)
    loaded = set(output.splitlines()[-1].split())
    ours = {name.split(".")[1] for name in loaded if name.startswith("milp_score.")}
    assert "proof" in ours
    assert ours <= TRUSTED_BY_THE_CHECKER
    assert {name for name in loaded if "solving." in name} == {"milp_score.solving.verifying"}
    assert not loaded & {"pyomo", "highspy"}


@pytest.mark.parametrize(("name", "errors"), [("dense", 15.5), ("sparse", 18.5), ("conflicts", 6)])
def test_proofs_of_version_1_verify_in_every_release(name, errors):
    """Never write these files again: a release that cannot check them has broken its users'."""
    with np.load(FIXTURES / ("few_errors.npz" if name == "conflicts" else "data.npz")) as data:
        checked = verify(data["X"], data["y"], FIXTURES / f"{name}.proof", weights=data["weights"])
    assert (checked.status, checked.errors) == ("optimal", errors)


def test_a_false_proof_of_version_1_is_not_optimal():
    checked = verify(*coded_age(), FIXTURES / "false.proof")
    assert (checked.status, checked.errors, checked.lower_bound) == ("numerical_limit", 11, 0)
    assert "fit the model again" in checked.notes[1]


def test_the_summary_says_what_the_bound_rests_on(dense):
    X, y, proof = dense
    text = verify(pd.DataFrame(X, columns=list("abcde")), y, proof).summary().as_text()
    assert "from a checked proof" in text
    assert "Heuristic" not in text
    assert "x0" not in text  # the data's own names count, and not the proof's
    for method, grounds in (("enumerate", "our enumeration"), ("milp", "HiGHS's tolerances")):
        result = solve(*noisy(40, 3, noise=2), method=method)
        assert grounds in result.summary().as_text()


def test_a_weight_that_dwarfs_the_errors_proves_no_optimum(tmp_path):
    X, y = noisy(40, 3)
    weights = np.append(1e16, np.ones(39))
    with pytest.warns(UnprovedWarning):
        solve(X, y, weights=weights, proof=tmp_path / "p")
    checked = verify(X, y, tmp_path / "p", weights=weights)
    assert (checked.status, checked.lower_bound) == ("numerical_limit", 0)


def test_rounded_weights_are_disclosed(tmp_path):
    X, y = noisy(40, 2)
    for weights, rounded in ((np.sqrt(np.arange(40)), True), (np.arange(40) / 10, False)):
        proof = prove(tmp_path / "p", X, y, weights=weights)[1]
        assert ("rounded" in str(verify(X, y, proof, weights=weights).notes)) == rounded


def test_the_ends_of_bounds_are_disclosed(tmp_path):
    for bounds, open_end in (((-1, 1), True), ((0, np.inf), False)):
        proof = prove(tmp_path / "p", *TRIANGLE, fix={0: 1}, bounds=bounds)[1]
        assert ("nonzero bound" in str(verify(*TRIANGLE, proof).notes)) == open_end


def test_the_recount_credits_no_row_that_rounding_could_flip():
    X = np.array([[1e16, 1, -1e16], [1e3, 1, -1e3], [0, 0, 0], [1e-100, -2e-100, 0]])
    for size in (1e-100, 1.0, 1e100):
        problem, coefficients = make_problem(X, [1, 1, 0, 1]), np.full(3, size)
        assert [half_counts(problem.take_rows([i]), coefficients) for i in range(4)] == [2, 0, 1, 2]


def test_other_data(dense):
    X, y, proof = dense
    flipped = np.append(-y[0], y[1:])
    for reason, data in {
        "another outcome": (X, flipped),
        "rows in another order": (X[::-1], y[::-1]),
        "columns in another order, with 'x0' at 1": (X[:, ::-1], y),
        "300 rows and 5 columns, and these data have 300 and 4": (X[:, :4], y),
        "other values in the column 'x2'": (X + np.eye(300, 5, 2) * [0, 0, 1e-6, 0, 0], y),
    }.items():
        rejects(reason, *data, proof)
        rejects(reason, data[0], -data[1], proof)
    rejects("other weights.*quantile", X, y, proof, weights=np.arange(300))


@pytest.mark.parametrize("seed", range(28))
def test_other_last_bits_change_nothing(seed, tmp_path):
    """Parsers and mathematical libraries round differently from one machine to the next."""
    X, y, model = middle_case(seed)
    X, rng = X + np.tanh(X) * (seed % 2), np.random.default_rng(seed)
    result, proof = prove(tmp_path / "p", X, y, **model)

    def elsewhere(values):
        distinct, places = np.unique(values, return_inverse=True)
        steps = rng.integers(-2, 3, len(distinct)) * (distinct != distinct.round(9))
        return (distinct.view(np.int64) + steps).view(float)[places].reshape(values.shape)

    weights = None if model["weights"] is None else elsewhere(model["weights"] * 1.0)
    checked = verify(elsewhere(X), y, proof, weights=weights)
    assert (checked.status, checked.errors) == ("optimal", pytest.approx(result.errors))


def test_a_flipped_label_with_its_digest(dense):
    X, y, proof = dense
    index, reasons = y * (X @ proof.coefficients), "left open|can all be right|not known to be"
    mended = np.where(np.arange(len(y)) == np.argmin(index), -y, y)
    forged = claiming(proof, X, mended, proof.coefficients + 0.3, bound=proof.bound)
    rejects(reasons, X, mended, forged)


def test_altered_coefficients_and_counts(dense):
    X, y, proof = dense
    rejects("the coefficients make", X, y, replace(proof, coefficients=-proof.coefficients))
    rejects("the coefficients make", X, y, replace(proof, errors=2, bound=2))
    rejects("the coefficients make", X, y, replace(proof, bound=proof.bound + 1))
    rejects("break the proof's own", X, y, replace(proof, coefficients=np.zeros(5)))


def test_a_worse_fit_has_the_bound_but_is_not_optimal(dense):
    X, y, proof = dense
    honest = claiming(proof, X, y, proof.coefficients + 0.3, bound=proof.bound)
    checked = verify(X, y, honest)
    assert checked.status != "optimal"
    assert checked.errors > checked.lower_bound == proof.bound / 2
    rejects("falls short of the claimed bound", X, y, replace(honest, bound=honest.errors))
    rejects("falls short of the claimed bound", X, y, replace(honest, bound=proof.bound + 1))


@pytest.mark.parametrize("threads", [1, 2, 3, 7])
def test_a_raised_floor_whichever_thread_meets_it(dense, monkeypatch, threads):
    monkeypatch.setattr(boxes, "_LONG", 0)
    X, y, proof = dense
    assert verify(X, y, proof, n_jobs=threads).status == "optimal"
    rejects("a box is left open", X, y, worse(proof, X, y), n_jobs=threads)


def test_dropped_and_added_branches(dense):
    X, y, proof = dense
    records = proof.integers[RECORDS:]
    rejects("missing or malformed", X, y, with_records(proof, records[:-1]))
    rejects("belong to no branch", X, y, with_records(proof, np.append(records, 0)))
    rejects("a box is left open", X, y, with_records(proof, np.zeros(10, np.int64)))
    rejects("ends before", X, y, replace(proof, integers=proof.integers[:-1]))
    rejects("belong to no support", X, y, replace(proof, reals=np.append(proof.reals, 1)))


def test_a_skipped_part_still_needs_its_records(dense):
    X, y, proof = dense
    whole_box = [3 + (1 << 8) + (1 << 16), 1, 1]  # a sweep whose one skipped part is all of it
    rejects("missing or malformed", X, y, with_records(proof, whole_box * 10))


def test_a_lemma_cannot_cite_itself(dense):
    X, y, proof = dense
    for number in (0, -1):
        rejects("malformed", X, y, with_records(proof, [1, number] * 10))


def test_frames_that_hide_directions(dense):
    X, y, proof = dense
    for reals in (np.append(proof.reals[:-10], proof.reals[:10]), proof.reals * 0):
        rejects("leaves out a direction", X, y, replace(proof, reals=reals))
    for factor in (1e-300, 1e-280):
        rejects("left open", X, y, replace(proof, reals=proof.reals * factor))


def test_a_column_is_not_dependent_because_a_proof_says_so(tmp_path):
    X, y = noisy(100, 3)
    twice = np.column_stack([X[:, [0, 2]], X[:, 2]])
    proof = prove(tmp_path / "p", twice, y)[1]
    assert verify(twice, y, proof).status == "optimal"
    for size in (1, 1e-6, 1e-10):
        nearly = twice + size * X[:, [1]] * [0, 0, 1]
        assert solve(nearly, y).errors < proof.bound / 2
        rejects(
            "left open|can all be right|not known",
            nearly,
            y,
            claiming(proof, nearly, y, bound=proof.bound - 2),
        )


def test_a_fenced_lemma_is_no_conclusion():
    fenced = lemma(3, [3, 1, 0, *CONFLICT], fence=[0, 1, 2])
    rejects("falls short", *TRIANGLE, by_hand(*TRIANGLE, [-1, -1], one_cone(fenced), bound=2))


def test_a_skipped_support(sparse):
    X, y, proof = sparse
    bare = replace(proof, integers=np.array([1, 0]), reals=proof.reals[:16])
    forged = claiming(bare, X, y, [1, 0, 0, 0, 0, 0, 0, 0])
    rejects("skips the support {'x0', 'x1'}", X, y, forged)


def test_the_hints_cannot_hide_a_support(sparse):
    X, y, proof = sparse
    for centre, scale, least in [(1, 1, 1), (0, 0, 1), (0, -1, 1), (0, 1, 0), (0, 1, -5)]:
        hints = {"integers": np.array([least, 0]), "reals": np.repeat([centre, scale], 8) * 1.0}
        rejects("changes the model", X, y, replace(proof, **hints))
    for scale, least in [(1e-320, 1), (1e300, 1), (1e308, 1), (1, 2**62)]:
        hints = {"integers": np.array([least, 0]), "reals": np.repeat([0, scale], 8) * 1.0}
        forged = claiming(replace(proof, **hints), X, y, np.eye(8)[0], bound=proof.bound + 2)
        rejects("skips|out of range", X, y, forged)


def test_loosened_sparsity(sparse):
    X, y, proof = sparse
    rejects("does not match `sparsity`|skips", X, y, claiming(proof, X, y, sparsity=3))
    rejects("break the proof's own", X, y, claiming(proof, X, y, sparsity=1))


def test_loosened_bounds_and_signs(tmp_path):
    X, y = noisy(100, 2)
    proof = prove(tmp_path / "p", X, y, fix={0: 1}, bounds=(-0.5, 0.5))[1]
    rejects("left open|can all be", X, y, claiming(proof, X, y, fix={0: 1}, bounds=(-3, 3)))
    proof = prove(tmp_path / "p", X, y, fix={0: -1})[1]
    rejects("ends before", X, y, claiming(proof, X, y, fix={0: (-1, 1)}))


def test_a_conflict_written_by_hand():
    proof = by_hand(*TRIANGLE, [1, 1], one_cone(lemma(1, [1, 1, 0, *CONFLICT])))
    assert verify(*TRIANGLE, proof).status == "optimal"


@pytest.mark.parametrize(
    ("reason", "forged"),
    [
        ("stops short", lemma(2, [2, 1, 0, *CONFLICT])),
        ("stops short", lemma(2, [1, 1, 0, *CONFLICT])),
        ("stops short", lemma(2, [2, 2, 0, *CONFLICT, *CONFLICT])),  # one error, charged twice
        ("ends before", lemma(2, [2, 1, 1, *CONFLICT])),
        ("has no rows", lemma(2, [2, 1, 0, 0])),
        ("already wrong", lemma(2, [2, 1, 1, *CONFLICT, *[2, 1, 0, *CONFLICT] * 3])),
        ("can all be right", lemma(1, [1, 1, 0, 2, 0, 1, *shares(1, 1)])),
        ("not positive", lemma(1, [1, 1, 0, 1, 0, *shares(0)])),
        ("can all be right", lemma(1, [1, 1, 0, *CONFLICT[:4], *shares(1, 1, 1 + 1e-15)])),
        ("not positive", lemma(1, [1, 1, 0, 2, 0, 0, *shares(1, -1)])),
        ("does not exist", lemma(1, [1, 1, 0, 3, 0, 1, -1, *CONFLICT[4:]])),
        ("not known to be right", lemma(1, [1, 1, 0, *CONFLICT], members=[0])),
        ("names one twice", lemma(2, [2, 1, 0, *CONFLICT], members=[0, 0, 1, 2])),
        ("do not exist", lemma(1, [1, 1, 0, *CONFLICT], members=[-1, 0, 1])),
        ("malformed", lemma(2**62, [])),
    ],
)
def test_forged_conflicts(reason, forged):
    rejects(reason, *TRIANGLE, by_hand(*TRIANGLE, [-1, -1], one_cone(forged), bound=2))


def test_forged_twins():
    for reason, merged in (("that differ", [1, 2, 0]), ("does not exist", [1, 2, -1])):
        rejects(reason, *TRIANGLE, by_hand(*TRIANGLE, [1, 1], one_cone(merged=merged)))


def test_a_normalisation_that_overflows_proves_nothing():
    X, y = noisy(20, 2)
    with pytest.raises(InputError, match="give numbers below"):
        by_hand(X * 100, y, [1e308, 0], one_cone(), bound=1, fix={0: 1e308})


def test_a_row_that_a_tiny_fixed_value_decides_is_not_half_wrong():
    X, y = np.array([[1.0, 0, 0], [0, 1, 1], [0, 1, -1]]), np.array([1, 1, -1])
    forged = by_hand(X, y, [1e-20, 1, 0.5], one_cone(), bound=1, fix={0: 1e-20, 1: 1})
    rejects("falls short", X, y, forged)


def test_narrow_bounds_are_no_conflict():
    X, y = TRIANGLE
    walls_conflict = one_cone(lemma(3, [3, 1, 0, 2, 3, 4, *shares(1, 1)]))
    model = {"fix": {0: 1}, "bounds": (1, 1 + 2e-16)}
    rejects("can all be right", X, y, by_hand(X, y, [1, 1], walls_conflict, **model))


def mutated(proof, rng):
    integers, reals = proof.integers.copy(), proof.reals.copy()
    place = rng.integers(len(integers))
    kind = rng.integers(7)
    if kind == 0:  # as if every floor of some size were one higher
        integers[integers == integers[place]] += 1
    elif kind == 1:
        integers[place] = rng.choice([-(2**63), -1, 0, 1, 2, 3, 2**31, 2**52 - 1, 2**63 - 1])
    elif kind == 2:
        integers[place] ^= 1 << rng.integers(rng.choice([3, 20, 63]))
    elif kind == 3 and len(integers) > 8:
        integers = np.delete(integers, slice(place, place + rng.integers(1, 4)))
    elif kind == 4:
        integers = np.insert(integers, place, rng.choice(integers))
    elif kind == 5 and len(reals):
        reals[rng.integers(len(reals))] = rng.choice([0, -1, 1e-300, 1e-20, 1e20, 1e300])
    else:
        integers[place] = (int(integers[place]) + 1) % 2**62
    return replace(proof, integers=integers, reals=reals)


def assert_no_false_bound(path, seed, sparse, mutations):
    """Claim, with a worse fit, a bound just above the brute force's optimum. Count the claims."""
    X, y, model = small_case(seed, sparse)
    rng, weights = np.random.default_rng(seed), model.get("weights")
    result, proof = prove(path, X, y, **model)
    # The records may be those of other outcomes, for which the claim could be true.
    y = np.where(np.arange(len(y)) == 2 + rng.integers(2 * len(y)), -y, y)
    bound = round(2 * fewest_errors(X, y, **model) / result.problem.unit) + 1
    spec, chosen = proof.spec, proof.coefficients != 0
    tries = np.clip(rng.normal(size=(20, spec.size)), spec.low, spec.high) * chosen
    tries[:, list(spec.fixed)] = proof.coefficients[list(spec.fixed)]
    claims = (claiming(proof, X, y, b, bound, weights) for b in tries if spec.admits(b))
    false = next((claim for claim in claims if claim.errors >= bound), None)
    if false is None:
        return 0
    for _ in range(mutations):
        forged = false
        for _ in range(rng.integers(3)):
            forged = mutated(forged, rng)
        rejects(None, X, y, forged, weights=weights, n_jobs=1)
    return mutations


@pytest.mark.parametrize("sparse", [False, True])
def test_no_mutation_proves_more_than_the_brute_force(tmp_path, sparse):
    assert sum(assert_no_false_bound(tmp_path / "p", s, sparse, 40) for s in range(80)) > 2000


def test_no_mutation_of_a_large_tree_proves_a_raised_floor(dense):
    X, y, proof = dense
    rng, false = np.random.default_rng(0), worse(proof, X, y)
    for _ in range(500):
        rejects(None, X, y, mutated(false, rng))
