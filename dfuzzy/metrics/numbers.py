"""The tally of a regressor's predictions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from dfuzzy.errors import InputError


@dataclass(frozen=True)
class Spread:
    """A weighted mean, as origin + offset, and the sum of squares around it.

    The origin is one of the values, so a large common part costs no precision and equal values
    have no spread at all.
    """

    weight: float
    origin: float
    offset: float
    squares: float

    @classmethod
    def of(cls, values: np.ndarray, weight: np.ndarray) -> "Spread":
        total, shifted = weight.sum(), values - values[0]
        offset = weight @ shifted / total
        return cls(total, values[0], offset, weight @ (shifted - offset) ** 2)

    def __add__(self, other: "Spread") -> "Spread":
        weight = self.weight + other.weight
        gap = (other.origin - self.origin) + (other.offset - self.offset)
        share = other.weight / weight
        squares = self.squares + other.squares + gap**2 * self.weight * share
        return Spread(weight, self.origin, self.offset + gap * share, squares)


def _squared_log_error(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    if min(y.min(), predicted.min()) <= -1:
        raise InputError("A logarithmic error needs targets and predictions above -1.")
    return (np.log1p(y) - np.log1p(predicted)) ** 2


_EPSILON = np.finfo(np.float64).eps
_MEAN_LOSSES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "neg_mean_absolute_error": lambda y, p: np.abs(y - p),
    "neg_mean_absolute_percentage_error": lambda y, p: abs(y - p) / np.maximum(abs(y), _EPSILON),
    "neg_mean_squared_log_error": _squared_log_error,
    "neg_root_mean_squared_log_error": _squared_log_error,
}
_OF_SQUARES = ("r2", "explained_variance", "neg_mean_squared_error", "neg_root_mean_squared_error")
NUMBER_METRICS = (*_OF_SQUARES, *_MEAN_LOSSES, "neg_max_error")


@dataclass(frozen=True, eq=False)
class NumberTally:
    """Sums from which metrics follow. Tallies of blocks, or of folds, merge with `+`."""

    n_rows: int
    target: Spread
    errors: Spread
    largest_error: float
    losses: dict[str, float]

    @classmethod
    def of(
        cls, metrics: Sequence[str], y: np.ndarray, predicted: np.ndarray, weight: np.ndarray
    ) -> "NumberTally":
        losses = {
            n: weight @ loss(y, predicted) for n, loss in _MEAN_LOSSES.items() if n in metrics
        }
        errors = y - predicted
        return cls(
            len(y), Spread.of(y, weight), Spread.of(errors, weight), abs(errors).max(), losses
        )

    def __add__(self, other: "NumberTally") -> "NumberTally":
        return NumberTally(
            self.n_rows + other.n_rows,
            self.target + other.target,
            self.errors + other.errors,
            np.maximum(self.largest_error, other.largest_error),
            {name: loss + other.losses[name] for name, loss in self.losses.items()},
        )

    def scores(self, metrics: Iterable[str]) -> dict[str, float]:
        return {name: float(self._score(name)) for name in metrics}

    def baseline(self, metrics: Sequence[str]) -> dict[str, float]:
        """The scores of always giving these rows' mean, for the metrics of squared errors."""
        errors = Spread(self.target.weight, 0.0, 0.0, self.target.squares)
        constant = NumberTally(self.n_rows, self.target, errors, np.nan, {})
        return constant.scores(name for name in metrics if name in _OF_SQUARES)

    def _score(self, name: str) -> float:
        errors = self.errors
        squares = errors.squares + errors.weight * (errors.origin + errors.offset) ** 2
        if name == "neg_max_error":
            return -self.largest_error
        if name in ("r2", "explained_variance"):
            unexplained = squares if name == "r2" else errors.squares
            if self.n_rows < 2:
                return np.nan
            return 1 - unexplained / self.target.squares if self.target.squares else not unexplained
        mean = (squares if name in _OF_SQUARES else self.losses[name]) / errors.weight
        return -np.sqrt(mean) if name.startswith("neg_root") else -mean
