"""`--where`: an SQL condition, which DuckDB evaluates with no access to files or networks."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from dfuzzy.errors import InputError, suggest
from dfuzzy.tables.columns.conversion import (
    Reading,
    category_texts,
    plain_column,
    read_numbers,
    read_times,
)
from dfuzzy.tables.columns.spelling import NumberStyle, flags, fold
from dfuzzy.tables.readers.source import Cells

_TOKEN = re.compile(r"""'(?:[^']|'')*'|"((?:[^"]|"")*)"|([^\W\d]\w*)""")
_SEALED = {"enable_external_access": False, "threads": 1, "python_enable_replacements": False}


def columns_in(condition: str, names: Sequence[str]) -> list[str]:
    words = [quoted.replace('""', '"') or bare for quoted, bare in _TOKEN.findall(condition)]
    folded = set(map(fold, filter(None, words)))
    found = [name for name in names if fold(name) in folded]
    if not found:
        hint = next(filter(None, (suggest(word, names) for word in filter(None, words))), "")
        raise InputError(f"--where names no column of the data.{hint}")
    return found


def select_rows(
    cells: Cells, condition: str, readings: Sequence[Reading], style: NumberStyle
) -> np.ndarray:
    """The positions of the rows that meet the condition. A missing cell meets no comparison."""
    import duckdb

    table = pa.table({reading.column: _typed(cells, reading, style) for reading in readings})
    try:
        with duckdb.connect(config=dict(_SEALED)) as connection:
            connection.execute("SET TimeZone = 'UTC'")
            answer = connection.from_arrow(table).select(duckdb.SQLExpression(condition))
            met = answer.to_arrow_table().column(0)
    except duckdb.Error as error:
        raise InputError(
            f"--where cannot be used: {str(error).splitlines()[0].rstrip('!.')}. Put text in "
            """single quotes and odd names in double quotes: city = 'Rome' AND "unit price" > 2"""
        ) from None
    if met.type != pa.bool_() or len(met) != len(cells):
        raise InputError("--where must be true or false for each row, such as: age >= 18")
    return np.flatnonzero(flags(met))


def _typed(cells: Cells, reading: Reading, style: NumberStyle) -> pa.Array:
    column = plain_column(cells, reading.column)
    if reading.is_time:
        return pa.array(read_times(cells, reading, in_utc=False), from_pandas=True)
    is_marked = bool(reading.missing.numbers) and pa.types.is_integer(column.type)
    if column.type != pa.string() and not pa.types.is_floating(column.type) and not is_marked:
        return column
    if reading.kind == "number" or column.type != pa.string():
        return pa.array(read_numbers(cells, reading, style), from_pandas=True)
    texts = category_texts(cells, reading)
    is_truth = reading.is_truth and set(texts.unique().to_pylist()) <= {"True", "False", None}
    return texts.cast(pa.bool_()) if is_truth else texts
