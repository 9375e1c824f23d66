from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfuzzy import InputError
from dfuzzy.cli.console import Console
from dfuzzy.cli.parser import COMMANDS, parse, pipeline_from
from dfuzzy.workflows import Cluster, read_pipeline
from dfuzzy.workflows.values import parse_choices, parse_value, split_names

ROOT = Path(__file__).parents[2]
FIRST = '[[step]]\nrun = "example"\nname = "wine"\nout = "wine.csv"\n'
TRAIN = f'{FIRST}[[step]]\nrun = "train"\ndata = "wine.csv"\n'


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read_text(text, **variables):
        Path("p.toml").write_bytes(text.encode())
        return read_pipeline("p.toml", variables)

    return read_text


def test_a_step_and_its_command_give_equal_settings(read):
    step = """[[step]]
        run = "search"
        data = "d.csv"
        target = -1
        drop = ["id", "a,b"]
        header = false
        cost_ratio = 5
        n-iter = 3
        param = { class_weight = "none" }
        grid = { C = "0.5:1.5:0.5", n_layers = [1, "auto"] }
    """
    words = ["search", "d.csv", "--target", "-1", "--drop", "id", "--drop", '"a,b"', "--no-header"]
    words += ["--cost-ratio=5", "--n-iter=3", "--param", "class_weight=None"]
    words += ["--grid", "C=0.5,1,1.5", "--grid", "n_layers=1,auto"]
    assert read(step) == pipeline_from(parse(words))
    assert read("\ufeff" + step.replace("\n", "\r\n")) == read(step)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f'{TRAIN}taget = "cultivar"', r"step 2: There is no key 'taget'. Did you mean 'target'\?"),
        (f'{TRAIN}cv = "five"', "cv must be a whole number"),
        (f"{TRAIN}cv = true", "cv must be a whole number"),
        (f"{TRAIN}skip_rows = 1\nskip-rows = 2", "twice"),
        (f'{TRAIN}model = "tks"', r"Step 2 \(train\): There is no model"),
        (f"{TRAIN}param = {{ n_layer = 2 }}", "n_layers"),
        (f'{TRAIN}scoring = "acuracy"', "accuracy"),
        (f'{TRAIN}out = "${{folder}}/m.dfz"', "does not declare 'folder'"),
        (f"{TRAIN}workers = 2", r"\[cluster\]"),
        (f'{FIRST}[[step]]\nrun = "trian"', "Did you mean 'train'"),
        (f'{FIRST}[[step]]\nrun = "rules"', "model is missing"),
        (f'{FIRST}[[step]]\nrun = "rules"\nmodel = "m.dfz"', "no file m.dfz"),
        (f"[cluster]\nworker = 2\n{FIRST}", "Did you mean 'workers'"),
        (FIRST.replace("step", "steps"), "Did you mean 'step'"),
        (FIRST.replace("[[step]]", "[step]"), r"\[\[step\]\]"),
        ("", "no steps"),
        ("run = ", "not valid TOML"),
    ],
)
def test_mistakes_are_refused_before_the_first_step(read, text, words):
    with pytest.raises(InputError, match=words):
        read(text).run(Console())
    assert not Path("wine.csv").exists()


def test_variables(read):
    text = f'[variables]\nk = 2\n{TRAIN}cv = "${{k}}"\nout = "m${{k}}.dfz"\ntarget = "$ $${{k}}"'
    settings = read(text, k=3).steps[1][1]
    assert (settings.cv, settings.out, settings.target) == (3, "m3.dfz", "$ ${k}")
    with pytest.raises(InputError, match="does not declare 'n'"):
        read(text, n=3)


def test_the_command_line_overrides_the_cluster():
    local = Cluster(workers=2, memory_limit="1GB")
    assert local.overridden({"workers": 4}) == Cluster(workers=4, memory_limit="1GB")
    assert local.overridden({"scheduler_file": "s.json"}) == Cluster(scheduler_file="s.json")
    assert local.overridden({"workers": 0}) == Cluster(workers=0)


@pytest.mark.parametrize("path", sorted(ROOT.glob("pipelines/*.toml")), ids=lambda path: path.stem)
def test_the_shipped_pipelines_pass_their_checks(read, path):
    assert len(read_pipeline(path).prepare()) == path.read_text().count("[[step]]")


def test_the_manual_names_every_command():
    manual = (ROOT / "docs/command-line.md").read_text()
    assert [name for name in COMMANDS if f"dfuzzy {name}" not in manual] == []


@given(st.lists(st.text('a ,"\n中', min_size=1)))
def test_quoted_names_come_back(names):
    assert split_names(",".join('"' + name.replace('"', '""') + '"' for name in names)) == names


@given(st.integers() | st.floats(allow_nan=False) | st.booleans() | st.none())
def test_values_come_back(value):
    assert repr(parse_value(str(value))) == repr(value)


@given(st.text('0123456789:.,-elogNaInf\n"', max_size=12))
def test_any_range_gives_values_or_a_named_error(text):
    try:
        assert isinstance(parse_choices(text), list)
    except InputError as error:
        assert repr(text) in str(error)


@pytest.mark.parametrize("tag", ["007", "2024.10", "2024_01", "1e3", "12"])
def test_a_text_variable_is_set_as_it_was_typed(read, tag):
    step = 'run = "example"\nname = "synthetic"\nout = "${tag}/t.csv"\nrows = "${rows}"'
    read(f'[variables]\ntag = "a"\nrows = 5\n[[step]]\n{step}')
    pipeline = pipeline_from(parse(["run", "p.toml", "--set", f"tag={tag}", "--set", "rows=1_000"]))
    assert (pipeline.steps[0][1].out, pipeline.steps[0][1].rows) == (f"{tag}/t.csv", 1000)
