"""What a fitted model says of rows, and the class that follows from it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

Outputs = Callable[[np.ndarray], np.ndarray]


def outputs_of(estimator: Any) -> Outputs:
    """A function from codes to probabilities, memberships, or one column of values."""
    model = estimator.model_
    if estimator._target == "numbers":
        return partial(_as_column, model.values)
    return model.probabilities if estimator._target == "classes" else model.memberships


def _as_column(values: Outputs, codes: np.ndarray) -> np.ndarray:
    return values(codes)[:, None]


def decide(probabilities: np.ndarray, threshold: tuple[int, float] | None) -> np.ndarray:
    """Each row's class, as a position in `classes_`."""
    if threshold is None:
        return probabilities.argmax(axis=1)
    positive, least = threshold
    return np.where(probabilities[:, positive] >= least, positive, 1 - positive)
