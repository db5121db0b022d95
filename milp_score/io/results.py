"""A result and its encoding as JSON, which `--json` prints and `Result.save` writes."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from milp_score.base import FilePath, InputError, check_version, plain, reading
from milp_score.model import (
    ALL_DIGITS,
    ESTIMATORS,
    ConstantRule,
    Result,
    Standing,
    Status,
    model_document,
    model_specification,
)

FORMAT = "milp-score result"
VERSION = 2  # version 1 is of binary choice, and lacks the keys that are read with `get`
_ENCODING = "target", "recipes", "levels", "learnt", "labels"
_HEURISTIC = "heuristic_errors", "heuristic_seconds"
_NUMBERS = ("intercept", "errors", "lower_bound", "seconds", *_HEURISTIC, "total_weight")
_FACTS = "gap", "score", "support", "method", "engine", "rows", "seconds_needed", "restart_errors"
_OBJECTIVE = "estimator", "objective", "objective_bound"

# A product of (column, level) factors, where a level stands for that category's dummy.
Recipe = tuple[tuple[str, str | None], ...] | None  # None where a formula computes the covariate


@dataclass(frozen=True)
class Encoding:
    """How a table's columns became covariates, in a form that is data and never code."""

    target: str
    recipes: tuple[Recipe, ...]
    levels: Mapping[str, Sequence[str]]  # every category seen, the reference included
    # What a formula learnt from the rows, such as the mean in center(x), as plain JSON.
    learnt: Mapping[str, Any] | None = None
    labels: Mapping[str, str] = field(default_factory=dict)  # the file's variable labels
    formula: str | None = field(default=None, compare=False)  # the caller's own; never saved

    def titles(self, names: Sequence[str]) -> dict[str, str]:
        """Spell the covariates that have a recipe with their variables' labels."""
        return {
            name: " \u00d7 ".join(
                self.labels.get(column, column) + ("" if level is None else f": {level}")
                for column, level in recipe
            )
            for name, recipe in zip(names, self.recipes, strict=True)
            if recipe
        }


def recipes_of(stored: Any) -> tuple[Recipe, ...]:
    """Return the recipes that JSON holds."""
    return tuple(r and tuple((str(c), level and str(level)) for c, level in r) for r in stored)


def result_document(result: Result) -> dict[str, Any]:
    """Return everything about a fit except its data, as plain JSON values."""
    rule, standing, (negative, positive) = result.constant_rule, result.standing, result.labels
    document = {
        "format": FORMAT,
        "version": VERSION,
        "status": result.status,
        "coef": dict(zip(result.feature_names, result.coef.tolist(), strict=True)),
        **{key: getattr(result, key) for key in (*_OBJECTIVE, *_NUMBERS, *_FACTS)},
        "standing": standing
        and {k: v for k, v in standing._asdict().items() if k not in _OBJECTIVE},
        "labels": None if positive is None else {"negative": negative, "positive": positive},
        "quantile": result.quantile,
        "digits": result.digits,
        "constant_rule": rule and rule._asdict(),
        "notes": result.notes,
        "model": model_document(result.spec),
        "encoding": result.encoding and {key: getattr(result.encoding, key) for key in _ENCODING},
        "history": result.history,
    }
    return dict(plain(document))


def load_result(path: FilePath) -> Result:
    """Read what `Result.save` or `--output` wrote. It holds no data, and runs no code."""
    with saved_document(path) as document:
        return result_of(document)


@contextmanager
def saved_document(path: FilePath) -> Iterator[dict[str, Any]]:
    """Yield a saved result's JSON, and report a failure in using it as damage to the file."""
    with reading(path, "a saved result") as source:
        document = json.loads(source.read_bytes())
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise InputError(
                f"{path} is no saved result; make one with `milp-score solve --output`."
            )
        if document.get("version") != 1:
            check_version(path, "a result", document.get("version"), VERSION)
        try:
            yield document
        except KeyError as error:
            raise ValueError(f"it has no {error}") from None


def result_of(document: Mapping[str, Any]) -> Result:
    """Return the fit that `result_document` described."""
    spec = model_specification(document["model"])
    rule, quantile = document.get("constant_rule"), document.get("quantile")
    if quantile is not None and not 0 < quantile < 1:
        raise ValueError(f"its quantile is {quantile}")
    numbers: dict[str, Any] = {key: _finite(document[key]) for key in _NUMBERS}
    standing = _loaded_standing(document) if document.get("standing") else None
    labels = document["labels"]
    if standing and standing.estimator not in ("choice", "policy"):
        labels = {"negative": None, "positive": None}
    return Result(
        coef=np.array([_finite(document["coef"][name]) for name in spec.names]),
        status=Status(document["status"]),
        method=str(document["method"]),
        engine=str(document["engine"]),
        rows=int(document["rows"]),
        labels=(labels["negative"], labels["positive"]),
        notes=tuple(map(str, document["notes"])),
        spec=spec,
        history=np.array(document["history"], dtype=float).reshape(-1, 3),
        encoding=(stored := document["encoding"]) and _loaded_encoding(stored, len(spec.names)),
        forecast=(needed := document.get("seconds_needed")) and _finite(needed),
        restart_errors=tuple(map(_finite, document.get("restart_errors", ()))),
        saved_digits=(digits := document.get("digits")) and min(max(int(digits), 1), ALL_DIGITS),
        saved_constant_rule=rule and ConstantRule(**{**rule, "errors": _finite(rule["errors"])}),
        saved_quantile=quantile,
        saved_standing=standing,
        **numbers,
    )


def _loaded_standing(document: Mapping[str, Any]) -> Standing:
    stored, estimator = document["standing"], document["estimator"]
    if estimator not in ESTIMATORS:
        raise ValueError(f"its estimator is {estimator!r}")
    return Standing(
        estimator,
        _finite(document["objective"]),
        _finite(document["objective_bound"]),
        _finite(stored["baseline"]),
        None if estimator == "policy" else str(stored["baseline_column"]),
        _finite(stored["share"]) if estimator in ("choice", "policy") else None,
        str(stored["case"]) if estimator == "choice" else None,
        tuple((str(label), str(fact)) for label, fact in stored["facts"]),
        _finite(stored["tied"]),
    )


def _loaded_encoding(stored: Mapping[str, Any], columns: int) -> Encoding:
    recipes = recipes_of(stored["recipes"])
    levels = {name: tuple(values) for name, values in stored["levels"].items()}
    dummies = [(c, level) for recipe in recipes for c, level in recipe or () if level is not None]
    if len(recipes) != columns or any(level not in levels[c] for c, level in dummies):
        raise ValueError("its encoding does not match its coefficients")
    labels = {name: str(label) for name, label in stored.get("labels", {}).items()}
    return Encoding(str(stored["target"]), recipes, levels, stored["learnt"], labels)


def _finite(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError(f"it holds the number {value}")
    return float(value)
