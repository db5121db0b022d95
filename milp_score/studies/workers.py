"""Run tasks in worker processes, such that a task that kills its process harms no other."""

import os
from collections import Counter, deque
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
_ATTEMPTS = 2  # the first death may be no fault of the task's
_TASKS_PER_THREAD = 3
_WATCH_SECONDS = 0.1  # on Windows, a wait without a limit ignores Ctrl-C


def run_tasks(work: Work, tasks: Iterable[Task], options: Options, ended: Ended) -> None:
    """Call `ended(task, work(task))` for every task, with None where its workers kept dying."""
    try:
        if options.client is None:
            _run_here(work, deque(tasks), options.threads, ended)
        else:
            _run_on_cluster(work, deque(tasks), Cluster(options.client), ended)
    except PicklingError:
        raise InputError(
            "A function of the study cannot be sent to a worker process; let it open its own "
            "files, locks and connections."
        ) from None


def _run_here(work: Work, waiting: deque[Task], workers: int, ended: Ended) -> None:
    """Each worker is a pool of its own, because one death would break a shared pool for all."""
    deaths = Counter[Task]()
    pools = [_pool() for _ in range(min(workers, len(waiting)))]
    idle = list(range(len(pools)))
    running: dict[Future[Any], tuple[int, Task]] = {}
    try:
        while waiting or running:
            while idle and waiting:
                slot, task = idle.pop(), waiting.popleft()
                running[_submit(pools[slot], work, task)] = slot, task
            for future in wait(running, _WATCH_SECONDS, FIRST_COMPLETED).done:
                slot, task = running.pop(future)
                if not isinstance(future.exception(), TerminatedWorkerError):
                    ended(task, future.result())  # if this raises, the pool is killed, not closed
                    idle.append(slot)
                    continue
                pools[slot].shutdown()
                pools[slot] = _pool()
                idle.append(slot)
                deaths[task] += 1
                if deaths[task] < _ATTEMPTS:
                    waiting.appendleft(task)
                else:
                    ended(task, None)
    finally:
        for slot, pool in enumerate(pools):
            pool.shutdown(kill_workers=slot not in idle)


def _run_on_cluster(work: Work, waiting: deque[Task], cluster: Cluster, ended: Ended) -> None:
    running: dict[Future[Any], Task] = {}
    try:
        while waiting or running:
            while waiting and len(running) < _TASKS_PER_THREAD * max(1, cluster.threads):
                task = waiting.popleft()
                running[cluster.submit(work, task)] = task
            for future in wait(running, _WATCH_SECONDS, FIRST_COMPLETED).done:
                error = future.exception()
                if error is not None and not isinstance(error, Killed):
                    raise Lost(error)
                ended(running.pop(future), None if error else future.result())
    except Lost as error:
        raise InputError(
            f"The cluster could not run a replication ({error}); repair it and start the study "
            "again, which resumes."
        ) from None
    finally:
        for future in running:
            future.cancel()


def _submit(pool: Any, work: Work, task: Task) -> Future[Any]:
    try:
        future: Future[Any] = pool.submit(work, task)
    except TerminatedWorkerError as death:  # it died between two tasks
        future = Future()
        future.set_exception(death)
    return future


def _pool() -> Any:
    return ProcessPoolExecutor(1, initializer=_serve, initargs=(os.getpid(),), env=_ONE_THREAD)


def _serve(parent: int) -> None:
    serve_parent(parent)  # so that no fit is cut short by Ctrl-C and then saved
    os.dup2(2, 1)  # what a user's method prints must not end up in the command's JSON
