"""MATLAB files up to version 7: a matrix with its labels, or a cell array of bags."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from dfuzzy.errors import InputError
from dfuzzy.tables.files import File
from dfuzzy.tables.labels import whole_if_exact
from dfuzzy.tables.limits import check_dense_size
from dfuzzy.tables.options import ReadOptions
from dfuzzy.tables.readers.arrays import TARGET_NAMES, array_source, choose_array
from dfuzzy.tables.readers.source import Source

_KIND = "a MATLAB file"
_REMEDY = "In MATLAB, save the features as a matrix X and the labels as a vector y, with -v7."


def read_matlab(file: File, options: ReadOptions, expected: Collection[str]) -> Source:
    variables = _load(file)
    tables = [name for name, value in variables.items() if _is_table(value) or _is_bags(value)]
    name = choose_array(tables or variables, variables, options.array, file.label)
    value = variables.pop(name)
    if _is_bags(value):
        return replace(_read_bags(value, variables, file.label), sizes=None)
    if not _is_numeric(value):
        raise InputError(f"{file.label}: {name!r} is neither a matrix nor bags. {_REMEDY}")
    vectors = _vectors(variables, value.shape[0])
    if not vectors and value.ndim == 2 and (vectors := _vectors(variables, value.shape[1])):
        value = value.T
    matrix = value.tocsr() if scipy.sparse.issparse(value) else value
    return replace(array_source(file.label, matrix, vectors), sizes=None)


def _load(file: File) -> dict[str, Any]:
    content = file.whole(_KIND)
    with file.reading(_KIND), warnings.catch_warnings(action="ignore"):
        if scipy.io.matlab.matfile_version(content)[0] > 1:
            raise InputError(f"{file.label} is in MATLAB's 7.3 format. {_REMEDY}")
        listing = scipy.io.whosmat(content)
        plain = [entry for entry in listing if entry[2] not in ("struct", "object", "opaque")]
        if not plain:
            raise InputError(
                f"{file.label} holds no matrix or cell array, only structs or objects such as "
                f"a PRTools data set. {_REMEDY}"
            )
        for _, shape, _ in plain:
            short, long = sorted([(*shape, 1)[0], prod(shape[1:])])
            check_dense_size(long, short, file.label)
        loaded = scipy.io.loadmat(content, variable_names=[name for name, _, _ in plain])
    return {name: value for name, value in loaded.items() if not name.startswith("__")}


def _is_numeric(value: Any) -> bool:
    return getattr(value, "ndim", 0) >= 2 and value.dtype.kind in "fiub"


def _is_table(value: Any) -> bool:
    return _is_numeric(value) and min(value.shape) > 1


def _is_bags(value: Any) -> bool:
    is_cells = getattr(value, "ndim", 0) == 2 and value.dtype == object and value.size > 0
    return is_cells and _is_numeric(value.flat[0]) and any(np.size(c) > 1 for c in value.flat)


def _vectors(variables: Mapping[str, Any], length: int) -> dict[str, np.ndarray]:
    vectors = {}
    for name, value in variables.items():
        if isinstance(value, np.ndarray) and value.size == length == max(value.shape, default=0):
            vector = _as_labels(value.ravel())
            if vector is not None:
                vectors[name] = vector
    return vectors


def _as_labels(values: np.ndarray) -> np.ndarray | None:
    if values.dtype == object:
        if any(not isinstance(cell, np.ndarray) or cell.size != 1 for cell in values):
            return None
        values = np.array([cell.item() for cell in values])
    if values.dtype.kind == "U":
        return np.char.strip(values)
    return whole_if_exact(values) if values.dtype.kind in "fiub" else None


def _read_bags(cells: np.ndarray, variables: Mapping[str, Any], label: str) -> Source:
    """Rows of (instances, label), or one column of instances with the labels beside it."""
    cells = cells.T if len(cells) == 1 else cells
    bags = [bag.toarray() if scipy.sparse.issparse(bag) else bag for bag in cells[:, 0]]
    for number, bag in enumerate(bags, start=1):
        if not _is_numeric(bag) or not bag.size or bag.shape[1:] != bags[0].shape[1:]:
            raise InputError(
                f"{label}: bag {number} is empty, or not a matrix with the first bag's columns. "
                "Give each bag one row for each instance."
            )
    beside = _vectors(variables, len(bags))
    labels = next((beside[name] for name in beside if name.lower() in TARGET_NAMES), None)
    if cells.shape[1] > 1 and labels is None:
        labels = _as_labels(cells[:, 1])
    ids = np.repeat(np.arange(len(bags)), list(map(len, bags)))
    vectors = {"bag": ids} if labels is None else {"bag": ids, "class": labels[ids]}
    source = array_source(label, np.concatenate(bags), vectors)
    source = replace(source, roles={**source.roles, "bags": "bag"})
    if labels is None or not _last_column_is_label(bags, labels):
        return source
    last = source.names[bags[0].shape[1] - 1]
    note = f"Column {last!r} repeats the bags' labels, so it is no feature."
    return replace(source, unused=(*source.unused, last), notes=(note,))


def _last_column_is_label(bags: list[np.ndarray], labels: np.ndarray) -> bool:
    """True also for instance labels, whose maximum is the bag's label."""
    if labels.dtype.kind == "U" or bags[0].ndim != 2 or bags[0].shape[1] < 2:
        return False
    highest = np.array([bag[:, -1].max() for bag in bags])
    is_coded = set(np.concatenate([bag[:, -1] for bag in bags]).tolist()) <= {-1, 0, 1, *labels}
    return is_coded and bool((np.maximum(highest, 0) == np.maximum(labels, 0)).all())
