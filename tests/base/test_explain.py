import copy

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError

import dfuzzy
from dfuzzy.kernels.reasons import largest_parts
from tests.fitted import (
    RULE_MODELS,
    fitted,
    fitted_on_bags,
    fitted_on_hostile_names,
    hostile_table,
    planted_bags,
    table_for,
)
from tests.support import Reads, awkward_forms

every_model = pytest.mark.parametrize("name", RULE_MODELS)


def new_rows(name="idtsk"):
    X, y = table_for(name, 150, seed=1)
    X.loc[:3, "town"], X.loc[4, "age"], X.loc[5, "glucose"] = "Elsewhere", np.nan, 1e6
    return X.set_axis(X.index * 2 + 7), y


def numeric_rows(n_rows=600):
    X = np.random.default_rng(0).normal(size=(n_rows, 5))
    return X, (np.abs(X[:, 3]) + 0.5 * X[:, 1] > 0.9).astype(int)


@every_model
def test_parts_add_up_to_what_the_model_predicts(name):
    model, (X, _) = fitted(name), new_rows()
    explanation = model.explain(X)
    summary = explanation.summary
    total = summary.base + explanation.contributions.sum(axis=1)
    assert summary.index.equals(X.index)
    assert summary.prediction.tolist() == model.predict(X).tolist()
    np.testing.assert_allclose(total, summary.score, atol=1e-9)
    if name == "regressor":
        return np.testing.assert_allclose(total, model.predict(X), atol=1e-9)
    ranked = np.sort(model.predict_proba(X), axis=1)
    np.testing.assert_allclose(summary.probability, ranked[:, -1])
    if name == "published":
        rows, chosen = np.arange(len(X)), np.searchsorted(model.classes_, summary.prediction)
        distances = model.model_.distances(model.schema_.read(X))[rows, chosen]
        codes = model.model_.label_codes[chosen]
        np.testing.assert_allclose(np.abs(total - codes), distances, atol=1e-9)
    elif name in ("tree", "fndt"):
        np.testing.assert_allclose(total, ranked[:, -1], atol=1e-9)
    else:
        np.testing.assert_allclose(total, np.log(ranked[:, -1] / ranked[:, -2]), atol=1e-8)


@pytest.mark.parametrize("name", ["idtsk", "tree"])
def test_strengths_belong_to_the_rule_of_that_id(name):
    model, X = fitted(name), new_rows()[0].dropna()
    firing = model.explain(X).firing
    assert len(model.rules()) > 1
    for rule in model.rules():
        grades = [
            c.term.membership(X[c.column].to_numpy(dtype=_kind(X, c))) for c in rule.conditions
        ]
        np.testing.assert_allclose(firing[rule.id], np.prod(grades, axis=0), atol=1e-12)


def _kind(X, condition):
    return float if X[condition.column].dtype.kind == "f" else str


def test_ids_survive_dropping_a_rule():
    model, X = fitted("idtsk"), new_rows()[0]
    smaller = model.drop_rules(["R1"], *table_for("idtsk"))
    pd.testing.assert_frame_equal(
        smaller.explain(X).firing, model.explain(X).firing.drop(columns="R1"), check_like=True
    )


@every_model
def test_reasons_are_the_largest_contributions_and_agree_with_the_words(name):
    explanation = fitted(name).explain(new_rows()[0])
    parts, reasons = explanation.contributions.to_numpy(), explanation.reasons(2)
    largest = np.take_along_axis(parts, np.argsort(-np.abs(parts), axis=1)[:, :2], axis=1)
    np.testing.assert_array_equal(reasons[["effect_1", "effect_2"]].fillna(0), largest)
    for i in range(12):
        row, line = explanation.row(i), reasons.iloc[i]
        first = row.reasons[0]
        assert row.score == pytest.approx(explanation.summary.score.iloc[i])
        assert first.effect == pytest.approx(line.effect_1)
        if first.rule:
            assert line.reason_1 == f"{first.rule}: {first.text}"
            assert line.strength_1 == pytest.approx(first.strength)
        else:
            assert line.reason_1.split(" is ")[0] == first.text.split(" is ")[0]


