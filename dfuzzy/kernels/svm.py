"""The Gaussian kernel, and the dual problem of a support vector machine."""

import numpy as np

from dfuzzy.kernels.compiling import kernel, subroutine
from dfuzzy.kernels.elementary import exp, float_bits

_FLATTEST = 1e-12  # stands in for the curvature between two equal points
_POSITION = 2**16 - 1
_MAGNITUDE = 2**63 - 1


@subroutine
def _ranked(value: float, position: int) -> int:
    """An integer that sorts as the value and ends in the position, so that argmax vectorises."""
    bits = float_bits(value)
    return (bits ^ (bits >> 63 & _MAGNITUDE)) & ~_POSITION | position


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
    one pair: the steepest that can rise, and the partner with which it gains most. At most 65,536
    points.
    """
    n = len(signs)
    a, slope = np.zeros(n), np.empty(n)
    low, high, diagonal = np.empty(n), np.empty(n), np.empty(n)
    for k in range(n):
        low[k], high[k] = min(signs[k] * costs[k], 0.0), max(signs[k] * costs[k], 0.0)
        slope[k], diagonal[k] = signs[k], gram[k, k]
    steepest, flattest = 0.0, 0.0
    for _ in range(max_steps):
        rising, falling, partner = -_MAGNITUDE, _MAGNITUDE, 0
        for k in range(n):
            rising = max(rising, _ranked(slope[k] if a[k] < high[k] else -1e300, k))
            falling = min(falling, _ranked(slope[k] if a[k] > low[k] else 1e300, k))
        i = rising & _POSITION
        steepest, flattest = slope[i], slope[falling & _POSITION]
        if steepest - flattest < tol or a[i] >= high[i] or falling >= _ranked(1e300, 0):
            break
        first, own = gram[i], diagonal[i]
        for k in range(n):
            gap = max(steepest - slope[k], 0.0) * (a[k] > low[k])
            curvature = max(own + diagonal[k] - 2 * first[k], _FLATTEST)
            partner = max(partner, _ranked(gap * gap / curvature, k))
        j = partner & _POSITION
        step = (steepest - slope[j]) / max(own + diagonal[j] - 2 * first[j], _FLATTEST)
        step = min(step, min(high[i] - a[i], a[j] - low[j]))
        a[i] = high[i] if step >= high[i] - a[i] else a[i] + step
        a[j] = low[j] if step >= a[j] - low[j] else a[j] - step
        second = gram[j]
        for k in range(n):
            slope[k] -= step * (first[k] - second[k])
    return a, (steepest + flattest) / 2
