"""Folds that train on the past and test on what follows."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from dfuzzy.blocks import Block, Highest, LabelPass, Lowest, Peek, Plan
from dfuzzy.errors import InputError
from dfuzzy.folds.keys import Position, are_timestamps, row_numbers, times_of
from dfuzzy.folds.schemes import read_gap
from dfuzzy.folds.weightings import Band, Fold

_SAMPLED_TIMES = 200_000


class _Times(NamedTuple):
    drawn: list[np.ndarray]
    first: Lowest
    are_timestamps: Highest


def plan_time_folds(n_rows: int, n_splits: int, test_share: float, gap: Any) -> Plan[list[Fold]]:
    """Test on the last `n_splits` periods, each with about `test_share` of the rows."""
    length, is_duration = read_gap(gap)
    key: Callable[[Block], np.ndarray]
    if "times" in (yield from Peek()).fields:
        found = yield from LabelPass(_sample_times, n_rows)
        times = np.sort(np.concatenate(found.drawn))
        key, first, has_timestamps = times_of, found.first.value, bool(found.are_timestamps.value)
        starts = _distinct_starts(times, _period_starts(len(times), n_splits, test_share))
    else:
        key, first, has_timestamps = row_numbers, 0, False
        starts = _period_starts(n_rows, n_splits, test_share)
    if length and is_duration != has_timestamps:
        kind = "a duration such as '7D'" if has_timestamps else "a number, as there are no dates"
        raise InputError(f"The gap must be {kind}, not {gap!r}.")
    if starts[0] - length <= first:
        raise InputError(
            f"No training rows come before the first test period and its gap of {gap}. "
            "Use a shorter gap or fewer folds."
        )
    periods = pairwise([*starts.tolist(), np.inf])
    return [Fold(Band(key, -np.inf, low - length), Band(key, low, high)) for low, high in periods]


def _period_starts(n_rows: int, n_splits: int, test_share: float) -> np.ndarray:
    return n_rows - max(int(n_rows * test_share + 1e-6), 1) * np.arange(n_splits, 0, -1)


def _distinct_starts(times: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Rows of one time stay together, so move starts apart that would fall on the same time."""
    distinct, turn = np.unique(times), np.arange(1, len(ranks) + 1)
    if len(distinct) <= len(ranks):
        raise InputError(
            f"The rows have only {len(distinct):,} different time(s), and {len(ranks):,} "
            f"fold(s) need {len(ranks) + 1:,}. Use fewer folds, or check the column of times."
        )
    slack = np.maximum.accumulate(np.searchsorted(distinct, times[ranks]) - turn)
    return distinct[turn + np.clip(slack, 0, len(distinct) - 1 - len(ranks))]


def _sample_times(block: Block, n_rows: int) -> _Times:
    times = times_of(block)
    drawn = times[Position(n_rows, 0)(block) < _SAMPLED_TIMES / n_rows]
    return _Times([drawn], Lowest(times.min()), Highest(are_timestamps(block.fields["times"])))
