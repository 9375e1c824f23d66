"""From what a user gives as `cv` to folds."""

import warnings
from collections.abc import Container, Iterable
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from dfuzzy.blocks import Rows, Together, check_fits_memory, run
from dfuzzy.blocks.whole import as_one_block, without_fields
from dfuzzy.errors import DataWarning, InputError
from dfuzzy.folds.by_group import plan_group_folds
from dfuzzy.folds.by_row import Allotment, in_share, in_turn, plan_row_folds
from dfuzzy.folds.by_time import plan_time_folds
from dfuzzy.folds.given import Given, given_folds
from dfuzzy.folds.keys import Position
from dfuzzy.folds.schemes import Forward, Holdout, Shuffled, check_whole
from dfuzzy.folds.weightings import Fold, Listed

_SPLITTER_BYTES_PER_ROW = 48


def make_folds(cv: Any, rows: Rows, stratify: bool = False, X: Any = None) -> list[Fold]:
    """Split the rows, reading neither their features nor their weights.

    `cv` is a number of folds (None means 5), `Shuffled`, `Holdout`, `Forward`, a scikit-learn
    splitter, or pairs of row numbers. A number gives scikit-learn's very folds, unless the rows
    have `groups`, `bags` or `times`. `X` is shown to a splitter that wants to see the features.
    """
    labels = without_fields(rows, ("X", "weight"))
    cv, fields = 5 if cv is None else cv, labels.like.fields
    if isinstance(cv, Integral):
        check_whole("The number of folds", cv, 2)
        if not fields.keys() & {"groups", "bags", "times"}:
            return _in_order(labels, int(cv), stratify and "y" in fields)
        cv = Shuffled(int(cv))
    if isinstance(cv, Given):
        return given_folds(labels)
    if isinstance(cv, Shuffled | Holdout | Forward):
        return _by_scheme(cv, labels, stratify and "y" in fields)
    refuse_unused_times(cv, fields)
    if type(cv) in (KFold, StratifiedKFold) and not cv.shuffle and fields.keys() == {"y"}:
        return _in_order(labels, cv.n_splits, type(cv) is StratifiedKFold)
    if not hasattr(cv, "split") or isinstance(cv, str):
        return listed_folds(cv, rows.n_rows)
    check_fits_memory(
        _SPLITTER_BYTES_PER_ROW * rows.n_rows,
        f"Splitting {rows.n_rows:,} rows with {type(cv).__name__}",
        "Give cv a number, or Shuffled, Holdout or Forward from dfuzzy.folds.",
    )
    whole = {name: np.asarray(field) for name, field in as_one_block(labels).fields.items()}
    X = np.broadcast_to(0.0, (rows.n_rows, 1)) if X is None else X
    return listed_folds(cv.split(X, whole.get("y"), whole.get("groups")), rows.n_rows)


def refuse_unused_times(cv: Any, fields: Container[str]) -> None:
    if "times" in fields and hasattr(cv, "get_n_splits"):
        raise InputError(
            f"{type(cv).__name__} cannot see the times, so it might train on the future. "
            "Give cv a number or dfuzzy.folds.Forward."
        )


def listed_folds(splits: Any, n_rows: int) -> list[Fold]:
    """Folds from pairs of training and test row numbers."""
    if isinstance(splits, str) or not isinstance(splits, Iterable):
        raise InputError(
            f"cv must be a number of folds, a splitter or pairs of row numbers, not {splits!r}."
        )
    try:
        folds = [Fold(Listed.of(train, n_rows), Listed.of(test, n_rows)) for train, test in splits]
    except ValueError as error:
        raise InputError(f"The rows cannot be split. {error}") from None
    if not folds:
        raise InputError("cv gives no splits. If it is a generator, it may be used up already.")
    return folds


def _in_order(labels: Rows, n_splits: int, stratify: bool) -> list[Fold]:
    return _by_row(labels, stratify, partial(in_turn, n_splits), n_splits, [None])


def _by_scheme(cv: Shuffled | Holdout | Forward, labels: Rows, stratify: bool) -> list[Fold]:
    fields = labels.like.fields
    if isinstance(cv, Forward) or "times" in fields:
        return _by_time(cv, labels)
    if isinstance(cv, Holdout) and cv.gap:
        raise InputError("A gap needs the rows' times. Give them, or leave the gap out.")
    n_repeats = cv.n_repeats if isinstance(cv, Shuffled) else 1
    seeds = np.random.SeedSequence(int(cv.random_state)).generate_state(n_repeats).tolist()
    field = next((name for name in ("groups", "bags") if name in fields), None)
    if isinstance(cv, Holdout):
        if field is None:
            return _by_row(labels, stratify, partial(in_share, cv.share), 2, seeds)
        shares = np.array([cv.share, 1 - cv.share])
        return run(plan_group_folds(field, stratify, shares, seeds), labels)[:1]
    if field is None:
        return _by_row(labels, stratify, partial(in_turn, cv.n_splits), cv.n_splits, seeds)
    shares = np.full(cv.n_splits, 1 / cv.n_splits)
    return run(plan_group_folds(field, stratify, shares, seeds), labels)


def _by_time(cv: Shuffled | Holdout | Forward, labels: Rows) -> list[Fold]:
    if labels.like.fields.keys() & {"groups", "bags"}:
        raise InputError("Folds can go forward in time or keep groups whole, not both. Give one.")
    if isinstance(cv, Shuffled) and cv.n_repeats > 1:
        raise InputError("Folds in time cannot be repeated. Leave out n_repeats or the times.")
    n_splits = 1 if isinstance(cv, Holdout) else cv.n_splits
    _check_enough_rows(labels, n_splits + 1)
    share = cv.share if isinstance(cv, Holdout) else 1 / (n_splits + 1)
    return run(plan_time_folds(labels.n_rows, n_splits, share, getattr(cv, "gap", 0)), labels)


def _by_row(
    labels: Rows, stratify: bool, allot: Allotment, n_parts: int, seeds: list[Any]
) -> list[Fold]:
    _check_enough_rows(labels, n_parts)
    plans = [plan_row_folds(Position(labels.n_rows, seed), stratify, allot) for seed in seeds]
    repeats = run(iter(Together(plans)), labels)
    class_rows = repeats[0][1]
    if rare := sorted((n, label) for label, n in class_rows.items() if n < n_parts):
        others = f", as have {len(rare) - 1:,} more classes" if rare[1:] else ""
        n_members, label = rare[0]
        fate = "Some folds cannot test it"
        if n_members == 1 and len(class_rows) == 2:
            fate = "No fold tests it, so the scores are of the other class alone"
        message = f"Class {label} has fewer members ({n_members}) than there are folds{others}."
        warnings.warn(f"{message} {fate}.", DataWarning, stacklevel=2)
    return [fold for folds, _ in repeats for fold in folds]


def _check_enough_rows(labels: Rows, needed: int) -> None:
    if labels.n_rows < needed:
        raise InputError(
            f"These folds need at least {needed:,} rows, but there are only {labels.n_rows:,} "
            f"(n_samples={labels.n_rows}). Use fewer folds."
        )
