"""A pandas or Dask DataFrame, as the source of a store."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa

from dfuzzy.blocks import as_chunked, is_lazy
from dfuzzy.blocks.streaming import stream
from dfuzzy.errors import InputError
from dfuzzy.tables.readers.source import Cells, Piece, Source, block_rows, numbered, ready
from dfuzzy.tables.table import column_names

_LABEL = "The DataFrame"


def read_frame(frame: Any) -> Source:
    like = as_chunked(frame).like if is_lazy(frame) else frame
    if not isinstance(like, pd.DataFrame):
        raise InputError(f"Give a path, a URL or a DataFrame, not a {type(frame).__name__}.")
    given = column_names(like)
    names = given or numbered(like.shape[1])
    types = {name: column.type for name, column in _columns(like, names).items()}
    return Source(_LABEL, names, partial(_pieces, frame, names), types=types, named=bool(given))


def _pieces(frame: Any, names: tuple[str, ...]) -> Iterator[Piece]:
    start, step = 1, block_rows(len(names))
    for block in stream(as_chunked(frame), "read rows") if is_lazy(frame) else [frame]:
        for offset in range(0, len(block), step):
            part = block.iloc[offset : offset + step]
            yield ready(Cells(_LABEL, range(start, start + len(part)), _columns(part, names)))
            start += len(part)


def _columns(frame: pd.DataFrame, names: tuple[str, ...]) -> dict[str, pa.Array]:
    columns = {}
    for name, (_, series) in zip(names, frame.items(), strict=True):
        try:
            column = pa.array(series, from_pandas=True)
        except pa.ArrowException as error:
            raise InputError(f"Column {name!r} mixes types ({error}). Give it one.") from None
        columns[name] = column.cast(pa.string()) if column.type == pa.null() else column
    return columns
