"""Softmax over each row, and the derivatives of its log loss."""

import numpy as np

from dfuzzy.kernels.compiling import kernel, subroutine
from dfuzzy.kernels.elementary import exp, log

_LOWEST_EXPONENT = -100.0  # products of such numbers stay clear of the slow denormal range


@subroutine
def _softmax_in_place(scores: np.ndarray) -> None:
    n_rows, width = scores.shape
    for i in range(n_rows):
        highest = scores[i, 0]
        for k in range(1, width):
            highest = max(highest, scores[i, k])
        for k in range(width):
            scores[i, k] -= highest
    flat = scores.reshape(n_rows * width)
    for i in range(len(flat)):
        flat[i] = exp(max(flat[i], _LOWEST_EXPONENT))
    for i in range(n_rows):
        total = 0.0
        for k in range(width):
            total += scores[i, k]
        for k in range(width):
            scores[i, k] *= 1 / total


@kernel(writes=("scores",), finite=True)
def softmax(scores: np.ndarray) -> np.ndarray:
    """Overwrite each row of a C-ordered float64 matrix with its softmax, and return the matrix."""
    for start in range(0, len(scores), 128):
        _softmax_in_place(scores[start : start + 128])
    return scores


@kernel(finite=True)
def log_loss_derivatives(
    inputs: np.ndarray, y: np.ndarray, weight: np.ndarray, sources: np.ndarray, values: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Log loss, gradient and Hessian in `values`, where class c scores Σₐ values[c, a] × input.

    The input is row sources[c, a] of `inputs`, which has one column for each observation.
    """
    n_classes, n_terms = sources.shape
    n_rows = len(y)
    shares = np.zeros((n_classes, n_rows))
    highest, total = np.full(n_rows, -1e300), np.zeros(n_rows)
    for c in range(n_classes):
        line = shares[c]
        for a in range(n_terms):
            value, source = values[c, a], inputs[sources[c, a]]
            for i in range(n_rows):
                line[i] += value * source[i]
        for i in range(n_rows):
            highest[i] = max(highest[i], line[i])
    loss = 0.0
    for i in range(n_rows):
        loss += weight[i] * (highest[i] - shares[y[i], i])
    for line in shares:
        for i in range(n_rows):
            line[i] = exp(max(line[i] - highest[i], _LOWEST_EXPONENT))
            total[i] += line[i]
    for i in range(n_rows):
        loss += weight[i] * log(total[i])
    roots, gradient = np.sqrt(weight), np.empty(n_classes * n_terms)
    slopes = np.empty((n_classes * n_terms, n_rows))
    for p in range(len(slopes)):
        c = p // n_terms
        line, source, out, slope = shares[c], inputs[sources[c, p % n_terms]], slopes[p], 0.0
        for i in range(n_rows):
            share = line[i] / total[i]
            out[i] = roots[i] * share * source[i]
            slope += weight[i] * (share - (y[i] == c)) * source[i]
        gradient[p] = slope
    hessian = np.dot(slopes, slopes.T)
    hessian *= -1.0
    for p in range(len(slopes)):
        c = p // n_terms
        for b in range(n_terms):
            line, source, curvature = slopes[p], inputs[sources[c, b]], 0.0
            for i in range(n_rows):
                curvature += line[i] * roots[i] * source[i]
            hessian[p, c * n_terms + b] += curvature
    return loss, gradient, hessian
