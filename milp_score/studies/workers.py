"""Run tasks in worker processes, such that a task that kills its process harms no other."""

import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pickle import PicklingError
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor
from joblib.externals.loky.process_executor import TerminatedWorkerError

from milp_score.base import InputError
from milp_score.model import Options
from milp_score.runtime import Cluster, Killed, Lost, serve_parent
from milp_score.studies.comparison import Record
from milp_score.studies.study import Task

Work = Callable[[Task], list[Record]]
Ended = Callable[[Task, list[Record] | None], None]

# Threaded sums round differently, which would make results depend on the machine's cores.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_TASKS_PER_THREAD = 3
_WATCH_SECONDS = 0.1  # on Windows, a wait without a limit ignores Ctrl-C


def run_tasks(work: Work, tasks: Iterable[Task], options: Options, ended: Ended) -> None:
    """Call `ended(task, work(task))` for every task, with None where its workers kept dying."""
    waiting, retried = deque(tasks), set[Task]()
    running: dict[Future[Any], Task] = {}
    cluster = None if options.client is None else Cluster(options.client)
    processes = _Processes(0 if cluster else min(options.threads, len(waiting)))
    try:
        while waiting or running:
            room = _TASKS_PER_THREAD * max(1, cluster.threads) if cluster else options.threads
            while waiting and len(running) < room:
                future = (cluster or processes).submit(work, waiting[0])
                running[future] = waiting.popleft()
            for future in wait(running, _WATCH_SECONDS, FIRST_COMPLETED).done:
                task, error = running[future], future.exception()
                if isinstance(error, TerminatedWorkerError) and task not in retried:
                    retried.add(task)  # the first death may be no fault of the task's
                    waiting.appendleft(task)
                elif isinstance(error, TerminatedWorkerError | Killed):  # Dask retries by itself
                    ended(task, None)
                elif error and cluster:
                    raise Lost(error)
                else:
                    ended(task, future.result())
                del running[future]
    except PicklingError:
        raise InputError(
            "A function of the study cannot be sent to a worker process; let it open its own "
            "files, locks and connections."
        ) from None
    except Lost as error:
        raise InputError(
            f"The cluster could not run a replication ({error}); repair it and start the study "
            "again, which resumes."
        ) from None
    finally:
        for pool in processes.pools:
            pool.shutdown(kill_workers=bool(waiting or running))
        for future in running:
            future.cancel()


class _Processes:
    """Each worker is a pool of its own, because one death would break a shared pool for all."""

    def __init__(self, count: int) -> None:
        self.pools = [_pool() for _ in range(count)]
        self._latest: list[Any] = [None] * count  # each pool's last future

    def submit(self, work: Work, task: Task) -> Future[Any]:
        slot = next(k for k, future in enumerate(self._latest) if not future or future.done())
        try:
            self._latest[slot] = self.pools[slot].submit(work, task)
        except TerminatedWorkerError:  # it died in its last task, or since
            self.pools[slot].shutdown()
            self.pools[slot] = _pool()
            return self.submit(work, task)
        return self._latest[slot]


def _pool() -> Any:
    return ProcessPoolExecutor(1, initializer=_serve, initargs=(os.getpid(),), env=_ONE_THREAD)


def _serve(parent: int) -> None:
    serve_parent(parent)  # so that no fit is cut short by Ctrl-C and then saved
    os.dup2(2, 1)  # what a user's method prints must not end up in the command's JSON
