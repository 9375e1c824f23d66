"""The thread pool for rows in memory, and the limit on BLAS that goes with it."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

T = TypeVar("T")

_this_thread = threading.local()


@cache
def thread_count() -> int:
    """The usable cores, or OMP_NUM_THREADS, which joblib and Dask set in their workers."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) if limit.isdigit() and int(limit) else cpu_count()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count(), thread_name_prefix="dfuzzy")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def inside_task() -> bool:
    return getattr(_this_thread, "in_task", False)


def as_task(function: Callable[..., T], *args: Any) -> T:
    """Call a function so that it launches no tasks or threads of its own."""
    was_inside, _this_thread.in_task = inside_task(), True
    try:
        with one_blas_thread():
            return function(*args)
    finally:
        _this_thread.in_task = was_inside


def map_in_threads(function: Callable[[Any], T], items: Sequence[Any]) -> Iterator[T]:
    """Yield `function(item)` in order: from the pool, or from a plain loop inside a task."""
    if len(items) < 2 or inside_task() or thread_count() == 1:
        return map(function, items)
    return _pool().map(lambda item: as_task(function, item), items)


class _BlasLimit:
    """Holds BLAS at one thread while anyone asks. The limit is process-wide, hence the count.

    Blocks already keep the cores busy, and BLAS's own threads would change the last bits.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._libraries = ThreadpoolController().select(user_api="blas")
        self._limiter: Any = None

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._limiter = self._libraries.limit(limits=1)
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limiter.restore_original_limits()


one_blas_thread = _BlasLimit().held
