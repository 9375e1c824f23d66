"""Writing a file so that it is either whole or as it was."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from dfuzzy.errors import InputError
from dfuzzy.tables.buckets import has_buckets
from dfuzzy.tables.files import File, writing

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(destination: PathLike) -> Iterator[Path]:
    """Yield a local path to write; if the block ends well, that file becomes `destination`.

    A local file is renamed into place. Any other is uploaded, which object stores make atomic.
    """
    file = File.at(destination)
    if not file.is_local:
        with TemporaryDirectory(prefix="dfuzzy-") as folder:
            yield Path(folder, "part")
            with writing(file):
                file.filesystem.put_file(os.path.join(folder, "part"), file.path)
        return
    target = Path(file.path).resolve()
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


def check_upload(destination: PathLike) -> None:
    """Find out before long work whether a bucket takes our writes: only a write can tell."""
    file = File.at(destination)
    if has_buckets(file.filesystem):
        probe = f"{file.path.rpartition('/')[0] or file.path}/.dfuzzy-{uuid4().hex[:12]}.part"
        with writing(file):
            file.filesystem.pipe_file(probe, b"")
        with suppress(PermissionError):
            file.filesystem.rm_file(probe)
