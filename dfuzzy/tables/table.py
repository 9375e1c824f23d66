"""One form for the cells of any block, whether they came from NumPy, pandas or a file."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse
from pandas.api import types

from dfuzzy.blocks.block import join_pieces
from dfuzzy.errors import InputError
from dfuzzy.kernels import cells

WEEKDAYS = np.array(
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"], dtype=object
)
_TILE_CELLS = 2**16
_TRUTH = np.array(["False", "True"], dtype=object)
_NUMBER_KINDS = {"floating", "integer", "mixed-integer-float", "decimal", "empty"}


@dataclass(frozen=True, eq=False)
class Table:
    """Cells as one C-ordered float32 or float64 matrix, with NaN for a missing cell.

    A column j of categories holds positions in `levels[j]`, an object array of text that belongs
    to this table alone. `names` is None if the columns are known only by position.
    `derived` maps a column that was computed, such as a timestamp's hour, to its source.
    """

    values: np.ndarray
    names: tuple[str, ...] | None = None
    levels: Mapping[int, np.ndarray] = field(default_factory=dict)
    derived: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice | np.ndarray) -> "Table":
        values = self.values[rows] if isinstance(rows, slice) else self.values.take(rows, axis=0)
        return Table(values, self.names, self.levels, self.derived)

    def __sizeof__(self) -> int:
        return self.values.nbytes

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    @property
    def column_names(self) -> tuple[str, ...]:
        return self.names or tuple(f"x{j}" for j in range(self.shape[1]))

    def categories(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """A column as codes and levels, also if it holds numbers."""
        if column in self.levels:
            return self.values[:, column], self.levels[column]
        return _factorize(self.values[:, column])

    def select(self, positions: list[int]) -> "Table":
        """These columns, without a copy if they are all, in order."""
        if positions == list(range(self.shape[1])):
            return self
        names = self.names and tuple(self.names[j] for j in positions)
        levels = {new: self.levels[j] for new, j in enumerate(positions) if j in self.levels}
        return Table(self.values.take(positions, axis=1), names, levels, self.derived)

    def compacted(self) -> "Table":
        """The same cells without the levels that no row uses."""
        if not self.levels:
            return self
        values, levels = self.values.copy(), {}
        for column, texts in self.levels.items():
            codes, used = pd.factorize(values[:, column])
            values[:, column] = with_nan_for_gaps(codes)
            levels[column] = texts[used.astype(np.intp)]
        return Table(values, self.names, levels, self.derived)

    def to_frame(self) -> pd.DataFrame:
        frame = pd.DataFrame(self.values, columns=self.column_names, copy=False)
        for column, texts in self.levels.items():
            codes = np.nan_to_num(self.values[:, column], nan=-1).astype(np.int32)
            frame.isetitem(column, pd.Categorical.from_codes(codes, texts))
        return frame

    def row_hashes(self, starts: np.ndarray) -> np.ndarray:
        """A uint64 for each row and its start value, whatever the levels' or columns' order."""
        values = self.values
        if self.levels:
            hashed = {j: hash_texts(texts) >> np.uint64(11) for j, texts in self.levels.items()}
            values = values.astype(np.float64)
            recode_columns(values, hashed)
        return cells.hash_rows(values, hash_texts(self.column_names), starts)


def hash_texts(texts: Sequence[str] | np.ndarray) -> np.ndarray:
    return pd.util.hash_array(np.asarray(texts, dtype=object), categorize=False)


def side_by_side(columns: Sequence[np.ndarray], dtype: Any) -> np.ndarray:
    """The columns as a C-ordered matrix, filled a tile at a time, which stays in the cache."""
    values = np.empty((len(columns[0]), len(columns)), dtype)
    step = max(_TILE_CELLS // len(columns), 2048)
    for start in range(0, len(values), step):
        rows = slice(start, start + step)
        values[rows] = np.array([column[rows] for column in columns], dtype).T
    return values


def recode_columns(values: np.ndarray, lookups: Mapping[int, np.ndarray]) -> None:
    """Replace, in place, each code c in column j by lookups[j][c]."""
    starts = np.cumsum([0, *map(len, lookups.values())])
    lookup = np.concatenate(list(lookups.values())).astype(np.float64)
    cells.recode(values, np.fromiter(lookups, np.int64), starts, lookup)


@join_pieces.register
def _join_tables(first: Table, pieces: Sequence[Table]) -> Table:
    values, levels = np.concatenate([piece.values for piece in pieces]), {}
    for column in sorted({column for piece in pieces for column in piece.levels}):
        if all(piece.levels.get(column) is first.levels.get(column) for piece in pieces):
            levels[column] = first.levels[column]
            continue
        codes, texts = zip(*(piece.categories(column) for piece in pieces), strict=True)
        lookup, levels[column] = pd.factorize(np.concatenate(texts))
        starts = np.cumsum([0, *map(len, texts[:-1])])
        positions = np.concatenate(codes) + np.repeat(starts, list(map(len, codes)))
        positions = np.nan_to_num(positions, nan=-1).astype(np.intp)
        values[:, column] = np.append(lookup, np.nan)[positions]
    return Table(values, first.names, levels, first.derived)


def as_matrix(X: Any) -> Any:
    """Check that X is a table, a DataFrame or a 2-D array, without converting its cells."""
    if scipy.sparse.issparse(X):
        raise TypeError("Sparse input is not supported. Convert it with X.toarray().")
    if hasattr(type(X), "require_target"):
        raise InputError("X is a Dataset. Pass its fields: dataset.X, and dataset.y if needed.")
    if not isinstance(X, Table | pd.DataFrame | np.ndarray) and hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if not isinstance(X, Table | pd.DataFrame):
        is_list, array = isinstance(X, list | tuple), np.asarray(X)
        X = np.asarray(X, dtype=object) if is_list and array.dtype.kind == "U" else array
    if len(X.shape) != 2:
        raise InputError(
            f"Expected a 2D array of rows and columns, got shape {X.shape}. Reshape your data "
            "with X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row."
        )
    if not X.shape[1]:
        raise InputError(
            f"Found 0 feature(s) (shape={X.shape}) while a minimum of 1 is required. "
            "Keep at least one column beside the target."
        )
    return X


def as_table(X: Any) -> Table:
    """Convert any in-memory X. Text and booleans become categories, timestamps two columns."""
    X = as_matrix(X)
    if isinstance(X, Table):
        return X
    if isinstance(X, np.ndarray) and X.dtype.kind in "fiub":
        return Table(_as_floats(X))
    frame = pd.DataFrame(X)
    names = column_names(frame)
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in set(frame.dtypes)):
        return Table(_as_floats(frame.to_numpy()), names)
    columns = [
        (source, *converted)
        for source, (_, series) in zip(names or [""] * X.shape[1], frame.items(), strict=True)
        for converted in _convert(series)
    ]
    numbers = {values.dtype for _, _, values, texts in columns if texts is None}
    dtype = np.float32 if numbers == {np.dtype(np.float32)} else np.float64
    return Table(
        side_by_side([values for _, _, values, _ in columns], dtype),
        names and tuple(source + suffix for source, suffix, _, _ in columns),
        {j: texts for j, (_, _, _, texts) in enumerate(columns) if texts is not None},
        {source + suffix: source for source, suffix, _, _ in columns if suffix and names},
    )


def column_names(frame: pd.DataFrame) -> tuple[str, ...] | None:
    """The names as text, or None for pandas' default numbering."""
    given = frame.columns.tolist()
    if given == list(range(len(given))):
        return None
    names = tuple(map(str, given))
    if len(set(names)) < len(names):
        repeated = next(name for name, count in Counter(names).items() if count > 1)
        raise InputError(f"Two columns are called {repeated!r}. Give each its own name.")
    return names


