"""The thread pool for rows in memory, and the limit on BLAS that goes with it."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from dfuzzy.blocks.allocator import keep_scratch_memory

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
    keep_scratch_memory()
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
    """Holds BLAS at one thread while anyone asks.

    Blocks already keep the cores busy, and BLAS's own threads would change the last bits. Some
    libraries have a limit for each thread. The others have one for the process, hence the count.
    """

    def __init__(self) -> None:
        blas = ThreadpoolController().select(user_api="blas")
        self._own = blas.select(internal_api="mkl", threading_layer="openmp")
        others = [
            lib.filepath for lib in blas.lib_controllers if lib not in self._own.lib_controllers
        ]
        self._shared = blas.select(filepath=others)
        self._lock = threading.Lock()
        self._holders = 0
        self._limiter: Any = None

    @contextmanager
    def held(self) -> Iterator[None]:
        # Only the thread that set OpenBLAS's limit may change it, until it leaves a limiter's
        # `with`. So each change ends in one: the last holder need not be the first.
        with self._lock:
            if not self._holders:
                with self._own.limit():
                    self._limiter = self._shared.limit(limits=1)
            self._holders += 1
        try:
            with self._own.limit(limits=1) if self._own.lib_controllers else nullcontext():
                yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    with self._limiter:
                        pass


one_blas_thread = _BlasLimit().held
