"""The elastic net from a Gram matrix."""

import numpy as np

from dfuzzy.kernels.compiling import kernel

_MOST_SWEEPS = 20_000
_TOLERANCE = 1e-10


@kernel(finite=True)
def elastic_net(gram: np.ndarray, cross: np.ndarray, l1: float, l2: float) -> np.ndarray:
    """Minimise vᵀ gram v / 2 - crossᵀ v + l1 |v|₁ + l2 |v|² / 2 by coordinate descent."""
    weights, slopes = np.zeros(len(cross)), cross.copy()
    for _ in range(_MOST_SWEEPS):
        largest_move = 0.0
        for j in range(len(cross)):
            curvature = gram[j, j] + l2
            if curvature <= 0:
                continue
            pull = slopes[j] + gram[j, j] * weights[j]
            move = np.sign(pull) * max(abs(pull) - l1, 0.0) / curvature - weights[j]
            if move != 0:
                weights[j] += move
                for k in range(len(cross)):
                    slopes[k] -= move * gram[j, k]
                largest_move = max(largest_move, abs(move) * curvature)
        if largest_move < _TOLERANCE:
            break
    return weights
