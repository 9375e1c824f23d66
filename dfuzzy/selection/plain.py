"""Fits of any scikit-learn estimator, on rows in memory.

A worker process imports only this module, so it must not need Dask or numba.
"""

import sys
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.utils import get_tags

from dfuzzy.selection.outcomes import Outcome, Trial, failed

# Takes (estimator, X, y), and gives one score or several by name.
Scorers = Mapping[str, Callable[..., Any]]


@dataclass(frozen=True, eq=False)
class PlainData:
    """The data as scikit-learn's tools take them.

    The row numbers of all folds lie in one array, which processes map instead of copying it.
    Fold k trains on those from `ends[2k]` to `ends[2k + 1]`, and tests on the next run.
    """

    X: Any
    y: Any
    fit_params: dict[str, Any]
    score_weight: Any
    numbers: np.ndarray
    ends: np.ndarray

    @property
    def n_bytes(self) -> int:
        values = self.X.data if scipy.sparse.issparse(self.X) else self.X
        return getattr(values, "nbytes", 0) or sys.getsizeof(values)

    def split(self, fold: int) -> tuple[np.ndarray, np.ndarray]:
        first, middle, last = self.ends[2 * fold : 2 * fold + 3]
        return self.numbers[first:middle].astype(np.intp), self.numbers[middle:last].astype(np.intp)

    def features(self, estimator: Any, rows: np.ndarray, train: np.ndarray) -> Any:
        """A precomputed kernel keeps only the columns of the training rows."""
        if hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.pairwise:
            return (self.X.iloc if hasattr(self.X, "iloc") else self.X)[np.ix_(rows, train)]
        return select(self.X, rows)

    def fit(self, estimator: Any, train: np.ndarray | None = None) -> Any:
        X, y, params = self.X, self.y, self.fit_params
        if train is not None:
            n_rows = count_rows(X)
            X, y = self.features(estimator, train, train), select(y, train)
            params = {
                k: select(v, train) if count_rows(v) == n_rows else v for k, v in params.items()
            }
        estimator.fit(*((X,) if y is None else (X, y)), **params)
        return estimator

    def scores(
        self, estimator: Any, fold: int, scorers: Scorers, sides: tuple[str, ...]
    ) -> dict[str, float]:
        train, test = self.split(fold)
        found: dict[str, float] = {}
        for side in sides:
            rows = test if side == "test" else train
            X, y = self.features(estimator, rows, train), select(self.y, rows)
            arguments = (estimator, X) if y is None else (estimator, X, y)
            for name, scorer in scorers.items():
                value = _weighted(scorer, arguments, select(self.score_weight, rows))
                named = value if isinstance(value, Mapping) else {name: value}
                found |= {f"{side}_{key}": float(score) for key, score in named.items()}
        return found


@dataclass(frozen=True, eq=False)
class PlainJob:
    estimator: Any
    data: PlainData
    scorers: Scorers
    sides: tuple[str, ...]
    keeps_estimators: bool
    config: dict[str, Any]


def run_plain(trials: list[Trial], job: PlainJob) -> list[Outcome]:
    with config_context(**job.config):
        return [_run_trial(trial, job) for trial in trials]


def configured(estimator: Any, params: Mapping[str, Any]) -> Any:
    """A parameter may itself be an estimator, so the parameters are cloned too."""
    copy = clone(estimator)
    return copy.set_params(**clone(dict(params), safe=False)) if params else copy


def _run_trial(trial: Trial, job: PlainJob) -> Outcome:
    start = time.perf_counter()
    try:
        estimator = configured(job.estimator, trial.params)
        job.data.fit(estimator, job.data.split(trial.fold)[0])
        fitted = time.perf_counter()
        scores = job.data.scores(estimator, trial.fold, job.scorers, job.sides)
    except Exception as error:
        return failed(trial, error, time.perf_counter() - start)
    times = (fitted - start, time.perf_counter() - fitted)
    kept = estimator if job.keeps_estimators else None
    return Outcome(trial.candidate, trial.fold, scores, *times, None, kept)


def _weighted(scorer: Callable[..., Any], arguments: tuple[Any, ...], weight: Any) -> Any:
    if weight is not None:
        try:
            return scorer(*arguments, sample_weight=weight)
        except TypeError as error:  # scikit-learn's scorers do not say whether they take weights
            if "sample_weight" not in str(error):
                raise
            warnings.warn(f"{scorer} takes no sample_weight, so it ignores it.", stacklevel=2)
    return scorer(*arguments)


def count_rows(values: Any) -> int | None:
    """None for what is not a sequence of rows."""
    if hasattr(values, "shape"):
        return values.shape[0] if values.shape else None
    return len(values) if isinstance(values, list | tuple) else None


def select(values: Any, rows: np.ndarray) -> Any:
    if values is None:
        return None
    if isinstance(values, list | tuple):
        return [values[row] for row in rows]
    is_table = hasattr(values, "iloc") or hasattr(values, "num_rows")
    return values.take(rows) if is_table else values[rows]
