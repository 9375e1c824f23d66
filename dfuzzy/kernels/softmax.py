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
def scaling_derivatives(
    outputs: np.ndarray, y: np.ndarray, weight: np.ndarray, parameters: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Log loss, gradient and Hessian of softmax(outputs × scale + bias) in [scale, bias]."""
    n_rows, n_classes = outputs.shape
    shares = np.empty((n_rows, n_classes))
    for i in range(n_rows):
        for c in range(n_classes):
            shares[i, c] = outputs[i, c] * parameters[c] + parameters[n_classes + c]
    _softmax_in_place(shares)
    loss, gradient = 0.0, np.zeros(2 * n_classes)
    diagonals, slopes = np.zeros((3, n_classes)), np.empty((n_rows, 2 * n_classes))
    for i in range(n_rows):
        w, root = weight[i], np.sqrt(weight[i])
        loss -= w * log(shares[i, y[i]])
        gradient[y[i]] -= w * outputs[i, y[i]]
        gradient[n_classes + y[i]] -= w
        for c in range(n_classes):
            share, output = shares[i, c], outputs[i, c]
            diagonals[0, c] += w * share
            diagonals[1, c] += w * share * output
            diagonals[2, c] += w * share * output * output
            slopes[i, c], slopes[i, n_classes + c] = root * share * output, root * share
    hessian = np.dot(slopes.T, slopes)
    for a in range(2 * n_classes):
        for b in range(2 * n_classes):
            hessian[a, b] = -hessian[a, b]
    for c in range(n_classes):
        gradient[c] += diagonals[1, c]
        gradient[n_classes + c] += diagonals[0, c]
        hessian[c, c] += diagonals[2, c]
        hessian[c, n_classes + c] += diagonals[1, c]
        hessian[n_classes + c, c] += diagonals[1, c]
        hessian[n_classes + c, n_classes + c] += diagonals[0, c]
    return loss, gradient, hessian
