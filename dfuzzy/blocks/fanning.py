"""Many independent jobs over one shared copy of the data, with results as they finish."""

import pickle
import time
import warnings
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any, TypeVar

import joblib
import psutil
from dask.task_spec import DataNode, Task, TaskRef

from dfuzzy.blocks.graphs import Graph, Opaque, carrying_data, identity, unique_name
from dfuzzy.blocks.progress import reporting
from dfuzzy.blocks.scheduling import active_client, submit
from dfuzzy.blocks.threads import as_task, inside_task, thread_count
from dfuzzy.blocks.waiting import gather, released, require_scheduler, wait_for, worker_threads

T = TypeVar("T")

# Processes take a second or two to start, so they wait until this many seconds of work are left.
_PATIENCE_IN_THREADS = 20.0
_PATIENCE_IN_ONE_THREAD = 4.0
_SHORTEST_TASK = 0.15  # seconds; quicker jobs travel in batches
_MEMORY_MAPPED_FROM = "128K"
_PROCESS_BYTES = 2**29


def count_slots(n_jobs: int | None) -> int:
    """How many jobs can run at once: the cluster's threads, or `n_jobs`, or this machine's."""
    if client := active_client():
        return max(sum(worker_threads(client).values()), 1)
    if inside_task():
        return 1
    return thread_count() if n_jobs is None else joblib.effective_n_jobs(n_jobs)


def fan_out(
    function: Callable[[Any, Any], T],
    items: Iterable[Any],
    n_items: int,
    shared: Any,
    *,
    n_jobs: int | None,
    thread_safe: bool,
    job_bytes: int = 0,
    lost: Callable[[Any, Exception], T],
) -> Generator[T, None, None]:
    """Yield `function(item, shared)` for each item, in any order. Items are drawn as needed.

    With a client the jobs are tasks, and `lost(item, error)` stands in for one that keeps killing
    its workers. Otherwise they start in this process, and move to others if much work is left.
    Without `n_jobs`, only as many processes start as have room for `job_bytes` each.
    """
    items, n_slots = iter(items), count_slots(n_jobs)
    if client := active_client():
        yield from _Dispatcher(client, function, items, n_items, shared, lost).results()
        return
    n_processes = n_slots
    if n_jobs is None:
        room = psutil.virtual_memory().available // (_PROCESS_BYTES + job_bytes)
        n_processes = max(min(n_slots, room), 1)
    parallel = joblib.Parallel(
        n_processes, return_as="generator_unordered", max_nbytes=_MEMORY_MAPPED_FROM
    )
    can_move = n_processes > 1 and n_items > 1
    if n_jobs is None or not can_move:
        pace = _Pace(n_items, _PATIENCE_IN_THREADS if thread_safe else _PATIENCE_IN_ONE_THREAD)
        wanted = pace.until_slow(items, lambda: can_move and _can_travel(parallel, shared))
        if thread_safe:
            yield from _in_threads(function, wanted, shared, n_slots, pace)
        else:
            yield from _in_this_thread(function, wanted, shared, pace)
        if pace.done == n_items:
            return
    results = parallel(joblib.delayed(function)(item, shared) for item in items)
    try:
        yield from (result for result in results)  # closed below, without joblib's warning
    finally:
        with warnings.catch_warnings(action="ignore"):
            results.close()


class _Pace:
    def __init__(self, n_items: int, patience: float) -> None:
        self.done, self._n_items, self._patience = 0, n_items, patience

    def until_slow(self, items: Iterator[Any], can_move: Callable[[], bool]) -> Iterator[Any]:
        """Yield items until the rest look like more than `patience` seconds of work."""
        start = time.monotonic()
        for left in range(self._n_items, 0, -1):
            spent = time.monotonic() - start
            is_known = self.done and spent > self._patience / 10
            if is_known and left > 2 and left * spent / self.done > self._patience:
                if can_move():
                    return
                self._patience = float("inf")
            yield next(items)


def _can_travel(parallel: joblib.Parallel, shared: Any) -> bool:
    """Nobody asked for processes, so a job that they cannot load must not fail for that."""
    try:
        list(parallel([joblib.delayed(id)(shared)]))
    except (pickle.PicklingError, BrokenExecutor):
        return False
    return True


