"""Aligned fields in blocks, in memory or on Dask, and the passes over them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import accumulate, chain, islice
from typing import Any

import dask
from cloudpickle import dumps
from dask.task_spec import DataNode, Task, TaskRef
from dask.utils import parse_bytes

from dfuzzy.blocks.block import Block, even_slices, take
from dfuzzy.blocks.chunked import Chunked, as_chunked, is_lazy, with_sizes
from dfuzzy.blocks.graphs import Graph, Opaque, carrying_data, keyed, unique_name
from dfuzzy.blocks.progress import counted
from dfuzzy.blocks.records import FAN_IN, attempt, merge_in_order, merge_tree
from dfuzzy.blocks.scheduling import active_client, compute, lanes_by_holder, submit, worker_memory
from dfuzzy.blocks.sweep import Step, describe, sweep_block
from dfuzzy.blocks.threads import as_task, map_in_threads
from dfuzzy.blocks.waiting import released
from dfuzzy.errors import InputError

MapGroup = tuple[Callable[..., Any], tuple[Any, ...], tuple[Any, ...]]

SLAB_CELLS = 2**19
MOST_BLOCKS_IN_MEMORY = 64
MANY_STEPS = 40  # in one pass; from here on, the size of their records needs care
_GATHERED_BYTES = 2**24
_INLINED_BYTES = 2**21


def slab_rows(n_columns: int) -> int:
    return min(max(SLAB_CELLS // max(n_columns, 1), 1024), 65536)


def memory_slices(n_rows: int, n_columns: int) -> list[slice]:
    """Split by shape alone, so that results do not depend on the number of cores."""
    n_slabs = max(-(-n_rows // slab_rows(n_columns)), 2 if n_rows >= 8192 else 1)
    return even_slices(n_rows, min(1 << (n_slabs - 1).bit_length(), MOST_BLOCKS_IN_MEMORY))


class Rows(ABC):
    """Data that plans run on. `like` is a block of no rows with every field."""

    def __init__(self, like: Block, n_rows: int) -> None:
        self.like, self.n_rows = like, n_rows
        self.n_columns = _width(like.fields)
        self.slab_rows = slab_rows(self.n_columns)

    @abstractmethod
    def sweep(self, steps: Sequence[Step]) -> tuple[Any, ...]:
        """Read the rows once, and return each step's merged record."""

    @abstractmethod
    def head(self, n_rows: int) -> Block:
        """Up to so many rows of the first block."""

    @contextmanager
    def held(self) -> Iterator["Rows"]:
        """The same rows, kept loaded for repeated passes if they are small enough."""
        yield self

    def map_items(self, groups: Sequence[MapGroup]) -> list[list[Any]]:
        jobs = [(function, item, *shared) for function, items, shared in groups for item in items]
        values = map_in_threads(lambda job: attempt(*job), jobs)
        return _regroup(counted(values, _map_activity(groups), len(jobs)), groups)


class MemoryRows(Rows):
    def __init__(self, blocks: Sequence[Block], like: Block) -> None:
        super().__init__(like, sum(map(len, blocks)))
        self.blocks = blocks

    def sweep(self, steps: Sequence[Step]) -> tuple[Any, ...]:
        records = map_in_threads(lambda b: sweep_block(b, steps, self.slab_rows), self.blocks)
        return merge_tree(counted(records, describe(steps), len(self.blocks)))

    def head(self, n_rows: int) -> Block:
        return _head(self.blocks[0], n_rows)


