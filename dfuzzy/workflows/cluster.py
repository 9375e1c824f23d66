"""Starting a local cluster, or joining a running one."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dask
from dask.utils import format_bytes, parse_bytes

from dfuzzy.errors import InputError
from dfuzzy.workflows.output import Output, count
from dfuzzy.workflows.steps import Cluster

CONNECT_SECONDS = 15
WAIT_SECONDS = 600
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

    with (_local_client if settings.workers else _remote_client)(settings) as client:
        if not settings.workers:
            _wait_for_workers(client, settings.wait_for_workers or 1, output)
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


def _remote_client(settings: Cluster) -> Any:
    from distributed import Client

    # Dask would wait for the file without end.
    if settings.scheduler_file and not Path(settings.scheduler_file).is_file():
        raise InputError(
            f"There is no scheduler file {settings.scheduler_file}. Start the scheduler first."
        )
    try:
        return Client(
            settings.scheduler, scheduler_file=settings.scheduler_file, timeout=CONNECT_SECONDS
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot join the scheduler at {settings.scheduler or settings.scheduler_file} "
            f"({error}). Check the address, and Dask's TLS settings."
        ) from None


def _wait_for_workers(client: Any, n_workers: int, output: Output) -> None:
    if len(client.nthreads()) < n_workers:
        output.note(f"Waiting for {count(n_workers, 'worker')}.")
    try:
        client.wait_for_workers(n_workers, timeout=WAIT_SECONDS)
    except TimeoutError:
        raise InputError(
            f"Only {len(client.nthreads())} of {n_workers} workers joined in {WAIT_SECONDS} s. "
            "Start more workers, or lower --wait-for-workers."
        ) from None


def _describe(client: Any, which: str) -> str:
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    threads = sum(worker["nthreads"] for worker in workers)
    memory = sum(worker["memory_limit"] or 0 for worker in workers)
    sizes = [count(len(workers), "worker"), count(threads, "thread")]
    return f"Running on {which}: {', '.join(sizes + [format_bytes(memory)] * bool(memory))}."
