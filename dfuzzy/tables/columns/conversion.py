"""From a file's cells to typed values. A cell that does not fit its column stops the read."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dfuzzy.errors import InputError
from dfuzzy.tables.columns.markers import Markers
from dfuzzy.tables.columns.spelling import (
    ANY_NUMBER,
    NumberStyle,
    as_floats,
    as_strings,
    flags,
    fold_category,
    matches,
    tidy,
    without_gaps,
)
from dfuzzy.tables.columns.timestamps import ISO, parse_times
from dfuzzy.tables.readers.source import Cells
from dfuzzy.tables.table import as_text

Kind = Literal["number", "category", "hour", "weekday", "days"]

_TRUTHS = {"true": "True", "TRUE": "True", "false": "False", "FALSE": "False"}


@dataclass(frozen=True)
class Reading:
    """How the source's `column` becomes the column `name`.

    `gaps` are the categories that mean a missing cell unless they are among `known`, a model's
    own categories. `missing` are the user's markers that hold in this column, and `is_truth`
    unites the spellings of true and false.
    """

    column: str
    name: str
    kind: Kind
    gaps: frozenset[str] = frozenset()
    known: tuple[str, ...] = ()
    is_truth: bool = False
    date_format: str = ISO
    missing: Markers = field(default_factory=Markers)

    @property
    def is_time(self) -> bool:
        return self.kind in ("hour", "weekday", "days")


def value_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def is_string(kind: pa.DataType) -> bool:
    return value_type(kind) in (pa.string(), pa.large_string(), pa.string_view())


def plain_column(cells: Cells, name: str) -> pa.Array:
    column = cells.column(name)
    column = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
    return column.cast(pa.string()) if is_string(column.type) else column


def read_numbers(cells: Cells, reading: Reading, style: NumberStyle) -> np.ndarray:
    """float32 if the file has it, and otherwise float64, with NaN for a gap."""
    name, missing = reading.column, reading.missing
    column = plain_column(cells, name)
    if column.type == pa.string():
        values, bad = style.parse(column, missing.texts)
        if len(bad):
            raise _not_a_number(cells, name, int(bad[0]), column, style)
    elif pa.types.is_duration(column.type):
        values = column.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s")
    elif pa.types.is_time(column.type):
        values = as_floats(column.cast(pa.time64("ns")).cast(pa.int64())) / 3.6e12
    elif column.type == pa.float32():
        values = column.to_numpy(zero_copy_only=False)
    else:
        try:
            values = as_floats(column)
        except pa.ArrowException:
            raise _wrong_type(cells, name, column, "numbers") from None
    if missing.numbers and column.type != pa.bool_():
        values = np.where(missing.among_numbers(values), np.nan, values)
    if np.isinf(values).any():
        row = int(np.isinf(values).argmax())
        raise cells.error(
            row, name, f"{values[row]} is infinite. Give a number, or leave it empty."
        )
    return values


def _not_a_number(
    cells: Cells, name: str, row: int, texts: pa.Array, style: NumberStyle
) -> Exception:
    text = texts[row].as_py()
    remedy = "Correct it, name it with --missing, or read the column with --categorical."
    if matches(pa.array([text.strip()]), ANY_NUMBER)[0]:
        remedy = (
            f"The decimal mark was taken to be {style.decimal!r}. Correct it or give --decimal."
        )
    return cells.error(row, name, f"{text[:60]!r} is not a number. {remedy}")


def _wrong_type(cells: Cells, name: str, column: pa.Array, wanted: str) -> InputError:
    return InputError(
        f"{cells.label}, column {name!r}: it holds {column.type}, where {wanted} are needed. "
        "Convert it, or leave it out with --drop."
    )


def read_categories(cells: Cells, reading: Reading) -> tuple[np.ndarray, np.ndarray]:
    """Return positions in the levels, with -1 for a gap, and the levels as text."""
    column = cells.column(reading.column)
    try:
        column = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
        levels = column.dictionary
        if pa.types.is_binary(levels.type) or pa.types.is_large_binary(levels.type):
            levels = levels.cast(pa.string())
    except pa.ArrowException:
        raise _wrong_type(cells, reading.column, column, "categories") from None
    indices = column.indices
    codes = (indices.cast(pa.int32()).fill_null(-1) if indices.null_count else indices).to_numpy()
    texts = levels.to_numpy(zero_copy_only=False)
    if not is_string(levels.type):
        values = texts if levels.type == pa.float32() else levels.to_pylist()
        spelt = [None if value is None or value != value else as_text(value) for value in values]
    elif _needs_respelling(levels, reading, cells.is_text):
        spelt = [None if t is None else tidy(t) if cells.is_text else t for t in texts]
        gaps = reading.gaps.difference(reading.known if cells.is_text else ())
        spelt = [None if text in gaps else text for text in spelt]
    else:
        return codes, texts
    if reading.missing:
        is_marker = reading.missing.among_texts(as_strings(spelt))
        spelt = [None if marked else text for text, marked in zip(spelt, is_marker, strict=True)]
    merged, texts = pd.factorize(np.array(_as_known(spelt, reading), dtype=object))
    return np.append(merged, -1)[codes], texts


def category_texts(cells: Cells, reading: Reading) -> pa.Array:
    codes, levels = read_categories(cells, reading)
    return pa.array(levels, pa.string()).take(pa.array(codes, mask=codes < 0))


def _needs_respelling(levels: pa.Array, reading: Reading, is_text: bool) -> bool:
    """Most columns do not, and a column of ids is too long for a loop."""
    if levels.null_count or flags(pc.is_in(levels, as_strings(reading.gaps))).any():
        return True
    if reading.missing and reading.missing.among_texts(levels.cast(pa.string())).any():
        return True
    if reading.known:
        return not flags(pc.is_in(levels, as_strings(reading.known))).all()
    return is_text and bool(reading.is_truth or matches(levels, r"^\s|\s$|[^ -~]").any())


def _as_known(texts: list[str | None], reading: Reading) -> list[str | None]:
    """Spell each text as the one category of the model that it resembles, if there is one."""
    known = {tidy(text): text for text in reading.known} | {text: text for text in reading.known}
    if reading.is_truth:
        known |= _TRUTHS | ({"1": "True", "0": "False"} if reading.known else {})
    n_alike = Counter(map(fold_category, reading.known))
    alike = {key: text for text in reading.known if n_alike[key := fold_category(text)] == 1}
    for text in set(filter(None, texts)).difference(known) if alike else ():
        known[text] = alike.get(fold_category(text), text)
    return [text and known.get(text, text) for text in texts]


def read_times(cells: Cells, reading: Reading, in_utc: bool) -> np.ndarray:
    """datetime64[us] as the local clock showed it, or in UTC if the zone is known."""
    times = _read_clock(cells, reading, in_utc)
    if not len(moments := reading.missing.moments):
        return times
    local = _read_clock(cells, reading, in_utc=False) if in_utc else times
    return np.where(np.isin(local, moments), np.datetime64("NaT", "us"), times)


def _read_clock(cells: Cells, reading: Reading, in_utc: bool) -> np.ndarray:
    column = plain_column(cells, reading.column)
    if column.type == pa.string():
        texts = without_gaps(column, reading.missing.texts)
        times = parse_times(texts, reading.date_format, in_utc)
        if (bad := np.isnat(times) & flags(texts.is_valid())).any():
            form = "2024-01-31" if reading.date_format == ISO else reading.date_format
            raise cells.error(
                row := int(bad.argmax()),
                reading.column,
                f"{texts[row].as_py()[:60]!r} is not a date like {form}. Correct it, give "
                "--date-format, or read the column with --categorical.",
            )
        return times
    if not (pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)):
        if column.null_count < len(column):
            raise _wrong_type(cells, reading.column, column, "timestamps")
        return np.full(len(column), np.datetime64("NaT", "us"), "datetime64[us]")
    if getattr(column.type, "tz", None) and not in_utc:
        column = pc.local_timestamp(column)
    return column.to_numpy(zero_copy_only=False).astype("datetime64[us]")


def time_part(times: np.ndarray, kind: Kind) -> np.ndarray:
    if kind == "days":
        return (times - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    hours = times.astype("datetime64[h]").astype(np.int64)
    part = hours % 24 if kind == "hour" else (hours // 24 + 3) % 7  # 1970 began on a Thursday
    return np.where(np.isnat(times), np.nan, part)
