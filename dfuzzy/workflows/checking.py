"""The check, before long work, that a cluster's workers can read and hold the data."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import dask
from dask.utils import format_bytes, parse_bytes

from dfuzzy.blocks.scheduling import active_client
from dfuzzy.blocks.visiting import find_faults, name_faults, sent
from dfuzzy.blocks.waiting import describe_workers
from dfuzzy.errors import ClusterError, InputError
from dfuzzy.tables.dataset import Dataset
from dfuzzy.tables.files import ZARR_MARKERS, File

_IDLE_WORKER_BYTES = 250 * 10**6
_SEND_LIMIT = "100MB"
_MOST_FILES_TRIED = 8
_SIGNED_BYTES = 2**16


def within_reach(dataset: Dataset) -> Dataset:
    """The dataset in a form that every worker of the active cluster can read, or a refusal."""
    if not (client := active_client()):
        return dataset
    if faults := _reading_faults(client, dataset.locations):
        limit = parse_bytes(dask.config.get("dfuzzy.send-limit", _SEND_LIMIT))
        if dataset.nbytes > limit:
            raise ClusterError(
                f"{name_faults(client, faults)}\nThe rows of {dataset.label} take "
                f"{format_bytes(dataset.nbytes)}, too much to send. Put them where every worker "
                "can read them: on a shared disk, or by dfuzzy ingest DATA --out s3://BUCKET/NAME."
            )
        dataset = dataset.loaded()
    _check_memory(client, dataset)
    return dataset if dataset.locations else replace(dataset, sent=sent(dataset.chunks()))


def _reading_faults(client: Any, locations: Sequence[str]) -> dict[str, str]:
    if not locations:
        return {}
    step = -(-len(locations) // (_MOST_FILES_TRIED - 1))
    files = [File.at(url) for url in dict.fromkeys([*locations[::step], locations[-1]])]
    signatures = [(file.url, _signature(file)) for file in files]
    return find_faults(client, _try_reading, signatures)


def _try_reading(signatures: list[tuple[str, str]]) -> str | None:
    for url, signature in signatures:
        try:
            file = File.at(url)
            if _signature(file) != signature:
                return f"sees another file as {file.label}."
        except InputError as error:
            return str(error)
    return None


def _signature(file: File) -> str:
    """A file's size and both its ends, or those of a store's description."""
    filesystem = file.filesystem
    with file.reading("data"):
        filesystem.invalidate_cache()
        candidates = (file / name for name in ZARR_MARKERS)
        part = next((c for c in candidates if filesystem.isfile(c.path)), file)
        size = filesystem.info(part.path)["size"]
        head = filesystem.cat_file(part.path, start=0, end=min(_SIGNED_BYTES, size))
        tail = filesystem.cat_file(part.path, start=max(size - _SIGNED_BYTES, 0), end=size)
    return f"{size} {hashlib.sha256(head + tail).hexdigest()}"


def _check_memory(client: Any, dataset: Dataset) -> None:
    block = dataset.nbytes * max(dataset.sizes) // dataset.n_rows
    faults = {}
    for address, worker in describe_workers(client).items():
        needed = _IDLE_WORKER_BYTES + block * (1 + min(worker["nthreads"], len(dataset.sizes)))
        if 0 < (worker["memory_limit"] or 0) < needed:
            faults[address] = (
                f"has {format_bytes(worker['memory_limit'])} of memory, and needs "
                f"{format_bytes(needed)} for blocks of {format_bytes(block)}. Raise its "
                "--memory-limit, or give it fewer threads."
            )
    if faults:
        raise ClusterError(name_faults(client, faults))
