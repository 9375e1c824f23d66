import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dfuzzy import InputError, open_dataset
from tests.tables.samples import contents, field

DENSE = """% A comment
@RELATION 'a b'
@attribute 'the size' NUMERIC
@attribute code {007, 7, 'a, b', NA}
@attribute seen date "yyyy-MM-dd HH:mm"
@attribute class {yes,no,never}
@DATA
1.5, 007, '2024-01-01 09:00', yes % trailing
?,'a, b',?,no
{1 NA, 2 "2024-01-02 10:00", 3 no}, {2.5}
"""

RELATIONAL = r"""@relation r
@attribute id {b1,b2}
@attribute bag relational
@attribute x real
@attribute colour {red,'dark blue'}
@end bag
@attribute class {0,1}
@data
b1,"1,red\n2,'dark blue'",1
b2,'3,?',0
"""

KEEL = """@relation r
@attribute {first} {{a, b, c}}
@attribute x real[0.0, 9.0]
@attribute Class {{0, 1}}
@attribute y integer [0, 9]
@inputs {first}, x real, y
@outputs Class
@data
"""
KEEL_ROWS = ["a, 1.0, 1, 4\n", "a, <null>, 1, 5\n", "b, 3.0, 0, 6\n", "c, 4.0, 0, 7\n"]


def test_dense_and_sparse_rows_with_weights(write):
    assert contents(open_dataset(write("t.arff", DENSE))) == {
        "the size": [1.5, None, 0],
        "code": ["007", "a, b", "NA"],
        "seen hour": [9, None, 10],
        "seen weekday": ["Monday", None, "Tuesday"],
        "class": ["yes", "no", "no"],
        "weight": [1, 1, 2.5],
    }


def test_relational_bags(write):
    dataset = open_dataset(write("t.arff", RELATIONAL))
    assert dataset.origin.roles == {"target": "class", "bags": "id"}
    assert contents(dataset) == {
        "x": [1, 2, 3],
        "colour": ["red", "dark blue", None],
        "class": ["1", "1", "0"],
        "id": ["b1", "b1", "b2"],
    }


def test_keel_bags_need_an_id(write):
    path = write("bags.dat", KEEL.format(first="Train_id") + "".join(KEEL_ROWS))
    assert field(open_dataset(path), "bags") == ["a", "a", "b", "c"]
    assert contents(open_dataset(path))["x"] == [1, None, 3, 4]
    assert open_dataset(path, categorical="Train_id").bags is None
    plain = open_dataset(write("plain.dat", KEEL.format(first="colour") + "".join(KEEL_ROWS)))
    assert (plain.feature_names, plain.target_name) == (("colour", "x", "y"), "Class")


def test_keel_partitions_are_folds(write, tmp_path):
    header, halves = KEEL.format(first="colour"), ["".join(KEEL_ROWS[:3]), KEEL_ROWS[3]]
    for fold in (0, 1):
        write(f"t-2-{fold + 1}tst.dat", header + halves[fold])
        write(f"t-2-{fold + 1}tra.dat", header + halves[1 - fold])
    dataset = open_dataset(tmp_path)
    assert (dataset.shape, dataset.n_folds, field(dataset, "fold")) == ((4, 3), 2, [0, 0, 0, 1])
    write("t-2-2tra.dat", header + KEEL_ROWS[0])
    with pytest.raises(InputError, match="not folds"):
        open_dataset(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1.5, 007", "big, 007", "row 8, column 'the size': 'big' is not a number"),
        ("?,no", "?,n", "row 9, column 'class': 'n' is not among the declared"),
        ("?,no", "no", "row 9: there are 3 values for 4"),
        ("?,'a, b'", "?,'a, b", "row 9: a quote"),
        ("{1 NA", "{9 NA", "row 10"),
        ("NUMERIC", "complex", "row 3: .* unknown type"),
        ("seen date", "code date", "two columns called 'code'"),
        (DENSE[DENSE.index("@DATA") :], "", "no @data section"),
    ],
)
def test_faults_name_their_line(write, old, new, message):
    with pytest.raises(InputError, match=message):
        open_dataset(write("t.arff", DENSE.replace(old, new)))


SNIPPETS = [
    *"'\"{},%?\\\n\t 0",
    "",
    "@data\n",
    "@end b\n",
    "@attribute b relational\n",
    "@outputs z\n",
]
EDITS = st.tuples(st.floats(0, 1), st.integers(0, 12), st.sampled_from(SNIPPETS))


@settings(max_examples=100)
@given(
    st.sampled_from([DENSE, RELATIONAL, KEEL.format(first="id") + "".join(KEEL_ROWS)]),
    st.lists(EDITS, min_size=1, max_size=3),
    st.sampled_from(["arff", "keel"]),
)
def test_any_damage_gives_data_or_a_named_error(tmp_path_factory, text, edits, kind):
    for where, length, snippet in edits:
        start = int(where * len(text))
        text = text[:start] + snippet + text[start + length :]
    path = tmp_path_factory.getbasetemp() / "fuzz.dat"
    path.write_text(text)
    try:
        assert open_dataset(path, format=kind).summary().counts.n_rows > 0
    except InputError as error:
        assert "fuzz.dat" in str(error)
        assert error.__cause__ is None
