"""Where task graphs run: on the active client, or on Dask's local scheduler."""

import sys
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import dask.threaded
import psutil
from dask.base import get_scheduler
from dask.callbacks import Callback
from dask.utils import format_bytes

from dfuzzy.blocks.progress import is_watched, report
from dfuzzy.blocks.threads import inside_task
from dfuzzy.blocks.waiting import (
    describe_workers,
    gather,
    released,
    require_scheduler,
    wait_for,
    worker_threads,
)
from dfuzzy.errors import InputError


def active_client() -> Any:
    """The `distributed.Client` that Dask would use here, or None."""
    if inside_task() or "distributed" not in sys.modules:
        return None
    owner = getattr(get_scheduler(), "__self__", None)
    return owner if isinstance(owner, sys.modules["distributed"].Client) else None


def compute(
    graph: Mapping[Hashable, Any],
    keys: list[Hashable],
    activity: str,
    milestones: Sequence[Hashable] = (),
) -> list[Any]:
    """Compute the keys, reporting progress as the milestones (by default the keys) finish."""
    milestones = (milestones or keys) if is_watched() else ()
    if client := active_client():
        return _compute_on_cluster(client, graph, keys, activity, milestones)
    # Unless one is named, `get_scheduler` would import distributed to look for a client.
    named = dask.config.get("scheduler", None) and get_scheduler()
    get = dask.get if inside_task() else named or dask.threaded.get
    if not milestones:
        return list(get(graph, keys))
    waiting = set(milestones)

    def note(key: Hashable, *_: Any) -> None:
        if key in waiting:
            waiting.remove(key)
            report(activity, len(milestones) - len(waiting), len(milestones))

    with Callback(posttask=note):
        return list(get(graph, keys))


def _compute_on_cluster(
    client: Any,
    graph: Mapping[Hashable, Any],
    keys: list[Hashable],
    activity: str,
    milestones: Sequence[Hashable],
) -> list[Any]:
    from distributed import as_completed

    futures = submit(client, graph, [*keys, *milestones])
    wanted, watched = futures[: len(keys)], as_completed(futures[len(keys) :], loop=client.loop)
    del futures  # a milestone's record is freed as soon as it has been counted
    with released(wanted), released(_unfinished(watched)):
        for done in range(1, len(milestones) + 1):
            if wait_for(client, lambda: anext(watched)).status != "finished":
                break  # gathering raises its error
            report(activity, done, len(milestones))
        return gather(client, wanted)


def _unfinished(watched: Any) -> Iterator[Any]:
    with watched.lock:
        yield from [*watched.futures, *watched.queue.queue]


def submit(client: Any, graph: Mapping[Hashable, Any], keys: list[Hashable]) -> list[Any]:
    """Start computing the keys on a cluster, and return their futures."""
    require_scheduler(client)
    return client.get(graph, keys, sync=False)


def lanes_by_holder(futures: list[Any]) -> list[list[int]]:
    """The futures' positions, dealt to the threads of the workers that hold them."""
    client, keys = active_client(), [future.key for future in futures]
    holders = wait_for(client, lambda: client.scheduler.who_has(keys=keys))
    threads = worker_threads(client)
    held: dict[str | None, list[int]] = defaultdict(list)
    for index, key in enumerate(keys):
        held[min(holders[key], key=lambda worker: len(held[worker]), default=None)].append(index)
    return [
        indices[lane :: threads.get(worker or "", 1)]
        for worker, indices in held.items()
        for lane in range(min(threads.get(worker or "", 1), len(indices)))
    ]


def worker_memory() -> list[int]:
    """Each worker's memory limit in bytes; empty without a cluster."""
    client = active_client()
    if client is None:
        return []
    workers = describe_workers(client).values()
    return [worker["memory_limit"] or psutil.virtual_memory().total for worker in workers]


def check_fits_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Refuse at once work that needs `n_bytes` in one process, here or on a worker."""
    if n_bytes < 2**27:
        return
    limit = min([psutil.virtual_memory().total, *worker_memory()])
    if n_bytes > 0.6 * limit:
        raise InputError(
            f"{what} needs about {format_bytes(int(n_bytes))} of memory in one process, but the "
            f"limit is {format_bytes(limit)}. {remedy}"
        )
