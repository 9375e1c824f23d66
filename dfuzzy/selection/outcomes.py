"""One fit of a search, and what came of it."""

import pickle
from typing import Any, NamedTuple

import cloudpickle


class Trial(NamedTuple):
    candidate: int
    fold: int
    params: dict[str, Any]


class Outcome(NamedTuple):
    """`scores` has keys like "test_accuracy", and is empty if there is an error."""

    candidate: int
    fold: int
    scores: dict[str, float]
    fit_time: float
    score_time: float
    error: Exception | None = None
    estimator: Any = None


def failed(trial: Trial, error: Exception, fit_time: float = 0.0) -> Outcome:
    """An error that cannot travel between processes is replaced by its text."""
    try:
        pickle.loads(cloudpickle.dumps(error))
    except Exception:
        error = RuntimeError(f"{type(error).__name__}: {error}")
    return Outcome(trial.candidate, trial.fold, {}, fit_time, 0.0, error)


def all_failed(trials: list[Trial], error: Exception) -> list[Outcome]:
    return [failed(trial, error) for trial in trials]
