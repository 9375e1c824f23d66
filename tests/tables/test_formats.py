import datetime
import json
import subprocess
import sys
from zipfile import ZipFile

import fsspec
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import dump_svmlight_file

from dfuzzy import InputError, ingest, open_dataset
from dfuzzy.tables.readers import parquet
from tests.tables.samples import as_lists, contents, field, shop

NUMBERS = st.floats(-1e12, 1e12).map(lambda value: float(f"{value:.12g}"))
WORDS = st.text("abé '\",;%{}\\\n", min_size=1, max_size=6).map(lambda text: f"w{text}w")


@st.composite
def tables(draw):
    n_rows = draw(st.integers(2, 12))
    columns = {}
    for index, is_text in enumerate(draw(st.lists(st.booleans(), min_size=1, max_size=4))):
        cells = WORDS if is_text else NUMBERS
        rest = st.lists(cells | st.none(), min_size=n_rows - 1, max_size=n_rows - 1)
        columns[f"c{index}"] = [draw(cells), *draw(rest)]
    labels = st.lists(st.sampled_from(["NA", "None", "x"]), min_size=n_rows, max_size=n_rows)
    return pd.DataFrame(columns | {"class": draw(labels)})


def to_arff(frame, path, sparse=False):
    def spell(cell):
        if isinstance(cell, str):
            return "'" + cell.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"
        return "?" if pd.isna(cell) else repr(cell)

    lines = ["@relation r"]
    for name, column in frame.items():
        values = "{" + ",".join(map(spell, column.dropna().unique())) + "}"
        lines.append(f"@attribute {name} {'real' if column.dtype.kind == 'f' else values}")
    lines.append("@data")
    for row in frame.itertuples(index=False):
        entries = [f"{j} {spell(cell)}" for j, cell in enumerate(row) if cell != 0]
        lines.append("{" + ", ".join(entries) + "}" if sparse else ",".join(map(spell, row)))
    path.write_text("\n".join(lines), encoding="utf-8")


WRITERS = {
    "t.csv": lambda frame, path: frame.to_csv(path, index=False),
    "t.tsv.gz": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "t.parquet": lambda frame, path: frame.to_parquet(path, row_group_size=3),
    "t.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "t.zarr": lambda frame, path: ingest(frame, path, target="class"),
    "t.arff": to_arff,
    "sparse.arff": lambda frame, path: to_arff(frame, path, sparse=True),
    "t.dat": to_arff,
}


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=8)
@given(frame=tables())
def test_random_tables_come_back(tmp_path_factory, name, frame):
    path = tmp_path_factory.mktemp("table") / name
    WRITERS[name](frame, path)
    assert contents(open_dataset(path, target="class")) == as_lists(frame)


def _to_zarr(X, y, path, zarr_format):
    group = zarr.open_group(path, mode="w", zarr_format=zarr_format)
    group.create_array("X", data=X, chunks=(3, 1))
    group.create_array("y", data=y)


ARRAY_WRITERS = {
    "c.npy": lambda X, y, path: np.save(path, np.c_[X, y]),
    "f.npy": lambda X, y, path: np.save(path, np.asfortranarray(np.c_[X, y].astype(">f8"))),
    "a.zarr": lambda X, y, path: zarr.save_array(path, np.c_[X, y]),
    "2.zarr": lambda X, y, path: _to_zarr(X, y, path, 2),
    "3.zarr": lambda X, y, path: _to_zarr(X, y, path, 3),
    "d.mat": lambda X, y, path: scipy.io.savemat(path, {"X": X, "y": y}),
    "s.mat": lambda X, y, path: scipy.io.savemat(path, {"X": scipy.sparse.csc_array(X), "Y": y}),
    "plain": lambda X, y, path: dump_svmlight_file(X, y, str(path), zero_based=False),
}


