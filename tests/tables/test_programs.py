"""One table as R, Weka, pandas and Excel save it, read for a model from any other of them."""

import datetime

import pandas as pd
import pytest
import xlwt

from dfuzzy import InputError, ingest, open_dataset
from dfuzzy.tables.columns.spelling import fold_category
from tests.tables.samples import as_lists, contents

TABLE = pd.DataFrame(
    {
        "body mass": [70.5, 81.25, None, 64.0],
        "home town": ["Rome, Lazio", "Coeur d'Alene", 'a "b" c', None],
        "smoker": [True, False, False, True],
        "grade": [1.0, 2.0, None, 1.5],
        "sick": [True, False, True, False],
    }
)
R_NAMES = '"body.mass"|"home.town"|"smoker"|"grade"|"sick"\n'
R_ROWS = """"1"|70.5|"Rome, Lazio"|TRUE|1|TRUE
"2"|81.25|"Coeur d'Alene"|FALSE|2|FALSE
"3"|NA|"a ~"b~" c"|FALSE|NA|TRUE
"4"|64|NA|TRUE|1.5|FALSE
"""
WEKA_ROWS = r"""70.5,'Rome, Lazio',TRUE,1,TRUE
81.25,'Coeur d\'Alene',FALSE,2,FALSE
?,'a \"b\" c',FALSE,?,TRUE
64,?,TRUE,1.5,FALSE
"""
ATTRIBUTES = """@relation people
@attribute 'body mass' numeric
@attribute 'home town' string
@attribute smoker {TRUE,FALSE}
@attribute grade {1,1.5,2}
@attribute sick {TRUE,FALSE}
@data
"""


def from_r(separator, decimal=".", corner="", escape="\\"):
    text = corner + R_NAMES + R_ROWS.replace(".", decimal)
    return text.replace("|", separator).replace("~", escape)


