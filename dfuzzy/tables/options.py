"""How a table is read and which of its columns are used."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

from dfuzzy.errors import InputError, suggest

FORMATS = ("text", "parquet", "zarr", "npy", "excel", "arff", "keel", "svmlight", "matlab")
ROLES = ("target", "bags", "weight", "group", "time")

ColumnName = str | int

_COLUMN_LISTS = ("drop", "categorical", "numeric", "absolute_time", "keep")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "spaces": " ", "comma": ","}


def _option(description: str, default: Any = None) -> Any:
    return field(default=default, metadata={"help": description})


@dataclass(frozen=True)
class ReadOptions:
    """A column is given by its name in any letter case, or by position: 0 is first, -1 last."""

    target: str | int | None = _option("The column to predict: a name, or a position from 0.")
    bags: str | int | None = _option("The column of bag ids.")
    weight: str | int | None = _option("The column of row weights.")
    group: str | int | None = _option("The column whose groups stay together in folds.")
    time: str | int | None = _option("The column that orders the rows in time.")
    drop: Sequence[ColumnName] = _option("Columns to leave out.", ())
    categorical: Sequence[ColumnName] = _option("Columns to read as categories.", ())
    numeric: Sequence[ColumnName] = _option("Columns to read as numbers, even 007.", ())
    absolute_time: Sequence[ColumnName] = _option("Timestamps to use as days since 1970 too.", ())
    keep: Sequence[ColumnName] = _option("Id columns to carry into the predictions.", ())
    where: str | None = _option("An SQL condition that rows must meet, such as: age >= 18")
    format: str | None = _option(f"Overrides the file's extension: {', '.join(FORMATS)}.")
    encoding: str = _option("The encoding of a text file.", "utf-8")
    separator: str | None = _option("What separates cells: a character, tab or spaces.")
    decimal: str | None = _option("The decimal mark: . or ,")
    header: bool | None = _option("Whether the first row holds the column names.")
    skip_rows: int | None = _option("The number of lines above the table.")
    missing: Sequence[str] = _option("Further texts or numbers that mean a missing cell.", ())
    date_format: str | None = _option("How dates are written, such as %d/%m/%Y")
    sheet: str | None = _option("The sheet of an Excel file.")
    array: str | None = _option("The array of a Zarr group or MATLAB file.")
    scratch: str | None = _option("A folder or URL for the parsed copy of a large text file.")

    @classmethod
    def of(cls, given: dict[str, Any]) -> Self:
        """Check options that a user gave. `None` stands for the default."""
        known = [option.name for option in fields(cls)]
        for name in given:
            if name not in known:
                raise InputError(f"There is no reading option {name!r}.{suggest(name, known)}")
        values = {name: value for name, value in given.items() if value is not None}
        for name in values.keys() & {*_COLUMN_LISTS, "missing"}:
            is_single = isinstance(values[name], str | int | float)
            values[name] = (values[name],) if is_single else tuple(values[name])
        values["missing"] = tuple(map(str, values.get("missing", ())))
        if "separator" in values:
            values["separator"] = _SEPARATOR_NAMES.get(values["separator"], values["separator"])
        return cls(**values)

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise InputError(f"--format must be one of {', '.join(FORMATS)}, not {self.format!r}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be a point or a comma, not {self.decimal!r}.")
        mark = self.separator
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise InputError(f"--separator must be one character, tab or spaces, not {mark!r}.")
        if self.skip_rows is not None and self.skip_rows < 0:
            raise InputError("--skip-rows cannot be negative.")
        try:
            codecs.lookup(self.encoding)
        except LookupError:
            raise InputError(
                f"There is no encoding {self.encoding!r}. Try utf-8, cp1252 or utf-16."
            ) from None

    def columns_named(self) -> list[ColumnName]:
        roles = [getattr(self, role) for role in ROLES if getattr(self, role) is not None]
        return roles + [name for option in _COLUMN_LISTS for name in getattr(self, option)]
