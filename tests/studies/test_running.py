import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import psutil
import pytest

from milp_score import InputError, generate, grid_study, run_study
from tests.studies import methods

ROOT = Path(__file__).parents[2]


def small(method=methods.class_means, **settings):
    return grid_study(**{"n": [20, 30], "p": 3, "methods": method, "replications": 3, **settings})


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def timeless(results):
    return results.drop(columns="seconds")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return run_study(small(), tmp_path_factory.mktemp("study"), n_jobs=1)


def test_results_are_tidy_versioned_and_reproducible_from_their_seed(finished):
    saved = pd.read_csv(finished.folder / "results.csv")
    assert list(zip(saved["n"], saved["replication"], strict=True)) == [
        (n, r) for n in (20, 30) for r in range(3)
    ]
    assert (saved["version"] == 1).all()
    assert saved["seed"].is_unique
    X, y, _ = generate("dense", 30, 3, seed=int(saved["seed"].iloc[-1]))
    assert saved["errors"].iloc[-1] == (y * (X @ (y @ X)) < 0).sum()
    assert finished.plot.read_bytes().startswith(b"\x89PNG")


def test_the_summary_has_monte_carlo_standard_errors(finished):
    distances = finished.results.query("n == 30")["distance"].to_numpy()
    row = finished.summary.query("n == 30 and measure == 'distance'").iloc[0]
    assert row["replications"] == 3
    assert row["mean"] == pytest.approx(distances.mean())
    assert row["standard_error"] == pytest.approx(distances.std(ddof=1) / 3**0.5)