TEXTS = {
    "pandas.csv": TABLE.to_csv(),
    "pandas-twice.csv": TABLE.reset_index(names="Unnamed: 0").to_csv(),
    "german.csv": TABLE.to_csv(index=False, sep=";", decimal=","),
    "write.csv": from_r(",", corner='""|', escape='"'),
    "write2.csv": from_r(";", ",", corner='""|', escape='"'),
    "table.txt": from_r(" "),
    "table-commas.txt": from_r(" ", ","),
    "table.tsv": from_r("\t"),
    "weka.csv": "'body mass','home town',smoker,grade,sick\n" + WEKA_ROWS,
    "weka.arff": ATTRIBUTES + WEKA_ROWS,
    "keel.dat": ATTRIBUTES + WEKA_ROWS.replace("?", "<null>"),
}
FORMS = [*TEXTS, "t.parquet", "t.xlsx", "t.zarr"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    for name, text in TEXTS.items():
        (folder / name).write_text(text)
    TABLE.to_parquet(folder / "t.parquet")
    TABLE.to_excel(folder / "t.xlsx")
    ingest(folder / "pandas.csv", folder / "t.zarr", target="sick", categorical="grade")
    return folder


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_table(folder, name):
    found = contents(open_dataset(folder / name, target="sick", categorical="grade"))
    expected = as_lists(TABLE)
    assert [name.replace(".", " ") for name in found] == list(expected)
    for cells, true in zip(found.values(), expected.values(), strict=True):
        assert [fold_category(str(c)) for c in cells] == [fold_category(str(c)) for c in true]


@pytest.mark.parametrize("trained_on", ["german.csv", "table.txt", "weka.arff"])
def test_a_model_reads_every_form_as_its_own(folder, trained_on):
    training = open_dataset(folder / trained_on, target="sick", categorical="grade")
    model = {"schema": training.schema, "classes": [*training.summary().counts.classes]}
    for name in FORMS:
        found = contents(open_dataset(folder / name, target="sick", **model))
        assert list(found.values()) == list(contents(training).values()), name


def test_declared_labels_take_the_type_of_the_classes(write):
    path = write("t.arff", "@attribute a real\n@attribute class {0,1}\n@data\n5,0\n6,1\n")
    assert contents(open_dataset(path, classes=[0, 1]))["class"] == [0, 1]
    assert contents(open_dataset(path, classes=[False, True]))["class"] == ["False", "True"]


def test_r_tells_a_missing_label_from_a_class_called_na(write, tiny_blocks):
    rows = '1,"NA"\n2,"a,NA,b"\n' * 200 + "3,NA\n"
    found = contents(open_dataset(write("r.csv", '"n","kind"\n' + rows), target="kind"))
    assert found["kind"][-3:] == ["NA", "a,NA,b", None]
    bare = write("bare.csv", '"n","kind"\n1,NA\n2,EU\n')
    assert contents(open_dataset(bare, target="kind"))["kind"] == ["NA", "EU"]


def test_r_tells_a_gap_from_the_code_na_without_a_target(write):
    rows = '"DE",1,"a"\n"NA",2,"b"\nNA,3,"a"\n"FR",3,"b"\n'
    path = write("r.csv", '"c","n","y"\n' + rows * 9)
    trained = open_dataset(path, target="y")
    later = open_dataset(path, schema=trained.schema)
    for dataset in (trained, later, open_dataset(path), open_dataset(path, keep="c")):
        assert contents(dataset)["c"][:4] == ["DE", "NA", None, "FR"]


def test_row_names_without_quotes(write):
    dataset = open_dataset(write("t.tsv", "mpg\tcyl\nFiat 128\t32.4\t4\nValiant\t18.1\t6\n"))
    assert contents(dataset) == {"mpg": [32.4, 18.1], "cyl": [4, 6]}
    assert "row names" in str(dataset.summary())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"id" "2020"\n"1" 5 7\n"2" 5 8\n', {"id": [5, 5], "2020": [7, 8]}),
        (",0,1\n0,5,7\n1,5,8\n", {"0": [5, 5], "1": [7, 8]}),
        (",,a,b,c\nx,1,5,7,9\nx,2,6,8,9\n", {"a": [5, 6], "b": [7, 8], "c": [9, 9]}),
        (
            "Sales, 2020 on\nwho,a,b\np,x,y\nq,x,y\n",
            {"who": ["p", "q"], "a": ["x"] * 2, "b": ["y"] * 2},
        ),
    ],
)
def test_indexes_and_titles_are_no_data(write, text, expected):
    assert contents(open_dataset(write("t.txt", text))) == expected


@pytest.mark.parametrize(
    "text", ["id,a\n1,0.5,x\n2,0.7,y\n", "a,b\n0.1,5,x\n0.2,6,y\n", "a,b\n1,5,x\n1,6,y\n"]
)
def test_a_header_without_its_last_name_is_not_shifted(write, text):
    with pytest.raises(InputError, match=r"row \d"):
        open_dataset(write("t.csv", text))


def test_old_excel_files(tmp_path):
    book, path = xlwt.Workbook(), tmp_path / "t.xls"
    sheet = book.add_sheet("Data")
    rows = [
        ["code", "at", "n", "ok"],
        [7, datetime.datetime(2024, 1, 2, 13), 1.234, True],
        [12, datetime.datetime(2024, 1, 6, 8), None, False],
    ]
    for j, shown in enumerate(["000", "DD/MM/YYYY hh:mm", "0.0", "General"]):
        for i, row in enumerate(rows):
            sheet.write(i, j, row[j], xlwt.easyxf(num_format_str=shown))
    book.save(path)
    expected = {"code": ["007", "012"], "at hour": [13, 8], "at weekday": ["Tuesday", "Saturday"]}
    expected |= {"n": [1.234, None], "ok": ["True", "False"]}
    assert contents(open_dataset(path)) == contents(open_dataset(path, decimal=",")) == expected
    sheet.write(3, 2, 5)
    sheet.row(4).set_cell_error(2, "#DIV/0!")
    book.save(path)
    with pytest.raises(InputError, match="row 5, column 'n': '#DIV/0!'"):
        open_dataset(path)
    path.write_bytes(path.read_bytes()[:600])
    with pytest.raises(InputError, match="cannot be read as an Excel file"):
        open_dataset(path)
