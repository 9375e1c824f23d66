"""The fuzzy tree and FNDT beside their peers.

    python pipelines/benchmarks/trees.py DATA accuracy others cpu speed small large

`small` needs fuzzytree, which needs scikit-learn 1.6: give it an environment of its own and
pass that interpreter as --fuzzytree-python. Set OMP_NUM_THREADS=1 to compare CPU times.
"""

import argparse
import subprocess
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
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from dfuzzy import FNDTClassifier, FuzzyTreeClassifier

OURS = {"tree": FuzzyTreeClassifier(random_state=0), "fndt": FNDTClassifier(random_state=0)}
PEERS = {
    "cart": DecisionTreeClassifier(random_state=0),
    "forest": RandomForestClassifier(random_state=0),
    "mlp": make_pipeline(StandardScaler(), MLPClassifier(random_state=0)),
}
BUNDLED_SETS = ["iris", "wine", "breast_cancer", "digits"]
FUZZYTREE_FIT = """
import time
from fuzzytree import FuzzyDecisionTreeClassifier
from sklearn.datasets import load_breast_cancer
X, y = load_breast_cancer(return_X_y=True)
start = time.process_time()
FuzzyDecisionTreeClassifier().fit(X, y)
print(time.process_time() - start)
"""


def cpu_time(function, *args, repeats=3):
    return best_time(lambda: function(*args), repeats, time.process_time)


def n_leaves(model):
    if isinstance(model, DecisionTreeClassifier):
        return model.get_n_leaves()
    return getattr(model, "n_leaves_", np.nan)


def load(options, name):
    if name in BUNDLED_SETS:
        return getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
    return read_set(options.data, name)


def compare(title, options, names, models, n_folds):
    for model in OURS.values():
        model.fit(*synthetic_rows(500, 6))  # loads the compiled kernels
    rows = []
    for name in names:
        X, y = load(options, name)
        for label in models:
            model, table = (OURS[label], X) if label in OURS else (PEERS[label], for_peers(X))
            folds = n_folds if len(X) > 2500 else 5
            scores = cross_validated(model, table, y, n_leaves, folds)
            rows.append({"set": name, "model": label} | scores)
    show(title, rows)
    means = dict.fromkeys(["accuracy", "macro_f1", "size"], "mean") | {"cpu_seconds": "sum"}
    show("Over the sets", pd.DataFrame(rows).groupby("model").agg(means).reset_index())


def accuracy(options):
    compare("The 20 reference sets", options, REFERENCE_SETS, [*OURS, "cart"], options.folds)


def others(options):
    names = OTHER_SETS + BUNDLED_SETS
    compare("Sets kept out of tuning", options, names, [*OURS, "cart", "forest"], options.folds)


def cpu(options):
    compare("CPU time beside the MLP", options, REFERENCE_SETS, ["fndt", "mlp"], 1)


def speed(options):
    X, y = synthetic_rows(options.rows, 30)
    test, rows = synthetic_rows(100_000, 30, seed=1), []
    FuzzyTreeClassifier(2).fit(X[:30_000], y[:30_000])
    for depth in options.depths:
        for model in (FuzzyTreeClassifier(depth), DecisionTreeClassifier(max_depth=depth)):
            seconds = cpu_time(model.set_params(random_state=0).fit, X, y, repeats=1)
            row = {"depth": depth, "model": type(model).__name__, "cpu_seconds": seconds}
            rows.append(row | {"leaves": n_leaves(model), "accuracy": model.score(*test)})
    show(f"{options.rows:,} rows × 30 features", rows)


def small(options):
    X, y = datasets.load_breast_cancer(return_X_y=True)
    rows = []
    for name, model in OURS.items():
        seconds = {"569 rows": cpu_time(model.fit, X, y)}
        seconds["200 rows"] = cpu_time(model.fit, X[:200], y[:200])
        each = cpu_time(lambda m=model: [m.predict(X[i : i + 1]) for i in range(len(X))]) / len(X)
        rows.append({"model": name} | seconds | {"predict one row": each})
    if options.fuzzytree_python:
        printed = subprocess.check_output([options.fuzzytree_python, "-c", FUZZYTREE_FIT])
        rows.append({"model": "fuzzytree", "569 rows": float(printed)})
    show("CPU seconds on breast_cancer", rows)


def large(options):
    test, rows = synthetic_rows(100_000, 30), []
    with small_cluster() as client:
        for n_rows in (options.large_rows // 10, options.large_rows):
            for model in (FuzzyTreeClassifier(6), FNDTClassifier(4)):
                model.set_params(random_state=0)
                row = measure_on_cluster(client, model.fit, synthetic_store(n_rows, 30))
                found = {"leaves": model.n_leaves_, "accuracy": model.score(*test)}
                rows.append({"model": type(model).__name__, "depth": model.max_depth} | row | found)
    show("Two workers of 700 MB, 30 features", rows)


SECTIONS = {section.__name__: section for section in (accuracy, others, cpu, speed, small, large)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder that holds tabular/")
    parser.add_argument("sections", nargs="+", choices=SECTIONS)
    parser.add_argument("--folds", type=int, default=5, help="folds run on sets over 2,500 rows")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--depths", type=int, nargs="+", default=[6, 10])
    parser.add_argument("--large-rows", type=int, default=50_000_000)
    parser.add_argument("--fuzzytree-python")
    arguments = parser.parse_args()
    for chosen in arguments.sections:
        SECTIONS[chosen](arguments)
