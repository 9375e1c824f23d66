"""From codes to the dense, complete inputs that distances and linear models need."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dfuzzy.errors import InputError
from dfuzzy.kernels import cells
from dfuzzy.kernels.cells import IS_MISSING, NUMBER
from dfuzzy.tables.ordering import column_batches
from dfuzzy.tables.sample import Sample
from dfuzzy.tables.schema import Column, Schema

MAX_INDICATORS = 32
_TAIL = 0.01
_ROWS_FOR_QUANTILES = 8192


@dataclass(frozen=True, eq=False)
class Encoder:
    """Input e is (raw - shift[e]) / scale[e], read from the schema's column `sources[e]`.

    Where `levels[e]` is NUMBER, raw is the cell, with `fill` for a gap, clipped to [low, high].
    Otherwise raw is 1 or 0: whether the cell is missing (IS_MISSING), or has that category code.
    """

    sources: np.ndarray
    levels: np.ndarray
    fill: np.ndarray
    low: np.ndarray
    high: np.ndarray
    shift: np.ndarray
    scale: np.ndarray

    def __post_init__(self) -> None:
        arrays = (self.levels, self.fill, self.low, self.high, self.shift, self.scale)
        if any(array.shape != self.sources.shape for array in arrays) or self.sources.min() < 0:
            raise InputError("An encoder's arrays do not fit together.")

    def __len__(self) -> int:
        return len(self.sources)

    @cached_property
    def _settings(self) -> np.ndarray:
        return np.array([self.fill, self.low, self.high, self.shift, 1 / self.scale])

    @cached_property
    def _columns_needed(self) -> int:
        return int(self.sources.max()) + 1

    def encode(self, codes: np.ndarray) -> np.ndarray:
        """Return float64 inputs of shape (n_rows, len(self))."""
        if codes.shape[1] < self._columns_needed:
            raise InputError("An encoder does not fit its schema.")
        return cells.encode(codes, self.sources, self.levels, self._settings)

    def names(self, schema: Schema) -> list[str]:
        columns = [schema.columns[source] for source in self.sources]
        return [_name(column, level) for column, level in zip(columns, self.levels, strict=True)]


class _Input(NamedTuple):
    source: int
    level: int
    fill: float = 0.0
    low: float = -np.inf
    high: float = np.inf
    shift: float = 0.0
    scale: float = 1.0


def standardising_encoder(schema: Schema, sample: Sample) -> Encoder:
    """Inputs of mean 0 and a spread near 1, with outliers clipped and constant columns left out.

    Gaps get the median and an indicator. Indicators are not scaled up, however rare they are.
    """
    few, inputs = sample.thinned(_ROWS_FOR_QUANTILES), []
    varying = np.flatnonzero([c.categories is None and c.high > c.low for c in schema.columns])
    for batch in column_batches(varying, len(few)):
        inputs += _standardised_numbers(batch, schema, few)
    for j, column in enumerate(schema.columns):
        inputs += _centred_indicators(j, column, sample)
    inputs.sort(key=lambda each: each.source)
    return _assemble(inputs or [_Input(0, NUMBER, low=0.0, high=0.0)])


def plain_encoder(schema: Schema, sample: Sample) -> Encoder:
    """Numbers as given, with the median for a gap, and a 0/1 indicator for each category."""
    few, inputs = sample.thinned(_ROWS_FOR_QUANTILES), []
    medians = np.zeros(len(schema))
    for batch in column_batches(np.flatnonzero(schema.n_categories < 0), len(few)):
        medians[batch] = few.quantiles(batch, np.array([0.5]))[:, 0]
    for j, column in enumerate(schema.columns):
        if column.categories is None:
            inputs.append(_Input(j, NUMBER, fill=medians[j]))
        else:
            inputs += [_Input(j, code) for code in range(len(column.categories[:MAX_INDICATORS]))]
    return _assemble(inputs or [_Input(0, NUMBER, low=0.0, high=0.0)])


def _assemble(inputs: list[_Input]) -> Encoder:
    sources, levels, *settings = zip(*inputs, strict=True)
    return Encoder(np.array(sources), np.array(levels), *np.array(settings, dtype=np.float64))


def _indicator_levels(column: Column) -> list[int]:
    gap = [IS_MISSING] if column.n_missing else []
    n_categories = len(column.categories or ())
    if n_categories == 2:  # one indicator says it all; an unseen category reads as the commoner
        return [1, *gap]
    return [*range(min(n_categories, MAX_INDICATORS)), *gap]


def _centred_indicators(j: int, column: Column, sample: Sample) -> list[_Input]:
    """Those that are set in some rows, but not in all."""
    if not (levels := _indicator_levels(column)):
        return []
    values = sample.codes[:, j]
    slots = np.where(values == values, values if column.categories else 0, IS_MISSING)
    slots = slots.astype(np.intp) - IS_MISSING
    masses = np.bincount(slots, sample.weight, max(levels) - IS_MISSING + 1)
    shares, scale = (masses / masses.sum()).tolist(), 0.5 if len(levels) == 1 else 0.5**0.5
    return [
        _Input(j, level, shift=shares[level - IS_MISSING], scale=scale)
        for level in (levels if np.count_nonzero(masses) > 1 else ())
        if shares[level - IS_MISSING]
    ]


def _standardised_numbers(columns: np.ndarray, schema: Schema, sample: Sample) -> list[_Input]:
    """Clip half the central range beyond the 1% tails: at 4.7 σ for a normal column."""
    ranges = np.array([(schema.columns[j].low, schema.columns[j].high) for j in columns])
    least, most = ranges.T[:, :, None]
    tail = min(max(_TAIL, 2.5 / sample.count.sum()), 0.25)
    lower, median, upper = sample.quantiles(columns, np.array([tail, 0.5, 1 - tail])).T[:, :, None]
    margin = (upper - lower) / 2
    low, high = np.where(margin > 0, (lower - margin, upper + margin), (least, most))
    values = sample.codes.T[columns]
    values = np.clip(np.where(values == values, values, median), low, high)
    shares = sample.weight[:, None] / sample.weight.sum()
    mean = median + (values - median) @ shares
    scale = (high - low) * np.sqrt(((values - mean) / (high - low)) ** 2 @ shares)
    is_flag = ((values == least) | (values == most)).all(axis=1, keepdims=True)
    scale = np.where(is_flag | (margin == 0), (most - least) / 2, scale)  # or nearly constant
    settings = np.hstack([median, low, high, mean, scale]).tolist()
    return [_Input(j, NUMBER, *row) for j, row in zip(columns.tolist(), settings, strict=True)]


def _name(column: Column, level: int) -> str:
    if level == NUMBER:
        return column.name
    return (
        f"{column.name} is {'missing' if level == IS_MISSING else (column.categories or ())[level]}"
    )
