"""Fuzzy sets over one column. A term sees only present cells; a condition decides about gaps."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from dfuzzy.rules.words import format_number


class Term(ABC):
    """A frozen dataclass whose fields, with `kind`, are its JSON."""

    kind: ClassVar[str]

    @abstractmethod
    def membership(self, values: np.ndarray) -> np.ndarray:
        """Grades in [0, 1] for numbers in original units, or for categories as text."""

    @abstractmethod
    def describe(self, word: str) -> str:
        """What follows the column's name in a rule, such as "is at least high (≥ 150)"."""


@dataclass(frozen=True)
class Trapezoid(Term):
    """A ramp up over `rise`, a ramp down over `fall`, or their product, which is a band.

    With t = clip((x - start) / (end - start), 0, 1), a rise is t, or t²(3 - 2t) if `smooth`, and
    a fall is one minus that. If start equals end, t is 1 for x ≥ start and otherwise 0.
    """

    kind: ClassVar[str] = "trapezoid"
    rise: tuple[float, float] | None = None
    fall: tuple[float, float] | None = None
    smooth: bool = False

    def membership(self, values: np.ndarray) -> np.ndarray:
        grades = self._ramp(values, *self.rise) if self.rise else np.ones(len(values))
        return grades * (1 - self._ramp(values, *self.fall)) if self.fall else grades

    def _ramp(self, values: np.ndarray, start: float, end: float) -> np.ndarray:
        if start == end:
            return (values >= start).astype(np.float64)
        t = np.clip((values - start) / (end - start), 0, 1)
        return t * t * (3 - 2 * t) if self.smooth else t

    def describe(self, word: str) -> str:
        if self.rise and self.fall:
            return f"is {word} ({_edge(*self.rise)} to {_edge(*self.fall)})"
        if self.rise:
            return f"is at least {word} (≥ {_edge(*self.rise)})"
        assert self.fall
        sign = "<" if self.fall[0] == self.fall[1] else "≤"
        return f"is at most {word} ({sign} {_edge(*self.fall)})"


def _edge(start: float, end: float) -> str:
    middle, reach = format_number((start + end) / 2), (end - start) / 2
    # Six digits drop the noise that subtracting two large, rounded numbers leaves.
    return f"{middle} ± {float(f'{reach:.6g}'):.10g}" if reach else middle


@dataclass(frozen=True)
class Gaussian(Term):
    """exp(-(x - center)² / 2 sigma²), with x first clipped to `clip` if that is given."""

    kind: ClassVar[str] = "gaussian"
    center: float
    sigma: float
    clip: tuple[float, float] | None = None

    def membership(self, values: np.ndarray) -> np.ndarray:
        values = np.clip(values, *self.clip) if self.clip else values
        return np.exp(-0.5 * ((values - self.center) / self.sigma) ** 2)

    @property
    def rounded_center(self) -> str:
        resolution = min(self.sigma, (self.clip[1] - self.clip[0]) / 10 if self.clip else np.inf)
        return format_number(self.center, resolution)

    def describe(self, word: str) -> str:
        return f"is {word} (about {self.rounded_center})"


@dataclass(frozen=True)
class OneOf(Term):
    """1 for the listed categories and 0 for all others, unseen ones too; or the reverse."""

    kind: ClassVar[str] = "one_of"
    categories: tuple[str, ...]
    negated: bool = False

    def membership(self, values: np.ndarray) -> np.ndarray:
        return (np.isin(values, self.categories) != self.negated).astype(np.float64)

    def describe(self, word: str) -> str:
        if len(self.categories) == 1:
            return f"is {'not ' if self.negated else ''}{self.categories[0]}"
        return f"is {'none' if self.negated else 'one'} of {{{', '.join(self.categories)}}}"


@dataclass(frozen=True)
class Graded(Term):
    """A grade for each listed category, and `other` for the rest."""

    kind: ClassVar[str] = "graded"
    categories: tuple[str, ...]
    grades: tuple[float, ...]
    other: float

    def membership(self, values: np.ndarray) -> np.ndarray:
        grades = dict(zip(self.categories, self.grades, strict=True))
        return np.array([grades.get(value, self.other) for value in values], dtype=np.float64)

    def describe(self, word: str) -> str:
        return f"is mostly {word}"


@dataclass(frozen=True)
class Missing(Term):
    """0 for every present cell, or 1 if `negated`. The condition's `if_missing` is the reverse."""

    kind: ClassVar[str] = "missing"
    negated: bool = False

    def membership(self, values: np.ndarray) -> np.ndarray:
        return np.full(len(values), float(self.negated))

    def describe(self, word: str) -> str:
        return "is not missing" if self.negated else "is missing"
