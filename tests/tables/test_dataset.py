import gc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dfuzzy import DataWarning, InputError, TSKClassifier, ingest, open_dataset
from dfuzzy.tables.readers import delimited
from tests.tables.samples import as_lists, contents, field, measurements, shop


@pytest.fixture
def csv(write):
    return write("t.csv", shop(300).to_csv(index=False))


def fit(dataset):
    return TSKClassifier(n_rules=2, random_state=0).fit_rows(dataset.rows(), dataset.target_name)


def test_every_format_trains_the_model_that_memory_does(csv, tmp_path, tiny_blocks):
    frame = shop(300)
    frame.to_parquet(tmp_path / "t.parquet", row_group_size=70)
    ingest(csv, tmp_path / "t.zarr", target="class")
    model = TSKClassifier(n_rules=2, random_state=0)
    expected = model.fit(frame.drop(columns="class"), frame["class"]).predict_proba(frame)
    for name in ("t.csv", "t.parquet", "t.zarr"):
        dataset = open_dataset(tmp_path / name, target="class")
        model.fit(dataset.X, dataset.y)
        np.testing.assert_allclose(model.predict_proba(dataset.X).compute(), expected, atol=1e-12)


def test_workers_read_the_parsed_copy(csv, tiny_blocks, client):
    assert contents(ingest(open_dataset(csv, target=-1), csv.with_suffix(".zarr"))) == as_lists(
        shop(300)
    )


def test_text_is_parsed_once_and_its_copy_removed(csv, tiny_blocks, monkeypatch):
    dataset = open_dataset(csv, target="class")
    monkeypatch.setattr(delimited._Parser, "parse", None)
    csv.unlink()
    copy, X = Path(dataset.locations[0]), dataset.X
    assert fit(dataset).training_.n_rows == 300
    del dataset
    gc.collect()
    assert len(X.compute()) == 300
    del X
    gc.collect()
    assert not copy.parent.exists()


def test_small_tables_need_no_shared_file(csv):
    assert open_dataset(csv).locations == ()


def test_the_summary(csv):
    summary = open_dataset(csv, target="class", drop="count").summary()
    na, none, yes = shop(300)["class"].value_counts().sort_index()
    assert str(summary).splitlines() == [
        "Read 300 rows of 3 features.",
        "  numbers (1): price",
        "  categories (2): city, code",
        "  missing cells: 3 (price 2, city 1)",
        f"  target: class; rows by value: NA ({na}), None ({none}), yes ({yes})",
        "  dropped: count",
    ]
    assert summary.schema.columns[0].high == shop(300).price.max()


def test_categories_that_look_alike_are_pointed_out(write):
    summary = open_dataset(write("t.csv", "a,b\n1,front\n2,FRONT\n3,front\n")).summary()
    assert "holds both 'front' and 'FRONT'" in str(summary)


def test_roles(write):
    text = "id,at,w,x,y\n01,2024-01-01T02:00+01:00,2,5,a\n02,2024-01-01T01:30Z,0,6,b\n"
    dataset = open_dataset(write("t.csv", text), target="last", weight="2", time="AT", keep="id")
    assert dataset.feature_names == ("at hour", "at weekday", "x")
    assert dataset.weights.compute().tolist() == [2, 0]
    assert np.diff(dataset.times.compute()) == np.timedelta64(30, "m")
    assert dataset.kept.compute()["id"].tolist() == ["01", "02"]
    assert set(dataset.rows().like.fields) == {"X", "y", "weight", "times"}
    assert set(dataset.rows("X", "bags").like.fields) == {"X"}


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ("PRICE > 1000 AND city <> 'Köln'", "price > 1000 and city != 'Köln' and city == city"),
        ("\"class\" = 'NA' OR code = '007'", "`class` == 'NA' or code == '007'"),
        ("price IS NULL", "price != price"),
    ],
)
def test_where(csv, tmp_path, where, query):
    shop(300).to_parquet(tmp_path / "t.parquet")
    for path in (csv, tmp_path / "t.parquet"):
        found = contents(open_dataset(path, target="class", where=where))
        assert found == as_lists(shop(300).query(query))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "clas"}, "no column 'clas' for --target. Did you mean 'class'"),
        ({"target": 5}, "no column 5"),
        ({"target": "class", "drop": "class"}, "both --target and --drop"),
        ({"drop": range(5)}, "no feature column"),
        ({"traget": "class"}, "Did you mean 'target'"),
        ({"weight": "count"}, r"row \d+, column 'count': the weight -\d is negative"),
        ({"group": "city"}, "row 7, column 'city': the cell is empty"),
        ({"where": "prise > 1"}, "Did you mean 'price'"),
        ({"where": "price >"}, "--where cannot be used"),
        ({"where": "price + 1"}, "true or false"),
        ({"where": "price < 0"}, "No rows"),
        ({"encoding": "utf-9"}, "no encoding"),
    ],
)
def test_bad_options(csv, options, message):
    with pytest.raises(InputError, match=message):
        open_dataset(csv, **options)


