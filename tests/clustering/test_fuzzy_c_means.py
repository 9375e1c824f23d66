import pickle

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from skfuzzy.cluster import cmeans
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import adjusted_rand_score

from dfuzzy import FuzzyCMeans, InputError
from tests.support import Reads, out_of_core


def blobs(n_rows=1500):
    return make_blobs(n_rows, 3, centers=4, cluster_std=1.5, random_state=1)[0]


def in_order(centres):
    return centres[np.argsort(centres[:, 0])]


@pytest.mark.parametrize("offset", [0, 1e7])
@pytest.mark.parametrize("m", [2.0, 1.5, 2.7])
@pytest.mark.parametrize("n_rows", [1500, 30_000])
def test_centres_equal_scikit_fuzzys_fixed_point(n_rows, m, offset):
    X = blobs(n_rows)
    expected, *_, objectives, _, _ = cmeans(X.T, 4, m, error=1e-7, maxiter=1000, seed=0)
    model = FuzzyCMeans(4, m=m, random_state=0).fit(X + offset)
    assert_allclose(in_order(model.cluster_centers_) - offset, in_order(expected), atol=1e-4)
    assert model.objective_ == pytest.approx(objectives[-1], rel=1e-6)


def test_float32_far_from_the_origin_gives_the_float64_centres():
    X = (blobs() + 1e5).astype(np.float32)
    single, double = (FuzzyCMeans(4, random_state=0).fit(x) for x in (X, X.astype(float)))
    assert_allclose(single.cluster_centers_, double.cluster_centers_, atol=1e-3, rtol=0)
    assert single.predict_proba(X).dtype == np.float32


def test_the_default_keeps_centres_apart_in_many_dimensions():
    X, y = load_digits(return_X_y=True)
    model = FuzzyCMeans(10, random_state=0).fit(X)
    assert model.m_ < 2
    assert pdist(model.cluster_centers_).min() > 10
    assert adjusted_rand_score(y, model.labels_) > 0.6


def test_the_default_notices_centres_that_merge_slowly():
    X = make_blobs(600, 30, centers=4, cluster_std=7, random_state=3)[0]
    for half in X[:300], X[300:]:
        assert pdist(FuzzyCMeans(5, random_state=0).fit(half).cluster_centers_).min() > 1


def test_the_default_is_two_where_that_works():
    assert FuzzyCMeans(4, random_state=0).fit(blobs()).m_ == 2


def test_weights_equal_repeats():
    X, repeats = blobs(200), np.random.default_rng(0).integers(4, size=200)
    weighted = FuzzyCMeans(4, random_state=0).fit(X, sample_weight=repeats)
    repeated = FuzzyCMeans(4, random_state=0).fit(X.repeat(repeats, axis=0))
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, atol=1e-8)


def test_scaling_makes_units_irrelevant():
    X = blobs()
    fits = [FuzzyCMeans(4, scale=True, random_state=0).fit(x) for x in (X, X * [1, 1e3, 1e-3])]
    assert adjusted_rand_score(fits[0].labels_, fits[1].labels_) == 1


def test_each_iteration_is_one_read_after_the_first():
    X = blobs()
    reads = Reads(X)
    with out_of_core():
        model = FuzzyCMeans(4, m=2, init=X[:4], max_iter=3, tol=0).fit(reads.array)
    assert (model.n_iter_, reads.count) == (3, 4)


def test_lazy_labels_stay_out_of_pickles():
    X = blobs()
    model = FuzzyCMeans(4, random_state=0).fit(da.from_array(X, 400))
    assert_array_equal(model.labels_.compute(), model.predict_proba(X).argmax(axis=1))
    assert not hasattr(pickle.loads(pickle.dumps(model)), "labels_")


@pytest.mark.parametrize("init", ["k-means++", np.arange(4.0).reshape(4, 1)])
def test_more_clusters_than_distinct_rows_are_refused(init):
    with pytest.raises(InputError, match="more than the 3 distinct rows"):
        FuzzyCMeans(4, init=init).fit(np.arange(300.0).reshape(-1, 1) % 3)


def test_a_few_rare_rows_among_many_repeats_are_enough_distinct_rows():
    X = np.zeros((200_000, 1))
    X[[5, 70_000, 150_000], 0] = [10, 20, 30]
    model = FuzzyCMeans(4, random_state=0).fit(X)
    assert_allclose(np.sort(model.cluster_centers_.ravel()), [0, 10, 20, 30], atol=1e-3)
