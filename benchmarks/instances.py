"""The named instances that the benchmarks share.

A synthetic name is `rows x columns`, then optionally `i` for an intercept, `s` and a sparsity, `e`
and a noise level, and `@` and a seed: `200x50s3`, `200x15e0.25@7`. `chen-lee-linear-2` and
`chen-lee-quadratic-3` are Chen and Lee's problems. Any other name is a CSV file in the data folder,
with its outcome in `Y`.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

# The real data sets are not ours to distribute; docs/performance.md says where they come from.
DATA = Path(os.environ.get("MILP_SCORE_DATA", Path(__file__).parents[2] / "shared" / "data"))
_SYNTHETIC = re.compile(r"(\d+)x(\d+)(i)?(?:s(\d+))?(?:e([\d.]+))?(?:@(\d+))?")


@dataclass(frozen=True)
class Instance:
    name: str
    X: np.ndarray
    y: np.ndarray  # -1 and +1
    model: dict[str, Any]  # keyword arguments of `solve`
    anchor: int  # a column that is likely to matter, for the peers that must fix one


def load(name: str) -> Instance:
    """Build or read an instance. Raises `FileNotFoundError` for real data that are not there."""
    if match := _SYNTHETIC.fullmatch(name):
        n, p, intercept, sparsity, noise, seed = match.groups()
        size = int(sparsity) if sparsity else None
        X, y, beta = draw(int(n), int(p), size, int(seed or 1), float(noise or 0.5))
        model = ({"sparsity": size} if size else {}) | ({"intercept": True} if intercept else {})
        return Instance(name, X, y, model, int(np.argmax(beta)))
    frame = pd.read_csv(DATA / f"{'horowitz' if name.startswith('chen-lee') else name}.csv")
    X, y = frame.drop(columns="Y").to_numpy(float), 2.0 * frame["Y"].to_numpy() - 1
    if not name.startswith("chen-lee"):
        return Instance(name, X, y, {"intercept": True}, 0)
    X = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    if "quadratic" in name:
        a, b, c = X[:, 1:].T
        X = np.column_stack([X, a * b, b * c, a * c, a * a, b * b, c * c])
    model = {"intercept": True, "fix": {0: 1.0}, "bounds": (-10, 10), "sparsity": int(name[-1])}
    return Instance(name, X, y, model, 0)


def draw(
    n: int, p: int, sparsity: int | None = None, seed: int = 1, noise: float = 0.5
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return X, y and the true coefficients of the paper's section 4.

    The order of the random draws is frozen, since the known optima depend on it.
    """
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    for j in range(1, p):
        X[:, j] = 0.3 * X[:, j - 1] + np.sqrt(1 - 0.3**2) * X[:, j]
    active = rng.choice(p, sparsity, replace=False) if sparsity else np.arange(p)
    beta = np.zeros(p)
    beta[active] = 1 / (21 + np.arange(len(active)))
    beta /= np.linalg.norm(beta)
    errors = rng.standard_normal(n) * (1 + np.abs(X @ rng.standard_normal(p)))
    index = X @ beta
    return X, np.sign(index + noise * index.std() / errors.std() * errors), beta
