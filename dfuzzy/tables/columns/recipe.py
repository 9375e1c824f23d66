"""All the decisions about a table's columns, applied to each of its pieces in the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dfuzzy.tables.batch import Batch
from dfuzzy.tables.columns.conversion import (
    Reading,
    category_texts,
    is_string,
    plain_column,
    read_categories,
    read_numbers,
    read_times,
    time_part,
)
from dfuzzy.tables.columns.filtering import select_rows
from dfuzzy.tables.columns.markers import Markers
from dfuzzy.tables.columns.spelling import NumberStyle
from dfuzzy.tables.labels import Labels, whole_if_exact
from dfuzzy.tables.readers.source import Cells, Piece, Wanted
from dfuzzy.tables.table import WEEKDAYS, Table, side_by_side, with_nan_for_gaps


@dataclass(frozen=True, eq=False)
class Recipe:
    """`singles` read `y`, `weight` and so on, and `tested` the columns in `where`."""

    features: tuple[Reading, ...]
    singles: Mapping[str, Reading]
    kept: tuple[Reading, ...]
    style: NumberStyle
    missing: Markers
    dtype: np.dtype
    derived: Mapping[str, str]
    where: str | None = None
    tested: tuple[Reading, ...] = ()

    @property
    def fields(self) -> tuple[str, ...]:
        return ("X",) * bool(self.features) + tuple(self.singles) + ("kept",) * bool(self.kept)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(reading.name for reading in self.features)

    def wanted(self, fields: Sequence[str]) -> Wanted:
        readings = [*self.features] if "X" in fields else []
        readings += [self.singles[field] for field in fields if field in self.singles]
        readings += [*(self.kept if "kept" in fields else ()), *self.tested]
        names = tuple(dict.fromkeys(reading.column for reading in readings))
        as_text = {reading.column for reading in readings if reading.kind != "number"}
        numbers = frozenset(() if self.missing.words else names) - as_text
        return Wanted(names, numbers, self.style.decimal)

    def read(self, piece: Piece, fields: Sequence[str] | None = None) -> Batch:
        fields = fields or self.fields
        cells = piece(self.wanted(fields))
        if self.where:
            cells = cells.take(select_rows(cells, self.where, self.tested, self.style))
        return Batch({field: self._field(field, cells) for field in fields}, len(cells))

    def _field(self, field: str, cells: Cells) -> Any:
        if field == "X":
            table = self._from_matrix(cells)
            return self._from_columns(cells) if table is None else table
        if field == "kept":
            return pd.DataFrame({reading.name: _as_kept(cells, reading) for reading in self.kept})
        reading = self.singles[field]
        if reading.is_time:
            times = read_times(cells, reading, in_utc=True)
            values = (times - np.datetime64(0, "us")) / np.timedelta64(1, "s")
        elif field in ("weight", "times"):
            values = read_numbers(cells, reading, self.style).astype(np.float64)
        else:
            values = _as_labels(cells, reading, self.style)
        if field != "y":
            _check_filled(values, cells, reading.column, field)
        return values

    def _from_matrix(self, cells: Cells) -> Table | None:
        """The file's own matrix, without a copy if it has just the columns that are wanted."""
        matrix, positions = cells.matrix, []
        if matrix is None or self.missing:
            return None
        for reading in self.features:
            j = cells.matrix_positions.get(reading.column)
            kind = "category" if j in matrix.levels else "number"
            if j is None or reading.kind != kind or reading.gaps:
                return None
            if reading.known and not set(reading.known).issuperset(matrix.levels[j]):
                return None
            positions.append(j)
        table = matrix.select(positions)
        values = table.values.astype(self.dtype, copy=False)
        return Table(values, self.names, table.levels, self.derived)

    def _from_columns(self, cells: Cells) -> Table:
        columns, levels, times = [], {}, {}
        for j, reading in enumerate(self.features):
            if reading.kind == "number":
                columns.append(read_numbers(cells, reading, self.style))
            elif reading.kind == "category":
                codes, levels[j] = read_categories(cells, reading)
                columns.append(with_nan_for_gaps(codes))
            else:
                key = (reading.column, reading.kind == "days")
                if key not in times:
                    times[key] = read_times(cells, reading, in_utc=key[1])
                columns.append(time_part(times[key], reading.kind))
                if reading.kind == "weekday":
                    levels[j] = WEEKDAYS
        return Table(side_by_side(columns, self.dtype), self.names, levels, self.derived)


def _as_labels(cells: Cells, reading: Reading, style: NumberStyle) -> Labels:
    if reading.kind == "category":
        codes, levels = read_categories(cells, reading)
        return pd.Categorical.from_codes(codes, pd.Index(levels, dtype=object), validate=False)
    column = plain_column(cells, reading.column)
    is_whole = pa.types.is_integer(column.type)
    is_marked = is_whole and bool(reading.missing.numbers)
    if (is_whole or column.type == pa.bool_()) and not column.null_count and not is_marked:
        return column.to_numpy(zero_copy_only=False)
    values = read_numbers(cells, reading, style)
    return whole_if_exact(values) if is_whole or cells.is_text or is_string(column.type) else values


def _as_kept(cells: Cells, reading: Reading) -> Any:
    column = (
        category_texts(cells, reading) if cells.is_text else plain_column(cells, reading.column)
    )
    return pd.arrays.ArrowExtensionArray(column)


def _check_filled(values: Any, cells: Cells, column: str, field: str) -> None:
    if (gaps := pd.isna(values)).any():
        problem = f"the cell is empty, but each row needs its {field.removesuffix('s')}. Fill it."
        raise cells.error(int(gaps.argmax()), column, problem)
    if field == "weight" and (values < 0).any():
        row = int((values < 0).argmax())
        problem = f"the weight {values[row]:g} is negative. Give 0 to leave a row out."
        raise cells.error(row, column, problem)