def _as_floats(array: np.ndarray) -> np.ndarray:
    return np.require(
        array, np.float32 if array.dtype == np.float32 else np.float64, ["A", "C", "E"]
    )


def _convert(series: pd.Series) -> Iterator[tuple[str, np.ndarray, np.ndarray | None]]:
    """Yield (suffix of the name, values, levels) for each column that the series becomes."""
    dtype = series.dtype
    if dtype == np.dtype(object) and (coded := _factorize_strings(series.to_numpy())):
        yield "", *coded
        return
    inferred = types.infer_dtype(series, skipna=True) if dtype == np.dtype(object) else ""
    if dtype.kind == "c":
        raise InputError(f"Complex data not supported, as in column {series.name!r}.")
    if dtype.kind == "M" or inferred in ("datetime", "date"):
        moments = pd.DatetimeIndex(series)
        yield " hour", np.asarray(moments.hour, np.float64), None
        yield " weekday", np.asarray(moments.day_of_week, np.float64), WEEKDAYS
    elif dtype.kind == "m":
        yield "", series.dt.total_seconds().to_numpy(np.float64, na_value=np.nan), None
    elif dtype.kind == "b":
        yield "", series.to_numpy(np.float64, na_value=np.nan), _TRUTH
    elif dtype == np.dtype(np.float32):
        yield "", series.to_numpy(), None
    elif types.is_numeric_dtype(dtype) or inferred in _NUMBER_KINDS:
        yield "", series.to_numpy(np.float64, na_value=np.nan), None
    else:
        yield "", *_factorize(series.array)


def _factorize_strings(values: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """None unless all cells are strings or gaps. Arrow checks and codes them faster than pandas."""
    if len(values) and type(values[0]) is str:
        with suppress(pa.ArrowException, UnicodeError):
            if isinstance(texts := pa.array(values, from_pandas=True), pa.StringArray):
                parts = texts.dictionary_encode()
                return np.asarray(parts.indices), np.asarray(parts.dictionary)
    return None


def _factorize(values: Any) -> tuple[np.ndarray, np.ndarray]:
    try:
        codes, distinct = pd.factorize(values)
    except TypeError as error:
        raise TypeError(
            f"Every cell of the argument must be a string or a number: {error}"
        ) from None
    texts = np.asarray(distinct, dtype=object)
    if types.infer_dtype(texts) != "string":
        merged, texts = pd.factorize(np.array([as_text(value) for value in texts], dtype=object))
        codes = np.append(merged, -1)[codes]
    return with_nan_for_gaps(codes), texts


def with_nan_for_gaps(codes: np.ndarray) -> np.ndarray:
    """Codes without a -1 stay whole numbers, which saves a copy on their way into a matrix."""
    return np.where(codes < 0, np.nan, codes) if codes.min(initial=0) < 0 else codes


def as_text(value: Any) -> str:
    """A category's name. 3 and 3.0 are one category, as a gap turns whole numbers into floats."""
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if is_whole else value)
