"""Row-wise functions: at once for rows in memory, lazily for rows on Dask."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task

from dfuzzy.blocks.block import concatenate, even_slices, take
from dfuzzy.blocks.chunked import Chunked, as_chunked, is_lazy, remember_origin
from dfuzzy.blocks.graphs import Graph, identity, unique_name
from dfuzzy.blocks.rows import slab_rows
from dfuzzy.blocks.threads import as_task, map_in_threads, one_blas_thread

_TOO_FEW_FOR_BLAS_THREADS = 4


def map_rows(function: Callable[..., Any], X: Any, *args: Any) -> Any:
    """Apply `function(rows, *args)`, which gives an array or DataFrame row for each row.

    In-memory rows give the joined result, a Dask collection gives a lazy one, and a `Chunked`
    gives a `Chunked`. The function must also accept no rows: that shows the result's type.
    """
    if not is_lazy(X):
        if len(X) < _TOO_FEW_FOR_BLAS_THREADS:
            return function(X, *args)
        with one_blas_thread():
            return _map_slabs(X, function, args)
    result = as_chunked(X).map(_map_block, function, args)
    return result if isinstance(X, Chunked) else lazy_collection(result)


def _map_block(block: Any, function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    return as_task(_map_slabs, block, function, args)


def _map_slabs(X: Any, function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    n_slabs = -(-len(X) // slab_rows(X.shape[1] if len(X.shape) > 1 else 1))
    if n_slabs < 2:
        return function(X, *args)
    parts = even_slices(len(X), n_slabs)
    return concatenate(list(map_in_threads(lambda part: function(take(X, part), *args), parts)))


def lazy_collection(field: Chunked, present: Callable[[Any], Any] | None = None) -> Any:
    """The field as a Dask array, DataFrame or Series, after `present(block)` if given.

    Handed back to dfuzzy unchanged, the collection is read as the field itself.
    """
    shown = field.map(present) if present else field
    name, like = unique_name("result"), shown.like
    is_pandas = isinstance(like, pd.DataFrame | pd.Series)
    suffix = () if is_pandas else (0,) * (like.ndim - 1)
    keys = [(name, index, *suffix) for index in range(len(shown.parts))]
    tasks: Graph = {
        key: Task(key, identity, part) for key, part in zip(keys, shown.parts, strict=True)
    }
    graph = HighLevelGraph.from_collections(name, {**shown.graph, **tasks})
    if is_pandas:
        import dask.dataframe as dd

        partitions = [Delayed(key, graph, layer=name) for key in keys]
        collection = dd.from_delayed(partitions, meta=like, verify_meta=False)
    else:
        import dask.array as da

        chunks = (shown.sizes or (np.nan,) * len(keys), *((n,) for n in like.shape[1:]))
        collection = da.Array(graph, name, chunks, meta=like)
    remember_origin(collection, field)
    return collection
