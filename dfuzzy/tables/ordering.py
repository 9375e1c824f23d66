"""Many columns sorted at once, since a loop over thousands of short ones is mostly overhead."""

from typing import NamedTuple

import numpy as np

_BATCH_CELLS = 2**15


class Distinct(NamedTuple):
    """Row j holds column j's distinct values, rising, and their weights; zeros fill it up."""

    values: np.ndarray
    masses: np.ndarray
    counts: np.ndarray


def column_batches(columns: np.ndarray, n_rows: int) -> list[np.ndarray]:
    """These column numbers, in runs whose cells stay in the cache."""
    size = max(_BATCH_CELLS // max(n_rows, 1), 1)
    return [columns[start : start + size] for start in range(0, len(columns), size)]


def sort_columns(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For columns of shape (n_columns, n_rows): the order, and the sorted cells, gaps last."""
    order = np.argsort(columns, axis=1)
    return order, columns.take(order + columns.shape[1] * np.arange(len(columns))[:, None])


def run_starts(ordered: np.ndarray) -> np.ndarray:
    """Where each row of `ordered` begins, or differs from the cell before."""
    is_start = np.ones(ordered.shape, bool)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=is_start[:, 1:])
    return is_start


def distinct_cells(columns: np.ndarray, weight: np.ndarray) -> Distinct:
    """For columns of shape (n_columns, n_rows). Gaps are left out."""
    order, ordered = sort_columns(columns)
    is_present = ordered == ordered
    is_first = run_starts(ordered) & is_present
    counts = np.count_nonzero(is_first, axis=1)
    is_used = np.arange(max(counts.max(), 1)) < counts[:, None]
    values, masses = np.zeros(is_used.shape), np.zeros(is_used.shape)
    values[is_used] = ordered[is_first]
    groups = np.cumsum(is_first[is_present]) - 1
    masses[is_used] = np.bincount(groups, weight.take(order[is_present]))
    return Distinct(values, masses, counts)


def capped(masses: np.ndarray, n_parts: int, n_rounds: int) -> np.ndarray:
    """Lower each row's masses towards 1 / `n_parts` of it, so that no value fills several parts."""
    for _ in range(n_rounds):
        masses = np.minimum(masses, masses.sum(axis=1, keepdims=True) / n_parts)
    return masses


def positions_reaching(masses: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """For each row of `masses` and each share, where the running sum first reaches that share."""
    reached = np.cumsum(masses, axis=1)
    # The margin keeps a share that falls exactly on a step from turning on rounding.
    wanted = shares * reached[:, -1:] * (1 - 1e-10)
    return (reached[:, None] >= wanted[:, :, None]).argmax(axis=2)
