"""Rows seen as a whole: some of their fields, their size, or all of them in this process."""

from collections.abc import Collection
from typing import Any

import dask
from dask.utils import parse_bytes

from dfuzzy.blocks.block import Block, concatenate
from dfuzzy.blocks.graphs import keyed
from dfuzzy.blocks.rows import DaskRows, MemoryRows, Rows
from dfuzzy.blocks.scheduling import compute, worker_memory


def without_fields(rows: Rows, names: Collection[str]) -> Rows:
    """The same rows without the named fields, which are then never read."""

    def rest(fields: Any) -> dict[str, Any]:
        return {name: field for name, field in fields.items() if name not in names}

    if isinstance(rows, DaskRows):
        return DaskRows(rest(rows.fields), rows.sizes)
    assert isinstance(rows, MemoryRows)
    blocks = [Block(rest(block.fields), block.start, block.size) for block in rows.blocks]
    return MemoryRows(blocks, Block(rest(rows.like.fields), 0, 0))


def size_in_bytes(rows: Rows) -> int:
    return 8 * rows.n_rows * (rows.n_columns + len(rows.like.fields))


def loaded(rows: Rows) -> MemoryRows:
    """The rows in this process, in the same blocks."""
    if isinstance(rows, MemoryRows):
        return rows
    assert isinstance(rows, DaskRows)
    graph, blocks = rows.block_tasks()
    tasks = keyed("load", blocks)
    return MemoryRows(compute({**graph, **tasks}, list(tasks), "load rows"), rows.like)


def loaded_if_small(rows: Rows) -> Rows:
    """Load lazy rows that this process and every worker can each hold a copy of."""
    limit = dask.config.get("dfuzzy.hold-limit", None)
    if limit is None:
        limit = min([2**28, *(memory // 8 for memory in worker_memory())])
    return loaded(rows) if size_in_bytes(rows) <= parse_bytes(limit) else rows


def as_one_block(rows: Rows) -> Block:
    """All rows, those of weight zero too."""
    blocks = loaded(rows).blocks
    fields = {name: concatenate([b.fields[name] for b in blocks]) for name in rows.like.fields}
    return Block(fields, 0, rows.n_rows)
