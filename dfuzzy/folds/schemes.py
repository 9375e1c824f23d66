"""The ways of splitting that work on data of any size. Give one as `cv`."""

from dataclasses import dataclass
from datetime import timedelta
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from dfuzzy.errors import InputError


@dataclass(frozen=True)
class Shuffled:
    """Random folds, drawn `n_repeats` times.

    They are stratified for a classifier, and keep groups and bags whole. Rows that have times
    are split by `Forward` instead. The folds do not depend on the chunks.
    """

    n_splits: int = 5
    n_repeats: int = 1
    random_state: int = 0

    def __post_init__(self) -> None:
        check_whole("The number of folds", self.n_splits, 2)
        check_whole("n_repeats", self.n_repeats, 1)
        check_whole("random_state", self.random_state, 0)


@dataclass(frozen=True)
class Holdout:
    """One split, with `share` of the rows held out.

    Those are the latest rows if the rows have times, and otherwise drawn as in `Shuffled`.
    """

    share: float = 0.2
    random_state: int = 0
    gap: Any = 0

    def __post_init__(self) -> None:
        if not isinstance(self.share, Real) or not 0 < self.share < 1:
            raise InputError(
                f"The share to hold out must lie between 0 and 1, such as 0.2, not {self.share!r}."
            )
        check_whole("random_state", self.random_state, 0)
        read_gap(self.gap)


@dataclass(frozen=True)
class Forward:
    """Cut the rows into `n_splits + 1` periods, and test each but the first on all before it.

    `gap` is left out before each test period. It is a duration such as "7D" for timestamps, a
    number for numeric times, and a number of rows if the rows have no times but are in order.
    """

    n_splits: int = 5
    gap: Any = 0

    def __post_init__(self) -> None:
        check_whole("The number of folds", self.n_splits, 1)
        read_gap(self.gap)


def check_whole(name: str, value: Any, least: int) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or value < least:
        raise InputError(f"{name} must be a whole number from {least} up, not {value!r}.")


def read_gap(gap: Any) -> tuple[float, bool]:
    """The gap's length, and whether it is a duration, whose length is in seconds."""
    try:
        if isinstance(gap, timedelta | np.timedelta64) or str(gap).strip()[-1:].isalpha():
            length, is_duration = pd.Timedelta(gap).total_seconds(), True
        else:
            length, is_duration = float(gap), False
    except (TypeError, ValueError):
        length = np.nan
    if not 0 <= length < np.inf:
        raise InputError(
            f"The gap must be a number from 0 up or a duration like '7D', not {gap!r}."
        )
    return length, is_duration
