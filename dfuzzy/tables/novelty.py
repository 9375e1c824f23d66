"""How rows to predict differ from the rows that a model was trained on."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dfuzzy.tables.phrases import abridged, counted, shown
from dfuzzy.tables.schema import Schema
from dfuzzy.tables.summary import count_codes
from dfuzzy.tables.table import Table

_EXAMPLES = 3


@dataclass(frozen=True)
class Novelty:
    """Cells by column. `unseen` includes categories that were too rare for the model to keep."""

    n_rows: int = 0
    unseen: Counter[str] = field(default_factory=Counter)
    new_gaps: Counter[str] = field(default_factory=Counter)
    out_of_range: Counter[str] = field(default_factory=Counter)
    examples: tuple[str, ...] = ()

    def __add__(self, other: "Novelty") -> "Novelty":
        return Novelty(
            self.n_rows + other.n_rows,
            self.unseen + other.unseen,
            self.new_gaps + other.new_gaps,
            self.out_of_range + other.out_of_range,
            tuple(dict.fromkeys(self.examples + other.examples))[:_EXAMPLES],
        )

    def to_dict(self) -> dict[str, Any]:
        names = ("unseen", "new_gaps", "out_of_range")
        return {"n_rows": self.n_rows} | {name: dict(getattr(self, name)) for name in names}

    def __str__(self) -> str:
        lines = []
        if self.unseen:
            examples = abridged([shown(text[:40]) for text in self.examples])
            lines.append(
                f"Cells with unseen categories: {counted(self.unseen)}, such as {examples}."
            )
        if self.new_gaps:
            lines.append(f"Missing cells where training had none: {counted(self.new_gaps)}.")
        if self.out_of_range:
            lines.append(f"Values outside the training range: {counted(self.out_of_range)}.")
        return "\n".join(lines)


def find_novelty(table: Table, schema: Schema) -> Novelty:
    codes, columns = schema.code(table), schema.columns
    is_number = schema.n_categories < 0
    low = np.where(is_number, [column.low for column in columns], -np.inf)
    high = np.where(is_number, [column.high for column in columns], schema.n_categories - 1)
    # A model that was trained on float32 saw its range rounded.
    low, high = low - 1e-7 * np.abs(low), high + 1e-7 * np.abs(high)
    beyond = np.count_nonzero((codes < low) | (codes > high), axis=0).tolist()
    gaps = np.count_nonzero(np.isnan(codes), axis=0).tolist()
    unseen, new_gaps, out_of_range = Counter[str](), Counter[str](), Counter[str]()
    examples: list[str] = []
    for j, column in enumerate(columns):
        if gaps[j] and not column.n_missing:
            new_gaps[column.source] = gaps[j]
        if beyond[j] and column.categories is None:
            out_of_range[column.name] = beyond[j]
        elif beyond[j] and column.categories:
            unseen[column.name] = beyond[j]
            names = table.column_names
            own, levels = table.categories(names.index(column.name) if column.name in names else j)
            examples += list(count_codes(own[codes[:, j] > high[j]], levels))[:1]
    return Novelty(len(table), unseen, new_gaps, out_of_range, tuple(examples[:_EXAMPLES]))
