"""The pieces that task graphs are built from."""

import warnings
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from dask.task_spec import Task

Graph = dict[Hashable, Any]


class Opaque:
    """Hides its content from Dask, which would search it for tasks."""

    def __init__(self, content: Any) -> None:
        self.content = content


def unique_name(purpose: str) -> str:
    return f"dfuzzy-{purpose}-{uuid4().hex}"


def identity(value: Any) -> Any:
    return value


def keyed(purpose: str, expressions: Iterable[Any]) -> Graph:
    """A task for each expression, in their order."""
    name = unique_name(purpose)
    return {(name, i): Task((name, i), identity, part) for i, part in enumerate(expressions)}


@contextmanager
def carrying_data() -> Iterator[None]:
    """For bounded data that travel in a graph on purpose: no user can act on Dask's warning."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield
