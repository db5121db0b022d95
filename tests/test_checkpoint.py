import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest

from benchmarks.instances import draw
from milp_score import InputError, heuristics, select, solve, verify
from milp_score.base.archive import read_archive, write_archive
from milp_score.base.deadline import OutOfTime
from milp_score.base.files import atomic
from milp_score.cli import main
from milp_score.engines.enumeration import (
    checkpoint,
    cone_search,
    frontier,
    schedule as engine,
    supports,
)
from milp_score.engines.enumeration.search import Search
from milp_score.runtime.run import Run
from milp_score.solving.conclusion import conclude
from tests.cases import recount
from tests.conditioning import coded_age

pytestmark = pytest.mark.filterwarnings("ignore::milp_score.UnprovedWarning")

ROOT = Path(__file__).parents[1]
VERSION_1 = ROOT / "tests" / "fixtures" / "checkpoint-1.npz"


def with_dummies(seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.integers(0, 2, (150, 3)), rng.standard_normal((150, 2)).round(1)])
    return X, np.sign(X @ [1, -1, 1, 1, 1] + 1.5 * rng.standard_normal(150) - 0.5)


CASES = {
    "dense": lambda seed: (*draw(200, 7, seed=seed, noise=1.0)[:2], {}),
    "flats": lambda seed: (*with_dummies(seed), {"intercept": True}),
    "conflicts": lambda seed: (*draw(60, 14, seed=seed, noise=1.5)[:2], {}),
    "sparse": lambda seed: (*draw(80, 12, 3, seed, 1.0)[:2], {"sparsity": 3, "intercept": True}),
    "fix": lambda seed: (
        *draw(120, 5, seed=seed, noise=1.0)[:2],
        {"fix": {0: (-1, 2), 1: (-1, 1)}},
    ),
    "supersets": lambda seed: (*draw(50, 12, 6, seed, 1.5)[:2], {"sparsity": 6}),
    "every size": lambda seed: (
        *draw(80, 8, 3, seed, 1.0)[:2],
        {"sparsity": 3, "fix": {0: (-1, 1)}, "bounds": (0.1, 3)},
    ),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.checkpoint"


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(frontier, "_FIRST_BUDGET", 100_000)
    monkeypatch.setattr(supports, "_BUDGET", 20_000)


@pytest.fixture
def unaided(monkeypatch, small_pieces):
    """Leave only the resumable search, so that a region it skips costs the optimum."""
    monkeypatch.setattr(heuristics, "warm_start", lambda *_: None)
    monkeypatch.setattr(engine.Scheduler, "_improve", lambda self: iter(()))
    monkeypatch.setattr(engine.Scheduler, "_raise_bound", lambda self: iter(()))
    # It would otherwise need a good fit to begin with.
    monkeypatch.setattr(Search, "_supersets_may_pay", lambda self, goal: self.largest >= 5)


def stopped(polls, X, y, error=OutOfTime, **arguments):
    """Solve, but end at a repeatable moment of the enumeration instead of by the clock."""
    count = itertools.count()

    def poll(run):
        if run.stage == "enumerate" and not run.proved and next(count) >= polls:
            raise error

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Run, "poll", poll)
        return solve(X, y, n_jobs=1, **arguments)


