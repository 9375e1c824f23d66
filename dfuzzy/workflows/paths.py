"""What can be known of a step's files before any work. URLs to read are left to their readers."""

import os
from collections.abc import Sequence
from glob import iglob
from pathlib import Path

from dfuzzy.errors import InputError, suggest

_DATA_ENDINGS = (".csv", ".tsv", ".gz", ".parquet", ".pq", "zarr.json")
_REPLACES = "Writing {} would replace a file that this step uses. Choose another name."


def check_inputs(inputs: Sequence[str], written_earlier: Sequence[str]) -> None:
    coming = [Path(path).resolve() for path in _local(written_earlier)]
    for path in _local(inputs):
        source = Path(path).resolve()
        if source.exists() or any(sign in path for sign in "*?["):
            continue
        if not any(p.is_relative_to(source) or source.is_relative_to(p) for p in coming):
            neighbours = os.listdir(source.parent) if source.parent.is_dir() else []
            raise InputError(f"There is no file {path}.{suggest(source.name, neighbours)}")


def check_outputs(outputs: Sequence[str], inputs: Sequence[str]) -> None:
    """Refuse an output that cannot be written, or that would replace an input or another output."""
    taken = [Path(p).resolve() for path in _local(inputs) for p in (path, *iglob(path))]
    for path in _local(outputs):
        target = Path(path).resolve()
        if any(other.is_relative_to(target) or _is_data_in(other, target) for other in taken):
            raise InputError(_REPLACES.format(path))
        taken.append(target)
        folder = next((parent for parent in target.parents if parent.exists()), target)
        if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
            raise InputError(f"Cannot write {path}: {folder} is not a writable folder.")
    for url in (path for path in outputs if not _local([path])):
        from dfuzzy.tables.atomic import check_upload

        if url.rstrip("/") in (source.rstrip("/") for source in inputs):
            raise InputError(_REPLACES.format(url))
        check_upload(url)


def _is_data_in(folder: Path, file: Path) -> bool:
    """Whether reading the folder reads the file. Hidden files are skipped, as are models."""
    if not (file.is_relative_to(folder) and file.exists()):
        return False
    is_hidden = any(name.startswith((".", "_")) for name in file.relative_to(folder).parts)
    return not is_hidden and file.name.lower().endswith(_DATA_ENDINGS)


def _local(paths: Sequence[str]) -> list[str]:
    return [
        path.removeprefix("file://") for path in paths if "://" not in path.removeprefix("file://")
    ]
