"""Bags whose key instances are known."""

import numpy as np
import pandas as pd

from dfuzzy.storage import estimator_class

BAG_MODELS = ["isfc", "rsis", "simple-mi", "bag-of-words"]


def new(name="isfc", **parameters):
    small = {"n_estimators": 5, "n_subspaces": 5, "n_clusters": 8, "subspace_share": 0.5}
    defaults = {"isfc": small, "rsis": small, "bag-of-words": {"n_words": 8}}.get(name, {})
    return estimator_class(name)(**{"random_state": 0} | defaults | parameters)


def planted_bags(n_bags=60, seed=0, n_classes=2):
    """Noise, and in a bag of class c > 0 one instance that is shifted in two columns of its own."""
    rng = np.random.default_rng(seed)
    bags = [rng.normal(size=(size, 6)) for size in rng.integers(1, 9, n_bags)]
    y = np.arange(n_bags) % n_classes
    keys = np.array([rng.integers(len(bag)) for bag in bags])
    for bag, label, key in zip(bags, y, keys, strict=True):
        if label:
            bag[key, 2 * label - 2 : 2 * label] += 5
    return bags, y, keys


def long_table(bags, y, shuffle=False):
    """X, labels and text ids, one for each row."""
    positions = np.repeat(np.arange(len(bags)), [len(bag) for bag in bags])
    order = np.random.default_rng(1).permutation(len(positions)) if shuffle else slice(None)
    return (
        np.concatenate(bags)[order],
        np.asarray(y)[positions][order],
        names(bags)[positions][order],
    )


def names(bags):
    return np.array([f"bag {position}" for position in range(len(bags))], dtype=object)


def mixed_bags():
    """A frame with gaps, text and a constant; text labels; ids."""
    bags, y, _ = planted_bags()
    X, labels, ids = long_table(bags, np.array(["clean", "faulty"])[y])
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(constant=1.0)
    frame["shift"] = np.array(["day", "night", None])[np.arange(len(X)) % 3]
    frame.loc[::11, "d"] = np.nan
    return frame, pd.Series(labels, name="state"), pd.Series(ids, name="part")