@pytest.mark.parametrize("name", ARRAY_WRITERS)
@pytest.mark.parametrize("seed", range(2))
def test_random_arrays_come_back(tmp_path, tiny_blocks, name, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rng.integers(20, 120), 12)).round(3) * (rng.random(12) > 0.2)
    X[0], y = 1, rng.integers(0, 3, len(X))
    ARRAY_WRITERS[name](X, y, tmp_path / name)
    dataset = open_dataset(tmp_path / name, target=-1)
    np.testing.assert_array_equal(dataset.X.compute(), X)
    np.testing.assert_array_equal(dataset.y.compute(), y)


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "c.npy", "d.mat"])
@pytest.mark.parametrize("share", [0, 0.7])
def test_a_cut_file_is_named(tmp_path, name, share):
    path = tmp_path / name
    if name in WRITERS:
        WRITERS[name](shop(), path)
    else:
        ARRAY_WRITERS[name](np.ones((50, 3)), np.ones(50), path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=f"{name} cannot be read.*cut short"):
        open_dataset(path)


def test_paths_that_lead_nowhere(write, tmp_path):
    with pytest.raises(InputError, match=r"'\.docx' is not known.*--format"):
        open_dataset(write("t.docx", "a,b\n1,2\n"))
    assert open_dataset(tmp_path / "t.docx", format="text").shape == (1, 2)
    with pytest.raises(InputError, match=r"does not exist\. Did you mean 't\.docx'"):
        open_dataset(tmp_path / "t.doc")
    with pytest.raises(InputError, match="no data files"):
        open_dataset(tmp_path / "*.csv")
    with pytest.raises(InputError, match="does not exist") as caught:
        open_dataset("memory://name:secret@bucket/t.csv")
    assert "secret" not in str(caught.value)


def test_files_of_a_folder_are_matched_by_name(write, tmp_path):
    write("d [1]/part10.csv", "B;a\n6;5\n")
    write("d [1]/part2.csv", "a,b\n1,2\n3,4\n")
    write("d [1]/README.txt", "About these files")
    write("d [1]/_SUCCESS", "")
    for path in (tmp_path / "d [1]", tmp_path / "*/part*.csv"):
        assert contents(open_dataset(path)) == {"a": [1, 3, 5], "b": [2, 4, 6]}
    write("d [1]/part11.csv", "a,b,c\n7,8,9\n")
    with pytest.raises(InputError, match=r"part2\.csv lacks the column 'c'"):
        open_dataset(tmp_path / "d [1]")
    assert open_dataset(tmp_path / "d [1]", drop="c").shape == (4, 2)


def test_partitioned_parquet_keeps_its_keys_and_drops_its_index(tmp_path):
    frame = shop().sort_values(["class", "code"], key=lambda column: column.replace("12", "9"))
    frame.to_parquet(tmp_path / "d", partition_cols=["class", "code"])
    assert contents(open_dataset(tmp_path / "d", target="class")) == as_lists(frame)


def test_parquet_files_that_disagree_on_a_type(tmp_path):
    pd.DataFrame({"a": [1, 2]}).to_parquet(tmp_path / "1.parquet")
    pd.DataFrame({"a": ["3.5", "four"]}).to_parquet(tmp_path / "2.parquet")
    with pytest.raises(InputError, match=r"2\.parquet, row 2, column 'a': 'four'"):
        open_dataset(tmp_path)


def test_parquet_types(tmp_path):
    moment = pd.Timestamp("2024-03-03 23:30", tz="Asia/Tokyo")
    table = {
        "at": [moment, None],
        "wait": [datetime.timedelta(minutes=2), None],
        "ok": [True, None],
        "text": ["NA", "007"],
        "list": [[1], [2]],
        "bag": [2**60 + 1, 2**60],
    }
    pq.write_table(pa.table(table), tmp_path / "t.parquet")
    with pytest.raises(InputError, match=r"'list'.*--drop"):
        open_dataset(tmp_path / "t.parquet")
    assert contents(open_dataset(tmp_path / "t.parquet", drop="list", bags="bag")) == {
        "at hour": [23, None],
        "at weekday": ["Sunday", None],
        "wait": [120, None],
        "ok": ["True", None],
        "text": ["NA", "007"],
        "bag": [2**60 + 1, 2**60],
    }


