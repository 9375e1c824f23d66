"""A study's CSV, which is both its result and its checkpoint."""

import os
import time
from collections.abc import Sequence
from typing import Any

import pandas as pd

from dfuzzy.errors import InputError
from dfuzzy.tables.atomic import PathLike, replacing
from dfuzzy.tables.files import File

_PLACE = ("dataset", "estimator", "repeat", "fold")
_FACTS = ("fit_seconds", "score_seconds", "n_rules", "model_bytes", "params", "error")
_KEYS = ("split_key", "estimator_key")
_SECONDS_BETWEEN_WRITES = 1.0
_ADVICE = "Delete those rows, or give the study another name for them or another file."


class StudyFile:
    """Rows of text, one for each fit. Rows that an earlier run wrote are never dropped."""

    def __init__(self, path: PathLike, metrics: Sequence[str]) -> None:
        self.path = os.fspath(path)
        self.columns = [*_PLACE, "n_train", "n_test", *metrics, *_FACTS, *_KEYS]
        self._rows = {tuple(row[name] for name in _PLACE): row for row in self._read()}
        self._next_write, self._is_saved = 0.0, True

    def _read(self) -> list[dict[str, str]]:
        filesystem, location = (found := File.at(self.path)).filesystem, found.path
        if not filesystem.isfile(location) or not filesystem.size(location):
            return []
        try:
            with filesystem.open(location) as file:
                frame = pd.read_csv(file, dtype=str, keep_default_na=False)
        except ValueError:
            frame = pd.DataFrame()
        if frame.columns.tolist() != self.columns:
            is_study = set(_KEYS) <= set(frame.columns)
            cause = "a study with other metrics" if is_study else "something other than a study"
            raise InputError(f"{self.path} holds {cause}. Move it, or choose another file.")
        return frame.to_dict("records")

    def check_same(self, column: str, key_column: str, keys: dict[str, str], what: str) -> None:
        """Refuse to mix in scores that were made in another way under the same name."""
        for row in self._rows.values():
            if not row["error"] and keys.get(row[column], row[key_column]) != row[key_column]:
                raise InputError(
                    f"{self.path} holds scores for {row[column]!r} from other {what}. {_ADVICE}"
                )

    def has_scores(self, *place: Any) -> bool:
        row = self._rows.get(tuple(map(str, place)))
        return row is not None and not row["error"]

    def add(self, values: dict[str, Any]) -> None:
        row = {name: "" if pd.isna(v := values.get(name)) else str(v) for name in self.columns}
        self._rows[tuple(row[name] for name in _PLACE)] = row
        self._is_saved = False
        if time.monotonic() >= self._next_write:
            self.save()

    def save(self) -> None:
        if self._is_saved:
            return
        with replacing(self.path) as part:
            pd.DataFrame(self._rows.values(), columns=self.columns).to_csv(part, index=False)
        self._next_write, self._is_saved = time.monotonic() + _SECONDS_BETWEEN_WRITES, True

    def frame(self) -> pd.DataFrame:
        frame = pd.DataFrame(self._rows.values(), columns=self.columns)
        numbers = frame.columns.difference(["dataset", "estimator", "params", "error", *_KEYS])
        return frame.assign(**{name: pd.to_numeric(frame[name]) for name in numbers})


def check_name(name: Any) -> None:
    """A name must come back from the file as it went in, and be no formula to a spreadsheet."""
    if not (isinstance(name, str) and name.isprintable() and name and name == name.strip()):
        raise InputError(f"A name must be one line of text, not {name!r}.")
    if name[0] in "=+-@":
        raise InputError(
            f"A spreadsheet would read the name {name!r} as a formula. Give a name that does not "
            f"start with {name[0]}."
        )
