"""Recognising equal requests without hashing large arrays."""

from collections.abc import Hashable
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

_COMPARED_BY_CONTENT = 2**16  # bytes


class Keys:
    """Gives equal values equal keys.

    Scalars, containers, frozen dataclasses and small arrays are compared by content, everything
    else by identity. Identity is enough for large arrays: they come from shared answers.
    """

    def __init__(self) -> None:
        self._seen: dict[int, tuple[Any, int]] = {}
        self._numbers: dict[Hashable, int] = {}

    def of(self, value: Any) -> Any:
        if value is None or isinstance(value, str | bytes | int | float | np.generic):
            return (type(value), value)
        if isinstance(value, tuple | list):
            return (type(value), *map(self.of, value))
        if isinstance(value, dict):
            return (dict, self.of(list(value.items())))
        if id(value) not in self._seen:
            number = self._numbers.setdefault(self._describe(value), len(self._numbers))
            self._seen[id(value)] = (value, number)  # holding the value keeps its id unique
        return self._seen[id(value)][1]

    def _describe(self, value: Any) -> Hashable:
        if isinstance(value, np.ndarray):
            value.setflags(write=False)  # a later change in place would get a stale answer
            if value.nbytes <= _COMPARED_BY_CONTENT and value.dtype != object:
                return (value.dtype, value.shape, value.tobytes())
        elif is_dataclass(value) and not isinstance(value, type):
            return (type(value), *(self.of(getattr(value, item.name)) for item in fields(value)))
        return id(value)
