import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics import recall_score

from dfuzzy import DataWarning, InputError, TSKClassifier, TSKRegressor
from tests.support import Reads, mixed_table, out_of_core


@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize("n_rows", [20, 300, 9000])
def test_consequents_solve_the_textbook_ridge_problem(order, n_rows):
    X, y = make_friedman1(n_rows, 5, noise=1, random_state=0)
    weight = np.random.default_rng(0).uniform(0.5, 2, n_rows)
    model = TSKRegressor(4, order=order, C=3.0, width=1.0, random_state=0).fit(X, y, weight)
    design = model.model_.design
    inputs, (centres, variances) = (
        design.encoder.encode(X),
        (design.antecedents.centres, design.antecedents.variances),
    )
    firing = softmax(-((inputs[:, None] - centres) ** 2 / (2 * variances)).sum(axis=2), axis=1)
    terms = np.c_[np.ones(n_rows), inputs][:, : 1 + 5 * order]
    phi = (firing[:, :, None] * terms[:, None]).reshape(n_rows, -1)
    gram = np.eye(phi.shape[1]) / (2 * 3.0) + phi.T @ (phi * weight[:, None])
    mean = np.average(y, weights=weight)
    expected = mean + phi @ np.linalg.solve(gram, phi.T @ (weight * (y - mean)))
    assert_allclose(model.predict(X), expected, atol=1e-6 if n_rows < 8000 else 5e-3)


def test_probabilities_are_calibrated_on_new_rows():
    X, y = make_classification(8000, 6, weights=[0.8], flip_y=0.1, random_state=0)
    chances = TSKClassifier(random_state=0).fit(X[:4000], y[:4000]).predict_proba(X[4000:])[:, 1]
    for part in np.array_split(np.argsort(chances), 5):
        assert chances[part].mean() == pytest.approx(y[4000:][part].mean(), abs=0.05)


def test_balanced_class_weights_find_more_of_a_rare_class():
    X, y = make_classification(2000, 6, weights=[0.95], class_sep=0.2, random_state=0)
    plain, balanced = (
        recall_score(y, TSKClassifier(order=0, class_weight=w, random_state=0).fit(X, y).predict(X))
        for w in (None, "balanced")
    )
    assert balanced > plain + 0.2


def test_large_data_are_read_at_most_four_times():
    X, y = make_classification(30_000, 5, random_state=0)
    reads = Reads(X)
    with out_of_core():
        model = TSKClassifier(4, random_state=0).fit(reads.array, y)
    assert reads.count <= 4
    in_memory = TSKClassifier(4, random_state=0).fit(X, y)
    assert_allclose(model.predict_proba(X), in_memory.predict_proba(X), atol=1e-5)


def test_an_outlier_changes_little():
    X, y = mixed_table()
    spoilt = X.assign(age=X.age.where(X.index != 3, 1e15))
    clean, found = (TSKClassifier(random_state=0).fit(x, y).score(X, y) for x in (X, spoilt))
    assert found == pytest.approx(clean, abs=0.03)


def test_many_categories_take_a_bounded_width_and_an_id_is_pointed_out():
    rng = np.random.default_rng(0)
    shops = rng.zipf(1.1, 60_000) % 50_000
    X = pd.DataFrame({"shop": shops.astype(str), "row_id": np.arange(60_000)})
    with pytest.warns(DataWarning, match="'row_id' looks like an id"):
        model = TSKClassifier(3, random_state=0).fit(X, shops == 1)
    assert len(model.rules().inputs) <= 33
    assert model.score(X, shops == 1) > 0.99


def test_rules_use_real_names_and_units():
    X = pd.DataFrame({"pressure": np.r_[np.linspace(990, 1000, 50), np.linspace(1030, 1040, 50)]})
    y = np.repeat(["rain", "sun"], 50)
    text = str(TSKClassifier(2, order=0, random_state=0).fit(X, y).rules())
    assert "IF pressure is low (about 995" in text
    assert "(about 1035" in text.split("THEN sun")[0].splitlines()[-1]


def test_a_gram_matrix_that_cannot_fit_is_refused():
    X, y = make_classification(9000, 200, random_state=0)
    with pytest.raises(InputError, match=r"Gram matrix of 5,000 rules.*Use fewer rules"):
        TSKClassifier(5000).fit(X, y)
