"""How long work tells whoever is watching that it advances."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Progress(NamedTuple):
    activity: str
    done: int
    total: int | None


_listener: ContextVar[Callable[[Progress], None] | None] = ContextVar("listener", default=None)


@contextmanager
def reporting(listener: Callable[[Progress], None] | None) -> Iterator[None]:
    """Send the progress of this thread's work to a listener; `None` silences it."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def is_watched() -> bool:
    return _listener.get() is not None


def report(activity: str, done: int, total: int | None) -> None:
    if listener := _listener.get():
        listener(Progress(activity, done, total))


def counted(items: Iterable[T], activity: str, total: int) -> Iterator[T]:
    for done, item in enumerate(items, start=1):
        report(activity, done, total)
        yield item
