import re
from base64 import b64decode
from html import unescape

import numpy as np
import pandas as pd
import pytest

import dfuzzy
from dfuzzy.report import gallery
from tests.fitted import RULE_MODELS, fitted, fitted_on_bags, planted_bags, table_for
from tests.support import Reads, out_of_core


@pytest.fixture
def text_of(tmp_path, monkeypatch):
    """Writes a report and returns its words, those in its pictures too."""
    monkeypatch.setattr(gallery, "_COLUMNS_DRAWN", 1)

    def write(*args, **options):
        dfuzzy.write_report(args[0], tmp_path / "r.html", *args[1:], **options)
        page = (tmp_path / "r.html").read_text(encoding="utf-8")
        page += "".join(b64decode(svg).decode() for svg in re.findall('base64,([^"]+)', page))
        page = re.sub(r"<(style|script)\b.*?</\1>", "", page, flags=re.DOTALL)
        return " ".join(unescape(re.sub("<[^>]+>", " ", page)).split())

    return write


@pytest.mark.parametrize("name", RULE_MODELS)
def test_every_rule_model_is_told_without_symbols(name, text_of):
    model, (X, y) = fitted(name), table_for(name, seed=1)
    text = text_of(model, X, y, examples=3)
    assert not re.search(r"[≥≤±×Σ{}@]|\bx\d|\bnan\b|None", text)
    assert "from the training data" not in text
    assert all(re.search(rf"\b{rule.id}\b", text) for rule in model.rules())
    score = model.score(X, y)
    assert (f"1 at best. {score:.4g}" if name == "regressor" else f"{score:.1%}") in text
    examples = re.findall(r"Row (\d+): (\S+)", text)
    assert len(examples) == 3
    for number, said in examples:
        predicted = model.predict(X.iloc[[int(number) - 1]])[0]
        assert said == predicted or float(said) == pytest.approx(predicted, abs=1)


def test_training_data_are_flagged_in_any_order_and_form(text_of):
    (X, y), flag = table_for("tree"), "These scores are from the training data"
    assert flag in text_of(fitted("tree"), X[::-1], y[::-1])
    assert flag in text_of(fitted("tree"), X.assign(id=X.index, risk=y), y)
    assert flag in text_of(fitted("tree"), X.to_numpy(), y)
    X, y, ids = planted_bags()
    assert flag in text_of(fitted_on_bags("SimpleMIClassifier"), X.assign(bag=ids), y, bags=ids)


@pytest.mark.parametrize(("least", "words"), [(0.000312, "0.0312%"), (0.9996, "99.96%")])
def test_a_threshold_near_the_edge_is_not_rounded_away(least, words, text_of):
    X, y = table_for("tree")
    model = RULE_MODELS["tree"]().fit(X, y == "high")
    model.threshold_ = (1, least)
    text = text_of(model)
    assert f"from a probability of {words} up" in text and f"reaches {words}" in text


def test_no_real_row_without_examples(text_of):
    X, y = table_for("hierarchical")
    model = fitted("hierarchical")
    cells = {f"{value:.7g}" for value in X.glucose.dropna()}
    plain = text_of(model, X, y)
    assert "A made-up row" in plain and "stored row (" not in plain
    assert not any(cell in plain for cell in cells)
    shown = text_of(fitted("tsk"), X, y, examples=4)
    assert any(cell in shown for cell in cells)


def test_dask_rows_are_read_once_and_give_the_same_page(text_of):
    X = np.random.default_rng(0).normal(size=(900, 3))
    y = X[:, 0] ** 2 > 2
    model, reads = RULE_MODELS["idtsk"]().fit(X[:500], y[:500]), Reads(X)
    with out_of_core():
        lazy = text_of(model, reads.array, y, examples=2)
    assert reads.count == 1
    assert lazy == text_of(model, X, y, examples=2)
    assert "column 0 is" in lazy and "x0" not in lazy


def test_without_data_labels_or_rules(text_of):
    assert "made without data" in text_of(fitted("tree"))
    assert "without the right answers" in text_of(fitted("tree"), table_for("tree")[0])
    X, y = pd.DataFrame({"a": np.ones(60), "b": np.nan}), [0, 1, 1] * 20
    assert "has no rules" in text_of(RULE_MODELS["idtsk"]().fit(X, y), X, y, examples=1)
    assert "always" in text_of(RULE_MODELS["tree"]().fit(X, y), X, y)


def test_clusters_and_bags(text_of):
    X = table_for("fcm")[0]
    model = dfuzzy.FuzzyCMeans(3, random_state=0).fit(X)
    number, cluster = re.search(r"Row (\d+): cluster (\d)", text_of(model, X, examples=1)).groups()
    assert model.labels_[int(number) - 1] == int(cluster)
    X, y, ids = planted_bags()
    text = text_of(fitted_on_bags("SimpleMIClassifier"), X, y, bags=ids, examples=2)
    assert "40 bags" in text and "row 3 speaks most" in text


def test_a_refusal_leaves_the_old_page(tmp_path):
    out, (X, y) = tmp_path / "r.html", table_for("tree")
    out.write_text("old")
    for arguments, options, message in [
        ((), {"examples": 1}, "Give data too"),
        ((X,), {"examples": 51}, "from 0 to 50"),
        ((X.drop(columns="age"), y), {}, "lack the column 'age'"),
        ((X, y), {"positive": "hgih"}, "not one of the classes"),
        ((X, y), {"scoring": "r2"}, "scores a regressor"),
    ]:
        with pytest.raises(dfuzzy.InputError, match=message):
            dfuzzy.write_report(fitted("tree"), out, *arguments, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
