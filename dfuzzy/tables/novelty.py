"""How rows to predict differ from the rows that a model was trained on."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from dfuzzy.kernels import cells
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
    table = schema.select(table)
    codes = schema.code(table)
    least, most, gaps = (part.tolist() for part in cells.column_ranges(codes))
    unseen, new_gaps, out_of_range = Counter[str](), Counter[str](), Counter[str]()
    examples: list[str] = []
    for j, column in enumerate(schema.columns):
        if gaps[j] and not column.n_missing:
            new_gaps[column.source] = int(gaps[j])
        if column.categories is None:
            # A model that was trained on float32 saw its range rounded.
            low, high = column.low - 1e-7 * abs(column.low), column.high + 1e-7 * abs(column.high)
            if least[j] < low or most[j] > high:
                values = codes[:, j].astype(np.float64)
                out_of_range[column.name] = int(np.sum((values < low) | (values > high)))
        elif column.categories and most[j] >= len(column.categories):
            is_unseen = codes[:, j] >= len(column.categories)
            unseen[column.name] = int(is_unseen.sum())
            own, levels = table.categories(j)
            examples += list(count_codes(own[is_unseen], levels))[:1]
    return Novelty(len(table), unseen, new_gaps, out_of_range, tuple(examples[:_EXAMPLES]))
