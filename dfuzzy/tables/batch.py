"""Rows that have been read and typed, and what their fields are called in the file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from dfuzzy.blocks import concatenate, take

# The field of `Rows` that each role of a column fills.
FIELDS = {
    "target": "y",
    "weight": "weight",
    "bags": "bags",
    "group": "groups",
    "time": "times",
    "fold": "folds",
}


@dataclass(frozen=True, eq=False)
class Batch:
    """`X` is a `Table`, `kept` a DataFrame, and any other field an array or a Categorical."""

    fields: Mapping[str, Any]
    size: int

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, rows: slice) -> "Batch":
        fields = {name: take(values, rows) for name, values in self.fields.items()}
        return Batch(fields, len(range(self.size)[rows]))

    def only(self, names: Sequence[str]) -> "Batch":
        return Batch({name: self.fields[name] for name in names}, self.size)


def join_batches(batches: Sequence[Batch]) -> Batch:
    fields = {name: concatenate([b.fields[name] for b in batches]) for name in batches[0].fields}
    if "kept" in fields:
        fields["kept"] = pd.DataFrame(fields["kept"]).reset_index(drop=True)
    return Batch(fields, sum(map(len, batches)))


@dataclass(frozen=True)
class Origin:
    """The column that has each role, the columns that were left out, and remarks on the file.

    With `has_timestamps`, the field `times` holds seconds since 1970 in UTC. `missing` are the
    user's markers, which have been turned into gaps.
    """

    roles: Mapping[str, str] = field(default_factory=dict)
    dropped: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    n_folds: int | None = None
    has_timestamps: bool = False
    missing: tuple[str, ...] = ()
