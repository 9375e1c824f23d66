"""The first read of the features: checks, ranges, a fingerprint, and the sample."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dfuzzy.blocks import Block, Call, Highest, Lowest, Pass, Peek, Plan, Stage, concatenate, reuse
from dfuzzy.kernels import cells
from dfuzzy.tables.census import Census, Target, take_census
from dfuzzy.tables.labels import as_numbers, class_codes, label_hashes
from dfuzzy.tables.sample import Sample, class_rates, merge_equal_rows
from dfuzzy.tables.schema import Column, Schema, infinite_cell_error
from dfuzzy.tables.table import Table

MAX_CATEGORIES = 250
SAMPLE_CELLS = 2**22
_FEWEST_SAMPLE_ROWS = 2000
_FEWEST_ROWS_FOR_AN_ID = 50
_ID_NAME = re.compile(r"(^|[\W_])(?i:id|key|index)$|[a-z]I[dD]$")


@dataclass(frozen=True, eq=False)
class Survey:
    """What every fit knows before it starts. It has seen only the rows that have weight."""

    schema: Schema
    census: Census
    sample: Sample
    fingerprint: str
    seed: int

    @property
    def classes(self) -> np.ndarray:
        return self.census.classes

    @property
    def n_rows(self) -> int:
        return int(self.census.class_rows.sum())

    @property
    def total_weight(self) -> float:
        return float(self.census.class_weights.sum())


class _Findings(NamedTuple):
    low: Lowest
    high: Highest
    n_missing: np.ndarray
    hash_sum: int
    drawn: list[tuple[Table, np.ndarray, np.ndarray, np.ndarray]]


def survey_rows(target: Target, sample_rows: int, seed: int) -> Plan[Survey]:
    """One pass over the labels and one over the features. Wide tables get a smaller sample."""
    census = yield from Stage(take_census, target)
    n_columns = (yield from Peek()).X.shape[1]
    sample_rows = min(sample_rows, max(SAMPLE_CELLS // n_columns, _FEWEST_SAMPLE_ROWS))
    rates = class_rates(census.class_rows, census.class_weights, sample_rows)
    findings = yield from Pass(_survey_columns, census, rates, seed)
    return (yield from Call(_conclude, findings, census, seed))


def block_codes(block: Block, schema: Schema) -> np.ndarray:
    """A block's codes, computed once for all the steps that share the schema."""
    return reuse(Schema.code, schema, block.X)


def block_classes(block: Block, classes: np.ndarray) -> np.ndarray:
    """The position of each of a block's labels in `classes`, or -1."""
    return reuse(class_codes, block.y, classes)


def hash_block(block: Block) -> int:
    """A pass of this step, given to `as_fingerprint`, identifies the rows in any order."""
    starts = label_hashes(block.y) if "y" in block.fields else np.zeros(len(block), np.uint64)
    return int(block.X.row_hashes(starts).sum())


def as_fingerprint(hash_sum: int) -> str:
    return f"{hash_sum % 2**64:016x}"


def _survey_columns(block: Block, census: Census, rates: np.ndarray, seed: int) -> _Findings:
    table: Table = block.X
    low, high, n_missing = cells.column_ranges(table.values)
    infinite = (low == -np.inf) | (high == np.inf)
    if infinite.any():
        raise infinite_cell_error(table.column_names[infinite.argmax()])
    weight = block.weight
    if census.target == "classes":
        y = block_classes(block, census.classes)
        chance = rates[y] * weight
    else:
        y = as_numbers(block.y) if census.target == "numbers" else np.zeros(len(block), np.intp)
        chance = rates[0] * weight
    rows = np.flatnonzero(cells.uniform_draws(census.ranks_of(block), seed) < chance)
    count = weight[rows] if census.weights_are_counts else np.ones(len(rows))
    drawn = (table[rows].compacted(), y[rows], weight[rows] / np.minimum(chance[rows], 1), count)
    return _Findings(Lowest(low), Highest(high), n_missing, hash_block(block), [drawn])


def _conclude(findings: _Findings, census: Census, seed: int) -> Survey:
    table, y, weight, count = map(concatenate, zip(*findings.drawn, strict=True))
    n_rows = int(census.class_rows.sum())
    columns = []
    for j, name in enumerate(table.column_names):
        source, n_missing = table.derived.get(name, name), int(findings.n_missing[j])
        values = table.values[:, j]
        if j in table.levels:
            categories, is_id = _choose_categories(values, table.levels[j], weight)
            columns.append(Column(name, source, categories, 0.0, 0.0, n_missing, is_id))
            continue
        low, high = float(findings.low.value[j]), float(findings.high.value[j])
        low, high = (low, high) if low <= high else (0.0, 0.0)
        is_id = _numbers_look_like_ids(name, values, high - low + 1, n_rows)
        columns.append(Column(name, source, None, low, high, n_missing, is_id))
    schema = Schema(tuple(columns), named=table.names is not None)
    codes = schema.code(table).astype(np.float64, copy=False)
    sample = Sample(*merge_equal_rows(codes, y, weight, count, seed), complete=len(y) == n_rows)
    return Survey(schema, census, sample, as_fingerprint(findings.hash_sum), seed)


def _choose_categories(
    codes: np.ndarray, texts: np.ndarray, weight: np.ndarray
) -> tuple[tuple[str, ...], bool]:
    """The commonest categories of the sample; none if nearly every row has its own."""
    present = codes == codes
    totals = np.bincount(codes[present].astype(np.intp), weight[present], len(texts))
    used = np.flatnonzero(totals)
    if len(used) >= max(0.95 * present.sum(), _FEWEST_ROWS_FOR_AN_ID):
        return (), True
    # Rounding lets equal weights tie, and so fall back on the name, in any order of summation.
    shares = np.round(totals[used] / max(totals.sum(), 1e-300), 12)
    ranked = sorted(zip((-shares).tolist(), texts[used].tolist(), strict=True))
    return tuple(text for _, text in ranked[:MAX_CATEGORIES]), False


def _numbers_look_like_ids(name: str, values: np.ndarray, span: float, n_rows: int) -> bool:
    """Whole numbers that never repeat, and that count the rows or are named like an id."""
    if n_rows < _FEWEST_ROWS_FOR_AN_ID or span <= 1:
        return False
    if values[0] >= 2**53 and _ID_NAME.search(name):  # neighbours this large become one float
        return True
    if span < n_rows:
        return False
    if span > 1.5 * n_rows and not _ID_NAME.search(name):
        return False
    return bool((values == np.floor(values)).all()) and len(np.unique(values)) == len(values)
