"""Data, chunkings and a read counter that many tests share."""

from contextlib import contextmanager

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd


def mixed_table(n_rows=400, seed=0):
    """Numbers with gaps, text, a flag and a constant, with a three-class text label."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.uniform(18, 90, n_rows).round(),
            "glucose": rng.normal(120, 30, n_rows),
            "town": rng.choice(["Aba", "Bern", "Cork", "Doha"], n_rows),
            "smoker": rng.random(n_rows) < 0.3,
            "constant": 1.0,
        }
    )
    risk = (X.glucose > 135) * 1.0 + (X.age > 60) * (X.town != "Aba") + rng.normal(0, 0.2, n_rows)
    y = pd.Series(np.array(["low", "raised", "high"])[np.digitize(risk, [0.5, 1.5])], name="risk")
    X.loc[rng.random(n_rows) < 0.05, "glucose"] = np.nan
    X.loc[rng.random(n_rows) < 0.05, "town"] = None
    return X, y


def awkward_forms(X, y):
    """The same numeric rows in every chunking that must work, by name."""
    n_rows, n_columns = X.shape
    uneven = (7, 0, n_rows // 2, 0, n_rows - 7 - n_rows // 2)
    whole = da.from_array(X, chunks=(n_rows // 3, -1))
    keep = da.ones(n_rows, chunks=n_rows // 3, dtype=bool)
    return {
        "uneven and empty": (da.from_array(X, (uneven, n_columns)), da.from_array(y, (uneven,))),
        "column chunks": (da.from_array(X, (n_rows // 4, 1)), da.from_array(y, n_rows // 5)),
        "unknown sizes": (whole[keep], da.from_array(y, n_rows // 2)),
        "labels in memory": (whole, y),
        "frame": (dd.from_pandas(pd.DataFrame(X), 3), dd.from_pandas(pd.Series(y), 4)),
    }


class Reads:
    """Wraps an array as a Dask array, and counts how often all of it is read."""

    def __init__(self, array, n_blocks=4):
        self._rows_read, self._n_rows = [], len(array)
        chunks = (-(-len(array) // n_blocks), *array.shape[1:])
        self.array = da.from_array(array, chunks).map_blocks(self._note, meta=array[:0])

    def _note(self, block):
        self._rows_read.append(len(block))
        return block

    @property
    def count(self):
        return sum(self._rows_read) / self._n_rows


@contextmanager
def out_of_core():
    """Treat even small Dask input as too large to keep loaded, so that each pass reads it."""
    with dask.config.set({"dfuzzy.hold-limit": 0}):
        yield
