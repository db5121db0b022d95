"""Time one replication of the paper's largest row (n = 1,000,000, p = 1000), and its memory.

    python -m benchmarks.largest_row [--out FOLDER] [--p 1000]

With `--out`, it is saved as the next replication of that folder's paper-tables study.
"""

import argparse
import itertools
import resource
import sys
import tempfile
import time

from threadpoolctl import threadpool_limits

from milp_score.studies.comparison import FAILED
from milp_score.studies.running import ready_made, replicate
from milp_score.studies.study import Task, open_folder

MAX_SECONDS = 600
MAX_GIGABYTES = 14


def main() -> int:
    study = ready_made("paper-tables")
    rows = {d.p: position for position, d in enumerate(study.designs) if d.design == "dense"}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", metavar="FOLDER", help="a paper-tables study to add it to")
    parser.add_argument("--p", type=int, choices=rows, default=1000, help="the row")
    arguments = parser.parse_args()

    with (
        tempfile.TemporaryDirectory() as scratch,
        open_folder(arguments.out or scratch, study) as store,
        threadpool_limits(1),
    ):
        finished = store.finished()
        tasks = (Task(rows[arguments.p], replication) for replication in itertools.count())
        task = next(task for task in tasks if task not in finished)
        wall, processor = time.perf_counter(), time.process_time()
        records = replicate(study, task)
        wall, processor = time.perf_counter() - wall, time.process_time() - processor
        store.save(task, records)

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gigabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e9
    for record in records:
        print(*(f"{k} {v:.4g}" if isinstance(v, float) else f"{k} {v}" for k, v in record.items()))
    print(f"wall {wall:.0f} s, CPU {processor:.0f} s (limit {MAX_SECONDS} s)")
    print(f"peak resident memory {gigabytes:.1f} GB (limit {MAX_GIGABYTES} GB)")
    # The run has one thread, so CPU time is what it takes on an idle machine.
    failed = any(record["status"] == FAILED for record in records)
    return int(failed or processor >= MAX_SECONDS or gigabytes >= MAX_GIGABYTES)


if __name__ == "__main__":
    sys.exit(main())
