"""The finished fits of a search, in a folder on any fsspec file system.

`dfuzzy-search.json` says which search it is, and each `fits-*.json` holds some results. Every
file is written once, so nothing is renamed or appended to. One that was cut short is ignored.
"""

import json
import re
import secrets
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Any

from dfuzzy.errors import InputError
from dfuzzy.selection.identity import digest
from dfuzzy.selection.outcomes import Outcome
from dfuzzy.tables.atomic import PathLike
from dfuzzy.tables.buckets import has_buckets
from dfuzzy.tables.files import File

FORMAT = "dfuzzy-search"
VERSION = 1

_HEADER = "dfuzzy-search.json"
_PART = re.compile(r"fits-[0-9a-f]{16}\.json")
_FIELDS = ("candidate", "fold", "scores", "fit_time", "score_time")
_LONGEST_PAUSE = 30.0  # seconds between writes, which otherwise is a hundredth of the time so far


class Checkpoint:
    """`seed` is the one that the first run drew, for whatever has no `random_state`."""

    def __init__(self, location: PathLike) -> None:
        self._folder = _Folder(location)
        self._header = self._read_header()
        self.seed: int = self._header["seed"] if self._header else secrets.randbelow(2**31)
        self._search = ""

    def _read_header(self) -> dict[str, Any] | None:
        header = self._folder.read(_HEADER)
        if header is None and not self._folder.parts():
            return None
        if isinstance(header, dict) and header.get("format") == FORMAT:
            if isinstance(header.get("version"), int) and header["version"] > VERSION:
                raise InputError(
                    f"The checkpoint {self._folder} was written by a later dfuzzy. Upgrade dfuzzy."
                )
            if isinstance(header.get("seed"), int) and isinstance(header.get("identity"), dict):
                return header
        raise InputError(
            f"The checkpoint {self._folder} is damaged: {_HEADER} cannot be read. "
            "Delete the checkpoint, or name another."
        )

    def claim(self, identity: Mapping[str, str]) -> None:
        """Start a checkpoint of this search, or refuse one of another."""
        self._search = digest([identity, self.seed])
        if self._header is None:
            header = {"format": FORMAT, "version": VERSION, "seed": self.seed, "identity": identity}
            self._folder.create()
            self._folder.write(_HEADER, header)
            return
        known = self._header["identity"]
        if changed := [
            name for name in {**identity, **known} if identity.get(name) != known.get(name)
        ]:
            hint = " Shuffled folds need a random_state." if changed == ["the folds"] else ""
            raise InputError(
                f"The checkpoint {self._folder} is from another search, which differs in "
                f"{', '.join(changed)}. Delete the checkpoint, or name another.{hint}"
            )

    def finished(self) -> Iterator[list[Outcome]]:
        for name in self._folder.parts():
            part = self._folder.read(name)
            is_ours = isinstance(part, dict) and part.get("search") == self._search
            if is_ours and part.get("digest") == digest(json.dumps(part.get("fits"))):
                yield [Outcome(*(fit[key] for key in _FIELDS)) for fit in part["fits"]]

    @contextmanager
    def recording(self) -> Iterator["_Recorder"]:
        recorder = _Recorder(self._folder, self._search)
        try:
            yield recorder
        finally:
            recorder.close()


class _Recorder:
    """Writes from a thread, so that results never wait for a slow fit to bring the next."""

    def __init__(self, folder: "_Folder", search: str) -> None:
        self._folder, self._search = folder, search
        self._queue: SimpleQueue[list[Outcome]] = SimpleQueue()
        self._closing = threading.Event()
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._write_all, daemon=True)
        self._thread.start()

    def add(self, outcomes: list[Outcome]) -> None:
        """Failures are not kept: a resumed search tries them again, as the cause may be gone."""
        self._check()
        self._queue.put([outcome for outcome in outcomes if outcome.error is None])

    def close(self) -> None:
        self._closing.set()
        self._queue.put([])
        self._thread.join()
        self._check()

    def _check(self) -> None:
        error, self._error = self._error, None
        if error:
            raise error

    def _write_all(self) -> None:
        start = time.monotonic()
        while not (self._closing.is_set() and self._queue.empty()):
            outcomes = self._queue.get()
            while not self._queue.empty():
                outcomes += self._queue.get()
            if fits := [dict(zip(_FIELDS, outcome, strict=False)) for outcome in outcomes]:
                part = {"search": self._search, "digest": digest(json.dumps(fits)), "fits": fits}
                try:
                    self._folder.write(f"fits-{secrets.token_hex(8)}.json", part)
                except Exception as error:
                    self._error = error
                    return
            self._closing.wait(min((time.monotonic() - start) / 100, _LONGEST_PAUSE))


class _Folder:
    def __init__(self, location: PathLike) -> None:
        self._file = File.at(location)
        self._filesystem, self._path = self._file.filesystem, self._file.path
        self._filesystem.invalidate_cache(self._path)
        if self._filesystem.isfile(self._path):
            raise InputError(f"The checkpoint {self} is a file. Give the name of a folder.")

    def __str__(self) -> str:
        return self._file.label

    def create(self) -> None:
        if not has_buckets(self._filesystem):
            self._filesystem.makedirs(self._path, exist_ok=True)

    def names(self) -> list[str]:
        try:
            paths = self._filesystem.ls(self._path, detail=False)
        except FileNotFoundError:
            return []
        return sorted(path.rpartition("/")[2] for path in paths)

    def parts(self) -> list[str]:
        return [name for name in self.names() if _PART.fullmatch(name)]

    def read(self, name: str) -> Any:
        try:
            return json.loads(self._filesystem.cat_file(f"{self._path}/{name}"))
        except (FileNotFoundError, ValueError):
            return None

    def write(self, name: str, content: Any) -> None:
        self._filesystem.pipe_file(f"{self._path}/{name}", json.dumps(content).encode())

    def remove(self) -> None:
        for name in [*self.parts(), *({_HEADER} & {*self.names()})]:
            self._filesystem.rm_file(f"{self._path}/{name}")
        if not (has_buckets(self._filesystem) or self.names()):  # rmdir would delete a bucket
            with suppress(OSError):
                self._filesystem.rmdir(self._path)


def remove_checkpoint(location: PathLike) -> None:
    """Delete a checkpoint's files, and its folder if nothing else is there."""
    _Folder(location).remove()
