"""Rows gathered by key, wherever they lie: the record of every pass that sums up bags."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from dfuzzy.blocks import Block, reuse
from dfuzzy.kernels.groups import group_maxima, group_sums
from dfuzzy.tables.labels import Labels
from dfuzzy.tables.table import as_text, hash_texts

_NO_KEY = np.iinfo(np.int64).min


@dataclass(frozen=True, eq=False)
class Grouped:
    """One entry for each key, sorted by key. Records merge in the order of the rows.

    `firsts` are arrays of the first row's values. `tags[g, j]` is the tag of the first row that
    reached `maxima[g, j]`.
    """

    keys: np.ndarray
    firsts: tuple[np.ndarray, ...]
    sums: np.ndarray
    maxima: np.ndarray
    tags: np.ndarray | None

    def merged(self, *others: "Grouped") -> "Grouped":
        parts = (self, *others)
        tags = [part.tags for part in parts if part.tags is not None]
        return group(
            np.concatenate([part.keys for part in parts]),
            tuple(map(np.concatenate, zip(*(part.firsts for part in parts), strict=True))),
            np.concatenate([part.sums for part in parts]),
            np.concatenate([part.maxima for part in parts]),
            np.concatenate(tags) if tags else None,
        )


def group(
    keys: np.ndarray,
    firsts: tuple[Labels, ...] = (),
    sums: np.ndarray | None = None,
    maxima: np.ndarray | None = None,
    tags: np.ndarray | None = None,
) -> Grouped:
    """Reduce rows by key. `tags` has the shape of `maxima`, or one column."""
    nothing = np.empty((len(keys), 0))
    distinct, first, groups = np.unique(keys, return_index=True, return_inverse=True)
    highest, rows = group_maxima(groups, nothing if maxima is None else maxima, len(distinct))
    return Grouped(
        distinct,
        tuple(np.asarray(values[first]) for values in firsts),
        group_sums(groups, nothing if sums is None else sums, len(distinct)),
        highest,
        None if tags is None else np.take_along_axis(tags, rows, axis=0),
    )


@dataclass(frozen=True, eq=False)
class Lookup:
    """A value for each of some keys. Called on a block, it looks up each row's bag."""

    keys: np.ndarray
    values: np.ndarray
    default: float

    @classmethod
    def of(
        cls, keys: np.ndarray, values: np.ndarray | None = None, default: float = -1
    ) -> "Lookup":
        """Without `values`, a key leads to its position in `keys`."""
        order = np.argsort(keys)
        return cls(keys[order], order if values is None else values[order], default)

    def find(self, keys: np.ndarray) -> np.ndarray:
        if not len(self.keys):
            return np.full(len(keys), self.default)
        places = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[places] == keys, self.values[places], self.default)

    def __call__(self, block: Block) -> np.ndarray:
        return self.find(bag_keys(block))


def bag_keys(block: Block) -> np.ndarray:
    return reuse(as_keys, block.fields["bags"])


def as_keys(ids: Labels) -> np.ndarray:
    """An int64 for each id, whatever its block's dtype: a whole number itself, or else a hash."""
    if isinstance(ids, pd.Categorical):
        codes, used = pd.factorize(ids.codes)
        keys = np.full(len(used), _NO_KEY)
        keys[used >= 0] = as_keys(ids.categories[used[used >= 0]].to_numpy())
        return keys[codes]
    if ids.dtype.kind in "iub":
        return ids.astype(np.int64, copy=False)
    if infer_dtype(ids) == "string":
        return hash_texts(ids).view(np.int64)
    if ids.dtype.kind == "f":
        numbers = ids.astype(np.float64)
        keys = numbers.view(np.int64).copy()
        is_whole = (numbers == np.floor(numbers)) & (np.abs(numbers) < 2**63)
        keys[is_whole] = numbers[is_whole]
        return keys
    keys = hash_texts([as_text(value) for value in ids]).view(np.int64)
    for position, value in enumerate(ids):
        if isinstance(value, int | float | np.integer | np.floating) and -(2**63) < value < 2**63:
            keys[position] = as_keys(np.array([value]))[0]
    return keys
