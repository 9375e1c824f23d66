"""Fuzzy c-means and TSK systems beside their peers.

python pipelines/benchmarks/engine.py DATA_FOLDER [SECTION ...]

The peers are scikit-fuzzy, scikit-pytsk and, if it is installed, fuzzy-c-means.
"""

import argparse
import subprocess
import sys
import time
from importlib.util import find_spec

import numpy as np
import pandas as pd
from harness import (
    OTHER_SETS,
    REFERENCE_SETS,
    best_time,
    cross_validated,
    measure_on_cluster,
    read_set,
    show,
    small_cluster,
    synthetic_rows,
    synthetic_store,
)
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_sample_image, make_blobs
from sklearn.metrics import adjusted_rand_score

from dfuzzy import FuzzyCMeans, TSKClassifier, TSKRegressor
from dfuzzy.blocks import reporting

SHAPES = [
    (100_000, 3, 4),
    (524_288, 4, 8),
    (300_000, 3, 32),
    (524_288, 16, 16),
    (100_000, 50, 10),
    (131_072, 128, 4),
    (131_072, 128, 32),
]


def per_iteration(fit, extra):
    """Milliseconds for one more iteration, which leaves out checks and seeding."""
    fit(2)
    return 1000 * (best_time(lambda: fit(2 + extra), 2) - best_time(lambda: fit(2), 2)) / extra


def iteration_times(X, k):
    def k_means(n):
        assert KMeans(k, init=X[:k], max_iter=n, tol=0).fit(X).n_iter_ == n

    times = {
        "dfuzzy": per_iteration(
            lambda n: FuzzyCMeans(k, m=2, init=X[:k], max_iter=n, tol=0).fit(X), 30
        ),
        "KMeans": per_iteration(k_means, 30),
    }
    if find_spec("skfuzzy"):
        from skfuzzy.cluster import cmeans

        times["scikit-fuzzy"] = per_iteration(lambda n: cmeans(X.T, k, 2, 0, n, seed=0), 1)
    if find_spec("fcmeans"):
        from fcmeans import FCM

        times["fuzzy-c-means"] = per_iteration(
            lambda n: FCM(n_clusters=k, max_iter=n, error=1e-9, random_state=0).fit(X), 2
        )
    return times


def fcm_pass(options):
    rng, results = np.random.default_rng(0), []
    for n_rows, n_features, k in SHAPES:
        shape = {"rows": n_rows, "features": n_features, "clusters": k}
        results.append(shape | iteration_times(rng.normal(size=(n_rows, n_features)), k))
    show("One FCM pass at m = 2, float64, milliseconds", results)


def photograph(options):
    from skfuzzy.cluster import cmeans

    def objective(X, centres):
        return (1 / (1 / np.maximum(cdist(X, centres, "sqeuclidean"), 1e-300)).sum(axis=1)).sum()

    results = []
    for name, k in (("china.jpg", 5), ("china.jpg", 8), ("flower.jpg", 8)):
        X = load_sample_image(name).reshape(-1, 3).astype(float)
        model = FuzzyCMeans(k, m=2, random_state=0)
        ours, start = best_time(lambda: model.fit(X), 5), time.perf_counter()  # noqa: B023
        centres, *_, n_iter, _ = cmeans(X.T, k, 2, error=0.005, maxiter=1000, seed=0)
        theirs = time.perf_counter() - start
        results.append(
            {"image": name, "clusters": k, "dfuzzy": ours, "passes": model.n_iter_}
            | {"scikit-fuzzy": theirs, "its passes": n_iter, "times as fast": theirs / ours}
            | {"objective ratio": objective(X, model.cluster_centers_) / objective(X, centres)}
        )
    show("A whole fit on 273,280 pixels, seconds", results)


def digits(options):
    X, y = load_digits(return_X_y=True)
    fits = [FuzzyCMeans(10, random_state=seed).fit(X) for seed in range(10)]
    scores = [
        (fit.m_, pdist(fit.cluster_centers_).min(), adjusted_rand_score(y, fit.labels_))
        for fit in fits
    ]
    table = pd.DataFrame(scores, columns=["m", "smallest gap", "adjusted Rand"])
    show("Default FCM on digits, ten seeds", table.agg(["min", "mean", "max"]).reset_index())


