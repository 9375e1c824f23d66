"""Digests that tell whether a checkpoint belongs to a search.

They are the same in every process, and never show a value, which might be a secret.
"""

import hashlib
import inspect
import pickle
from collections.abc import Iterator, Mapping
from functools import partial
from types import CodeType, FunctionType
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from dfuzzy.blocks import Block, Pass, Rows, run
from dfuzzy.folds import Fold
from dfuzzy.folds.keys import id_hashes
from dfuzzy.selection.candidates import Candidates
from dfuzzy.selection.inputs import Inputs
from dfuzzy.selection.plain import PlainData

_SCALARS = (bool, int, float, complex, str, bytes, type(None))
_DEEPEST = 12
_FIELD_NAMES = {"X": "features", "y": "target", "weight": "weights", "sample_weight": "weights"}


def identify(
    estimator: Any, candidates: Candidates, inputs: Inputs, settings: Mapping[str, Any]
) -> dict[str, str]:
    """A digest of each thing that decides the scores, under the name that a refusal gives it."""
    names = sorted({name for candidate in candidates for name in candidate})
    described = {"the estimator": type(estimator).__qualname__, **settings}
    for name, value in _chosen_parameters(estimator).items():
        described[f"the parameter {name}"] = value
    for name in names:
        described[f"the values of {name}"] = [c.get(name, "\0") for c in candidates]
    if inputs.rows is not None:
        described |= describe_rows(inputs.rows, inputs.folds)
    elif inputs.plain is not None:
        described |= _describe_plain(inputs.plain)
    return {name: digest(value) for name, value in described.items()}


def digest(value: Any) -> str:
    total = hashlib.sha256()
    for piece in _pieces(value, 0):
        total.update(piece.encode(errors="replace") + b"\0" if isinstance(piece, str) else piece)
    return total.hexdigest()[:32]


def _chosen_parameters(estimator: Any) -> dict[str, Any]:
    """Defaults are left out, so that a parameter added later does not disown a checkpoint."""
    defaults = {n: p.default for n, p in inspect.signature(type(estimator)).parameters.items()}
    return {
        name: value
        for name, value in estimator.get_params(deep=False).items()
        if not (isinstance(value, _SCALARS) and repr(value) == repr(defaults.get(name, ...)))
    }


def _describe_plain(data: PlainData) -> dict[str, Any]:
    fields = {"X": data.X, "y": data.y, **data.fit_params}
    described = {f"the data's {_FIELD_NAMES.get(name, name)}": v for name, v in fields.items()}
    return described | {"the folds": (data.numbers, data.ends)}


def describe_rows(rows: Rows, folds: list[Fold]) -> dict[str, Any]:
    names = sorted(rows.like.fields.keys() & {"X", "y", "weight", "bags"})
    sums = run(iter(Pass(_hash_rows, names, folds)), rows)
    sums = [0] * len(names) if sums is None else sums.tolist()
    described = {
        f"the data's {_FIELD_NAMES.get(n, n)}": s for n, s in zip(names, sums, strict=False)
    }
    return described | {"the folds": sums[len(names) :]}


def _hash_rows(block: Block, names: list[str], folds: list[Fold]) -> np.ndarray:
    """Sums, modulo 2**64, that change with any cell or the rows' order, but not with the chunks."""
    places = pd.util.hash_array(block.row_numbers.astype(np.int64) + 1)
    sums = [
        block.X.row_hashes(places).sum()
        if name == "X"
        else pd.util.hash_array(id_hashes(block.fields[name]) + places).sum()
        for name in names
    ]
    sums += [(places * side(block).astype(np.uint64)).sum() for fold in folds for side in fold]
    return np.array(sums, np.uint64)


def _pieces(value: Any, depth: int) -> Iterator[Any]:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, _SCALARS):
        yield repr(value)
    elif isinstance(value, np.ndarray) and value.dtype.kind not in "OT":
        yield f"{value.dtype.str}{value.shape}"
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8)
    elif depth < _DEEPEST:
        parts = _parts(value)
        yield f"[{len(parts)}"
        for part in parts:
            yield from _pieces(part, depth + 1)


def _parts(value: Any) -> list[Any]:
    """What an object consists of, without its address in memory."""
    if isinstance(value, list | tuple | range | np.ndarray):
        return list(value)
    if isinstance(value, Mapping):
        return sorted(value.items(), key=lambda item: digest(item[0]))
    if isinstance(value, set | frozenset):
        return sorted(map(digest, value))
    if isinstance(value, pd.DataFrame):
        return list(value.items())
    if isinstance(value, pd.Series | pd.Index | pd.Categorical):
        return [np.asarray(value)]
    if scipy.sparse.issparse(value):
        matrix = value.tocsr()
        return [matrix.shape, matrix.indptr, matrix.indices, matrix.data]
    return _parts_of_code(value) or _parts_of_object(value)


def _parts_of_code(value: Any) -> list[Any]:
    if isinstance(value, type):
        return [value.__qualname__]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if inspect.ismethod(value):
        return [value.__func__, value.__self__]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, value.co_consts]
    if not isinstance(value, FunctionType):
        return []
    # Lists and the like in a closure are mostly logs and caches, which differ from run to run.
    function = inspect.unwrap(value)
    enclosed = inspect.getclosurevars(function).nonlocals if inspect.isfunction(function) else {}
    fixed = {name: v for name, v in enclosed.items() if isinstance(v, (*_SCALARS, np.ndarray))}
    details = [getattr(function, name, None) for name in ("__code__", "__defaults__")]
    return [value.__qualname__, *details, fixed]


def _parts_of_object(value: Any) -> list[Any]:
    name = type(value).__qualname__
    if hasattr(value, "get_params"):
        return [name, _chosen_parameters(value)]
    if isinstance(value, np.random.RandomState):
        return [name, value.get_state()]
    if hasattr(value, "__array__"):
        return [name, np.asarray(value)]
    if getattr(value, "__dict__", None):
        return [name, vars(value)]
    try:
        return [name, pickle.dumps(value, protocol=5)]
    except (pickle.PicklingError, TypeError, AttributeError):
        return [name]
