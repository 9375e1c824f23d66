"""Lining up and splitting what a search is given, for dfuzzy's estimators and for any other."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import indexable

from dfuzzy.base.estimator import Estimator, name_of
from dfuzzy.blocks import Block, Rows, check_fits_memory, is_lazy, line_up
from dfuzzy.blocks.whole import as_one_block, loaded_if_small, size_in_bytes, without_fields
from dfuzzy.errors import InputError, suggest
from dfuzzy.folds import Fold, Forward, Holdout, Shuffled, make_folds
from dfuzzy.folds.making import listed_folds, refuse_unused_times
from dfuzzy.folds.schemes import check_whole
from dfuzzy.selection.plain import PlainData, count_rows
from dfuzzy.tables.labels import as_labels, as_rows
from dfuzzy.tables.table import Table

SPLIT_FIELDS = ("groups", "times")
_USED_BY_SEARCHES = ("fit", "predict", "predict_proba", "score", "set_params")


@dataclass(frozen=True, eq=False)
class Inputs:
    """`rows` serve estimators that share work, and `plain` all others and callable scorers.

    `folds` split the rows. `units` is a block of the labels of what was split: rows or bags.
    """

    rows: Rows | None
    plain: PlainData | None
    folds: list[Fold]
    weighs_scores: bool
    target_name: str | None = None
    unit_folds: list[Fold] | None = None
    units: Rows | None = None

    def indices(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each fold's training and test rows by number; for a bag learner, its bags."""
        if self.plain is not None:
            return [self.plain.split(fold) for fold in range(len(self.folds))]
        assert self.units and self.unit_folds
        return list(_indices(self.unit_folds, self.units))


def shares_work(estimator: Any) -> bool:
    """Whether `plan_fit` speaks for the estimator: not if a subclass has its own `fit`."""
    methods = (getattr(type(estimator), name, None) for name in _USED_BY_SEARCHES)
    return isinstance(estimator, Estimator) and all(
        method.__module__.startswith(("dfuzzy.", "sklearn.")) for method in methods if method
    )


def from_arrays(
    estimator: Any, X: Any, y: Any, params: dict[str, Any], cv: Any, calls: bool, weighs: bool
) -> Inputs:
    """`params` go to `fit`, but for `groups` and `times`. `calls`: a scorer must be called."""
    if shares_work(estimator):
        return for_own_estimator(estimator, X, y, params, cv, calls, weighs)
    return _for_any_estimator(estimator, X, y, *_apart(params), cv, weighs)


