import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from dfuzzy.tables.ordering import distinct_cells
from dfuzzy.tables.sample import Sample

COLUMNS = arrays(np.float64, (4, 9), elements=st.sampled_from([np.nan, -1.5, 0, 2, 1e300]))
WEIGHT = np.arange(1.0, 10)


@given(COLUMNS)
def test_each_column_gets_its_own_distinct_values(columns):
    for cells, values, masses, count in zip(columns, *distinct_cells(columns, WEIGHT), strict=True):
        expected = np.unique(cells[cells == cells])
        assert_array_equal(values[:count], expected)
        assert_allclose(masses[:count], [WEIGHT @ (cells == value) for value in expected])
        assert not masses[count:].any()


@given(COLUMNS)
def test_quantiles_are_numpys_of_the_present_cells(columns):
    shares = np.array([0.01, 0.5, 0.99])
    sample = Sample(columns.T, np.zeros(9, int), WEIGHT, WEIGHT, True)
    for cells, found in zip(columns, sample.quantiles(np.arange(4), shares), strict=True):
        repeated = cells.repeat(WEIGHT.astype(int))
        present = repeated[repeated == repeated] if (cells == cells).any() else [0]
        assert_array_equal(found, np.quantile(present, shares, method="inverted_cdf"))
