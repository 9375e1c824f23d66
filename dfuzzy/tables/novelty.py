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
_TILE_CELLS = 2**15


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
                f"Cells with rare or unseen categories: {counted(self.unseen)}, such as {examples}."
            )
        if self.new_gaps:
            lines.append(f"Missing cells where training had none: {counted(self.new_gaps)}.")
        if self.out_of_range:
            lines.append(f"Values outside the training range: {counted(self.out_of_range)}.")
        return "\n".join(lines)


def find_novelty(table: Table, schema: Schema) -> Novelty:
    table = schema.select(table)
    codes = schema.code(table)
    is_number = schema.n_categories < 0
    low = np.where(is_number, [column.low for column in schema.columns], -np.inf)
    high = np.where(is_number, [column.high for column in schema.columns], schema.n_categories - 1)
    # A model that was trained on float32 saw its range rounded.
    low, high = low - 1e-7 * np.abs(low), high + 1e-7 * np.abs(high)
    beyond, gaps = _count_outside(codes, low, high).tolist(), cells.column_ranges(codes)[2]
    unseen, new_gaps, out_of_range = Counter[str](), Counter[str](), Counter[str]()
    examples: list[str] = []
    for j, column in enumerate(schema.columns):
        if gaps[j] and not column.n_missing:
            new_gaps[column.source] = int(gaps[j])
        if beyond[j] and column.categories is None:
            out_of_range[column.name] = beyond[j]
        elif beyond[j] and column.categories:
            unseen[column.name] = beyond[j]
            own, levels = table.categories(j)
            examples += list(count_codes(own[codes[:, j] > high[j]], levels))[:1]
    return Novelty(len(table), unseen, new_gaps, out_of_range, tuple(examples[:_EXAMPLES]))


def _count_outside(codes: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """For each column. A tile of rows is compared as one long row, which NumPy does far faster."""
    width, counts = len(low), np.zeros(len(low), np.intp)
    n_rows = max(_TILE_CELLS // width, 1)
    lows, highs = np.tile(low, n_rows), np.tile(high, n_rows)
    for start in range(0, len(codes), n_rows):
        tile = codes[start : start + n_rows].ravel()
        outside = (tile < lows[: len(tile)]) | (tile > highs[: len(tile)])
        counts += np.bincount(np.flatnonzero(outside) % width, minlength=width)
    return counts
