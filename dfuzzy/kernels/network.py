"""One epoch of training for a network with one hidden layer of rectified linear units."""

import numpy as np

from dfuzzy.kernels.compiling import kernel, subroutine
from dfuzzy.kernels.elementary import exp

_ONE, _ZERO = np.float32(1), np.float32(0)
_MOMENTUM, _MEMORY = np.float32(0.9), np.float32(0.99)
_FLOOR = np.float32(1e-12)  # keeps the moments of idle units out of the slow denormal range


@subroutine
def _adam_step(state: np.ndarray, gradient: np.ndarray, settings: np.ndarray, step: int) -> None:
    values, means, squares, averages = state[0], state[1], state[2], state[3]
    rate = np.float32(settings[0] * np.sqrt(1 - 0.99**step) / (1 - 0.9**step))
    kept = np.float32(1 - settings[0] * settings[1])
    blend = np.float32(max(settings[2], 1 / step))
    for p in range(len(gradient)):
        slope = gradient[p] + _FLOOR
        means[p] = _MOMENTUM * means[p] + (_ONE - _MOMENTUM) * slope
        squares[p] = _MEMORY * squares[p] + (_ONE - _MEMORY) * slope * slope
        values[p] = kept * values[p] - rate * means[p] / (np.sqrt(squares[p]) + np.float32(1e-7))
        averages[p] += blend * (values[p] - averages[p])


@kernel(writes=("state",), finite=True)
def train_epoch(
    state: np.ndarray,
    inputs: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    batches: np.ndarray,
    n_hidden: int,
    settings: np.ndarray,
    n_steps_done: int,
) -> None:
    """Take an Adam step on the weighted cross-entropy of each row of `batches`, in float32.

    The rows of `state` are the parameters, their two moments and their running average. The
    parameters are the hidden weights (n_inputs, n_hidden), the output weights (n_classes,
    n_hidden) and the output biases. `settings` holds the rate, the weight decay, and the weight
    of each step in the average.
    """
    n_inputs, batch_size = inputs.shape[1], batches.shape[1]
    middle = n_inputs * n_hidden
    n_classes = (state.shape[1] - middle) // (n_hidden + 1)
    end = middle + n_classes * n_hidden
    gradient = np.empty(state.shape[1], np.float32)
    first = state[0][:middle].reshape(n_inputs, n_hidden)
    second = state[0][middle:end].reshape(n_classes, n_hidden)
    first_slopes = gradient[:middle].reshape(n_inputs, n_hidden)
    second_slopes = gradient[middle:end].reshape(n_classes, n_hidden)
    batch = np.empty((batch_size, n_inputs), np.float32)
    hidden = np.empty((batch_size, n_hidden), np.float32)
    blame = np.empty((batch_size, n_hidden), np.float32)
    errors = np.empty((batch_size, n_classes), np.float32)
    flat_hidden, flat_blame = hidden.reshape(hidden.size), blame.reshape(blame.size)
    for step in range(len(batches)):
        rows = batches[step]
        for i in range(batch_size):
            source, target = inputs[rows[i]], batch[i]
            for e in range(n_inputs):
                target[e] = source[e]
        np.dot(batch, first, hidden)
        for h in range(len(flat_hidden)):
            flat_hidden[h] = max(flat_hidden[h], _ZERO)
        np.dot(hidden, second.T, errors)
        for c in range(n_classes):
            gradient[end + c] = 0
        for i in range(batch_size):
            scores, highest, total = errors[i], -1e30, 0.0
            for c in range(n_classes):
                scores[c] += state[0, end + c]
                highest = max(highest, scores[c])
            for c in range(n_classes):
                scores[c] = exp(max(scores[c] - highest, -25.0))
                total += scores[c]
            for c in range(n_classes):
                scores[c] = (scores[c] / total - (c == y[rows[i]])) * weight[rows[i]] / batch_size
                gradient[end + c] += scores[c]
        np.dot(errors.T, hidden, second_slopes)
        np.dot(errors, second, blame)
        for h in range(len(flat_blame)):
            flat_blame[h] = flat_blame[h] if flat_hidden[h] > 0 else _ZERO
        np.dot(batch.T, blame, first_slopes)
        _adam_step(state, gradient, settings, n_steps_done + step + 1)
