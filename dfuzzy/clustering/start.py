"""Everything that FCM decides on the sample: the seeds, the fuzzifier m, and good first centres."""

from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import pdist

from dfuzzy.clustering.iteration import Solution, converge
from dfuzzy.kernels import fcm

# 1 / (m - 1) is whole for each of these, which keeps the passes fast.
M_LADDER = (2.0, 1.5, 4 / 3, 1.25, 1.2, 1.1, 1.05)
_LEAST_SEPARATION = 0.7
_MERGED = 0.05  # a separation at which two centres are as good as one
_SEARCH_ROWS = 2000
_SEARCH_ROWS_PER_CLUSTER = 40
_SEARCH_STEPS, _SEARCH_TOL = 40, 2e-3
_FINAL_STEPS = 300


class Start(NamedTuple):
    centres: np.ndarray
    m: float


def find_start(
    points: np.ndarray,
    weight: np.ndarray,
    n_clusters: int,
    m: float | None,
    seed: int,
    n_init: int = 3,
    tol: float = 1e-3,
    init: str = "k-means++",
) -> Start:
    """Converge on distinct, shuffled points whose root-mean-square norm is near 1.

    Several seedings compete on some of the points, and the winner converges on all of them.
    With `m=None`, m is the largest of M_LADDER at which the centres keep apart.
    """
    n_few = max(_SEARCH_ROWS, _SEARCH_ROWS_PER_CLUSTER * n_clusters)
    rng = np.random.default_rng(seed)
    few, few_weight = _weighted_subset(points, weight, n_few, rng)
    draw = _spread_seeds if init == "k-means++" else _random_seeds
    seedings = [draw(few, few_weight, n_clusters, rng) for _ in range(n_init)]
    if m is None:
        m, first = choose_m(few, few_weight, seedings[0])
    else:
        first = converge(few, few_weight, m, seedings[0], _SEARCH_STEPS, _SEARCH_TOL)
    others = [converge(few, few_weight, m, s, _SEARCH_STEPS, _SEARCH_TOL) for s in seedings[1:]]
    best = first
    for other in others:
        best = other if other.objective < best.objective * (1 - 1e-6) else best
    return Start(converge(points, weight, m, best.centres, _FINAL_STEPS, tol).centres, m)


def find_distinct_start(
    points: np.ndarray, weight: np.ndarray, n_clusters: int, m: float | None, *settings: Any
) -> Start:
    """`find_start`, with a chosen m lowered if centres merge more slowly than its trial saw."""
    start = find_start(points, weight, n_clusters, m, *settings)
    if m is None:
        for lower in M_LADDER[M_LADDER.index(start.m) + 1 :]:
            if separation(points, weight, start.centres) >= _MERGED:
                break
            start = find_start(points, weight, n_clusters, lower, *settings)
    return start


def choose_m(points: np.ndarray, weight: np.ndarray, seeds: np.ndarray) -> tuple[float, Solution]:
    for m in M_LADDER:
        solution = converge(points, weight, m, seeds, _SEARCH_STEPS, _SEARCH_TOL)
        if separation(points, weight, solution.centres) >= _LEAST_SEPARATION:
            break
    return m, solution


def separation(points: np.ndarray, weight: np.ndarray, centres: np.ndarray) -> float:
    """The smallest gap between two centres, as a share of the gap between their points' means.

    It is near 1 for a crisp clustering, and falls to 0 as centres collapse.
    """
    if len(centres) < 2:
        return 1.0
    n_features = points.shape[1]
    labels = fcm.nearest_centres(points, np.zeros(n_features), np.ones(n_features), centres)
    owned = np.zeros((len(centres), len(points)))
    owned[labels, np.arange(len(points))] = weight
    mass = owned.sum(axis=1, keepdims=True)
    if not mass.all():
        return 0.0
    return float((pdist(centres) / np.maximum(pdist(owned @ points / mass), 1e-300)).min())


def _weighted_subset(
    points: np.ndarray, weight: np.ndarray, n_rows: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Priority sampling: exactly `n_rows` points, heavy ones surely, with unbiased weights."""
    if len(points) <= n_rows:
        return points, weight
    priority = weight / (1 - rng.random(len(points)))
    ranked = np.argpartition(-priority, n_rows)
    rows = np.sort(ranked[:n_rows])
    return points[rows], np.maximum(weight[rows], priority[ranked[n_rows]])


def _random_seeds(
    points: np.ndarray, weight: np.ndarray, n_clusters: int, rng: np.random.Generator
) -> np.ndarray:
    return points[rng.choice(len(points), n_clusters, replace=False, p=weight / weight.sum())]


def _spread_seeds(
    points: np.ndarray, weight: np.ndarray, n_clusters: int, rng: np.random.Generator
) -> np.ndarray:
    """Greedy k-means++, then a k-means step: a seed that stays on its point can stick there."""
    draws = rng.random((n_clusters, 2 + int(np.log(n_clusters))))
    return fcm.spread_seeds(points, weight, draws)
