import bz2
import csv
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dfuzzy import InputError, open_dataset
from tests.tables.samples import as_lists, contents, measurements, shop, votes


def saved(frame, **options):
    return frame.to_csv(index=False, **options)


def spaced(frame):
    quoted = frame.map(lambda cell: f'"{cell}"' if isinstance(cell, str) else cell)
    rows = [quoted.columns, *quoted.astype(object).fillna("").values]
    return "".join(", ".join(map(str, row)) + "\n" for row in rows)


def with_row(frame, at, row):
    lines = saved(frame).splitlines()
    return "\n".join([*lines[:at], row, *lines[at:]]) + "\n"


FORMS = {
    "clean": saved,
    "decimal commas": lambda f: saved(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: saved(f, decimal=","),
    "tabs": lambda f: saved(f, sep="\t"),
    "bars": lambda f: saved(f, sep="|"),
    "byte-order mark": lambda f: "\ufeff" + saved(f),
    "windows": lambda f: saved(f, lineterminator="\r\n"),
    "old mac": lambda f: saved(f, lineterminator="\r"),
    "doubled line ends": lambda f: saved(f, lineterminator="\r\r\n"),
    "no last line end": lambda f: saved(f).rstrip(),
    "all quoted": lambda f: saved(f, quoting=csv.QUOTE_ALL),
    "spaces after separators": spaced,
    "empty row": lambda f: with_row(f, 4, ""),
    "row of separators": lambda f: with_row(f, 4, "," * (f.shape[1] - 1)),
    "row of spaces": lambda f: with_row(f, 4, "   "),
    "title": lambda f: "Sales, by town\n\n" + saved(f),
    "padded title": lambda f: "Sales" + "," * (f.shape[1] - 1) + "\n" + saved(f),
    "separator line": lambda f: "sep=;\n" + saved(f, sep=";"),
    "trailing separator": lambda f: saved(f).replace("\n", ",\n"),
    "row index": lambda f: f.to_csv(),
    "question marks": lambda f: saved(f, na_rep="?"),
    "NA": lambda f: saved(f, na_rep="NA"),
}


@pytest.mark.parametrize("table", [shop, measurements, votes])
@pytest.mark.parametrize("form", FORMS)
def test_resaved_forms_give_the_clean_table(write, table, form):
    dataset = open_dataset(write("t.csv", FORMS[form](table())), target="CLASS")
    assert contents(dataset) == as_lists(table())


@pytest.mark.parametrize("table", [shop, measurements, votes])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}, {"sep": " ", "na_rep": "?"}])
def test_a_header_is_found_without_hints(write, table, header, options):
    dataset = open_dataset(write("t.data", saved(table(), header=header, **options)), target=-1)
    assert list(contents(dataset).values()) == list(as_lists(table()).values())
    assert dataset.feature_names[0] == (table().columns[0] if header else "x0")


def test_numbers_as_column_names(write):
    frame = pd.DataFrame(measurements().to_numpy())
    assert open_dataset(write("a.csv", saved(frame))).n_rows == 30
    path = write("b.csv", "2019,2020,kind\n" + "1,2,a\n3,4,b\n" * 15)
    with pytest.raises(InputError, match="--header or --no-header"):
        open_dataset(path)
    assert open_dataset(path, target="kind").feature_names == ("2019", "2020")
    assert open_dataset(path, header=False).n_rows == 31


@pytest.mark.parametrize("first", ["0,1,a,a,a", "5,,,,a", "x,,,,a"])
def test_an_odd_first_row_of_data_is_kept(write, first):
    rest = "x,2,a,a,a\n" if first[0] == "x" else "1,2,a,a,a\n"
    assert open_dataset(write("t.csv", f"{first}\n{rest * 4}")).n_rows == 5


def test_runs_of_spaces_and_numpy_headers(write):
    dataset = open_dataset(write("t.txt", "# a b c\n  1.5   2\t3\n 4.5  5  6  \n"))
    assert contents(dataset) == {"a": [1.5, 4.5], "b": [2, 5], "c": [3, 6]}


