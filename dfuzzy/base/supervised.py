"""Classifiers and regressors."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from dfuzzy.base.estimator import Estimator
from dfuzzy.base.parameters import Number, check_parameters
from dfuzzy.blocks import Block, Pass, reuse, run
from dfuzzy.errors import InputError
from dfuzzy.rules import RuleSet
from dfuzzy.tables.census import Target, check_labels
from dfuzzy.tables.labels import as_numbers, as_rows, class_codes
from dfuzzy.tables.schema import Schema
from dfuzzy.tables.survey import Survey, block_classes


class Supervised(Estimator):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on a NumPy array, a DataFrame, a Dask array or a Dask DataFrame.

        `y` and `sample_weight` are matched to the rows by position, whatever their chunks.
        """
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        name = getattr(y, "name", None) if hasattr(y, "index") else None
        return self.fit_rows(as_rows(X, y, sample_weight), None if name is None else str(name))

    def rules(self) -> RuleSet:
        """The model as IF-THEN rules, with real column names and in original units."""
        self._require_fitted()
        return self._rules()

    def _rules(self) -> RuleSet:
        raise NotImplementedError


class Classifier(ClassifierMixin, Supervised):
    """`model_` must have `probabilities(codes)`, giving shape (n_rows, n_classes).

    `threshold_`, for two classes, is (position of the positive class, probability from which it
    is predicted). Without it the likeliest class is predicted.
    """

    _target: ClassVar[Target] = "classes"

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
        self._require_fitted()
        step = Pass(_count_hits, self.schema_, self.model_, self.classes_, self.threshold_)
        hits, total = run(iter(step), as_rows(X, y, sample_weight))
        return float(hits / total)

    def rules(self) -> RuleSet:
        rules = super().rules()
        if self.threshold_ is None:
            return rules
        positive, threshold = self.threshold_
        return replace(rules, threshold=(self.classes_.tolist()[positive], threshold))


class Regressor(RegressorMixin, Supervised):
    """`model_` must have `values(codes)`, giving shape (n_rows,)."""

    _target: ClassVar[Target] = "numbers"

    def predict(self, X: Any) -> Any:
        """Each row's value. Lazy if X is on Dask."""
        return self._map(_values, X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Weighted R², computed blockwise."""
        self._require_fitted()
        step = Pass(_sum_errors, self.schema_, self.model_)
        errors, total, first, second = run(iter(step), as_rows(X, y, sample_weight))
        return float(1 - errors / (second - first**2 / total))


def decide(probabilities: np.ndarray, threshold: tuple[int, float] | None) -> np.ndarray:
    """Each row's class, as a position in `classes_`."""
    if threshold is None:
        return probabilities.argmax(axis=1)
    positive, least = threshold
    return np.where(probabilities[:, positive] >= least, positive, 1 - positive)


def _probabilities(model: Any, codes: np.ndarray) -> np.ndarray:
    return model.probabilities(codes)


def _labels(
    model: Any, codes: np.ndarray, classes: np.ndarray, threshold: tuple[int, float] | None
) -> np.ndarray:
    return classes[decide(model.probabilities(codes), threshold)]


def _values(model: Any, codes: np.ndarray) -> np.ndarray:
    return model.values(codes)


def _count_hits(
    block: Block,
    schema: Schema,
    model: Any,
    classes: np.ndarray,
    threshold: tuple[int, float] | None,
) -> tuple[float, float]:
    check_labels(block, "classes")
    predicted = decide(model.probabilities(reuse(Schema.read, schema, block.X)), threshold)
    return block.weight @ (predicted == block_classes(block, classes)), block.weight.sum()


def _sum_errors(block: Block, schema: Schema, model: Any) -> tuple[float, ...]:
    check_labels(block, "numbers")
    y, weight = as_numbers(block.y), block.weight
    errors = (model.values(schema.read(block.X)) - y) ** 2
    return weight @ errors, weight.sum(), weight @ y, weight @ y**2
