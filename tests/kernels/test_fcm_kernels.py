import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from dfuzzy.kernels import fcm


@pytest.mark.parametrize(("dtype", "rtol"), [(np.float64, 1e-9), (np.float32, 2e-3)])
@given(
    n_rows=st.integers(1, 600),
    n_features=st.sampled_from([2, 3, 9, 31, 32, 70]),
    n_clusters=st.integers(1, 7),
    m=st.sampled_from([2.0, 1.5, 1.1, 1.7, 3.0]),
)
def test_kernels_equal_the_textbook_formulas(dtype, rtol, n_rows, n_features, n_clusters, m):
    rng = np.random.default_rng(n_rows)
    X, weight = rng.normal(5, 2, (n_rows, n_features)).astype(dtype), rng.uniform(0.1, 2, n_rows)
    shift, factor = np.full(n_features, 5, dtype), np.full(n_features, 0.5, dtype)
    points, centres = (X - 5.0) / 2, rng.normal(size=(n_clusters, n_features))
    squares = cdist(points, centres, "sqeuclidean")
    grades = squares ** (-1 / (m - 1))
    grades /= grades.sum(axis=1, keepdims=True)
    pulls = weight[:, None] * grades**m

    sums, objective = fcm.weighted_sums(X, weight, shift, factor, centres, m)
    assert_allclose(sums, pulls.T @ np.c_[points, np.ones(n_rows)], rtol=rtol, atol=rtol)
    assert objective == pytest.approx((pulls * squares).sum(), rel=rtol)
    space = (shift.astype(float), factor.astype(float), centres)
    assert_allclose(fcm.memberships(X, *space, m), grades, atol=rtol)
    assert_array_equal(fcm.nearest_centres(X, *space), squares.argmin(axis=1))


def test_a_row_on_a_centre_belongs_to_it_alone():
    centres = np.array([[0.3, -1.0], [2.0, 0.7]])
    assert_allclose(
        fcm.memberships(centres, np.zeros(2), np.ones(2), centres, 2.0), np.eye(2), atol=1e-12
    )
