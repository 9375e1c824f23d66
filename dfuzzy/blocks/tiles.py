"""N-dimensional arrays as tiles of pixels. A tile's last axis holds its features."""

from collections.abc import Callable
from functools import partial
from itertools import product
from math import prod
from typing import Any

import numpy as np
from dask.base import is_dask_collection
from dask.task_spec import Task, TaskRef

from dfuzzy.blocks.chunked import Chunked
from dfuzzy.blocks.graphs import unique_name
from dfuzzy.blocks.threads import as_task

_TILE_CELLS = 2**21
_MOST_TILE_CELLS = 2**24


class _Mapped:
    """A memory-mapped array without its `copy` method, with which Dask would load all of it."""

    def __init__(self, array: np.memmap) -> None:
        self.array, self.shape, self.dtype, self.ndim = array, array.shape, array.dtype, array.ndim

    def __getitem__(self, tile: Any) -> np.ndarray:
        return np.array(self.array[tile])


def as_lazy_array(array: Any, feature_axis: int | None = None) -> Any:
    """A Dask array as it is, or a stored array in tiles that are multiples of its chunks."""
    import dask.array as da

    if is_dask_collection(array):
        return array
    limit = _TILE_CELLS * array.dtype.itemsize
    stored = getattr(array, "chunks", None)
    whole = () if feature_axis is None else (feature_axis, feature_axis + array.ndim)
    asked = tuple(-1 if axis in whole else "auto" for axis in range(array.ndim))
    sizes = da.core.normalize_chunks(asked, array.shape, limit, array.dtype, stored)
    chunks = tuple(max(along[0], 1) for along in sizes)
    if stored:
        # A chunk that is shared by several tiles is decompressed for each of them.
        aligned = tuple(-(-size // step) * step for size, step in zip(chunks, stored, strict=True))
        chunks = aligned if prod(aligned) <= _MOST_TILE_CELLS else chunks
    # A name made from the array's path would return old values after it has been rewritten.
    name = unique_name("raster")
    return da.from_array(_Mapped(array) if isinstance(array, np.memmap) else array, chunks, name)


def map_tiles(
    function: Callable[..., np.ndarray],
    tiles: Any,
    *others: Any,
    dtype: Any,
    depth: int,
    **settings: Any,
) -> Any:
    """Apply `function(tile, *other tiles, **settings)`, which gives `depth` values for each pixel.

    NumPy arrays give the result, and Dask arrays a lazy one.
    """
    if not is_dask_collection(tiles):
        return function(tiles, *map(np.asarray, others), **settings)
    tiles = tiles.rechunk({tiles.ndim - 1: -1})
    others = tuple(as_lazy_array(other).rechunk((*tiles.chunks[:-1], -1)) for other in others)
    return tiles.map_blocks(
        partial(as_task, partial(function, **settings)),
        *others,
        chunks=(*tiles.chunks[:-1], (depth,)),
        meta=np.empty((0,) * tiles.ndim, dtype),
        name=unique_name("tiles"),
    )


def pixel_rows(tiles: Any) -> np.ndarray | Chunked:
    """One row for each pixel, tile after tile. The last axis must be one chunk."""
    if not is_dask_collection(tiles):
        return _flatten(tiles)
    delayed = tiles.to_delayed(optimize_graph=False).ravel()
    parts = tuple(Task(None, _flatten, TaskRef(tile.key)) for tile in delayed)
    sizes = tuple(map(prod, product(*tiles.chunks[:-1])))
    return Chunked(parts, sizes, np.empty((0, tiles.shape[-1]), tiles.dtype), dict(tiles.dask))


def _flatten(tile: np.ndarray) -> np.ndarray:
    return tile.reshape(-1, tile.shape[-1])
