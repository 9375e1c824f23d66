"""Random rows of data of any size, as a record of one pass."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dfuzzy.base.outputs import Outputs, decide
from dfuzzy.blocks import Block, Pass, reuse, run
from dfuzzy.kernels.cells import uniform_draws
from dfuzzy.tables.schema import Schema

SAMPLE_ROWS = 4000
_SAMPLE_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class Drawn:
    """Up to `limit` rows of each group, in a random order that only their numbers decide."""

    codes: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    numbers: np.ndarray
    groups: np.ndarray
    limit: int

    @classmethod
    def of(cls, block: Block, codes: np.ndarray, groups: np.ndarray, limit: int) -> "Drawn":
        rows = _first_of_groups(block.row_numbers, groups, limit)
        y = np.asarray(block.y[rows], object) if "y" in block.fields else np.full(len(rows), None)
        return cls(codes[rows], y, block.weight[rows], block.row_numbers[rows], groups[rows], limit)

    def __add__(self, other: "Drawn") -> "Drawn":
        names = ("codes", "y", "weight", "numbers", "groups")
        both = {name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in names}
        rows = _first_of_groups(both["numbers"], both["groups"], self.limit)
        return Drawn(**{name: values[rows] for name, values in both.items()}, limit=self.limit)


def _first_of_groups(numbers: np.ndarray, groups: np.ndarray, limit: int) -> np.ndarray:
    keys, kept = uniform_draws(numbers, 0), []
    for group in np.flatnonzero(np.bincount(groups)):
        rows = np.flatnonzero(groups == group)
        kept.append(rows[np.argpartition(keys[rows], limit)[:limit]] if len(rows) > limit else rows)
    rows = np.concatenate(kept)
    return rows[np.argsort(keys[rows])]


def draw_rows(block: Block, schema: Schema) -> Drawn:
    limit = max(min(SAMPLE_ROWS, _SAMPLE_CELLS // len(schema)), 200)
    return Drawn.of(block, reuse(Schema.read, schema, block.X), np.zeros(len(block), int), limit)


def draw_by_prediction(
    block: Block, schema: Schema, outputs: Outputs, threshold: tuple[int, float] | None, limit: int
) -> Drawn:
    """Rows of each predicted class or cluster, so that rare ones are among them."""
    codes = reuse(Schema.read, schema, block.X)
    return Drawn.of(block, codes, decide(outputs(codes), threshold), limit)


def sample_of(estimator: Any, X: Any) -> Drawn:
    return run(iter(Pass(draw_rows, estimator.schema_)), estimator.rows_to_judge(X))
