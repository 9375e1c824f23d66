"""Small descriptions of a fold's rows, which any block can evaluate for itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dfuzzy.blocks import Block, Weighting
from dfuzzy.errors import InputError
from dfuzzy.folds.keys import id_hashes


class Fold(NamedTuple):
    """The training and the test rows of one split, as weightings for `Within`."""

    train: Weighting
    test: Weighting

    def indices(self, whole: Block) -> tuple[np.ndarray, np.ndarray]:
        """Both sides as row numbers, given a block of all rows' labels and ids."""
        return _indices(self.train, whole), _indices(self.test, whole)


def _indices(side: Weighting, whole: Block) -> np.ndarray:
    if isinstance(side, Listed) and side.order is not None:
        return side.order.astype(np.intp)
    return np.flatnonzero(side(whole))


@dataclass(frozen=True, eq=False)
class Band:
    """The rows with low <= key < high, where each class in `strata` has its own bounds."""

    key: Callable[[Block], np.ndarray]
    low: Any
    high: Any
    strata: np.ndarray | None = None

    def __call__(self, block: Block) -> np.ndarray:
        keys, low, high = self.key(block), self.low, self.high
        if self.strata is not None:
            stratum = np.searchsorted(self.strata, id_hashes(block.y))
            low, high = low.take(stratum, mode="clip"), high.take(stratum, mode="clip")
        return (low <= keys) & (keys < high)


@dataclass(frozen=True, eq=False)
class Grouped:
    """The rows of the chosen bundles. A bundle holds the ids whose hash is from its start on."""

    field: str
    starts: np.ndarray
    chosen: np.ndarray

    def __call__(self, block: Block) -> np.ndarray:
        hashes = id_hashes(block.fields[self.field])
        return self.chosen[np.searchsorted(self.starts, hashes, side="right") - 1]


@dataclass(frozen=True, eq=False)
class Others:
    """The rows that a mask leaves out."""

    mask: Weighting

    def __call__(self, block: Block) -> np.ndarray:
        return ~self.mask(block)


@dataclass(frozen=True, eq=False)
class Listed:
    """Rows given by number: one bit for each row of the data, or its count if some repeat.

    `order` keeps numbers that were not ascending, for estimators to which order matters.
    """

    bits: np.ndarray | None
    counts: np.ndarray | None
    order: np.ndarray | None

    @classmethod
    def of(cls, indices: Any, n_rows: int) -> "Listed":
        numbers = np.asarray(indices)
        if numbers.dtype == bool and numbers.shape == (n_rows,):
            numbers = np.flatnonzero(numbers)
        if not numbers.size:
            raise InputError("A split has no training rows or no test rows. Check `cv`.")
        is_list = numbers.ndim == 1 and numbers.dtype.kind in "iu"
        if not is_list or numbers.min() < 0 or numbers.max() >= n_rows:
            raise InputError(f"`cv` must give row numbers from 0 to {n_rows - 1:,}.")
        is_ascending = (numbers[1:] > numbers[:-1]).all()
        order = None if is_ascending else numbers.astype(np.min_scalar_type(n_rows))
        mask = np.zeros(n_rows, bool)
        mask[numbers] = True
        if np.count_nonzero(mask) == len(numbers):
            return cls(np.packbits(mask), None, order)
        counts = np.bincount(numbers, minlength=n_rows)
        return cls(None, counts.astype(np.min_scalar_type(counts.max())), order)

    def __call__(self, block: Block) -> np.ndarray:
        rows = block.row_numbers
        if self.counts is not None:
            return self.counts[rows].astype(np.float64)
        assert self.bits is not None
        first = rows[0] // 8
        return np.unpackbits(self.bits[first : rows[-1] // 8 + 1]).view(bool)[rows - 8 * first]
