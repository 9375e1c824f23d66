"""Writing a file so that it is either whole or as it was."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import fsspec
from fsspec.implementations.local import LocalFileSystem

from dfuzzy.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(destination: PathLike) -> Iterator[Path]:
    """Yield a local path to write; if the block ends well, that file becomes `destination`.

    A local file is renamed into place. Any other is uploaded, which object stores make atomic.
    """
    filesystem, path = fsspec.url_to_fs(os.fspath(destination))
    if not isinstance(filesystem, LocalFileSystem):
        with TemporaryDirectory(prefix="dfuzzy-") as folder:
            yield Path(folder, "part")
            filesystem.put_file(os.path.join(folder, "part"), path)
        return
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{destination} is a folder or a device. Give the name of a file.")
    target.parent.mkdir(parents=True, exist_ok=True)
    part = target.with_name(f".dfuzzy-{uuid4().hex[:12]}.part")
    try:
        part.touch(mode=target.stat().st_mode & 0o777 | 0o600 if target.exists() else 0o666)
        yield part
        with part.open("rb+") as written:
            os.fsync(written.fileno())
        part.replace(target)
    finally:
        part.unlink(missing_ok=True)
