"""Recognising equal requests without hashing large arrays."""

import hashlib
import weakref
from collections.abc import Callable, Hashable
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

_COMPARED_BY_CONTENT = 2**16  # bytes
_SCALARS = (str, bytes, int, float, np.generic)


class Keys:
    """Gives equal values equal keys.

    Scalars, containers, frozen dataclasses and small arrays are compared by content, everything
    else by identity. Identity is enough for large arrays: they come from shared answers.
    """

    def __init__(self) -> None:
        self._seen: dict[int, tuple[Callable[[], Any], int]] = {}
        self._numbers: dict[Hashable, int] = {}

    def of(self, value: Any) -> Any:
        if value is None or isinstance(value, _SCALARS):
            return (type(value), value)
        if isinstance(value, tuple | list):
            return (type(value), *map(self.of, value))
        if isinstance(value, dict):
            return (dict, self.of(list(value.items())))
        seen = self._seen.get(id(value))
        if seen is None or seen[0]() is not value:  # a freed value's id may be given to another
            number = self._numbers.setdefault(self._describe(value), len(self._numbers))
            seen = self._seen[id(value)] = (_reference(value), number)
        return seen[1]

    def _describe(self, value: Any) -> Hashable:
        if isinstance(value, np.ndarray):
            value.setflags(write=False)  # a later change in place would get a stale answer
            if value.nbytes <= _COMPARED_BY_CONTENT and value.dtype != object:
                return (value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest())
        elif is_dataclass(value) and not isinstance(value, type):
            return (type(value), *(self.of(getattr(value, item.name)) for item in fields(value)))
        return object()


def _reference(value: Any) -> Callable[[], Any]:
    """A weak reference where there can be one, so that keys keep no large array alive."""
    try:
        return weakref.ref(value)
    except TypeError:
        return lambda: value
