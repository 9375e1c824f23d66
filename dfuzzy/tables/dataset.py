"""A table that has been opened."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from dfuzzy.blocks import Chunked, Rows, lazy_collection, line_up
from dfuzzy.blocks.rows import memory_slices
from dfuzzy.blocks.streaming import recut, stream
from dfuzzy.errors import InputError
from dfuzzy.tables.batch import FIELDS, Batch, Origin, join_batches
from dfuzzy.tables.schema import Schema
from dfuzzy.tables.summary import Counts, Summary, summarise, tally_batch
from dfuzzy.tables.table import Table

Loader = Callable[[Sequence[str], int], Batch]

# Up to this size, rows are cut as an array in memory would be: that keeps every core busy, and
# a fit gives the same bits from every format.
_MOST_CELLS_TO_RECUT = 2**25


def _lazy_field(name: str) -> Any:
    def as_dask_array(self: "Dataset") -> Any:
        return lazy_collection(self._even(name), np.asarray) if name in self.like.fields else None

    return cached_property(as_dask_array)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """What `open_dataset` returns. Its fields are lazy, and None if the data do not have them.

    Attributes
    ----------
    X : Dask array, or Dask DataFrame if any feature has categories
        Estimators see its column names either way.
    y, bags, weights, groups, times, folds : Dask arrays with one entry for each row
    kept : Dask DataFrame of the columns to carry into predictions
    schema : each feature's kind, range or categories, and missing cells
    locations : the paths that workers must be able to read; empty if the rows are in memory
    """

    label: str
    origin: Origin
    like: Batch
    sizes: tuple[int, ...]
    content: Batch | Loader
    locations: tuple[str, ...] = ()
    columns_text: str = ""
    sent: Chunked | None = None  # the rows of `content`, where a cluster keeps them
    _counts: list[Counts] = field(default_factory=list)

    def __len__(self) -> int:
        return self.n_rows

    def __repr__(self) -> str:
        return f"<Dataset {self.label}: {self.n_rows:,} rows, {self.shape[1]:,} features>"

    @property
    def n_rows(self) -> int:
        return sum(self.sizes)

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, len(self.feature_names)

    @property
    def nbytes(self) -> int:
        """About what the rows take in memory."""
        row = self.shape[1] * self.like.fields["X"].values.itemsize
        return self.n_rows * (row + 8 * (len(self.like.fields) - 1))

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.like.fields["X"].column_names

    @property
    def target_name(self) -> str | None:
        return self.origin.roles.get("target")

    @property
    def n_folds(self) -> int | None:
        return self.origin.n_folds

    @property
    def schema(self) -> Schema:
        return self.summary().schema

    @cached_property
    def X(self) -> Any:
        return lazy_collection(self._even("X"), _show_features)

    y = _lazy_field("y")
    bags = _lazy_field("bags")
    weights = _lazy_field("weight")
    groups = _lazy_field("groups")
    times = _lazy_field("times")
    folds = _lazy_field("folds")

    @cached_property
    def kept(self) -> Any:
        if "kept" not in self.like.fields:
            return None
        return lazy_collection(self.chunks("kept").map(_field_of, "kept"))

    def require_target(self) -> str:
        if self.target_name is None:
            raise InputError(
                f"Name the column to predict with --target. The columns of {self.label} are "
                f"{self.columns_text}."
            )
        return self.target_name

    def rows(self, *names: str) -> Rows:
        """The fields lined up for `fit_rows`: all but `kept`, or those of `names` that exist."""
        chosen = [n for n in self.like.fields if (n in names if names else n != "kept")]
        return line_up({name: self._even(name) for name in chosen})

    def chunks(self, *names: str) -> Chunked:
        """Lazy `Batch`es of the named fields, or of all, from one read of each block."""
        names = tuple(name for name in self.like.fields if name in names or not names)
        if self.sent:
            return self.sent.map(Batch.only, names)
        if isinstance(self.content, Batch):
            return Chunked.from_memory(self.content.only(names), self.sizes)
        load = partial(self.content, names)
        return Chunked.from_loader(load, self.sizes, self.like.only(names))

    def batches(self, activity: str = "read rows") -> Iterator[Batch]:
        """All rows in order, a block at a time."""
        if isinstance(self.content, Batch):
            return iter([self.content])
        return stream(self.chunks(), activity)

    def loaded(self) -> "Dataset":
        """The same rows, read by this process and held in its memory."""
        if isinstance(self.content, Batch):
            return self
        names = tuple(self.like.fields)
        return self.holding(join_batches([self.content(names, i) for i in range(len(self.sizes))]))

    def holding(self, batch: Batch) -> "Dataset":
        sizes = _even_sizes(len(batch), self.shape[1])
        return replace(self, like=batch[:0], sizes=sizes, content=batch, locations=())

    def head(self, n_rows: int = 5) -> pd.DataFrame:
        """The first rows, up to one block of them, with every column that was read."""
        content = self.content
        batch = content if isinstance(content, Batch) else content(tuple(self.like.fields), 0)
        fields = batch[:n_rows].fields
        frame = fields["X"].to_frame()
        for role, name in self.origin.roles.items():
            frame[name] = fields[FIELDS[role]]
        for name, column in fields["kept"].items() if "kept" in fields else ():
            frame[name] = column.array
        return frame

    def summary(self) -> Summary:
        """What was read. For large Parquet and array files the first call costs a pass."""
        if not self._counts:
            if isinstance(self.content, Batch):
                tallies = iter([tally_batch(self.content)])
            else:
                tallies = stream(self.chunks("X", "y", "bags").map(tally_batch), "count cells")
            self._counts.append(summarise(reduce(add, tallies)))
        kept = tuple(self.like.fields["kept"].columns) if "kept" in self.like.fields else ()
        return Summary(self._counts[0], self.origin, kept)

    def _even(self, name: str) -> Chunked:
        chunked = self.chunks(name).map(_field_of, name)
        if name == "times" and self.origin.has_timestamps:
            chunked = chunked.map(_as_timestamps)
        sizes = _even_sizes(*self.shape)
        is_large = self.n_rows * self.shape[1] > _MOST_CELLS_TO_RECUT
        return chunked if is_large or sizes == self.sizes else recut(chunked, sizes)


def _even_sizes(n_rows: int, n_columns: int) -> tuple[int, ...]:
    return tuple(part.stop - part.start for part in memory_slices(n_rows, n_columns))


def _field_of(batch: Batch, name: str) -> Any:
    return batch.fields[name]


def _as_timestamps(seconds: np.ndarray) -> np.ndarray:
    return np.round(seconds * 1e6).astype("datetime64[us]")


def _show_features(table: Table) -> Any:
    if not table.levels:
        return table.values
    # Each block has its own levels, which Dask's categorical type does not allow.
    return table.to_frame().astype({table.column_names[j]: "string" for j in table.levels})