def test_where_reads_no_file(csv):
    with pytest.raises(InputError, match="disabled"):
        open_dataset(csv, where=f"price < (SELECT count(*) FROM read_csv('{csv}'))")


def test_at_prediction_the_schema_decides(csv, write):
    model = fit(open_dataset(csv, target="class"))
    path = write("new.csv", "Note,CODE,City,Count,Price\nhi,7,KÖLN,1,\nho,12.0,Oslo,2,\n")
    assert contents(open_dataset(path, schema=model.schema_)) == {
        "price": [None, None],
        "count": [1, 2],
        "city": ["Köln", "Oslo"],
        "code": ["7", "12"],
    }
    with pytest.raises(InputError, match="row 2, column 'count': 'many'"):
        open_dataset(write("b.csv", "price,count,city,code\n1,many,a,7\n"), schema=model.schema_)
    with pytest.raises(InputError, match=r"lacks the column 'count'.*Did you mean 'cont'"):
        open_dataset(write("c.csv", "price,cont,city,code\n1,2,a,7\n"), schema=model.schema_)
    path = write("d.csv", "x,y\n1,1.10\n2,2\n")
    assert field(open_dataset(path, target="y", classes=np.array(["1.10"])), "target")[0] == "1.10"


def test_files_without_names_are_matched_by_position(write):
    frame = measurements()[["class", "Na", "Mg", "Al"]]
    path = write("t.data", frame.to_csv(index=False, header=False))
    schema = fit(open_dataset(path, target=0)).schema_
    bare = write("bare.data", frame.iloc[:, 1:].to_csv(index=False, header=False))
    for given in (path, bare):
        np.testing.assert_array_equal(open_dataset(given, schema=schema).X, frame.iloc[:, 1:])
    with pytest.raises(InputError, match="2 feature columns, but the model has 3"):
        open_dataset(bare, schema=schema, drop=0)


def test_a_narrower_svmlight_file_is_padded(write):
    schema = fit(open_dataset(write("a.svm", "1 1:1 3:2\n-1 2:1\n" * 10))).schema_
    assert open_dataset(write("b.svm", "1 2:5\n"), schema=schema).X.compute().tolist() == [
        [0, 5, 0]
    ]


def test_absolute_time_predicts_alike_from_files_stores_and_pandas(tmp_path):
    frame = pd.DataFrame(
        {"at": pd.date_range("2024", periods=60, freq="7h"), "y": np.arange(60) > 30}
    )
    frame.to_csv(tmp_path / "t.csv", index=False)
    stored = ingest(tmp_path / "t.csv", tmp_path / "t.zarr", target="y", absolute_time="at")
    model = fit(stored)
    for name in ("t.csv", "t.zarr"):
        X = open_dataset(tmp_path / name, schema=model.schema_).X
        np.testing.assert_allclose(model.predict_proba(X).compute(), model.predict_proba(frame))


def test_a_frame_may_give_timestamps_as_text_or_gaps(write):
    moments = pd.date_range("2024-01-01", periods=90, freq="7h")
    frame = pd.DataFrame({"at": moments, "late": moments.hour > 12})
    path = write("t.csv", frame.to_csv(index=False))
    dataset = open_dataset(path, target="late", absolute_time="at")
    schema, expected = fit(dataset).schema_, fit(dataset).schema_.read(frame)
    np.testing.assert_array_equal(expected[:, 0], moments.hour)
    np.testing.assert_array_equal(schema.read(pd.read_csv(path)), expected)
    np.testing.assert_array_equal(schema.read(frame.astype(object)), expected)
    for gap in (None, np.nan):
        assert np.isnan(schema.read(pd.DataFrame({"at": [gap]}))).tolist() == [[True] * 3]
    for unclear in ("01/02/2024", 45300):
        with pytest.raises(InputError, match="'at' held timestamps in training"):
            schema.read(pd.DataFrame({"at": [unclear]}))


def test_a_dataset_is_not_taken_for_x(csv):
    dataset = open_dataset(csv, target="class")
    with pytest.raises(InputError, match=r"dataset\.X"):
        TSKClassifier().fit(dataset, dataset.y)


def test_ids_too_large_for_floats_are_pointed_out():
    frame = measurements(300).assign(txn_id=np.arange(300) + 2**60)
    with pytest.warns(DataWarning, match="'txn_id' looks like an id"):
        TSKClassifier(n_rules=2, random_state=0).fit(frame.drop(columns="class"), frame["class"])