def _zipped(data):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("t.csv", data)
    return packed.getvalue()


PACKERS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zip": _zipped}
PACKERS["zst"] = lambda data: pa.compress(data, "zstd", asbytes=True)


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_text(write, suffix):
    packed = PACKERS[suffix](saved(shop()).encode())
    dataset = open_dataset(write(f"t.csv.{suffix}", packed), target="class")
    assert contents(dataset) == as_lists(shop())
    with pytest.raises(InputError, match="cut short"):
        open_dataset(write(f"cut.csv.{suffix}", packed[:-30]), target="class")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_the_encoding_is_never_guessed(write, encoding):
    path = write("t.csv", saved(shop()).encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        open_dataset(path)
    assert contents(open_dataset(path, target="class", encoding=encoding)) == as_lists(shop())


def test_line_breaks_and_stray_quotes_across_runs(write, tiny_blocks):
    frame = shop(600).assign(city=lambda f: f.city.str.replace(" ", '\n"x"\n\ny'))
    assert contents(open_dataset(write("a.csv", saved(frame)), target="class")) == as_lists(frame)
    rows = [f'{i},5" disk' if i % 170 == 1 else f"{i},tape" for i in range(900)]
    found = contents(open_dataset(write("b.csv", "\n".join(["n,part", *rows, ""]))))
    assert [f"{n:.0f},{part}" for n, part in zip(*found.values(), strict=True)] == rows


@pytest.mark.parametrize("blank_lines", [0, 2])
def test_a_bad_cell_in_the_last_row_is_named(write, tiny_blocks, blank_lines):
    text = "a,b\n" + "1.5,2\n" * 2000 + "\n" * blank_lines + "2.5,oops\n"
    with pytest.raises(InputError, match=rf"t\.csv, row {2002 + blank_lines}, column 'b': 'oops'"):
        open_dataset(write("t.csv", text))
    assert contents(open_dataset(write("t.csv", text), missing="oops"))["b"][-2:] == [2, None]


def test_a_column_that_is_empty_at_first(write, tiny_blocks):
    dataset = open_dataset(write("t.csv", "a,b\n" + "1,\n" * 2000 + "2,late\n"))
    assert contents(dataset)["b"][-2:] == [None, "late"]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ('a,b\n"1,234.5",x\n2.25,y\n', {}, [1234.5, 2.25]),
        ("a;b\n1.234,5;x\n2.000;y\n", {}, [1234.5, 2000]),
        ("a;b\n1\xa0234,5;x\n−2;y\n", {}, [1234.5, -2]),
        ("a;b\n1,234;x\n2;y\n", {"decimal": ","}, [1.234, 2]),
        ("a;b\n1,234;x\n2;y\n", {"decimal": "."}, [1234, 2]),
        ("a,b\n1.234,x\n2,y\n", {}, [1.234, 2]),
        ("a\n1,5\n2,5\n", {"separator": ";"}, [1.5, 2.5]),
        ("a,b\n007,x\n7,y\n", {"numeric": "a"}, [7, 7]),
        ("a,b\n1.10,x\n1.1,y\n", {"categorical": "a"}, ["1.10", "1.1"]),
        ("a,b\n-999,x\n1,y\n", {"missing": -999}, [None, 1]),
        ("a,b\nTRUE,x\nfalse,y\n", {}, ["True", "False"]),
        ("a,b\nNone,x\nsome,y\n", {}, ["None", "some"]),
        ("a,b\n+1,1\n-1,2\n", {"target": "a"}, ["+1", "-1"]),
        (f"a,b\n{10**19},1\n{10**19 + 1},2\n", {"target": "a"}, [f"{10**19}", f"{10**19 + 1}"]),
        ("a,b\n1.,1\n0.,2\n", {"target": "a"}, [1, 0]),
        ("a,b\n1,1\n2,1\n1,1\nNone,2\nNone,2\n", {"target": "a"}, ["1", "2", "1", "None", "None"]),
        ("a,b\n007,1\n7,2\n", {"bags": "a"}, ["007", "7"]),
    ],
)
def test_spellings(write, text, options, expected):
    assert contents(open_dataset(write("t.csv", text), **options))["a"] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b,a\n1,2,3\n", "two columns called 'a'"),
        ("a,b,c\n1,2,3\n4,5\n7,8,9\n", "row 3: there are 2 cells"),
        ("a,b\n1,2\n4,5,6\n7,8\n", "row 3: there are 3 cells"),
        ("1,2\n3,4,5\n6,7,8\n9,1,2\n", "row 1 has other columns"),
        ('a,b\n1,"x\n2,y\n3,z\n', "row 2: a quote is not closed"),
        ('a,b\n1,"x\n2,y\n3,"z\n4,w\n', "row 2: a quote is not closed"),
        ('a,b\n1,"x"\n2,"y', "row 3: a quote is not closed"),
        ("a,b\n" + "1,negative\n" * 9 + "2,neg", "row 11: .* cut short"),
        ("a;b\n1,234;x\n2;y\n", "--decimal"),
        ("a;b\n1.234;x\n2;y\n", "--decimal"),
        ("a\n1,5\n2,5\n", "--separator"),
        ("a,b\n" + "".join(f"{i},1\n-,2\n-,3\n" for i in range(9)), "row 3, column 'a': '-'"),
        ("a,b\n1,inf\n", "row 2, column 'b': inf is infinite"),
        ("a,b,c\nx,1,p\ny,2,q\nTotal,3,\n", "row 4: this is a row of totals"),
        ("a,b\n" + "".join(f"{i} kg,1\n" for i in range(30)), "'0 kg'.*unit"),
        ("a,b\n01/02/2024,1\n03/02/2024,2\n", "--date-format %d/%m/%Y or"),
        ("a,b\n2024-01-02,1\n2024-01-03,2\nsoon,3\n", "row 4, column 'a': 'soon'"),
    ],
)
def test_bad_text_gets_a_message(write, text, message):
    with pytest.raises(InputError, match=message):
        open_dataset(write("t.csv", text))


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%S+05:30",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%d.%m.%Y %H:%M",
        "%d %b %Y %H:%M",
    ],
)
def test_timestamps_become_hour_and_weekday(write, form):
    moments = pd.date_range("2024-01-01", periods=40, freq="13h")
    path = write("t.csv", saved(pd.DataFrame({"at": moments.strftime(form), "n": 1})))
    found = contents(open_dataset(path))
    assert list(found) == ["at hour", "at weekday", "n"]
    assert found["at hour"] == moments.hour.tolist()
    assert found["at weekday"] == moments.day_name().tolist()
    days = contents(open_dataset(path, absolute_time="at"))["at days"]
    first = 19723 - 5.5 / 24 * form.endswith("05:30")
    np.testing.assert_allclose(days, first + np.arange(40) * 13 / 24, rtol=1e-12)


@settings(max_examples=80)
@given(
    st.lists(st.sampled_from([*'01a,,;. "\t\n\n\r?#\0é', "1.5", "NA", "2024-01-01"]), max_size=40)
)
def test_any_text_gives_data_or_a_named_error(tmp_path_factory, tokens):
    path = tmp_path_factory.getbasetemp() / "fuzz.csv"
    path.write_bytes("".join(tokens).encode())
    try:
        assert open_dataset(path).summary().counts.n_rows > 0
    except InputError as error:
        assert "fuzz.csv" in str(error)
        assert error.__cause__ is None


@pytest.mark.parametrize(
    ("place", "number", "options", "expected"),
    [
        ("DE", "", {}, "NA"),
        ("DE", "NA", {}, None),
        ("DE", "", {"missing": "NA"}, None),
        ("Asia", "", {}, None),
        ("Asia", "NA", {"categorical": "place"}, "NA"),
        ("12", "", {"categorical": "place"}, None),
    ],
)
def test_na_is_a_code_among_codes(write, place, number, options, expected):
    path = write("t.csv", f"place,n\n{place},1\nNA,2\n{place},{number}\n,4\n")
    assert contents(open_dataset(path, **options))["place"] == [place, expected, place, None]
