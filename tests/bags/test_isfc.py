from types import SimpleNamespace

import dask
import dask.array as da
import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.decomposition import PCA
from sklearn.svm import SVC

from dfuzzy import InputError, ISFCClassifier, load, save
from dfuzzy.bags import bag_rows, ground, machines, subspaces
from dfuzzy.bags.draws import ByClusters, draw_instances
from dfuzzy.bags.ground import choose_bags, choose_space, hash_instances, lay_ground
from dfuzzy.bags.subspaces import Clustering, class_shares, cluster_subspaces
from dfuzzy.blocks import run
from dfuzzy.clustering.space import Space
from dfuzzy.kernels import svm
from dfuzzy.tables.sample import Sample
from tests.bags.planted import long_table, names, new, planted_bags
from tests.support import Reads, out_of_core


def test_the_dual_solver_agrees_with_libsvm():
    rng = np.random.default_rng(0)
    points, weights = rng.normal(size=(80, 3)), rng.uniform(0.5, 2, 80)
    signs = np.sign(points[:, 0] * points[:, 1] + rng.normal(0, 0.3, 80))
    norms = (points**2).sum(axis=1)
    gram = svm.gaussian(points @ points.T, norms, norms, 0.7)
    assert_allclose(gram, np.exp(-0.7 * cdist(points, points, "sqeuclidean")), atol=1e-12)
    for cost in (0.05, 1.0, 50.0):
        a, b = svm.solve_dual(gram, signs, cost * weights, 1e-7, 10**6)
        peer = SVC(C=cost, gamma=0.7, tol=1e-7).fit(points, signs, weights)
        assert_allclose(gram @ a + b, peer.decision_function(points), atol=1e-4)


def clustered(bags, y, sample_rows=20_000):
    rows = bag_rows(bags, y)
    laid = run(lay_ground(sample_rows, 0), rows)
    space = choose_space(laid.survey, False)
    subspaces = run(
        cluster_subspaces(laid.survey, space, Clustering(40, 0.4, 0.9, 4, 2.0, 60)), rows
    )
    return rows, laid, space, subspaces, run(class_shares(laid, space, subspaces), rows)[1]


@pytest.mark.parametrize("sample_rows", [20_000, 100])
def test_positive_scores_follow_the_formulas(sample_rows):
    bags, y, _ = planted_bags()
    _, _, space, subspaces, shares = clustered(bags, y, sample_rows)
    X, labels, _ = long_table(bags, y)
    points = space.points(X)
    components = PCA(0.9).fit(points).components_
    assert_allclose(np.abs(components @ subspaces.basis), np.eye(len(components)), atol=1e-6)
    assert subspaces.columns.shape == (40, np.ceil(0.4 * len(components)))
    assert np.bincount(subspaces.columns.ravel()).argmax() == 0
    expected = []
    for columns, factor, centres in zip(
        subspaces.columns, subspaces.factors, subspaces.centres, strict=True
    ):
        view = points @ subspaces.basis[:, columns] * factor
        u = 1 / cdist(view, centres, "sqeuclidean")
        u /= u.sum(axis=1, keepdims=True)
        assert_allclose((u**2).T @ view / (u**2).sum(axis=0)[:, None], centres, atol=0.01)
        expected.append(u @ [labels[u.argmax(axis=1) == k].mean() for k in range(4)])
    assert_allclose(subspaces.positive_scores(points, shares), np.mean(expected, axis=0))


def test_draws_follow_the_softmax():
    bags, y, _ = planted_bags(20)
    rows, laid, space, subspaces, shares = clustered(bags, y)
    chosen, odds = run(choose_bags(laid, 1), rows), ByClusters(subspaces, shares, 0.1)
    draws = run(draw_instances(laid.survey, space, chosen, odds, 4000, 4000), rows)
    for bag, place in zip(bags, chosen.places.find(np.arange(20)), strict=True):
        hits = draws[place] == hash_instances(bag)[:, None]
        scores = subspaces.positive_scores(space.points(bag), shares)
        assert_allclose(hits[:, :4000].mean(axis=1), softmax(scores / 0.1), atol=0.03)
        assert_allclose(hits[:, 4000:].mean(axis=1), 1 / len(bag), atol=0.03)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_key_instances_are_the_planted_ones_in_both_forms(n_classes):
    model = ISFCClassifier(random_state=0).fit(*planted_bags(90, 0, n_classes)[:2])
    bags, y, planted = planted_bags(90, 1, n_classes)
    keys, scores = model.key_instances(bags), model.instance_scores(bags)
    assert (keys == planted)[y > 0].mean() > 0.95
    columns = model.predict(bags) if n_classes > 2 else np.zeros(len(y), int)
    own = [s.reshape(len(s), -1)[:, c] for s, c in zip(scores, columns, strict=True)]
    assert_array_equal(keys, [s.argmax() for s in own])
    assert_allclose(model.predict_bags(bags).key_score, [s.max() for s in own])
    X, _, ids = long_table(bags, y, shuffle=True)
    rows = model.key_instances(da.from_array(X, (37, 6)), bags=ids)[names(bags)]
    assert_array_equal(X[rows], [bag[key] for bag, key in zip(bags, keys, strict=True)])


def test_instance_scores_on_dask_are_lazy():
    bags, y, _ = planted_bags()
    model, X = new().fit(bags, y), np.concatenate(bags)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed too early")):
        lazy = model.instance_scores(da.from_array(X, (50, 6)))
    assert_allclose(lazy.compute(), np.concatenate(model.instance_scores(bags)))


