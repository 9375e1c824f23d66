"""One contract for every estimator in the registry."""

import copy
import pickle
import re
from functools import cache

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

import dfuzzy
from dfuzzy.storage import MODELS, estimator_class
from tests.bags import planted
from tests.support import awkward_forms, mixed_table, out_of_core

# Learners on bags take other input: tests/bags asks of them what `every_model` asks here.
ROW_MODELS = [name for name in MODELS if name not in planted.BAG_MODELS]
every_model = pytest.mark.parametrize("name", ROW_MODELS)
also_bag_learners = pytest.mark.parametrize("name", MODELS)

EXPECTED_FAILURES = {}
# scikit-learn's checks fit each model about a hundred times, so they get small ones.
FOR_CHECKS = {
    "fcm": {"n_clusters": 3},
    "fndt": {"max_epochs": 20},
    "hierarchical": {"n_layers": 2, "n_rules": 4},
    "idtsk": {"n_layers": 1, "max_rules": 3},
}

# Other words for an idea that already has a name.
SYNONYMS = {
    "random_state": "seed|rng",
    "n_clusters": "k|n_cent(re|er)s|n_components",
    "n_rules": "(num_)?rules",
    "n_layers": "layers|n_stages",
    "max_depth": "depth",
    "max_iter": "n_iter|(max_)?iterations",
    "tol": "tolerance|eps(ilon)?",
    "m": "fuzzifier|fuzziness",
    "C": "cost|ridge|regulari[sz]ation",
    "class_weight": "class_weights|balanced?",
    "scale": "(standardi|normali)[sz]e",
}
# A value that every model with the parameter takes, and one that none does.
SHARED_VALUES = {
    "random_state": (np.random.RandomState(0), -1),
    "class_weight": ("balanced", "even"),
    "C": ("auto", 0),
    "m": ("auto", 1),
    "width": ("auto", 0),
    "gamma": ("auto", 0),
    "scale": (True, "yes"),
    "n_layers": ("auto", -1),
    "n_rules": (5, 0),
    "n_clusters": (5, 0),
    "max_depth": (None, 0),
    "max_iter": (3, -1),
}


def new(name, **parameters):
    if name in planted.BAG_MODELS:
        return planted.new(name, **parameters)
    return estimator_class(name)(**{"random_state": 0} | parameters)


@cache
def fitted(name):
    """On `data_for(name)`. Tests share it, so they must leave it as it is."""
    return new(name).fit(*data_for(name))


def data_for(name, n_rows=400, seed=0):
    if name in planted.BAG_MODELS:
        return planted.planted_bags()[:2]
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


@parametrize_with_checks(
    [new(name, **FOR_CHECKS.get(name, {})) for name in ROW_MODELS],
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
    model, expected = new(name).fit(lazy_X, lazy_y), fitted(name)
    assert_allclose(outputs(model, lazy_X).compute(), outputs(expected, X), atol=1e-5)
    assert model.score(lazy_X, lazy_y) == pytest.approx(expected.score(X, y), rel=1e-5)
    assert list(model.feature_names_in_) == list(X.columns)
    assert model.training_.target_name == (None if name == "fcm" else "risk")


@every_model
def test_weights_in_their_own_chunks_give_the_answer_from_memory(name):
    X, y = numeric_data(name, 120)
    weight = np.random.default_rng(0).uniform(0.2, 3, len(X)) * (np.arange(len(X)) >= 9)
    lazy = [da.from_array(X, ((1, 1, 7, 111), -1)), da.from_array(y, 50), da.from_array(weight, 70)]
    expected = new(name).fit(X, y, weight)
    with out_of_core():
        model = new(name).fit(*lazy)
        assert model.score(*lazy) == pytest.approx(expected.score(X, y, weight), rel=1e-5)
    assert_allclose(outputs(model, X), outputs(expected, X), atol=1e-5)
    assert model.training_.target_name is None and not hasattr(model, "feature_names_in_")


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
    model, (X, _) = fitted(name), data_for(name)
    for rows in dd.from_pandas(X, 3), da.from_array(X.to_numpy(), (150, 2)):
        with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed too early")):
            predicted, found = model.predict(rows), outputs(model, rows)
        assert predicted.compute().tolist() == pytest.approx(model.predict(X).tolist(), abs=1e-12)
        assert_allclose(found.compute(), outputs(model, X), atol=1e-12)


@every_model
def test_rows_of_weight_zero_are_never_seen(name):
    X, y = data_for(name)
    used = np.arange(len(X)) % 4 > 0
    poison = 1e18 if name == "fcm" else np.inf  # labels_ covers every row, so it must be finite
    poisoned = X.assign(age=X.age.where(used, poison), town=X.town.where(used, "Nowhere"))
    model = new(name).fit(poisoned, y, sample_weight=used * 1.0)
    assert_allclose(outputs(model, X), outputs(new(name).fit(X[used], y[used]), X), atol=1e-6)


@every_model
def test_whole_weights_equal_repeated_rows_in_any_order(name):
    X, y = data_for(name, 200)
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 4, len(X))
    rows = rng.permutation(np.arange(len(X)).repeat(counts))
    expected = outputs(new(name).fit(X.iloc[rows], y.iloc[rows]), X)
    assert_allclose(outputs(new(name).fit(X, y, sample_weight=counts), X), expected, atol=1e-6)


