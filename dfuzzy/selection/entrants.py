"""An estimator in a study: how it is tuned, fitted, scored and measured on one fold."""

import json
import pickle
import time
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.validation import has_fit_parameter

from dfuzzy.base.parameters import check_parameter_names
from dfuzzy.blocks import Rows, run
from dfuzzy.errors import InputError
from dfuzzy.folds import Shuffled
from dfuzzy.metrics import tally_estimator
from dfuzzy.selection.identity import digest
from dfuzzy.selection.inputs import load_whole, shares_work
from dfuzzy.selection.search import GridSearchCV, RandomizedSearchCV
from dfuzzy.selection.study_file import check_name
from dfuzzy.tables.survey import MAX_CATEGORIES

_STEP = "model"


class _Prepared(Pipeline):
    """Takes weights as a plain estimator does."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        weights = {} if sample_weight is None else {f"{_STEP}__sample_weight": sample_weight}
        return super().fit(X, y, **weights)


@dataclass(frozen=True, eq=False)
class Entrant:
    """An estimator, and the grid that tunes it within each training fold.

    `n_iter` tries only so many of the grid's candidates. An estimator from another library gets
    its gaps filled and its categories as indicators; `scale` standardises its numbers too.
    """

    name: str
    estimator: Any
    grid: dict[str, list[Any]] | None = None
    n_iter: int | None = None
    scale: bool = False

    def __post_init__(self) -> None:
        check_name(self.name)
        if not (is_classifier(self.estimator) or is_regressor(self.estimator)):
            raise InputError(f"{self.name} is neither a classifier nor a regressor.")
        if self.n_iter is not None and not (self.grid and self.n_iter >= 1):
            raise InputError(f"n_iter of {self.name} must be 1 or more, and needs a grid.")
        check_parameter_names(self.name, self.estimator, self.grid or {})
        for name, values in (self.grid or {}).items():
            if not isinstance(values, list | tuple | np.ndarray) or not len(values):
                raise InputError(f"The grid of {self.name} needs a list of values for {name}.")
        if self.is_own:
            self.estimator.check_parameters()

    @property
    def is_own(self) -> bool:
        return shares_work(self.estimator)

    def key(self, seed: int, inner_folds: int) -> str:
        """Changes with anything that changes the scores."""
        tuning = (self.grid, self.n_iter, inner_folds) if self.grid else None
        return "e" + digest([self.estimator, tuning, self.scale, seed])[:12]

    def trial(
        self,
        train: Rows,
        test: Rows,
        metrics: tuple[str, ...],
        positive: Any,
        inner: Shuffled,
    ) -> dict[str, Any]:
        """Tune, fit and score. The time of the fit includes the tuning."""
        start = time.perf_counter()
        model, chosen = self._seeded(inner.random_state), {}
        if self.grid:
            chosen = self._tune(model, train, metrics[0], positive, inner)
        model = self._fit(model.set_params(**chosen), train)
        fitted = time.perf_counter()
        scores = self._score(model, test, metrics, positive)
        has_rules = self.is_own and not model.takes_bags
        return scores | {
            "fit_seconds": round(fitted - start, 5),
            "score_seconds": round(time.perf_counter() - fitted, 5),
            "n_rules": len(model.rules()) if has_rules else None,
            "model_bytes": len(pickle.dumps(model if self.is_own else model[-1])),
            "params": json.dumps(chosen, default=_as_json) if chosen else None,
        }

    def _seeded(self, seed: int) -> Any:
        model = clone(self.estimator)
        unset = [
            name
            for name, value in model.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        return model.set_params(**dict.fromkeys(unset, seed))

    def _prepared(self, model: Any) -> Pipeline:
        filling = SimpleImputer(strategy="median", keep_empty_features=True)
        numbers = make_pipeline(filling, StandardScaler()) if self.scale else filling
        indicators = OneHotEncoder(
            handle_unknown="ignore", sparse_output=False, max_categories=MAX_CATEGORIES
        )
        categories = ("categories", indicators, _category_columns)
        columns = ColumnTransformer([categories], remainder=numbers)
        return _Prepared([("columns", columns), (_STEP, model)])

    def _tune(
        self, model: Any, train: Rows, metric: str, positive: Any, inner: Shuffled
    ) -> dict[str, Any]:
        prefix = "" if self.is_own else f"{_STEP}__"
        model = model if self.is_own else self._prepared(model)
        grid = {prefix + name: list(values) for name, values in (self.grid or {}).items()}
        options = {"scoring": metric, "positive": positive, "cv": inner, "refit": False}
        if self.n_iter:
            options |= {"n_iter": self.n_iter, "random_state": inner.random_state}
        search = (RandomizedSearchCV if self.n_iter else GridSearchCV)(model, grid, **options)
        best = search.fit_rows(train).best_params_
        return {name.removeprefix(prefix): clone(v, safe=False) for name, v in best.items()}

    def _fit(self, model: Any, train: Rows) -> Any:
        if self.is_own:
            return model.fit_rows(train)
        return self._prepared(model).fit(*_in_memory(train))

    def _score(
        self, model: Any, test: Rows, metrics: tuple[str, ...], positive: Any
    ) -> dict[str, Any]:
        if self.is_own:
            return run(model.plan_scores(metrics, positive), test)
        X, y, weight = _in_memory(test)
        return tally_estimator(model, X, y, metrics, weight, positive).scores(metrics)

    def check_can_learn(self, dataset: str, rows: Rows) -> None:
        has_bags = "bags" in rows.like.fields
        if has_bags != getattr(self.estimator, "takes_bags", False):
            kinds = ("single rows", "bags")
            raise InputError(
                f"{dataset} holds {kinds[has_bags]}, and {self.name} learns from "
                f"{kinds[not has_bags]}. Put them in separate studies."
            )
        if "weight" in rows.like.fields and not has_fit_parameter(self.estimator, "sample_weight"):
            raise InputError(f"{dataset} has row weights, which {self.name} cannot take.")


def _in_memory(rows: Rows) -> tuple[Any, np.ndarray, np.ndarray | None]:
    whole = load_whole(rows)
    return whole.X.to_frame(), np.asarray(whole.y), whole.fields.get("weight")


def _category_columns(X: Any) -> list[int]:
    dtypes = X.dtypes if isinstance(X, pd.DataFrame) else ()
    return [j for j, dtype in enumerate(dtypes) if isinstance(dtype, pd.CategoricalDtype)]


def _as_json(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else repr(value)
