"""A few rows of a DataFrame are read by a short cut, which must agree with the long way."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import dfuzzy
from dfuzzy.tables.schema import Column, Schema

SCHEMA = Schema(
    (Column("size", "size"), Column("kind", "kind", ("a", "True", "3", "False"))), named=True
)
SIZES = [
    pd.Series([1.5, np.nan, -2]),
    pd.Series([0.1, 2, 3], dtype="float32"),
    pd.Series([1, 2**60, 3]),
    pd.Series([1, None, 3], dtype="Int64"),
    pd.Series([1, None, 2.5], dtype=object),
    pd.Series(["1", None, "2.5"]),
    pd.Series([True, False, True]),
    pd.Series(pd.to_timedelta([1, None, 2], unit="s")),
]
KINDS = [
    pd.Series(["a", None, "new"]),
    pd.Series(["", pd.NA, "a"], dtype="string"),
    pd.Series(["a", pd.NA, "new"], dtype=object),
    pd.Series(["a", np.nan, True], dtype=object),
    pd.Series(["a", 3, None], dtype=object),
    pd.Series(["3", b"a", None], dtype=object),
    pd.Series(["a", None, "3"], dtype="category"),
    pd.Series([True, None, False], dtype="boolean"),
    pd.Series([True, "a", np.nan], dtype=object),
    pd.Series([3.0, np.nan, 1.0]),
    pd.Series([3, 0, 1]),
]


@pytest.mark.parametrize("kinds", KINDS, ids=lambda series: str(series.dtype))
def test_few_rows_get_the_codes_of_many(kinds):
    for sizes in SIZES:
        few = pd.DataFrame({"unused": "x", "kind": kinds, "size": sizes})
        expected = SCHEMA.read(pd.concat([few] * 100))[:3]
        for frame in (few, few[["size", "kind"]]):
            assert_array_equal(SCHEMA.read(frame), expected)
            assert_array_equal([SCHEMA.read(frame[i : i + 1])[0] for i in range(3)], expected)


def test_one_bad_row_is_named():
    with pytest.raises(dfuzzy.InputError, match="'size' contains an infinite"):
        SCHEMA.read(pd.DataFrame({"size": [np.inf], "kind": ["a"]}))
    with pytest.raises(dfuzzy.InputError, match="lack the column 'kind'"):
        SCHEMA.read(pd.DataFrame({"size": [1.0]}))
