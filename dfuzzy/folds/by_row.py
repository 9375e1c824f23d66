"""Folds of single rows, exactly stratified, without ever holding the labels.

Each class's rows are ranked by a key. One pass counts the keys in bins, a second fetches the few
bins in which a fold ends, and the fold is then a band of keys for each class.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from dfuzzy.blocks import Block, LabelPass, Plan
from dfuzzy.errors import InputError
from dfuzzy.folds.keys import Position, strata_of
from dfuzzy.folds.weightings import Band, Fold, Others
from dfuzzy.tables.census import MAX_CLASSES

_BINS = 1024

# Takes the classes' sizes, in order of appearance; gives each class's test rows in each fold.
Allotment = Callable[[np.ndarray], np.ndarray]


class _Class(NamedTuple):
    first_row: int
    label: str
    bins: np.ndarray


@dataclass(frozen=True)
class _Classes:
    by_hash: dict[int, _Class]

    def __add__(self, other: "_Classes") -> "_Classes":
        merged = other.by_hash | self.by_hash
        for key in self.by_hash.keys() & other.by_hash.keys():
            merged[key] = merged[key]._replace(bins=merged[key].bins + other.by_hash[key].bins)
        return _Classes(merged)


def in_turn(n_splits: int, sizes: np.ndarray) -> np.ndarray:
    """Deal the rows, sorted by class, round the folds. This gives scikit-learn's fold sizes.

    The only row of one of two classes is never held out, since nothing can be fitted without it.
    """
    if len(sizes) == 2:
        sizes = np.where(sizes == 1, 0, sizes)
    ends = np.append(0, np.cumsum(sizes))
    return np.diff((ends[:, None] - np.arange(n_splits) + n_splits - 1) // n_splits, axis=0)


def in_share(share: float, sizes: np.ndarray) -> np.ndarray:
    """Hold out a share of each class, with a row on either side where the class has two."""
    return np.minimum(np.maximum(np.round(share * sizes), 1), sizes - 1).astype(np.int64)[:, None]


def plan_row_folds(
    key: Position, stratify: bool, allot: Allotment
) -> Plan[tuple[list[Fold], dict[str, int]]]:
    """The folds, and the number of rows in each class."""
    if key.seed is None and not stratify:
        bounds = np.append(0, np.cumsum(allot(np.array([key.n_rows])))) / key.n_rows
        return _banded(key, bounds[None], None), {}
    classes = (yield from LabelPass(_count_classes, key, stratify)).by_hash
    _check_class_count(len(classes))
    strata = np.array(sorted(classes), np.uint64)
    found = [classes[stratum] for stratum in strata.tolist()]
    counts = np.array([item.bins for item in found])
    sizes, appearance = counts.sum(axis=1), np.argsort([item.first_row for item in found])
    ranks = np.cumsum(allot(sizes[appearance]), axis=1)[np.argsort(appearance)]

    reached, wanted = np.cumsum(counts, axis=1), np.zeros((len(strata), _BINS + 1), bool)
    bins = np.array([np.searchsorted(*pair, "right") for pair in zip(reached, ranks, strict=True)])
    np.put_along_axis(wanted, bins, True, axis=1)
    pieces = yield from LabelPass(_place_folds, key, stratify, strata, wanted)
    owners, keys = map(np.concatenate, zip(*pieces, strict=True))
    bounds = np.zeros((len(strata), ranks.shape[1] + 1))
    for i in range(len(strata)):
        skipped = np.append(0, np.cumsum(counts[i] * ~wanted[i, :-1]))[bins[i]]
        bounds[i, 1:] = np.append(np.sort(keys[owners == i]), 1.0)[ranks[i] - skipped]
    class_rows = {item.label: int(item.bins.sum()) for item in found if stratify and item.label}
    return _banded(key, bounds, strata if stratify else None), class_rows


def _banded(key: Position, bounds: np.ndarray, strata: np.ndarray | None) -> list[Fold]:
    tests = [Band(key, low, high, strata) for low, high in pairwise(bounds.T)]
    return [Fold(Others(test), test) for test in tests]


def _count_classes(block: Block, key: Position, stratify: bool) -> _Classes:
    codes, strata = pd.factorize(strata_of(block, stratify))
    _check_class_count(len(strata))
    cells = codes * _BINS + (key(block) * _BINS).astype(np.intp)
    counts = np.bincount(cells, minlength=len(strata) * _BINS).reshape(-1, _BINS)
    firsts = np.searchsorted(np.maximum.accumulate(codes), np.arange(len(strata)))
    labels = block.y[firsts] if stratify else [None]
    names = ["" if pd.isna(label) else str(label) for label in labels]
    found = map(_Class, block.row_numbers[firsts].tolist(), names, counts)
    return _Classes(dict(zip(strata.tolist(), found, strict=True)))


def _place_folds(
    block: Block, key: Position, stratify: bool, strata: np.ndarray, wanted: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray]]:
    owners, keys = np.searchsorted(strata, strata_of(block, stratify)), key(block)
    rows = wanted[owners, (keys * _BINS).astype(np.intp)]
    return [(owners[rows], keys[rows])]


def _check_class_count(n_classes: int) -> None:
    if n_classes > MAX_CLASSES:
        raise InputError(
            f"The target looks continuous, not like classes: it has more than {MAX_CLASSES:,} "
            "different values. Use TSKRegressor (--model tsk-regressor) to predict a number."
        )
