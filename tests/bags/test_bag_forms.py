import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from dfuzzy import InputError
from dfuzzy.bags import bag_rows, take_bag_census
from dfuzzy.bags.grouped import as_keys, group
from dfuzzy.blocks import run
from dfuzzy.tables.labels import as_labels
from tests.bags.planted import new

IDS = np.array(["b", "a", "b", "c", "a"], dtype=object)
X = np.arange(10.0).reshape(5, 2)
BAGS = [X[:2], X[2:3], X[3:]]


def labels_by_bag(*arguments, **keywords):
    census = run(take_bag_census(), bag_rows(*arguments, **keywords))
    labels = [*census.classes.tolist(), None]
    return dict(zip(census.ids.tolist(), [labels[code] for code in census.codes], strict=True))


@pytest.mark.parametrize("ids", [IDS, list(IDS), pd.Categorical(IDS), da.from_array(IDS, 2)])
@pytest.mark.parametrize(
    "y",
    [
        ["yes", "no", "yes", None, "no"],
        [np.nan, "no", "yes", np.nan, np.nan],
        {"a": "no", "b": "yes", "elsewhere": "no"},
        pd.Series(["no", None, "yes"], ["a", "c", "b"]),
    ],
)
def test_labels_by_row_or_by_bag(y, ids):
    assert list(labels_by_bag(X, y, bags=ids).items()) == [("b", "yes"), ("a", "no"), ("c", None)]


def test_a_plain_label_for_each_bag_is_taken_only_if_its_order_is_clear():
    assert labels_by_bag(X, [0, 1, 1], bags=[4, 4, 7, 9, 7]) == {4: 0, 7: 1, 9: 1}
    with pytest.raises(InputError, match=r"order is unclear.*bag 'b'"):
        bag_rows(X, [0, 1, 1], bags=IDS)


def test_bags_of_one_row_take_a_series_by_its_ids():
    assert labels_by_bag(X[:2], pd.Series({"a": 0, "b": 1}), bags=["b", "a"]) == {"b": 1, "a": 0}


def test_a_grouped_series_is_read_by_its_ids_even_if_every_bag_has_one_row():
    table = pd.DataFrame({"bag": [2, 0, 1], "y": ["c", "a", "b"]})
    for ids in (table["bag"], table["bag"].to_numpy()):
        for y in (table["y"], table.groupby("bag")["y"].first()):
            assert labels_by_bag(X[:3], y, bags=ids) == {2: "c", 0: "a", 1: "b"}


def test_row_numbers_in_an_index_are_not_taken_for_ids():
    table = pd.DataFrame({"bag": [0, 0, 1, 2, 2], "y": ["a", "a", "b", "c", "c"]})
    with pytest.raises(InputError, match="no entry for bag 1"):
        bag_rows(X, table.drop_duplicates("bag")["y"], bags=table["bag"])


def test_ids_are_exact_and_do_not_depend_on_the_dtype():
    for ids in (["7", "007", "7.0"], [2**60, 2**60 + 1, 0], [0.5, 0.25, 1.0]):
        assert list(labels_by_bag(X[:3], [0, 1, 0], bags=ids)) == ids
    forms = [np.array([3]), np.array([3.0, 0.5]), pd.Series([3, "a"]), pd.Series([3], dtype="Int8")]
    assert {as_keys(as_labels(ids))[0] for ids in forms} == {3}
    assert as_keys(as_labels(pd.Series(["a", 3])))[0] == as_keys(as_labels(["a"]))[0]


def test_frames_in_a_list_are_matched_by_name():
    first = pd.DataFrame(X, columns=["u", "v"])
    (block,) = bag_rows([first, first[["v", "u"]]]).blocks
    assert_array_equal(block.X.values, np.vstack([X, X]))


@pytest.mark.parametrize(
    ("arguments", "ids", "message"),
    [
        (([X, X[:0], X], [0, 1, 1]), None, "Bag 1 is empty"),
        (([X, X, []], [0, 1, 1]), None, "Bag 2 is empty"),
        (([X, X, X[:, :1]], [0, 1, 1]), None, "Bag 2 has 1 columns, but bag 0 has 2"),
        (([X, X[0]], [0, 1]), None, "Bag 1 is not a table"),
        (([pd.DataFrame(X), pd.DataFrame(X, columns=[1, 2])], [0, 1]), None, "Bag 1 names its"),
        (([], []), None, "no bags"),
        ((BAGS, [0, 1]), None, "3 bags, but y has 2"),
        ((BAGS, [1, 1, 1]), None, "only one class, 1, from bag 0 to bag 2"),
        ((BAGS, [None] * 3), None, "No bag has a label"),
        ((BAGS, [0, 0.5, 1]), None, "bag 1 has the label 0.5"),
        ((BAGS, [0, "a", 1]), None, "mix text and numbers"),
        ((BAGS, [0, 1, 1], [0, 0, 0]), None, "weight zero"),
        ((BAGS, [0, 1, 1], [1, -1, 1]), None, "not negative"),
        (([X, X + np.inf], [0, 1]), None, "infinite"),
        ((X, [0, 1, 0, 1, 1]), None, "Pass bags=ids"),
        ((X, [0, 1, 0, 1, 1]), "part", "not a name"),
        ((X, [0, 1, 0, 1, 1]), ["b", "a", None, "c", "a"], "missing in row 3.*bag 'a'"),
        ((X, [0, 1, 0, 1, 1]), np.array([1, 2, 1, np.nan, 2]), "missing in row 4"),
        ((X, [0, 1, 0, 1, 0]), IDS, "Bag 'a' has two different labels, 0 and 1"),
        ((X, [0, 1, 0, 1, 0]), da.from_array(IDS, 2), "Bag 'a' has two different labels"),
        ((X, [0, 1]), IDS, "2 entries, for 5 rows in 3 bags"),
        ((X, {1: 0, 2: 1}), IDS, "no entry for bag 'b'"),
        ((pd.DataFrame({"part": IDS}), [0, 1, 0, 1, 1]), pd.Series(IDS, name="part"), "features"),
    ],
)
def test_bad_input_is_named(arguments, ids, message):
    with pytest.raises(InputError, match=message):
        new().fit(*arguments, bags=ids)


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(0, 4)), min_size=2), st.data())
def test_records_merge_to_what_pandas_finds(rows, data):
    keys, values = np.array(rows).T
    cut = data.draw(st.integers(1, len(rows) - 1))
    numbers, column = np.arange(len(rows)), values[:, None] * 1.0
    first, second = (
        group(keys[part], (numbers[part],), column[part], column[part], numbers[part, None])
        for part in (slice(cut), slice(cut, None))
    )
    found, expected = first.merged(second), pd.Series(values).groupby(keys)
    assert_array_equal(found.keys, expected.sum().index)
    assert_array_equal(found.sums[:, 0], expected.sum())
    assert_array_equal(found.maxima[:, 0], expected.max())
    assert_array_equal(found.tags[:, 0], expected.idxmax())
    assert_array_equal(found.firsts[0], pd.Series(numbers).groupby(keys).min())
