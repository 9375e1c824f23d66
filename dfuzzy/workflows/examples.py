"""Tables to try dfuzzy on: those that ship with scikit-learn, and a synthetic one of any size."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn import datasets

from dfuzzy.tables.output import check_destination, write_table
from dfuzzy.tables.phrases import plural
from dfuzzy.workflows.output import Output
from dfuzzy.workflows.steps import Example

_BUNDLED = {
    "breast-cancer": (datasets.load_breast_cancer, "diagnosis"),
    "wine": (datasets.load_wine, "cultivar"),
    "digits": (datasets.load_digits, "digit"),
}
_BLOCK_ROWS = 250_000
_N_FEATURES = 16
_DEFAULT_ROWS = 100_000


def check(settings: Example) -> None:
    check_destination(settings.out)


def write_example(settings: Example, output: Output) -> None:
    if settings.name == "synthetic":
        n_rows, target = settings.rows or _DEFAULT_ROWS, "class"
        table = _synthetic_blocks(n_rows, output)
    else:
        table, target = _bundled_table(settings.name)
        n_rows = len(table)
    write_table(settings.out, table)
    output.note(f"Wrote {plural(n_rows, 'row')} to {settings.out}. The target is {target!r}.")


def _bundled_table(name: str) -> tuple[pd.DataFrame, str]:
    if name == "diabetes":
        X, y = datasets.load_diabetes(return_X_y=True, as_frame=True, scaled=False)
        return X.assign(progression=y), "progression"
    load, target = _BUNDLED[name]
    bunch = load(as_frame=True)
    return bunch.data.assign(**{target: bunch.target_names[bunch.target]}), target


def _synthetic_blocks(n_rows: int, output: Output) -> Iterator[pd.DataFrame]:
    """Two classes that depend on six of the columns, through a trend, steps and noise."""
    rng = np.random.default_rng(0)
    for start in range(0, n_rows, _BLOCK_ROWS):
        X = rng.standard_normal((_N_FEATURES, min(_BLOCK_ROWS, n_rows - start)), dtype=np.float32)
        score = X[0] - X[1] + 2 * (X[2] > 1) + 3 * (X[3] > 0.5) * (X[4] < 0) + np.abs(X[5])
        is_positive = score + 0.5 * rng.logistic(size=len(score)) > 2.5
        labels = pd.Categorical.from_codes(is_positive.astype(np.int8), ["no", "yes"])
        yield pd.DataFrame({f"x{j}": column for j, column in enumerate(X)} | {"class": labels})
        output.progress("write rows", start + len(score), n_rows)
