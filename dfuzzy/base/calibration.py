"""Turning least-squares outputs into probabilities."""

from typing import NamedTuple

import numpy as np

from dfuzzy.kernels import softmax

_PULL = 1.0  # towards one scale for all classes, in observations
_NEWTON_STEPS = 30


class Calibration(NamedTuple):
    """Probabilities are softmax(outputs × scale + bias), with a scale and a bias per class."""

    scale: np.ndarray
    bias: np.ndarray


def calibrate(
    outputs: np.ndarray, y: np.ndarray, weight: np.ndarray, n_observations: float
) -> Calibration:
    """Minimise the log loss of outputs that were not fitted to their own rows, by Newton steps.

    A weak prior keeps the scales finite, for rare and for separable classes too.
    """
    n_classes = outputs.shape[1]
    weight = weight * (n_observations / weight.sum())
    shares = (np.bincount(y, weight, n_classes) + 0.5) / (n_observations + 0.5 * n_classes)
    centring = np.eye(n_classes) - 1 / n_classes
    prior = 0.01 * np.eye(2 * n_classes)
    prior[:n_classes, :n_classes] += _PULL * centring
    expected = np.concatenate([np.full(n_classes, 4.0), np.log(shares) - 4.0 * shares])
    current, best, best_loss = expected, expected, np.inf
    for _ in range(_NEWTON_STEPS):
        loss, gradient, hessian = softmax.scaling_derivatives(outputs, y, weight, current)
        pull = prior @ (current - expected)
        loss += 0.5 * pull @ (current - expected)
        if loss > best_loss:
            current = (current + best) / 2
            continue
        step = np.linalg.solve(hessian + prior, gradient + pull)
        best, best_loss, current = current, loss, current - step
        if step @ (gradient + pull) < 1e-7 * (1 + loss):
            best = current
            break
    return Calibration(best[:n_classes], best[n_classes:])
