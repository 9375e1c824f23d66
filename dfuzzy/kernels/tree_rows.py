"""Rows on their way down a fuzzy tree, and into its histograms.

A tree arrives as `links` (column, first child), `ramps` (start, end, grade of a gap) and
`members` (which categories go to the second child). A leaf has column -1, and a split on
categories has NaN as its start.
"""

import numpy as np

from dfuzzy.kernels.compiling import kernel, subroutine


@subroutine
def _second_share(cell: float, node: int, ramps: np.ndarray, members: np.ndarray) -> float:
    start, end = ramps[node, 0], ramps[node, 1]
    if cell != cell:
        return ramps[node, 2]
    if start != start:
        return 1.0 if 0 <= cell < members.shape[1] and members[node, int(cell)] else 0.0
    if cell >= end:
        return 1.0
    return 0.0 if cell <= start else (cell - start) / (end - start)


@kernel(writes=("rows", "nodes", "grades"))
def descend(
    codes: np.ndarray,
    first_row: int,
    links: np.ndarray,
    ramps: np.ndarray,
    members: np.ndarray,
    least: float,
    rows: np.ndarray,
    nodes: np.ndarray,
    grades: np.ndarray,
) -> tuple[int, int]:
    """List the leaves that rows reach with a membership above `least`, until the lists are full.

    Returns the number of entries and the next row. The lists must be longer than the tree.
    """
    waiting, waiting_grades = np.empty(len(links), np.int64), np.empty(len(links))
    n_entries, i = 0, first_row
    while i < len(codes) and n_entries + len(links) <= len(rows):
        waiting[0], waiting_grades[0], n_waiting = 0, 1.0, 1
        while n_waiting:
            n_waiting -= 1
            node, grade = waiting[n_waiting], waiting_grades[n_waiting]
            while links[node, 0] >= 0 and grade > least:
                share = _second_share(np.float64(codes[i, links[node, 0]]), node, ramps, members)
                node = links[node, 1]
                if 0 < share < 1:
                    waiting[n_waiting], waiting_grades[n_waiting] = node + 1, grade * share
                    n_waiting += 1
                    grade *= 1 - share
                else:
                    node += np.int64(share)
            if grade > least:
                rows[n_entries], nodes[n_entries], grades[n_entries] = i, node, grade
                n_entries += 1
        i += 1
    return n_entries, i


@kernel(writes=("sums",))
def blend(
    rows: np.ndarray, nodes: np.ndarray, grades: np.ndarray, values: np.ndarray, sums: np.ndarray
) -> None:
    """sums[row] += grade × values[node], for each entry."""
    for e in range(len(rows)):
        for k in range(values.shape[1]):
            sums[rows[e], k] += grades[e] * values[nodes[e], k]


@kernel()
def bin_cells(codes: np.ndarray, edges: np.ndarray, gap_bins: np.ndarray) -> np.ndarray:
    """How many of its column's edges each cell reaches, or the column's last bin for a gap.

    `edges` has shape (n_columns, 256), filled up with infinity. A tile's cells of one column are
    searched together and without branches, so that their loads overlap.
    """
    n_rows, n_columns = codes.shape
    bins = np.empty((n_rows, n_columns), np.uint8)
    cells, found = np.empty(128), np.empty(128, np.uint64)
    for start in range(0, n_rows, 128):
        tile, out = codes[start : start + 128], bins[start : start + 128]
        for j in range(n_columns):
            column = edges[j]
            for i in range(len(tile)):
                cells[i], found[i] = tile[i, j], 0
            step = np.uint64(128)
            while step:
                if step < gap_bins[j]:
                    for i in range(len(tile)):
                        is_past = cells[i] >= column[found[i] + step - np.uint64(1)]
                        found[i] += step * np.uint64(is_past)
                step >>= np.uint64(1)
            for i in range(len(tile)):
                out[i, j] = np.int64(found[i]) if cells[i] == cells[i] else gap_bins[j]
    return bins


@kernel(writes=("histograms",))
def add_to_histograms(
    histograms: np.ndarray,
    first_layer: int,
    offsets: np.ndarray,
    bins: np.ndarray,
    rows: np.ndarray,
    layers: np.ndarray,
    masses: np.ndarray,
) -> None:
    """histograms[layer - first_layer, offset + bin] += mass, for each column of each entry's row.

    Entries of other layers are skipped. The rest are taken layer by layer, so that the histogram
    being filled stays in the cache.
    """
    ends = np.zeros(len(histograms) + 1, np.int64)
    for e in range(len(layers)):
        if 0 <= layers[e] - first_layer < len(histograms):
            ends[layers[e] - first_layer + 1] += 1
    for layer in range(len(histograms)):
        ends[layer + 1] += ends[layer]
    order = np.empty(ends[-1], np.int32)
    for e in range(len(layers)):
        if 0 <= layers[e] - first_layer < len(histograms):
            order[ends[layers[e] - first_layer]] = e
            ends[layers[e] - first_layer] += 1
    for e in order:
        histogram, row, mass = histograms[layers[e] - first_layer], bins[rows[e]], masses[e]
        for j in range(len(row)):
            histogram[np.uint64(offsets[j] + row[j])] += mass
