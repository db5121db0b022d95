"""Run tasks in worker processes, such that a task that kills its process harms no other."""

import os
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, TypeVar

from joblib.externals.loky import ProcessPoolExecutor
from joblib.externals.loky.process_executor import TerminatedWorkerError

from milp_score.base import InputError
from milp_score.runtime import Cluster, Killed, Lost, serve_parent

Outcome = TypeVar("Outcome")
Task = TypeVar("Task", bound=Hashable)

# Threaded sums round differently, which would make results depend on the machine's cores.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_ATTEMPTS = 2  # the first death may be no fault of the task's
_TASKS_PER_THREAD = 3
_WATCH_SECONDS = 0.1  # on Windows, a wait without a limit ignores Ctrl-C


def run_tasks(
    work: Callable[[Task], None],
    tasks: Iterable[Task],
    workers: int,
    ended: Callable[[Task, bool], None],
) -> None:
    """Call `work(task)` in a worker and then `ended(task, died)` here, for every task.

    Each worker is a pool of its own, because one death would break a shared pool for all.
    """
    waiting, deaths = deque(tasks), Counter[Task]()
    pools = [_pool() for _ in range(min(workers, len(waiting)))]
    idle = list(range(len(pools)))
    running: dict[Future[None], tuple[int, Task]] = {}
    try:
        while waiting or running:
            while idle and waiting:
                slot, task = idle.pop(), waiting.popleft()
                running[_submit(pools[slot], work, task)] = slot, task
            for future in wait(running, _WATCH_SECONDS, FIRST_COMPLETED).done:
                slot, task = running.pop(future)
                if not (died := isinstance(future.exception(), TerminatedWorkerError)):
                    future.result()  # if this raises, the pool is killed: it could hang on closing
                idle.append(slot)
                if not died:
                    ended(task, False)
                    continue
                pools[slot].shutdown()
                pools[slot] = _pool()
                deaths[task] += 1
                if deaths[task] < _ATTEMPTS:
                    waiting.appendleft(task)
                else:
                    ended(task, True)
    finally:
        for slot, pool in enumerate(pools):
            pool.shutdown(kill_workers=slot not in idle)


def run_on_cluster(
    work: Callable[[Task], Outcome],
    tasks: Iterable[Task],
    client: Any,
    ended: Callable[[Task, Outcome | None], None],
) -> None:
    """Call `ended(task, work(task))` for every task, with None where its workers kept dying."""
    cluster, waiting = Cluster(client), deque(tasks)
    running: dict[Future[Outcome], Task] = {}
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


def _submit(pool: Any, work: Callable[[Task], None], task: Task) -> Future[None]:
    try:
        future: Future[None] = pool.submit(work, task)
    except TerminatedWorkerError as death:  # it died between two tasks
        future = Future()
        future.set_exception(death)
    return future


def _pool() -> Any:
    return ProcessPoolExecutor(1, initializer=_serve, initargs=(os.getpid(),), env=_ONE_THREAD)


def _serve(parent: int) -> None:
    serve_parent(parent)  # so that no fit is cut short by Ctrl-C and then saved
    os.dup2(2, 1)  # what a user's method prints must not end up in the command's JSON
