"""Draft rules in float32: their firing strengths, and descent on all their parameters at once.

Rows run along the last axis of every array. A ramp is (centre, width, first centre, first width,
direction, grade of a gap), and rule k is its gate times the ramps `starts[k]:starts[k + 1]`.
"""

from typing import Any

import numpy as np

from dfuzzy.kernels.compiling import kernel, subroutine
from dfuzzy.kernels.elementary import exp

GAP = np.float32(1e30)  # stands for a missing number

_0, _HALF, _1, _2, _3 = (np.float32(number) for number in (0, 0.5, 1, 2, 3))
_TINY = np.float32(1e-6)
_MEMORY, _LONG_MEMORY = 0.85, 0.99
_NARROWEST, _WIDEST = 1 / 64, 16.0  # times a ramp's first width


@subroutine
def _apply_ramp(ramp: np.ndarray, cells: np.ndarray, along: np.ndarray, firing: np.ndarray) -> None:
    centre, slope, gap = ramp[0], ramp[4] / ramp[1], ramp[5]
    for i in range(len(cells)):
        t = min(max((cells[i] - centre) * slope + _HALF, _0), _1)
        t = gap if cells[i] >= GAP else t
        along[i] = t
        firing[i] *= t * t * (_3 - _2 * t)


@kernel(finite=True)
def gates(
    values: np.ndarray, rules: np.ndarray, columns: np.ndarray, tables: np.ndarray, n_rules: int
) -> np.ndarray:
    """For each rule, the product of its conditions that look a grade up in a table."""
    product = np.empty((n_rules, values.shape[1]), np.float32)
    for k in range(n_rules):
        for i in range(values.shape[1]):
            product[k, i] = 1
    for c in range(len(rules)):
        out, cells, table = product[rules[c]], values[columns[c]], tables[c]
        for i in range(len(cells)):
            out[i] *= table[np.uint32(np.int32(cells[i]))]
    return product


@kernel(writes=("firing",), finite=True)
def apply_ramps(
    firing: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    ramps: np.ndarray,
) -> None:
    along = np.empty(values.shape[1], np.float32)
    for k in range(len(firing)):
        for r in range(starts[k], starts[k + 1]):
            _apply_ramp(ramps[r], values[columns[r]], along, firing[k])


@subroutine
def _to_residuals(
    scores: np.ndarray, targets: np.ndarray, weight: np.ndarray, low: int, work: np.ndarray
) -> None:
    """Overwrite scores with weight × (softmax - target). A lone output competes with a zero."""
    n_outputs, size = scores.shape
    highest, total = work[0], work[1]
    for i in range(size):
        highest[i] = _0 if n_outputs == 1 else scores[0, i]
    for m in range(n_outputs):
        for i in range(size):
            highest[i] = max(highest[i], scores[m, i])
    for i in range(size):
        total[i] = exp(max(-np.float64(highest[i]), -40.0)) if n_outputs == 1 else 0.0
    for m in range(n_outputs):
        for i in range(size):
            scores[m, i] = exp(max(np.float64(scores[m, i] - highest[i]), -40.0))
            total[i] += scores[m, i]
    weights = weight[low : low + size]
    for m in range(n_outputs):
        wanted = targets[m, low : low + size]
        for i in range(size):
            scores[m, i] = weights[i] * (scores[m, i] / total[i] - wanted[i])


@subroutine
def _to_steps(slopes: np.ndarray, moments: np.ndarray, step: int, n_steps: int) -> None:
    """Overwrite slopes with Adam's steps, which warm up and then fade to nothing."""
    first, second = moments[0], moments[1]
    unbiased = np.sqrt(1 - _LONG_MEMORY ** (step + 1.0)) / (1 - _MEMORY ** (step + 1.0))
    pace = unbiased * min((step + 1) / 8, 1.0, 1.5 * (1 - step / n_steps))
    for i in range(len(slopes)):
        first[i] += (1 - _MEMORY) * (slopes[i] - first[i])
        second[i] += (1 - _LONG_MEMORY) * (slopes[i] * slopes[i] - second[i])
        slopes[i] = pace * first[i] / (np.sqrt(second[i]) + 1e-3)


