"""What tests/test_common.py asks of learners on rows, asked of those on bags."""

import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.utils import estimator_checks

import dfuzzy
from dfuzzy.storage import MODELS, estimator_class
from tests.bags.planted import BAG_MODELS, long_table, mixed_bags, names, new, planted_bags
from tests.support import awkward_forms, out_of_core

every_model = pytest.mark.parametrize("name", BAG_MODELS)


def test_every_registered_bag_learner_is_tested():
    assert {n for n in MODELS if getattr(estimator_class(n), "takes_bags", False)} == {*BAG_MODELS}


@every_model
def test_parameters_follow_scikit_learn(name):
    estimator_checks.check_no_attributes_set_in_init(name, new(name))
    estimator_checks.check_parameters_default_constructible(name, new(name))
    estimator_checks.check_set_params(name, new(name))


@every_model
@pytest.mark.parametrize("n_classes", [2, 3])
def test_new_bags_get_their_class(name, n_classes):
    model = new(name).fit(*planted_bags(90, 0, n_classes)[:2])
    bags, y, _ = planted_bags(90, 1, n_classes)
    probabilities = model.predict_proba(bags)
    assert model.score(bags, y) == (model.predict(bags) == y).mean() > 0.85
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(probabilities.argmax(axis=1), model.predict(bags))
    assert_allclose(model.predict_proba(bags[5:6]), probabilities[5:6])


@every_model
def test_a_shuffled_long_table_gives_the_answer_of_the_list(name):
    bags, y, _ = planted_bags()
    X, labels, ids = long_table(bags, y, shuffle=True)
    found = new(name).fit(X, labels, bags=ids).predict_proba(X, bags=ids)
    assert_array_equal(found.index, pd.unique(ids))
    assert_allclose(found.loc[names(bags)], new(name).fit(bags, y).predict_proba(bags), atol=1e-9)


@every_model
def test_any_chunking_gives_the_answer_from_memory(name):
    X, y, ids = long_table(*planted_bags()[:2], shuffle=True)
    expected = new(name).fit(X, y, bags=ids).predict_proba(X, bags=ids)
    lazy_ids = da.from_array(ids, 50)
    forms = awkward_forms(X, y)
    for form in forms if name == "isfc" else ["uneven and empty"]:
        lazy_X, lazy_y = forms[form]
        with out_of_core():
            found = new(name).fit(lazy_X, lazy_y, bags=lazy_ids).predict_proba(lazy_X, bags=ids)
        pd.testing.assert_frame_equal(found, expected, atol=1e-9, obj=form)


@every_model
def test_a_dask_frame_with_text_gives_the_answer_from_memory(name):
    X, y, ids = mixed_bags()
    lazy_X, lazy_y, lazy_ids = dd.from_pandas(X, 3), dd.from_pandas(y, 2), dd.from_pandas(ids, 4)
    model, expected = new(name).fit(lazy_X, lazy_y, bags=lazy_ids), new(name).fit(X, y, bags=ids)
    found = model.predict_proba(lazy_X, bags=lazy_ids)
    pd.testing.assert_frame_equal(found, expected.predict_proba(X, bags=ids), atol=1e-9)
    assert model.score(lazy_X, lazy_y, bags=lazy_ids) == expected.score(X, y, bags=ids) > 0.8


@pytest.mark.parametrize("name", ["isfc", "bag-of-words"])
def test_schedulers_give_identical_bits(name, client):
    bags, y, _ = planted_bags()
    X, labels, ids = long_table(bags, y, shuffle=True)
    lazy = awkward_forms(X, labels)["uneven and empty"]
    on_cluster = new(name).fit(*lazy, bags=ids).predict_proba(bags)
    with dask.config.set(scheduler="threads"):
        assert_array_equal(new(name).fit(*lazy, bags=ids).predict_proba(bags), on_cluster)
    with dask.config.set(scheduler="synchronous"), out_of_core():
        assert_array_equal(new(name).fit(*lazy, bags=ids).predict_proba(bags), on_cluster)