def _apart(params: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """What goes to `fit`, and what decides the folds."""
    params = {name: value for name, value in params.items() if value is not None}
    return params, {name: params.pop(name) for name in SPLIT_FIELDS if name in params}


def for_own_estimator(
    estimator: Any, X: Any, y: Any, params: dict[str, Any], cv: Any, calls: bool, weighs: bool
) -> Inputs:
    params, ids = _apart(params)
    _check_fit_params(estimator, params)
    estimator.require_target(y)
    weight, target_name = params.get("sample_weight"), name_of(y)
    if estimator.takes_bags:
        from dfuzzy.selection.bag_folds import from_bags

        return replace(from_bags(X, y, params, ids, cv, calls, weighs), target_name=target_name)
    if calls:
        X, y, weight = _in_memory(X, y, weight)
    rows = loaded_if_small(as_rows(X, y, weight, **ids))
    folds = make_folds(cv, rows, is_classifier(estimator), None if is_lazy(X) else X)
    plain = (
        plain_data(X, y, {}, weight if weighs else None, _indices(folds, rows)) if calls else None
    )
    return Inputs(rows, plain, folds, weighs, target_name, folds, rows)


def from_rows(estimator: Any, rows: Rows, cv: Any, calls: bool, target_name: str | None) -> Inputs:
    """Rows that are lined up already. Their weights count in the scores too."""
    shares, rows = shares_work(estimator), loaded_if_small(rows)
    if getattr(estimator, "takes_bags", False):
        from dfuzzy.selection.bag_folds import from_bag_rows

        return replace(from_bag_rows(rows, cv, calls), target_name=target_name)
    folds, plain = make_folds(cv, rows, is_classifier(estimator)), None
    if calls or not shares:
        whole = load_whole(rows)
        y = np.asarray(whole.y) if "y" in whole.fields else None
        weight = whole.fields.get("weight")
        params = {} if weight is None else {"sample_weight": weight}
        plain = plain_data(as_plain(whole.X), y, params, weight, _indices(folds, rows))
    return Inputs(rows if shares else None, plain, folds, True, target_name, folds, rows)


def plain_data(
    X: Any, y: Any, params: dict[str, Any], weight: Any, splits: Iterable[tuple[Any, Any]]
) -> PlainData:
    X, y = indexable(X, y)
    smallest = np.min_scalar_type(count_rows(X) or 0)
    sides = [side.astype(smallest) for split in splits for side in split]
    return PlainData(X, y, params, weight, np.concatenate(sides), np.cumsum([0, *map(len, sides)]))


def as_plain(table: Table) -> Any:
    return table.to_frame() if table.names or table.levels else table.values


def load_whole(rows: Rows) -> Block:
    check_fits_memory(
        2 * size_in_bytes(rows),
        "An estimator or a scorer from outside dfuzzy",
        "Use one of dfuzzy's estimators with a metric of dfuzzy.metrics, or fewer rows.",
    )
    return as_one_block(rows)


def _for_any_estimator(
    estimator: Any,
    X: Any,
    y: Any,
    params: dict[str, Any],
    ids: dict[str, Any],
    cv: Any,
    weighs: bool,
) -> Inputs:
    X, y, *values = _in_memory(X, y, *params.values(), *ids.values())
    params = dict(zip(params, values, strict=False))
    ids = dict(zip(ids, values[len(params) :], strict=True))
    try:
        X, y, *_ = indexable(X, y, *ids.values())
    except ValueError as error:
        raise InputError(f"The numbers of rows differ. {error}") from None
    n_rows, cv = count_rows(X) or 0, 5 if cv is None else cv
    if isinstance(cv, Integral):
        check_whole("The number of folds", cv, 2)
    if isinstance(cv, Shuffled | Holdout | Forward) or (isinstance(cv, Integral) and ids):
        stratify = is_classifier(estimator) and np.shape(y) == (n_rows,)
        fields = {"numbers": np.arange(n_rows), "y": y if stratify else None, **ids}
        labels = line_up(fields, dict.fromkeys(fields, as_labels))
        splits: Any = _indices(make_folds(cv, labels, stratify), labels)
    elif isinstance(cv, Integral):
        splits = check_cv(cv, y, classifier=is_classifier(estimator)).split(X, y)
    else:
        refuse_unused_times(cv, ids)
        is_splitter = hasattr(cv, "split") and not isinstance(cv, str)
        splits = cv.split(X, y, ids.get("groups")) if is_splitter else cv
    folds, weight = listed_folds(splits, n_rows), params.get("sample_weight") if weighs else None
    everything = Block({}, 0, n_rows)
    plain = plain_data(X, y, params, weight, (fold.indices(everything) for fold in folds))
    return Inputs(None, plain, folds, weighs)


def _indices(folds: list[Fold], rows: Rows) -> Iterable[tuple[np.ndarray, np.ndarray]]:
    whole = as_one_block(without_fields(rows, ("X", "weight")))
    return (fold.indices(whole) for fold in folds)


def _in_memory(*fields: Any) -> list[Any]:
    """Load the lazy fields, as they are and in one read."""
    lazy = {str(i) if i else "X": field for i, field in enumerate(fields) if is_lazy(field)}
    if not lazy:
        return list(fields)
    whole = load_whole(line_up(lazy)).fields
    return [whole.get(str(i) if i else "X", field) for i, field in enumerate(fields)]


def _check_fit_params(estimator: Any, params: dict[str, Any]) -> None:
    known = ["sample_weight", "bags"] if estimator.takes_bags else ["sample_weight"]
    for name in params.keys() - known:
        hint = suggest(name, [*known, *SPLIT_FIELDS])
        raise InputError(f"{type(estimator).__name__}.fit takes no {name!r}.{hint}")
