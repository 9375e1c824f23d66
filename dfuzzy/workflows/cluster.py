"""Starting a local cluster, or joining a running one."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory
from typing import Any

import dask
from dask.utils import format_bytes, parse_bytes

from dfuzzy.blocks.waiting import describe_workers
from dfuzzy.errors import InputError
from dfuzzy.tables.phrases import plural
from dfuzzy.workflows.output import Output
from dfuzzy.workflows.steps import Cluster

SMALLEST_MEMORY_LIMIT = 400 * 10**6
_LOOPBACK = "127.0.0.1"
_LOCAL_CONFIG = {
    # Dask always opens HTTP ports, which TLS does not guard: leave them nothing to serve.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # Passes keep little that could spill, so a worker that paused for memory would never resume.
    "distributed.worker.memory.pause": False,
}


@contextmanager
def connected(settings: Cluster, output: Output) -> Iterator[Any]:
    """Make a client the active one for the block. Yields None if the work stays in this process."""
    if not (settings.workers or settings.scheduler or settings.scheduler_file):
        yield None
        return
    from distributed import KilledWorker

    from dfuzzy.workflows.joining import joined
    from dfuzzy.workflows.versions import check_versions

    opened = _local_client(settings) if settings.workers else joined(settings, output)
    # Named as the scheduler, a client that was lost is an error: Dask would go on in this process.
    with opened as client, dask.config.set(scheduler=client):
        if not settings.workers:
            check_versions(client)
        output.note(_describe(client, "a local cluster" if settings.workers else "the cluster"))
        try:
            yield client
        except KilledWorker:
            raise InputError(
                "Workers died again and again on one task, most likely for lack of memory. Give "
                "each more (--memory-limit), or ask for a smaller model."
            ) from None


@contextmanager
def _local_client(settings: Cluster) -> Iterator[Any]:
    from distributed import Client, LocalCluster

    limit = {"memory_limit": _memory_limit(settings.memory_limit)} if settings.memory_limit else {}
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_LOCAL_CONFIG))
        cluster = LocalCluster(
            n_workers=settings.workers,
            host=_LOOPBACK,
            dashboard_address=f"{_LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            security=True,
            local_directory=stack.enter_context(TemporaryDirectory(prefix="dfuzzy-")),
            silence_logs=logging.CRITICAL,
            **limit,
        )
        stack.enter_context(cluster)
        yield stack.enter_context(Client(cluster))


def _memory_limit(text: str) -> int:
    try:
        limit = parse_bytes(text)
    except ValueError:
        raise InputError(f"memory-limit {text!r} is not a size. Write it like 2GB.") from None
    if limit < SMALLEST_MEMORY_LIMIT:
        raise InputError(
            f"memory-limit {text} is too small: a worker needs {SMALLEST_MEMORY_LIMIT // 10**6}MB "
            "for its libraries and one block. Write it like 2GB."
        )
    return limit


def _describe(client: Any, which: str) -> str:
    workers = describe_workers(client).values()
    threads = sum(worker["nthreads"] for worker in workers)
    memory = sum(worker["memory_limit"] or 0 for worker in workers)
    sizes = [plural(len(workers), "worker"), plural(threads, "thread")]
    return f"Running on {which}: {', '.join(sizes + [format_bytes(memory)] * bool(memory))}."
