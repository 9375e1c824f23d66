"""H-TSK-FS: accuracy beside a forest, and the reads and memory of a large fit.

    python pipelines/benchmarks/hierarchical.py DATA accuracy others large

Set OMP_NUM_THREADS=1 to compare CPU times.
"""

import argparse

import pandas as pd
from harness import (
    OTHER_SETS,
    REFERENCE_SETS,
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

import dfuzzy

BUNDLED_SETS = ["iris", "wine", "breast_cancer", "digits"]


def new(**parameters):
    return dfuzzy.HierarchicalTSKClassifier(random_state=0, **parameters)


def compare_on(title, sets, arguments):
    new(n_layers=2).fit(*synthetic_rows(500, 6))  # loads the compiled code
    rows = []
    for name, (X, y) in sets:
        n_folds = arguments.folds if len(y) > 2500 else 5
        row = cross_validated(new(), X, y, lambda model: model.n_rules_, n_folds)
        if not arguments.no_peer:
            forest = RandomForestClassifier(random_state=0)
            found = cross_validated(forest, for_peers(X), y, n_folds=n_folds)
            row |= {f"forest_{key}": value for key, value in found.items()}
        rows.append({"set": name} | row)
    mean = pd.DataFrame(rows).mean(numeric_only=True).to_dict()
    show(title, [*rows, {"set": "mean"} | mean])


def accuracy(arguments):
    sets = ((name, read_set(arguments.data, name)) for name in REFERENCE_SETS)
    compare_on("The 20 reference sets", sets, arguments)


def others(arguments):
    sets = [(name, read_set(arguments.data, name)) for name in OTHER_SETS]
    for name in BUNDLED_SETS:
        sets.append((name, getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)))
    compare_on("Other sets", sets, arguments)


def large(arguments):
    rows, test = [], synthetic_rows(100_000, 30)
    with small_cluster() as client:
        for n_rows in (arguments.large_rows // 10, arguments.large_rows):
            model = new(n_layers=3)
            row = measure_on_cluster(client, model.fit, synthetic_store(n_rows, 30))
            found = {"layers": model.n_layers_, "rules": model.n_rules_}
            rows.append(row | found | {"accuracy": model.score(*test)})
    show("Two workers of 700 MB, 30 features", rows)


SECTIONS = {section.__name__: section for section in (accuracy, others, large)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder that holds tabular/")
    parser.add_argument("sections", nargs="+", choices=SECTIONS)
    parser.add_argument("--folds", type=int, default=5, help="folds run on sets over 2,500 rows")
    parser.add_argument("--no-peer", action="store_true", help="leave out the forest")
    parser.add_argument("--large-rows", type=int, default=20_000_000)
    arguments = parser.parse_args()
    for chosen in arguments.sections:
        SECTIONS[chosen](arguments)
