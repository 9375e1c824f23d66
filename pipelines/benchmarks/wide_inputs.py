"""The wide benchmark's tables, and the interfaces through which they reach an estimator."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd

import dfuzzy

BAG_ROWS = 5
N_CHUNKS = 8


@dataclass(frozen=True)
class Shape:
    n_rows: int
    n_columns: int
    n_classes: int = 2
    n_text: int = 0
    missing: float = 0.0
    dtype: type = np.float64
    order: str = "C"
    chunk_rows: int | None = None


def shapes(n_rows):
    """`few` and `tall` go through every interface; `tenth` is a tenth of `tall`."""
    return {
        "small": Shape(200, 20),
        "small-wide": Shape(200, 2000),
        "small-text": Shape(200, 60, n_text=50, missing=0.1),
        "wide": Shape(1000, 2000),
        "classes": Shape(5000, 20, n_classes=50),
        "categories": Shape(20_000, 24, n_text=20),
        "missing": Shape(20_000, 20, missing=0.4),
        "few": Shape(500, 10),
        "tenth": Shape(n_rows // 10, 10),
        "float32": Shape(n_rows // 10, 10, dtype=np.float32),
        "fortran": Shape(n_rows // 10, 10, order="F"),
        "tiny-chunks": Shape(n_rows // 10, 10, chunk_rows=200),
        "tall": Shape(n_rows, 10),
    }


@dataclass(frozen=True)
class Data:
    """Rows in one form. `values` is the target of a regressor, and `bag_y` that of the bags."""

    X: Any
    y: Any
    values: Any
    bag_y: Any
    bags: Any

    def fields(self):
        return self.X, self.y, self.values, self.bag_y, self.bags


def make(shape):
    """Classes are bands of a noisy function of six columns. A bag has its highest row's band."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((shape.n_rows, shape.n_columns))
    values = (
        np.sin(2 * X[:, 0]) + X[:, 1] * (X[:, 2] > 0) + np.abs(X[:, 3]) - X[:, -1] * X[:, -2] / 2
    )
    values += 0.3 * rng.standard_normal(shape.n_rows)
    bag_y = _bands(values.reshape(-1, BAG_ROWS).max(axis=1), shape.n_classes).repeat(BAG_ROWS)
    if shape.missing:
        X[rng.random(X.shape) < shape.missing] = np.nan
    X = np.asarray(X, shape.dtype, shape.order)
    if shape.n_text:
        X = _named(X)
        for j, name in enumerate(X.columns[: shape.n_text]):
            levels = [f"level {k}" for k in rng.permutation(3 + j % 10)]
            X[name] = pd.qcut(X[name], len(levels), labels=levels).astype("str")
    bags = np.arange(shape.n_rows) // BAG_ROWS
    return Data(X, _bands(values, shape.n_classes), values, bag_y, bags)


def _bands(values, n_bands):
    return values.argsort().argsort() * n_bands // len(values)


def _named(X):
    return X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("x")


@dataclass
class Forms:
    """One table in every form. Files are written when first needed."""

    shape: Shape
    folder: Path

    @cached_property
    def memory(self):
        return make(self.shape)

    @cached_property
    def pandas(self):
        X, *rest = self.memory.fields()
        return Data(_named(X).copy(), *map(pd.Series, rest))

    @cached_property
    def dask_array(self):
        n_rows = self.shape.chunk_rows or -(-self.shape.n_rows // N_CHUNKS)
        return Data(*(da.from_array(f, (n_rows, *f.shape[1:])) for f in self.memory.fields()))

    @cached_property
    def dask_frame(self):
        return Data(*(dd.from_pandas(field, N_CHUNKS) for field in self.pandas.fields()))

    def store(self, target):
        """The path of a Zarr store whose target is this field of `Data`."""
        path = self.folder / f"{target}.zarr"
        if not path.exists():
            table, roles = self.pandas.X.assign(target=getattr(self.pandas, target)), {}
            if target == "bag_y":
                table, roles = table.assign(bag=self.pandas.bags), {"bags": "bag"}
            dfuzzy.ingest(table, path, target="target", **roles)
        return path

    def zarr(self, target):
        dataset = dfuzzy.open_dataset(self.store(target))
        y = dataset.y
        return Data(dataset.X, y, y, y, dataset.bags)
