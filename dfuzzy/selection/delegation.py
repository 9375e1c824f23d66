"""What lets a fitted search stand in for its best model."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if


def _delegated(name: str) -> Any:
    def is_available(search: "BestModel") -> bool:
        search.require_refit(name)
        return hasattr(getattr(search, "best_estimator_", search.estimator), name)

    def method(self: "BestModel", *args: Any, **kwargs: Any) -> Any:
        return getattr(self.best_model(name), name)(*args, **kwargs)

    method.__name__, method.__doc__ = name, f"Call `{name}` of the best estimator."
    return available_if(is_available)(method)


class BestModel(MetaEstimatorMixin, BaseEstimator):
    estimator: Any
    refit: Any
    best_estimator_: Any
    scorer_: Callable[..., Any] | dict[str, Callable[..., Any]]

    decision_function = _delegated("decision_function")
    explain = _delegated("explain")
    inverse_transform = _delegated("inverse_transform")
    predict = _delegated("predict")
    predict_log_proba = _delegated("predict_log_proba")
    predict_proba = _delegated("predict_proba")
    rule_statistics = _delegated("rule_statistics")
    rules = _delegated("rules")
    score_samples = _delegated("score_samples")
    transform = _delegated("transform")

    def require_refit(self, use: str) -> None:
        if not self.refit:
            raise AttributeError(f"{use} needs the best estimator, but refit=False fitted none.")

    def best_model(self, use: str) -> Any:
        self.require_refit(use)
        if not hasattr(self, "best_estimator_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.best_estimator_

    def score(self, X: Any, y: Any = None, **params: Any) -> float:
        """Score the best estimator by the metric that chose it."""
        best = self.best_model("score")
        scorer = self.scorer_
        if isinstance(scorer, dict):
            scorer = (
                scorer[self.refit] if isinstance(self.refit, str) else next(iter(scorer.values()))
            )
        if "bags" in params and (metric := getattr(scorer, "metric", None)):
            tally = best.tally(X, y, metric, positive=getattr(scorer, "positive", None), **params)
            return tally.scores([metric])[metric]
        score = scorer(best, X, y, **params)
        return score[self.refit] if isinstance(score, Mapping) else score

    @property
    def classes_(self) -> Any:
        return self.best_model("classes_").classes_

    @property
    def n_features_in_(self) -> int:
        return self.best_model("n_features_in_").n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        return self.best_model("feature_names_in_").feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), deepcopy(get_tags(self.estimator))
        tags.estimator_type, tags.input_tags = inner.estimator_type, inner.input_tags
        tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
        tags.transformer_tags, tags.target_tags = inner.transformer_tags, inner.target_tags
        return tags
