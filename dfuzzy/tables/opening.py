"""`open_dataset` and `ingest`: the one path by which every table is read."""

import os
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from dfuzzy.blocks import report
from dfuzzy.blocks.streaming import map_ahead
from dfuzzy.errors import InputError
from dfuzzy.tables.atomic import PathLike
from dfuzzy.tables.batch import Batch, Origin, join_batches
from dfuzzy.tables.columns.choosing import choose, describe_columns
from dfuzzy.tables.columns.planning import plan_recipe
from dfuzzy.tables.columns.recipe import Recipe
from dfuzzy.tables.columns.spelling import fold
from dfuzzy.tables.dataset import Dataset
from dfuzzy.tables.files import File, writing
from dfuzzy.tables.folder_swap import check_replaceable
from dfuzzy.tables.options import ReadOptions
from dfuzzy.tables.readers.formats import open_source
from dfuzzy.tables.readers.frames import read_frame
from dfuzzy.tables.readers.source import Cells, Piece, Source, ready
from dfuzzy.tables.schema import Schema
from dfuzzy.tables.scratch import write_scratch
from dfuzzy.tables.store import write_store

# So few cells travel to a cluster inside the task graph, and workers need not see the file.
MOST_CELLS_IN_MEMORY = 2**20


def open_dataset(
    path: PathLike, *, schema: Schema | None = None, classes: Any = None, **options: Any
) -> Dataset:
    """Open a table in any supported format, from a file, folder, glob or fsspec URL.

    Parquet, Zarr and `.npy` are read where they lie. Other formats, and any with `where`, are
    parsed once, now: into memory if small, and otherwise into a temporary store.

    Parameters
    ----------
    target, bags, weight, group, time : name, or position from 0
        The columns with these roles. ARFF, KEEL, svmlight, MATLAB and stores know their own.
    drop, categorical, numeric, absolute_time, keep : lists of columns
    where : str
        An SQL condition, such as ``"age >= 18 AND city <> 'Rome'"``.
    schema, classes
        A model's `schema_` and `classes_`, which then decide the columns and their types.
    **options
        The other fields of `ReadOptions`, such as `encoding`, `decimal`, `header` and `sheet`.

    Examples
    --------
    >>> import fsspec
    >>> fsspec.filesystem("memory").pipe("/wine.csv", b"acid;kind\\n0,5;red\\n1,25;white\\n")
    >>> data = open_dataset("memory://wine.csv", target="kind")
    >>> data.X.compute().tolist(), data.y.compute().tolist()
    ([[0.5], [1.25]], ['red', 'white'])
    """
    return outline_dataset(path, schema=schema, classes=classes, **options)[1]()


def outline_dataset(
    path: PathLike, *, schema: Schema | None = None, classes: Any = None, **options: Any
) -> tuple[Dataset, Callable[[], Dataset]]:
    """The columns and roles as a `Dataset` of no rows, and a function that opens the whole.

    The first rows settle the outline, so a caller can refuse it before a long read.
    """
    checked = ReadOptions.of(options)
    source, recipe, origin = _prepare(path, checked, schema, classes)
    outline = Dataset(source.label, origin, _no_rows(source, recipe), (), Batch({}, 0))
    outline = replace(outline, columns_text=describe_columns(source))
    stored, counts = source.saved
    is_as_stored = stored.roles == origin.roles and checked == ReadOptions(target=checked.target)
    if counts and is_as_stored and schema is None:
        outline = replace(outline, origin=stored, _counts=[counts])
    return outline, partial(_opened, outline, source, recipe, checked.scratch)


def _opened(outline: Dataset, source: Source, recipe: Recipe, scratch: str | None) -> Dataset:
    if source.sizes is None or recipe.where:
        return _parsed_once(outline, _batches(source, recipe), scratch)
    if not sum(source.sizes):
        raise _no_rows_error(source, recipe)
    load = partial(_read_piece, recipe, tuple(source.pieces()))
    dataset = replace(outline, sizes=source.sizes, content=load, locations=source.locations)
    is_small = dataset.n_rows * _width(dataset.like) <= MOST_CELLS_IN_MEMORY
    return dataset.loaded() if is_small else dataset


