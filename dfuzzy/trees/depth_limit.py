"""Refusing a depth whose widest level might not fit in memory."""

from collections.abc import Callable

import numpy as np

from dfuzzy.blocks import Peek, Plan, Stage, check_fits_memory
from dfuzzy.errors import InputError
from dfuzzy.tables.census import take_census
from dfuzzy.trees.bins import bins_in_a_column
from dfuzzy.trees.histograms import level_bytes
from dfuzzy.trees.splitting import Criterion, entropy

_FIRST_ROWS = 2000


def most_open_nodes(class_masses: np.ndarray, criterion: Criterion) -> float:
    """The nodes of a level share the root's entropy, and each needs some to be open."""
    return float(entropy(class_masses) / criterion.least_entropy)


def check_level(
    max_depth: int | None,
    most_open: float,
    n_rows: int,
    n_classes: int,
    n_columns: int,
    n_bins: int,
) -> None:
    n_nodes = max(min(2.0 ** min((max_depth or 1) - 1, 64), most_open), 1)
    check_fits_memory(
        level_bytes(n_nodes, n_rows, n_classes, n_columns, n_bins),
        f"A level of the tree (histograms of up to {n_nodes:,.0f} nodes at max_depth={max_depth})",
        "Lower max_depth or max_bins, raise penalty, or leave max_depth at None.",
    )


def refuse_before_reading(
    max_depth: int | None, max_bins: int, criterion_for: Callable[[float], Criterion]
) -> Plan[None]:
    """Look at the shape, then the labels, then the first rows, while the depth stays in doubt.

    The first rows show the least that the bins can be. What passes is checked again on the survey.
    """
    n_columns = (yield from Peek()).X.shape[1]
    most_bins = bins_in_a_column(n_columns, max_bins)
    widest = n_columns, n_columns * (most_bins + 1)
    if _fits(max_depth, np.inf, 2**40, 2, *widest):
        return
    census = yield from Stage(take_census, "classes")
    n_rows, weights = int(census.class_rows.sum()), census.class_weights
    masses = weights if census.weights_are_counts else weights * n_rows / weights.sum()
    level = most_open_nodes(masses, criterion_for(masses.sum())), n_rows, len(masses)
    if _fits(max_depth, *level, *widest):
        return
    table = (yield from Peek(_FIRST_ROWS)).X
    numbers = (table.values[:, j] for j in range(n_columns) if j not in table.levels)
    n_bins = sum(min(len(np.unique(cells)), most_bins) for cells in numbers)
    check_level(max_depth, *level, n_columns, n_bins)


def _fits(max_depth: int | None, most_open: float, *sizes: int) -> bool:
    try:
        check_level(max_depth, most_open, *sizes)
    except InputError:
        return False
    return True
