"""How much memory answers and records take, so that many plans can run in bounded memory."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import is_dataclass
from typing import Any

import dask
import numpy as np
from dask.task_spec import DataNode, Task
from dask.utils import parse_bytes

from dfuzzy.blocks.block import Block
from dfuzzy.blocks.graphs import unique_name
from dfuzzy.blocks.progress import reporting
from dfuzzy.blocks.rows import DaskRows, MemoryRows, Rows
from dfuzzy.blocks.scheduling import compute, worker_memory
from dfuzzy.blocks.sweep import Step, sweep_block
from dfuzzy.blocks.threads import as_task

_RECORDS_IN_A_WORKER = 16  # being made, sent or merged
_IDLE_WORKER_BYTES = 300 * 2**20
_TRIED_SHARE = 1 / 64


def footprint(value: Any) -> int:
    """The bytes of the arrays in a value. A record that grows with the rows says `most_bytes`."""
    if hasattr(type(value), "most_bytes"):
        return value.most_bytes
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, tuple | list):
        return sum(map(footprint, value))
    if isinstance(value, dict):
        return sum(map(footprint, value.values()))
    if is_dataclass(value) and not isinstance(value, type):
        return sum(map(footprint, list(getattr(value, "__dict__", {}).values())))
    return 0


def record_limit() -> int:
    """The bytes that one block's records may take in one pass."""
    limit = dask.config.get("dfuzzy.record-limit", None)
    if limit is not None:
        return parse_bytes(limit)
    room = 0.7 * min(worker_memory(), default=2**31) - _IDLE_WORKER_BYTES  # workers warn at 70%
    return max(int(room) // _RECORDS_IN_A_WORKER, 2**23)


def record_sizes(rows: Rows, steps: Sequence[Step]) -> list[float]:
    """Estimate each step's record by trying it on a few rows of the last block."""
    n_rows = int(np.clip(rows.n_rows * _TRIED_SHARE, 64, rows.slab_rows))
    if isinstance(rows, DaskRows):
        graph, blocks = rows.block_tasks(any(step.reads_features for step in steps))
        key = unique_name("measure")
        graph[key] = Task(key, _try_steps, blocks[-1], DataNode(None, steps), n_rows)
        with reporting(None):
            (sizes,) = compute(graph, [key], "measure")
    else:
        assert isinstance(rows, MemoryRows)
        sizes = _try_steps(rows.blocks[-1], steps, n_rows)
    # A step whose fold has none of those rows counts as much as others of its kind.
    found: dict[Any, list[int]] = defaultdict(list)
    for step, size in zip(steps, sizes, strict=True):
        found[step.function] += [] if size is None else [size]
    usual = {function: float(np.mean(known or 0)) for function, known in found.items()}
    return [usual[s.function] if n is None else n for s, n in zip(steps, sizes, strict=True)]


def _try_steps(block: Block, steps: Sequence[Step], n_rows: int) -> list[int | None]:
    few, sizes = block.cut(slice(0, min(n_rows, len(block)))), []
    for start in range(0, len(steps), 16):
        records = as_task(sweep_block, few, steps[start : start + 16], n_rows)
        sizes += [None if record is None else footprint(record) for record in records]
    return sizes
