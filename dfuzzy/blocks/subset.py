"""Some of the rows, as rows in their own right."""

from itertools import accumulate
from typing import Any

import numpy as np
from dask.task_spec import DataNode, Task, TaskRef

from dfuzzy.blocks.block import Block, Weighting, take
from dfuzzy.blocks.chunked import Chunked
from dfuzzy.blocks.graphs import Graph, unique_name
from dfuzzy.blocks.rows import DaskRows, MemoryRows, Rows
from dfuzzy.blocks.scheduling import compute


def subset(rows: Rows, mask: Weighting) -> Rows:
    """The rows that `mask(block)` picks, numbered from 0, so that they can be split again.

    Rows in memory are copied. Lazy rows stay lazy, at the cost of one read of the labels.
    """
    if isinstance(rows, DaskRows):
        return _lazy_subset(rows, mask)
    assert isinstance(rows, MemoryRows)
    picked = [part for block in rows.blocks if len(part := block.weighted(mask(block)))]
    starts = accumulate(map(len, picked), initial=0)
    blocks = [Block(b.fields, start, len(b)) for b, start in zip(picked, starts, strict=False)]
    return MemoryRows(blocks, rows.like)


def _lazy_subset(rows: DaskRows, mask: Weighting) -> DaskRows:
    graph, blocks = rows.block_tasks(with_features=False)
    shared, picks, counts = (unique_name(name) for name in ("mask", "picks", "counts"))
    graph[shared] = DataNode(shared, mask)
    for i, block in enumerate(blocks):
        graph[picks, i] = Task((picks, i), _pick, block, TaskRef(shared))
    tasks: Graph = {
        (counts, i): Task((counts, i), len, TaskRef((picks, i))) for i in range(len(blocks))
    }
    sizes = dict(enumerate(compute({**graph, **tasks}, list(tasks), "count rows")))
    sizes = {i: size for i, size in sizes.items() if size}
    fields = {
        name: Chunked(
            tuple(Task(None, take, field.parts[i], TaskRef((picks, i))) for i in sizes),
            tuple(sizes.values()),
            field.like,
            {**field.graph, **graph},
        )
        for name, field in rows.fields.items()
    }
    return DaskRows(fields, tuple(sizes.values()))


def _pick(block: Block, mask: Any) -> np.ndarray:
    return np.flatnonzero(mask(block))