@pytest.mark.parametrize("labels", [("musk", "non-musk"), ("sick", "healthy"), (1, 2)])
def test_the_class_that_one_instance_causes_is_found_whatever_its_name(labels):
    bags, y, _ = planted_bags()
    renamed = np.where(y, *labels)
    model, plain = new().fit(bags, renamed), new().fit(bags, y)
    assert model.positive_class_ == labels[0]
    assert_allclose(
        model.predict_bags(bags)[f"probability_{labels[0]}"], plain.predict_proba(bags)[:, 1]
    )
    assert_array_equal(model.decision_function(bags) > 0, model.predict(bags) == max(labels))
    assert new(positive=labels[1]).fit(bags, renamed).positive_class_ == labels[1]


@pytest.mark.parametrize("n_estimators", [1, 4])
def test_the_published_vote(n_estimators):
    bags, y, _ = planted_bags()
    y[::5] = 1 - y[::5]
    model = new(decision="vote", n_estimators=n_estimators, n_background=0, n_redraws=0).fit(
        bags, y
    )
    scores = model.instance_scores(bags)
    assert {*np.concatenate(scores)} <= {*np.linspace(-1, 1, n_estimators + 1)}
    values = np.array([bag.max() for bag in scores])
    assert_allclose(model.decision_function(bags), values, atol=1e-9)
    assert_array_equal(model.predict(bags), values > 0)


def test_scaling_is_chosen_from_the_data():
    rng = np.random.default_rng(0)
    bags, y = rng.exponential(0.1, (60, 6, 40)) * (rng.random((60, 6, 40)) < 0.1), np.arange(60) % 2
    bags[1::2, 0, 0] = 1
    loud = bags * np.where(np.arange(40), 1000, 1)
    for data, scale in [(bags, False), (loud, True)]:
        assert_array_equal(
            new().fit(data, y).predict_proba(data),
            new(scale=scale).fit(data, y).predict_proba(data),
        )


def test_many_bags_bound_the_training_sets_and_keep_the_odds(monkeypatch):
    monkeypatch.setattr(ground, "MOST_TRAINING_BAGS", 100)
    monkeypatch.setattr(machines, "MOST_EXACT_POINTS", 100)
    monkeypatch.setattr(machines, "N_LANDMARKS", 50)
    sizes, solve = [], svm.solve_dual
    monkeypatch.setattr(svm, "solve_dual", lambda g, *rest: sizes.append(len(g)) or solve(g, *rest))
    rng = np.random.default_rng(0)
    bags, y = rng.normal(size=(3000, 4, 4)), np.arange(3000) % 10 == 0
    bags[y, 2, :2] += 2
    model = new(max_instances=120).fit(bags, y)
    assert 80 < max(sizes) <= 120
    assert len(model.model_.detectors[0].machines.points) <= 50
    assert model.predict_proba(bags)[:, 1].mean() == pytest.approx(0.1, abs=0.03)
    assert (model.key_instances(bags)[y] == 2).mean() > 0.85


@pytest.mark.parametrize(("n_subspaces", "n_estimators", "n_classes"), [(2, 2, 2), (20, 12, 3)])
def test_the_number_of_passes_is_bounded(n_subspaces, n_estimators, n_classes):
    X, y, ids = long_table(*planted_bags(n_classes=n_classes)[:2])
    reads, model = Reads(X), new(n_subspaces=n_subspaces, n_estimators=n_estimators)
    with out_of_core():
        model.fit(reads.array, y, bags=ids)
        n_passes = reads.count
        model.predict_bags(reads.array, bags=ids)
    assert n_passes <= model.max_iter + 2 * model.n_redraws + 8
    assert reads.count == n_passes + 1


def test_members_may_see_fewer_bags_than_there_are_landmarks():
    rng = np.random.default_rng(0)
    bags, y = rng.normal(size=(3000, 1, 2)), np.arange(3000) % 2
    bags[y == 1] += 4
    assert new("simple-mi", max_instances=20).fit(bags, y).score(bags, y) > 0.95


def test_a_table_too_wide_for_its_covariance_is_refused(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=2**27))
    with pytest.raises(InputError, match="covariance of 2,100 columns"):
        new("rsis", scale=False).fit(np.arange(4200.0).reshape(2, 1, -1), [0, 1])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_combined_decision_averages_with_simple_mi(n_classes, tmp_path):
    bags, y, _ = planted_bags(n_classes=n_classes)
    alone, rival = new().fit(bags, y), new("simple-mi").fit(bags, y)
    save(new(decision="combined").fit(bags, y), tmp_path / "model.dfz")
    model = load(tmp_path / "model.dfz")
    expected = (alone.decision_function(bags) + rival.decision_function(bags)) / 2
    assert_allclose(model.decision_function(bags), expected)
    assert_array_equal(model.instance_scores(bags)[1], alone.instance_scores(bags)[1])
    agree = model.predict(bags) == alone.predict(bags)
    assert_array_equal(model.key_instances(bags)[agree], alone.key_instances(bags)[agree])


def test_few_wide_rows_give_the_axes_of_their_covariance():
    rng = np.random.default_rng(0)
    points, weight = rng.normal(size=(12, 30)), rng.uniform(1, 3, 12)
    sample = Sample(points, np.zeros(12, int), weight, np.ones(12), True)
    axes, variances = subspaces._axes_of_few_rows(sample, Space(np.zeros(30), np.ones(30)), 0.9)
    expected = subspaces._find_axes(subspaces._moments_of(points, weight), 0.9)
    assert_allclose(np.abs(axes), np.abs(expected[0]), atol=1e-10)
    assert_allclose(variances, expected[1])
