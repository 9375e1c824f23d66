"""Row-by-row products of columns, from which first-order TSK designs are built."""

import numpy as np

from dfuzzy.kernels.compiling import kernel


@kernel(finite=True)
def outer_rows(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Row i is the flattened outer product of left[i] and right[i]."""
    n_rows, n_left, n_right = len(left), left.shape[1], right.shape[1]
    products = np.empty((n_rows, n_left, n_right))
    for i in range(n_rows):
        for a in range(n_left):
            factor, out, row = left[i, a], products[i, a], right[i]
            for b in range(n_right):
                out[b] = factor * row[b]
    return products.reshape(n_rows, n_left * n_right)


@kernel(finite=True)
def squares_and_values(inputs: np.ndarray) -> np.ndarray:
    """Rows [x², x, 1]."""
    n_rows, width = inputs.shape
    powers = np.empty((n_rows, 2 * width + 1))
    for i in range(n_rows):
        row, squares, values = inputs[i], powers[i], powers[i, width:]
        for j in range(width):
            squares[j], values[j] = row[j] * row[j], row[j]
        values[width] = 1
    return powers


@kernel(writes=("pairs",), finite=True)
def pair_products(columns: np.ndarray, pairs: np.ndarray) -> None:
    """Fill the rows of `pairs` with columns[a] × columns[b], a ≤ b, in `triu_indices` order."""
    pair = 0
    for a in range(len(columns)):
        for b in range(a, len(columns)):
            first, second, out = columns[a], columns[b], pairs[pair]
            for i in range(len(out)):
                out[i] = first[i] * second[i]
            pair += 1
