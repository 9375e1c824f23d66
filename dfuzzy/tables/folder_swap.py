"""Writing a Zarr folder so that it is either whole or marked as unfinished."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from shutil import copymode, rmtree
from typing import Any
from uuid import uuid4

from dfuzzy.errors import InputError
from dfuzzy.tables.files import File

_METADATA = "zarr.json"


def read_mark(folder: File) -> Any:
    """What dfuzzy recorded in a Zarr group's attributes, or None."""
    if not folder.filesystem.isfile((folder / _METADATA).path):
        return None
    with folder.reading("a Zarr store"):
        metadata = json.loads(folder.filesystem.cat_file((folder / _METADATA).path))
        return metadata.get("attributes", {}).get("dfuzzy")


def write_mark(folder: File, mark: dict[str, Any]) -> None:
    """One small file, which every file system writes whole or leaves unreadable."""
    metadata = {"zarr_format": 3, "node_type": "group", "attributes": {"dfuzzy": mark}}
    folder.filesystem.pipe_file((folder / _METADATA).path, json.dumps(metadata).encode())


def check_replaceable(folder: File) -> bool:
    """Return whether a store is there. Anything else that is there is not ours to delete."""
    filesystem = folder.filesystem
    filesystem.invalidate_cache()
    if read_mark(folder) is not None:
        return True
    if filesystem.isfile(folder.path) or (
        filesystem.isdir(folder.path) and filesystem.ls(folder.path)
    ):
        raise InputError(
            f"{folder.label} exists and is not a store that dfuzzy wrote. "
            "Remove it, or choose another name."
        )
    return False


@contextmanager
def replacing_store(destination: File) -> Iterator[File]:
    """Yield a folder marked as unfinished. If the block ends well, it becomes `destination`.

    The block must end with `write_mark`. A local folder is renamed into place. Object storage
    cannot do that: a new store is written where it belongs, and one that replaces another is
    written beside it and then copied, its mark last.
    """
    exists, filesystem = check_replaceable(destination), destination.filesystem
    path = Path(destination.path).resolve().as_posix() if destination.is_local else destination.path
    beside = f"{path.rpartition('/')[0]}/.dfuzzy-{uuid4().hex[:12]}.part"
    part = File(filesystem, beside if exists or destination.is_local else path, destination.label)
    try:
        if destination.is_local:
            filesystem.makedirs(part.path)
        write_mark(part, {"complete": False})
        yield part
        if destination.is_local:
            _rename_over(Path(part.path), Path(path))
    except BaseException:
        with suppress(Exception):
            filesystem.rm(part.path, recursive=True)
        raise
    if exists and not destination.is_local:
        _copy_over(part, destination)


def _rename_over(part: Path, target: Path) -> None:
    old = part.with_suffix(".old")
    try:
        if target.exists():
            copymode(target, part)
            target.rename(old)
        part.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
    rmtree(old, ignore_errors=True)


def _copy_over(part: File, destination: File) -> None:
    filesystem, mark = part.filesystem, read_mark(part)
    write_mark(destination, {"complete": False})
    if stale := _names_below(destination):
        filesystem.rm([(destination / name).path for name in stale])
    for name in _names_below(part):
        filesystem.cp_file((part / name).path, (destination / name).path)
    write_mark(destination, mark)
    filesystem.rm(part.path, recursive=True)


def _names_below(folder: File) -> list[str]:
    names = [path[len(folder.path) + 1 :] for path in folder.filesystem.find(folder.path)]
    return [name for name in names if name != _METADATA]
