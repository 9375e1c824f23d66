"""The space in which rows are clustered."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dfuzzy.errors import InputError
from dfuzzy.kernels import fcm
from dfuzzy.tables.encoder import Encoder

NO_WEIGHTS = np.empty(0)


@dataclass(frozen=True, eq=False)
class Space:
    """A point is (values - shift) × factor. The values are encoded codes, or codes as they are.

    The kernels shift and scale as they read, so complete numeric data are never copied.
    """

    shift: np.ndarray
    factor: np.ndarray
    encoder: Encoder | None = None

    def __post_init__(self) -> None:
        width = len(self.encoder) if self.encoder else len(self.shift)
        if not self.shift.shape == self.factor.shape == (width,):
            raise InputError("A clustering's arrays do not fit together.")

    @cached_property
    def _single(self) -> tuple[np.ndarray, np.ndarray]:
        return self.shift.astype(np.float32), self.factor.astype(np.float32)

    def values(self, codes: np.ndarray) -> np.ndarray:
        return self.encoder.encode(codes) if self.encoder else codes

    def points(self, codes: np.ndarray) -> np.ndarray:
        return (self.values(codes) - self.shift) * self.factor

    def weighted_sums(
        self, codes: np.ndarray, weight: np.ndarray, centres: np.ndarray, m: float
    ) -> tuple[np.ndarray, float]:
        """The record of an FCM pass: rows [Σ w u^m x, Σ w u^m], and the objective."""
        values = self.values(codes)
        shift, factor = self._single if values.dtype == np.float32 else (self.shift, self.factor)
        return fcm.weighted_sums(values, weight, shift, factor, centres, m)
