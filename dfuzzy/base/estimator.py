"""The base of every estimator."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from dfuzzy.base.parameters import Whole, check_parameters, draw_seed
from dfuzzy.blocks import (
    Block,
    Call,
    Pass,
    Peek,
    Plan,
    Rows,
    Stage,
    as_chunked,
    is_lazy,
    map_rows,
    run,
)
from dfuzzy.errors import DataWarning, InputError
from dfuzzy.metrics import check_metrics
from dfuzzy.metrics.scorers import NO_WEIGHT
from dfuzzy.tables.census import Census, Target
from dfuzzy.tables.labels import as_rows
from dfuzzy.tables.schema import Schema
from dfuzzy.tables.survey import Survey, as_fingerprint, hash_block, survey_rows
from dfuzzy.tables.table import as_matrix


@dataclass(frozen=True, eq=False)
class TrainingSummary:
    """What a model was trained on. Without classes, all rows count as one class."""

    n_rows: int
    classes: np.ndarray
    class_rows: np.ndarray
    class_weights: np.ndarray
    fingerprint: str
    seed: int
    target_name: str | None = None
    bag_name: str | None = None


class Estimator(BaseEstimator):
    """A subclass stores its parameters, lists their `_allowed` values, and writes `_learn`.

    A fit leaves `schema_`, `training_` and `model_`, three frozen dataclasses. They are all that
    prediction, printing and saving need; annotate `model_` with its type for `dfuzzy.save`.
    """

    _target: ClassVar[Target] = "none"
    _allowed: ClassVar[dict[str, tuple[Any, ...]]] = {}
    _sample_rows: ClassVar[int] = 20_000
    default_metric: ClassVar[str]
    takes_bags: ClassVar[bool] = False

    random_state: Any
    schema_: Schema
    training_: TrainingSummary
    model_: Any

    def _learn(self, survey: Survey) -> Plan[Any]:
        """The algorithm: a plan that returns `model_`."""
        raise NotImplementedError

    def check_parameters(self) -> None:
        """Refuse unusable parameters, without looking at any data."""
        seeds = (Whole(0, 2**32 - 1), None, np.random.RandomState)
        check_parameters(self, {"random_state": seeds, **self._allowed})

    def require_target(self, y: Any) -> None:
        if y is None and self._target != "none":
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )

    def plan_fit(self, target_name: str | None = None) -> Plan[Self]:
        """The fit as a plan, so that a search can run many of them in shared passes."""
        self.check_parameters()
        seed = yield from Call(draw_seed, self.random_state)
        survey = yield from Stage(survey_rows, self._target, self._sample_rows, seed)
        model = yield from self._learn(survey)
        return self._keep_fit(model, survey, survey.census, target_name)

    def _keep_fit(self, model: Any, survey: Survey, units: Census, target_name: str | None) -> Self:
        """`units` counts what has the labels: rows, or bags."""
        self.model_, self.schema_ = model, survey.schema
        counts = (survey.n_rows, units.classes, units.class_rows, units.class_weights)
        self.training_ = TrainingSummary(*counts, survey.fingerprint, survey.seed, target_name)
        self.__dict__.pop("threshold_", None)  # it was chosen for the earlier fit
        return self

    def fit_rows(self, rows: Rows, target_name: str | None = None) -> Self:
        """Fit on rows that are already lined up, such as a `Dataset`'s."""
        run(self.plan_fit(target_name), rows)
        self.warn_of_training_data()
        return self

    def warn_of_training_data(self) -> None:
        """Point out what deserves a look, such as an id column. Plans leave it to the caller."""
        for column in self.schema_.columns:
            if column.looks_like_id:
                fate = "It is ignored" if column.categories == () else "Drop it, if it is one"
                message = f"Column {column.name!r} looks like an id: no two rows agree. {fate}."
                warnings.warn(message, DataWarning, stacklevel=4)

    def _tally(self, metrics: tuple[str, ...], positive: Any) -> Plan[Any]:
        """A plan that returns the tally of the rows, or `None` if none has weight."""
        raise NotImplementedError

    def check_metrics(self, metrics: str | Iterable[str] = "score") -> tuple[str, ...]:
        """Refuse metrics that cannot score this model. "score" becomes `default_metric`."""
        names = [metrics] if isinstance(metrics, str) else metrics
        own = (self.default_metric if name == "score" else name for name in names)
        return check_metrics(own, self._target)

    def plan_tally(self, metrics: str | Iterable[str] = "score", positive: Any = None) -> Plan[Any]:
        """One pass that sums what the metrics need; see `dfuzzy.metrics`."""
        self._require_fitted()
        if self._target != "none" and "y" not in (yield from Peek()).fields:
            raise InputError("Scoring needs the true targets, but y is None.")
        tally = yield from self._tally(self.check_metrics(metrics), positive)
        if tally is None:
            raise InputError(NO_WEIGHT)
        return tally

    def plan_scores(
        self, metrics: str | Iterable[str] = "score", positive: Any = None
    ) -> Plan[dict[str, float]]:
        """Each metric's value, from one pass. Greater is always better."""
        asked = [metrics] if isinstance(metrics, str) else list(metrics)
        names = self.check_metrics(asked)
        scores = (yield from self.plan_tally(names, positive)).scores(names)
        return {key: scores[name] for key, name in zip(asked, names, strict=True)}

    def plan_is_training_data(self) -> Plan[bool]:
        """Whether these are the training rows, in any order and with any further columns."""
        hash_sum = yield from Pass(_recognise_rows, self.schema_)
        return as_fingerprint(hash_sum or 0) == self.training_.fingerprint

    def rows_to_judge(
        self, X: Any, y: Any = None, sample_weight: Any = None, bags: Any = None
    ) -> Rows:
        """Line up rows for the fitted model's plans."""
        self._require_fitted()
        if bags is not None:
            raise InputError(f"{type(self).__name__} predicts single rows. Leave out bags.")
        schema = self.schema_
        if schema.names != schema.sources:  # timestamps, which are read as in `predict`
            X = as_chunked(X).map(schema.adapt) if is_lazy(X) else schema.adapt(X)
        return as_rows(X, None if self._target == "none" else y, sample_weight)

    def tally(
        self,
        X: Any,
        y: Any = None,
        metrics: str | Iterable[str] = "score",
        sample_weight: Any = None,
        *,
        positive: Any = None,
        bags: Any = None,
    ) -> Any:
        """Read the rows once. The result has `scores(metrics)` and `baseline(metrics)`."""
        return run(
            self.plan_tally(metrics, positive), self.rows_to_judge(X, y, sample_weight, bags)
        )

    def _score(self, X: Any, y: Any, sample_weight: Any, bags: Any = None) -> float:
        name = self.default_metric
        return self.tally(X, y, name, sample_weight, bags=bags).scores([name])[name]

    def _map(self, function: Callable[..., Any], X: Any, *args: Any) -> Any:
        """Apply `function(model_, codes, *args)` to the rows of X; lazily if X is on Dask."""
        self._require_fitted()
        X = X if is_lazy(X) else as_matrix(X)
        return map_rows(_on_codes, X, self.schema_, function, self.model_, args)

    def _require_fitted(self) -> None:
        if "training_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    @property
    def n_features_in_(self) -> int:
        return len(self.schema_.sources)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self.schema_.named:
            raise AttributeError("The model was fitted on columns without names.")
        return np.array(self.schema_.sources, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags


def name_of(y: Any) -> str | None:
    """A Series' name. That of a Dask array is only a key."""
    name = getattr(y, "name", None) if hasattr(y, "index") else None
    return None if name is None else str(name)


def _recognise_rows(block: Block, schema: Schema) -> int:
    table = replace(schema.select(block.X), names=schema.names)
    return hash_block(replace(block, fields={**block.fields, "X": table}))


def _on_codes(
    X: Any, schema: Schema, function: Callable[..., Any], model: Any, args: tuple[Any, ...]
) -> Any:
    return function(model, schema.read(X), *args)
