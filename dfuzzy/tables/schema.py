"""What a model knows of its columns, and how new rows are read by it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dfuzzy.errors import InputError, suggest
from dfuzzy.kernels import cells
from dfuzzy.tables.columns.markers import Markers
from dfuzzy.tables.columns.spelling import as_strings
from dfuzzy.tables.table import Table, as_table, column_names, recode_columns

_TRUTH_AS_NUMBER = {"False": "0", "True": "1"}
_FEW_ROWS = 64
_TEXT_TYPES = frozenset({str, bool, np.bool_})
_NUMBER_TYPES = frozenset({float, int, np.float64, np.float32, np.int64, np.int32})


@dataclass(frozen=True)
class Column:
    """A column as the training rows showed it.

    `categories` is None for numbers, and otherwise lists the known ones, commonest first.
    `low` and `high` are a number column's range. `source` is the user's column that this one was
    computed from, or its own name.
    """

    name: str
    source: str
    categories: tuple[str, ...] | None = None
    low: float = 0.0
    high: float = 0.0
    n_missing: int = 0
    looks_like_id: bool = False

    @cached_property
    def category_codes(self) -> dict[str, int]:
        codes = {text: code for code, text in enumerate(self.categories or ())}
        as_numbers = {_TRUTH_AS_NUMBER[t]: codes[t] for t in _TRUTH_AS_NUMBER if t in codes}
        return as_numbers | codes


@dataclass(frozen=True, eq=False)
class Schema:
    """The columns of the training rows. `named` is False if they had only positions.

    `missing` are the markers that the training file was read with, which hold for all later rows.
    """

    columns: tuple[Column, ...]
    named: bool
    missing: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.columns)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def sources(self) -> tuple[str, ...]:
        """The columns that a user must supply."""
        return tuple(dict.fromkeys(column.source for column in self.columns))

    @cached_property
    def n_categories(self) -> np.ndarray:
        """The number of known categories in each column; -1 for a column of numbers."""
        return np.array([-1 if c.categories is None else len(c.categories) for c in self.columns])

    @cached_property
    def markers(self) -> Markers:
        return Markers(self.missing)

    @cached_property
    def _categorical(self) -> frozenset[int]:
        return frozenset(np.flatnonzero(self.n_categories >= 0).tolist())

    @cached_property
    def _timestamps(self) -> set[str]:
        return {column.source for column in self.columns if column.name != column.source}

    def read(self, X: Any) -> np.ndarray:
        """The codes of new rows in any in-memory form. Columns that are not needed are ignored."""
        codes = None
        is_few = isinstance(X, pd.DataFrame) and 0 < len(X) <= _FEW_ROWS
        if is_few and self._categorical and not self.missing:
            codes = self._code_plain_cells(X)
        if codes is None:
            table = as_table(self.adapt(X))
            codes = self.code(table, in_place=bool(table.levels) and table is not X)
        if cells.count_infinite(codes):
            raise infinite_cell_error(self.names[np.isinf(codes).any(axis=0).argmax()])
        return codes

    def _code_plain_cells(self, X: pd.DataFrame) -> np.ndarray | None:
        """A short cut for a few rows, where pandas spends far longer on a column than on a cell.

        None if a column is absent, or a cell is anything but a gap or of its column's own kind.
        """
        positions = {name: j for j, name in enumerate(column_names(X) or ())}
        if not self.named or self.names != self.sources or not positions.keys() >= {*self.names}:
            return None
        given = (X.to_numpy(object) if len(X) > 1 else X.iloc[0].to_numpy(object)[None]).T.tolist()
        codes: list[float] = []
        for column in self.columns:
            known = column.categories
            for cell in given[positions[column.name]]:
                kind = type(cell)
                if known is not None and kind in _TEXT_TYPES:
                    codes.append(column.category_codes.get(str(cell), len(known)))
                elif known is None and kind in _NUMBER_TYPES:
                    codes.append(cell)
                elif cell is None or cell is pd.NA or (kind in _NUMBER_TYPES and cell != cell):
                    codes.append(np.nan)
                else:
                    return None
        return np.array(codes, np.float64).reshape(len(self), len(X)).T.copy()

    def adapt(self, X: Any) -> Any:
        """A DataFrame without spare columns, and with its timestamps as training had them."""
        if isinstance(X, pd.DataFrame) and self.named:
            names = column_names(X)
            if names and names != self.sources and set(self.sources) <= set(names):
                X = X.iloc[:, _positions(self.sources, names)]
            for name in self._timestamps:
                if name in X:
                    X = X.assign(**self._time_columns(X[name]))
        return X

    def _time_columns(self, given: pd.Series) -> dict[str, pd.Series]:
        """Text is read only as ISO 8601: a block of rows may not show whether the day is first."""
        name, times = str(given.name), given
        try:
            if given.dtype.kind != "M":
                texts = given.astype("string")
                if self.missing:
                    texts = texts.mask(self._markers_among_values(texts.fillna("").to_numpy()))
                times = pd.to_datetime(texts, format="ISO8601")
        except (TypeError, ValueError):
            raise InputError(
                f"Column {name!r} held timestamps in training. Write them like 2024-01-31 12:00, "
                "in one time zone, or convert the column with pandas.to_datetime."
            ) from None
        if len(moments := self.markers.moments):
            local = pd.DatetimeIndex(times).tz_localize(None).as_unit("us")
            times = times.mask(np.isin(local.to_numpy(), moments))
        if f"{name} days" not in self.names:
            return {name: times}
        since = pd.to_datetime(times, utc=True) - pd.Timestamp(0, tz="UTC")
        return {name: times, f"{name} days": since / pd.Timedelta(days=1)}

    def code(self, table: Table, in_place: bool = False) -> np.ndarray:
        """Return the table's *codes*: a float matrix with one column for each of the schema's.

        Numbers stay as they are, and a missing cell is NaN. A category becomes its position in
        `Column.categories`; any other one, rare or unseen, becomes `len(categories)`.
        `in_place` may overwrite the table, so it is for one that nobody else holds.
        """
        table = self.select(table)
        changed = sorted(self._categorical.union(table.levels))
        if not changed:
            return table.values
        values, lookups = table.values if in_place else table.values.copy(), {}
        for j in changed:
            column, texts = self.columns[j], table.levels.get(j)
            if texts is None:
                values[:, j], texts = table.categories(j)
            if column.categories is None:
                lookups[j] = _parse_numbers(texts, values[:, j], column.name)
            else:
                lookups[j] = _look_up(texts, column)
        recode_columns(values, lookups)
        return values

    def select(self, table: Table) -> Table:
        """The schema's columns of the table, by name if both have names, with markers as gaps."""
        table = self._own_columns(table)
        return self._without_markers(table) if self.missing else table

    def _without_markers(self, table: Table) -> Table:
        is_marker = self.markers.among_numbers(table.values)
        for j, column in enumerate(self.columns):
            if column.name != column.source:
                is_marker[:, j] = False
            elif (texts := table.levels.get(j)) is not None:
                if column.categories is None:
                    marked = self._markers_among_values(texts)
                else:
                    marked = self.markers.among_texts(as_strings(texts))
                is_marker[:, j] = np.isin(table.values[:, j], np.flatnonzero(marked))
        if not is_marker.any():
            return table
        return replace(table, values=np.where(is_marker, np.nan, table.values))

    def _markers_among_values(self, texts: np.ndarray) -> np.ndarray:
        """Beside numbers or dates, a marker may be padded or in another case, as in a file."""
        lowered = Markers(tuple(marker.lower() for marker in self.missing))
        return lowered.among_texts(as_strings(text.strip().lower() for text in texts))

    def _own_columns(self, table: Table) -> Table:
        if not (self.named and table.names):
            if table.shape[1] != len(self):
                raise InputError(
                    f"X has {table.shape[1]} features, but dfuzzy is expecting {len(self)} "
                    "features as input. Give the columns that the model was trained on."
                )
            return table
        if table.names == self.names:
            return table
        return table.select(_positions(self.names, table.names))


