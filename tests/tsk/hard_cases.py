"""Awkward tables by name. Each gives X, y and the accuracy that a sensible model reaches on it."""

import numpy as np


def _halves(n_rows=120, n_columns=3):
    X = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    y = np.arange(n_rows) % 2
    X[:, 0] += 10 * y
    return X, y


def _class_of_one_row():
    X, y = _halves()
    return X, np.append(y[:-1], 2), 0.95


def _many_classes():
    y = np.arange(460) % 23
    noise = np.random.default_rng(0).normal(0, 0.1, (460, 2))
    return np.column_stack([y % 5, y // 5]) + noise, y, 0.9


def _collinear():
    X, y = _halves()
    return np.column_stack([X, X, X @ [1, 2, 3]]), y, 1.0


def _all_missing():
    X, y = _halves()
    return np.column_stack([np.full(len(y), np.nan), X]), y, 1.0


def _far_from_zero():
    X, y = _halves()
    return X * [1e3, 1e-9, 1] + [1.7e9, 0, 0], y, 1.0


HARD_CASES = {
    "a class of one row": _class_of_one_row,
    "23 classes": _many_classes,
    "far more columns than rows": lambda: (*_halves(30, 400), 0.95),
    "collinear": _collinear,
    "separable": lambda: (*_halves(), 1.0),
    "an all-missing column": _all_missing,
    "far from zero": _far_from_zero,
    "only constants": lambda: (np.ones((40, 2)), np.arange(40) % 4 > 0, 0.75),
    "two rows": lambda: (np.array([[0.0], [1.0]]), np.array([0, 1]), 0.5),
}
