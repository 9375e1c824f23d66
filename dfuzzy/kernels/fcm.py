"""Fuzzy c-means on tiles of rows, laid out clusters-by-rows so that inner loops run along rows.

With squared distances D and the row minimum Dmin:

    r = (Dmin / D)^(1 / (m - 1)),  s = Σ r,  u = r / s,
    u^m = r (Dmin / D) s^-m,       J = Σ Dmin s^(1 - m).

Rows are read as (x - shift) × factor, and the centres are given in those units: near the origin,
|x|² - 2xc + |c|² does not cancel.
"""

import numpy as np

from dfuzzy.kernels.compiling import kernel, subroutine
from dfuzzy.kernels.elementary import exp, log

TILE = 240  # not a power of two, so that the rows of a tile do not share cache sets
_WIDE = 32  # features from which transposing a tile costs more than it saves
_NEGLIGIBLE = 1e-24  # memberships stop here, well above float32's slow denormal numbers


@subroutine
def _distance_terms(centres: np.ndarray, like: np.ndarray) -> np.ndarray:
    """Rows [-2c, |c|², 1], whose product with [x, 1, |x|²] is the squared distance."""
    n_clusters, n_features = centres.shape
    terms = np.ones((n_clusters, n_features + 2), like.dtype)
    for k in range(n_clusters):
        norm = 0.0
        for j in range(n_features):
            terms[k, j] = -2 * centres[k, j]
            norm += centres[k, j] ** 2
        terms[k, n_features] = norm
    return terms


@subroutine
def _new_tile(n_features: int, like: np.ndarray) -> np.ndarray:
    """Room for [x, 1, |x|²] of TILE rows: as columns if they are narrow, else as rows."""
    shape = (n_features + 2, TILE) if n_features < _WIDE else (TILE, n_features + 2)
    return np.ones(shape, like.dtype)