def _positions(wanted: tuple[str, ...], present: tuple[str, ...]) -> list[int]:
    position = {name: index for index, name in enumerate(present)}
    if missing := [name for name in wanted if name not in position]:
        raise missing_columns_error("The data lack", missing, set(present).difference(wanted))
    return [position[name] for name in wanted]


def _look_up(texts: np.ndarray, column: Column) -> np.ndarray:
    known, other = column.category_codes, len(column.categories or ())
    return np.array([known.get(text, other) for text in texts.tolist()], dtype=np.float64)


def _parse_numbers(texts: np.ndarray, codes: np.ndarray, name: str) -> np.ndarray:
    spelt = np.array([_TRUTH_AS_NUMBER.get(text, text) for text in texts], dtype=object)
    numbers = pd.to_numeric(spelt, errors="coerce").astype(np.float64)
    unreadable = np.intersect1d(np.flatnonzero(np.isnan(numbers)), codes).astype(np.intp)
    if len(unreadable):
        raise InputError(
            f"Column {name!r} held numbers in training, but now holds {texts[unreadable[0]]!r}. "
            "Correct that cell or leave it empty."
        )
    return numbers


def missing_columns_error(lacks: str, missing: Sequence[str], spare: Iterable[str]) -> InputError:
    more = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
    return InputError(
        f"{lacks} the column {missing[0]!r}{more}, which the model needs. Add or rename it."
        + suggest(missing[0], spare)
    )


def infinite_cell_error(name: str) -> InputError:
    return InputError(
        f"Column {name!r} contains an infinite value. Replace it with a number, or with NaN "
        "if it is unknown."
    )