def ingest(data: Any, out: PathLike, **options: Any) -> Dataset:
    """Stream a table into a Zarr store at the path or URL `out`, and return the opened store.

    `data` is what `open_dataset` takes, with the same options, or a `Dataset`, or a pandas or
    Dask DataFrame. An existing store is replaced only once the new one is whole.
    """
    destination = File.at(out)
    with writing(destination):
        check_replaceable(destination)
    if isinstance(data, Dataset):
        if any(value is not None for value in options.values()):
            raise InputError("A Dataset has been read already. Give the options to open_dataset.")
        batches, origin = data.batches("write store"), data.origin
    else:
        source, recipe, origin = _prepare(data, ReadOptions.of(options), None, None)
        batches = _batches(source, recipe)
    with writing(destination):
        write_store(destination, batches, origin)
    return open_dataset(out)


def _prepare(
    data: Any, options: ReadOptions, schema: Schema | None, classes: np.ndarray | None
) -> tuple[Source, Recipe, Origin]:
    if isinstance(data, str | os.PathLike):
        expected = [*map(str, options.columns_named()), *(schema.sources if schema else ())]
        source = open_source(File.at(data), options, set(map(fold, expected)))
    else:
        source = read_frame(data)
    stored = source.saved[0]
    missing = tuple(dict.fromkeys([*options.missing, *(schema.missing if schema else ())]))
    options = replace(options, missing=tuple(m for m in missing if m not in stored.missing))
    choice = choose(source, options, schema)
    recipe = plan_recipe(source, choice, options, schema, classes)
    notes = source.notes + ("Numbers have decimal commas.",) * (recipe.style.decimal == ",")
    n_folds = source.n_folds if "fold" in choice.roles else None
    time = recipe.singles.get("times")
    has_timestamps = time is not None and (
        time.is_time or (stored.has_timestamps and time.column == stored.roles["time"])
    )
    missing = tuple(dict.fromkeys([*stored.missing, *recipe.missing.texts]))
    origin = Origin(choice.roles, choice.dropped, notes, n_folds, has_timestamps, missing)
    return source, recipe, origin


def _no_rows(source: Source, recipe: Recipe) -> Batch:
    names = recipe.wanted(recipe.fields).names
    columns = {name: pa.array([], source.types.get(name, pa.string())) for name in names}
    return recipe.read(ready(Cells(source.label, np.arange(0), columns)))


def _read_piece(recipe: Recipe, pieces: Sequence[Piece], names: Sequence[str], index: int) -> Batch:
    return recipe.read(pieces[index], names)


def _batches(source: Source, recipe: Recipe) -> Iterator[Batch]:
    n_rows, total = 0, None if source.sizes is None or recipe.where else sum(source.sizes)
    for batch in map_ahead(recipe.read, source.pieces()):
        if len(batch):
            n_rows += len(batch)
            report("read rows", n_rows, total)
            yield batch
    if not n_rows:
        raise _no_rows_error(source, recipe)


def _no_rows_error(source: Source, recipe: Recipe) -> InputError:
    if recipe.where:
        return InputError(f"No rows of {source.label} meet --where. Check the condition.")
    return InputError(f"{source.label} has no rows of data. Check the file, or export it again.")


def _width(batch: Batch) -> int:
    return sum((*values.shape, 1)[1] for values in batch.fields.values())


def _parsed_once(outline: Dataset, batches: Iterator[Batch], scratch: str | None) -> Dataset:
    held: list[Batch] = []
    n_cells = 0
    for batch in batches:
        held.append(batch)
        n_cells += len(batch) * _width(batch)
        if n_cells > MOST_CELLS_IN_MEMORY:
            break
    else:
        return outline.holding(join_batches(held))
    copy, counts = write_scratch(scratch, chain(held, batches), outline.origin)
    sizes, locations = copy.store.sizes, (copy.store.folder.url,)
    # Without the deep copy, a slice of no rows would keep its whole block alive.
    like = deepcopy(copy(tuple(outline.like.fields), len(sizes) - 1)[:0])
    copied = replace(outline, like=like, sizes=sizes, content=copy, locations=locations)
    return replace(copied, _counts=[counts] if counts else [])
