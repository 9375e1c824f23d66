"""Results as CSV, Parquet or Zarr: streamed, in input order, and whole or not at all."""

import gzip
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from dfuzzy.errors import InputError
from dfuzzy.tables.atomic import PathLike, replacing
from dfuzzy.tables.batch import Batch, Origin
from dfuzzy.tables.columns.conversion import is_string, value_type
from dfuzzy.tables.files import File, writing
from dfuzzy.tables.folder_swap import check_replaceable
from dfuzzy.tables.store import write_store

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_PARQUET = (".parquet", ".pq")

_STARTS_FORMULA = r"^[\s\x{feff}]*[=+\-@＝＋－＠]|^[\t\r]"
_HARMLESS = r"^([+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[+-])$"
# A spreadsheet that splits at semicolons does not see this file's quotes.
_FORMULA_INSIDE = r"([;\t\r\n][ \"]*)([=@]|[+-][^\s;]*[(|!])"


def check_destination(out: PathLike) -> None:
    """Refuse, before any long work, a name that results cannot be written to."""
    file = File.at(out)
    compressions = (None, ".gz") if file.extension in _SEPARATORS else (None,)
    if (
        file.extension not in (*_SEPARATORS, *_PARQUET, ".zarr")
        or file.compression not in compressions
    ):
        raise InputError(
            f"Cannot tell how to write {file.label}. End its name with .csv, .csv.gz, .tsv, "
            ".parquet or .zarr."
        )
    with writing(file):
        if file.extension == ".zarr":
            check_replaceable(file)
        elif file.filesystem.isdir(file.path):
            raise InputError(f"{file.label} is a folder. Give the name of a file.")


def write_table(out: PathLike, frames: pd.DataFrame | Iterable[pd.DataFrame]) -> None:
    """Write a DataFrame, or several with the same columns, in the format that `out` names."""
    check_destination(out)
    file, parts = File.at(out), iter([frames] if isinstance(frames, pd.DataFrame) else frames)
    with writing(file):
        if file.extension == ".zarr":
            write_store(file, (Batch({"kept": frame}, len(frame)) for frame in parts), Origin())
            return
        with replacing(out) as path:
            tables = _as_tables(parts)
            if file.extension in _PARQUET:
                _write_parquet(path, tables)
            else:
                _write_text(path, tables, _SEPARATORS[file.extension], bool(file.compression))


def _as_tables(frames: Iterable[pd.DataFrame]) -> Iterator[pa.Table]:
    """Every table gets the types of the first."""
    schema = None
    for frame in frames:
        try:
            table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
            schema = schema or pa.schema([(f.name, _written_type(f.type)) for f in table.schema])
            table = table.cast(schema)
        except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
            raise InputError(
                f"A column to write mixes types ({error.args[-1]}). Save each kept column with "
                "one type in all files."
            ) from None
        yield table


def _written_type(kind: pa.DataType) -> pa.DataType:
    return pa.string() if is_string(kind) or value_type(kind) == pa.null() else value_type(kind)


def _write_parquet(path: Path, tables: Iterator[pa.Table]) -> None:
    first = next(tables)
    texts = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(path, first.schema, use_dictionary=texts) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _write_text(path: Path, tables: Iterable[pa.Table], separator: str, packed: bool) -> None:
    with path.open("wb") as raw, gzip.GzipFile("", "wb", 3, raw, 0) if packed else raw as file:
        for index, table in enumerate(tables):
            names = defuse(pa.array(table.column_names, pa.string())).to_pylist()
            table = pa.table([_as_cells(column) for column in table.columns], names=names)
            options = pyarrow.csv.WriteOptions(include_header=index == 0, delimiter=separator)
            pyarrow.csv.write_csv(table, file, options)


def _as_cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False")
    if pa.types.is_primitive(column.type) or pa.types.is_decimal(column.type):
        return column
    if column.type != pa.string():
        texts = [None if value is None else str(value) for value in column.to_pylist()]
        column = pa.chunked_array([texts], pa.string())
    coded = column.combine_chunks().dictionary_encode()
    return defuse(coded.dictionary).take(coded.indices)


def defuse(texts: pa.Array) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would run. Numbers and signs stay."""
    is_risky = pc.and_not(
        pc.match_substring_regex(texts, _STARTS_FORMULA), pc.match_substring_regex(texts, _HARMLESS)
    )
    texts = pc.if_else(is_risky, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)
    return pc.replace_substring_regex(texts, _FORMULA_INSIDE, r"\1'\2")
