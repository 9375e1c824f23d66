"""How much each column moves a model's predictions."""

import numpy as np

from dfuzzy.base.outputs import Outputs
from dfuzzy.rules import Input
from dfuzzy.tables.schema import Column, Schema

_MOST_ROWS, _FEWEST_ROWS = 2000, 100
_MOST_CELLS = 2**25  # of all the predictions together


def sensitivities(outputs: Outputs, codes: np.ndarray) -> np.ndarray:
    """For each column, the mean change in the outputs when it takes the next row's cell."""
    codes = codes[: _n_rows(codes.shape[1])].astype(np.float64)
    before, sizes = outputs(codes), np.zeros(codes.shape[1])
    for j, cells in enumerate(codes.T.copy()):
        codes[:, j] = np.roll(cells, 1)
        sizes[j] = np.abs(outputs(codes) - before).mean()
        codes[:, j] = cells
    return sizes


def _n_rows(n_columns: int) -> int:
    return min(max(_MOST_CELLS // n_columns**2, _FEWEST_ROWS), _MOST_ROWS)


def made_up_rows(schema: Schema, inputs: tuple[Input, ...]) -> np.ndarray:
    """Codes of rows whose independent columns have the training rows' means, spreads and shares."""
    rng, n_rows = np.random.default_rng(0), _n_rows(len(schema))
    known = {(item.column, item.kind, item.category): item for item in inputs}
    codes = np.empty((n_rows, len(schema)))
    for j, column in enumerate(schema.columns):
        if column.categories is None:
            codes[:, j] = _numbers(column, known.get((column.name, "number", None)), rng, n_rows)
        else:
            items = [known.get((column.name, "category", text)) for text in column.categories]
            shares = np.array([item.mean if item else 0.0 for item in items] or [1.0])
            shares[shares == 0] = max(1 - shares.sum(), 0) / max((shares == 0).sum(), 1)
            codes[:, j] = rng.choice(len(shares), n_rows, p=shares / shares.sum())
        if gaps := known.get((column.name, "missing", None)):
            codes[rng.random(n_rows) < gaps.mean, j] = np.nan
    return codes


def _numbers(column: Column, item: Input | None, rng: np.random.Generator, n: int) -> np.ndarray:
    low, span = column.low, column.high - column.low
    if item is None or not span:
        return low + span * rng.random(n)
    if item.spread == span / 2:  # how an encoder marks a flag or a nearly constant column
        return low + span * (rng.random(n) < (item.mean - low) / span)
    return rng.normal(item.mean, min(item.spread, span / 3), n).clip(low, column.high)


def by_source(schema: Schema, sizes: np.ndarray) -> np.ndarray:
    """Shares that add up to 1, or zeros, for the columns that the user gave."""
    position = {name: j for j, name in enumerate(schema.sources)}
    totals = np.bincount([position[column.source] for column in schema.columns], sizes)
    return totals / (totals.sum() or 1)
