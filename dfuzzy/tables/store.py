"""The Zarr store: typed rows in blocks, whose description is written last.

The group holds the matrix `X`, and a 1-D array for each other column. Its attribute `dfuzzy`
names the columns and lists their categories; docs/formats.md describes it.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from dfuzzy.errors import InputError
from dfuzzy.tables.batch import Batch, Origin
from dfuzzy.tables.chunks import ArrayWriter, Categories, CategoryWriter, read_chunk
from dfuzzy.tables.files import File
from dfuzzy.tables.folder_swap import read_mark, replacing_store, write_mark
from dfuzzy.tables.readers.source import block_rows, fresh_name
from dfuzzy.tables.summary import Counts, Tally, summarise, tally_batch
from dfuzzy.tables.table import Table

FORMAT = 1

_SAFE_NAME = re.compile(r"[A-Za-z0-9][\w .+=()-]{0,80}(?<![. ])", re.ASCII)


def write_store(destination: File, batches: Iterable[Batch], origin: Origin) -> None:
    """Stream batches of any sizes into a store. There must be at least one."""
    with replacing_store(destination) as folder:
        writer: _Writer | None = None
        tally: Tally | None = None
        for batch in batches:
            writer = writer or _Writer(folder, batch)
            writer.append(batch)
            if "X" in batch.fields:
                tally = tally_batch(batch) if tally is None else tally + tally_batch(batch)
        assert writer is not None
        mark = {"format": FORMAT, "complete": True, "origin": asdict(origin), **writer.finish()}
        mark["counts"] = tally and asdict(summarise(tally))
        write_mark(folder, mark)


class _Writer:
    def __init__(self, folder: File, first: Batch) -> None:
        self._table: Table | None = first.fields["X"][:0] if "X" in first.fields else None
        columns = _single_columns(first)
        width = len(columns) + (0 if self._table is None else self._table.shape[1])
        rows = block_rows(width)
        self._matrix = ArrayWriter(folder / "X", rows)
        levels = () if self._table is None else self._table.levels
        self._levels = {j: CategoryWriter(folder / f"X_{j}_text", rows) for j in levels}
        self._columns: list[tuple[str, str, ArrayWriter, CategoryWriter]] = []
        taken = {"x", "zarr.json"}
        for index, (field, name, _) in enumerate(columns):
            is_safe = _SAFE_NAME.fullmatch(name) and not name.lower().endswith("_text")
            array = name if is_safe and name.lower() not in taken else f"column_{index}"
            array += fresh_name(array.lower(), taken)[len(array) :]
            taken.add(array.lower())
            text = CategoryWriter(folder / f"{array}_text", rows)
            self._columns.append((field, name, ArrayWriter(folder / array, rows), text))
        self._has_categories: set[int] = set()

    def append(self, batch: Batch) -> None:
        if self._table is not None:
            table = batch.fields["X"]
            values = table.values.copy() if self._levels else table.values
            for j, categories in self._levels.items():
                codes = np.fmax(values[:, j], -1).astype(np.intp)
                coded = categories.encode(codes, table.levels[j])
                values[:, j] = np.where(codes < 0, np.nan, coded)
            self._matrix.append(values)
        for index, (_, _, column) in enumerate(_single_columns(batch)):
            _, _, array, categories = self._columns[index]
            values = _storable(column)
            if isinstance(values, pd.Categorical):
                values = categories.encode(values.codes, values.categories.to_numpy(object))
                self._has_categories.add(index)
            array.append(values)

    def finish(self) -> dict[str, Any]:
        columns, features = [], None
        for index, (field, name, array, categories) in enumerate(self._columns):
            array.finish()
            columns.append({
                "field": field,
                "name": name,
                "array": array.folder.name,
                "dtype": array.dtype.str,
                "categories": categories.finish() if index in self._has_categories else None,
            })  # fmt: skip
        if self._table is not None:
            self._matrix.finish()
            features = {
                "names": self._table.column_names,
                "dtype": self._matrix.dtype.str,
                "derived": dict(self._table.derived),
                "categories": {j: writer.finish() for j, writer in self._levels.items()},
            }
        any_array = self._matrix if features else self._columns[0][2]
        sizes = {"n_rows": any_array.n_rows, "block_rows": any_array.chunk_rows}
        return {**sizes, "features": features, "columns": columns}


def _single_columns(batch: Batch) -> list[tuple[str, str, Any]]:
    fields = batch.fields
    singles = [(name, name, fields[name]) for name in fields if name not in ("X", "kept")]
    kept = fields["kept"].items() if "kept" in fields else ()
    return singles + [("kept", str(name), series) for name, series in kept]


def _storable(column: Any) -> np.ndarray | pd.Categorical:
    """Numbers as they are, and anything else as categories of text."""
    series = pd.Series(column, copy=False)
    is_plain = isinstance(series.dtype, np.dtype)
    if series.dtype.kind in "fiu" or (is_plain and series.dtype.kind == "b"):
        if not is_plain and series.hasnans:
            if series.dtype.kind != "f" and series.abs().max() > 2**53:
                raise InputError(f"Column {series.name!r} has gaps and huge ids. Save it as text.")
            return series.to_numpy(np.float64, na_value=np.nan)
        return series.to_numpy()
    codes, distinct = pd.factorize(series)
    texts = pd.Index([str(value) for value in distinct.tolist()], dtype=object)
    return pd.Categorical.from_codes(codes, texts, validate=False)


@dataclass(frozen=True, eq=False)
class StoredColumn:
    field: str
    name: str
    array: str
    dtype: np.dtype
    categories: Categories | None


@dataclass(frozen=True, eq=False)
class Store:
    """Reads blocks. `features` has no rows; it is None in a store of predictions."""

    folder: File
    n_rows: int
    block_rows: int
    features: Table | None
    categories: Mapping[int, Categories]
    columns: tuple[StoredColumn, ...]
    origin: Origin

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(map(self.size, range(-(-self.n_rows // self.block_rows))))

    def size(self, index: int) -> int:
        return min(self.block_rows, self.n_rows - index * self.block_rows)

    def matrix(self, index: int) -> Table:
        like = self.features
        assert like is not None
        shape, levels = (self.size(index), like.shape[1]), {}
        values = read_chunk(self.folder / "X", index, shape, like.values.dtype)
        for j, categories in self.categories.items():
            codes, levels[j] = categories.decode(values[:, j], self.folder, index)
            if levels[j] is not categories.listed:
                values[:, j] = codes
        return Table(values, like.names, levels, like.derived)

    def column(self, column: StoredColumn, index: int) -> np.ndarray | pd.Categorical:
        values = read_chunk(self.folder / column.array, index, (self.size(index),), column.dtype)
        if column.categories is None:
            return values
        codes, levels = column.categories.decode(values, self.folder, index)
        return pd.Categorical.from_codes(codes, pd.Index(levels, dtype=object))

    def load(self, names: Sequence[str], index: int) -> Batch:
        """The named fields of a block, as they were written."""
        fields: dict[str, Any] = {"X": self.matrix(index)} if "X" in names else {}
        wanted = [column for column in self.columns if column.field in names]
        fields |= {c.field: self.column(c, index) for c in wanted if c.field != "kept"}
        if "kept" in names:
            kept = {c.name: self.column(c, index) for c in wanted if c.field == "kept"}
            fields["kept"] = pd.DataFrame(kept)
        return Batch(fields, self.size(index))


def open_store(folder: File) -> tuple[Store, Counts | None]:
    """Return the store, and the counts that were taken while it was written."""
    mark = read_mark(folder)
    with folder.reading("a store"):
        if not mark.get("complete"):
            raise InputError(
                f"{folder.label} is half-written: its writing was interrupted, or is still "
                "going on. Run dfuzzy ingest again."
            )
        if mark["format"] > FORMAT:
            raise InputError(f"{folder.label} was written by a newer dfuzzy. Upgrade dfuzzy.")
        features, categories = None, {}
        if described := mark["features"]:
            categories = {int(j): _categories(c) for j, c in described["categories"].items()}
            values = np.empty((0, len(described["names"])), _dtype(described["dtype"], "f"))
            levels = {j: found.listed for j, found in categories.items()}
            features = Table(values, tuple(described["names"]), levels, described["derived"])
        columns = tuple(
            StoredColumn(
                c["field"],
                c["name"],
                _array_name(c["array"]),
                _dtype(c["dtype"], "fiub"),
                c["categories"] and _categories(c["categories"]),
            )
            for c in mark["columns"]
        )
        said: Any = {k: tuple(v) if type(v) is list else v for k, v in mark["origin"].items()}
        sizes = (mark["n_rows"], mark["block_rows"])
        store = Store(folder, *sizes, features, categories, columns, Origin(**said))
        return store, mark["counts"] and Counts.from_dict(mark["counts"])


def _categories(described: Mapping[str, Any]) -> Categories:
    text_array = described["text_array"] and _array_name(described["text_array"])
    return Categories(np.array(described["listed"], dtype=object), text_array)


def _array_name(name: str) -> str:
    if not _SAFE_NAME.fullmatch(name.removesuffix("_text")):
        raise ValueError(f"{name!r} is not the name of an array")
    return name


def _dtype(name: str, kinds: str) -> np.dtype:
    if np.dtype(name).kind not in kinds:
        raise ValueError(f"an array has the type {name}")
    return np.dtype(name)
