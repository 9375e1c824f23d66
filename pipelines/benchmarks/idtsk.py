"""IDTSKClassifier beside gradient boosting and a random forest.

python pipelines/benchmarks/idtsk.py DATA_FOLDER [SECTION ...]
"""

import argparse
import time

import numpy as np
import pandas as pd
from harness import (
    OTHER_SETS,
    REFERENCE_SETS,
    best_time,
    cross_validated,
    for_peers,
    measure_on_cluster,
    read_set,
    show,
    small_cluster,
    synthetic_rows,
    synthetic_store,
)
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import average_precision_score

import dfuzzy

PEERS = {"boosting": HistGradientBoostingClassifier, "forest": RandomForestClassifier}


def ours(**parameters):
    return dfuzzy.IDTSKClassifier(random_state=0, **parameters)


def compare(title, tables, options):
    rows = []
    for name, (X, y) in tables:
        scores = cross_validated(ours(), X, y, lambda model: model.n_rules_, options.folds)
        rows.append({"set": name, "model": "idtsk", **scores})
        for peer in options.peers:
            model = PEERS[peer](random_state=0)
            try:
                scores = cross_validated(model, for_peers(X), y, n_folds=options.folds)
            except ValueError as error:  # boosting cannot hold out a class of one row
                print(f"{peer} fails on {name}: {error}")
                continue
            rows.append({"set": name, "model": peer, **scores})
    show(title, rows)
    means = {"accuracy": "mean", "macro_f1": "mean", "size": "mean", "cpu_seconds": "sum"}
    show("Means, and total time", pd.DataFrame(rows).groupby("model").agg(means).reset_index())


def reference(options):
    tables = ((name, read_set(options.data, name)) for name in options.sets or REFERENCE_SETS)
    compare("The 20 sets of the ID-TSK-FC paper", tables, options)


def other(options):
    tables = ((name, read_set(options.data, name)) for name in options.sets or OTHER_SETS)
    compare("Other tables", tables, options)


def bundled(options):
    names = ("iris", "wine", "breast_cancer", "digits")
    tables = ((n, getattr(datasets, f"load_{n}")(return_X_y=True, as_frame=True)) for n in names)
    compare("scikit-learn's bundled sets", tables, options)


def small(options):
    rng, rows = np.random.default_rng(0), []
    for n_columns, n_classes in [(5, 2), (30, 2), (30, 6), (30, 23), (1000, 2)]:
        y = np.arange(200) % n_classes
        X = rng.normal(size=(200, n_columns)) + 0.5 * rng.normal(size=(n_classes, n_columns))[y]
        seconds = best_time(lambda X=X, y=y: ours().fit(X, y), clock=options.clock)
        rows.append({"columns": n_columns, "classes": n_classes, "seconds": seconds})
    show("A fit on 200 rows", rows)


def million(options):
    X, y = synthetic_rows(options.rows, 30)
    new, truth = synthetic_rows(options.rows, 30, seed=1)
    rows, clock = [], options.clock
    for model in (ours(), PEERS["boosting"](random_state=0)):
        rows.append(
            {
                "model": type(model).__name__,
                "fit_seconds": best_time(lambda m=model: m.fit(X, y), 1, clock),
                "accuracy": model.score(new, truth),
                "predict_seconds": best_time(lambda m=model: m.predict_proba(new), 1, clock),
                "one_row_ms": 1000 * best_time(lambda m=model: m.predict_proba(new[:1]), 50),
            }
        )
    show(f"{options.rows:,} rows of 30 columns", rows)


def rare_rows(n_rows, seed):
    """About 0.2% positives, from a slope, a product and two corners far out in the tails."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, 30), dtype=np.float32)
    corners = 6 * (X[:, 1] > 2.3) * (X[:, 2] < 0) + 5 * (X[:, 3] < -2) * (X[:, 4] > 1)
    score = 0.8 * X[:, 0] + 0.8 * X[:, 5] * X[:, 6] + corners
    return X, (score + rng.logistic(size=n_rows) > 8).astype(np.int8)


def rare(options):
    (X, y), (new, truth) = rare_rows(options.rows, 10), rare_rows(options.rows, 11)
    models = {
        "idtsk": ours(),
        "boosting": PEERS["boosting"](random_state=0),
        "boosting, l2=10": PEERS["boosting"](l2_regularization=10, random_state=0),
    }
    rows = []
    for name, model in models.items():
        chances = model.fit(X, y).predict_proba(new)[:, 1]
        precision, ratio = average_precision_score(truth, chances), chances.mean() / truth.mean()
        rows.append({"model": name, "average_precision": precision, "mean_over_rate": ratio})
    show(f"{truth.mean():.2%} positives in {options.rows:,} rows", rows)


def out_of_core(options):
    sizes, rows = (options.large_rows // 10, options.large_rows), []
    with small_cluster() as client:
        for n_rows in sizes:
            rows.append(measure_on_cluster(client, ours().fit, synthetic_store(n_rows, 30)))
    show("Two workers of 700 MB", rows)


SECTIONS = {
    section.__name__: section
    for section in (reference, other, bundled, small, million, rare, out_of_core)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder that holds tabular/*.parquet")
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default all")
    parser.add_argument("--sets", nargs="+", help="only these tables")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--folds", type=int, default=5, help="how many of the five folds to run")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--large-rows", type=int, default=50_000_000)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    options = parser.parse_args()
    options.clock = time.process_time if options.cpu_time else time.perf_counter
    ours().fit(*synthetic_rows(100, 6))  # compile before timing
    for name in options.sections or SECTIONS:
        SECTIONS[name](options)


if __name__ == "__main__":
    main()
