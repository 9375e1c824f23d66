"""The run of rows that a step receives."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import singledispatch
from typing import Any, TypeVar

import numpy as np
import pandas as pd

T = TypeVar("T")

REUSE_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Block:
    """Aligned fields of some rows: `X`, and any of `y`, `weight`, `bags`, `groups` and so on.

    A step never sees an empty block or a row of weight zero, and must not write into a field.
    `start` is the number of the first row before any was left out. It identifies the block
    across the passes of one run.
    """

    fields: Mapping[str, Any]
    start: int
    size: int
    kept: np.ndarray | None = None

    def __len__(self) -> int:
        return self.size

    @property
    def X(self) -> Any:
        return self.fields["X"]

    @property
    def y(self) -> Any:
        return self.fields["y"]

    @property
    def weight(self) -> np.ndarray:
        """Positive float64 weights; ones if the rows have none."""
        return self.fields["weight"] if "weight" in self.fields else np.ones(self.size)

    @property
    def row_numbers(self) -> np.ndarray:
        """Each row's position in the whole data, from 0."""
        return self.start + (np.arange(self.size) if self.kept is None else self.kept)

    def slabs(self, slab_rows: int) -> Iterator["Block"]:
        """Cut into even runs of at most `slab_rows`, which bounds a step's scratch memory."""
        if self.size <= slab_rows:
            yield self
            return
        for part in even_slices(self.size, -(-self.size // slab_rows)):
            yield self.cut(part)

    def cut(self, part: slice) -> "Block":
        fields = {name: take(field, part) for name, field in self.fields.items()}
        return Block(fields, self.start + part.start, part.stop - part.start)

    def weighted(self, factors: np.ndarray) -> "Block":
        """Multiply the weights by numbers or a mask, and leave out the rows that reach zero."""
        fields = dict(self.fields)
        if factors.dtype != bool:
            fields["weight"] = self.weight * factors
        if factors.all():
            return Block(fields, self.start, self.size, self.kept)
        rows = np.flatnonzero(factors)
        fields = {name: take(field, rows) for name, field in fields.items()}
        return Block(fields, self.start, len(rows), rows if self.kept is None else self.kept[rows])


Weighting = Callable[[Block], np.ndarray]


def even_slices(n_rows: int, n_parts: int) -> list[slice]:
    return [slice(n_rows * i // n_parts, n_rows * (i + 1) // n_parts) for i in range(n_parts)]


def take(field: Any, rows: slice | np.ndarray) -> Any:
    """Select rows by position from an array, a pandas object or a table."""
    return field.iloc[rows] if isinstance(field, pd.DataFrame | pd.Series) else field[rows]


def concatenate(pieces: Sequence[Any]) -> Any:
    """Join the pieces of one field. Other types join in through `join_pieces.register`."""
    return pieces[0] if len(pieces) == 1 else join_pieces(pieces[0], pieces)


@singledispatch
def join_pieces(first: Any, pieces: Sequence[Any]) -> Any:
    if isinstance(first, pd.DataFrame | pd.Series):
        return pd.concat(pieces)
    if all(isinstance(piece, pd.Categorical) for piece in pieces):
        return pd.concat(map(pd.Series, pieces)).astype("category").array
    return np.concatenate(pieces)


class _Reused:
    def __init__(self) -> None:
        self.results: dict[tuple[Any, ...], tuple[Any, Any]] = {}
        self.nbytes = 0


_reused: ContextVar[_Reused | None] = ContextVar("reused", default=None)


@contextmanager
def reusing() -> Iterator[None]:
    token = _reused.set(_Reused())
    try:
        yield
    finally:
        _reused.reset(token)


def reuse(function: Callable[..., T], *args: Any) -> T:
    """Call `function(*args)`, but once for all the steps that share a block.

    Arguments are compared by identity. This lets 25 models that differ only in their
    consequents compute their firing strengths once. Do not write into the result.
    """
    reused = _reused.get()
    if reused is None:
        return function(*args)
    key = (function, *map(id, args))
    if key not in reused.results:
        result = function(*args)
        if reused.nbytes > REUSE_BYTES:
            reused.results.clear()
            reused.nbytes = 0
        reused.nbytes += getattr(result, "nbytes", 0)
        reused.results[key] = (result, args)  # holding the arguments keeps their ids unique
    return reused.results[key][0]