def resumed_to_the_end(polls, X, y, **arguments):
    fits = []
    while len(fits) < 400 and (not fits or fits[-1].status in ("time_limit", "interrupted")):
        fits.append(stopped(polls + len(fits) // 4, X, y, **arguments))
    return fits


def check_short_runs(name, seed, path, polls, **arguments):
    X, y, model = CASES[name](seed)
    optimum = solve(X, y, n_jobs=1, **model).errors
    fits = resumed_to_the_end(polls, X, y, checkpoint=path, **model, **arguments)
    assert len(fits) >= 3
    assert fits[-1].status == "optimal"
    assert fits[-1].errors == recount(fits[-1], X, y) == optimum
    for before, after in itertools.pairwise(fits):
        assert before.lower_bound <= after.lower_bound <= optimum <= after.errors <= before.errors


@pytest.mark.parametrize("name", CASES)
def test_short_runs_reach_the_optimum(name, path, small_pieces):
    check_short_runs(name, 1, path, polls=6)


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("name", CASES)
def test_short_runs_reach_the_optimum_without_any_heuristic(name, seed, path, unaided):
    check_short_runs(name, seed, path, polls=3 + 2 * seed)


@pytest.mark.parametrize("name", ["flats", "sparse"])
def test_runs_ended_by_ctrl_c_reach_the_optimum(name, path, unaided, monkeypatch):
    monkeypatch.setattr(checkpoint, "_SNAPSHOT_SECONDS", 0)
    check_short_runs(name, 3, path, polls=8, error=KeyboardInterrupt)


@pytest.mark.parametrize("name", ["dense", "conflicts", "sparse"])
def test_a_resumed_run_repeats_little_work(name, path, unaided, monkeypatch):
    X, y, model = CASES[name](1)
    work, drive = [], engine.Scheduler._prove
    monkeypatch.setattr(
        engine.Scheduler, "_prove", lambda self: (work.append(w) or w for w in drive(self))
    )
    solve(X, y, n_jobs=1, **model)
    whole, steps = sum(work), len(work)
    work.clear()
    assert len(resumed_to_the_end(steps // 2, X, y, checkpoint=path, **model)) >= 2
    assert sum(work) < 1.5 * whole


def test_the_search_for_a_bound_resumes_too(path, small_pieces, monkeypatch):
    X, y, _ = CASES["dense"](1)
    optimum = solve(X, y).errors
    monkeypatch.setattr(engine.Scheduler, "_prove", lambda self: iter(()))
    monkeypatch.setattr(engine.Scheduler, "_improve", lambda self: iter(()))
    bounds = [stopped(20, X, y, checkpoint=path).lower_bound for _ in range(60)]
    assert bounds == sorted(bounds)
    assert optimum - 2 <= bounds[-1] <= optimum


def test_the_cases_reach_the_searches_that_they_are_named_for(tmp_path, unaided):
    def saved(name):
        X, y, model = CASES[name](1)
        solve(X, y, checkpoint=tmp_path / name, **model)
        return contents(tmp_path / name)[1]

    assert any(key.endswith("floors") and len(array) for key, array in saved("flats").items())
    assert any("conflicts" in key for key in saved("conflicts"))
    assert "supersets/families" in saved("supersets")


def test_a_support_that_rounding_left_open_stays_open(path, unaided, monkeypatch):
    X, y, model = CASES["sparse"](1)
    search, begun = Search.support, itertools.count()

    def leave_the_first_open(self, support, goal):
        if (number := next(begun)) == 3:
            raise OutOfTime
        keys = yield from search(self, support, goal)
        goal.undecided = 4 if number == 0 else goal.undecided
        return keys

    with monkeypatch.context() as patch:
        patch.setattr(Search, "support", leave_the_first_open)
        assert solve(X, y, checkpoint=path, **model).status == "time_limit"
    fit = solve(X, y, checkpoint=path, **model)
    assert (fit.status, fit.lower_bound) == ("numerical_limit", 2)


def test_a_finished_checkpoint_answers_without_a_search(path, monkeypatch):
    X, y, _ = CASES["dense"](1)
    first = solve(X, y, checkpoint=path)
    monkeypatch.setattr(cone_search, "explore_boxes", None)
    again = solve(X, y, checkpoint=path, seed=5, n_jobs=1, time_limit=None)
    assert (again.status, again.errors) == ("optimal", first.errors)


@pytest.mark.parametrize("name", ["dense", "sparse"])
@pytest.mark.parametrize("resumed", [False, True])
def test_a_proof_covers_the_work_of_every_run(name, resumed, path, tmp_path, small_pieces):
    X, y, model = CASES[name](1)
    files = {"checkpoint": path, "proof": tmp_path / "proof.npz"}
    if resumed:
        assert stopped(12, X, y, **model, **files).status == "time_limit"
    fit = solve(X, y, **model, **files)
    verdict = verify(X, y, files["proof"])
    assert verdict.errors == verdict.lower_bound == fit.errors


def contents(path):
    return read_archive(path, "checkpoint", checkpoint.VERSION)


@pytest.fixture
def half_done(path, small_pieces):
    X, y, _ = CASES["dense"](1)
    assert stopped(10, X, y, checkpoint=path).status == "time_limit"
    return X, y


def refused(path, message, X, y, **model):
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        solve(X, y, checkpoint=path, **model)
    assert path.read_bytes() == before


def test_other_data_and_options_are_refused(half_done, path):
    X, y = half_done
    moved, flipped = X.copy(), y.copy()
    moved[7, 2], flipped[7] = X[7, 2] + 1e-6, -y[7]
    for data in ((moved, y), (X, flipped), (X[1:], y[1:])):
        refused(path, "other data", *data)
    refused(path, "other data", X, y, weights=np.arange(1, len(y) + 1))
    for model in ({"intercept": True}, {"sparsity": 2}, {"fix": {0: 1}}):
        refused(path, "other columns or options", X, y, **model)


@pytest.mark.parametrize(("steps", "restarts"), [(3, False), (300, True)])
def test_other_last_bits_resume(half_done, path, steps, restarts):
    X, y = half_done
    bits = X.view(np.int64) + np.random.default_rng(0).integers(-steps, steps + 1, X.shape)
    fit = solve(bits.view(float), y, checkpoint=path)
    assert (fit.status, fit.errors) == ("optimal", solve(X, y).errors)
    assert "Resumed" in fit.notes[0]
    assert any("starts anew" in note for note in fit.notes) == restarts


def test_a_false_bound_of_version_1_is_dropped(path):
    shutil.copy(VERSION_1.with_name("false-checkpoint-1.npz"), path)  # it claims 11 errors
    fit = solve(*coded_age(), intercept=True, checkpoint=path)
    assert (fit.status, fit.errors) == ("optimal", 0)


def test_a_damaged_file_is_refused(half_done, path):
    whole, (header, arrays) = path.read_bytes(), contents(path)
    nodes = next(name for name, array in arrays.items() if "nodes" in name and len(array))
    flipped, place = bytearray(whole), zipfile.ZipFile(path).getinfo(f"{nodes}.npy").header_offset
    flipped[place + len(nodes) + 70] ^= 1
    for damaged in (whole[: len(whole) // 2], flipped, b"x,y\n1,2\n", b""):
        path.write_bytes(damaged)
        refused(path, "Cannot read|is empty", *half_done)
    without_nodes = {name: array for name, array in arrays.items() if name != nodes}
    for edited in (
        arrays | {nodes: arrays[nodes][1:]},
        arrays | {"bound": np.array(999)},
        without_nodes,
    ):
        write_archive(path, "checkpoint", 1, header, edited)
        refused(path, "contents have changed", *half_done)
    write_archive(path, "checkpoint", 1, header | {"version": 99}, arrays)
    refused(path, "version 99", *half_done)


def test_an_analysis_of_many_searches_takes_no_checkpoint(path):
    X, y, model = CASES["sparse"](1)
    with pytest.raises(InputError, match="`checkpoint` holds one search"):
        select(X, y, checkpoint=path, **model)


def test_the_command_overwrites_neither_its_input_nor_another_output(tmp_path, capsys):
    data = shutil.copy(ROOT / "instances" / "dense.npz", tmp_path)
    out = str(tmp_path / "out")
    for flags in (["--checkpoint", data], ["--proof", data], ["--proof", out, "--checkpoint", out]):
        assert main(["solve", data, *flags]) == 2
        assert "named twice" in capsys.readouterr().err


def test_a_full_disk_keeps_the_older_file_and_the_fit(half_done, path):
    resource = pytest.importorskip("resource")
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    optimum = solve(*half_done).errors
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, limits[1]))
    try:
        fit = solve(*half_done, checkpoint=path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (fit.status, fit.errors) == ("optimal", optimum)
    assert any("Cannot write" in note for note in fit.notes)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
    assert solve(*half_done, checkpoint=path).errors == optimum


def test_saves_come_at_most_30_seconds_apart(path, small_pieces, monkeypatch):
    class Clock:
        now = 0.0

        def monotonic(self):
            self.now += 0.5
            return self.now

    clock, saves = Clock(), [0.0]
    monkeypatch.setattr(checkpoint, "time", clock)
    monkeypatch.setattr(checkpoint, "write_archive", lambda *_: saves.append(clock.now))
    solve(*CASES["dense"](1)[:2], checkpoint=path)
    assert len(saves) > 4
    assert np.diff(saves).max() < 30


def test_only_this_checkpoints_leftovers_are_removed(half_done, path):
    writers = [atomic(path), atomic(path.with_name("other.checkpoint"))]
    own, other = (writer.__enter__() for writer in writers)
    own.touch(), other.touch()
    solve(*half_done, checkpoint=path)
    assert set(path.parent.iterdir()) == {path, other}


# The command, saving all the time so that a kill is likely to strike in the middle of a write.
EAGER = """
import sys
from milp_score.engines.enumeration import checkpoint
from milp_score.cli import main
checkpoint.SAVE_SECONDS = checkpoint._SNAPSHOT_SECONDS = 0
sys.exit(main())
"""


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_the_same_command_resumes_after_kill_9(path, tmp_path):
    X, y, _ = draw(300, 8)
    optimum = solve(X, y, n_jobs=1).errors
    np.savez(data := tmp_path / "data.npz", X=X, y=y)
    command = [sys.executable, "-c", EAGER, "solve", data, "--checkpoint", path, "--json"]
    for delay in (0.0, 0.02, 0.05, 0.1):
        before = path.stat().st_mtime_ns if path.exists() else None
        with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL) as child:
            while child.poll() is None and (not path.exists() or path.stat().st_mtime_ns == before):
                time.sleep(0.005)
            time.sleep(delay)
            child.kill()
        assert child.returncode == -signal.SIGKILL
        assert len(list(tmp_path.iterdir())) <= 3
    fit = json.loads(subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout)
    assert (fit["status"], fit["errors"]) == ("optimal", optimum)
    assert any("Resumed" in note for note in fit["notes"])
    assert set(tmp_path.iterdir()) == {path, data}


def version_1_problem():
    """Whole numbers from a formula, which no release of NumPy can change."""
    X = np.array([[pow(3 + i, 3 + 2 * j, 101) - 50 for j in range(10)] for i in range(90)])
    return X, X[:, 1] + X[:, 4] - X[:, 6] + X[:, 7] + X[:, 8] - X[:, 9] > 0


def test_a_checkpoint_of_version_1_resumes(path, unaided):
    """Never write this file anew: it stands for those that users already have."""
    shutil.copy(VERSION_1, path)
    fit = solve(*version_1_problem(), sparsity=4, checkpoint=path)
    assert any("Resumed" in note for note in fit.notes)
    assert (fit.status, fit.errors) == ("optimal", solve(*version_1_problem(), sparsity=4).errors)


def test_a_run_that_ends_in_the_warm_start_is_saved(path, monkeypatch):
    X, y = np.arange(6.0), np.array([0, 0, 1, 0, 1, 1])

    def cut_short(run):
        run.offer(np.array([1.0, -1.5]))
        raise OutOfTime

    monkeypatch.setattr(heuristics, "warm_start", cut_short)
    with pytest.warns(UserWarning, match="not proved"):
        solve(X, y, intercept=True, checkpoint=path)
    assert np.load(path)["best"].tolist() == [1.0, -1.5]


def test_ctrl_c_while_a_long_fit_is_concluded_keeps_it(monkeypatch):
    def pressed(*arguments):
        signal.raise_signal(signal.SIGINT)
        return conclude(*arguments)

    monkeypatch.setattr("milp_score.base.deadline._WORTH_KEEPING", 0)
    monkeypatch.setattr("milp_score.solving.fit.conclude", pressed)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    assert solve(np.arange(6.0), [0, 0, 1, 0, 1, 1], intercept=True).errors == 1
    signal.signal(signal.SIGINT, usual)
