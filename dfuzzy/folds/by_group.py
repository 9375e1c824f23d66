"""Folds that keep groups whole and balance the classes, in one pass and bounded memory."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dfuzzy.blocks import Block, LabelPass, Plan
from dfuzzy.errors import InputError
from dfuzzy.folds.keys import id_hashes, refuse_gaps, strata_of
from dfuzzy.folds.weightings import Fold, Grouped, Others
from dfuzzy.kernels import cells

_MOST_BUNDLES = 8192


@dataclass(frozen=True)
class _Bundles:
    """Rows by bundle and class. Groups are bundled by dropping the last bits of their hashes.

    As few bits are dropped as keep the table small, which is the same in any order of merging.
    """

    starts: np.ndarray
    strata: np.ndarray
    counts: np.ndarray
    dropped: int

    def __add__(self, other: "_Bundles") -> "_Bundles":
        return _bundle(
            np.append(self.starts, other.starts),
            np.append(self.strata, other.strata),
            np.append(self.counts, other.counts),
            max(self.dropped, other.dropped),
        )


def _bundle(hashes: np.ndarray, strata: np.ndarray, counts: np.ndarray, dropped: int) -> _Bundles:
    distinct = np.sort(pd.unique(hashes))
    while np.count_nonzero(np.diff(distinct >> np.uint64(dropped))) >= _MOST_BUNDLES:
        dropped = max(dropped + 1, 44)
    bundle, starts = pd.factorize(hashes >> np.uint64(dropped) << np.uint64(dropped))
    stratum, classes = pd.factorize(strata)
    cell, pairs = pd.factorize(bundle * len(classes) + stratum)
    bundle, stratum = np.divmod(pairs, len(classes))
    return _Bundles(starts[bundle], classes[stratum], np.bincount(cell, counts), dropped)


def _count_groups(block: Block, field: str, stratify: bool) -> _Bundles:
    refuse_gaps(block, field, field.removesuffix("s"))
    hashes = id_hashes(block.fields[field])
    return _bundle(hashes, strata_of(block, stratify), np.ones(len(block)), 0)


def plan_group_folds(
    field: str, stratify: bool, shares: np.ndarray, seeds: list[int]
) -> Plan[list[Fold]]:
    """For each seed, a fold for each of the `shares` of the rows."""
    found = yield from LabelPass(_count_groups, field, stratify)
    starts, bundle = np.unique(found.starts, return_inverse=True)
    if len(starts) < len(shares):
        raise InputError(
            f"There are fewer {field} ({len(starts):,}) than folds ({len(shares):,}). "
            "Use fewer folds, or check the column of ids."
        )
    _, stratum = np.unique(found.strata, return_inverse=True)
    parts = np.zeros((len(starts), stratum.max() + 1))
    parts[bundle, stratum] = found.counts
    parts /= parts.sum(axis=0)
    folds = []
    for seed in seeds:
        homes = _deal(parts, shares, seed)
        tests = [Grouped(field, starts, homes == k) for k in range(len(shares))]
        folds += [Fold(Others(test), test) for test in tests]
    return folds


def _deal(parts: np.ndarray, shares: np.ndarray, seed: int) -> np.ndarray:
    """Give each bundle, large ones first, to the fold that most lacks its classes."""
    # Sizes are blurred, so that another seed gives other folds.
    blur = 1 + 3 * cells.uniform_draws(np.arange(len(parts)), seed)
    lacking = np.tile(shares[:, None], parts.shape[1])
    homes, is_empty = np.empty(len(parts), np.intp), np.ones(len(shares), bool)
    for turn, index in enumerate(np.argsort(-parts.max(axis=1) * blur)):
        need = lacking @ parts[index]
        if len(parts) - turn <= np.count_nonzero(is_empty):
            need[~is_empty] = -np.inf
        homes[index] = home = need.argmax()
        lacking[home] -= parts[index]
        is_empty[home] = False
    return homes