def test_a_huge_row_group_is_streamed(tmp_path, tiny_blocks, monkeypatch):
    monkeypatch.setattr(parquet, "_MOST_GROUP_CELLS", 100)
    shop(300).to_parquet(tmp_path / "t.parquet")
    dataset = open_dataset(tmp_path / "t.parquet", target="class")
    assert max(dataset.sizes) <= 100
    assert contents(dataset) == as_lists(shop(300))


def test_a_url(tmp_path):
    url = f"memory://{tmp_path.name}/d"
    fsspec.filesystem("memory").pipe(f"{url}/a.parquet", shop().to_parquet())
    for location in (url, f"{url}/*.parquet", f"{url}/a.parquet"):
        assert contents(open_dataset(location, target="class")) == as_lists(shop())


def test_excel_sheets_codes_and_errors(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    for sheet in (book.active, book.create_sheet("Other")):
        for row in [["Report"], [], [None, "code", "n"], [None, 7, 1.234], [None, 12, 2]]:
            sheet.append(row)
        sheet["A1"], sheet["B1"] = None, "Report"
    book.active["B4"].number_format = book.active["B5"].number_format = "000"
    book["Other"]["C5"] = "#DIV/0!"
    book["Other"].append([None, 1, 3])
    book.save(path)
    with pytest.raises(InputError, match="--sheet"):
        open_dataset(path)
    assert contents(open_dataset(path, sheet="sheet")) == {"code": ["007", "012"], "n": [1.234, 2]}
    with pytest.raises(InputError, match="row 5, column 'n': '#DIV/0!'"):
        open_dataset(path, sheet="Other")
    book["Other"]["C5"] = "=1+1"
    book.save(path)
    with pytest.raises(InputError, match=r"C5 .* formula without a saved result"):
        open_dataset(path, sheet="Other")


def test_matlab_bags_lose_a_column_of_labels(tmp_path):
    cells = np.empty((3, 2), object)
    for index, label in enumerate([1, 0, 1]):
        cells[index] = np.c_[np.full((index + 1, 2), 0.5 + index), [label] * (index + 1)], label
    scipy.io.savemat(tmp_path / "t.mat", {"data": cells})
    dataset = open_dataset(tmp_path / "t.mat")
    assert dataset.shape == (6, 2)
    assert field(dataset, "bags") == [0, 1, 1, 2, 2, 2]
    assert field(dataset, "target") == [1, 0, 0, 1, 1, 1]
    assert "'x2' repeats the bags' labels" in str(dataset.summary())
    scipy.io.savemat(tmp_path / "s.mat", {"x": {"data": np.ones((2, 2))}})
    with pytest.raises(InputError, match="only structs or objects"):
        open_dataset(tmp_path / "s.mat")


def test_arrays_that_are_not_tables(tmp_path):
    np.save(tmp_path / "image.npy", np.ones((4, 4, 3)))
    with pytest.raises(InputError, match=r"dfuzzy\.segment"):
        open_dataset(tmp_path / "image.npy")
    np.save(tmp_path / "objects.npy", np.array([[{}]]))
    with pytest.raises(InputError, match="not numbers"):
        open_dataset(tmp_path / "objects.npy")


def test_a_zarr_array_may_not_choose_an_unknown_codec(tmp_path):
    zarr.save_array(tmp_path / "a.zarr", np.ones((4, 2)), zarr_format=2)
    metadata = tmp_path / "a.zarr" / ".zarray"
    metadata.write_text(
        json.dumps(json.loads(metadata.read_text()) | {"filters": [{"id": "base64"}]})
    )
    with pytest.raises(InputError, match="codec 'base64'"):
        open_dataset(tmp_path / "a.zarr")


UNDER_A_CAP = """
import resource, sys, psutil, dfuzzy.tables.opening, sklearn.datasets
cap = psutil.Process().memory_info().data + 400 * 2**20
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
for path in sys.argv[1:]:
    try:
        print(dfuzzy.open_dataset(path))
    except dfuzzy.InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_DATA")
def test_input_past_a_limit_is_refused_under_a_memory_cap(write, tmp_path):
    attributes = "".join(f"@attribute a{j} real\n" for j in range(20_000))
    paths = [
        write("wide.csv", "1," * 2_000_000 + "1\n"),
        write("wide.data", "1 " * 2_000_000 + "1\n"),
        write("wide.svm", "1 2000000000:1\n"),
        write("sparse.svm", "1 90000:1\n" * 50_000),
        write("sparse.arff", f"@relation r\n{attributes}@data\n" + "{1 1}\n" * 50_000),
        write("line.csv", "a"),
        write("huge.xlsx", "a"),
        tmp_path / "sparse.mat",
    ]
    for path in paths[-3:-1]:
        with path.open("r+b") as file:
            file.truncate(2**30)
    scipy.io.savemat(paths[-1], {"X": scipy.sparse.csc_array((10**6, 10**4))})
    command = [sys.executable, "-c", UNDER_A_CAP, *map(str, paths)]
    messages = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)
    assert ["limit" in line.split(" ", 1)[1] for line in messages.stdout.splitlines()] == [True] * 8


@pytest.mark.parametrize("format_id", [14, 27, 31, 57, 81])
def test_built_in_date_formats_give_timestamps(tmp_path, format_id):
    """Excel in East Asia saves a date's format as a number alone."""
    book = openpyxl.Workbook()
    for row in [["at", "n"], [45300.25, 45300], [45301.5, 45301]]:
        book.active.append(row)
    book.active["A2"].number_format = book.active["A3"].number_format = "mm-dd-yy"
    book.save(tmp_path / "plain.xlsx")
    with ZipFile(tmp_path / "plain.xlsx") as plain, ZipFile(tmp_path / "t.xlsx", "w") as local:
        for name in plain.namelist():
            local.writestr(name, plain.read(name).replace(b'FmtId="14"', b'FmtId="%d"' % format_id))
    expected = {"at hour": [6, 12], "at weekday": ["Tuesday", "Wednesday"], "n": [45300, 45301]}
    assert contents(open_dataset(tmp_path / "t.xlsx")) == expected


@pytest.mark.parametrize("name", ["t.csv", "comma.csv", "t.parquet", "t.xlsx", "t.zarr", "t.npy"])
def test_a_numeric_marker_matches_by_value_in_every_format(tmp_path, name):
    frame = pd.DataFrame({"x0": [1.5, -999.0, 2.5], "x1": [-999, 4, 5], "x2": [1, 0, -999]})
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_csv(tmp_path / "comma.csv", index=False, sep=";", decimal=",")
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    ingest(frame, tmp_path / "t.zarr")
    np.save(tmp_path / "t.npy", frame.to_numpy(np.float32))
    found = contents(open_dataset(tmp_path / name, target="x2", missing=-999))
    assert found == {"x0": [1.5, None, 2.5], "x1": [None, 4, 5], "x2": [1, 0, None]}
    assert open_dataset(tmp_path / name, missing=-999, where="x1 < 5").n_rows == 1
    assert contents(open_dataset(tmp_path / name, missing=-999, categorical="x1"))["x1"][0] is None


def test_a_marker_spares_a_stored_hour(write, tmp_path):
    ingest(write("t.csv", "at,n\n2024-01-01 00:30,0\n2024-01-02 05:00,3\n"), tmp_path / "t.zarr")
    found = contents(open_dataset(tmp_path / "t.zarr", missing=0))
    assert (found["at hour"], found["n"]) == ([0, 5], [None, 3])
