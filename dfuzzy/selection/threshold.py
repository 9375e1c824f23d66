"""A decision threshold for two classes, chosen on held-out rows."""

import warnings
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from sklearn.base import clone

from dfuzzy.base import Classifier, Number
from dfuzzy.blocks import Plan, Rows, Together, Within, run
from dfuzzy.errors import DataWarning, InputError, suggest
from dfuzzy.folds import Fold, Shuffled
from dfuzzy.metrics import FINE_RANKING, ClassTally, Ranking
from dfuzzy.metrics.counts import COUNT_METRICS, count_metric
from dfuzzy.selection.inputs import Inputs, for_own_estimator
from dfuzzy.selection.positive import settle_positive


@dataclass(frozen=True, eq=False)
class Threshold:
    """Predict `positive` from probability `value` up.

    `confusion` is what that gives on the rows that chose it, with the positive class last. Its
    scores are therefore slightly optimistic.
    """

    positive: Any
    value: float
    confusion: np.ndarray

    @property
    def alert_rate(self) -> float:
        return float(self.confusion[:, 1].sum() / self.confusion.sum())

    def scores(self, metrics: Iterable[str]) -> dict[str, float]:
        """Those of the metrics that a threshold changes."""
        names = [name for name in metrics if name in COUNT_METRICS]
        return {name: float(count_metric(name, self.confusion, 1)) for name in names}

    def apply(self, model: Classifier) -> None:
        """Make a fitted model predict, score, print and save with this threshold."""
        _require_two_classes(len(model.classes_))
        model.threshold_ = (model.classes_.tolist().index(self.positive), self.value)


@dataclass(frozen=True)
class ThresholdGoal:
    """What a threshold should achieve; see `tune_threshold`. Give exactly one."""

    metric: str | None = None
    cost_ratio: float | None = None
    alert_rate: float | None = None

    def __post_init__(self) -> None:
        if sum(value is not None for value in vars(self).values()) != 1:
            raise InputError("Give exactly one of a metric, a cost ratio and an alert rate.")
        if self.metric is not None and self.metric not in COUNT_METRICS:
            raise InputError(
                f"A threshold cannot be chosen by {self.metric!r}."
                f"{suggest(str(self.metric), COUNT_METRICS)} Use a metric of predicted classes, "
                "such as f1, g_mean or balanced_accuracy."
            )
        is_positive = Number(0, above=True).admits
        if self.cost_ratio is not None and not is_positive(self.cost_ratio):
            raise InputError(f"The cost ratio must be above 0, not {self.cost_ratio!r}.")
        if self.alert_rate is not None and not (
            is_positive(self.alert_rate) and self.alert_rate < 1
        ):
            raise InputError(f"The alert rate must be between 0 and 1, not {self.alert_rate!r}.")

    def choose(self, tally: ClassTally) -> Threshold:
        """The best threshold for held-out rows, which were tallied for `FINE_RANKING`."""
        _require_two_classes(len(tally.labels))
        if not tally.confusion.sum(axis=1).all():
            raise InputError("The held-out rows have only one class. Hold out more rows.")
        values, confusions = _candidates(tally.ranking)
        merits = self._merits(confusions / confusions[0].sum())
        tied = np.flatnonzero(merits >= merits.max() - 1e-12)
        best = tied[np.abs(values[tied] - 0.5).argmin()]
        if best in (0, len(values) - 1):
            rows = "every" if best else "no"
            message = f"The best threshold calls {rows} held-out row {tally.positive!r}."
            warnings.warn(message, DataWarning, stacklevel=2)
        return Threshold(tally.positive, float(values[best]), confusions[best].copy())

    def _merits(self, shares: np.ndarray) -> np.ndarray:
        if self.metric is not None:
            return count_metric(self.metric, shares, 1)
        if self.cost_ratio is not None:
            return -(self.cost_ratio * shares[:, 1, 0] + shares[:, 0, 1]) / min(self.cost_ratio, 1)
        rates = shares[:, :, 1].sum(axis=1)
        return np.where(rates - 1e-12 <= self.alert_rate, rates, -1)


