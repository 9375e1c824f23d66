"""The ISFC paper's sensitivity study: M, R, beta, K and tau, one at a time, over several seeds.

    python pipelines/papers/isfc_sensitivity.py FOLDER [--sets musk1 tiger] [--seeds 5] [--vote]

The folds stay the same, so the spread is that of the method's own randomness.
"""

import argparse
from pathlib import Path

import pandas as pd
from sklearn.model_selection import StratifiedKFold

import dfuzzy

SETS = ["musk1", "elephant", "tiger", "mutagenesis_chains", "newsgroups11_rec_sport_hockey"]
VALUES = {
    "n_estimators": [1, 5, 20, 50],
    "n_subspaces": [1, 10, 30, 100],
    "subspace_share": [0.05, 0.2, 0.4, 0.8],
    "n_clusters": [5, 15, 40, 80],
    "temperature": [0.001, 0.01, 0.1, 1.0, 10.0],
}
VOTE = {"decision": "vote", "n_background": 0, "n_redraws": 0}


def accuracies(path, model, n_folds, n_seeds):
    """A row for each parameter, value and seed. Candidates of one search share their passes."""
    table = pd.read_parquet(path)
    grid = [{name: values, "random_state": range(n_seeds)} for name, values in VALUES.items()]
    folds = StratifiedKFold(n_folds, shuffle=True, random_state=0)
    search = dfuzzy.GridSearchCV(model, grid, cv=folds, refit=False, error_score="raise")
    search.fit(table.drop(columns=["bag", "class"]), table["class"], bags=table["bag"])
    found = zip(search.cv_results_["params"], search.cv_results_["mean_test_score"], strict=True)
    return [
        {"set": path.stem, "parameter": name, "value": value, "accuracy": score}
        for parameters, score in found
        for name, value in parameters.items()
        if name in VALUES
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--folds", type=int, default=10)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--vote", action="store_true", help="without dfuzzy's additions")
    options = parser.parse_args()
    model = dfuzzy.ISFCClassifier(**VOTE if options.vote else {})
    paths = [options.folder / f"{name}.parquet" for name in options.sets]
    rows = [row for path in paths for row in accuracies(path, model, options.folds, options.seeds)]
    cells = pd.DataFrame(rows).groupby(["parameter", "value", "set"])["accuracy"]
    shown = cells.mean().map("{:.3f}".format) + cells.std().map(" ± {:.3f}".format)
    print(f"Accuracy: mean ± standard deviation over {options.seeds} seeds")
    print(shown.unstack().to_string())


if __name__ == "__main__":
    main()
