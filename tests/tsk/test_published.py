import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.base import clone
from sklearn.linear_model import ElasticNet
from sklearn.preprocessing import minmax_scale

import dfuzzy
from dfuzzy.blocks import Together, run
from dfuzzy.tables.labels import as_rows
from dfuzzy.tsk.published import training
from tests.rules.layered_reference import evaluate_published
from tests.support import Reads, awkward_forms, mixed_table, out_of_core
from tests.tsk.hard_cases import HARD_CASES


def new(n_layers="auto", **parameters):
    return dfuzzy.IDTSKClassifier(n_layers, algorithm="published", random_state=0, **parameters)


def uneven_classes(n_classes, n_rows=400):
    """Rows, their classes, and the paper's label code of each class."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 4))
    score = X[:, 0] - X[:, 1] + X[:, 2] * X[:, 3]
    codes = np.array([-1.0, 1.0] if n_classes == 2 else [1.0, 2.0, 3.0])
    return X, np.digitize(score, [0.8, 2.0][: n_classes - 1]), codes


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_linear_stage_is_a_class_weighted_elastic_net(n_classes):
    X, y, codes = uneven_classes(n_classes)
    model = new(0, l1=0.05, l2=0.01).fit(X, y)
    # scikit-learn divides the loss by the sum of the weights, which is n_classes × n.
    peer = ElasticNet(
        0.06 / n_classes, l1_ratio=5 / 6, fit_intercept=False, tol=1e-12, max_iter=10**5
    )
    peer.fit(minmax_scale(X), codes[y], sample_weight=len(y) / np.bincount(y)[y])
    assert_allclose(model.model_.weights, peer.coef_, atol=1e-7)
    nearest = np.abs(peer.predict(minmax_scale(X))[:, None] - codes).argmin(axis=1)
    assert_array_equal(model.predict(X), nearest)
    assert len(model.rules()) == 0


@pytest.mark.parametrize("n_classes", [2, 3])
def test_layers_and_decision_follow_the_papers_algorithms(n_classes):
    X, y, codes = uneven_classes(n_classes)
    model = new(3, n_rules=7, C=2.0).fit(X, y)
    unit = minmax_scale(X)
    linear = unit @ model.model_.weights
    wrong = np.abs(linear[:, None] - codes).argmin(axis=1) != y
    weight = wrong.sum() / np.bincount(y[wrong])[y[wrong]]
    inputs, candidates = unit, [linear]
    for layer in model.model_.layers:
        centres, variances = layer.antecedents.centres, layer.antecedents.variances
        assert set(centres.ravel()) == {0, 0.25, 0.5, 0.75, 1}
        firing = softmax(-0.5 * ((inputs[:, None] - centres) ** 2 / variances).sum(axis=2), axis=1)
        weighted = firing[wrong].T * weight
        residual = (codes[y] - linear)[wrong]
        consequents = np.linalg.solve(np.eye(7) / 4 + weighted @ firing[wrong], weighted @ residual)
        assert_allclose(layer.consequents, consequents, atol=1e-8)
        output = firing @ consequents
        candidates.append(linear + output)
        scaled = (output - output[wrong].min()) / np.ptp(output[wrong])
        inputs = np.column_stack([unit, scaled.clip(0, 1)])
    distances = np.abs(np.array(candidates)[:, :, None] - codes).min(axis=0)
    assert len(candidates) == 4
    assert_array_equal(model.predict(X), distances.argmin(axis=1))


def test_a_deeper_fit_contains_the_shallower_and_shares_their_work(monkeypatch):
    X, y, _ = uneven_classes(3)
    models = [new(n_layers, n_rules=6) for n_layers in range(4)]
    alone = [clone(model).fit(X, y) for model in models]
    solves, decompose = [], training.decompose
    monkeypatch.setattr(training, "decompose", lambda m: solves.append(1) or decompose(m))
    run(iter(Together(model.plan_fit() for model in models)), as_rows(X, y, None))
    assert len(solves) == 3
    for model, expected in zip(models, alone, strict=True):
        assert_array_equal(model.predict_proba(X), expected.predict_proba(X))
        for layer, deepest in zip(expected.model_.layers, alone[-1].model_.layers, strict=False):
            assert_array_equal(layer.consequents, deepest.consequents)


@pytest.mark.parametrize(("n_layers", "n_reads"), [(0, 2), (1, 4), (3, 6)])
def test_reads(n_layers, n_reads):
    X, y, _ = uneven_classes(2)
    reads = Reads(X)
    with out_of_core():
        new(n_layers).fit(reads.array, da.from_array(y, 150))
    assert reads.count == n_reads


def test_any_chunking_gives_the_answer_from_memory():
    X, y, _ = uneven_classes(3)
    expected = new().fit(X, y).predict_proba(X)
    for form, lazy in awkward_forms(X, y).items():
        with out_of_core():
            assert_allclose(new().fit(*lazy).predict_proba(X), expected, atol=1e-6, err_msg=form)


def test_whole_weights_equal_repeated_rows():
    X, y, _ = uneven_classes(3)
    repeats = np.arange(len(y)) % 3
    expected = new().fit(X.repeat(repeats, axis=0), y.repeat(repeats)).predict_proba(X)
    assert_allclose(new().fit(X, y, repeats).predict_proba(X), expected, atol=1e-6)


def test_max_rules_ends_the_stack():
    model = new(5, n_rules=4, max_rules=10).fit(*uneven_classes(2)[:2])
    assert [len(layer.consequents) for layer in model.model_.layers] == [4, 4, 2]


@pytest.mark.parametrize("parameters", [{"n_layers": 0}, {"n_layers": 3}, {"l1": 100.0}])
def test_the_json_and_the_saved_file_are_the_model(parameters, tmp_path):
    X, y = mixed_table()
    model = new(**parameters).fit(X, y)
    strange = X.head(3).assign(age=[1e300, -1e300, np.nan], town=["?", None, "Aba"], constant=7)
    X = pd.concat([X, strange], ignore_index=True)
    expected = model.predict_proba(X)
    assert_allclose(evaluate_published(model.rules().to_json(), X), expected, atol=1e-9)
    assert "is nearest to any of these" in str(model.rules())
    dfuzzy.save(model, tmp_path / "model.dfz")
    assert_array_equal(dfuzzy.load(tmp_path / "model.dfz").predict_proba(X), expected)


@pytest.mark.parametrize("name", HARD_CASES)
def test_hard_data_give_finite_answers(name):
    X, y, _ = HARD_CASES[name]()
    model = new().fit(X, y)
    assert_allclose(model.predict_proba(np.vstack([X, np.full(X.shape[1], 1e300)])).sum(axis=1), 1)
    assert "Linear stage" in str(model.rules())
