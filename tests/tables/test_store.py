import json
from pathlib import Path

import dask.dataframe as dd
import fsspec
import numpy as np
import pandas as pd
import pytest
import zarr

from dfuzzy import InputError, ingest, open_dataset
from dfuzzy.tables import chunks, folder_swap, store
from tests.tables.samples import as_lists, contents, shop

FIXTURE = Path(__file__).parent / "fixtures" / "format-1.zarr"


@pytest.fixture
def csv(write):
    return write("t.csv", shop(500).to_csv(index=False))


@pytest.fixture(params=["local", "remote"])
def out(request, tmp_path):
    return str(tmp_path / "s.zarr") if request.param == "local" else f"memory://{tmp_path}/s.zarr"


def test_a_store_of_the_first_format_opens():
    dataset = open_dataset(FIXTURE)
    assert contents(dataset) == {
        "size": [1.5, None, 3.25],
        "colour": ["red", "blue", None],
        "at hour": [9, 10, 23],
        "at weekday": ["Monday", "Tuesday", "Sunday"],
        "class": ["NA", "yes", "NA"],
        "w": [1, 2, 0.5],
        "id": ["007", "008", "009"],
    }
    assert dataset.summary().to_dict()["classes"] == {"NA": 2, "yes": 1}


def test_a_store_keeps_rows_roles_and_summary(csv, out, tiny_blocks):
    options = {"target": "class", "group": "city", "keep": "code", "where": "city IS NOT NULL"}
    stored, direct = ingest(csv, out, **options), open_dataset(csv, **options)
    assert len(stored.sizes) > 3
    assert contents(stored) == contents(direct) == as_lists(shop(500).dropna(subset="city"))
    assert str(stored.summary()) == str(direct.summary())


def test_zarr_itself_reads_the_store(csv, tmp_path, tiny_blocks, monkeypatch):
    monkeypatch.setattr(chunks, "MAX_LISTED", 2)
    ingest(csv, tmp_path / "s.zarr", target="class")
    group, frame = zarr.open_group(tmp_path / "s.zarr", mode="r"), shop(500)
    np.testing.assert_array_equal(group["X"][:, :2], frame[["price", "count"]])
    listed = group.attrs["dfuzzy"]["columns"][0]["categories"]["listed"]
    labels = [
        listed[c] if c >= 0 else t for c, t in zip(group["y"][:], group["y_text"][:], strict=True)
    ]
    assert labels == frame["class"].tolist()


def test_categories_past_the_list_and_targets_that_turn_fractional(write, tiny_blocks, monkeypatch):
    monkeypatch.setattr(chunks, "MAX_LISTED", 300)
    frame = pd.DataFrame({"name": [f"n{i % 700}" for i in range(900)], "y": np.arange(900.0)})
    frame.loc[899, "y"], frame.loc[400, "name"] = 0.5, None
    path = write("t.csv", frame.to_csv(index=False))
    assert contents(ingest(path, path.with_suffix(".zarr"), target="y")) == as_lists(frame)


def test_a_store_can_be_read_with_other_options(csv, tmp_path):
    ingest(csv, tmp_path / "s.zarr", target="class")
    options = {"target": "city", "drop": "price", "where": "count > 3 AND class = 'NA'"}
    found = contents(open_dataset(tmp_path / "s.zarr", categorical="count", **options))
    frame = shop(500).query("count > 3 and `class` == 'NA'").drop(columns="price")
    assert found == as_lists(frame.astype({"count": str}))


def test_float32_stays_float32_and_dask_frames_are_streamed(tmp_path):
    frame = pd.DataFrame({"a": np.arange(9, dtype="f4"), "b": list("xyz") * 3, "y": True})
    stored = ingest(dd.from_pandas(frame, npartitions=3), tmp_path / "s.zarr", target="y")
    assert stored.like.fields["X"].values.dtype == np.float32
    assert contents(stored) == as_lists(frame)


def test_a_failed_ingest_leaves_the_old_store(csv, write, out, tiny_blocks):
    bad = write("bad.csv", csv.read_text() + "oops,1,a,7,yes\n")
    filesystem, path = fsspec.url_to_fs(out)
    with pytest.raises(InputError, match="'oops'"):
        ingest(bad, out)
    assert not filesystem.exists(path)
    ingest(csv, out, target="class")
    before = filesystem.find(path.rpartition("/")[0])
    with pytest.raises(InputError, match="'oops'"):
        ingest(bad, out)
    assert filesystem.find(path.rpartition("/")[0]) == before
    assert contents(open_dataset(out)) == as_lists(shop(500))
    assert ingest(out, out, where="count > 40").n_rows == (shop(500)["count"] > 40).sum()
    assert len(filesystem.find(path.rpartition("/")[0])) < len(before)


def test_a_killed_write_to_object_storage_is_not_a_store(csv, tmp_path, monkeypatch):
    url = f"memory://{tmp_path}/s.zarr"
    with monkeypatch.context() as patch:
        patch.setattr(store, "write_mark", lambda *_: None)
        with pytest.raises(InputError, match="half-written"):
            ingest(csv, url)
    assert ingest(csv, url).n_rows == 500


def test_only_a_store_is_replaced(csv, write):
    precious = write("work.zarr/notes.txt", "mine")
    with pytest.raises(InputError, match="not a store that dfuzzy wrote"):
        ingest(csv, precious.parent)
    assert precious.read_text() == "mine"


@pytest.mark.parametrize("damage", ["lost chunk", "cut chunk", "lost mark", "newer"])
def test_damage_is_never_read_as_zeros(csv, tmp_path, damage):
    path = tmp_path / "s.zarr"
    ingest(csv, path)
    mark = json.loads((path / "zarr.json").read_text())["attributes"]["dfuzzy"]
    harm, message = {
        "lost chunk": ((path / "X/c.0.0").unlink, "gone"),
        "cut chunk": (lambda: (path / "X/c.0.0").write_bytes(b"12345678"), "cut short"),
        "lost mark": ((path / "zarr.json").unlink, "half-written"),
        "newer": (
            lambda: folder_swap.write_mark(store.File.at(path), mark | {"format": 2}),
            "newer",
        ),
    }[damage]
    harm()
    with pytest.raises(InputError, match=message):
        open_dataset(path)
