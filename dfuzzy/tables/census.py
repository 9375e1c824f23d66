"""The pass over labels and weights, which finds most bad input before a feature is read."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from dfuzzy.blocks import Block, Highest, LabelPass, Lowest, Plan
from dfuzzy.errors import InputError
from dfuzzy.tables.labels import as_numbers, distinct_labels

Target = Literal["classes", "numbers", "none"]

MAX_CLASSES = 1000
_LARGEST_UNIT_COUNT = 10


@dataclass(frozen=True, eq=False)
class Census:
    """Counts of the rows that have weight. Without classes, the rows count as one class.

    `ranks[i]` rows precede the block that begins at row `starts[i]`. `weights_are_counts` says
    that the weights look like numbers of repeats: whole numbers, the smallest at most 10.
    """

    target: Target
    classes: np.ndarray
    class_rows: np.ndarray
    class_weights: np.ndarray
    starts: np.ndarray
    ranks: np.ndarray
    weights_are_counts: bool

    def ranks_of(self, block: Block) -> np.ndarray:
        """Each row's number among the rows that have weight, whatever the chunks."""
        first = self.ranks[np.searchsorted(self.starts, block.start)]
        return np.arange(first, first + len(block))


class _Counts(NamedTuple):
    blocks: list[tuple[int, int]]
    rows: Counter[Any]
    weights: Counter[Any]
    lightest: Lowest
    fractional: Highest


def take_census(target: Target) -> Plan[Census]:
    counts = yield from LabelPass(_count_labels, target)
    if counts is None:
        raise InputError("Every row has weight zero. Give at least one row a positive weight.")
    classes = _sorted_classes(counts.rows) if target == "classes" else [None]
    starts, sizes = np.array(counts.blocks).T
    is_text = isinstance(classes[0], str)
    return Census(
        target,
        np.array(classes if target == "classes" else [], dtype=object if is_text else None),
        np.array([counts.rows[label] for label in classes]),
        np.array([counts.weights[label] for label in classes], dtype=np.float64),
        starts,
        np.cumsum(sizes) - sizes,
        bool(counts.lightest.value <= _LARGEST_UNIT_COUNT and not counts.fractional.value),
    )


def _count_labels(block: Block, target: Target) -> _Counts:
    weight = block.fields.get("weight")
    rows: dict[Any, Any] = {None: len(block)}
    weights: dict[Any, Any] = {None: len(block) if weight is None else weight.sum()}
    if target != "none":
        check_labels(block, target)
    if target == "classes":
        codes, labels = distinct_labels(block.y)
        n_rows = np.bincount(codes, minlength=len(labels))
        used = np.flatnonzero(n_rows)
        _check_discrete(labels[used])
        totals = n_rows if weight is None else np.bincount(codes, weight, len(labels))
        rows = dict(zip(labels[used], n_rows[used], strict=True))
        weights = dict(zip(labels[used], totals[used], strict=True))
    return _Counts(
        [(block.start, len(block))],
        Counter(rows),
        Counter(weights),
        Lowest(1.0 if weight is None else weight.min()),
        Highest(weight is not None and (weight != np.floor(weight)).any()),
    )


def check_labels(block: Block, target: Target) -> None:
    """Refuse a missing or infinite target, naming its row."""
    y = as_numbers(block.y) if target == "numbers" else block.y
    bad = ~np.isfinite(y) if y.dtype.kind == "f" else pd.isna(y)
    if bad.any():
        row = block.row_numbers[bad.argmax()] + 1
        raise InputError(
            f"The target is missing (NaN) or infinite in row {row:,}, counting from 1. "
            "Remove such rows or give them weight 0. If --missing names a class, name the target "
            "in --categorical."
        )


def _check_discrete(labels: np.ndarray) -> None:
    if labels.dtype.kind == "f" and (fractions := labels[labels != np.floor(labels)]).size:
        raise _continuous_error(f"it holds fractions such as {fractions[0]:g}")
    if len(labels) > MAX_CLASSES:
        raise _continuous_error(f"it has more than {MAX_CLASSES:,} different values")


def _continuous_error(reason: str) -> InputError:
    return InputError(
        f"The target looks continuous, not like classes: {reason}. "
        "Use TSKRegressor (--model tsk-regressor) to predict a number."
    )


def _sorted_classes(rows: Counter[Any]) -> list[Any]:
    try:
        classes = sorted(rows)
    except TypeError:
        raise InputError("The labels mix text and numbers. Make them all one kind.") from None
    if len(classes) == 1:
        raise InputError(
            f"The target has only one class, {classes[0]}. A classifier needs at least two: "
            "check the target column and any filter."
        )
    if len(classes) > min(MAX_CLASSES, max(50, rows.total() / 4)):
        raise _continuous_error(f"it has {len(classes):,} values in {rows.total():,} rows")
    return classes
