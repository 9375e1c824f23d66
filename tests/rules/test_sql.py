import sqlite3
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest

import dfuzzy
from tests.fitted import (
    HOSTILE_COLUMNS,
    RULE_MODELS,
    fitted,
    fitted_on_hostile_names,
    hostile_table,
    table_for,
)
from tests.rules.databases import in_duckdb, in_sqlite, postgres, postgres_folder


@pytest.fixture(scope="module", params=["duckdb", "sqlite", "postgres"])
def database(request):
    if request.param == "postgres":
        if postgres_folder() is None:
            pytest.skip("PostgreSQL's server is not installed (Debian: postgresql).")
        with postgres() as run:
            yield run
    else:
        yield in_duckdb if request.param == "duckdb" else in_sqlite


def assert_same(model, X, database, stored=None):
    stored = (X if stored is None else stored).assign(id=np.arange(len(X)))
    found = database(model.rules().to_sql(keep=["id"]), stored).sort_values("id")
    if not hasattr(model, "classes_"):
        return np.testing.assert_allclose(found.prediction, model.predict(X), rtol=1e-12)
    assert found.prediction.tolist() == model.predict(X).tolist()
    np.testing.assert_allclose(found.iloc[:, 2:], model.predict_proba(X), rtol=0, atol=1e-10)


@pytest.mark.parametrize("name", ["idtsk", "tsk", "tsk-0", "regressor", "tree"])
def test_sql_predicts_as_the_model_does(name, database):
    X, _ = table_for(name, 200, seed=1)
    X.loc[:3, "town"], X.loc[4, "age"], X.loc[5:6, "glucose"] = "Oslo", np.nan, [1e200, -1e200]
    X.iloc[7, :3] = np.nan
    assert_same(fitted(name), X, database)


@pytest.mark.parametrize("name", ["idtsk", "tsk", "tree"])
def test_names_categories_and_labels_stay_text(name, database):
    assert_same(fitted_on_hostile_names(name), hostile_table()[0], database)


@pytest.mark.parametrize("labels", [(0, 1), (False, True), (-1.0, 2.0), ("no", "yes")], ids=str)
def test_threshold_and_types_of_labels(labels, database):
    X, y = table_for("tree")
    model = RULE_MODELS["tree"]().fit(X, np.where(y == "high", labels[1], labels[0]))
    before, model.threshold_ = model.predict(X), (1, 0.03)
    assert (model.predict(X) != before).any()
    assert_same(model, X, database)


def test_booleans_and_codes_in_other_types(database):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"code": rng.integers(-1, 3, 200), "flag": rng.random(200) < 0.5})
    y = X.code.isin([-1, 1]) & X.flag
    X["code"] = X.code.astype("category")
    model = RULE_MODELS["tsk"]().fit(X, y)
    for types in ({"code": int}, {"code": float, "flag": int}, str):
        assert_same(model, X, database, X.astype(types))


@pytest.mark.parametrize("known", [["NA", "DE", "FR"], ["1.0", "1", "2"], ["true", "True", "no"]])
def test_a_category_that_no_rule_names_keeps_its_meaning(known, database):
    X = pd.DataFrame({"country": [*known, None] * 50})
    model = RULE_MODELS["tree"]().fit(X, X.country.isin([known[0], known[2]]))
    assert_same(model, X, database)


@pytest.mark.parametrize("name", ["idtsk", "tsk", "tree"])
def test_a_column_of_tiny_numbers_keeps_its_cuts(name, database):
    X, y = table_for(name)
    X["age"] *= 1e-220
    assert_same(RULE_MODELS[name]().fit(X, y), X, database)


def test_absolute_times_give_their_days(database, tmp_path):
    sent = pd.Series(pd.date_range("1969-12-01", "2101-01-01", periods=300).floor("ms"))
    table = pd.DataFrame({"sent": sent.where(sent.index != 3), "late": sent.index % 150 > 75})
    table.to_parquet(tmp_path / "mail.parquet")
    mail = dfuzzy.open_dataset(tmp_path / "mail.parquet", target="late", absolute_time=["sent"])
    model, X = RULE_MODELS["tsk"]().fit_rows(mail.rows()), table[["sent"]]
    assert_same(model, X, database, X.astype(str) if database is in_sqlite else X)
    for zone, form in [("UTC", "%FT%RZ"), ("-03:30", "%F %T%z"), ("+01:00", "%F %T+01")]:
        local = X.sent.dt.floor("min").dt.tz_localize(zone)
        stored = X.assign(sent=local.dt.strftime(form))
        assert_same(model, X.assign(sent=local), database, stored)


