"""The user's own texts and numbers for a missing cell."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dfuzzy.tables.columns.spelling import as_floats, as_strings, flags, matches

_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*([eE][+-]?[0-9]+)?|(?i:inf))")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?")
# Codes such as 007 or 1E2 are not what a program writes for a number.
_NUMBER_AS_CATEGORY = r"^-?(0|[1-9]\d*)(\.\d*|,\d+)?([eE][+-]\d+)?$"


@dataclass(frozen=True)
class Markers:
    """Those that are numbers have a decimal point, and match by value: -999 is also -999.0."""

    texts: tuple[str, ...] = ()

    @classmethod
    def of(cls, given: Iterable[str], decimal: str) -> Self:
        """`decimal` is the file's mark, which decides whether 9,999 is a fraction."""
        texts = []
        for text in given:
            pointed = text.replace(",", ".")
            may_be_grouped = decimal == "." and re.search(r",\d{3}$", text)
            texts.append(pointed if _NUMBER.fullmatch(pointed) and not may_be_grouped else text)
        return cls(tuple(dict.fromkeys(texts)))

    def __bool__(self) -> bool:
        return bool(self.texts)

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(text for text in self.texts if not _NUMBER.fullmatch(text))

    @cached_property
    def numbers(self) -> tuple[float, ...]:
        """With what -99.9 becomes when a float32 column is widened."""
        exact = [float(text) for text in self.texts if _NUMBER.fullmatch(text)]
        with np.errstate(over="ignore"):
            widened = [float(np.float32(n)) for n in exact if float(str(np.float32(n))) == n]
        return tuple(dict.fromkeys(exact + widened))

    @cached_property
    def moments(self) -> np.ndarray:
        """ISO dates, which match by the local clock. One like 0000-00-00 is only a word."""
        moments = []
        for word in filter(_MOMENT.fullmatch, self.words):
            with suppress(ValueError):
                moments.append(np.datetime64(word))
        return np.array(moments, "datetime64[us]")

    def sparing(self, labels: Iterable[str]) -> "Markers":
        known = as_strings(labels)
        return Markers(tuple(t for t in self.texts if not Markers((t,)).among_texts(known).any()))

    def among_numbers(self, values: np.ndarray) -> np.ndarray:
        found = np.zeros(values.shape, bool)
        for number in self.numbers:
            found |= values == number
        return found

    def among_texts(self, texts: pa.Array) -> np.ndarray:
        """Which of these categories are markers."""
        found = flags(pc.is_in(texts, as_strings(self.texts)))
        if self.numbers:
            is_number = matches(texts, _NUMBER_AS_CATEGORY) & ~matches(texts, ",000$")
            numbers = pc.replace_substring(pc.if_else(is_number, texts, None), ",", ".")
            found = found | self.among_numbers(as_floats(numbers))
        return found
