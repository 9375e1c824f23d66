"""Small fitted models of every kind, and names that are hard to keep as plain text."""

from functools import cache

import numpy as np
import pandas as pd

import dfuzzy
from tests.support import mixed_table

RULE_MODELS = {
    "idtsk": lambda: dfuzzy.IDTSKClassifier(random_state=0),
    "published": lambda: dfuzzy.IDTSKClassifier(algorithm="published", random_state=0),
    "tsk": lambda: dfuzzy.TSKClassifier(4, C=1.0, width=1.0, random_state=0),
    "tsk-0": lambda: dfuzzy.TSKClassifier(10, order=0, C=1.0, width=1.0, random_state=0),
    "regressor": lambda: dfuzzy.TSKRegressor(3, C=1.0, width=1.0, random_state=0),
    "hierarchical": lambda: dfuzzy.HierarchicalTSKClassifier(n_layers=2, random_state=0),
    "tree": lambda: dfuzzy.FuzzyTreeClassifier(random_state=0),
    "fndt": lambda: dfuzzy.FNDTClassifier(max_epochs=3, random_state=0),
}
HOSTILE_COLUMNS = {
    "age": "a\"; DROP TABLE data; --'\n<script>window.ran=1</script>",
    "glucose": "$\\frac{$ [bold]血糖\x1b[31m %s ?",
    "town": "_" + "long" * 50,
}
HOSTILE_TOWNS = {"Aba": "O'Aba\\", "Bern": '<img src=x onerror="window.ran=1">', "Cork": "$北$;"}
HOSTILE_LABELS = {"low": 'it\'s "low"', "raised": "</td><b>$_$</b>", "high": "_高" * 100}


def table_for(name, n_rows=400, seed=0):
    X, y = mixed_table(n_rows, seed)
    if name == "regressor":
        y = (X.age + X.glucose.fillna(100) * (X.town == "Bern")).rename("cost")
    return X, y


@cache
def fitted(name):
    """Shared between tests, which must not change it."""
    return RULE_MODELS[name]().fit(*table_for(name))


def hostile_table():
    X, y = mixed_table()
    X["town"] = X.town.replace(HOSTILE_TOWNS)
    return X.rename(columns=HOSTILE_COLUMNS), y.replace(HOSTILE_LABELS).rename("<i>$risk$</i>")


@cache
def fitted_on_hostile_names(name):
    return RULE_MODELS[name]().fit(*hostile_table())


def planted_bags(n_bags=40, size=6):
    """A long table, labels and ids. The third instance of every "yes" bag stands out."""
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(n_bags * size, 3)), columns=list("abc"))
    numbers = np.repeat(np.arange(n_bags), size)
    X.iloc[2 :: 2 * size] += 6
    return X, np.where(numbers % 2, "no", "yes"), np.array([f"bag {k}" for k in numbers])


@cache
def fitted_on_bags(name):
    X, y, ids = planted_bags()
    return getattr(dfuzzy, name)(random_state=0).fit(X, y, bags=ids)
