"""Plain arrays: `.npy` files, and Zarr arrays and groups that other programs wrote."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse

from dfuzzy.errors import InputError, suggest
from dfuzzy.tables.files import File, reading
from dfuzzy.tables.limits import MAX_DENSE_CELLS, check_columns
from dfuzzy.tables.options import ReadOptions
from dfuzzy.tables.readers.source import Cells, Source, Wanted, block_rows, listed, numbered
from dfuzzy.tables.table import Table

TARGET_NAMES = ("y", "target", "class", "label", "labels", "gnd")

# A store's metadata chooses its codecs, and numcodecs has one that unpickles.
_SAFE_CODECS = {
    *("bytes", "transpose", "sharding_indexed", "crc32c", "vlen-utf8", "zstd", "gzip", "blosc"),
    *("zlib", "lz4", "bz2", "lzma", "delta", "shuffle", "bitround", "quantize", "packbits"),
    *("fixedscaleoffset", "crc32", "adler32", "fletcher32"),
}
_CODEC_NAME = re.compile(r'"(?:name|id)": "(?:numcodecs\.)?([^"]*)"')


def array_source(
    label: str,
    matrix: Any,
    vectors: Mapping[str, Any],
    chunk_rows: int = 1,
    names: tuple[str, ...] | None = None,
) -> Source:
    """A source of anything that can be sliced by rows. A vector such as `y` is the target."""
    if len(matrix.shape) not in (1, 2):
        raise InputError(
            f"{label} has shape {tuple(matrix.shape)}, but a table has rows and columns. "
            "For an image or raster use dfuzzy.segment."
        )
    if matrix.dtype.kind not in "fiub":
        raise InputError(f"{label} holds {matrix.dtype}, not numbers. Save it as Parquet or CSV.")
    n_rows, n_columns = matrix.shape[0], prod(matrix.shape[1:])
    check_columns(n_columns, label)
    columns = names or numbered(n_columns)
    step = max(block_rows(n_columns) // chunk_rows, 1) * chunk_rows
    runs = [range(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]
    types = dict.fromkeys(columns, pa.from_numpy_dtype(_float_type(matrix.dtype)))
    types |= {name: _as_arrow(np.empty(0, vector.dtype)).type for name, vector in vectors.items()}
    targets = [name for name in vectors if name.lower() in TARGET_NAMES]
    return Source(
        label,
        (*columns, *vectors),
        listed([partial(_read_rows, label, matrix, columns, vectors, run) for run in runs]),
        tuple(map(len, runs)),
        types,
        named=False,
        roles={"target": targets[0]} if targets else {},
        unused=tuple(vectors),
    )


def _read_rows(
    label: str,
    matrix: Any,
    names: tuple[str, ...],
    vectors: Mapping[str, Any],
    run: range,
    wanted: Wanted,
) -> Cells:
    rows, table = slice(run.start, run.stop), None
    with reading(label, "an array"):
        columns = {name: _as_arrow(vectors[name][rows]) for name in wanted.names if name in vectors}
        if len(columns) < len(wanted.names):
            values = matrix[rows].toarray() if scipy.sparse.issparse(matrix) else matrix[rows]
            values = np.require(values, _float_type(values.dtype), ["A", "C"])
            table = Table(values.reshape(len(run), len(names)), names)
    return Cells(label, range(run.start + 1, run.stop + 1), columns, table)


def _float_type(dtype: np.dtype) -> type:
    return np.float32 if dtype.kind == "f" and dtype.itemsize <= 4 else np.float64


def _as_arrow(vector: np.ndarray) -> pa.Array:
    if vector.dtype.kind in "fiubMm":
        return pa.array(vector.astype(vector.dtype.newbyteorder("="), copy=False))
    return pa.array(vector.tolist(), pa.binary() if vector.dtype.kind == "S" else pa.string())


@dataclass(frozen=True)
class _NpyRows:
    """Reads runs of rows from a `.npy` file on any file system."""

    file: File
    shape: tuple[int, ...]
    is_fortran: bool
    dtype: np.dtype
    offset: int

    def __getitem__(self, rows: slice) -> np.ndarray:
        n_rows, width = rows.stop - rows.start, prod(self.shape[1:])
        if self.is_fortran:
            values = np.empty((width, n_rows), self.dtype)
            starts = [j * self.shape[0] + rows.start for j in range(width)]
        else:
            values, starts = np.empty((1, n_rows * width), self.dtype), [rows.start * width]
        with self.file.opened("a .npy file") as stream:
            for start, run in zip(starts, values, strict=True):
                stream.seek(self.offset + start * self.dtype.itemsize)
                if stream.readinto(run.view(np.uint8)) != run.nbytes:  # type: ignore[attr-defined]
                    raise EOFError("it ends before its last row")
        return values.T if self.is_fortran else values.reshape(n_rows, *self.shape[1:])


def read_npy(file: File, options: ReadOptions, expected: Collection[str]) -> Source:
    with file.opened("a .npy file") as stream:
        is_first_version = np.lib.format.read_magic(stream) == (1, 0)
        module = np.lib.format
        read = module.read_array_header_1_0 if is_first_version else module.read_array_header_2_0
        rows = _NpyRows(file, *read(stream), stream.tell())
        end = rows.offset + prod(rows.shape) * rows.dtype.itemsize
        if rows.dtype.kind in "fiub":
            stream.seek(end - 1)
            if not stream.read(1):
                raise EOFError("it ends before its last row")
    return replace(array_source(file.label, rows, {}), locations=(file.url,))


def read_zarr(file: File, options: ReadOptions, expected: Collection[str]) -> Source:
    import zarr

    with file.reading("a Zarr store"):
        node = zarr.open(file.url, mode="r")
        arrays = {"X": node} if isinstance(node, zarr.Array) else dict(sorted(node.arrays()))
    matrices = {name: array for name, array in arrays.items() if array.ndim > 1}
    name = choose_array(matrices or arrays, arrays, options.array, file.label)
    matrix = arrays.pop(name)
    vectors = {key: array for key, array in arrays.items() if array.shape == matrix.shape[:1]}
    for array in (matrix, *vectors.values()):
        _check_zarr_array(array, file.label)
    source = array_source(file.label, matrix, vectors, (*matrix.chunks, 1)[0])
    return replace(source, locations=(file.url,))


def choose_array(
    likely: Collection[str], present: Collection[str], asked: str | None, label: str
) -> str:
    if asked is not None:
        if asked not in present:
            raise InputError(f"{label} has no array {asked!r}.{suggest(asked, present)}")
        return asked
    named = [name for name in likely if name.lower() == "x"] or list(likely)
    if len(named) != 1:
        raise InputError(
            f"{label} holds {', '.join(map(repr, present)) or 'no array'}. "
            "Name the one with the features by --array."
        )
    return named[0]


def _check_zarr_array(array: Any, label: str) -> None:
    metadata = array.metadata.to_dict()
    chain = [metadata.get(key) for key in ("codecs", "filters", "compressor")]
    if unknown := set(_CODEC_NAME.findall(json.dumps(chain, default=_settings))) - _SAFE_CODECS:
        raise InputError(
            f"{label} uses the codec {unknown.pop()!r}, which dfuzzy does not run. "
            "Save it with Zarr's default codecs."
        )
    if array.ndim in (1, 2) and array.chunks[0] * prod(array.shape[1:]) > MAX_DENSE_CELLS:
        raise InputError(
            f"{label} has chunks of {array.chunks[0]:,} rows, too many to read at once. "
            "Save it with fewer rows in a chunk."
        )


def _settings(value: Any) -> Any:
    return value.get_config() if hasattr(value, "get_config") else str(value)
