"""Metrics of a confusion matrix. Each also takes a stack of matrices, one for each threshold."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np


class Margins(NamedTuple):
    """For each class, on the last axis: the weight that is right, that has it, that is given it."""

    right: np.ndarray
    actual: np.ndarray
    predicted: np.ndarray

    @classmethod
    def of(cls, confusion: np.ndarray) -> "Margins":
        return cls(confusion.diagonal(0, -2, -1), confusion.sum(-1), confusion.sum(-2))


def _ratio(top: Any, bottom: Any) -> Any:
    """Zero where nothing was counted, as in scikit-learn."""
    return top / np.where(bottom > 0, bottom, np.inf)


def _precision(m: Margins) -> Any:
    return _ratio(m.right, m.predicted)


def _recall(m: Margins) -> Any:
    return _ratio(m.right, m.actual)


def _f1(m: Margins) -> Any:
    return _ratio(2 * m.right, m.actual + m.predicted)


def _jaccard(m: Margins) -> Any:
    return _ratio(m.right, m.actual + m.predicted - m.right)


def _accuracy(m: Margins) -> Any:
    return m.right.sum(-1) / m.actual.sum(-1)


def _balanced_accuracy(m: Margins) -> Any:
    return _recall(m).sum(-1) / (m.actual > 0).sum(-1)


def _g_mean(m: Margins) -> Any:
    present = m.actual > 0
    roots = _recall(m) ** (1 / present.sum(-1, keepdims=True))
    return np.where(present, roots, 1).prod(-1)


def _matthews(m: Margins) -> Any:
    actual, predicted = (x / x.sum(-1, keepdims=True) for x in (m.actual, m.predicted))
    spread = (1 - (actual**2).sum(-1)) * (1 - (predicted**2).sum(-1))
    return _ratio(_accuracy(m) - (actual * predicted).sum(-1), np.sqrt(np.maximum(spread, 0)))


def _macro(metric: Callable[[Margins], Any], m: Margins) -> Any:
    return metric(m).sum(-1) / (m.actual + m.predicted > 0).sum(-1)


def _weighted(metric: Callable[[Margins], Any], m: Margins) -> Any:
    return (metric(m) * m.actual).sum(-1) / m.actual.sum(-1)


def _micro(metric: Callable[[Margins], Any], m: Margins) -> Any:
    return metric(Margins(*(x.sum(-1) for x in m)))


OF_ONE_CLASS = {"precision": _precision, "recall": _recall, "f1": _f1, "jaccard": _jaccard}
OF_ALL_CLASSES: dict[str, Callable[[Margins], Any]] = {
    "accuracy": _accuracy,
    "balanced_accuracy": _balanced_accuracy,
    "g_mean": _g_mean,
    "matthews_corrcoef": _matthews,
    **{
        f"{name}_{kind}": partial(average, metric)
        for name, metric in OF_ONE_CLASS.items()
        for kind, average in (("macro", _macro), ("weighted", _weighted), ("micro", _micro))
    },
}
COUNT_METRICS = (*OF_ALL_CLASSES, *OF_ONE_CLASS)


def count_metric(name: str, confusion: np.ndarray, positive: int | None) -> Any:
    """The metric of matrices of shape (..., actual class, predicted class)."""
    margins = Margins.of(confusion)
    if name in OF_ONE_CLASS:
        return OF_ONE_CLASS[name](margins)[..., positive]
    return OF_ALL_CLASSES[name](margins)
