"""Classifiers and regressors."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin

from dfuzzy.base.estimator import Estimator, name_of
from dfuzzy.base.explainer import Explainer
from dfuzzy.base.explanation import Explanation
from dfuzzy.base.importance import by_source, made_up_rows, sensitivities
from dfuzzy.base.outputs import decide, outputs_of
from dfuzzy.base.parameters import Number, check_parameters
from dfuzzy.base.rule_statistics import plan_rule_statistics
from dfuzzy.blocks import Block, Pass, Plan, reuse, run
from dfuzzy.blocks.requests import CountRows
from dfuzzy.errors import InputError
from dfuzzy.metrics import EXACT_ROWS, ClassTally, NumberTally, Truth, positive_class
from dfuzzy.rules import RuleSet
from dfuzzy.tables.census import Target, check_labels
from dfuzzy.tables.labels import as_numbers, as_rows, class_codes
from dfuzzy.tables.schema import Schema
from dfuzzy.tables.survey import Survey


class Supervised(Estimator):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on a NumPy array, a DataFrame, a Dask array or a Dask DataFrame.

        `y` and `sample_weight` are matched to the rows by position, whatever their chunks.
        """
        self.require_target(y)
        return self.fit_rows(as_rows(X, y, sample_weight), name_of(y))

    def rules(self) -> RuleSet:
        """The model as IF-THEN rules, with real column names and in original units."""
        self._require_fitted()
        timestamps = dict.fromkeys(c.source for c in self.schema_.columns if c.source != c.name)
        return replace(self._rules(), timestamps=tuple(timestamps), schema=self.schema_)

    def _rules(self) -> RuleSet:
        raise NotImplementedError

    def explain(self, X: Any, *, label: Any = None) -> Explanation:
        """For each row, the rules that fired, how strongly, and what each added. Lazy on Dask.

        The score is about the row's predicted class, or about the class `label`.
        """
        return Explanation(Explainer(self, label), X)

    def rule_statistics(self, X: Any, y: Any = None, sample_weight: Any = None) -> pd.DataFrame:
        """Each rule's `coverage` of these rows, from one pass.

        With classes in `y`, also the `class` that it speaks for, its `precision` and its `lift`;
        with numbers, the `mean_target`. Rows count by the strength with which the rule fires.
        """
        return run(plan_rule_statistics(Explainer(self)), self.rows_to_judge(X, y, sample_weight))

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of what moves the predictions of made-up rows. It needs no data."""
        inputs = self.rules().inputs
        sizes = sensitivities(outputs_of(self), made_up_rows(self.schema_, inputs))
        return by_source(self.schema_, sizes)


class Classifier(ClassifierMixin, Supervised):
    """`model_` must have `probabilities(codes)`, giving shape (n_rows, n_classes).

    `threshold_`, for two classes, is (position of the positive class, probability from which it
    is predicted). Without it the likeliest class is predicted.
    """

    _target: ClassVar[Target] = "classes"
    default_metric: ClassVar[str] = "accuracy"

    class_weight: Any
    threshold_: tuple[int, float] | None = None

    @property
    def classes_(self) -> np.ndarray:
        return self.training_.classes

    def check_parameters(self) -> None:
        super().check_parameters()
        check_parameters(self, {"class_weight": (None, "balanced", dict)} | self._allowed)

    def _class_factors(self, survey: Survey) -> np.ndarray:
        """What `class_weight` multiplies each class's row weights by."""
        totals = survey.census.class_weights
        if self.class_weight == "balanced":
            return totals.sum() / (len(totals) * totals)
        factors = np.ones(len(totals))
        if isinstance(self.class_weight, dict):
            labels = np.array(list(self.class_weight), dtype=object)
            codes = class_codes(labels, survey.classes)
            # A fold may lack a class; a weight is a mistake only if a class then goes without one.
            if (codes < 0).any() and (codes >= 0).sum() < len(totals):
                raise InputError(
                    f"class_weight names {labels[codes < 0][0]!r}, which is not one of the "
                    f"classes {survey.classes.tolist()}."
                )
            for code, factor in zip(codes, self.class_weight.values(), strict=True):
                if not Number(0, above=True).admits(factor):
                    raise InputError(f"Class weights must be positive numbers, not {factor!r}.")
                if code >= 0:
                    factors[code] = factor
        return factors

    def predict_proba(self, X: Any) -> Any:
        """Each class's probability, in the order of `classes_`. Lazy if X is on Dask."""
        return self._map(_probabilities, X)

    def predict(self, X: Any) -> Any:
        """Each row's class. Lazy if X is on Dask."""
        self._require_fitted()
        return self._map(_labels, X, self.classes_, self.threshold_)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Weighted accuracy, computed blockwise."""
        return self._score(X, y, sample_weight)

    def _tally(self, metrics: tuple[str, ...], positive: Any) -> Plan[ClassTally]:
        state = (self.schema_, self.model_, self.classes_, self.threshold_)
        positive = self.choose_positive(positive, metrics)
        exact = (yield from CountRows()) <= EXACT_ROWS
        return (yield from Pass(_score_classes, *state, metrics, positive, exact))

    def choose_positive(self, positive: Any = None, metrics: tuple[str, ...] = ()) -> Any:
        """The class that the metrics are about: by default the threshold's, if there is one."""
        if positive is None and self.threshold_ is not None:
            return self.classes_.tolist()[self.threshold_[0]]
        return positive_class(self.classes_, positive, metrics, self.training_.class_rows)

    def rules(self) -> RuleSet:
        rules = super().rules()
        if self.threshold_ is None:
            return rules
        positive, threshold = self.threshold_
        return replace(rules, threshold=(self.classes_.tolist()[positive], threshold))


