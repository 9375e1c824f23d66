import numpy as np
import pytest
from numpy.testing import assert_allclose

from dfuzzy import TSKRegressor


@pytest.mark.parametrize(("n_rules", "share_set"), [(3, 0.1), (3, 1), (9, 1)])
def test_moments_of_many_terms_are_those_of_the_design_matrix(n_rules, share_set):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2049, 50)) * (rng.random((2049, 50)) < share_set)
    targets, weight = rng.normal(size=(2049, 1)), rng.random(2049)
    model = TSKRegressor(n_rules, width=1, m=1.1, random_state=0).fit(X[:150], targets[:150, 0])
    design = model.model_.design
    found, matrix = design.unpacked(design.moments(X, targets, weight)), design.matrix(X)
    assert design.n_terms == 51
    assert_allclose(found.gram, (matrix.T * weight) @ matrix, atol=1e-8)
    assert_allclose(found.cross, (matrix.T * weight) @ targets, atol=1e-8)