def test_timestamps_give_their_hour_and_weekday(database):
    sent = pd.Series(pd.date_range("1899-12-01", "2101-01-01", periods=400).floor("s"))
    X = pd.DataFrame({"sent": sent.where(sent.index != 3)})
    model = RULE_MODELS["tsk"]().fit(X, (sent.dt.day_of_week + sent.dt.hour // 8) % 3)
    assert_same(model, X, database, X.astype(str) if database is in_sqlite else X)
    days = X.assign(sent=X.sent.dt.floor("D"))
    assert_same(model, days, database, X.assign(sent=X.sent.dt.strftime("%Y-%m-%d")))


def test_gaps_that_an_import_left_as_text(database):
    X, _ = table_for("idtsk")
    for gap in ("", "NA", "NaN"):
        assert_same(
            fitted("idtsk"), X, database, X.map(lambda x, gap=gap: gap if pd.isna(x) else str(x))
        )


def test_a_gap_among_numbers_may_be_spelt_as_in_a_file(database):
    X, _ = table_for("idtsk")
    for gap in ("na", " ", "NONE"):
        assert_same(
            fitted("idtsk"), X, database, X.assign(glucose=X.glucose.map(str, "ignore").fillna(gap))
        )


def test_nan_is_a_gap_in_duckdb():
    X, model = table_for("idtsk")[0], fitted("idtsk")
    with duckdb.connect() as connection:
        connection.register("given", X)
        connection.execute(
            "CREATE VIEW data AS SELECT * REPLACE (COALESCE(glucose, 'NaN') AS glucose) FROM given"
        )
        found = connection.execute(model.rules().to_sql()).df()
    assert list(found) == [
        "prediction",
        "probability_high",
        "probability_low",
        "probability_raised",
    ]
    np.testing.assert_allclose(found.iloc[:, 1:], model.predict_proba(X), atol=1e-10)


def test_many_columns_many_classes_and_no_rules(database):
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.normal(size=(46, 500))).add_prefix("c")
    model = dfuzzy.TSKClassifier(2, order=0, C=1.0, width=0.1, random_state=0)
    assert_same(model.fit(wide, np.arange(46) % 23), wide, database)
    constant = pd.DataFrame({"a": np.ones(30)})
    for name in ("idtsk", "tree", "tsk"):
        assert_same(RULE_MODELS[name]().fit(constant, [0, 1, 1] * 10), constant, database)


@pytest.mark.parametrize("table", ["step_2", 'my "rows"; --', "source"])
def test_any_name_of_a_table(table, database):
    X, model = table_for("tree")[0], fitted("tree")
    assert len(database(model.rules().to_sql(table), X, table)) == len(X)


def test_sqlite_does_not_read_an_absent_column_as_text():
    with pytest.raises(sqlite3.OperationalError, match="glucose"):
        in_sqlite(fitted("tree").rules().to_sql(), table_for("tree")[0].drop(columns="glucose"))


@pytest.mark.parametrize("name", ["published", "hierarchical", "fndt"])
def test_other_models_are_refused(name):
    with pytest.raises(dfuzzy.InputError, match="cannot be written as SQL"):
        fitted(name).rules().to_sql()


def test_what_sql_cannot_hold_is_refused():
    rules, (X, y) = fitted("tree").rules(), table_for("tree")
    twins = RULE_MODELS["tsk"]().fit(X.rename(columns={"glucose": "AGE"}), y)
    many = tuple(replace(rules[0], id=f"R{k}") for k in range(1601))
    for call, message in [
        (lambda: twins.rules().to_sql(), "'age' and 'AGE'"),
        (lambda: rules.to_sql(""), "not a table's name"),
        (lambda: rules.to_sql(HOSTILE_COLUMNS["age"] + "\0"), "NUL"),
        (lambda: rules.to_sql(keep=["Prediction"]), "a result has that name"),
        (lambda: replace(rules, rules=many).to_sql(), "1,601 columns"),
    ]:
        with pytest.raises(dfuzzy.InputError, match=message):
            call()


@pytest.mark.parametrize("as_text", [False, True])
def test_a_models_markers_are_gaps(as_text, database):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"n": rng.normal(size=240), "code": rng.choice(["1", "2", "-9990"], 240)})
    X["at"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(240) % 5, unit="h")
    X.loc[:39, "n"], X.loc[30:69, "code"], X.loc[60:99, "at"] = np.nan, None, pd.NaT
    model = RULE_MODELS["tsk"]().fit(X, X.isna().any(axis=1) | (X.n > 1))
    word = "Ü'); DROP TABLE data; --|"
    numbers, codes, times = (
        [-999, -99.9, 0, np.inf],
        [-999, -99.9, 0, 0],
        ["1900-01-01 00:00:00"] * 4,
    )
    if as_text:
        numbers, codes = ["-999.00", word, " LOST", "0"], ["-999.00", word, "-99,9", "lost"]
        times = ["1900-01-01", "lost", word, "0"]
    stored = X.astype(str if as_text else {"code": float, "at": str})
    for name, markers in {"n": numbers, "code": codes, "at": times}.items():
        stored.loc[X[name].isna(), name] = markers * 10
    missing = ("-999", "-99.9", "0", "inf", "lost", word, "1900-01-01")
    model.schema_ = replace(model.schema_, missing=missing)
    assert_same(model, X, database, stored)
    np.testing.assert_allclose(model.predict_proba(stored), model.predict_proba(X))