def test_a_column_as_a_reason_names_the_state_of_its_cell():
    X, y = table_for("idtsk")
    rows = pd.DataFrame({"age": [20.0, 88], "glucose": [200, np.nan], "town": ["Bern", "Oslo"]})
    model = dfuzzy.TSKClassifier(1, random_state=0).fit(X[list(rows)], y)
    texts = model.explain(rows).reasons(5).filter(like="reason").astype(object)
    said = [{text for text in line.dropna() if text[0] != "R"} for _, line in texts.iterrows()]
    assert said[0] == {"age is below average", "glucose is above average", "town is Bern"}
    assert said[1] == {
        "age is above average",
        "glucose is missing",
        "town is a rare or new category",
    }


@given(st.integers(0, 2**32 - 1), st.integers(1, 9), st.integers(0, 4))
def test_largest_parts_equals_sorting(seed, n, n_columns):
    rng = np.random.default_rng(seed)
    rows, parts = rng.integers(0, 6, 15).astype(np.int32), rng.normal(size=15)
    by_column = rng.normal(size=(6, n_columns))
    places = largest_parts(rows, parts, by_column, n)
    for i in range(6):
        expected = sorted([*parts[rows == i], *by_column[i]], key=abs, reverse=True)[:n]
        found = places[:, i][places[:, i] >= 0]
        assert np.append(parts, by_column[i])[found].tolist() == expected


def test_a_label_or_a_threshold_changes_what_is_explained():
    model, X = fitted("idtsk"), new_rows()[0]
    summary, probabilities = model.explain(X, label="high").summary, model.predict_proba(X)
    expected = np.log(probabilities[:, 0] / probabilities[:, 1:].max(axis=1))
    np.testing.assert_allclose(summary.score, expected, atol=1e-8)
    X, y = numeric_rows()
    model = dfuzzy.FuzzyTreeClassifier(random_state=0).fit(X, y)
    model.threshold_ = (1, 0.1)
    explanation = model.explain(X)
    assert explanation.summary.prediction.tolist() == model.predict(X).tolist()
    assert explanation.summary.probability.min() < 0.5
    assert "from a probability of 0.1 up" in explanation.meaning


@pytest.mark.parametrize("name", ["idtsk", "tree"])
def test_dask_is_lazy_and_gives_the_same(name):
    X, y = numeric_rows()
    model = RULE_MODELS[name]().fit(X, y)
    expected, reads = model.explain(X).reasons(), Reads(X)
    lazy = model.explain(reads.array).reasons()
    assert reads.count == 0
    lazy.compute()
    assert reads.count == 1
    for rows, labels in awkward_forms(X, y).values():
        found = model.explain(rows).reasons().compute().reset_index(drop=True)
        pd.testing.assert_frame_equal(found, expected, check_categorical=False, check_dtype=False)
        pd.testing.assert_frame_equal(
            model.rule_statistics(rows, labels), model.rule_statistics(X, y)
        )


@every_model
def test_every_table_of_a_dask_frame(name):
    model, X = fitted(name), new_rows()[0]
    lazy, eager = model.explain(dd.from_pandas(X, 2)), model.explain(X)
    for table in ("summary", "contributions", "firing"):
        found = getattr(lazy, table).compute()
        pd.testing.assert_frame_equal(found, getattr(eager, table), check_dtype=False)


def test_later_changes_to_the_rows_do_not_reach_the_explanation():
    X, y = numeric_rows()
    model = dfuzzy.FuzzyTreeClassifier(random_state=0).fit(X, y)
    explanation, predicted = model.explain(X), model.predict(X)
    X[:] = 0
    assert explanation.summary.prediction.tolist() == predicted.tolist()


@pytest.mark.parametrize("name", ["idtsk", "tree", "fndt", "regressor"])
def test_rule_statistics_equal_their_definition(name):
    model, (X, y) = fitted(name), new_rows(name)
    weight = np.arange(len(X)) % 3
    table = model.rule_statistics(X, y, weight)
    masses = model.explain(X).firing[table.index].mul(weight, axis=0)
    np.testing.assert_allclose(table.coverage, masses.sum() / weight.sum())
    np.testing.assert_allclose(model.rule_statistics(X, None, weight).coverage, table.coverage)
    if name == "regressor":
        return np.testing.assert_allclose(table.mean_target, y.to_numpy() @ masses / masses.sum())
    for rule, line in table[table.weight > 0].iterrows():
        is_right = (y == line["class"]).to_numpy()
        assert line.precision == pytest.approx(np.average(is_right, weights=masses[rule]))
        assert line.lift == pytest.approx(line.precision / np.average(is_right, weights=weight))


