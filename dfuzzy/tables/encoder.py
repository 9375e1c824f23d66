"""From codes to the dense, complete inputs that distances and linear models need."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dfuzzy.errors import InputError
from dfuzzy.kernels import cells
from dfuzzy.kernels.cells import IS_MISSING, NUMBER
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
    for j, column in enumerate(schema.columns):
        if column.categories is None and column.high > column.low:
            inputs.append(_standardised_number(j, column, few))
        levels, values = _indicator_levels(column), sample.codes[:, j]
        scale = 0.5 if len(levels) == 1 else 0.5**0.5
        for level in levels:
            flags = np.isnan(values) if level == IS_MISSING else values == level
            share = sample.weight @ flags / sample.weight.sum()
            if flags.any() and not flags.all():
                inputs.append(_Input(j, level, shift=share, scale=scale))
    return _assemble(inputs or [_Input(0, NUMBER, low=0.0, high=0.0)])


def plain_encoder(schema: Schema, sample: Sample) -> Encoder:
    """Numbers as given, with the median for a gap, and a 0/1 indicator for each category."""
    few, inputs = sample.thinned(_ROWS_FOR_QUANTILES), []
    for j, column in enumerate(schema.columns):
        if column.categories is None:
            inputs.append(_Input(j, NUMBER, fill=few.quantiles(j, np.array([0.5]))[0]))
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


def _standardised_number(j: int, column: Column, sample: Sample) -> _Input:
    """Clip half the central range beyond the 1% tails: at 4.7 σ for a normal column."""
    tail = min(max(_TAIL, 2.5 / sample.count.sum()), 0.25)
    lower, median, upper = sample.quantiles(j, np.array([tail, 0.5, 1 - tail]))
    margin = (upper - lower) / 2
    low, high = (lower - margin, upper + margin) if margin else (column.low, column.high)
    values = np.clip(np.nan_to_num(sample.codes[:, j], nan=median), low, high)
    shares = sample.weight / sample.weight.sum()
    mean = median + shares @ (values - median)
    scale = (high - low) * np.sqrt(shares @ ((values - mean) / (high - low)) ** 2)
    if ((values == column.low) | (values == column.high)).all() or not margin:
        scale = (column.high - column.low) / 2  # a flag or a nearly constant column
    return _Input(j, NUMBER, median, low, high, mean, scale)


def _name(column: Column, level: int) -> str:
    if level == NUMBER:
        return column.name
    return (
        f"{column.name} is {'missing' if level == IS_MISSING else (column.categories or ())[level]}"
    )
