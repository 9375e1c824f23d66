"""What a plan can ask for.

A *plan* is a generator that states an algorithm as a series of requests and returns its result::

    def weighted_mean() -> Plan[float]:
        total, weight = yield from Pass(sum_rows)
        return total / weight

`run` answers the requests from memory or from Dask. Functions must be pure and live at module
level. Arguments and results are shared between plans, so nobody may change them in place.
"""

from collections.abc import Callable, Generator, Iterable
from typing import Any, Generic, TypeAlias, TypeVar

from dfuzzy.blocks.block import Block, Weighting

T = TypeVar("T")

Plan: TypeAlias = Generator["Request[Any]", Any, T]


class Request(Generic[T]):
    def __iter__(self) -> "Plan[T]":
        return (yield self)


class Work(Request[T]):
    """A request that is answered once, however many plans make it with equal arguments."""

    function: Callable[..., Any]
    args: tuple[Any, ...]


class Pass(Work[T]):
    """Run `step(block, *args)` on every block and merge the records in block order.

    The answer is `None` if no row has weight. Progress is shown under the step's name.
    """

    def __init__(self, step: Callable[..., T], *args: Any) -> None:
        self.function, self.args = step, args


class LabelPass(Pass[T]):
    """A pass whose step does not look at `X`, which therefore is not read."""


class Call(Work[T]):
    """Run `function(*args)` on the driver: work off the rows, such as solving a system."""

    def __init__(self, function: Callable[..., T], *args: Any) -> None:
        self.function, self.args = function, args


class Map(Work[list[T]]):
    """Run `function(item, *shared)` for each item: as tasks if the rows are on Dask."""

    def __init__(self, function: Callable[..., T], items: Iterable[Any], *shared: Any) -> None:
        self.function, self.args = function, (tuple(items), shared)


class Stage(Work[T]):
    """Follow the plan `function(*args)`, once for all the plans that ask for it."""

    def __init__(self, function: Callable[..., Plan[T]], *args: Any) -> None:
        self.function, self.args = function, args


class Together(Request[list[T]]):
    """Advance several plans in step, so that they share reads of the data and equal work."""

    def __init__(self, plans: Iterable[Plan[T]]) -> None:
        self.plans = list(plans)


class Within(Request[T]):
    """Follow a plan on reweighted rows, such as the training rows of a fold.

    `weighting(block)` gives a mask or a factor for each row. It must not look at `X`.
    """

    def __init__(self, weighting: Weighting, plan: Plan[T]) -> None:
        self.weighting, self.plan = weighting, plan


class Peek(Request[Block]):
    """Get a block of no rows, which shows the fields and columns without a read.

    With `n_rows`, get up to that many of the first block's, whatever their weights and folds.
    They are no sample, so nothing may be learned from them.
    """

    def __init__(self, n_rows: int = 0) -> None:
        self.n_rows = n_rows


class CountRows(Request[int]):
    """The number of rows, whatever their weights. It costs no read."""