@pytest.mark.parametrize("name", [name for name in ROW_MODELS if is_classifier(new(name))])
def test_a_class_weight_favours_its_class(name):
    X, y = data_for(name, 200)
    plain, favouring = (new(name, class_weight=w).fit(X, y) for w in (None, {"high": 8}))
    rows, high = data_for(name, seed=1)[0], list(plain.classes_).index("high")
    assert outputs(favouring, rows)[:, high].mean() > outputs(plain, rows)[:, high].mean()
    with pytest.raises(dfuzzy.InputError, match="'hihg', which is not one of the classes"):
        new(name, class_weight={"hihg": 8}).fit(X, y)


@every_model
def test_a_second_fit_forgets_the_first(name):
    X, y = numeric_data(name, 200)
    used = copy.deepcopy(fitted(name)).fit(X, y)
    assert_array_equal(outputs(used, X), outputs(new(name).fit(X, y), X))
    assert used.n_features_in_ == 4 and not hasattr(used, "feature_names_in_")


@also_bag_learners
def test_the_recorded_seed_repeats_a_fit(name):
    X, y = data_for(name, 200)
    first = new(name, random_state=np.random.RandomState(1)).fit(X, y)
    again = clone(first).set_params(random_state=first.training_.seed)
    global_state = pickle.dumps(np.random.get_state())
    assert_array_equal(outputs(again.fit(X, y), X), outputs(first, X))
    assert pickle.dumps(np.random.get_state()) == global_state


@also_bag_learners
def test_one_idea_has_one_parameter(name):
    model = estimator_class(name)()
    parameters = model.get_params()
    assert parameters["random_state"] is None
    if name == "idtsk":
        model.set_params(algorithm="published")  # the one that uses all of its parameters
    assert ("class_weight" in parameters) == is_classifier(model)
    for usual, others in SYNONYMS.items():
        assert not [p for p in parameters if re.fullmatch(others, p)], f"call it {usual}"
    for parameter in SHARED_VALUES.keys() & parameters.keys():
        clone(model).set_params(**{parameter: SHARED_VALUES[parameter][0]}).check_parameters()
        with pytest.raises(dfuzzy.InputError, match=parameter):
            clone(model).set_params(**{parameter: SHARED_VALUES[parameter][1]}).check_parameters()


@also_bag_learners
def test_every_parameter_is_checked(name):
    for parameter in new(name).get_params():
        with pytest.raises(dfuzzy.InputError, match=parameter):
            new(name, **{parameter: object()}).check_parameters()


@also_bag_learners
def test_one_row_or_bag_gets_its_answer_among_many(name):
    model, (X, _) = fitted(name), data_for(name)
    alone = np.concatenate([outputs(model, X[i : i + 1]) for i in range(30)])
    assert_allclose(alone, outputs(model, X)[:30], atol=1e-9)


@every_model
def test_the_layout_of_an_array_does_not_matter(name):
    X, y = numeric_data(name, 200)
    single = np.asfortranarray(X, np.float32)
    double = np.ascontiguousarray(single, np.float64)
    found = outputs(new(name).fit(single, y), single)
    assert_allclose(found, outputs(new(name).fit(double, y), double), atol=1e-5)


@every_model
def test_columns_are_matched_by_name(name):
    model, (X, _) = fitted(name), data_for(name)
    assert list(model.feature_names_in_) == list(X.columns)
    shuffled = X[X.columns[::-1]].assign(note="unused")
    assert_array_equal(outputs(model, shuffled), outputs(model, X))
    with pytest.raises(dfuzzy.InputError, match=r"'glucose'.*Did you mean 'Glucos'"):
        model.predict(X.rename(columns={"glucose": "Glucos"}))


@every_model
def test_strange_rows_get_finite_answers(name):
    X, _ = data_for(name)
    strange = X.head(4).assign(age=[1e12, -1e12, np.nan, 0], town=["?", None, "", "Aba"])
    found = outputs(fitted(name), strange)
    assert np.isfinite(found).all()
    if found.ndim == 2:
        assert_allclose(found.sum(axis=1), 1)


@also_bag_learners
def test_saving_and_pickling_keep_the_model(name, tmp_path):
    model, (X, _) = fitted(name), data_for(name)
    dfuzzy.save(model, tmp_path / "model.dfz")
    for twin in (dfuzzy.load(tmp_path / "model.dfz"), pickle.loads(pickle.dumps(model))):
        assert twin.get_params() == model.get_params()
        assert_array_equal(outputs(twin, X), outputs(model, X))
        assert twin.predict(X).tolist() == model.predict(X).tolist()
        if name in ROW_MODELS:
            assert list(twin.feature_names_in_) == list(X.columns)
        if name in ROW_MODELS and hasattr(model, "rules"):
            assert twin.rules().to_json() == model.rules().to_json()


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


@pytest.mark.parametrize("name", ["idtsk", "tsk", "hierarchical", "tree", "fndt"])
@pytest.mark.parametrize(
    ("size", "positives"), [(4, [3, 1] + [2] * 8), (20, [11, 9]), (100, [52, 48])]
)
def test_a_weak_signal_is_never_reversed(name, size, positives):
    """Holding a row out moves its group's share against its label, which must not be learnt."""
    X = pd.DataFrame({"group": np.repeat([f"g{k}" for k in range(len(positives))], size)})
    y = np.concatenate([np.arange(size) < n for n in positives])
    chances = estimator_class(name)(random_state=0).fit(X, y).predict_proba(X)[:, 1]
    assert chances[0] >= chances[size] - 1e-9
