"""The arrays of a store, one uncompressed chunk to a block of rows.

Zarr writes their metadata. Chunks are read and written directly, because Zarr would take a lost
chunk for zeros, and copies each chunk once more than a pass needs.
"""

from dataclasses import dataclass
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
from numcodecs import VLenUTF8

from dfuzzy.errors import InputError
from dfuzzy.tables.files import File

MAX_LISTED = 4096
MISSING, UNLISTED = -1, -2

_KIND = "a store"


def _chunk(folder: File, index: int, n_dimensions: int = 1) -> File:
    return folder / ".".join(["c", str(index), *"0" * (n_dimensions - 1)])


def read_chunk(folder: File, index: int, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    values = np.empty(shape, dtype)
    chunk = _chunk(folder, index, len(shape))
    with chunk.opened(_KIND) if chunk.is_local else _fetched(chunk) as stream:
        if stream.readinto(values.reshape(-1).view(np.uint8)) != values.nbytes:  # type: ignore[attr-defined]
            raise InputError(f"{chunk.label} is cut short. Copy the store or ingest it again.")
    return values


def _fetched(chunk: File) -> BytesIO:
    """In one request, where opening a remote file would first ask for its size."""
    with chunk.reading(_KIND):
        return BytesIO(chunk.filesystem.cat_file(chunk.path))


def read_text_chunk(folder: File, index: int) -> np.ndarray:
    with _chunk(folder, index).opened(_KIND) as stream:
        return VLenUTF8().decode(stream.read())


class ArrayWriter:
    """Appends rows to an array. Its type widens if later rows need that."""

    def __init__(self, folder: File, chunk_rows: int) -> None:
        self.folder, self.chunk_rows = folder, chunk_rows
        self.n_rows = self._n_chunks = 0
        self._waiting: list[np.ndarray] = []
        self._like: Any = None

    @property
    def dtype(self) -> np.dtype:
        return self._like.dtype

    def append(self, values: np.ndarray) -> None:
        if self._like is None:
            self._like = np.empty((0, *values.shape[1:]), values.dtype.newbyteorder("<"))
        elif (wider := np.result_type(self.dtype, values.dtype)) != self.dtype:
            self._widen(wider)
        while len(values):
            room = self.chunk_rows - self.n_rows % self.chunk_rows
            self._waiting.append(values[:room])
            self.n_rows, values = self.n_rows + len(self._waiting[-1]), values[room:]
            if self.n_rows % self.chunk_rows == 0:
                self._flush()

    def finish(self) -> None:
        import zarr

        if not self._n_chunks:
            self.chunk_rows = max(self.n_rows, 1)
        if self._waiting:
            shape = (-self.n_rows % self.chunk_rows, *self._like.shape[1:])
            is_text = self.dtype == object
            self._waiting.append(np.full(shape, "" if is_text else 0, self.dtype))
            self._flush()
        written: dict[str, Any] = {}
        zarr.create_array(
            written,
            shape=(self.n_rows, *self._like.shape[1:]),
            chunks=(self.chunk_rows, *self._like.shape[1:]),
            dtype=str if self.dtype == object else self.dtype,
            compressors=None,
            chunk_key_encoding={"name": "default", "separator": "."},
            zarr_format=3,
        )
        self._write(self.folder / "zarr.json", [written["zarr.json"].to_bytes()])

    def _flush(self) -> None:
        chunk = _chunk(self.folder, self._n_chunks, self._like.ndim)
        if self.dtype == object:
            self._write(chunk, [VLenUTF8().encode(np.concatenate(self._waiting))])
        else:
            self._write(chunk, [_raw(_exactly(part, self.dtype)) for part in self._waiting])
        self._waiting, self._n_chunks = [], self._n_chunks + 1

    def _write(self, file: File, parts: list[Any]) -> None:
        if file.is_local:
            file.filesystem.makedirs(self.folder.path, exist_ok=True)
        with file.filesystem.open(file.path, "wb") as stream:
            for part in parts:
                stream.write(part)

    def _widen(self, dtype: np.dtype) -> None:
        shape = (self.chunk_rows, *self._like.shape[1:])
        for index in range(self._n_chunks):
            values = _exactly(read_chunk(self.folder, index, shape, self.dtype), dtype)
            self._write(_chunk(self.folder, index, len(shape)), [_raw(values)])
        self._like = self._like.astype(dtype)


def _exactly(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if values.dtype.kind in "iu" and dtype.kind == "f" and (np.abs(values) > 2**53).any():
        raise InputError(
            "A column holds whole numbers above 2^53 as well as gaps or fractions, which a store "
            "cannot keep exactly. Save that column as text."
        )
    return np.ascontiguousarray(values, dtype)


def _raw(values: np.ndarray) -> memoryview:
    return values.reshape(-1).view(np.uint8).data


class CategoryWriter:
    """Codes a column's categories by one list, and keeps as text those past `MAX_LISTED`."""

    def __init__(self, text_folder: File, chunk_rows: int) -> None:
        self._listed = pd.Index([], dtype=object)
        self._text = ArrayWriter(text_folder, chunk_rows)
        self._n_rows = 0

    def encode(self, codes: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Turn positions in `levels`, or -1, into int16 codes."""
        found = self._listed.get_indexer(pd.Index(levels, dtype=object))
        new = np.flatnonzero(found < 0)[: MAX_LISTED - len(self._listed)]
        if len(new):
            found[new] = np.arange(len(new)) + len(self._listed)
            self._listed = pd.Index([*self._listed, *levels[new]], dtype=object)
        result = np.append(np.where(found < 0, UNLISTED, found), MISSING).astype(np.int16)[codes]
        if self._text.n_rows or (result == UNLISTED).any():
            while (behind := self._n_rows - self._text.n_rows) > 0:
                self._text.append(np.full(min(behind, self._text.chunk_rows), "", object))
            self._text.append(np.append(np.where(found < 0, levels, ""), "").astype(object)[codes])
        self._n_rows += len(codes)
        return result

    def finish(self) -> dict[str, Any]:
        """The arguments of `Categories`."""
        if self._text.n_rows:
            self._text.finish()
        text_array = self._text.folder.name if self._text.n_rows else None
        return {"listed": self._listed.tolist(), "text_array": text_array}


@dataclass(frozen=True, eq=False)
class Categories:
    listed: np.ndarray
    text_array: str | None

    def decode(self, codes: np.ndarray, store: File, index: int) -> tuple[np.ndarray, np.ndarray]:
        """A block's codes as positions in its levels."""
        if self.text_array is None or not len(rows := np.flatnonzero(codes == UNLISTED)):
            return codes, self.listed
        more, texts = pd.factorize(read_text_chunk(store / self.text_array, index)[rows])
        codes = codes.astype(np.result_type(codes.dtype, np.int32))
        codes[rows] = more + len(self.listed)
        return codes, np.concatenate([self.listed, texts])
