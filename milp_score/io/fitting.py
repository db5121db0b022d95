"""`solve` for a table with an outcome column, categories or a formula."""

import inspect
import os
from typing import Any

from milp_score.io.files import check_outputs
from milp_score.io.layout import Layout
from milp_score.io.loading import read_instance
from milp_score.result import Result
from milp_score.solving import solve


def solve_table(data: Any, formula: str | None = None, **options: Any) -> Result:
    """Fit a pandas or polars frame, or a file, with an intercept unless it is refused.

    `options` are those of `read_instance`, such as `target` and `drop_missing`, and those of
    `solve`. Columns go by name in `keep`, `groups`, `fix`, `bounds` and `weights`, and a
    categorical's dummies are selected together. The result predicts from tables like `data`.
    """
    records = options.get("proof"), options.get("checkpoint")
    check_outputs(records, [data] if isinstance(data, str | os.PathLike) else [])
    known = (*inspect.signature(read_instance).parameters, *inspect.signature(Layout).parameters)
    reading = options.keys() & known
    instance = read_instance(data, formula=formula, **{key: options.pop(key) for key in reading})
    return instance.describe(solve(**instance.arguments(**options)))
