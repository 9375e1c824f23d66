"""The trees' kernels against plain formulas."""

from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax
from scipy.stats import entropy

from dfuzzy.kernels.network import train_epoch
from dfuzzy.kernels.tree_cuts import best_cuts
from dfuzzy.kernels.tree_rows import bin_cells
from dfuzzy.trees.networks import Committee, untrained


@given(st.integers(0, 254), st.sampled_from([np.float32, np.float64]))
def test_binning_is_a_sorted_search(n_edges, dtype):
    cells = np.random.default_rng(n_edges).integers(-2, 260, (300, 1)).astype(dtype)
    cells[::9] = np.nan
    edges = np.where(np.arange(256) < n_edges, np.arange(256.0), np.inf)
    expected = np.searchsorted(edges, cells, side="right")
    expected[::9] = n_edges + 1
    assert_array_equal(bin_cells(cells, edges[None], np.array([n_edges + 1])), expected)


def score(histogram, side, penalty):
    first, second = histogram[:, ~side].sum(axis=1), histogram[:, side].sum(axis=1)
    bits = [m.sum() * entropy(m, base=2) for m in (first + second, first, second)]
    b = first.sum() / histogram.sum()
    return bits[0] - bits[1] - bits[2] + penalty * (np.log(b) + np.log(1 - b)) / 2


@given(st.integers(0, 10**6), st.booleans())
def test_the_best_cut_is_that_of_an_exhaustive_search(seed, is_category):
    n_classes, penalty = (2, 0.0) if is_category else (3, 0.7)
    histogram = np.random.default_rng(seed).exponential(size=(n_classes, 6))
    sides = [np.array(s) for s in product([False, True], repeat=6) if 0 < sum(s) < 6]
    allowed = [s for s in sides if is_category or (np.diff(s[:-1] * 1) >= 0).all()]
    barred = np.zeros((1, 6), bool)
    scores, _, chosen = best_cuts(
        histogram[None], np.array([0, 6]), np.array([is_category]), barred, penalty
    )
    best = max(score(histogram, side, penalty) for side in allowed)
    assert_allclose([scores[0, 0], score(histogram, chosen[0], penalty)], best, atol=1e-9)


def test_a_step_follows_the_gradient_of_the_weighted_cross_entropy():
    rng = np.random.default_rng(0)
    inputs, y = rng.normal(size=(16, 4)).astype(np.float32), rng.integers(3, size=16)
    weight = rng.uniform(0.1, 2, 16).astype(np.float32)
    start = untrained(4, 5, 1, np.full(3, 1 / 3), 0).parameters.astype(np.float64)

    def loss(parameters):
        net = Committee(parameters, 4, 5).member(0)
        scores = np.maximum(inputs @ net.hidden, 0) @ net.output + net.bias
        return -weight @ log_softmax(scores, axis=1)[np.arange(16), y] / 16

    gradient = [(loss(start + h) - loss(start - h)) / 2e-6 for h in 1e-6 * np.eye(start.size)]
    state = np.zeros((4, start.size), np.float32)
    state[0] = start
    train_epoch(state, inputs, y, weight, np.arange(16)[None], 5, np.array([0.01, 0, 1]), 0)
    assert_allclose(state[1] / 0.1, gradient, atol=1e-6)
    assert loss(state[3:].astype(np.float64)) < loss(start)
