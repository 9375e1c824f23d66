"""The terminal as an `Output`: results on stdout, and everything else on stderr."""

import io
import json
import os
import sys
from collections.abc import Sequence
from typing import Any, Self, TextIO

from dfuzzy.cli.progress import Bars, Display, LogLines
from dfuzzy.cli.text import json_ready, printable, table_text
from dfuzzy.errors import without_secrets


class Console:
    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet
        self._warned: set[str] = set()
        self._display = Display()
        if not quiet:
            is_terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
            self._display = Bars(sys.stderr) if is_terminal else LogLines(self.note)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._display.clear()

    def say(self, text: str) -> None:
        self._write(sys.stdout, printable(text))

    def table(self, rows: Sequence[Sequence[Any]]) -> None:
        self.say(table_text(rows))

    def json(self, document: Any) -> None:
        self._write(sys.stdout, json.dumps(json_ready(document), indent=2, default=str))

    def document(self, text: str) -> None:
        self._write(sys.stdout, printable(text) if sys.stdout.isatty() else text)

    def note(self, text: str) -> None:
        if not self._quiet:
            self.complain(text)

    def warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self.complain(f"Warning: {text}")

    def complain(self, text: str) -> None:
        self._write(sys.stderr, printable(without_secrets(text)))

    def progress(self, activity: str, done: int, total: int, detail: str = "") -> None:
        self._display.update("step", activity, done, total, detail)

    def pass_progress(self, activity: str, done: int, total: int | None) -> None:
        self._display.update("pass", activity, done, total, "")

    def _write(self, stream: TextIO, text: str) -> None:
        self._display.clear()
        try:
            print(text, file=stream, flush=True)
        except BrokenPipeError:
            # The reader, such as `head`, has seen enough. The files must still be written.
            with open(os.devnull, "w") as nowhere:
                os.dup2(nowhere.fileno(), stream.fileno())