def _in_this_thread(
    function: Callable[..., T], items: Iterator[Any], shared: Any, pace: _Pace
) -> Iterator[T]:
    for item in items:
        with reporting(None):
            result = function(item, shared)
        pace.done += 1
        yield result


def _in_threads(
    function: Callable[..., T], items: Iterator[Any], shared: Any, n_threads: int, pace: _Pace
) -> Iterator[T]:
    pool = ThreadPoolExecutor(n_threads, thread_name_prefix="dfuzzy-search")
    running: set[Future[T]] = set()
    try:
        while True:
            for item in islice(items, n_threads - len(running)):
                running.add(pool.submit(as_task, function, item, shared))
            if not running:
                return
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            pace.done += len(finished)
            yield from (future.result() for future in finished)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class _Dispatcher:
    """Keeps two tasks waiting for each thread of a cluster, so the scheduler's load is flat."""

    def __init__(
        self,
        client: Any,
        function: Callable[..., Any],
        items: Iterator[Any],
        n_items: int,
        shared: Any,
        lost: Callable[[Any, Exception], Any],
    ) -> None:
        from distributed import as_completed

        self._client, self._function, self._lost = client, function, lost
        self._items, self._n_left = items, n_items
        self._suspects: deque[Any] = deque()
        self._running: dict[Any, tuple[list[Any], str | None]] = {}
        self._finished = as_completed(loop=client.loop, with_results=False)
        self._threads: dict[str, int] = {}
        self._batch_size, self._threads_seen = 1, -float("inf")
        # Unlike scattered data, a node of the graph outlives the workers that hold it.
        source, key = unique_name("source"), unique_name("shared")
        graph: Graph = {source: DataNode(source, Opaque(shared))}
        graph[key] = Task(key, identity, TaskRef(source))
        with carrying_data():
            (self._shared,) = submit(client, graph, [key])

    def results(self) -> Iterator[Any]:
        from distributed import KilledWorker

        with released([self._shared]), released(self._running):
            self._submit()
            while self._running:
                future = wait_for(self._client, lambda: anext(self._finished))
                batch, _ = self._running.pop(future)
                try:
                    with released([future]):
                        ((values, seconds),) = gather(self._client, [future])
                    fitting = int(len(batch) * _SHORTEST_TASK / max(seconds, 1e-6)) + 1
                    self._batch_size = min(fitting, 2 * self._batch_size)
                except KilledWorker as error:
                    values = [] if batch[1:] else [self._lost(batch[0], error)]
                    self._suspects.extend(batch if batch[1:] else ())
                self._submit()
                yield from values

    def _submit(self) -> None:
        require_scheduler(self._client)
        if time.monotonic() - self._threads_seen > 1:
            self._threads, self._threads_seen = worker_threads(self._client), time.monotonic()
        n_slots = max(sum(self._threads.values()), 1)
        # The last jobs wait for a free thread, or one might queue behind a slow one.
        while len(self._running) < n_slots * (2 if self._n_left > 2 * n_slots else 1):
            if self._suspects:
                batch = [self._suspects.popleft()]
            else:
                size = min(self._batch_size, self._n_left // (4 * n_slots) + 1)
                batch = list(islice(self._items, size))
                self._n_left -= len(batch)
            if not batch:
                return
            # Left alone, the scheduler would keep the tasks where the shared copy is.
            load = Counter(worker for _, worker in self._running.values())
            worker = min(self._threads, key=lambda w: load[w] / self._threads[w], default=None)
            arguments = (Opaque((self._function, batch)), self._shared)
            placement = {"workers": [worker], "allow_other_workers": True} if worker else {}
            future = self._client.submit(_run, *arguments, key=unique_name("fits"), **placement)
            self._running[future] = (batch, worker)
            self._finished.add(future)


def _run(work: Opaque, shared: Opaque) -> tuple[list[Any], float]:
    function, batch = work.content
    start = time.perf_counter()
    values = [as_task(function, item, shared.content) for item in batch]
    return values, time.perf_counter() - start
