"""Files at a path or fsspec URL: finding them, opening them, and naming what went wrong."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO, Any, AnyStr

import fsspec
import pyarrow as pa
from fsspec.implementations.local import LocalFileSystem

from dfuzzy.errors import InputError, suggest, without_secrets
from dfuzzy.tables.buckets import check_bucket, has_buckets
from dfuzzy.tables.limits import check_whole_file

ZARR_MARKERS = ("zarr.json", ".zarray", ".zgroup")


def _open_zip(raw: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(raw)
    names = [name for name in archive.namelist() if name[-1] != "/" and "__MACOSX" not in name]
    if len(names) != 1:
        raise ValueError(f"it holds {len(names)} files, not one; unpack it")
    return archive.open(names[0])


_UNPACKERS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
    ".zst": lambda raw: pa.CompressedInputStream(raw, "zstd"),
}


def public_name(url: str) -> str:
    """A URL without the password or signature that it may carry."""
    return re.sub(r"(?<=://)[^/]*@|\?.*=.*", "", url) if "://" in url else url


@dataclass(frozen=True)
class File:
    """A file or folder. `label` is what messages call it."""

    filesystem: Any
    path: str
    label: str

    @classmethod
    def at(cls, location: str | os.PathLike[str]) -> "File":
        url = os.fspath(location)
        try:
            filesystem, path = fsspec.url_to_fs(url)
        except (ImportError, ValueError) as error:
            extra = " Install dfuzzy's extra s3." if url.startswith("s3") else ""
            cause = str(error).rstrip(".")
            raise InputError(f"Cannot reach {public_name(url)}: {cause}.{extra}") from None
        if has_buckets(filesystem):
            check_bucket(filesystem, path, public_name(url))
        return cls(filesystem, path.rstrip("/") or path, public_name(url))

    def __repr__(self) -> str:
        return f"<File {self.label}>"  # Dask logs the arguments of a task that fails

    def __truediv__(self, name: str) -> "File":
        return File(self.filesystem, f"{self.path}/{name}", f"{self.label.rstrip('/')}/{name}")

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, LocalFileSystem)

    @property
    def url(self) -> str:
        return self.path if self.is_local else self.filesystem.unstrip_protocol(self.path)

    @property
    def name(self) -> str:
        return PurePosixPath(public_name(self.path)).name

    @property
    def compression(self) -> str | None:
        suffix = PurePosixPath(self.name.lower()).suffix
        return suffix if suffix in _UNPACKERS else None

    @property
    def extension(self) -> str:
        """In lower case, and before any extension of compression."""
        return PurePosixPath(self.name.lower().removesuffix(self.compression or "")).suffix

    def is_zarr(self) -> bool:
        return any(self.filesystem.isfile((self / marker).path) for marker in ZARR_MARKERS)

    @contextmanager
    def opened(self, kind: str) -> Iterator[IO[bytes]]:
        """The unpacked bytes. Whatever a reader of `kind` raises becomes an `InputError`."""
        with self.reading(kind), ExitStack() as stack:
            stream = stack.enter_context(self.filesystem.open(self.path, "rb"))
            if self.compression:
                stream = stack.enter_context(_UNPACKERS[self.compression](stream))
            yield stream

    @contextmanager
    def text(self, encoding: str) -> Iterator[IO[str]]:
        """The text, with every kind of line end as a line feed."""
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        with self.opened("text") as stream:
            try:
                yield io.TextIOWrapper(stream, codec)
            except UnicodeError:
                raise self.encoding_error(encoding) from None

    def encoding_error(self, encoding: str) -> InputError:
        return InputError(
            f"{self.label} is not {encoding} text. Name its encoding, such as --encoding cp1252 "
            "(Windows) or --encoding utf-16, or save it as UTF-8."
        )

    def whole(self, kind: str) -> io.BytesIO:
        """All the unpacked bytes of a format that cannot be streamed."""
        with self.opened(kind) as stream:
            return io.BytesIO(b"".join(self._within_limit(stream)))

    def whole_text(self, encoding: str) -> str:
        with self.text(encoding) as text:
            return "".join(self._within_limit(text))

    def _within_limit(self, stream: IO[AnyStr]) -> Iterator[AnyStr]:
        check_whole_file(self.filesystem.size(self.path) or 0, self.label)
        size = 0
        while part := stream.read(2**22):
            check_whole_file(size := size + len(part), self.label)
            yield part

    def reading(self, kind: str) -> AbstractContextManager[None]:
        return reading(self.label, kind)


@contextmanager
def reading(label: str, kind: str) -> Iterator[None]:
    # Readers of binary formats raise errors of every class on a damaged file.
    try:
        yield
    except (InputError, MemoryError):
        raise
    except FileNotFoundError:
        raise InputError(
            f"{label} does not exist, or a part of it is gone. On a cluster, every worker must "
            "see it under this path."
        ) from None
    except PermissionError:
        raise InputError(
            f"Access to {label} is denied. Check its permissions and your credentials."
        ) from None
    except Exception as error:
        raise InputError(
            f"{label} cannot be read as {kind}: {_cause(error)}. If it is damaged or cut short, "
            "copy or export it again."
        ) from error


def _cause(error: Exception) -> str:
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return without_secrets(text)[:200].rstrip(".")


@contextmanager
def writing(destination: File) -> Iterator[None]:
    """Name the destination when the disk is full, access is denied or a bucket is missing."""
    try:
        yield
    except (ConnectionError, TimeoutError):
        raise  # these may be a cluster's, and not the destination's
    except OSError as error:
        raise InputError(
            f"Cannot write {destination.label}: {_cause(error)}. Check the path, its permissions "
            "and the free space."
        ) from error


def find_files(root: File) -> list[File]:
    """The file itself, or the visible files of a folder or glob, in natural order."""
    filesystem = root.filesystem
    with root.reading("data"):
        filesystem.invalidate_cache()
        if filesystem.isfile(root.path) or root.is_zarr():
            return [root]
        if filesystem.isdir(root.path):
            found = _files_below(root)
        elif re.search(r"[*?\[]", root.path):
            matched = [File(filesystem, p, public_name(p)) for p in filesystem.glob(root.path)]
            found = [file for m in matched if _is_visible(m.name) for file in find_files(m)]
        else:
            with suppress(FileNotFoundError):
                filesystem.info(root.path)  # unlike isfile, this tells when access is denied
            raise InputError(f"{root.label} does not exist.{_nearest_name(root)}")
    if not found:
        raise InputError(f"There are no data files in {root.label}. Check the path.")
    return sorted(dict.fromkeys(found), key=lambda file: _natural_order(file.path))


def _files_below(folder: File) -> list[File]:
    names = [path[len(folder.path) :].lstrip("/") for path in folder.filesystem.find(folder.path)]
    if folder.extension == ".zarr" or any(PurePosixPath(n).name in ZARR_MARKERS for n in names):
        raise InputError(
            f"{folder.label} is not a whole Zarr store: it is half-written, or a folder of stores. "
            "Write it again, or name one store."
        )
    return [folder / name for name in names if all(map(_is_visible, name.split("/")))]


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "_", "~$"))


def _natural_order(path: str) -> list[Any]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", path))]


def _nearest_name(file: File) -> str:
    folder = os.path.dirname(file.path)
    names = os.listdir(folder) if file.is_local and os.path.isdir(folder) else []
    return suggest(file.name, names) or " Check the path."
