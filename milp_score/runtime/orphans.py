"""Keep a worker process from outliving the program that started it."""

import os
import signal
import threading
import time
from contextlib import suppress

import psutil

_WATCH_SECONDS = 0.2


def serve_parent(parent: int) -> None:
    """Leave Ctrl-C to the process `parent`, and end this one when it ends, even by a kill."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    # Not `os.getppid()`: on Windows it never changes, and may name a launcher.
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_WATCH_SECONDS)
    os._exit(1)
