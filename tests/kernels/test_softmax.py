import numpy as np
import scipy.special
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

from dfuzzy.kernels.softmax import scaling_derivatives, softmax


@given(st.integers(0, 300), st.integers(1, 40), st.sampled_from([0.01, 1, 30, 1e6]))
def test_softmax_equals_scipys(n_rows, width, spread):
    scores = np.random.default_rng(n_rows).normal(0, spread, (n_rows, width))
    expected = scipy.special.softmax(scores, axis=1)
    assert_allclose(softmax(scores), expected, rtol=1e-12, atol=1e-40)


def test_derivatives_equal_finite_differences():
    rng = np.random.default_rng(0)
    data = (rng.normal(size=(50, 3)), rng.integers(3, size=50), rng.uniform(size=50))
    point = rng.normal(size=6)
    _, gradient, hessian = scaling_derivatives(*data, point)
    for order, found in enumerate((gradient, hessian)):
        expected = approx_fprime(point, lambda p, i: scaling_derivatives(*data, p)[i], 1e-6, order)
        assert_allclose(found, expected, atol=1e-4)
