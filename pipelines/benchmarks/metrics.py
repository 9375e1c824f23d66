"""Blockwise metrics beside scikit-learn's: CPU time, and the error where scores are binned.

python pipelines/benchmarks/metrics.py [speed] [error] [--rows N]
"""

import argparse
import time
from functools import partial

import numpy as np
from harness import best_time, show, synthetic_rows
from sklearn.metrics import check_scoring

import dfuzzy

METRIC_SETS = {
    "accuracy": ["accuracy"],
    "roc_auc": ["roc_auc"],
    "six": ["accuracy", "balanced_accuracy", "f1", "roc_auc", "average_precision", "neg_log_loss"],
}


def fitted_model():
    return dfuzzy.TSKClassifier(4, random_state=0).fit(*synthetic_rows(5000, 8, seed=1))


def our_scores(model, X, y, names):
    return model.tally(X, y, names).scores(names)


def speed(n_rows):
    model, results = fitted_model(), []
    for size in (2000, n_rows):
        X, y = synthetic_rows(size, 8)
        for label, names in METRIC_SETS.items():
            ours, theirs = (
                1000 * best_time(partial(score, model, X, y), 5, time.process_time)
                for score in (partial(our_scores, names=names), check_scoring(model, names))
            )
            times = {"dfuzzy_ms": ours, "sklearn_ms": theirs, "ratio": theirs / ours}
            results.append({"rows": size, "metrics": label} | times)
    show("CPU time to predict and score", results)


def error(n_rows):
    model, results = fitted_model(), []
    X, y = synthetic_rows(n_rows, 8)
    names = ["roc_auc", "average_precision"]
    for share_kept in (1, 0.005):
        kept = (y == 0) | (np.random.default_rng(0).random(n_rows) < share_kept)
        tallies = {name: model.tally(X[kept], y[kept], name) for name in names}
        exact = check_scoring(model, names)(model, X[kept], y[kept])
        results += [
            {
                "rows": kept.sum(),
                "positives": y[kept].mean(),
                "metric": name,
                "error": abs(tally.scores([name])[name] - exact[name]),
                "bound": getattr(tally.ranking, f"{name}_bound")(),
            }
            for name, tally in tallies.items()
        ]
    show("Binned against exact", results)


if __name__ == "__main__":
    sections = {"speed": speed, "error": error}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(sections))
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    for section in arguments.sections:
        sections[section](arguments.rows)
