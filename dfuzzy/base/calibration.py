"""Turning least-squares outputs into probabilities."""

from typing import NamedTuple

import numpy as np

from dfuzzy.kernels import softmax

# Pulls, in observations: on every value, towards one scale for all classes, and against mixing.
_FAINT_PULL, _SCALE_PULL, _MIXING_PULL = 0.01, 1.0, 0.3
_MOST_CLASSES_MIXED = 16
_NEWTON_STEPS = 30


class Calibration(NamedTuple):
    """Probabilities are softmax(outputs @ mixing + bias)."""

    mixing: np.ndarray
    bias: np.ndarray


def calibrate(
    outputs: np.ndarray, y: np.ndarray, weight: np.ndarray, n_observations: float, mix: bool = True
) -> Calibration:
    """Minimise the log loss of outputs that were not fitted to their own rows, by Newton steps.

    With 3 to 16 classes a score may draw on the other classes' outputs, which recovers a class
    that least squares hides between two others. A weak prior keeps all values finite.
    Without `mix`, the matrix is always diagonal.
    """
    n_classes = outputs.shape[1]
    classes = np.arange(n_classes)[:, None]
    n_mixed = n_classes if mix and 2 < n_classes <= _MOST_CLASSES_MIXED else 1
    # Each class reads the constant, its own output, and then any others.
    sources = np.hstack(
        [np.full_like(classes, n_classes), (classes + np.arange(n_mixed)) % n_classes]
    )
    inputs = np.vstack([outputs.T, np.ones(len(y))])
    weight = weight * (n_observations / weight.sum())
    shares = (np.bincount(y, weight, n_classes) + 0.5) / (n_observations + 0.5 * n_classes)
    expected = np.zeros(sources.shape)
    expected[:, 0], expected[:, 1] = np.log(shares) - 4.0 * shares, 4.0
    values = _minimise((inputs, y, weight, sources), expected, _prior(*sources.shape))
    matrix = np.zeros((n_classes + 1, n_classes))
    matrix[sources, classes] = values
    mixing, bias = matrix[:-1], matrix[-1]
    # Holding a row out moves a weak fit against its label. That is no signal to turn round.
    means = weight @ outputs / n_observations
    if np.trace(mixing) <= mixing.sum() / n_classes:
        return Calibration(np.eye(n_classes), np.log(shares) - means)
    if n_mixed == 1 and n_classes > 2:
        return Calibration(np.maximum(mixing, 0), bias + means @ np.minimum(mixing, 0))
    return Calibration(mixing, bias)


def _prior(n_classes: int, n_terms: int) -> np.ndarray:
    prior = np.diag(np.tile(_FAINT_PULL + _MIXING_PULL * (np.arange(n_terms) > 1), n_classes))
    prior[1::n_terms, 1::n_terms] += _SCALE_PULL * (np.eye(n_classes) - 1 / n_classes)
    return prior


def _minimise(
    data: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    expected: np.ndarray,
    prior: np.ndarray,
) -> np.ndarray:
    current, best, best_loss = expected, expected, np.inf
    for _ in range(_NEWTON_STEPS):
        loss, gradient, hessian = softmax.log_loss_derivatives(*data, current)
        pull = prior @ (current - expected).ravel()
        loss += 0.5 * pull @ (current - expected).ravel()
        if loss > best_loss:
            current = (current + best) / 2
            continue
        step = np.linalg.solve(hessian + prior, gradient + pull)
        best, best_loss, current = current, loss, current - step.reshape(current.shape)
        if step @ (gradient + pull) < 1e-7 * (1 + loss):
            return current
    return best
