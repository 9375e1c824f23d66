"""Folds that come with the data, such as a KEEL partition's."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass

import numpy as np

from dfuzzy.blocks import Block, LabelPass, Rows, run
from dfuzzy.errors import InputError
from dfuzzy.folds.weightings import Fold, Others


@dataclass(frozen=True)
class Given:
    """Each row is tested in the fold that its field `folds` numbers."""


@dataclass(frozen=True)
class _InFold:
    number: int

    def __call__(self, block: Block) -> np.ndarray:
        return np.asarray(block.fields["folds"]) == self.number


def brings_folds(fields: Container[str]) -> bool:
    """Folds that came with the data know nothing of groups or times, which therefore go first."""
    return "folds" in fields and "groups" not in fields and "times" not in fields


def given_folds(rows: Rows) -> list[Fold]:
    if not brings_folds(rows.like.fields):
        raise InputError(
            "Given() needs rows that bring their own folds, and no groups or times. With arrays, "
            "give cv scikit-learn's PredefinedSplit(dataset.folds)."
        )
    tests = map(_InFold, sorted(run(iter(LabelPass(_list_folds)), rows)))
    return [Fold(Others(test), test) for test in tests]


def _list_folds(block: Block) -> Counter[int]:
    return Counter(np.unique(block.fields["folds"]).tolist())
