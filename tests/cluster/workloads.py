"""Small data, and quick settings for every model."""

import numpy as np
import pandas as pd

from dfuzzy.storage.registry import MODELS, estimator_class

_QUICK = {
    "fcm": {"n_clusters": 3, "m": 2.0, "max_iter": 5},
    "fndt": {"max_depth": 2, "max_epochs": 2},
    "hierarchical": {"n_layers": 2, "n_rules": 4},
    "idtsk": {"n_layers": 1},
    "tree": {"max_depth": 3},
    "tsk": {"n_rules": 3, "C": 1.0, "width": 1.0},
    "tsk-regressor": {"n_rules": 3, "C": 1.0, "width": 1.0},
}


def table(n_rows, n_features=6):
    """Features, a class, and bags of 100 rows with a class of their own."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_features), dtype=np.float32)
    bags = np.arange(n_rows) // 100
    X[::200, :3] += 6
    label = (X[:, 0] + X[:, 1] * X[:, 2] + 0.3 * rng.logistic(size=n_rows) > 0).astype(int)
    return pd.DataFrame(X).add_prefix("x").assign(label=label, bag=bags, bag_label=1 - bags % 2)


def training(model):
    """The keys of a `train` step on `table`."""
    assert model in MODELS
    keys = {"target": "label", "drop": "bag,bag_label"}
    if getattr(estimator_class(model), "takes_bags", False):
        keys = {"target": "bag_label", "bags": "bag", "drop": "label"}
    elif model == "fcm":
        keys = {"drop": "label,bag,bag_label"}
    return {"model": model, "cv": 0, **keys, "param": _QUICK.get(model, {})}


def as_options(keys):
    plain = [f"--{key}={value}" for key, value in keys.items() if key != "param"]
    return plain + [f"--param={name}={value}" for name, value in keys.get("param", {}).items()]