class Regressor(RegressorMixin, Supervised):
    """`model_` must have `values(codes)`, giving shape (n_rows,)."""

    _target: ClassVar[Target] = "numbers"
    default_metric: ClassVar[str] = "r2"

    def predict(self, X: Any) -> Any:
        """Each row's value. Lazy if X is on Dask."""
        return self._map(_values, X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Weighted R², computed blockwise."""
        return self._score(X, y, sample_weight)

    def _tally(self, metrics: tuple[str, ...], positive: Any) -> Plan[NumberTally]:
        return iter(Pass(_score_numbers, self.schema_, self.model_, metrics))


def has_rules(model: Any) -> bool:
    return isinstance(model, Classifier | Regressor) and not model.takes_bags


def _probabilities(model: Any, codes: np.ndarray) -> np.ndarray:
    return model.probabilities(codes)


def _labels(
    model: Any, codes: np.ndarray, classes: np.ndarray, threshold: tuple[int, float] | None
) -> np.ndarray:
    return classes[decide(model.probabilities(codes), threshold)]


def _values(model: Any, codes: np.ndarray) -> np.ndarray:
    return model.values(codes)


def _score_classes(
    block: Block,
    schema: Schema,
    model: Any,
    classes: np.ndarray,
    threshold: tuple[int, float] | None,
    metrics: tuple[str, ...],
    positive: Any,
    exact: bool,
) -> ClassTally:
    truth = reuse(_truth, block, classes, exact)
    probabilities = model.probabilities(reuse(Schema.read, schema, block.X))
    return truth.tally(metrics, probabilities, decide(probabilities, threshold), positive)


def _truth(block: Block, classes: np.ndarray, exact: bool) -> Truth:
    check_labels(block, "classes")
    return Truth.of(block.y, classes, block.weight, exact)


def _score_numbers(
    block: Block, schema: Schema, model: Any, metrics: tuple[str, ...]
) -> NumberTally:
    check_labels(block, "numbers")
    predicted = model.values(reuse(Schema.read, schema, block.X))
    return NumberTally.of(metrics, as_numbers(block.y), predicted, block.weight)
