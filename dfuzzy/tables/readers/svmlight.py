"""svmlight and LIBSVM files. Feature i is the column `fi`, and the label is `class`."""

import io
import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import scipy.sparse

from dfuzzy.errors import InputError
from dfuzzy.tables.files import File
from dfuzzy.tables.labels import whole_if_exact
from dfuzzy.tables.limits import check_dense_size
from dfuzzy.tables.readers.arrays import array_source
from dfuzzy.tables.readers.source import Source

_KIND = "svmlight"
_FEATURE = re.compile(r"f([0-9]{1,6})")


def read_svmlight(
    files: Sequence[File], label: str, encoding: str, expected: Collection[str]
) -> Source:
    """Absent features are zeros, so the table is as wide as its widest file or as `expected`."""
    matrices, labels, queries = zip(*(_load(file, encoding) for file in files), strict=True)
    asked = [int(found[1]) for name in expected if (found := _FEATURE.fullmatch(name))]
    width = max([matrix.shape[1] for matrix in matrices] + [index + 1 for index in asked])
    y = np.concatenate(labels)
    check_dense_size(len(y), width, label)
    for matrix in matrices:
        matrix.resize(matrix.shape[0], width)
    X = scipy.sparse.vstack(matrices, format="csr")
    first = 0 if 0 in asked or (X.indices == 0).any() else 1
    vectors, roles = {"class": whole_if_exact(y)}, {"target": "class"}
    if len(query := np.concatenate(queries)) == len(y):
        vectors["qid"], roles["group"] = query, "qid"
    names = tuple(f"f{index}" for index in range(first, width))
    source = array_source(label, X[:, first:], vectors, names=names)
    return replace(source, sizes=None, named=True, roles=roles)


def _load(file: File, encoding: str) -> tuple[scipy.sparse.csr_matrix, np.ndarray, np.ndarray]:
    from sklearn.datasets import load_svmlight_file

    content = io.BytesIO(file.whole_text(encoding).encode())
    with file.reading(_KIND):
        X, y, queries = load_svmlight_file(content, zero_based=True, query_id=True)
    if not len(y):
        raise InputError(f"{file.label} is empty. Export or copy it again.")
    return X, y, queries
