"""Where each input's five terms sit, and the conditions that can be made of them."""

import math

import numpy as np

from dfuzzy.kernels.short_rules import IS_NOT_SET, IS_SET, N_TERMS

FLAG_ANCHORS = (0.0, 1.0, 1.0, 1.0, 1.0)
DECISION_ANCHORS = (0.0, 0.25, 0.5, 0.75, 1.0)

_RANKS = np.array([0.04, 0.27, 0.5, 0.73, 0.96])
_LEEWAY = np.array([0.03, 0.1, 0.1, 0.1, 0.03])
_GOLDEN = (5**0.5 - 1) / 2


def auto_width(n_rows: int) -> float:
    """Terms narrow as n^(-1/5), like a kernel's bandwidth, until joined ones would show gaps."""
    return round(min(max(0.8 * (500 / n_rows) ** 0.2, 0.45), 0.8), 2)


def place_anchors(values: np.ndarray, weight: np.ndarray, depth: int) -> np.ndarray:
    """Five rounded quantiles, rising. If there are fewer values, the last is repeated.

    Each depth moves the quantiles a little, so that the layers together resolve more than five.
    """
    distinct, groups = np.unique(values, return_inverse=True)
    if len(distinct) > N_TERMS:
        mass = np.bincount(groups, weight)
        for _ in range(N_TERMS):  # one common value, such as zero, must not take several terms
            mass = np.minimum(mass, mass.sum() / N_TERMS)
        reached = np.cumsum(mass)
        ranks = _RANKS + _LEEWAY * (2 * ((0.5 + depth * _GOLDEN) % 1) - 1)
        distinct = np.unique(distinct[np.searchsorted(reached, ranks * reached[-1] * (1 - 1e-10))])
    anchors = distinct.tolist()
    if len(anchors) > 1:
        gaps = np.diff(distinct).tolist()
        room = map(min, [gaps[0], *gaps], [*gaps, gaps[-1]])
        anchors = [
            round(x, 1 - math.floor(math.log10(r))) for x, r in zip(anchors, room, strict=True)
        ]
    return np.array(anchors + anchors[-1:] * (N_TERMS - len(anchors)))


def possible_conditions(
    anchors: np.ndarray, is_flag: np.ndarray, offered: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The sources and terms of every condition on the inputs `offered`.

    A condition joins neighbouring terms only, so that it reads as one range.
    """
    n_anchors = 1 + (np.diff(anchors, axis=1) > 0).sum(axis=1)
    runs = [_runs(count) for count in range(N_TERMS + 1)]
    conditions = [
        (source, terms)
        for source in offered
        for terms in ((IS_SET, IS_NOT_SET) if is_flag[source] else runs[n_anchors[source]])
    ]
    sources, terms = np.array(conditions, dtype=np.int64).reshape(-1, 2).T
    return sources, terms


def _runs(n_terms: int) -> list[int]:
    """As bits, every run of terms but the whole, which would always hold."""
    return [
        (1 << length) - 1 << first
        for length in range(1, n_terms)
        for first in range(n_terms - length + 1)
    ]
