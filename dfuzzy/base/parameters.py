"""The values that a parameter may take."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from dfuzzy.errors import InputError, suggest


@dataclass(frozen=True)
class Whole:
    least: int
    most: float = math.inf

    def admits(self, value: Any) -> bool:
        is_whole = isinstance(value, Integral) and not isinstance(value, bool)
        return is_whole and self.least <= value <= self.most

    def check(self, name: str, value: Any) -> int:
        if not self.admits(value):
            raise InputError(f"{name} must be {self}, not {value!r}.")
        return int(value)

    def __str__(self) -> str:
        upper = "up" if self.most == math.inf else f"to {self.most}"
        return f"a whole number from {self.least} {upper}"


@dataclass(frozen=True)
class Number:
    """A finite number from `least` to `most`; with `above=True`, `least` itself is excluded."""

    least: float
    most: float = math.inf
    above: bool = False

    def admits(self, value: Any) -> bool:
        if not isinstance(value, Real) or isinstance(value, bool) or not math.isfinite(value):
            return False
        return self.least <= float(value) <= self.most and not (self.above and value == self.least)

    def __str__(self) -> str:
        upper = "" if self.most == math.inf else f" and at most {self.most:g}"
        return f"a number {'above' if self.above else 'of at least'} {self.least:g}{upper}"


def check_parameters(estimator: Any, allowed: Mapping[str, tuple[Any, ...]]) -> None:
    """Each option is a `Whole`, a `Number`, a type, or a literal such as "auto" or None."""
    for name, options in allowed.items():
        value = getattr(estimator, name)
        if not any(_admits(option, value) for option in options):
            choices = " or ".join(map(_describe, options))
            raise InputError(
                f"The {name!r} parameter of {type(estimator).__name__} must be {choices}, "
                f"not {value!r}."
            )


def check_parameter_names(owner: str, estimator: Any, names: Iterable[Any]) -> None:
    known = estimator.get_params()
    for name in names:
        if name not in known:
            hint = suggest(str(name), known) or f" Its parameters are {', '.join(known)}."
            raise InputError(f"{owner} has no parameter {name!r}.{hint}")


def _admits(option: Any, value: Any) -> bool:
    if isinstance(option, Whole | Number):
        return option.admits(value)
    if isinstance(option, type):
        return isinstance(value, (bool, np.bool_) if option is bool else option)
    return isinstance(value, type(option)) and value == option


def _describe(option: Any) -> str:
    if isinstance(option, type):
        return "True or False" if option is bool else f"a {option.__name__}"
    return str(option) if isinstance(option, Whole | Number) else repr(option)


def draw_seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))
