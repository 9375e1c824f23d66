"""FNDT's leaves."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import entropy
from sklearn.datasets import make_moons

import dfuzzy
from dfuzzy import FNDTClassifier, FuzzyTreeClassifier
from dfuzzy.trees import fndt, networks
from dfuzzy.trees.frequencies import Frequencies
from dfuzzy.trees.networks import Network, held_out_shares
from tests.support import mixed_table


def test_networks_learn_what_the_small_tree_cannot():
    X, y = make_moons(1200, noise=0.15, random_state=0)
    model = FNDTClassifier(1, random_state=0).fit(X[:600], y[:600])
    assert model.n_leaves_ == 2
    assert model.score(X[600:], y[600:]) > 0.97
    assert FuzzyTreeClassifier(1).fit(X[:600], y[:600]).score(X[600:], y[600:]) < 0.85


def test_leaves_are_mixed_by_the_grades_of_their_printed_conditions():
    X, y = make_moons(400, noise=0.3, random_state=0)
    X = pd.DataFrame(X, columns=["a", "b"])
    model = FNDTClassifier(2, random_state=0).fit(X, y)
    inputs, expected = model.model_.encoder.encode(X.to_numpy()), 0
    for rule in model.rules():
        assert rule.effect is None
        assert rule.note.startswith("a network decides")
        grades = np.prod([c.term.membership(X[c.column].to_numpy()) for c in rule.conditions], 0)
        net = model.model_.leaves[int(rule.id[1:]) - 1]
        odds = np.exp(np.maximum(inputs @ net.hidden, 0) @ net.output + net.bias)
        expected += grades[:, None] * odds / odds.sum(axis=1, keepdims=True)
    assert ((grades > 0) & (grades < 1)).any()
    assert_allclose(model.predict_proba(X), expected, atol=1e-9)


def test_a_small_leaf_uses_entropy_weighted_frequencies():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=41), "kind": rng.choice([*"abc"], 41)})
    y = ((X.x > 0.2) | (X.kind == "a")).to_numpy() * 1
    model = FNDTClassifier(penalty=10, min_network_rows=50).fit(X, y)
    low, middle, high = np.sort(X.x)[[4, 20, 36]]
    number = np.column_stack([np.interp(X.x, [low, middle, high], peak) for peak in np.eye(3)])
    sums = 0
    for grades in (number, pd.get_dummies(X.kind).to_numpy(float)):
        masses = grades.T @ np.eye(2)[y] + np.bincount(y) / len(y)
        shares = masses / masses.sum(axis=1, keepdims=True)
        weight = 1 - grades @ entropy(shares, base=2, axis=1)
        sums += weight[:, None] * (grades @ shares)
    assert_allclose(model.predict_proba(X), sums / sums.sum(axis=1, keepdims=True), atol=1e-6)
    assert "weighted frequencies decide" in str(model.rules())


def test_both_kinds_of_leaf_are_saved(tmp_path):
    X, y = mixed_table()
    model = FNDTClassifier(min_network_rows=40, random_state=0).fit(X, y)
    assert {type(leaf) for leaf in model.model_.leaves} == {Network, Frequencies}
    dfuzzy.save(model, tmp_path / "model.dfz")
    assert_array_equal(dfuzzy.load(tmp_path / "model.dfz").predict_proba(X), model.predict_proba(X))
    one_by_one = np.vstack([model.predict_proba(X[i : i + 1]) for i in range(30)])
    assert_allclose(one_by_one, model.predict_proba(X[:30]), atol=1e-12)


def test_networks_read_the_columns_that_matter():
    X = np.random.default_rng(0).normal(size=(500, 40))
    model = FNDTClassifier(1, max_features=2, random_state=0).fit(X, X[:, 7] + X[:, 31] > 0)
    assert set(model.model_.encoder.sources[:-1]) == {7, 31}


def test_training_stops_early_on_noise(monkeypatch):
    rng = np.random.default_rng(0)
    X, epochs, train_epoch = rng.normal(size=(3500, 5)), [], networks.train_epoch
    monkeypatch.setattr(networks, "train_epoch", lambda *a: epochs.append(1) or train_epoch(*a))
    model = FNDTClassifier(random_state=0).fit(X, rng.integers(2, size=len(X)))
    assert 0 < len(epochs) < 15
    assert np.abs(model.predict_proba(X) - 0.5).mean() < 0.05


def test_the_sample_is_bounded_and_keeps_a_rare_class(monkeypatch):
    X = np.random.default_rng(0).normal(size=(30_000, 3))
    y = np.where(X[:, 2] > 3, 2, X[:, 0] + X[:, 1] > 0)
    samples, train = [], fndt._train
    monkeypatch.setattr(fndt, "_SAMPLE_ROWS", (1000, 2000))
    monkeypatch.setattr(fndt, "_train", lambda *a: samples.append(a[1].sample) or train(*a))
    model = FNDTClassifier(2, random_state=0).fit(X, y)
    assert len(samples[0]) < 2500
    assert_allclose(np.bincount(samples[0].y, samples[0].weight), np.bincount(y), rtol=0.1)
    assert (samples[0].y == 2).sum() == (y == 2).sum()
    assert model.score(X, y) > 0.97


def test_each_observation_is_held_out_from_one_member():
    held = held_out_shares(np.array([1, 0, 0, 1]), np.array([1.0, 10, 1, 3]), 5)
    assert_allclose(held.sum(axis=0), 1)
    assert_allclose(held[:, 1], 0.2)
