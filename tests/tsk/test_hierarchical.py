import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import log_loss

import dfuzzy
from dfuzzy import HierarchicalTSKClassifier
from dfuzzy.blocks import Together, run
from dfuzzy.kernels.short_rules import condition_grades
from dfuzzy.tables.labels import as_rows
from dfuzzy.tsk.hierarchical import training
from dfuzzy.tsk.hierarchical.terms import place_anchors
from tests.rules.layered_reference import evaluate_hierarchical
from tests.support import Reads, mixed_table, out_of_core
from tests.tsk.hard_cases import HARD_CASES


def new(n_layers="auto", **parameters):
    return HierarchicalTSKClassifier(n_layers, random_state=0, **parameters)


def rings(n_rows, seed=0):
    """Three classes that no single short rule describes."""
    X = np.random.default_rng(seed).normal(size=(n_rows, 3))
    return X, np.digitize(np.hypot(X[:, 0] + X[:, 1], X[:, 1] - X[:, 2]), [1.2, 2.1])


@pytest.fixture(scope="module")
def table():
    return mixed_table(800)


@pytest.fixture(scope="module")
def deep(table):
    return new(3, n_rules=12).fit(*table)


def test_grades_equal_the_naive_formula():
    x = np.linspace(-3, 12, 61)
    anchors = np.array([[0.0, 1, 2, 5, 9], [1, 4, 4, 4, 4]])
    terms = np.array([0b00110, 0b10101, 0b00010])
    found = condition_grades(np.array([x, x]), anchors, np.array([0, 0, 1]), terms, 0.6)
    for grades, points, chosen in zip(
        found, anchors[[0, 0, 1]], [(1, 2), (0, 2, 4), (1,)], strict=True
    ):
        position = np.interp(x, np.unique(points), range(len(set(points))))
        outside = [1 - np.exp(-((position - s) ** 2) / 0.72) for s in chosen]
        assert_allclose(grades, 1 - np.prod(outside, axis=0), atol=1e-12)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.floats(-(2.0**40), 2.0**40, width=32), min_size=1, max_size=30), st.integers(0, 4)
)
def test_anchors_rise_and_tell_different_values_apart(values, depth):
    (anchors,) = place_anchors(np.array([values]), np.ones(len(values)), depth)
    n_distinct = len(set(anchors))
    assert anchors.shape == (5,)
    assert (np.diff(anchors[:n_distinct]) > 0).all()
    assert n_distinct >= min(len(set(values)), 3)


def test_a_common_value_takes_few_terms():
    values = np.append(np.zeros(950), np.arange(1.0, 51))
    assert len(set(place_anchors(values[None], np.ones(1000), 0)[0])) == 5


def test_depth_helps_on_new_rows():
    X, y = rings(3000)
    one, several = (new(n, n_rules=10).fit(X[:2000], y[:2000]) for n in (1, "auto"))
    assert several.n_layers_ > 1
    assert several.score(X[2000:], y[2000:]) > max(one.score(X[2000:], y[2000:]) + 0.05, 0.8)


def test_noise_gives_no_confidence():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1500, 20)), rng.integers(2, size=1500)
    assert log_loss(y[500:], new(3).fit(X[:500], y[:500]).predict_proba(X[500:])) < 0.72


def test_repeated_rows_count_as_evidence():
    X = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], 100, axis=0)
    y = X[:, 0] ^ X[:, 1]
    assert new().fit(X, y).predict_proba(X)[np.arange(400), y].min() > 0.95


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_json_is_the_model(n_classes):
    X, y = mixed_table(900)
    X[["u", "v", "w"]], ring = rings(900)
    y = np.where(y == "high", 1, ring % n_classes)
    model = new(3, n_rules=25).fit(X, y)
    rules = model.rules()
    assert {item.kind for item in rules.derived} == {"decision", "shifted", "similarity"}
    strange = X.head(3).assign(age=[1e300, -1e300, np.nan], town=["?", None, "Aba"], u=np.nan)
    X = pd.concat([X, strange], ignore_index=True)
    assert_allclose(evaluate_hierarchical(rules.to_json(), X), model.predict_proba(X), atol=1e-9)


def test_rules_are_short_and_every_name_is_defined(deep, table):
    rules = deep.rules()
    assert deep.n_layers_ == 3
    assert len(rules) == deep.n_rules_ <= 36
    assert all(1 <= len(rule.conditions) <= 4 for rule in rules)
    derived = {c.column for rule in rules for c in rule.conditions} - set(table[0].columns)
    assert derived
    for text in (str(rules), rules.to_text(full=True)):
        assert all(text.count(f"\n{name} = ") == 1 for name in derived)


