"""The user's `missing` markers mean the same in every format, and in rows given to a model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import dfuzzy
from dfuzzy import open_dataset
from dfuzzy.blocks import run
from dfuzzy.tables.schema import Column, Schema
from tests.tables.samples import contents

NAN = np.nan


@pytest.fixture(params=["csv", "parquet"])
def saved(request, tmp_path):
    def saved(**columns):
        path = tmp_path / f"t.{request.param}"
        getattr(pd.DataFrame(columns), f"to_{request.param}")(path, index=False)
        return path

    return saved


@pytest.mark.parametrize("role", ["weight", "time", "group", "bags"])
@pytest.mark.parametrize("kind", [int, float])
def test_markers_spare_the_columns_that_every_row_needs(saved, role, kind):
    path = saved(x=[0, 5, 6], r=np.array([0, 1, 0], kind))
    found = contents(open_dataset(path, missing=0, where="r IS NOT NULL", **{role: "r"}))
    assert found["x"] == [None, 5, 6]
    assert list(map(float, found["r"])) == [0, 1, 0]


def test_a_marked_label_is_refused_unless_it_is_known_as_a_class(saved):
    path = saved(x=[0, 5, 6, 7], y=[0, 1, 0, 2])
    data = open_dataset(path, target="y", missing=0)
    with pytest.raises(dfuzzy.InputError, match=r"row 1,.*--missing.*--categorical"):
        dfuzzy.FuzzyTreeClassifier().fit(data.X, data.y)
    for told in ({"categorical": "y"}, {"classes": ["0", "1", "2"]}, {"classes": [0.0, 1.0, 2.0]}):
        found = contents(open_dataset(path, target="y", missing=0, **told))
        assert (found["x"][0], list(map(int, found["y"]))) == (None, [0, 1, 0, 2])


def test_false_is_not_the_marker_zero(saved):
    labels = contents(
        open_dataset(saved(x=[1, 2, 3], y=[False, True, None]), target="y", missing=0)
    )
    assert [label is None for label in labels["y"]] == [False, False, True]


@pytest.mark.parametrize("marker", ["-999", "-999.0", "-999,00"])
@pytest.mark.parametrize("cells", [[1, -999], [1.0, -999.0], ["1", "-999,0"]], ids=str)
def test_a_category_matches_a_marker_by_value(saved, marker, cells):
    path = saved(c=cells, n=[1, 2])
    assert contents(open_dataset(path, categorical="c", missing=marker))["c"][1] is None


def test_codes_that_resemble_a_marker_stay(saved):
    codes = ["007", "7E0", "7,000", "70", "x"]
    path = saved(c=[*codes, "7.0"], n=[1] * 6)
    assert contents(open_dataset(path, categorical="c", missing=7))["c"] == [*codes, None]


@pytest.mark.parametrize("marker", ["-99,9", "-99,999"])
def test_a_marker_with_a_decimal_comma_holds_for_later_files(write, saved, marker):
    schema = open_dataset(write("k.csv", f"a;b\n1,5;1\n{marker};2\n"), missing=marker).schema
    assert schema.missing == (marker.replace(",", "."),)
    later = saved(a=[1.5, float(schema.missing[0])], b=[1, 2])
    assert contents(open_dataset(later, schema=schema))["a"] == [1.5, None]


@pytest.mark.parametrize("zone", [None, "Etc/GMT-2"])
def test_a_date_matches_a_marker_by_value(saved, zone):
    times = pd.to_datetime(["1970-01-01 00:00", "2024-01-01 05:00"]).tz_localize(zone)
    path = saved(at=times, n=[1, 2])
    data = open_dataset(path, missing=["1970-01-01", "0000-00-00"], absolute_time="at")
    assert (contents(data)["at hour"], contents(data)["at days"][0]) == ([None, 5], None)
    gaps = np.isnan(data.schema.read(pd.DataFrame({"at": times, "n": 1})))
    assert gaps.sum(axis=1).tolist() == [3, 0]


@pytest.mark.parametrize("n_copies", [1, 100])
@pytest.mark.parametrize("kind", ["float64", "float32", "str"])
def test_a_schema_reads_markers_as_gaps(kind, n_copies):
    columns = (Column("n", "n"), Column("c", "c", ("a", "b")))
    schema = Schema(columns, True, ("-99.9", "0", "inf", "Lost"))
    numbers = pd.Series([1, -99.9, 0, np.inf]).astype(kind)
    frame = pd.DataFrame({"n": numbers, "c": ["Lost", "0.0", "b", "lost"], "spare": 1.0})
    frame = pd.concat([frame] * n_copies)
    assert_array_equal(schema.read(frame)[:4], [[1, NAN], [NAN, NAN], [NAN, 1], [NAN, 2]])
    assert_array_equal(schema.read(pd.DataFrame({"n": [" LOST"], "c": [0]})), [[NAN, NAN]])


def test_markers_leave_the_callers_array_and_the_parts_of_a_time():
    X = np.array([[0.0, 1.0]])
    schema = Schema((Column("x0", "x0"), Column("x1", "x1")), False, ("0", "never"))
    assert_array_equal(schema.read(X), [[NAN, 1]])
    assert_array_equal(X, [[0, 1]])
    parts = (Column("at hour", "at"), Column("at weekday", "at", ("Monday",)))
    times = pd.DataFrame({"at": ["2024-01-01 00:30", "never", None]})
    codes = replace(schema, columns=parts, named=True).read(times)
    assert_array_equal(codes, [[0, 0], [NAN, NAN], [NAN, NAN]])


def test_a_model_judges_marked_rows_as_rows_with_gaps():
    gappy = pd.DataFrame({"age": np.r_[[NAN] * 30, 20:80], "town": ["a", "b", None] * 30})
    y = ~(gappy.age < 50)
    model = dfuzzy.FuzzyTreeClassifier(random_state=0).fit(gappy, y)
    marked = gappy.fillna({"age": -999, "town": "lost"})
    assert model.score(marked, y) < model.score(gappy, y)
    model.schema_ = replace(model.schema_, missing=("-999", "lost"))
    assert_array_equal(model.predict_proba(marked), model.predict_proba(gappy))
    assert model.score(marked, y) == model.score(gappy, y)
    assert model.explain(marked).reasons(2).equals(model.explain(gappy).reasons(2))
    assert run(model.plan_is_training_data(), model.rows_to_judge(marked, y))
