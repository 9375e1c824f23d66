import numpy as np
import scipy.special
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

from dfuzzy.kernels.softmax import log_loss_derivatives, softmax


@given(st.integers(0, 300), st.integers(1, 40), st.sampled_from([0.01, 1, 30, 1e6]))
def test_softmax_equals_scipys(n_rows, width, spread):
    scores = np.random.default_rng(n_rows).normal(0, spread, (n_rows, width))
    expected = scipy.special.softmax(scores, axis=1)
    assert_allclose(softmax(scores), expected, rtol=1e-12, atol=1e-40)


def test_derivatives_equal_finite_differences():
    rng = np.random.default_rng(0)
    inputs, y, weight = rng.normal(size=(4, 50)), rng.integers(3, size=50), rng.uniform(size=50)
    sources, point = np.array([[3, 0], [3, 1], [0, 2]]), rng.normal(size=6)

    def derivative(values, order):
        return log_loss_derivatives(inputs, y, weight, sources, values.reshape(3, 2))[order]

    scores = np.einsum("ca,cai->ic", point.reshape(3, 2), inputs[sources])
    losses = -scipy.special.log_softmax(scores, axis=1)[np.arange(50), y]
    assert_allclose(derivative(point, 0), weight @ losses)
    for order in (0, 1):
        expected = approx_fprime(point, derivative, 1e-6, order)
        assert_allclose(derivative(point, order + 1), expected, atol=1e-4)