def test_ids_number_the_columns_of_firing(deep, table):
    firing = deep.model_.firing(deep.schema_.read(table[0]))
    for rule in deep.rules():
        assert firing[:, int(rule.id[1:]) - 1].mean() == pytest.approx(rule.coverage)


def test_a_derived_input_never_takes_a_columns_name():
    X, y = rings(600)
    X = pd.DataFrame(X, columns=["a", "a@2", "layer1(1)"])
    model = new(2, n_rules=15).fit(X, y)
    names = {item.name for item in model.rules().derived}
    assert "layer1(1)'" in names
    assert names.isdisjoint(X.columns)
    assert_allclose(
        evaluate_hierarchical(model.rules().to_json(), X), model.predict_proba(X), atol=1e-9
    )


def test_without_projection_and_stored_rows_only_decisions_are_derived(table):
    rules = new(3, alpha=0, n_stored=0).fit(*table).rules()
    assert {item.kind for item in rules.derived} <= {"decision"}


def test_large_data_are_read_once_and_once_for_each_layer(monkeypatch):
    monkeypatch.setattr(HierarchicalTSKClassifier, "_sample_rows", 600)
    X, y = rings(5000)
    reads = Reads(X)
    with out_of_core():
        model = new(3, n_rules=8).fit(reads.array, da.from_array(y, 700))
    assert (model.n_layers_, reads.count) == (3, 4)
    assert_allclose(model.predict_proba(X), clone(model).fit(X, y).predict_proba(X), atol=1e-6)


def test_consequents_are_the_ridge_solution_on_all_rows(monkeypatch):
    monkeypatch.setattr(HierarchicalTSKClassifier, "_sample_rows", 600)
    X, y = rings(4000)
    y = y == 1
    model = new(1, n_rules=6, C=0.05).fit(X, y)
    firing, doubt = model.model_.firing(X), 2 * y.mean() * (1 - y.mean())
    firing -= firing.mean(axis=0)
    expected = np.linalg.solve(10 * np.eye(6) + doubt * firing.T @ firing, firing.T @ y)
    layer = model.model_.layers[0]
    assert_allclose(layer.consequents[:, 1] / layer.carry[1], expected, rtol=1e-8)


def test_fits_that_differ_in_depth_and_C_share_their_layers(monkeypatch):
    X, y = rings(500)
    models = [new(n, n_rules=6, C=C) for n in (1, 2, 3) for C in (0.01, 1.0)]
    alone = [clone(model).fit(X, y).predict_proba(X) for model in models]
    depths, pose = [], training.pose
    monkeypatch.setattr(training, "pose", lambda *args: depths.append(1) or pose(*args))
    run(iter(Together(model.plan_fit() for model in models)), as_rows(X, y, None))
    assert len(depths) == 3 * (1 + 4)  # each layer once, with its four trials
    for model, expected in zip(models, alone, strict=True):
        assert_array_equal(model.predict_proba(X), expected)
    assert not np.allclose(alone[-1], alone[-2], atol=1e-3)


def test_rare_positives_keep_their_rate(monkeypatch):
    monkeypatch.setattr(HierarchicalTSKClassifier, "_sample_rows", 4000)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60_000, 3))
    y = rng.random(len(X)) < 1 / (1 + np.exp(6.5 - 1.8 * X[:, 0]))
    model = new(2, n_rules=6).fit(X, y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.15)


def test_class_weights_move_the_decisions():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    y = X[:, 0] + rng.normal(size=600) > 1.6
    plain, balanced = (new(1, class_weight=w).fit(X, y).predict(X) for w in (None, "balanced"))
    assert balanced[y].mean() > plain[y].mean() + 0.2


@pytest.mark.parametrize("name", HARD_CASES)
def test_hard_data_give_a_sensible_model(name):
    X, y, least_accuracy = HARD_CASES[name]()
    model = new(2).fit(X, y)
    assert model.score(X, y) >= least_accuracy
    X = pd.DataFrame(np.vstack([X, np.full(X.shape[1], 1e300)]), columns=model.schema_.names)
    found = model.predict_proba(X.to_numpy())
    assert_allclose(found.sum(axis=1), 1)
    assert_allclose(evaluate_hierarchical(model.rules().to_json(), X), found, atol=1e-8)


@pytest.mark.parametrize("parameters", [{"n_layers": 0}, {"n_rules": 0}, {"C": 0}, {"alpha": -1}])
def test_bad_parameters_are_named(parameters):
    with pytest.raises(dfuzzy.InputError, match=next(iter(parameters))):
        new(**parameters).fit(*rings(50))


def test_a_wide_table_is_searched_on_the_columns_that_matter():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1400, 600)) * rng.uniform(0.01, 100, 600)
    y = (X[:, 555] > 0) & (np.abs(X[:, 333]) < X[:, 333].std())
    model = HierarchicalTSKClassifier(random_state=0).fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) > 0.88
