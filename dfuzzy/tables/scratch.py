"""The temporary store that holds the parsed copy of a large text file."""

import os
import weakref
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from tempfile import gettempdir
from uuid import uuid4

from dfuzzy.tables.batch import Batch, Origin
from dfuzzy.tables.files import File, writing
from dfuzzy.tables.store import Store, open_store, write_store
from dfuzzy.tables.summary import Counts


@dataclass(frozen=True, eq=False)
class ScratchCopy:
    """Its folder is deleted with the last thing in this process that reads it."""

    store: Store

    def __call__(self, names: Sequence[str], index: int) -> Batch:
        return self.store.load(names, index)


def write_scratch(
    location: str | None, batches: Iterable[Batch], origin: Origin
) -> tuple[ScratchCopy, Counts | None]:
    folder = File.at(location or gettempdir()) / f"dfuzzy-{uuid4().hex}"
    try:
        with writing(folder):
            if folder.is_local:
                os.makedirs(folder.path, mode=0o700)  # other users must not read the rows
            write_store(folder / "rows.zarr", batches, origin)
        store, counts = open_store(folder / "rows.zarr")
    except BaseException:
        _delete(folder, os.getpid())
        raise
    copy = ScratchCopy(store)
    weakref.finalize(copy, _delete, folder, os.getpid())
    return copy, counts


def _delete(folder: File, owner: int) -> None:
    if os.getpid() == owner:
        with suppress(OSError):
            folder.filesystem.rm(folder.path, recursive=True)
