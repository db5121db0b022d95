"""A real scheduler and two worker processes, on the loopback interface only."""

import json
import os
import socket
import sys
import time
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from benchmarks.instances import draw
from milp_score import UnprovedWarning, grid_study, run_study, selection, solve, verify
from milp_score.cli import main
from milp_score.engines.enumeration import cone_search, schedule as engine, supports
from milp_score.engines.enumeration.search import Search
from milp_score.runtime import cluster, pool
from tests.cases import recount
from tests.inference import designs
from tests.studies import methods
from tests.test_checkpoint import CASES, resumed_to_the_end, small_pieces, unaided  # noqa: F401

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
# A piece that fails on the cluster is run locally, and only this warning would show it.
pytestmark = pytest.mark.filterwarnings("error:The cluster could not")

DENSE = str(Path(__file__).parents[1] / "instances" / "dense.npz")


@contextmanager
def started(n_workers, threads_per_worker=1, **settings):
    with (
        distributed.LocalCluster(
            n_workers=n_workers,
            threads_per_worker=threads_per_worker,
            host="127.0.0.1",
            protocol="tcp",
            dashboard_address="127.0.0.1:0",  # for Dask's health checks, which cannot be turned off
            scheduler_kwargs={"dashboard": False},
            silence_logs=50,
            **settings,
        ) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def two_workers():
    with started(2) as client:
        yield client


@pytest.fixture
def client(two_workers):
    two_workers.wait_for_workers(2)
    return two_workers


@pytest.fixture(autouse=True)
def sent(monkeypatch):
    """Send even the short pieces of small problems, and list those that were sent."""
    futures, submit = [], cluster.Cluster.submit

    def record(*arguments, **settings):
        futures.append(submit(*arguments, **settings))
        return futures[-1]

    monkeypatch.setattr(pool, "_WORTH_SENDING", 0)
    monkeypatch.setattr(cluster.Cluster, "submit", record)
    return futures


def after_pieces(monkeypatch, count, action):
    """Call `action` once, as the driver turns to its piece number `count`."""
    finish, calls = pool.Workers.finish, []

    def finish_later(self, piece):
        calls.append(piece)
        if len(calls) == count:
            action()
        return finish(self, piece)

    monkeypatch.setattr(pool.Workers, "finish", finish_later)
    return calls


def becomes_idle(client):
    def busy(dask_worker):
        return len(dask_worker.state.tasks)

    for _ in range(300):
        if not any(client.run(busy).values()):
            return True
        time.sleep(0.05)
    return False


@pytest.mark.usefixtures("unaided")
@pytest.mark.parametrize("name", CASES)
def test_a_cluster_finds_the_optimum_unaided(name, client, sent):
    X, y, model = CASES[name](1)
    fit = solve(X, y, **model, client=client)
    assert len(sent) > 3
    assert fit.status == "optimal"
    assert fit.errors == recount(fit, X, y) == solve(X, y, **model).errors


@pytest.mark.parametrize("budget", [2_000, 5_000_000])
def test_workers_finish_whole_supports(budget, client, monkeypatch):
    """Eight columns are more than the screen takes, so every support needs the exact search."""
    X, y, _ = draw(40, 10, 8, noise=2.0)
    optimum, visited, cone = solve(X, y, sparsity=8).errors, [], cone_search.ConeSearch.__init__
    monkeypatch.setattr(supports, "_BUDGET", budget)
    monkeypatch.setattr(Search, "_supersets_may_pay", lambda *_: False)
    monkeypatch.setattr(engine.Scheduler, "_raise_bound", lambda self: iter(()))
    monkeypatch.setattr(cone_search.ConeSearch, "__init__", lambda *a: visited.append(cone(*a)))
    fit = solve(X, y, sparsity=8, client=client)
    assert (fit.status, fit.errors) == ("optimal", optimum)
    assert optimum > 0
    if budget > 2_000:
        assert len(visited) < 20  # of 45


def test_ranks_invert_combinations():
    ranks = [supports._rank(np.array(supports._combination(r, 9, 4)), 9) for r in range(126)]
    assert ranks == list(range(126))


@pytest.mark.parametrize("name", ["dense", "flats", "sparse"])
def test_a_proof_from_a_cluster_verifies(name, client, tmp_path):
    X, y, model = CASES[name](1)
    fit = solve(X, y, **model, client=client, proof=tmp_path / "proof")
    assert verify(X, y, tmp_path / "proof").lower_bound == fit.errors


@pytest.mark.filterwarnings("ignore::milp_score.UnprovedWarning")
@pytest.mark.usefixtures("unaided")
@pytest.mark.parametrize("name", ["dense", "sparse"])
def test_a_checkpoint_keeps_the_pieces_that_were_out(name, client, tmp_path):
    X, y, model = CASES[name](2)
    fits = resumed_to_the_end(15, X, y, **model, client=client, checkpoint=tmp_path / "run")
    assert len(fits) > 1
    assert (fits[-1].status, fits[-1].errors) == ("optimal", solve(X, y, **model).errors)


@pytest.mark.usefixtures("unaided")
def test_killing_a_worker_changes_neither_the_optimum_nor_its_proof(client, tmp_path, monkeypatch):
    X, y, _ = draw(250, 8)
    optimum, victim = solve(X, y).errors, min(client.run(os.getpid).values())
    calls = after_pieces(monkeypatch, 15, lambda: psutil.Process(victim).kill())
    fit = solve(X, y, client=client, proof=tmp_path / "proof")
    assert len(calls) > 20
    assert victim not in client.run(os.getpid).values()
    assert (fit.status, fit.errors) == ("optimal", optimum)
    assert verify(X, y, tmp_path / "proof").lower_bound == optimum


def replace_box_piece(monkeypatch, on_worker, here=None):
    driver, original = os.getpid(), cone_search._box_piece
    monkeypatch.setattr(cone_search, "_original_piece", here or original, raising=False)

    def piece(*arguments):
        from milp_score.engines.enumeration import cone_search

        return cone_search._original_piece(*arguments) if os.getpid() == driver else on_worker()

    monkeypatch.setattr(cone_search, "_box_piece", piece)


@pytest.mark.usefixtures("unaided")
def test_a_piece_that_the_cluster_loses_is_run_here(client, monkeypatch):
    X, y, _ = CASES["dense"](1)
    optimum = solve(X, y).errors
    replace_box_piece(monkeypatch, lambda: 1 / 0)
    with pytest.warns(RuntimeWarning, match=r"could not run a piece \(division by zero"):
        fit = solve(X, y, client=client)
    assert (fit.status, fit.errors) == ("optimal", optimum)


@pytest.mark.usefixtures("unaided")
def test_a_piece_that_fails_everywhere_gives_no_result(client, monkeypatch):
    replace_box_piece(monkeypatch, lambda: 1 / 0, here=lambda *_: [][0])
    with pytest.raises(IndexError):
        solve(*CASES["dense"](1)[:2], client=client)


@pytest.mark.usefixtures("unaided")
@pytest.mark.parametrize("ending", ["time_limit", "interrupted"])
def test_a_piece_that_never_returns_is_never_optimal_and_is_withdrawn(
    ending, client, sent, monkeypatch
):
    def hang():
        while not pool.is_dropped():
            time.sleep(0.01)

    def interrupt(progress):
        if ending == "interrupted" and sent and progress.stage == "enumerate":
            raise KeyboardInterrupt

    replace_box_piece(monkeypatch, hang)
    limit = 1 if ending == "time_limit" else None
    with pytest.warns(UnprovedWarning):
        fit = solve(*CASES["dense"](1)[:2], client=client, time_limit=limit, progress=interrupt)
    assert (fit.status, fit.lower_bound) == (ending, 0)
    assert all(future.done() for future in sent)
    assert becomes_idle(client)


def test_workers_of_another_release_are_not_trusted(client, monkeypatch):
    task = cluster.Cluster._task

    def stamped_otherwise(*arguments, **settings):
        with monkeypatch.context() as patch:
            patch.setattr(cluster, "package_digest", lambda: "older")
            return task(*arguments, **settings)

    monkeypatch.setattr(cluster.Cluster, "_task", stamped_otherwise)
    with pytest.warns(RuntimeWarning, match="another release"):
        assert solve(*CASES["dense"](1)[:2], client=client).status == "optimal"


@pytest.mark.usefixtures("unaided")
@pytest.mark.parametrize("lost", ["scheduler", "workers", "client"])
def test_the_search_outlives_its_cluster(lost, monkeypatch):
    X, y, _ = CASES["dense"](1)
    optimum = solve(X, y).errors
    impatient = dask.config.set({"distributed.comm.timeouts.connect": "3s"})
    with impatient, started(1, processes=False) as client:
        local = client.cluster
        endings = {
            "scheduler": lambda: local.sync(local.scheduler.close),
            "workers": lambda: local.sync(local.workers[0].close),
            "client": client.close,
        }
        calls = after_pieces(monkeypatch, 6, endings[lost])
        with warnings.catch_warnings(action="ignore"):  # whether a piece was out is a race
            fit = solve(X, y, client=client)
    assert len(calls) > 10
    assert (fit.status, fit.errors) == ("optimal", optimum)


@pytest.mark.parametrize("method", ["reshaped", "smoothed", "subsampling"])
def test_intervals_are_those_of_local_threads(method, client, sent):
    fit = designs.fit()
    here, there = (fit.conf_int(0.9, method, 40, seed=3, client=c) for c in (None, client))
    assert sent
    assert there.resamples == 40
    assert np.array_equal([here.low, here.high], [there.low, there.high])


def test_resampling_stops_at_the_time_limit(client):
    with pytest.warns(UnprovedWarning, match="before the time limit"):
        designs.fit().conf_int(method="smoothed", resamples=10**6, time_limit=0.5, client=client)
    assert becomes_idle(client)
    assert len(client.nthreads()) == 2


@pytest.mark.parametrize(
    ("analysis", "findings"),
    [
        (selection.select, lambda found: [m.errors for m in (*found.tied, *found.next_best)]),
        (selection.sparsity_path, lambda found: [fit.errors for fit in found.fits.values()]),
        (lambda *a, **k: selection.solve_penalised(*a, 1.5, **k), lambda found: found.objective),
        (lambda *a, **k: selection.cross_validate(*a, folds=2, **k), lambda found: found.status),
    ],
)
def test_selection_agrees_with_local_threads(analysis, findings, client, sent):
    X, y, model = CASES["sparse"](1)
    there = analysis(X, y, **model, client=client)
    assert sent
    assert there.status == "optimal"
    assert findings(there) == findings(analysis(X, y, **model))


def small_study(method=methods.class_means):
    return grid_study(n=[20, 30], p=3, methods=method, replications=3)


def test_a_study_gives_the_results_of_local_processes(client, tmp_path):
    here = run_study(small_study(), tmp_path / "here", n_jobs=1).results
    there = run_study(small_study(), tmp_path / "there", client=client).results
    pd.testing.assert_frame_equal(here.drop(columns="seconds"), there.drop(columns="seconds"))


def test_a_study_runs_on_a_worker_with_several_threads(tmp_path):
    with started(1, 2, processes=False) as client:
        found = run_study(small_study(["milp", "enumerate"]), tmp_path, client=client).results
    assert set(found["status"]) == {"optimal"}
    assert (found["gap"] == 0).all()


@pytest.mark.parametrize(
    "command",
    [
        ["solve", DENSE, "--fix", "x0=1", "--ci", "--resamples", "20"],
        ["select", DENSE, "--sparsity", "2"],
        ["study", "--out", "study", "--n", "20", "--p", "3", "--replications", "2"],
    ],
)
def test_commands_reach_a_scheduler(command, client, sent, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main([*command, "--scheduler", client.scheduler.address, "--json"]) == 0
    assert "version" in json.loads(capsys.readouterr().out)
    assert sent


def test_an_address_that_does_not_answer_is_refused(capsys, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        for given in (address, f"nonsense://{address}", "127.0.0.1:port"):
            assert main(["solve", DENSE, "--scheduler", given]) == 2
            assert f"No Dask scheduler answers at '{given}'" in capsys.readouterr().err


def test_a_missing_extra_is_named(client, capsys, monkeypatch):
    address = client.scheduler.address
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert main(["solve", DENSE, "--scheduler", address]) == 2
    assert "milp-score[cluster]" in capsys.readouterr().err
