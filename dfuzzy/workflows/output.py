"""Where a step sends what it has to say."""

from collections.abc import Sequence
from typing import Any, Protocol


class Output(Protocol):
    def say(self, text: str) -> None:
        """A result, for people to read."""

    def table(self, rows: Sequence[Sequence[Any]]) -> None:
        """Results in columns, under a first row of headings."""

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
