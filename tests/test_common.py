"""One contract for every estimator in the registry."""

import pickle

import dask
import dask.dataframe as dd
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

import dfuzzy
from dfuzzy.storage import MODELS, estimator_class
from tests.support import awkward_forms, mixed_table, out_of_core

# Learners on bags take other input, and have the same tests in tests/bags.
ROW_MODELS = [name for name in MODELS if ".bags." not in estimator_class(name).__module__]
every_model = pytest.mark.parametrize("name", ROW_MODELS)

EXPECTED_FAILURES = {}


def new(name, **parameters):
    return estimator_class(name)(**{"random_state": 0} | parameters)


def data_for(name, n_rows=400, seed=0):
    X, y = mixed_table(n_rows, seed)
    return X, y.map({"low": 0.0, "raised": 1.5, "high": 3.0}) if is_regressor(new(name)) else y


def outputs(model, X):
    return model.predict(X) if is_regressor(model) else model.predict_proba(X)


def numeric_data(name, n_rows=600):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 4)) + 4 * rng.integers(2, size=(n_rows, 4))
    y = X[:, 0] * (X[:, 1] > 2) + rng.normal(size=n_rows)
    order = np.argsort(y)  # as files often are
    return X[order], y[order] if is_regressor(new(name)) else (y[order] > 1).astype(int)


def for_checks(name):
    return new(name, n_clusters=3) if name == "fcm" else new(name)


@parametrize_with_checks(
    [for_checks(name) for name in ROW_MODELS],
    expected_failed_checks=lambda model: EXPECTED_FAILURES.get(type(model).__name__, {}),
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@every_model
def test_any_chunking_gives_the_answer_from_memory(name):
    X, y = numeric_data(name)
    expected = outputs(new(name).fit(X, y), X)
    for form, (lazy_X, lazy_y) in awkward_forms(X, y).items():
        with out_of_core():
            found = outputs(new(name).fit(lazy_X, lazy_y), lazy_X).compute()
        assert_allclose(found, expected, atol=1e-5, err_msg=form)


@every_model
def test_a_dask_frame_with_text_gives_the_answer_from_memory(name):
    X, y = data_for(name)
    lazy_X, lazy_y = dd.from_pandas(X, 3), dd.from_pandas(y, 2)
    model, expected = new(name).fit(lazy_X, lazy_y), new(name).fit(X, y)
    assert_allclose(outputs(model, lazy_X).compute(), outputs(expected, X), atol=1e-5)
    assert model.score(lazy_X, lazy_y) == pytest.approx(expected.score(X, y), rel=1e-5)


@every_model
def test_schedulers_give_identical_bits(name, client):
    X, y = numeric_data(name)
    lazy = awkward_forms(X, y)["uneven and empty"]
    on_cluster = outputs(new(name).fit(*lazy), X)
    with dask.config.set(scheduler="threads"):
        assert_array_equal(outputs(new(name).fit(*lazy), X), on_cluster)
    with dask.config.set(scheduler="synchronous"), out_of_core():
        assert_array_equal(outputs(new(name).fit(*lazy), X), on_cluster)


@every_model
def test_prediction_on_dask_is_lazy(name):
    X, y = data_for(name)
    model = new(name).fit(X, y)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed too early")):
        lazy = model.predict(dd.from_pandas(X, 3))
    expected = model.predict(X)
    assert lazy.compute().tolist() == pytest.approx(expected.tolist(), abs=1e-12)


@every_model
def test_rows_of_weight_zero_are_never_seen(name):
    X, y = data_for(name)
    used = np.arange(len(X)) % 4 > 0
    poison = 1e18 if name == "fcm" else np.inf  # labels_ covers every row, so it must be finite
    poisoned = X.assign(age=X.age.where(used, poison), town=X.town.where(used, "Nowhere"))
    model = new(name).fit(poisoned, y, sample_weight=used * 1.0)
    assert_allclose(outputs(model, X), outputs(new(name).fit(X[used], y[used]), X), atol=1e-6)


@every_model
def test_columns_are_matched_by_name(name):
    X, y = data_for(name)
    model = new(name).fit(X, y)
    assert list(model.feature_names_in_) == list(X.columns)
    shuffled = X[X.columns[::-1]].assign(note="unused")
    assert_array_equal(outputs(model, shuffled), outputs(model, X))
    with pytest.raises(dfuzzy.InputError, match=r"'glucose'.*Did you mean 'Glucos'"):
        model.predict(X.rename(columns={"glucose": "Glucos"}))


@every_model
def test_strange_rows_get_finite_answers(name):
    X, y = data_for(name)
    strange = X.head(4).assign(age=[1e12, -1e12, np.nan, 0], town=["?", None, "", "Aba"])
    found = outputs(new(name).fit(X, y), strange)
    assert np.isfinite(found).all()
    if found.ndim == 2:
        assert_allclose(found.sum(axis=1), 1)


@every_model
def test_saving_and_pickling_keep_the_model(name, tmp_path):
    X, y = data_for(name)
    model = new(name).fit(X, y)
    dfuzzy.save(model, tmp_path / "model.dfz")
    for copy in (dfuzzy.load(tmp_path / "model.dfz"), pickle.loads(pickle.dumps(model))):
        assert copy.get_params() == model.get_params()
        assert_array_equal(outputs(copy, X), outputs(model, X))
        if hasattr(model, "rules"):
            assert copy.rules().to_json() == model.rules().to_json()


@every_model
def test_bad_input_is_named(name):
    X, y = data_for(name)
    cases = [
        ((X.assign(age=np.inf), y), {}, "'age' contains an infinite"),
        ((X[:0], y[:0]), {}, "no rows"),
        ((X, y), {"sample_weight": -np.ones(len(X))}, "not negative"),
        ((X, y), {"sample_weight": np.ones(3)}, "numbers of rows differ"),
    ]
    if name != "fcm":
        cases.append(((X, y.where(y.index != 6)), {}, "target is missing.*row 7"))
    if is_classifier(new(name)):
        cases.append(((X, ["a"] * len(X)), {}, "only one class"))
        cases.append(((X, X.age / 7), {}, "TSKRegressor"))
    for arguments, keywords, message in cases:
        with pytest.raises(dfuzzy.InputError, match=message):
            new(name).fit(*arguments, **keywords)
    with pytest.raises(NotFittedError):
        new(name).predict(X)
