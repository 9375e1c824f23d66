"""One lazy field of the rows, as a recipe for each of its blocks."""

import weakref
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from dask.base import is_dask_collection, tokenize
from dask.task_spec import DataNode, Task, TaskRef

from dfuzzy.blocks.block import concatenate, take
from dfuzzy.blocks.graphs import Graph, unique_name
from dfuzzy.blocks.scheduling import compute


@dataclass(frozen=True, eq=False)
class Chunked:
    """A lazy field.

    `parts` holds a Dask expression for each block, which may refer to the tasks in `graph`.
    `sizes` are the blocks' row counts, if known. `like` is a block of no rows.
    """

    parts: tuple[Any, ...]
    sizes: tuple[int, ...] | None
    like: Any
    graph: Mapping[Hashable, Any]

    @classmethod
    def from_loader(cls, load: Callable[[int], Any], sizes: Sequence[int], like: Any) -> "Chunked":
        """Blocks that `load(index)` reads inside the task that uses them."""
        key = unique_name("source")
        parts = tuple(Task(None, _load, TaskRef(key), index) for index in range(len(sizes)))
        return cls(parts, tuple(sizes), like, {key: DataNode(key, load)})

    @classmethod
    def from_memory(cls, field: Any, sizes: Sequence[int]) -> "Chunked":
        name, ends = unique_name("given"), np.cumsum(sizes)
        graph: Graph = {
            (name, index): DataNode((name, index), take(field, slice(end - size, end)))
            for index, (size, end) in enumerate(zip(sizes, ends, strict=True))
        }
        return cls(tuple(map(TaskRef, graph)), tuple(sizes), take(field, slice(0, 0)), graph)

    def map(self, function: Callable[..., Any], *args: Any) -> "Chunked":
        """Apply `function(block, *args)`, which keeps the rows, in the task that uses a block."""
        key = unique_name("arguments")
        extra: Graph = {key: DataNode(key, args)} if args else {}
        shared = TaskRef(key) if args else ()
        parts = tuple(Task(None, _apply, function, part, shared) for part in self.parts)
        return Chunked(parts, self.sizes, function(self.like, *args), {**self.graph, **extra})

    def resized(self, sizes: tuple[int, ...]) -> "Chunked":
        """The same rows in blocks of other sizes, none of them empty."""
        assert self.sizes is not None
        if sizes == self.sizes:
            return self
        ends, parts, start = np.cumsum(self.sizes), [], 0
        for size in sizes:
            first, last = np.searchsorted(ends, [start, start + size - 1], side="right")
            sources = [index for index in range(first, last + 1) if self.sizes[index]]
            skipped = int(start - ends[first] + self.sizes[first])
            pieces = [self.parts[index] for index in sources]
            parts.append(Task(None, _splice, skipped, size, *pieces))
            start += size
        return replace(self, parts=tuple(parts), sizes=sizes)


def _load(load: Callable[[int], Any], index: int) -> Any:
    return load(index)


def _apply(function: Callable[..., Any], part: Any, args: tuple[Any, ...]) -> Any:
    return function(part, *args)


def _splice(skipped: int, size: int, *pieces: Any) -> Any:
    kept = []
    for piece in pieces:
        kept.append(take(piece, slice(skipped, skipped + size)))
        skipped, size = 0, size - len(kept[-1])
    return concatenate(kept)


def is_lazy(field: Any) -> bool:
    return isinstance(field, Chunked) or is_dask_collection(field)


_origins: dict[int, tuple[str, Chunked]] = {}


def remember_origin(collection: Any, origin: Chunked) -> None:
    """Let a collection that dfuzzy made lead back to its source, whose sizes are known."""
    _origins[id(collection)] = (tokenize(collection), origin)
    weakref.finalize(collection, _origins.pop, id(collection), None)


def as_chunked(field: Any) -> Chunked:
    """View a Dask array, DataFrame or Series as blocks of whole rows."""
    if isinstance(field, Chunked):
        return field
    if id(field) in _origins and _origins[id(field)][0] == tokenize(field):
        return _origins[id(field)][1]
    sizes = None
    if hasattr(field, "chunks"):
        field = field.rechunk(dict.fromkeys(range(1, field.ndim), -1))
        like = np.empty((0, *field.shape[1:]), field.dtype)
        if not np.isnan(field.chunks[0]).any():
            sizes = tuple(map(int, field.chunks[0]))
    else:
        from dask.dataframe.utils import make_meta

        like = make_meta(field)
    # Optimised apart, X and y would each read a shared source, and could shuffle it differently.
    blocks = list(np.ravel(field.to_delayed(optimize_graph=False)))
    return Chunked(tuple(TaskRef(b.key) for b in blocks), sizes, like, dict(blocks[0].dask))


def with_sizes(fields: Mapping[str, Chunked]) -> dict[str, Chunked]:
    """Count the rows of the fields whose sizes are unknown, all in one read."""
    graph: Graph = {}
    keys: list[Hashable] = []
    name = unique_name("count")
    for label, field in fields.items():
        if field.sizes is None:
            graph.update(field.graph)
            for index, part in enumerate(field.parts):
                keys.append((name, label, index))
                graph[keys[-1]] = Task(keys[-1], len, part)
    counts = iter(compute(graph, keys, "count rows") if keys else ())
    return {
        label: replace(field, sizes=tuple(next(counts) for _ in field.parts))
        if field.sizes is None
        else field
        for label, field in fields.items()
    }
