"""Sums and maxima of rows by group. `groups` holds a number below `n_groups` for each row."""

import numpy as np

from dfuzzy.kernels.compiling import kernel


@kernel()
def group_sums(groups: np.ndarray, values: np.ndarray, n_groups: int) -> np.ndarray:
    sums = np.zeros((n_groups, values.shape[1]))
    for i in range(len(groups)):
        row, out = values[i], sums[groups[i]]
        for j in range(len(row)):
            out[j] += row[j]
    return sums


@kernel()
def group_maxima(
    groups: np.ndarray, values: np.ndarray, n_groups: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's maximum in each group, and the first row that reaches it."""
    maxima = np.empty((n_groups, values.shape[1]))
    rows = np.empty((n_groups, values.shape[1]), np.int64)
    seen = np.zeros(n_groups, np.bool_)
    for i in range(len(groups)):
        group = groups[i]
        row, best, where, is_new = values[i], maxima[group], rows[group], not seen[group]
        seen[group] = True
        for j in range(len(row)):
            if is_new or row[j] > best[j]:
                best[j], where[j] = row[j], i
    return maxima, rows