@pytest.mark.parametrize("name", [name for name in RULE_MODELS if name != "published"])
def test_importances_find_the_columns_that_matter(name):
    X, y = numeric_rows()
    importances = RULE_MODELS[name]().fit(X * [1e3, 1, 1, 1e-3, 1], y).feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert set(np.argsort(importances)[-2:]) == {1, 3}


def test_a_search_explains_by_its_best_model():
    X, y = numeric_rows()
    search = dfuzzy.GridSearchCV(RULE_MODELS["tree"](), {"max_depth": [1, 3]}, cv=2).fit(X, y)
    assert search.explain(X).summary.prediction.tolist() == search.predict(X).tolist()
    assert len(search.rule_statistics(X, y)) == len(search.rules())


def test_no_rules_at_all():
    X = np.ones((30, 2))
    for name in ("idtsk", "tree", "tsk"):
        model = RULE_MODELS[name]().fit(X, [0, 1, 1] * 10)
        explanation = model.explain(X)
        assert explanation.summary.prediction.eq(1).all()
        assert explanation.reasons(2).reason_2.isna().all()
        assert "Row 0: class 1 (probability" in repr(explanation)
        assert model.feature_importances_.tolist() == [0, 0]
        assert len(model.rule_statistics(X, [0, 1, 1] * 10)) == len(model.rules())


def test_names_cannot_steer_a_terminal_or_a_notebook():
    model = fitted_on_hostile_names("idtsk")
    assert "血糖\\x1b[31m" in repr(model.explain(hostile_table()[0]))
    page = model.rules()._repr_html_()
    assert page.count("<tr>") == len(model.rules()) + 1
    assert "&lt;script&gt;" in page
    assert not any(tag in page for tag in ("<script", "<img", "<b>"))


def test_bad_input():
    model, X = fitted("idtsk"), new_rows()[0]
    for call, message in [
        (lambda: model.explain(X.drop(columns="age")), "lack the column 'age'"),
        (lambda: model.explain(X, label="hihg"), "Did you mean 'high'"),
        (lambda: fitted("regressor").explain(X, label=1), "regressor has none"),
        (lambda: model.explain(X).reasons(0), "from 1 to 100"),
        (lambda: model.explain(X).row(150), "no row 150"),
        (lambda: model.explain(X).row("Ann"), "no row 'Ann'.*position"),
        (lambda: model.explain(dd.from_pandas(X, 2)).row(0), "on Dask"),
    ]:
        with pytest.raises(dfuzzy.InputError, match=message):
            call()
    with pytest.raises(NotFittedError):
        dfuzzy.TSKClassifier().explain(X)


@pytest.mark.parametrize("name", ["ISFCClassifier", "SimpleMIClassifier"])
def test_a_bag_is_explained_by_its_planted_instance(name):
    X, _, ids = planted_bags()
    model = copy.copy(fitted_on_bags(name))
    table = model.explain(X, bags=ids, n_instances=7)
    positive = table[table.prediction == "yes"]
    assert positive.row_1.tolist() == list(range(2, len(X), 12))
    assert (table.score_1 >= table.score_2).all()
    assert table.row_7.isna().all()
    assert (ids[table.row_6.to_numpy(int)] == table.bag).all()
    lazy = model.explain(dd.from_pandas(X, 7), bags=ids, n_instances=7)
    pd.testing.assert_frame_equal(lazy, table)


def test_timestamps_as_text_are_scored_as_they_are_predicted():
    X = pd.DataFrame({"sent": pd.date_range("2024-01-01", periods=200, freq="5h")})
    y = X.sent.dt.hour > 11
    model = RULE_MODELS["tree"]().fit(X, y)
    for rows in X.astype(str), dd.from_pandas(X.astype(str), 3):
        assert model.score(rows, y) == model.score(X, y) > 0.9
        pd.testing.assert_frame_equal(model.rule_statistics(rows, y), model.rule_statistics(X, y))
