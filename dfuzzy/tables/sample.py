"""A weighted sample that stands for all training rows."""

from dataclasses import dataclass

import numpy as np

from dfuzzy.kernels import cells
from dfuzzy.tables.ordering import positions_reaching, sort_columns


@dataclass(frozen=True, eq=False)
class Sample:
    """Distinct rows, in an order that their values and the seed decide, so it looks shuffled.

    Attributes
    ----------
    codes : float64 array of shape (n, n_columns)
        As from `Schema.code`.
    y : array of shape (n,)
        Integer class positions, float targets, or integer zeros without a target.
    weight : array of shape (n,)
        The weight of all training rows that each stands for. Use it to estimate.
    count : array of shape (n,)
        How many observations were merged into each. Use it to judge the strength of evidence.
    complete : bool
        Whether every training row is here.
    """

    codes: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    count: np.ndarray
    complete: bool

    def __len__(self) -> int:
        return len(self.y)

    def thinned(self, n_rows: int) -> "Sample":
        """About `n_rows` of the rows, reweighted; rare classes and heavy rows are kept."""
        if len(self) <= n_rows:
            return self
        strata = self.y if self.y.dtype.kind == "i" else np.zeros(len(self), np.intp)
        rates = class_rates(np.bincount(strata), np.bincount(strata, self.weight), n_rows)
        chance = np.minimum(rates[strata] * self.weight, 1.0)
        rows = np.flatnonzero(cells.uniform_draws(np.arange(len(self)), len(self)) < chance)
        weight = self.weight[rows] / chance[rows]
        return Sample(self.codes[rows], self.y[rows], weight, self.count[rows], False)

    def quantiles(self, columns: int | np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Weighted quantiles of a column's present cells, or zeros; a row for each of several."""
        order, ordered = sort_columns(self.codes.T[np.atleast_1d(columns)])
        positions = positions_reaching(self.weight.take(order) * (ordered == ordered), shares)
        found = ordered[np.arange(len(ordered))[:, None], positions]
        return np.where(found == found, found, 0.0).reshape(*np.shape(columns), len(shares))


def class_rates(class_rows: np.ndarray, class_weights: np.ndarray, n_rows: int) -> np.ndarray:
    """Each class's chance of being drawn, per unit of weight, for a sample of about `n_rows`.

    A class gets its share of the sample, but at least a quarter of an equal share.
    """
    if class_rows.sum() <= n_rows:
        return np.full(len(class_rows), np.inf)
    quotas = np.maximum(n_rows * class_rows / class_rows.sum(), n_rows / (4 * len(class_rows)))
    return np.where(quotas >= class_rows, np.inf, quotas / np.maximum(class_weights, 1e-300))


def merge_equal_rows(
    codes: np.ndarray, y: np.ndarray, weight: np.ndarray, count: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Sort by a hash and add up equal rows, so that a fit ignores the order of its rows."""
    salts = cells.uniform_draws(np.arange(codes.shape[1]), seed).view(np.uint64)
    hashes = cells.hash_rows(codes, salts, (y + 0.0).view(np.uint64))
    order = np.argsort(hashes)
    firsts = np.flatnonzero(np.append(True, np.diff(hashes[order]) != 0))
    rows = order[firsts]
    weight, count = np.add.reduceat(weight[order], firsts), np.add.reduceat(count[order], firsts)
    return codes.take(rows, axis=0), y[rows], weight, count
