"""Which model a plot or a report is about, and refusals of the wrong kind."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from dfuzzy.base import Classifier, Estimator, Regressor
from dfuzzy.errors import InputError, suggest


def fitted_model(model: Any) -> Any:
    """A fitted dfuzzy estimator; for a search, its best one."""
    model = getattr(model, "best_estimator_", model)
    if not isinstance(model, Estimator):
        raise InputError(f"Give a fitted dfuzzy model, not a {type(model).__name__}.")
    check_is_fitted(model, "training_")
    return model


def takes_bags(model: Any) -> bool:
    return getattr(model, "takes_bags", False)


def has_rules(model: Any) -> bool:
    return isinstance(model, Classifier | Regressor) and not takes_bags(model)


def is_clustering(model: Any) -> bool:
    return hasattr(model, "cluster_centers_")


def require(model: Any, is_suitable: bool, what: str) -> None:
    if not is_suitable:
        raise InputError(f"This plot is of {what}, which {type(model).__name__} does not have.")


def column_position(model: Any, column: str | int) -> int:
    names = model.schema_.names
    if column in names:
        return names.index(column)
    if isinstance(column, str) or not 0 <= column < len(names):
        raise InputError(f"The model has no column {column!r}.{suggest(str(column), names)}")
    return column