@every_model
def test_bags_of_weight_zero_or_without_a_label_are_never_seen(name):
    bags, y, _ = planted_bags()
    used = np.arange(len(bags)) % 5 > 0
    poisoned = [bag if use else bag + np.inf for bag, use in zip(bags, used, strict=True)]
    expected = new(name).fit([bags[i] for i in np.flatnonzero(used)], y[used]).predict_proba(bags)
    assert_allclose(new(name).fit(poisoned, y, used * 3.0).predict_proba(bags), expected, atol=1e-7)
    with pytest.warns(dfuzzy.DataWarning, match="Skipped 12 of 60 bags"):
        model = new(name).fit(poisoned, np.where(used, y, np.nan))
    assert (model.n_bags_, model.n_skipped_bags_) == (48, 12)
    assert_allclose(model.predict_proba(bags), expected, atol=1e-9)


@every_model
def test_class_weight_multiplies_the_odds(name):
    bags, y, _ = planted_bags()
    plain = new(name).fit(bags, y).decision_function(bags)
    weighted = new(name, class_weight={1: 5}).fit(bags, y).decision_function(bags)
    assert_allclose(weighted - plain, np.log(5))


@every_model
def test_columns_are_matched_by_name(name):
    X, y, ids = mixed_bags()
    model = new(name).fit(X, y, bags=ids)
    assert list(model.feature_names_in_) == list(X.columns)
    whole = X[X.columns[::-1]].assign(part=ids, state=y)
    assert_array_equal(model.predict_proba(whole, bags=ids), model.predict_proba(X, bags=ids))
    strange = X.head(4).assign(a=[1e12, -1e12, np.nan, 0], shift=["?", None, "", "day"])
    assert np.isfinite(model.predict_proba(strange, bags=[1, 2, 3, 3])).all(axis=None)
    with pytest.raises(dfuzzy.InputError, match="lack the column 'shift'"):
        model.predict(X.drop(columns="shift"), bags=ids)


@every_model
def test_saving_and_pickling_keep_the_model(name, tmp_path):
    X, y, ids = mixed_bags()
    with pytest.raises(NotFittedError):
        new(name).predict(X, bags=ids)
    model = new(name).fit(X, y, bags=ids)
    dfuzzy.save(model, tmp_path / "model.dfz")
    for copy in (dfuzzy.load(tmp_path / "model.dfz"), pickle.loads(pickle.dumps(model))):
        assert (copy.get_params(), copy.n_skipped_bags_) == (model.get_params(), 0)
        assert copy.predict_bags(X, bags=ids).equals(model.predict_bags(X, bags=ids))


@every_model
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "change",
    [
        lambda bags: [bag[:1] for bag in bags],
        lambda bags: [np.tile(bags[0], (300, 1)) + 1e-3, *bags[1:]],
        lambda bags: [np.ones_like(bag) for bag in bags],
        lambda bags: [bag[:, :1].astype(np.float32) for bag in bags],
        lambda bags: bags[:2],
    ],
    ids=["single instances", "one huge bag", "all constant", "one column", "two bags"],
)
def test_odd_bags_simply_work(name, change):
    bags, y, _ = planted_bags(20)
    bags = change(bags)
    assert np.isfinite(new(name).fit(bags, y[: len(bags)]).predict_proba(bags)).all()


def test_cross_validation_agrees_in_both_forms_and_with_scikit_learn():
    bags, y, _ = planted_bags(45)
    y[::7] = 1 - y[::7]
    X, labels, ids = long_table(bags, y)
    for metric in ("roc_auc", "neg_log_loss"):
        expected = cross_val_score(new(), bags, y, cv=3, scoring=metric)
        for data, more in [((bags, y), {}), ((X, labels), {"bags": ids})]:
            found = dfuzzy.cross_validate(new(), *data, cv=3, scoring=metric, **more)
            assert_allclose(found["test_score"], expected, atol=1e-9)
