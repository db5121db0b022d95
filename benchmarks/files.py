"""Time reading a million-row CSV beside `pandas.read_csv`: `python -m benchmarks.files`."""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from milp_score.io import read_instance

TARGET_RATIO = 1.5
REPEATS = 9


def tables(rows: int) -> dict[str, pd.DataFrame]:
    """Return a table of numbers, and a survey with a text category and a yes/no outcome."""
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.normal(size=(rows, 5)).round(4)).add_prefix("x")
    survey = numbers.iloc[:, :3].assign(
        children=rng.poisson(1, rows),
        region=rng.choice(["north", "south", "east", "west"], rows),
        y=rng.choice(["yes", "no"], rows),
    )
    return {"numbers": numbers.assign(y=rng.integers(2, size=rows)), "survey": survey}


def seconds(read: Callable[[], object]) -> float:
    started = time.perf_counter()
    read()
    return time.perf_counter() - started


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables(parser.parse_args().rows).items():
            path = Path(folder, f"{name}.csv")
            plain = pyarrow.csv.WriteOptions(quoting_style="none")
            pyarrow.csv.write_csv(pa.Table.from_pandas(table), path, plain)
            readers = partial(pd.read_csv, path), partial(read_instance, path)
            theirs, ours = np.min([list(map(seconds, readers)) for _ in range(REPEATS)], axis=0)
            ratios.append(ours / theirs)
            print(
                f"{name:8} read_csv {theirs:.3f} s, read_instance {ours:.3f} s: {ratios[-1]:.2f}x"
            )
    return int(max(ratios) > TARGET_RATIO)


if __name__ == "__main__":
    sys.exit(main())
