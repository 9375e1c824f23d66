"""Draft rules in float32: their firing strengths, and descent on all their parameters at once.

Rows run along the last axis of every array. A ramp is (centre, width, first centre, first width,
direction, grade of a gap), and rule k is its gate times the ramps `starts[k]:starts[k + 1]`.
"""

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
def _adam(moments: np.ndarray, index: int, slope: float) -> float:
    moments[0, index] += (1 - _MEMORY) * (slope - moments[0, index])
    moments[1, index] += (1 - _LONG_MEMORY) * (slope * slope - moments[1, index])
    return moments[0, index] / (np.sqrt(moments[1, index]) + 1e-3)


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

    `coefficients` has a row for each input and then each rule. Centres move in units of their
    ramp's width and widths by factors; `pull` draws both to where they began.
    """
    n_inputs, (n_features, n_outputs), n_ramps = len(inputs), coefficients.shape, len(ramps)
    n_tiles = len(weight) // size
    features, along = (
        np.empty((n_features, size), np.float32),
        np.empty((n_ramps, size), np.float32),
    )
    scores, work = np.empty((n_outputs, size), np.float32), np.empty((2, size), np.float32)
    moments = np.zeros((2, coefficients.size + 2 * n_ramps))
    for step in range(len(tiles)):
        low = tiles[step] * size
        for m in range(n_outputs):
            for i in range(size):
                scores[m, i] = 0
        for p in range(n_features):
            k, feature = p - n_inputs, features[p]
            source = inputs[p, low : low + size] if k < 0 else gates[k, low : low + size]
            for i in range(size):
                feature[i] = source[i]
            if k >= 0:
                for r in range(starts[k], starts[k + 1]):
                    _apply_ramp(ramps[r], values[columns[r], low : low + size], along[r], feature)
            for m in range(n_outputs):
                coefficient = coefficients[p, m]
                for i in range(size):
                    scores[m, i] += coefficient * feature[i]
        _to_residuals(scores, targets, weight, low, work)
        unbiased = np.sqrt(1 - _LONG_MEMORY ** (step + 1.0)) / (1 - _MEMORY ** (step + 1.0))
        pace = unbiased * min((step + 1) / 8, 1.0, 1.5 * (1 - step / len(tiles)))
        for p in range(n_features):
            k, feature, blame = p - n_inputs, features[p], work[0]
            for i in range(size):
                blame[i] = 0
            for m in range(n_outputs):
                coefficient, total = coefficients[p, m], _0
                for i in range(size):
                    part = scores[m, i] * feature[i]
                    total += part
                    blame[i] += coefficient * part
                slope = n_tiles * total + ridges[p] * coefficient
                coefficients[p, m] -= pace * rates[p] * _adam(moments, p * n_outputs + m, slope)
            if k < 0:
                continue
            for r in range(starts[k], starts[k + 1]):
                shift, stretch = _0, _0
                for i in range(size):
                    t = along[r, i]  # the derivative of log(t²(3 - 2t)) is 6(1 - t) / t(3 - 2t)
                    part = blame[i] * (_1 - t) / (max(t, _TINY) * (_3 - _2 * t))
                    shift += part
                    stretch += part * (t - _HALF)
                width, first_width = ramps[r, 1], ramps[r, 3]
                moved = (ramps[r, 0] - ramps[r, 2]) * width / first_width**2
                index = coefficients.size + 2 * r
                slope = 4 * pull * moved - 6 * n_tiles * ramps[r, 4] * shift
                ramps[r, 0] -= pace * ramp_rate * width * _adam(moments, index, slope)
                slope = pull * np.log(width / first_width) - 6 * n_tiles * stretch
                width *= 1 - 2 * pace * ramp_rate * _adam(moments, index + 1, slope)
                ramps[r, 1] = min(max(width, _NARROWEST * first_width), _WIDEST * first_width)
