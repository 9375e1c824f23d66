"""The same metrics for any scikit-learn estimator, on rows in memory."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from dfuzzy.errors import InputError
from dfuzzy.metrics.classes import CLASS_METRICS, RANKING_METRICS, Truth, positive_class
from dfuzzy.metrics.counts import COUNT_METRICS
from dfuzzy.metrics.names import check_metrics
from dfuzzy.metrics.numbers import NumberTally
from dfuzzy.tables.labels import as_labels, as_numbers, as_weights, class_codes

NO_WEIGHT = "Every row has weight zero. Give at least one row a positive weight."


def tally_estimator(
    estimator: Any,
    X: Any,
    y: Any,
    metrics: str | Iterable[str],
    sample_weight: Any = None,
    positive: Any = None,
) -> Any:
    """Tally a fitted classifier's or regressor's predictions, through its public methods."""
    names = check_metrics(metrics)
    check_metrics(names, "classes" if hasattr(estimator, "classes_") else "numbers")
    y = as_labels(y)
    weight = np.ones(len(y)) if sample_weight is None else as_weights(sample_weight)
    if not (rows := weight > 0).any():
        raise InputError(NO_WEIGHT)
    predicted = np.asarray(estimator.predict(X))[rows]
    if names[0] not in CLASS_METRICS:
        return NumberTally.of(names, as_numbers(y[rows]), as_numbers(predicted), weight[rows])
    classes = np.asarray(estimator.classes_)
    scored = [name for name in names if name not in COUNT_METRICS]
    probabilities = _class_scores(estimator, X, scored)[rows] if scored else None
    codes = class_codes(as_labels(predicted), classes)
    truth = Truth.of(y[rows], classes, weight[rows])
    return truth.tally(names, probabilities, codes, positive_class(classes, positive, names))


def _class_scores(estimator: Any, X: Any, metrics: list[str]) -> np.ndarray:
    if hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict_proba(X))
    for name in metrics:
        ranks = name in RANKING_METRICS or name.startswith("roc_auc")
        if not (ranks and hasattr(estimator, "decision_function")):
            raise InputError(f"{name} needs probabilities, which {type(estimator).__name__} lacks.")
    margins = np.asarray(estimator.decision_function(X))
    return np.column_stack([-margins, margins]) if margins.ndim == 1 else margins


@dataclass(frozen=True)
class Scorer:
    """A metric as a `scoring` callable for scikit-learn's own tools.

    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = [[0], [1], [2]], ["no", "no", "yes"]
    >>> Scorer("recall", positive="no")(DummyClassifier().fit(X, y), X, y)
    1.0
    """

    metric: str
    positive: Any = None

    def __post_init__(self) -> None:
        check_metrics(self.metric)

    def __call__(self, estimator: Any, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        if hasattr(estimator, "plan_tally"):
            tally = estimator.tally(X, y, self.metric, sample_weight, positive=self.positive)
        else:
            tally = tally_estimator(estimator, X, y, self.metric, sample_weight, self.positive)
        return tally.scores([self.metric])[self.metric]