@subroutine
def _ramp_slopes(
    ramp: np.ndarray, along: np.ndarray, blame: np.ndarray, scale: int, pull: float
) -> tuple[Any, Any]:
    """Slopes in the centre and the log width. `blame` is the slope in the rule's log firing."""
    shift, stretch = _0, _0
    for i in range(len(along)):
        t = along[i]  # the derivative of log(t²(3 - 2t)) is 6(1 - t) / t(3 - 2t)
        part = blame[i] * (_1 - t) / (max(t, _TINY) * (_3 - _2 * t))
        shift += part
        stretch += part * (t - _HALF)
    moved = (ramp[0] - ramp[2]) / ramp[3] * (ramp[1] / ramp[3])
    widened = max(np.log(ramp[1] / ramp[3]), -1.0)
    return 4 * pull * moved - 6 * scale * ramp[4] * shift, pull * widened - 6 * scale * stretch


@kernel(writes=("coefficients", "ramps"), finite=True)
def descend(
    coefficients: np.ndarray,
    ramps: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    gates: np.ndarray,
    values: np.ndarray,
    inputs: np.ndarray,
    targets: np.ndarray,
    weight: np.ndarray,
    ridges: np.ndarray,
    rates: np.ndarray,
    tiles: np.ndarray,
    size: int,
    ramp_rate: float,
    pull: float,
) -> None:
    """Adam on the penalised log loss: one step for each entry of `tiles`, on `size` rows.

    `coefficients` has a row for each input and then each rule; `ridges` and `rates` have an entry
    for each coefficient. Centres move in units of their
    ramp's width and widths by factors; `pull` draws both to where they began, but no harder
    once a ramp is e times as steep.
    """
    n_inputs, (n_features, n_outputs) = len(inputs), coefficients.shape
    n_tiles, at = len(weight) // size, coefficients.size
    features, along = (
        np.empty((n_features, size), np.float32),
        np.empty((len(ramps), size), np.float32),
    )
    scores, work = np.empty((n_outputs, size), np.float32), np.empty((2, size), np.float32)
    blame, sums = np.empty((len(gates), size), np.float32), np.empty_like(coefficients)
    moves, moments = np.empty(at + 2 * len(ramps)), np.zeros((2, at + 2 * len(ramps)))
    flat, flat_sums = coefficients.reshape(at), sums.reshape(at)
    for step in range(len(tiles)):
        low = tiles[step] * size
        for p in range(n_features):
            k, feature = p - n_inputs, features[p]
            source = inputs[p, low : low + size] if k < 0 else gates[k, low : low + size]
            for i in range(size):
                feature[i] = source[i]
            if k >= 0:
                for r in range(starts[k], starts[k + 1]):
                    _apply_ramp(ramps[r], values[columns[r], low : low + size], along[r], feature)
        np.dot(coefficients.T, features, scores)
        _to_residuals(scores, targets, weight, low, work)
        np.dot(features, scores.T, sums)
        for i in range(at):
            moves[i] = n_tiles * flat_sums[i] + ridges[i] * flat[i]
        if len(ramps):
            np.dot(coefficients[n_inputs:], scores, blame)
        for k in range(len(gates)):
            own, feature = blame[k], features[n_inputs + k]
            for i in range(size if starts[k + 1] > starts[k] else 0):
                own[i] *= feature[i]
            for r in range(starts[k], starts[k + 1]):
                moves[at + 2 * r], moves[at + 2 * r + 1] = _ramp_slopes(
                    ramps[r], along[r], own, n_tiles, pull
                )
        _to_steps(moves, moments, step, len(tiles))
        for i in range(at):
            flat[i] -= rates[i] * moves[i]
        for r in range(len(ramps)):
            ramps[r, 0] -= ramp_rate * ramps[r, 1] * moves[at + 2 * r]
            width = ramps[r, 1] * (1 - 2 * ramp_rate * moves[at + 2 * r + 1])
            ramps[r, 1] = min(max(width, _NARROWEST * ramps[r, 3]), _WIDEST * ramps[r, 3])
