"""Parquet files, one row group to a piece."""

from collections.abc import Collection, Iterator
from functools import partial
from itertools import accumulate

import pyarrow as pa
import pyarrow.parquet as pq

from dfuzzy.tables.files import File
from dfuzzy.tables.limits import check_columns
from dfuzzy.tables.options import ReadOptions
from dfuzzy.tables.readers.source import Cells, Piece, Source, Wanted, block_rows, listed, ready

# A larger row group would not fit a worker, so its file is streamed like text.
_MOST_GROUP_CELLS = 2**25


def read_parquet(file: File, options: ReadOptions, expected: Collection[str]) -> Source:
    with file.opened("Parquet") as stream:
        parquet = pq.ParquetFile(stream)
        schema, metadata = parquet.schema_arrow, parquet.metadata
        check_columns(len(schema), file.label)
        counts = [metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)]
        index = (schema.pandas_metadata or {}).get("index_columns", [])
    runs = _join_small_groups(counts, block_rows(len(schema)))
    sizes = tuple(sum(counts[i] for i in run) for run in runs)
    starts = accumulate(sizes, initial=1)
    texts = tuple(f.name for f in schema if f.type in (pa.string(), pa.large_string()))
    pieces = [partial(_read, file, texts, *piece) for piece in zip(runs, starts, strict=False)]
    is_huge = max(sizes, default=0) * len(schema) > _MOST_GROUP_CELLS
    return Source(
        file.label,
        tuple(schema.names),
        partial(_stream, file) if is_huge else listed(pieces),
        None if is_huge else sizes,
        dict(zip(schema.names, schema.types, strict=True)),
        unused=tuple(name for name in index if name in schema.names),
        locations=(file.url,),
    )


def _join_small_groups(counts: list[int], most_rows: int) -> list[list[int]]:
    runs: list[list[int]] = []
    size = most_rows + 1
    for index, count in enumerate(counts):
        if size + count > most_rows:
            runs.append([])
            size = 0
        runs[-1].append(index)
        size += count
    return runs


def _read(
    file: File, texts: tuple[str, ...], groups: list[int], start: int, wanted: Wanted
) -> Cells:
    with file.opened("Parquet") as stream:
        parquet = pq.ParquetFile(stream, read_dictionary=texts, page_checksum_verification=True)
        table = parquet.read_row_groups(groups, list(wanted.names), use_threads=False)
    return _as_cells(table, start, file.label)


def _stream(file: File) -> Iterator[Piece]:
    with file.opened("Parquet") as stream:
        parquet, start = pq.ParquetFile(stream, buffer_size=2**16, pre_buffer=False), 1
        for batch in parquet.iter_batches(block_rows(len(parquet.schema_arrow))):
            yield ready(_as_cells(batch, start, file.label))
            start += batch.num_rows


def _as_cells(table: pa.Table, start: int, label: str) -> Cells:
    columns = dict(zip(table.schema.names, table.columns, strict=True))
    return Cells(label, range(start, start + table.num_rows), columns)
