"""Where a step sends what it has to say."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol


class Output(Protocol):
    def say(self, text: str) -> None:
        """A result, for people to read."""

    def table(self, rows: Sequence[Mapping[str, Any] | Sequence[Any]]) -> None:
        """Results in columns: mappings with equal keys, or lists after one of headings."""

    def json(self, document: Any) -> None:
        """A result, for programs to read."""

    def document(self, text: str) -> None:
        """A result in another language, such as LaTeX, which reaches a file or pipe unchanged."""

    def note(self, text: str) -> None:
        """A remark on the work, kept apart from the results."""

    def progress(self, activity: str, done: int, total: int, detail: str = "") -> None:
        """How far the whole step is."""

    def pass_progress(self, activity: str, done: int, total: int | None) -> None:
        """How far the current pass over the rows is. Passes report this themselves."""


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some(names: Sequence[object], most: int = 8) -> str:
    """List the first few names. Quotes keep a name's own line breaks from starting a line."""
    shown = [text if (text := str(name)).isprintable() else repr(text) for name in names[:most]]
    return ", ".join(shown) + (f" and {len(names) - most:,} more" if len(names) > most else "")
