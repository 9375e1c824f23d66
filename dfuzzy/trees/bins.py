"""Quantile bins of every column, with round edges."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dfuzzy.kernels import tree_rows
from dfuzzy.tables.ordering import Distinct, capped, column_batches, distinct_cells, run_starts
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


def bins_in_a_column(n_columns: int, max_bins: int) -> int:
    return min(max_bins, max(_BINS_IN_ALL // n_columns, _FEWEST_BINS))


def choose_bins(survey: Survey, max_bins: int) -> Bins:
    """Half the resolution follows the rows and half the classes, so rare ones get fine bins too."""
    sample, n_categories = survey.sample, survey.schema.n_categories
    max_bins = bins_in_a_column(len(n_categories), max_bins)
    class_weights = np.bincount(sample.y, sample.weight)
    weight = sample.weight / class_weights.sum()
    weight = weight + sample.weight / class_weights[sample.y] / len(class_weights)
    shape = (len(n_categories), MOST_BINS + 1)
    below, above, centres = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    n_edges = n_categories.copy()
    below[n_categories >= 0], above[n_categories >= 0] = np.arange(shape[1]) + np.c_[0:2]
    for batch in column_batches(np.flatnonzero(n_categories < 0), len(sample)):
        distinct = distinct_cells(sample.codes.T[batch], weight)
        values, halves = distinct.values.ravel(), distinct.masses.ravel() / 2
        starts = _bin_starts(distinct, max_bins)
        owners = starts // distinct.values.shape[1]
        n_edges[batch] = np.bincount(owners) - 1
        columns, local = batch[owners], np.arange(len(starts)) - np.searchsorted(owners, owners)
        edge, firsts = (columns[local > 0], local[local > 0] - 1), starts[local > 0]
        below[edge], above[edge] = values[firsts - 1], values[firsts]
        sums, masses = np.add.reduceat(halves * values, starts), np.add.reduceat(halves, starts)
        centres[columns, local] = sums / np.where(n_edges[columns] > 0, masses, np.inf)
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


def _bin_starts(distinct: Distinct, max_bins: int) -> np.ndarray:
    """Each bin's first value, in the flat rows. A much-repeated value uses up only one bin."""
    masses, positions = capped(distinct.masses, max_bins, 4), np.arange(distinct.masses.shape[1])
    middles = np.cumsum(masses, axis=1) - masses / 2
    middles /= np.maximum(masses.sum(axis=1, keepdims=True), 1e-300)
    numbers = np.minimum(np.floor(middles * max_bins + 1e-7), max_bins - 1)
    counts = np.maximum(distinct.counts[:, None], 1)
    return np.flatnonzero((run_starts(numbers) | (counts <= max_bins)) & (positions < counts))
