"""The parts of a row's score.

Firing strengths are lists here: in entry e, the rule `rules[e]` fires for the row `rows[e]`.
A row's score is its output `chosen` less its output `rival`, or less nothing if `rival` is -1.
"""

import numpy as np

from dfuzzy.kernels.compiling import kernel


@kernel(writes=("outer", "inner", "values"))
def list_positive(
    matrix: np.ndarray, outer: np.ndarray, inner: np.ndarray, values: np.ndarray
) -> int:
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


@kernel()
def best_other(probabilities: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The likeliest class apart from the chosen one; the first of equals."""
    rival = np.empty(len(chosen), np.int32)
    for i in range(len(chosen)):
        best, highest = -1, -1.0
        for c in range(probabilities.shape[1]):
            if c != chosen[i] and probabilities[i, c] > highest:
                best, highest = c, probabilities[i, c]
        rival[i] = best
    return rival


@kernel()
def largest_parts(
    rows: np.ndarray, parts: np.ndarray, by_column: np.ndarray, n: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's n parts farthest from zero, and where they stand: -1 once none is left.

    Entry e stands at e, and column j of `by_column` at len(rows) + j.
    """
    n_rows, n_columns = by_column.shape
    places, values = np.full((n_rows, n), -1), np.zeros((n_rows, n))
    i, j = 0, -1
    for e in range(len(rows) + n_rows * n_columns):
        if e < len(rows):
            row, place, value = np.int64(rows[e]), e, parts[e]
        else:
            i, j = (i + 1, 0) if j + 1 == n_columns else (i, j + 1)
            row, place, value = i, len(rows) + j, by_column[i, j]
        at = n
        while at and abs(value) > abs(values[row, at - 1]):
            at -= 1
            if at + 1 < n:
                places[row, at + 1], values[row, at + 1] = places[row, at], values[row, at]
        if at < n:
            places[row, at], values[row, at] = place, value
    return places, values


@kernel()
def name_parts(
    places: np.ndarray,
    values: np.ndarray,
    rules: np.ndarray,
    strengths: np.ndarray,
    codes: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    means: np.ndarray,
    texts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The text, strength and value of what `largest_parts` found, each of shape (n, n_rows).

    Rule k has texts[k]. From starts[j] on stand those of a column: for a gap, and then for each
    category or, where means[j] is a number, for cells below and above it. The last is for none.
    """
    n_rows, n = places.shape
    named = np.empty((n, n_rows), np.int32)
    fits, sizes = np.empty((n, n_rows)), np.empty((n, n_rows))
    for i in range(n_rows):
        for rank in range(n):
            place, text, fit = places[i, rank], len(texts) - 1, np.nan
            if place >= len(rules):
                j = place - len(rules)
                cell, text = codes[i, columns[j]], starts[j]
                if cell == cell:
                    text += 1 + (np.int64(cell > means[j]) if means[j] == means[j] else int(cell))
            elif place >= 0:
                text, fit = rules[place], strengths[place]
            named[rank, i], fits[rank, i] = texts[text], fit
            sizes[rank, i] = values[i, rank] if place >= 0 else np.nan
    return named, fits, sizes
