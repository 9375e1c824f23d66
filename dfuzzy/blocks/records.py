"""What steps return, and how it merges.

A record is anything with `+` (numbers, arrays, lists, counters, classes with `__add__`) or a
tuple of records, which merges item by item. `None` is the record of no rows. A record that grows
as it merges can have `merged(*others)` in place of `+`, and so be copied once.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import chain, islice
from operator import add
from typing import Any

import numpy as np

# Fixed, because the shape of the merge tree decides the last bits of a sum.
FAN_IN = 8


@dataclass(frozen=True)
class Lowest:
    """A record that keeps the elementwise minimum."""

    value: Any

    def __add__(self, other: "Lowest") -> "Lowest":
        return Lowest(np.minimum(self.value, other.value))


@dataclass(frozen=True)
class Highest:
    """A record that keeps the elementwise maximum."""

    value: Any

    def __add__(self, other: "Highest") -> "Highest":
        return Highest(np.maximum(self.value, other.value))


@dataclass(frozen=True)
class Failure:
    """An error in place of a result, so that it reaches only the plans that asked."""

    error: Exception


def attempt(function: Callable[..., Any], *args: Any) -> Any:
    try:
        return function(*args)
    except Exception as error:
        return Failure(error)


def merge_in_order(*records: Any) -> Any:
    found = [record for record in records if record is not None]
    if len(found) < 2:
        return found[0] if found else None
    first = found[0]
    if failure := next((record for record in found if isinstance(record, Failure)), None):
        return failure
    if isinstance(first, tuple):
        items = [merge_in_order(*column) for column in zip(*found, strict=True)]
        return type(first)(*items) if hasattr(first, "_fields") else tuple(items)
    return first.merged(*found[1:]) if hasattr(first, "merged") else reduce(add, found)


def merge_tree(records: Iterable[Any]) -> Any:
    """Merge in groups of FAN_IN, level by level, as the Dask graph of a pass does."""
    level = iter(records)
    while len(head := list(islice(level, 2))) > 1:
        level = _merge_groups(chain(head, level))
    return head[0] if head else None


def _merge_groups(records: Iterator[Any]) -> Iterator[Any]:
    for first in records:
        yield merge_in_order(first, *islice(records, FAN_IN - 1))
