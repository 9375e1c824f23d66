"""The parts of a row's score.

Firing strengths are lists here: in entry e, the rule `rules[e]` fires for the row `rows[e]`.
A row's score is its output `chosen` less its output `rival`, or less nothing if `rival` is -1.
"""

import numpy as np

from dfuzzy.kernels.compiling import kernel
from dfuzzy.kernels.elementary import float_bits

_TILE = 128


@kernel(writes=("outer", "inner", "values"))
def list_positive(
    matrix: np.ndarray, outer: np.ndarray, inner: np.ndarray, values: np.ndarray
) -> np.int64:
    """List and count the cells above zero. The lists need one place more than that."""
    n = np.uint64(0)
    for a in range(len(matrix)):
        line = matrix[a]
        for b in range(len(line)):
            outer[n], inner[n], values[n] = a, b, line[b]
            n += np.uint64(line[b] > 0)
    return np.int64(n)


@kernel()
def rule_parts(
    rows: np.ndarray,
    places: np.ndarray,
    strengths: np.ndarray,
    effects: np.ndarray,
    chosen: np.ndarray,
    rival: np.ndarray,
) -> np.ndarray:
    """Each entry's strength × the effect in line `places[e]` of `effects`."""
    parts = np.empty(len(rows))
    for e in range(len(rows)):
        i, k = np.uint64(rows[e]), np.uint64(places[e])
        effect = effects[k, np.uint64(chosen[i])]
        if rival[i] >= 0:
            effect -= effects[k, np.uint64(rival[i])]
        parts[e] = strengths[e] * effect
    return parts


@kernel(writes=("inputs",))
def weigh_inputs(
    inputs: np.ndarray, weights: np.ndarray, chosen: np.ndarray, rival: np.ndarray
) -> None:
    """Multiply inputs in place by weights of shape (1 or n_rows, n_outputs, n_inputs)."""
    nothing = np.zeros(inputs.shape[1])
    for i in range(len(inputs)):
        own = i if len(weights) > 1 else 0
        row, plus = inputs[i], weights[own, chosen[i]]
        minus = weights[own, rival[i]] if rival[i] >= 0 else nothing
        for e in range(len(row)):
            row[e] *= plus[e] - minus[e]


@kernel(finite=True)
def best_other(probabilities: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The likeliest class apart from the chosen one; the first of equals."""
    rival = np.empty(len(chosen), np.int32)
    for i in range(len(chosen)):
        best, highest = -1, -0.5
        for c in range(probabilities.shape[1]):
            value = probabilities[i, c] - 2.0 * (c == chosen[i])
            best += (c - best) * (value > highest)
            highest = max(value, highest)
        rival[i] = best
    return rival


@kernel(finite=True)
def largest_parts(rows: np.ndarray, parts: np.ndarray, by_column: np.ndarray, n: int) -> np.ndarray:
    """Where each row's n parts farthest from zero stand, of shape (n, n_rows); -1 if none is left.

    Entry e stands at e, and column j of `by_column` at len(rows) + j. The place replaces the last
    bits of a part's size, so that `min` and `max` alone sort both, with no branch to mispredict.
    """
    n_rows, n_columns = by_column.shape
    mask = 1
    while mask < len(rows) + n_columns:
        mask = 2 * mask + 1
    size_bits, top, keys = (2**63 - 1) ^ mask, np.zeros((n, n_rows)), np.empty(_TILE)
    bits = keys.view(np.int64)
    for start in range(0, len(rows), _TILE):
        tile, values = rows[start : start + _TILE], parts[start : start + _TILE]
        for e in range(len(tile)):
            bits[e] = (float_bits(values[e]) & size_bits | (start + e)) * (values[e] != 0)
        for rank in range(n):
            best = top[rank]
            for e in range(len(tile)):
                i = np.uint64(tile[e])
                best[i], keys[e] = max(best[i], keys[e]), min(best[i], keys[e])
    for start in range(0, n_rows, _TILE):
        lines = by_column[start : start + _TILE]
        for j in range(n_columns):
            for r in range(len(lines)):
                value = lines[r, j]
                bits[r] = (float_bits(value) & size_bits | (len(rows) + j)) * (value != 0)
            for rank in range(n):
                best = top[rank, start : start + _TILE]
                for r in range(len(lines)):
                    best[r], keys[r] = max(best[r], keys[r]), min(best[r], keys[r])
    places = top.view(np.int64)
    for rank in range(n):
        for r in range(n_rows):
            places[rank, r] = places[rank, r] & mask if places[rank, r] else -1
    return places


@kernel(writes=("named", "fits", "sizes"))
def name_parts(
    places: np.ndarray,
    parts: np.ndarray,
    by_column: np.ndarray,
    rules: np.ndarray,
    strengths: np.ndarray,
    codes: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    means: np.ndarray,
    texts: np.ndarray,
    named: np.ndarray,
    fits: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """Write the text, strength and value of what `largest_parts` found, a line for each row.

    Rule k has texts[k]. From starts[j] on stand those of a column: for a gap, and then for each
    category or, where means[j] is a number, for cells below and above it. The last is for none.
    """
    n, n_rows = places.shape
    for i in range(n_rows):
        for rank in range(n):
            place, text, fit, size = places[rank, i], len(texts) - 1, np.nan, np.nan
            if place >= len(rules):
                j = place - len(rules)
                cell, text, size = codes[i, columns[j]], starts[j], by_column[i, j]
                if cell == cell:
                    text += 1 + (np.int64(cell > means[j]) if means[j] == means[j] else int(cell))
            elif place >= 0:
                text, fit, size = rules[place], strengths[place], parts[place]
            named[i, rank], fits[i, rank], sizes[i, rank] = texts[text], fit, size


@kernel(writes=("table",))
def scatter(rows: np.ndarray, columns: np.ndarray, values: np.ndarray, table: np.ndarray) -> None:
    for e in range(len(rows)):
        table[np.uint64(rows[e]), np.uint64(columns[e])] = values[e]
