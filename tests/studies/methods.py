"""Cheap methods for studies, importable by worker processes."""

import os
import time
from pathlib import Path


def class_means(X, y):
    return y @ X


def fails_on_small_samples(X, y):
    if len(X) < 25:
        raise RuntimeError("=too few rows")
    return y @ X


def dies_on_small_samples(X, y):
    if len(X) < 25:
        os._exit(1)
    return y @ X


def logged(X, y, seed):
    """Log each start, and from the sixth on wait for as long as the file `hold` exists."""
    log = Path("starts.log")
    with log.open("a") as file:
        file.write(f"{seed} {os.getpid()}\n")
    while len(log.read_text().splitlines()) > 5 and Path("hold").exists():
        time.sleep(0.02)
    return y @ X
