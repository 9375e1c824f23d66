import csv

import numpy as np
import pandas as pd
import pytest

from dfuzzy import InputError, open_dataset
from dfuzzy.tables.novelty import find_novelty
from dfuzzy.tables.output import write_table
from dfuzzy.tables.results import write_results
from dfuzzy.tables.schema import Column, Schema
from dfuzzy.tables.table import Table
from tests.tables.samples import as_lists, contents, shop


def doubled(table):
    return pd.DataFrame({"prediction": 2 * table.values[:, 1]})


@pytest.mark.parametrize("name", ["o.csv", "o.csv.gz", "o.tsv", "o.parquet", "o.zarr"])
@pytest.mark.parametrize("prefix", ["", "memory://"])
def test_results_keep_their_order_and_ids(write, tmp_path, tiny_blocks, name, prefix):
    frame, out = shop(450), f"{prefix}{tmp_path / name}"
    dataset = open_dataset(write("t.csv", frame.to_csv(index=False)), keep=["code", "city"])
    assert write_results(dataset, out, doubled).n_rows == 450
    expected = frame[["code", "city"]].assign(prediction=2 * frame["count"])
    assert contents(open_dataset(out)) == as_lists(expected)


def test_text_never_becomes_a_formula(tmp_path):
    risky = ["=1+1", "+A1", "-2+3", "@SUM(1)", "\t=1", " =1", "＝1"]
    safe = ["-1", "+1", "-", "-2.5e3", "a=b", "007", "a;-1"]
    write_table(tmp_path / "o.csv", pd.DataFrame({"=name": [*risky, *safe, "a;=1"], "n": -1.5}))
    with (tmp_path / "o.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "n"]
    assert all(text.startswith("'") for text, _ in rows[: len(risky)])
    assert rows[len(risky) :] == [[text, "-1.5"] for text in [*safe, "a;'=1"]]


@pytest.mark.parametrize("name", ["o.csv", "o.parquet", "o.zarr"])
def test_an_interrupted_write_changes_nothing(tmp_path, name):
    def frames():
        yield pd.DataFrame({"a": [9]})
        raise KeyboardInterrupt

    write_table(tmp_path / name, pd.DataFrame({"a": [1, 2]}))
    with pytest.raises(KeyboardInterrupt):
        write_table(tmp_path / name, frames())
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert contents(open_dataset(tmp_path / name)) == {"a": [1, 2]}


def test_column_names_are_not_paths_in_a_store(tmp_path):
    frame = pd.DataFrame({"../up": [1], "a/b": [2], "X": [3], "p": [4], "P": [5], "zarr.json": [6]})
    write_table(tmp_path / "o.zarr", frame)
    assert [path.name for path in tmp_path.iterdir()] == ["o.zarr"]
    assert contents(open_dataset(tmp_path / "o.zarr")) == as_lists(frame)


def test_bad_destinations(write, tmp_path):
    with pytest.raises(InputError, match=r"End its name with \.csv"):
        write_table(tmp_path / "o.xlsx", shop())
    with pytest.raises(InputError, match="Cannot write"):
        write_table(write("file", "") / "o.csv", shop())


def test_novelty_is_summed_up(write, tmp_path):
    schema = open_dataset(write("a.csv", "a,b,c\n1,5,x\n2,,y\n")).schema
    new = open_dataset(write("b.csv", "a,b,c\n,5,z\n3,,z\n0,5,x\n1,5,y\n"), schema=schema)
    novelty = write_results(new, tmp_path / "o.csv", doubled, schema=schema)
    assert str(novelty).splitlines() == [
        "Cells with rare or unseen categories: 2 (c 2), such as z.",
        "Missing cells where training had none: 1 (a 1).",
        "Values outside the training range: 2 (a 2).",
    ]


def test_novelty_counts_the_cells_of_every_tile():
    values = np.random.default_rng(0).normal(size=(30_001, 3))
    columns = tuple(Column(name, name, None, -1.0 - j, 2.0) for j, name in enumerate("abc"))
    found = find_novelty(Table(values), Schema(columns, named=False))
    expected = ((values < [-1, -2, -3]) | (values > 2)).sum(axis=0)
    assert found.out_of_range == dict(zip("abc", expected, strict=True))


@pytest.mark.parametrize("ids", [[[1], ["k2"]], [[1, "k2"]], [[1], [2.5]]])
def test_a_column_of_mixed_types_is_refused(tmp_path, ids):
    with pytest.raises(InputError, match="mixes types"):
        write_table(tmp_path / "o.csv", (pd.DataFrame({"id": part}) for part in ids))
    assert not list(tmp_path.iterdir())
