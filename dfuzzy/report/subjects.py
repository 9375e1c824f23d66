"""Which model a plot or a report is about, and refusals of the wrong kind."""

from typing import Any

from dfuzzy.base import Estimator, Whole
from dfuzzy.errors import InputError, suggest


def fitted_model(model: Any) -> Any:
    """A fitted dfuzzy estimator; for a search, its best one."""
    model = getattr(model, "best_estimator_", model)
    if not isinstance(model, Estimator):
        raise InputError(f"Give a fitted dfuzzy model, not a {type(model).__name__}.")
    model._require_fitted()
    return model


def is_clustering(model: Any) -> bool:
    return hasattr(model, "cluster_centers_")


def require(model: Any, is_suitable: bool, what: str) -> None:
    if not is_suitable:
        raise InputError(f"This plot is of {what}, which {type(model).__name__} does not have.")


def column_position(model: Any, column: str | int) -> int:
    """A number is a position, unless a column has it for its name."""
    names = model.schema_.names
    if str(column) in names:
        return names.index(str(column))
    if not Whole(0, len(names) - 1).admits(column):
        raise InputError(f"The model has no column {column!r}.{suggest(str(column), names)}")
    return int(column)