@subroutine
def _measure(
    rows: np.ndarray,
    shift: np.ndarray,
    factor: np.ndarray,
    terms: np.ndarray,
    tile: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Load the tile and fill in its distances. Those past the last row are finite leftovers."""
    n_rows, n_features = rows.shape
    if n_features >= _WIDE:
        for i in range(n_rows):
            row, line, norm = rows[i], tile[i], tile.dtype.type(0)
            for j in range(n_features):
                line[j] = (row[j] - shift[j]) * factor[j]
                norm += line[j] * line[j]
            line[n_features + 1] = norm
        np.dot(terms, tile.T, distances)
        return
    norms = tile[n_features + 1]
    norms[:] = 0
    for j in range(n_features):
        line, origin, unit = tile[j], shift[j], factor[j]
        for i in range(n_rows):
            line[i] = (rows[i, j] - origin) * unit
        for i in range(TILE):
            norms[i] += line[i] * line[i]
    np.dot(terms, tile, distances)


@subroutine
def _floor_and_minimum(distances: np.ndarray, tiny: float, nearest: np.ndarray) -> None:
    """A row that lies on a centre gets a tiny distance, and so all of its membership."""
    nearest[:] = 1e37
    for k in range(len(distances)):
        line = distances[k]
        for i in range(TILE):
            line[i] = max(line[i], tiny)
            nearest[i] = min(nearest[i], line[i])


@subroutine
def _raise(ratios: np.ndarray, exponent: float, powers: np.ndarray) -> None:
    whole = int(exponent + 0.5)
    if abs(exponent - whole) < 1e-9 and whole <= 24:
        for i in range(TILE):
            powers[i] = ratios[i]
        for _ in range(whole - 1):
            for i in range(TILE):
                powers[i] *= ratios[i]
    else:
        for i in range(TILE):
            powers[i] = exp(exponent * log(ratios[i]))


@kernel(finite=True)
def weighted_sums(
    X: np.ndarray,
    weights: np.ndarray,
    shift: np.ndarray,
    factor: np.ndarray,
    centres: np.ndarray,
    m: float,
) -> tuple[np.ndarray, float]:
    """Return rows [Σ w u^m x, Σ w u^m] for each cluster, and the objective J, in float64.

    `shift` and `factor` have the dtype of X. Empty `weights` stand for ones.
    """
    n_clusters, n_features = centres.shape
    real = X.dtype.type
    terms = _distance_terms(centres, X)
    tile = _new_tile(n_features, X)
    grades = np.empty((n_clusters, TILE), X.dtype)
    nearest, total, powers = (
        np.empty(TILE, X.dtype),
        np.empty(TILE, X.dtype),
        np.empty(TILE, X.dtype),
    )
    tile_sums = np.empty((n_clusters, n_features + 1 + (n_features >= _WIDE)), X.dtype)
    sums, objective = np.zeros((n_clusters, n_features + 1)), 0.0
    exponent = 1 / (m - 1)
    least = real(_NEGLIGIBLE ** (1 / (exponent + 1)))
    for start in range(0, len(X), TILE):
        n_rows = min(TILE, len(X) - start)
        _measure(X[start : start + n_rows], shift, factor, terms, tile, grades)
        _floor_and_minimum(grades, real(1e-30), nearest)
        total[:] = 0
        for k in range(n_clusters):
            line = grades[k]
            if m == 2:
                for i in range(TILE):
                    ratio = max(nearest[i] / line[i], least)
                    total[i] += ratio
                    line[i] = ratio * ratio
            else:
                for i in range(TILE):
                    line[i] = max(nearest[i] / line[i], least)
                _raise(line, exponent, powers)
                for i in range(TILE):
                    total[i] += powers[i]
                    line[i] *= powers[i]
        if m == 2:
            for i in range(TILE):
                powers[i] = real(1) / (total[i] * total[i])
        else:
            for i in range(TILE):
                powers[i] = exp(max(-m * log(total[i]), -700.0))
        powers[n_rows:] = 0
        if len(weights):
            tile_weights = weights[start : start + n_rows]
            for i in range(n_rows):
                powers[i] *= tile_weights[i]
        for i in range(TILE):
            objective += nearest[i] * total[i] * powers[i]
        for k in range(n_clusters):
            line = grades[k]
            for i in range(TILE):
                line[i] *= powers[i]
        if n_features >= _WIDE:
            np.dot(grades, tile, tile_sums)
        else:
            np.dot(grades, tile[: n_features + 1].T, tile_sums)
        for k in range(n_clusters):
            for j in range(n_features + 1):
                sums[k, j] += tile_sums[k, j]
    return sums, objective


@kernel(finite=True)
def memberships(
    X: np.ndarray, shift: np.ndarray, factor: np.ndarray, centres: np.ndarray, m: float
) -> np.ndarray:
    """Return u, of shape (n_rows, n_clusters) and the dtype of X."""
    n_clusters, n_features = centres.shape
    terms = _distance_terms(centres, centres)
    tile = _new_tile(n_features, terms)
    grades = np.empty((n_clusters, TILE))
    nearest, total, ratios = np.empty(TILE), np.empty(TILE), np.empty(TILE)
    result = np.empty((len(X), n_clusters), X.dtype)
    exponent = 1 / (m - 1)
    least = max(_NEGLIGIBLE ** (1 / exponent), 1e-300)
    for start in range(0, len(X), TILE):
        n_rows = min(TILE, len(X) - start)
        _measure(X[start : start + n_rows], shift, factor, terms, tile, grades)
        _floor_and_minimum(grades, 1e-30, nearest)
        total[:] = 0
        for k in range(n_clusters):
            line = grades[k]
            for i in range(TILE):
                ratios[i] = max(nearest[i] / line[i], least)
            _raise(ratios, exponent, line)
            for i in range(TILE):
                total[i] += line[i]
        out = result[start : start + n_rows]
        for i in range(n_rows):
            scale = 1 / total[i]
            for k in range(n_clusters):
                out[i, k] = grades[k, i] * scale
    return result


@kernel(finite=True)
def nearest_centres(
    X: np.ndarray, shift: np.ndarray, factor: np.ndarray, centres: np.ndarray
) -> np.ndarray:
    """Return each row's nearest centre, which is the one of its largest membership."""
    n_clusters, n_features = centres.shape
    terms = _distance_terms(centres, centres)
    tile = _new_tile(n_features, terms)
    distances = np.empty((n_clusters, TILE))
    labels = np.zeros(len(X), np.int32)
    for start in range(0, len(X), TILE):
        n_rows = min(TILE, len(X) - start)
        _measure(X[start : start + n_rows], shift, factor, terms, tile, distances)
        nearest, out = distances[0], labels[start : start + n_rows]
        for k in range(1, n_clusters):
            line = distances[k]
            for i in range(n_rows):
                out[i] = k if line[i] < nearest[i] else out[i]
                nearest[i] = min(nearest[i], line[i])
    return labels


@kernel(finite=True)
def spread_seeds(points: np.ndarray, weights: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Greedy k-means++ from uniform `draws` (n_clusters, n_trials), then a k-means step."""
    n_rows, n_features = points.shape
    columns = np.ascontiguousarray(points.T)
    nearest, labels = np.ones(n_rows), np.zeros(n_rows, np.int64)
    trial, best = np.empty(n_rows), np.empty(n_rows)
    for k in range(len(draws)):
        total, lowest = 0.0, 1e300
        for i in range(n_rows):
            total += weights[i] * nearest[i]
        for draw in draws[k]:
            chosen, left = 0, draw * total - weights[0] * nearest[0]
            while left >= 0 and chosen < n_rows - 1:
                chosen += 1
                left -= weights[chosen] * nearest[chosen]
            trial[:] = 0
            for j in range(n_features):
                line, coordinate = columns[j], points[chosen, j]
                for i in range(n_rows):
                    trial[i] += (line[i] - coordinate) ** 2
            cost = 0.0
            for i in range(n_rows):
                cost += weights[i] * (min(trial[i], nearest[i]) if k else trial[i])
            if cost < lowest * (1 - 1e-9):
                lowest, trial, best = cost, best, trial
        for i in range(n_rows):
            if k == 0 or best[i] < nearest[i]:
                nearest[i], labels[i] = best[i], k
    means, mass = np.zeros((len(draws), n_features)), np.zeros(len(draws))
    for i in range(n_rows):
        mass[labels[i]] += weights[i]
        for j in range(n_features):
            means[labels[i], j] += weights[i] * points[i, j]
    for k in range(len(draws)):
        for j in range(n_features):
            means[k, j] /= max(mass[k], 1e-300)
    return means
