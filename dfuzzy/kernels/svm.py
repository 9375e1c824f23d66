"""The Gaussian kernel, and the dual problem of a support vector machine."""

import numpy as np

from dfuzzy.kernels.compiling import kernel
from dfuzzy.kernels.elementary import exp

_FLATTEST = 1e-12  # stands in for the curvature between two equal points


@kernel(finite=True)
def gaussian(
    products: np.ndarray, row_norms: np.ndarray, column_norms: np.ndarray, gamma: float
) -> np.ndarray:
    """exp(-gamma |a - b|²), from the products a·b and the squared norms of each a and b."""
    values = np.empty(products.shape)
    for i in range(len(products)):
        line, out, norm = products[i], values[i], row_norms[i]
        for j in range(len(out)):
            out[j] = exp(min(max(gamma * (2 * line[j] - norm - column_norms[j]), -60.0), 0.0))
    return values


@kernel(finite=True)
def solve_dual(
    gram: np.ndarray, signs: np.ndarray, costs: np.ndarray, tol: float, max_steps: int
) -> tuple[np.ndarray, float]:
    """Return a and b of the margin f(x) = Σ aᵢ k(xᵢ, x) + b.

    Maximises signs·a - aᵀ gram a / 2 with Σ a = 0 and 0 ≤ signsᵢ aᵢ ≤ costsᵢ. Each step moves
    one pair: the steepest that can rise, and the partner with which it gains most.
    """
    n = len(signs)
    a, slope = np.zeros(n), np.empty(n)
    low, high, diagonal = np.empty(n), np.empty(n), np.empty(n)
    for k in range(n):
        low[k], high[k] = min(signs[k] * costs[k], 0.0), max(signs[k] * costs[k], 0.0)
        slope[k], diagonal[k] = signs[k], gram[k, k]
    steepest, flattest = 0.0, 0.0
    for _ in range(max_steps):
        i, j, steepest, flattest, gain = 0, 0, -1e300, 1e300, 0.0
        for k in range(n):
            if slope[k] > steepest and a[k] < high[k]:
                i, steepest = k, slope[k]
        first = gram[i]
        for k in range(n):
            if a[k] > low[k]:
                flattest = min(flattest, slope[k])
                gap = max(steepest - slope[k], 0.0)
                curvature = max(diagonal[i] + diagonal[k] - 2 * first[k], _FLATTEST)
                if gap * gap > gain * curvature:
                    j, gain = k, gap * gap / curvature
        if steepest - flattest < tol:
            break
        step = min(gain / (steepest - slope[j]), min(high[i] - a[i], a[j] - low[j]))
        a[i] = high[i] if step >= high[i] - a[i] else a[i] + step
        a[j] = low[j] if step >= a[j] - low[j] else a[j] - step
        second = gram[j]
        for k in range(n):
            slope[k] -= step * (first[k] - second[k])
    return a, (steepest + flattest) / 2
