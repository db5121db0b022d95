import subprocess
import sys
from pathlib import Path

WORKER = """
import sys, threading
from milp_score.runtime.orphans import serve_parent
serve_parent(int(sys.argv[1]))
print("serving", flush=True)
threading.Event().wait()
"""


def test_a_worker_ends_with_the_process_that_it_serves_though_that_did_not_start_it():
    """As on Windows, where a launcher stands between the two."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": Path(__file__).parents[1]}
    with (
        subprocess.Popen([sys.executable, "-c", "input()"], **pipes) as served,
        subprocess.Popen([sys.executable, "-c", WORKER, str(served.pid)], **pipes) as worker,
    ):
        try:
            assert worker.stdout.readline().strip() == b"serving"
            assert worker.poll() is None
            served.kill()
            assert worker.wait(300) == 1
        finally:
            worker.kill()
