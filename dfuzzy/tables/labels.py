"""Targets, ids and weights: one value for each row."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from dfuzzy.blocks import Rows, line_up
from dfuzzy.errors import InputError
from dfuzzy.tables.table import as_table, as_text, hash_texts

Labels = Any  # a 1-D NumPy array of numbers or booleans, or a pandas Categorical


def as_rows(X: Any, y: Any = None, sample_weight: Any = None, **ids: Any) -> Rows:
    """Line up what a user passes to `fit`. Further fields (`bags`, `groups`) are read as labels."""
    fields = {"X": X, "y": y, "weight": sample_weight, **ids}
    return line_up(fields, dict.fromkeys(fields, as_labels) | {"X": as_table, "weight": as_weights})


def as_labels(y: Any) -> Labels:
    if not isinstance(y, pd.Series | pd.Index | pd.Categorical):
        y = _as_vector(np.asarray(y))
    if y.dtype.kind == "c":
        raise InputError("Complex data not supported as labels.")
    if isinstance(y.dtype, np.dtype) and y.dtype.kind in "fiub":
        return np.asarray(y)
    if isinstance(y.dtype, pd.CategoricalDtype):
        return pd.Categorical(y)
    codes, distinct = pd.factorize(y)
    # `tolist` would turn timestamps in nanoseconds into whole numbers.
    levels = pd.Index(distinct if y.dtype.kind == "M" else distinct.tolist())
    return pd.Categorical.from_codes(codes, levels, validate=False)


def _as_vector(y: np.ndarray) -> np.ndarray:
    if y.ndim == 2 and y.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected. Use y.ravel()."
        warnings.warn(message, DataConversionWarning, stacklevel=2)
        return y[:, 0]
    if y.ndim != 1:
        raise InputError(
            f"y should be a 1d array with one label for each row, got shape {y.shape}."
        )
    return y


def as_weights(sample_weight: Any) -> np.ndarray:
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.ndim != 1:
        raise InputError(f"Give one weight for each row, not an array of shape {weights.shape}.")
    bad = weights[~(np.isfinite(weights) & (weights >= 0))]
    if len(bad):
        raise InputError(
            f"Weights must be finite and not negative, but one is {bad[0]}. "
            "Give a row weight 0 to leave it out."
        )
    return weights


def distinct_labels(y: Labels) -> tuple[np.ndarray, np.ndarray]:
    """Return codes and the labels that they point at, some perhaps unused. Missing gets -1."""
    if isinstance(y, pd.Categorical):
        return y.codes, y.categories.to_numpy()
    if y.dtype.kind in "iu" and len(y) and y.min() >= 0 and (highest := int(y.max())) < 256:
        return y.astype(np.intp, copy=False), np.arange(highest + 1).astype(y.dtype)
    return pd.factorize(y)


def class_codes(y: Labels, classes: np.ndarray) -> np.ndarray:
    """Each label's position in `classes`, or -1. The number 1 matches the text "1"."""
    codes, labels = distinct_labels(y)
    positions = {label: code for code, label in enumerate(classes.tolist())}
    positions = {as_text(label): code for label, code in positions.items()} | positions
    lookup = [positions.get(label, positions.get(as_text(label), -1)) for label in labels.tolist()]
    return np.array([*lookup, -1]).take(codes)


def whole_if_exact(values: np.ndarray) -> np.ndarray:
    """Labels that a file holds as floats become int64 if that changes none."""
    is_whole = (np.abs(values) < 2.0**53).all() and (values == np.floor(values * 1.0)).all()
    return values.astype(np.int64) if is_whole else values


def as_numbers(y: Labels) -> np.ndarray:
    """A regression target as float64."""
    try:
        return np.asarray(y, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"A regressor needs numbers as its target ({error}). Use a classifier for classes."
        ) from None


def label_hashes(y: Labels) -> np.ndarray:
    """A uint64 for each label, the same for a whole number and its text."""
    if isinstance(y, np.ndarray) and y.dtype.kind != "b":
        return pd.util.hash_array(y.astype(np.float64))
    codes, labels = distinct_labels(y)
    texts = np.array([as_text(label) for label in labels.tolist()] + [""], dtype=object)
    numbers = pd.to_numeric(texts, errors="coerce").astype(np.float64)
    return np.where(np.isnan(numbers), hash_texts(texts), pd.util.hash_array(numbers))[codes]
