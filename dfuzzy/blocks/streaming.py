"""Blocks one after another on the driver, for readers and writers of files."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar

from dask.optimization import cull
from dask.task_spec import TaskRef

from dfuzzy.blocks.chunked import Chunked
from dfuzzy.blocks.graphs import keyed
from dfuzzy.blocks.progress import report, reporting
from dfuzzy.blocks.scheduling import compute, worker_memory
from dfuzzy.blocks.threads import as_task, thread_count

T = TypeVar("T")

# The driver holds a window of blocks at once, so its memory must not follow the cluster's size.
_MOST_AHEAD = 8


def stream(field: Chunked, activity: str) -> Iterator[Any]:
    """Yield the blocks in order, computing a few at a time wherever Dask runs."""
    n_blocks = len(field.parts)
    window = min(2 * max(thread_count(), len(worker_memory())), _MOST_AHEAD)
    for start in range(0, n_blocks, window):
        tasks = keyed("block", field.parts[start : start + window])
        graph, _ = cull({**field.graph, **tasks}, list(tasks))
        with reporting(None):
            blocks = compute(graph, list(tasks), activity)
        report(activity, start + len(tasks), n_blocks)
        while blocks:
            yield blocks.pop(0)


def map_ahead(function: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
    """Yield `function(item)` in order from threads, drawing only a few items ahead."""
    n_threads = min(thread_count(), _MOST_AHEAD)
    if n_threads == 1:
        yield from map(function, items)
        return
    waiting: deque[Future[T]] = deque()
    with ThreadPoolExecutor(n_threads, thread_name_prefix="dfuzzy") as pool:
        for item in items:
            waiting.append(pool.submit(as_task, function, item))
            if len(waiting) > n_threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def recut(field: Chunked, sizes: Sequence[int]) -> Chunked:
    """Like `Chunked.resized`, but a block that is cut into several is read only once."""
    tasks = keyed("block", field.parts)
    shared = replace(field, parts=tuple(map(TaskRef, tasks)), graph={**field.graph, **tasks})
    return shared.resized(tuple(sizes))
