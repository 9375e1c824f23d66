"""Searches beside scikit-learn's GridSearchCV.

    python pipelines/benchmarks/search.py DATA_FOLDER [SECTION ...] [--rows N] [--cpu]

With --cpu, both sides use one core and the times are CPU seconds, which a busy machine allows.
"""

import argparse
import tempfile
import threading
import time
from contextlib import suppress

import numpy as np
import psutil
from harness import (
    for_peers,
    measure_on_cluster,
    read_set,
    show,
    small_cluster,
    synthetic_rows,
    synthetic_store,
)
from sklearn import model_selection
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import dfuzzy

TSK_GRID = {"n_rules": [4, 8, 16, 32], "C": np.logspace(-3, 3, 25)}


def magic(options):
    """Rows of the MAGIC telescope data, shuffled, since the file is sorted by class."""
    X, y = read_set(options.data, "magic")
    rows = np.random.default_rng(0).permutation(len(X))[: options.rows]
    return for_peers(X)[rows], y.factorize()[0][rows]


def timed(search, X, y, clock=time.perf_counter):
    start = clock()
    search.fit(X, y)
    return clock() - start


def beside_scikit_learn(estimator, grid, options):
    """Each side first runs a tiny search, which loads kernels and starts scikit-learn's workers."""
    X, y = magic(options)
    n_jobs, clock = (1, time.process_time) if options.cpu else (2, time.perf_counter)
    seconds, scores = [], []
    for search_class in dfuzzy.GridSearchCV, model_selection.GridSearchCV:
        first = {name: values[:1] for name, values in grid.items()}
        search_class(estimator, first, n_jobs=n_jobs).fit(X, y)
        search = search_class(estimator, grid, n_jobs=n_jobs)
        seconds.append(timed(search, X, y, clock))
        scores.append([search.cv_results_[f"split{fold}_test_score"] for fold in range(5)])
    return {
        "estimator": type(estimator).__name__,
        "rows": len(X),
        "fits": np.size(scores[0]),
        "dfuzzy_seconds": seconds[0],
        "sklearn_seconds": seconds[1],
        "speed_up": seconds[1] / seconds[0],
        "largest_score_difference": np.abs(np.subtract(*scores)).max(),
    }


def tsk(options):
    return [beside_scikit_learn(dfuzzy.TSKClassifier(random_state=0), TSK_GRID, options)]


def layers(options):
    penalties = np.logspace(-2, 2, 5)
    return [
        beside_scikit_learn(
            model(random_state=0), {"n_layers": [1, 2, 3, 4], "C": penalties}, options
        )
        for model in (dfuzzy.IDTSKClassifier, dfuzzy.HierarchicalTSKClassifier)
    ]


FOREIGN = [
    (LogisticRegression(solver="newton-cholesky"), {"C": np.logspace(-3, 3, 100)}),
    (RandomForestClassifier(20, random_state=0), {"max_depth": [4, 6, 8, 10, 12, 14]}),
    (SVC(), {"C": [0.1, 1.0]}),
]


def foreign(options):
    results = [beside_scikit_learn(estimator, grid, options) for estimator, grid in FOREIGN]
    if not options.cpu:
        X, y = magic(options)
        with small_cluster():
            dfuzzy.cross_validate(LogisticRegression(solver="newton-cholesky"), X, y)
            for result, (estimator, grid) in zip(results, FOREIGN, strict=True):
                result["on_two_workers"] = timed(dfuzzy.GridSearchCV(estimator, grid), X, y)
    return results


def huge(options):
    """100,000 candidates with a checkpoint, stopped after --seconds unless it ends before."""
    X, y = read_set(options.data, "pima")
    grid = {"C": np.arange(0.01, 100, 0.1), "width": np.arange(0.01, 10, 0.1)}
    model = dfuzzy.HierarchicalTSKClassifier(random_state=0).fit(X, y)
    found, peak, finished = {}, [0], threading.Event()

    def watch():
        while not finished.wait(0.1):
            peak[0] = max(peak[0], psutil.Process().memory_info().rss)

    def note(state):
        seconds = time.perf_counter() - start
        if state.best_params:
            found.setdefault("first_result_seconds", seconds)
        found.update(fits=state.done, of=state.total, seconds=seconds)
        if seconds > options.seconds:
            raise TimeoutError

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder, suppress(TimeoutError):
        dfuzzy.GridSearchCV(model, grid, checkpoint=folder, progress=note).fit(X, y)
    finished.set()
    return [found | {"peak_driver_MB": peak[0] / 1e6}]


def out_of_core(options):
    """Two workers of 700 MB. The default store of 6.0 GB is over four times their memory."""
    model = dfuzzy.TSKClassifier(8, order=0, random_state=0)
    grid = {"n_rules": [4, 6, 8, 12], "C": TSK_GRID["C"]}
    search = dfuzzy.GridSearchCV(model, grid, scoring=options.scoring)
    results = []
    for n_rows in options.store_rows // 10, options.store_rows:
        store = synthetic_store(n_rows, 30)
        for name, work in ("one fit", model.fit), ("100 candidates x 5 folds", search.fit):
            with small_cluster() as client:
                results.append({"work": name} | measure_on_cluster(client, work, store))
    return results


def workers(options):
    X, y = synthetic_rows(5 * options.rows, 10)
    model, results = dfuzzy.TSKClassifier(random_state=0), []
    for n_workers in 1, 2:
        with small_cluster(n_workers, "2GB"):
            dfuzzy.cross_validate(model, X, y, cv=4)
            seconds = timed(dfuzzy.GridSearchCV(model, TSK_GRID, refit=False), X, y)
        first = results[0]["seconds"] if results else seconds
        results.append({"workers": n_workers, "seconds": seconds, "speed_up": first / seconds})
    return results


SECTIONS = {f.__name__: f for f in (tsk, layers, foreign, huge, out_of_core, workers)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--store-rows", type=int, default=50_000_000)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--scoring", default="accuracy", help="of the out_of_core search")
    parser.add_argument("--cpu", action="store_true")
    arguments = parser.parse_args()
    for section in arguments.sections or SECTIONS:
        show(section, SECTIONS[section](arguments))
