"""Quantile bins of every column, with round edges."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dfuzzy.kernels import tree_rows
from dfuzzy.tables.survey import Survey

MOST_BINS = 255  # with one more for gaps, a bin's number fits a byte
_BINS_IN_ALL = 2**16
_FEWEST_BINS = 16


@dataclass(frozen=True, eq=False)
class Bins:
    """Column j has the bins offsets[j] to offsets[j + 1] - 1, of which the last holds its gaps.

    Bin b of a column begins at edges[j, b - 1], and its cells average centres[j, b]. Each
    category has its own bin, and so have all the unlisted ones together.
    """

    edges: np.ndarray
    centres: np.ndarray
    offsets: np.ndarray
    is_category: np.ndarray

    def __len__(self) -> int:
        return int(self.offsets[-1])

    @cached_property
    def gap_bins(self) -> np.ndarray:
        return np.diff(self.offsets) - 1

    def of(self, codes: np.ndarray) -> np.ndarray:
        """Each cell's bin within its column."""
        return tree_rows.bin_cells(codes, self.edges, self.gap_bins)


def choose_bins(survey: Survey, max_bins: int) -> Bins:
    """Half the resolution follows the rows and half the classes, so rare ones get fine bins too."""
    sample, n_categories = survey.sample, survey.schema.n_categories
    max_bins = min(max_bins, max(_BINS_IN_ALL // len(n_categories), _FEWEST_BINS))
    class_weights = np.bincount(sample.y, sample.weight)
    weight = sample.weight / class_weights.sum()
    weight = weight + sample.weight / class_weights[sample.y] / len(class_weights)
    shape = (len(n_categories), MOST_BINS + 1)
    below, above, centres = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    n_edges = n_categories.copy()
    for j, n in enumerate(n_categories):
        if n >= 0:
            below[j, :n], above[j, :n] = np.arange(n), np.arange(n) + 1
            continue
        values, masses = _distinct(sample.codes[:, j], weight)
        starts = _bin_starts(masses, max_bins)
        n = n_edges[j] = max(len(starts) - 1, 0)
        if n:
            below[j, :n], above[j, :n] = values[starts[1:] - 1], values[starts[1:]]
            sums = np.add.reduceat(masses / 2 * values, starts)
            centres[j, : n + 1] = sums / np.add.reduceat(masses / 2, starts)
    used = np.arange(MOST_BINS + 1) < n_edges[:, None]
    edges = np.full(shape, np.inf)
    edges[used] = round_between(below[used], above[used])
    return Bins(edges, centres, np.append(0, np.cumsum(n_edges + 2)), n_categories >= 0)


def round_between(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Numbers of few digits in the middle half of each (low, high]."""
    middle, half = low / 2 + high / 2, high / 2 - low / 2
    with np.errstate(all="ignore"):
        digits = -np.floor(np.log10(half) + 1e-9)
        chosen = _rounded(middle, digits)
        rounder = _rounded(middle, digits - 1)
        chosen = np.where(np.abs(rounder - middle) <= half / 2, rounder, chosen)
    return np.where((low < chosen) & (chosen <= high), chosen, high)


def _rounded(values: np.ndarray, digits: np.ndarray) -> np.ndarray:
    # Only positive powers of ten are exact.
    up, down = 10.0 ** np.maximum(digits, 0), 10.0 ** np.maximum(-digits, 0)
    return np.round(values * up / down) * down / up


def _distinct(cells: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(cells)[: np.count_nonzero(cells == cells)]
    ordered = cells[order]
    if not len(order):
        return ordered, ordered
    firsts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    return ordered[firsts], np.add.reduceat(weight[order], firsts)


def _bin_starts(masses: np.ndarray, max_bins: int) -> np.ndarray:
    """The first distinct value of each bin. A much-repeated value uses up only one bin."""
    if len(masses) <= max_bins:
        return np.arange(len(masses))
    for _ in range(4):
        masses = np.minimum(masses, masses.sum() / max_bins)
    middles = (np.cumsum(masses) - masses / 2) / masses.sum()
    numbers = np.minimum(np.floor(middles * max_bins + 1e-7), max_bins - 1)
    return np.flatnonzero(np.append(True, np.diff(numbers) > 0))
