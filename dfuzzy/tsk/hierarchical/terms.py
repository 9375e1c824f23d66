"""Where each input's five terms sit, and the conditions that can be made of them."""

import numpy as np

from dfuzzy.kernels.short_rules import IS_NOT_SET, IS_SET, N_TERMS
from dfuzzy.tables.ordering import capped, column_batches, distinct_cells, positions_reaching

FLAG_ANCHORS = (0.0, 1.0, 1.0, 1.0, 1.0)
DECISION_ANCHORS = (0.0, 0.25, 0.5, 0.75, 1.0)

_RANKS = np.array([0.04, 0.27, 0.5, 0.73, 0.96])
_LEEWAY = np.array([0.03, 0.1, 0.1, 0.1, 0.03])
_GOLDEN = (5**0.5 - 1) / 2


def auto_width(n_rows: int) -> float:
    """Terms narrow as n^(-1/5), like a kernel's bandwidth, until joined ones would show gaps."""
    return round(min(max(0.8 * (500 / n_rows) ** 0.2, 0.45), 0.8), 2)


def place_anchors(inputs: np.ndarray, weight: np.ndarray, depth: int) -> np.ndarray:
    """Five rounded quantiles of each row of `inputs`, rising. With fewer, the last is repeated.

    Each depth moves the quantiles a little, so that the layers together resolve more than five.
    """
    ranks = _RANKS + _LEEWAY * (2 * ((0.5 + depth * _GOLDEN) % 1) - 1)
    anchors = np.empty((len(inputs), N_TERMS))
    for batch in column_batches(np.arange(len(inputs)), len(weight)):
        values, masses, counts = distinct_cells(inputs[batch], weight)
        # One common value, such as zero, must not take several terms.
        chosen = positions_reaching(capped(masses, N_TERMS, N_TERMS), ranks)
        chosen = np.where(counts[:, None] > N_TERMS, chosen, _first(counts))
        anchors[batch] = np.take_along_axis(values, chosen, axis=1)
    return _rounded(anchors)


def _first(counts: np.ndarray) -> np.ndarray:
    return np.minimum(np.arange(N_TERMS), counts[:, None] - 1)


def _rounded(anchors: np.ndarray) -> np.ndarray:
    """Each row's distinct anchors, to two digits of the gap to the nearer neighbour."""
    is_repeat = np.diff(anchors, prepend=-np.inf) == 0
    anchors = np.sort(np.where(is_repeat, np.nan, anchors))
    gaps = np.diff(anchors, prepend=np.nan, append=np.nan)
    room = np.fmin(gaps[:, :-1], gaps[:, 1:])
    has_room = room > 0
    digits = 1 - np.floor(np.log10(room[has_room])).astype(int)
    anchors[has_room] = list(map(round, anchors[has_room].tolist(), digits.tolist()))
    return np.take_along_axis(anchors, _first(N_TERMS - is_repeat.sum(axis=1)), axis=1)


def possible_conditions(
    anchors: np.ndarray, is_flag: np.ndarray, offered: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The sources and terms of every condition on the inputs `offered`.

    A condition joins neighbouring terms only, so that it reads as one range.
    """
    n_anchors = 1 + (np.diff(anchors, axis=1) > 0).sum(axis=1)
    kinds = [*map(_runs, range(N_TERMS + 1)), [IS_SET, IS_NOT_SET]]
    table = np.zeros((len(kinds), max(map(len, kinds))), np.int64)
    is_listed = np.arange(table.shape[1]) < np.array(list(map(len, kinds)))[:, None]
    table[is_listed] = [terms for kind in kinds for terms in kind]
    kind = np.where(is_flag, -1, n_anchors)[offered]
    return offered.repeat(is_listed[kind].sum(axis=1)), table[kind][is_listed[kind]]


def _runs(n_terms: int) -> list[int]:
    """As bits, every run of terms but the whole, which would always hold."""
    return [
        (1 << length) - 1 << first
        for length in range(1, n_terms)
        for first in range(n_terms - length + 1)
    ]