class DaskRows(Rows):
    def __init__(self, fields: Mapping[str, Chunked], sizes: tuple[int, ...]) -> None:
        super().__init__(Block({name: f.like for name, f in fields.items()}, 0, 0), sum(sizes))
        self.fields, self.sizes = fields, sizes

    def block_tasks(self, with_features: bool = True) -> tuple[Graph, list[Any]]:
        """An expression for each `Block`, and the graph that the expressions refer to."""
        names = tuple(name for name in self.fields if with_features or name != "X")
        graph: Graph = {}
        for name in names:
            graph.update(self.fields[name].graph)
        starts = accumulate(self.sizes, initial=0)
        return graph, [
            Task(None, _assemble, names, start, size, *(self.fields[n].parts[i] for n in names))
            for i, (start, size) in enumerate(zip(starts, self.sizes, strict=False))
        ]

    def sweep(self, steps: Sequence[Step]) -> tuple[Any, ...]:
        graph, blocks = self.block_tasks(any(step.reads_features for step in steps))
        name, has_many = unique_name("pass"), len(steps) > MANY_STEPS
        given: Any = DataNode(None, Opaque(steps))
        # A task of their own costs the steps two round trips, so only large ones get it.
        if active_client() and (has_many or len(dumps(steps)) * len(blocks) > _INLINED_BYTES):
            shared = unique_name("steps")
            graph[shared], given = DataNode(shared, Opaque(steps)), TaskRef(shared)
        leaves: list[Hashable] = [(name, index) for index in range(len(blocks))]
        for key, block in zip(leaves, blocks, strict=True):
            graph[key] = Task(key, _sweep_task, block, given, self.slab_rows)
        level = leaves
        while len(level) > (1 if has_many else FAN_IN):
            name = unique_name("merge")
            groups = [level[start : start + FAN_IN] for start in range(0, len(level), FAN_IN)]
            level = [(name, index) for index in range(len(groups))]
            for key, group in zip(level, groups, strict=True):
                graph.update(_merge_tasks(key, group, one_by_one=has_many))
        milestones = leaves[:: -(-len(leaves) // 50)]
        return merge_in_order(*compute(graph, level, describe(steps), milestones))

    def head(self, n_rows: int) -> Block:
        (graph, blocks), key = self.block_tasks(), unique_name("head")
        graph[key] = Task(key, _head, blocks[0], n_rows)
        return compute(graph, [key], "read the first rows")[0]

    def map_items(self, groups: Sequence[MapGroup]) -> list[list[Any]]:
        graph: Graph = {}
        keys: list[Hashable] = []
        name = unique_name("map")
        for function, items, shared in groups:
            shared_key = unique_name("shared")
            graph[shared_key] = DataNode(shared_key, shared)
            for item in items:
                keys.append((name, len(keys)))
                given = DataNode(None, item)
                graph[keys[-1]] = Task(keys[-1], _map_task, function, given, TaskRef(shared_key))
        with carrying_data():
            return _regroup(iter(compute(graph, keys, _map_activity(groups))), groups)

    @contextmanager
    def held(self) -> Iterator[Rows]:
        client = active_client()
        limit = dask.config.get("dfuzzy.hold-limit", None)
        if limit is None:
            limit = sum(worker_memory()) // 8 if client else "256MiB"
        if 8 * self.n_rows * (self.n_columns + len(self.fields)) > parse_bytes(limit):
            yield self
            return
        graph, blocks = self.block_tasks()
        tasks = keyed("held", blocks)
        graph, keys = graph | tasks, list(tasks)
        if client is None:
            yield MemoryRows(compute(graph, keys, "load rows"), self.like)
            return
        with released(futures := submit(client, graph, keys)):
            yield _HeldOnCluster(self, futures)


class _HeldOnCluster(DaskRows):
    def __init__(self, rows: DaskRows, futures: list[Any]) -> None:
        super().__init__(rows.fields, rows.sizes)
        self._futures = futures
        self._lanes: list[list[int]] | None = None
        self._known_small: set[tuple[Any, ...]] = set()

    def sweep(self, steps: Sequence[Step]) -> tuple[Any, ...]:
        """A repeated pass with small records runs as one task for each thread that holds blocks.

        Given a task for each block, the scheduler would keep moving blocks to even out the load.
        """
        kind = tuple(step.function for step in steps)
        if kind in self._known_small:
            records = self._sweep_lanes(steps)
        else:
            records, self._lanes = super().sweep(steps), None
        is_small = (
            len(steps) <= MANY_STEPS and len(dumps(records)) * len(self.sizes) < _GATHERED_BYTES
        )
        (self._known_small.add if is_small else self._known_small.discard)(kind)
        return records

    def _sweep_lanes(self, steps: Sequence[Step]) -> tuple[Any, ...]:
        lanes = self._lanes = self._lanes or lanes_by_holder(self._futures)
        name, given = unique_name("lane"), DataNode(None, Opaque(steps))
        graph: Graph = {}
        for number, lane in enumerate(lanes):
            blocks = (self._futures[index] for index in lane)
            graph[name, number] = Task((name, number), _sweep_lane, given, self.slab_rows, *blocks)
        found = compute(graph, list(graph), describe(steps))
        records = dict(zip(chain(*lanes), chain(*found), strict=True))
        return merge_tree(records[index] for index in range(len(records)))

    def block_tasks(self, with_features: bool = True) -> tuple[Graph, list[Any]]:
        return {}, self._futures

    @contextmanager
    def held(self) -> Iterator[Rows]:
        yield self


def _merge_tasks(key: Hashable, records: list[Hashable], one_by_one: bool) -> Graph:
    """Merging one by one gives the same bits in more tasks, but lets no large record wait."""
    graph: Graph = {}
    while one_by_one and len(records) > 2:
        part = (unique_name("merge"), 0)
        graph[part] = Task(part, merge_in_order, *map(TaskRef, records[:2]))
        records = [part, *records[2:]]
    return graph | {key: Task(key, merge_in_order, *map(TaskRef, records))}


def _assemble(names: tuple[str, ...], start: int, size: int, *fields: Any) -> Block:
    for name, field in zip(names, fields, strict=True):
        if len(field) != size:
            raise InputError(
                f"A block of {name} has {len(field):,} rows where {size:,} were expected. "
                "The data changed while they were read, or their chunk sizes are wrong."
            )
    return Block(dict(zip(names, fields, strict=True)), start, size)


def _head(block: Block, n_rows: int) -> Block:
    return block.cut(slice(0, min(n_rows, len(block))))


def _sweep_task(block: Block, steps: Opaque, slab_rows: int) -> tuple[Any, ...]:
    return as_task(sweep_block, block, steps.content, slab_rows)


def _sweep_lane(steps: Opaque, slab_rows: int, *blocks: Block) -> list[tuple[Any, ...]]:
    return [_sweep_task(block, steps, slab_rows) for block in blocks]


def _map_task(function: Callable[..., Any], item: Any, shared: tuple[Any, ...]) -> Any:
    return as_task(attempt, function, item, *shared)


def _regroup(values: Iterator[Any], groups: Sequence[MapGroup]) -> list[list[Any]]:
    return [list(islice(values, len(items))) for _, items, _ in groups]


def _map_activity(groups: Sequence[MapGroup]) -> str:
    return groups[0][0].__name__.strip("_").replace("_", " ")


def _width(fields: Mapping[str, Any]) -> int:
    shape: tuple[int, ...] = getattr(fields.get("X"), "shape", ())
    return shape[1] if len(shape) > 1 else 1


def line_up(
    fields: Mapping[str, Any], prepare: Mapping[str, Callable[[Any], Any]] | None = None
) -> Rows:
    """Align fields by position, whatever their chunks. Fields that are `None` are left out.

    `prepare[name]` converts a field: once if it is in memory, block by block if it is lazy.
    Blocks follow the chunks of the first lazy field.
    """
    prepare = prepare or {}
    lazy = with_sizes({name: as_chunked(f) for name, f in fields.items() if is_lazy(f)})
    given = {
        name: prepare[name](field) if name in prepare else field
        for name, field in fields.items()
        if field is not None and name not in lazy
    }
    n_rows = _common_length(
        {name: sum(lazy[name].sizes or ()) if name in lazy else len(given[name])
         for name in fields if name in lazy or name in given}
    )  # fmt: skip
    if not lazy:
        whole = Block(given, 0, n_rows)
        blocks = [whole.cut(part) for part in memory_slices(n_rows, _width(given))]
        return MemoryRows(blocks, Block({n: take(f, slice(0, 0)) for n, f in given.items()}, 0, 0))
    leader = next(iter(lazy.values()))
    sizes = _block_sizes(leader.sizes or (), slab_rows(_width({"X": leader.like})))
    chunked = {name: Chunked.from_memory(field, sizes) for name, field in given.items()}
    for name, field in lazy.items():
        field = field.resized(sizes)
        chunked[name] = field.map(prepare[name]) if name in prepare else field
    return DaskRows(chunked, sizes)


def _common_length(lengths: Mapping[str, int]) -> int:
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise InputError(f"The numbers of rows differ: {found}. Give one entry for each row.")
    n_rows = next(iter(lengths.values()))
    if not n_rows:
        raise InputError("The data have no rows (0 samples). Check the file and any filter.")
    return n_rows


def _block_sizes(chunk_sizes: Sequence[int], slab: int) -> tuple[int, ...]:
    """Drop empty chunks, and join neighbours when there are many tiny ones."""
    joined_size = slab if len(chunk_sizes) > MOST_BLOCKS_IN_MEMORY else 0
    sizes: list[int] = []
    for size in filter(None, chunk_sizes):
        if sizes and sizes[-1] + size <= joined_size:
            sizes[-1] += size
        else:
            sizes.append(size)
    return tuple(sizes)
