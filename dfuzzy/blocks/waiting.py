"""Waiting for a cluster. Dask would wait without end for a silent scheduler, or for workers."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any, TypeVar

import dask
from dask.utils import parse_timedelta

from dfuzzy.errors import ClusterError

T = TypeVar("T")

_SECONDS_BETWEEN_LOOKS = 1.0
_RUN_AGAIN = "run the work again; a search goes on from its checkpoint."


def wait_for(client: Any, start: Callable[[], Awaitable[T]]) -> T:
    """Await `start()` on the client's event loop, for as long as the cluster can still work."""
    require_scheduler(client)
    try:
        return client.sync(_while_watching, client, start)
    except ClusterError:
        raise
    except CancelledError as error:
        if getattr(error, "reason", None) == "scheduler-connection-lost":
            raise _lost_scheduler() from None
        require_scheduler(client)
        raise ClusterError(
            f"The cluster cancelled the work, as it does when it is restarted. Then {_RUN_AGAIN}"
        ) from error
    except Exception as error:
        from distributed.comm import CommClosedError

        if isinstance(error, CommClosedError):
            raise _lost_scheduler() from error
        require_scheduler(client)
        raise


def gather(client: Any, futures: list[Any]) -> list[Any]:
    from distributed import as_completed

    async def fetch() -> list[Any]:
        # Dask's gather waits too, but logs stray errors if it is interrupted meanwhile.
        async for future in as_completed(futures, loop=client.loop):
            if future.status != "finished":
                break
        return await client.gather(futures, asynchronous=True)

    return wait_for(client, fetch)


def describe_workers(client: Any) -> dict[str, dict[str, Any]]:
    """The scheduler's facts about each worker, by address."""
    return wait_for(client, lambda: client.scheduler.identity(n_workers=-1))["workers"]


def worker_threads(client: Any) -> dict[str, int]:
    return wait_for(client, lambda: client.scheduler.ncores())


def require_scheduler(client: Any) -> None:
    if client.status != "running":
        raise _lost_scheduler()


@contextmanager
def released(futures: Iterable[Any]) -> Iterator[None]:
    """Let go of the futures when the block ends: a traceback would keep them, and their work."""
    try:
        yield
    finally:
        for future in list(futures):
            future.release()


async def _while_watching(client: Any, start: Callable[[], Awaitable[T]]) -> T:
    work, watch = asyncio.ensure_future(start()), asyncio.ensure_future(_watch(client))
    try:
        await asyncio.wait([work, watch], return_when=asyncio.FIRST_COMPLETED)
        return (work if work.done() else watch).result()
    finally:
        work.cancel()
        watch.cancel()


async def _watch(client: Any) -> Any:
    """Ends only by raising."""
    silence, patience = _seconds("scheduler-timeout", 60), patience_for_workers()
    last_worked = time.monotonic()
    while True:
        try:
            # Python 3.11's `wait_for` can swallow a cancellation, and the watch would never end.
            async with asyncio.timeout(silence + _SECONDS_BETWEEN_LOOKS):
                running = await _running_workers(client)
        except TimeoutError:
            raise _lost_scheduler(f": it has not answered for {silence:g} s") from None
        if running:
            last_worked = time.monotonic()
        elif time.monotonic() - last_worked > patience:
            raise ClusterError(
                f"The cluster has had no workers for {patience:g} s, or only ones that paused for "
                f"lack of memory. Start workers and {_RUN_AGAIN}"
            )


async def _running_workers(client: Any) -> dict[str, int]:
    while True:
        await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
        require_scheduler(client)
        try:
            return await client.scheduler.ncores_running()
        except OSError:
            continue  # a scheduler that is only busy can miss a new connection


def patience_for_workers() -> float:
    return _seconds("no-workers-timeout", 600)


def _seconds(setting: str, default: float) -> float:
    return parse_timedelta(dask.config.get(f"dfuzzy.{setting}", default))


def _lost_scheduler(detail: str = "") -> ClusterError:
    return ClusterError(f"The scheduler was lost{detail}. When it is back, {_RUN_AGAIN}")
