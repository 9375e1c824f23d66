"""Firing strengths of finished rules, in the columns' own units."""

import numpy as np

from dfuzzy.kernels.compiling import kernel

_TILE = 128


@kernel()
def fire(
    codes: np.ndarray,
    used: np.ndarray,
    rules: np.ndarray,
    columns: np.ndarray,
    edges: np.ndarray,
    if_missing: np.ndarray,
    table_rows: np.ndarray,
    tables: np.ndarray,
    n_rules: int,
) -> np.ndarray:
    """Products of the conditions' grades, of shape (n_rules, n_rows).

    Condition c belongs to `rules[c]` and reads column `used[columns[c]]`. Its grade comes from
    `tables[table_rows[c]]` or, without a table, from the smooth rise and fall in `edges[c]`,
    where NaN marks a side that has no ramp.
    """
    firing = np.empty((n_rules, len(codes)))
    cells, grades = np.empty((len(used), _TILE)), np.empty(_TILE)
    for low in range(0, len(codes), _TILE):
        size = min(_TILE, len(codes) - low)
        for i in range(size):
            row = codes[low + i]
            for j in range(len(used)):
                cells[j, i] = row[np.uint64(used[j])]
        for k in range(n_rules):
            out = firing[k, low : low + size]
            for i in range(size):
                out[i] = 1.0
        for c in range(len(rules)):
            x, out, gap = cells[columns[c]], firing[rules[c], low : low + size], if_missing[c]
            for i in range(size):
                grades[i] = 1.0
            if table_rows[c] >= 0:
                table, last = tables[table_rows[c]], tables.shape[1] - 1.0
                for i in range(size):
                    grades[i] = table[np.uint64(x[i] if 0 <= x[i] < last else last)]
            for side in range(2):
                start, end = edges[c, 2 * side], edges[c, 2 * side + 1]
                if start == end:
                    for i in range(size):
                        grades[i] *= 1.0 - side if x[i] >= start else side
                elif start == start:
                    slope, sign = 1 / (end - start), 1.0 - 2 * side
                    for i in range(size):
                        t = (x[i] - start) * slope
                        t = t if t > 0.0 else 0.0
                        t = t if t < 1.0 else 1.0
                        grades[i] *= side + sign * (t * t * (3 - 2 * t))
            for i in range(size):
                out[i] *= grades[i] if x[i] == x[i] else gap
    return firing