def gram(options):
    square = np.random.default_rng(0).normal(size=(3000, 3000))
    peak, results = 2 * 3000**3 / best_time(lambda: square @ square) / 1e9, []
    for n_features in (10, 54, 128):
        X, y = synthetic_rows(900_000, n_features)
        model = TSKRegressor(256, order=0, C=1.0, width=1.0, m=2, random_state=0)
        seconds = min(gram_seconds(model, X, y) for _ in range(2))
        rate = len(X) * (4 * n_features * 256 + 256**2) / seconds / 1e9
        results.append({"features": n_features, "GFLOP/s": rate, "share": rate / peak})
    show(f"Φ and ΦᵀΦ at 256 rules; matrix multiplication runs at {peak:.0f} GFLOP/s", results)


def gram_seconds(model, X, y):
    """The length of a fit's Gram pass, from the times at which its blocks are reported."""
    times = []
    with reporting(lambda event: "gram" in event.activity and times.append(time.perf_counter())):
        model.fit(X, y)
    return (times[-1] - times[1]) * len(times) / (len(times) - 2)


def tsk_fit(options):
    from pytsk.cluster import FuzzyCMeans as PeerAntecedents
    from sklearn.linear_model import RidgeClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    results = []
    for n_rows, n_features, n_rules, order in (
        (100_000, 10, 20, 1),
        (100_000, 16, 32, 0),
    ):
        (X, y), held_out = synthetic_rows(n_rows, n_features), synthetic_rows(50_000, n_features, 1)
        antecedents = PeerAntecedents(n_rules, sigma_scale="auto", fuzzy_index="auto", order=order)
        row = {"rows": n_rows, "features": n_features, "rules": n_rules, "order": order}
        for name, model, repeats in (
            ("dfuzzy", TSKClassifier(n_rules, order=order, random_state=0), 3),
            ("PyTSK", make_pipeline(StandardScaler(), antecedents, RidgeClassifier()), 1),
        ):
            row[name] = best_time(lambda: model.fit(X, y), repeats)  # noqa: B023
            row[f"{name} accuracy"] = model.score(*held_out)
        results.append(row | {"times as fast": row["PyTSK"] / row["dfuzzy"]})
    show("A TSK fit, seconds", results)


def accuracy(options):
    for title, names, n_folds in (("reference", REFERENCE_SETS, 5), ("other", OTHER_SETS, 1)):
        model = TSKClassifier(random_state=0)
        scores = pd.DataFrame(
            {
                name: cross_validated(
                    model, *read_set(options.data, name), lambda fit: fit.n_rules_, n_folds
                )
                for name in names
            }
        ).T
        scores.loc["mean"] = scores.mean()
        show(f"Default TSKClassifier on the {title} sets", scores.reset_index())


def out_of_core(options):
    results = []
    for n_rows in (options.rows // 10, options.rows):
        store = synthetic_store(n_rows, 16)
        for model in (FuzzyCMeans(random_state=0), TSKClassifier(8, random_state=0)):
            with small_cluster() as client:
                measured = measure_on_cluster(client, model.fit, store)
            results.append({"model": type(model).__name__} | measured)
    show("16 float32 columns from Zarr, two workers of 700 MB", results)


def two_workers(options):
    store, results = synthetic_store(4_000_000, 16), []
    model = TSKClassifier(32, C=1.0, width=1.0, random_state=0)
    for n_workers in (1, 2):
        with small_cluster(n_workers, "1GB") as client:
            measure_on_cluster(client, model.fit, synthetic_store(500_000, 16))
            results.append({"workers": n_workers} | measure_on_cluster(client, model.fit, store))
    show(f"Speed-up {results[0]['seconds'] / results[1]['seconds']:.2f}", results)


def start_up(options):
    command = [sys.executable, "-m", "dfuzzy", "--help"]
    seconds = best_time(lambda: subprocess.run(command, check=True, capture_output=True), 5)
    X, y = make_blobs(200, 8, random_state=0)
    first_fit = best_time(lambda: TSKClassifier().fit(X, y), 1)
    show("Start-up, seconds", [{"--help": seconds, "first fit of 200 rows": first_fit}])


SECTIONS = (
    start_up,
    fcm_pass,
    photograph,
    digits,
    gram,
    tsk_fit,
    accuracy,
    out_of_core,
    two_workers,
)

if __name__ == "__main__":
    by_name = {section.__name__: section for section in SECTIONS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("sections", nargs="*", help=", ".join(by_name))
    parser.add_argument("--rows", type=int, default=100_000_000, help="for out_of_core")
    options = parser.parse_args()
    for name in options.sections or by_name:
        by_name[name](options)