def _candidates(ranking: Ranking) -> tuple[np.ndarray, np.ndarray]:
    """Thresholds halfway between neighbouring scores, from no alerts to all, with their results."""
    _, hits, alarms, misses, quiet = ranking.cuts()
    confusions = np.stack([quiet, alarms, misses, hits], axis=1)
    confusions = np.vstack([[alarms[-1], 0, hits[-1], 0], confusions]).reshape(-1, 2, 2)
    above, below = np.append(1.0, ranking.lowest[:-1]), ranking.highest
    halfway = np.maximum((above + below) / 2, np.nextafter(below, 2))
    return np.append(halfway, 0.0), confusions


def _require_two_classes(n_classes: int) -> None:
    if n_classes != 2:
        raise InputError(f"A decision threshold needs two classes, and there are {n_classes}.")


def tune_threshold(
    estimator: Classifier,
    X: Any,
    y: Any,
    *,
    metric: str | None = None,
    cost_ratio: float | None = None,
    alert_rate: float | None = None,
    positive: Any = None,
    cv: Any = 5,
    sample_weight: Any = None,
    **ids: Any,
) -> Classifier:
    """Return a fitted copy of a two-class estimator, with a threshold chosen on held-out rows.

    Parameters
    ----------
    metric : str
        Maximise this metric of predicted classes, such as "f1".
    cost_ratio : float
        Or minimise the cost, if a missed positive costs as much as this many false alarms.
    alert_rate : float
        Or call as many rows positive as this share allows.
    positive : label, optional
        By default 1 or "yes" if that is a class, and else the rarer class.
    cv : int, folds as for `cross_validate`, or "prefit"
        The folds' held-out rows are pooled, and the copy is fitted on all rows in the same passes.
        A number gives shuffled folds. With "prefit" the estimator stays as it was fitted, and X
        must be other rows.
    **ids
        `groups`, `times` or `bags`, which the folds respect.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from dfuzzy import TSKClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = tune_threshold(TSKClassifier(2, random_state=0), X, y, cost_ratio=20, positive=0)
    >>> model.threshold_[1] < 0.5
    True
    """
    goal = ThresholdGoal(metric, cost_ratio, alert_rate)
    if not isinstance(estimator, Classifier):
        raise InputError(
            f"tune_threshold takes dfuzzy's classifiers, not a {type(estimator).__name__}. "
            "For others, use scikit-learn's TunedThresholdClassifierCV."
        )
    if y is None:
        raise InputError("tune_threshold needs the rows' classes, but y is None.")
    if unknown := ids.keys() - {"groups", "times", "bags"}:
        raise TypeError(f"tune_threshold() got an unexpected keyword argument {unknown.pop()!r}")
    if isinstance(cv, str) and cv == "prefit":
        rows = estimator.rows_to_judge(X, y, sample_weight, ids.get("bags"))
        model, tally = copy(estimator), _tally_new_rows(estimator, rows, positive)
    else:
        estimator.check_parameters()
        cv, params = Shuffled(cv) if isinstance(cv, int) else cv, {"sample_weight": sample_weight}
        inputs = for_own_estimator(estimator, X, y, params | ids, cv, calls=False, weighs=True)
        model, tally = _tally_folds(estimator, inputs, positive)
    goal.choose(tally).apply(model)
    return model


def _tally_new_rows(model: Classifier, rows: Rows, positive: Any) -> ClassTally:
    _require_two_classes(len(model.classes_))
    plans: list[Plan[Any]] = [
        model.plan_tally(FINE_RANKING, positive),
        model.plan_is_training_data(),
    ]
    tally, is_training_data = run(iter(Together(plans)), rows)
    if is_training_data:
        raise InputError(
            "These are the rows that the model was trained on. Give other rows, or leave out "
            'cv="prefit" to choose the threshold by cross-validation.'
        )
    return tally


def _tally_folds(
    estimator: Classifier, inputs: Inputs, positive: Any
) -> tuple[Classifier, ClassTally]:
    assert inputs.rows is not None
    classes, positive = settle_positive(inputs.rows, positive, estimator=estimator)
    _require_two_classes(len(classes))
    plans: list[Plan[Any]] = [clone(estimator).plan_fit(inputs.target_name)]
    plans += [_plan_fold(clone(estimator), fold, positive) for fold in inputs.folds]
    model, *tallies = run(iter(Together(plans)), inputs.rows)
    return model, reduce(add, tallies)


def _plan_fold(model: Classifier, fold: Fold, positive: Any) -> Plan[ClassTally]:
    yield from Within(fold.train, model.plan_fit())
    return (yield from Within(fold.test, model.plan_tally(FINE_RANKING, positive)))