def test_results_depend_on_neither_the_workers_nor_the_order_of_runs(finished, tmp_path):
    part = run_study(small(), tmp_path, replications=1, only={"n": 30}, n_jobs=1)
    assert len(part.results) == 1
    reports = []
    whole = run_study(small(), tmp_path, n_jobs=2, progress=lambda *counts: reports.append(counts))
    pd.testing.assert_frame_equal(timeless(whole.results), timeless(finished.results))
    assert reports == [(done, 6) for done in range(1, 7)]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (small(seed=1), "`seed` 0, not 1"),
        (small(n=[20, 40]), "other designs"),
        (small(time_limit=None), "`time_limit` 60.0, not None"),
        (small({"class_means": methods.logged}), "`methods`"),
        (small({"class_means": partial(methods.class_means)}), "`methods`"),
        ("rates", "`name` 'grid'"),
    ],
)
def test_a_folder_of_other_settings_is_refused_and_kept(finished, other, message):
    before = contents(finished.folder)
    with pytest.raises(InputError, match=message):
        run_study(other, finished.folder)
    assert contents(finished.folder) == before


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("results.csv", "mine", "holds files but no study"),
        ("study.json", "{", "Cannot read"),
        ("study.json", '{"version": 2}', "study of version 2"),
    ],
)
def test_other_folders_are_refused_and_kept(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        run_study(small(), tmp_path)
    assert contents(tmp_path) == {tmp_path / name: text.encode()}


def test_a_folder_of_the_first_release_resumes(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/study-v1", tmp_path / "study")
    study = grid_study(n=60, p=3, methods=["exact", "logistic"], replications=3)
    stored = contents(folder)
    found = run_study(study, folder, n_jobs=1).results
    assert stored.items() < contents(folder).items()
    assert list(found["replication"]) == [0, 0, 1, 1, 2, 2]
    again = study.measure(study, study.designs[0], int(found["seed"][0]))
    assert [record["errors"] for record in again] == list(found["errors"][:2]) == [3, 6]


def test_a_folder_serves_one_run_at_a_time(tmp_path):
    def start_another(*_):
        with pytest.raises(InputError, match="Another run is using"):
            run_study(small(), tmp_path)

    found = run_study(small(replications=1), tmp_path, n_jobs=1, progress=start_another)
    assert len(found.results) == 2


def test_workers_use_one_thread_of_every_linear_algebra_library(tmp_path):
    def limits(X, y):
        raise ValueError(sorted(k for k, v in os.environ.items() if "THREADS" in k and v == "1"))

    note = run_study(small(limits, replications=1), tmp_path, n_jobs=1).results["note"][0]
    assert all(library in note for library in ("OPENBLAS", "MKL", "OMP", "VECLIB"))


def test_a_failed_method_is_recorded_and_spares_the_rest(tmp_path):
    study = small({"=shaky": methods.fails_on_small_samples, "steady": methods.class_means})
    found = run_study(study, tmp_path, n_jobs=1)
    failed = found.results.query("status == 'failed'")
    assert (len(found.results), set(failed["n"]), set(failed["method"])) == (12, {20}, {"=shaky"})
    assert "3 replication(s)" in found.notes[0]
    assert "RuntimeError: =too few rows" in found.notes[0]
    assert found.summary.query("n == 20")["method"].unique().tolist() == ["steady"]
    assert set(pd.read_csv(tmp_path / "results.csv")["method"]) == {"'=shaky", "steady"}


def test_a_failed_replication_is_run_again_only_when_asked(tmp_path):
    broken = replace(small(replications=1), measure=lambda *_: 1 / 0)
    found = run_study(broken, tmp_path, n_jobs=1)
    assert found.plot is None
    assert found.results["note"].str.startswith("ZeroDivisionError").all()
    mended = small(replications=1)
    assert set(run_study(mended, tmp_path).results["status"]) == {"failed"}
    retried = run_study(mended, tmp_path, retry_failed=True, n_jobs=1)
    assert set(retried.results["status"]) == {"heuristic"}


def test_a_replication_that_kills_its_worker_spares_the_rest(tmp_path):
    found = run_study(small(methods.dies_on_small_samples, replications=1), tmp_path, n_jobs=1)
    assert list(found.results["status"]) == ["failed", "heuristic"]
    assert "died" in found.notes[0]


def test_a_method_that_cannot_reach_a_worker_is_refused(tmp_path):
    lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be sent"):
        run_study(small(lambda X, y: lock), tmp_path, n_jobs=1)


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


POSIX = os.name == "posix"
CTRL_C = pytest.param("SIGINT", marks=pytest.mark.skipif(not POSIX, reason="sends a POSIX signal"))


@pytest.mark.parametrize("ending", ["kill", CTRL_C])
def test_a_killed_study_resumes_without_losing_or_repeating(tmp_path, ending):
    command = [sys.executable, "-m", "milp_score", "study", "--out", "out", "--n", "20", "30"]
    command += ["--methods", "tests.studies.methods:logged", "--replications", "4"]
    command += ["--n-jobs", "1", "--json"]
    where = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(ROOT)}}
    log = tmp_path / "starts.log"

    def starts():
        return [line.split() for line in log.read_text().splitlines()] if log.exists() else []

    (tmp_path / "hold").touch()
    hears_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # also in the background
    process = subprocess.Popen(command, preexec_fn=hears_ctrl_c if POSIX else None, **where)
    try:
        wait_until(lambda: len(starts()) == 6 or process.poll() is not None)
        if ending == "kill":
            process.kill()
            process.wait(300)
        else:
            process.send_signal(signal.SIGINT)
            assert process.wait(300) == 130
        wait_until(lambda: has_ended(starts()[-1][1]))  # no worker is left behind
    finally:
        process.kill()
        (tmp_path / "hold").unlink()
    saved = contents(tmp_path / "out" / "replications")
    assert len(saved) == 5

    resumed = subprocess.run(command, capture_output=True, check=True, **where)
    assert {row["replications"] for row in json.loads(resumed.stdout)["summary"]} == {4}
    assert saved.items() < contents(tmp_path / "out" / "replications").items()
    seeds = [seed for seed, _ in starts()]
    assert (len(seeds), len(set(seeds))) == (9, 8)
    assert seeds[5] == seeds[6]  # only the one that was cut short ran twice
