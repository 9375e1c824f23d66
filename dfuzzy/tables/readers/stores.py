"""A store as a source, so that its columns can be chosen like those of any file."""

from collections.abc import Collection, Mapping
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from dfuzzy.tables.batch import FIELDS
from dfuzzy.tables.files import File
from dfuzzy.tables.folder_swap import read_mark
from dfuzzy.tables.options import ReadOptions
from dfuzzy.tables.readers.arrays import read_zarr
from dfuzzy.tables.readers.source import Cells, Source, Wanted, listed
from dfuzzy.tables.store import Store, StoredColumn, open_store


def read_store_or_zarr(file: File, options: ReadOptions, expected: Collection[str]) -> Source:
    if read_mark(file) is None:
        return read_zarr(file, options, expected)
    store, counts = open_store(file)
    types, table, origin = {}, store.features, store.origin
    if table is not None:
        number = pa.from_numpy_dtype(table.values.dtype)
        for j, name in enumerate(table.column_names):
            types[name] = pa.string() if j in table.levels else number
    names = {FIELDS[role]: name for role, name in origin.roles.items()}
    columns: dict[str, StoredColumn] = {}
    for column in store.columns:
        if (name := names.get(column.field, column.name)) not in types:
            columns[name] = column
            types[name] = pa.string() if column.categories else pa.from_numpy_dtype(column.dtype)
    kept = [column.name for column in store.columns if column.field == "kept"]
    return Source(
        file.label,
        tuple(types),
        listed([partial(_read, store, columns, index) for index in range(len(store.sizes))]),
        store.sizes,
        types,
        roles=origin.roles,
        kept=() if table is None else tuple(kept),
        unused=() if table is None else tuple(columns),
        derived={} if table is None else table.derived,
        locations=(file.url,),
        n_folds=origin.n_folds,
        saved=(origin, counts),
    )


def _read(store: Store, columns: Mapping[str, StoredColumn], index: int, wanted: Wanted) -> Cells:
    singles = {n: _as_arrow(store.column(columns[n], index)) for n in wanted.names if n in columns}
    matrix = store.matrix(index) if len(singles) < len(wanted.names) else None
    start = index * store.block_rows + 1
    return Cells(store.folder.label, range(start, start + store.size(index)), singles, matrix)


def _as_arrow(values: np.ndarray | pd.Categorical) -> pa.Array:
    if isinstance(values, np.ndarray):
        return pa.array(values)
    codes = pa.array(values.codes, mask=values.codes < 0)
    return pa.DictionaryArray.from_arrays(codes, pa.array(values.categories.tolist(), pa.string()))
