"""What every reader returns: named columns, in pieces that are read on demand."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from dfuzzy.errors import InputError
from dfuzzy.tables.batch import Origin
from dfuzzy.tables.limits import check_columns
from dfuzzy.tables.summary import Counts
from dfuzzy.tables.table import Table

BLOCK_CELLS = 2**22
_MOST_BLOCK_ROWS = 2**19


def block_rows(n_columns: int) -> int:
    return min(max(BLOCK_CELLS // max(n_columns, 1), 16), _MOST_BLOCK_ROWS)


class Wanted(NamedTuple):
    """The columns to read. A text reader may parse those in `numbers` itself, which is faster."""

    names: tuple[str, ...]
    numbers: frozenset[str] = frozenset()
    decimal: str = "."


@dataclass(frozen=True, eq=False)
class Cells:
    """Some rows of a file: Arrow columns, and a matrix if the file holds one.

    `rows` are the row or line numbers that messages give. `is_text` says that the file has no
    types, so that its cells are to be trimmed and searched for missing markers.
    """

    label: str
    rows: range | np.ndarray
    columns: Mapping[str, Any] = field(default_factory=dict)
    matrix: Table | None = None
    is_text: bool = False

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def matrix_positions(self) -> dict[str, int]:
        names = () if self.matrix is None else self.matrix.column_names
        return {name: j for j, name in enumerate(names)}

    def column(self, name: str) -> pa.Array:
        if self.matrix is None or name not in self.matrix_positions:
            column = self.columns[name]
            if isinstance(column, pa.ChunkedArray):
                return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
            return column
        j = self.matrix_positions[name]
        values = pa.array(self.matrix.values[:, j], from_pandas=True)
        if j not in self.matrix.levels:
            return values
        return pa.array(self.matrix.levels[j], pa.string()).take(values.cast(pa.int64()))

    def take(self, rows: np.ndarray) -> "Cells":
        return replace(
            self,
            rows=np.asarray(self.rows)[rows],
            columns={name: column.take(rows) for name, column in self.columns.items()},
            matrix=None if self.matrix is None else self.matrix[rows],
        )

    def error(self, row: int, name: str, problem: str) -> InputError:
        return InputError(f"{self.label}, row {self.rows[row]}, column {name!r}: {problem}")


Piece = Callable[[Wanted], Cells]


@dataclass(frozen=True, eq=False)
class Source:
    """A table in one file or many.

    `sizes` are the pieces' row counts if they are known, and then any piece can be read anywhere.
    Otherwise the pieces are a stream. `types` lacks the columns whose type the file does not give.
    `roles` are the format's own target, bags and so on, `unused` the columns that are no features
    unless asked for, and `derived` maps a computed column to the one that it came from.
    """

    label: str
    names: tuple[str, ...]
    pieces: Callable[[], Iterable[Piece]]
    sizes: tuple[int, ...] | None = None
    types: Mapping[str, pa.DataType] = field(default_factory=dict)
    named: bool = True
    roles: Mapping[str, str] = field(default_factory=dict)
    kept: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()
    derived: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    locations: tuple[str, ...] = ()
    n_folds: int | None = None
    separator: str | None = None
    has_bare_na: bool = False  # R's missing cells, which arrive as "?"
    saved: tuple[Origin, Counts | None] = (Origin(), None)  # what a store recorded

    def __post_init__(self) -> None:
        check_columns(len(self.names), self.label)
        if len(set(self.names)) < len(self.names):
            repeated = next(name for name, count in Counter(self.names).items() if count > 1)
            raise InputError(
                f"{self.label} has two columns called {repeated!r}. Give each its own name, or "
                "use --skip-rows if that row is not the header."
            )


def numbered(n_columns: int) -> tuple[str, ...]:
    return tuple(f"x{j}" for j in range(n_columns))


def fresh_name(name: str, taken: Iterable[str]) -> str:
    taken = set(taken)
    while name in taken:
        name += "_"
    return name


def listed(pieces: Sequence[Piece]) -> Callable[[], Iterable[Piece]]:
    return partial(iter, pieces)


def ready(cells: Cells) -> Piece:
    """A piece that has been read already."""
    return partial(_given, cells)


def _given(cells: Cells, wanted: Wanted) -> Cells:
    return cells
