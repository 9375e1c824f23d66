"""Gaussian IF-parts from fuzzy c-means."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dfuzzy.blocks import Call, Plan
from dfuzzy.clustering.iteration import refine
from dfuzzy.clustering.space import Space
from dfuzzy.clustering.start import find_start
from dfuzzy.errors import InputError
from dfuzzy.kernels import fcm
from dfuzzy.kernels.products import squares_and_values
from dfuzzy.kernels.softmax import softmax
from dfuzzy.tables.encoder import Encoder
from dfuzzy.tables.sample import Sample
from dfuzzy.tables.survey import Survey

_CLUSTERED_ROWS = 6000
_PASSES_ON_ALL_ROWS = 2
_VARIANCE_FLOOR = 0.05  # standardised inputs have variance 1


class Clusters(NamedTuple):
    centres: np.ndarray
    variances: np.ndarray


@dataclass(frozen=True, eq=False)
class Antecedents:
    """Firing strengths are the softmax over rules k of -Σⱼ (xⱼ - cₖⱼ)² / 2vₖⱼ, for inputs x."""

    centres: np.ndarray
    variances: np.ndarray

    def __post_init__(self) -> None:
        if self.centres.shape != self.variances.shape or not len(self.centres):
            raise InputError("The rules' centres and variances do not fit together.")

    def __len__(self) -> int:
        return len(self.centres)

    @cached_property
    def _polynomial(self) -> np.ndarray:
        """The exponents' coefficients of [x², x, 1]."""
        slopes = self.centres / self.variances
        constants = -0.5 * (slopes * self.centres).sum(axis=1)
        return np.vstack([-0.5 / self.variances.T, slopes.T, constants])

    def firing(self, inputs: np.ndarray) -> np.ndarray:
        return softmax(squares_and_values(inputs) @ self._polynomial)


def widen(clusters: Clusters, width: float) -> Antecedents:
    """Variances are `width` × √d × the clusters' own, so that firing does not saturate with d."""
    factor = width * np.sqrt(clusters.centres.shape[1])
    return Antecedents(clusters.centres, factor * clusters.variances)


def find_clusters(
    survey: Survey, encoder: Encoder, relevance: np.ndarray, n_rules: int, m: float | None
) -> Plan[Clusters]:
    """FCM on the sample, then two passes on all rows if the sample is only a part of them."""
    n_inputs = len(encoder)
    space = Space(np.zeros(n_inputs), np.sqrt(relevance / n_inputs), encoder)
    sample = yield from Call(Sample.thinned, survey.sample, _CLUSTERED_ROWS)
    points, weight = yield from Call(_distinct_points, space, sample)
    n_rules = min(n_rules, len(points))
    centres, m = yield from Call(find_start, points, weight, n_rules, m, survey.seed, 1, 2e-3)
    if not sample.complete:
        centres, *_ = yield from refine(survey.schema, space, m, centres, _PASSES_ON_ALL_ROWS, 0)
    return (yield from Call(_with_variances, points, weight, centres, m, relevance))


def _distinct_points(space: Space, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Rows that differ only in their target are one point."""
    points = space.points(sample.codes)
    keys = (points * np.sqrt(np.arange(2.0, points.shape[1] + 2) + np.pi)).sum(axis=1)
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return points[firsts[order]], np.bincount(groups, sample.weight)[order]


def _with_variances(
    points: np.ndarray, weight: np.ndarray, centres: np.ndarray, m: float, relevance: np.ndarray
) -> Clusters:
    """vₖⱼ = Σ w uₖ (xⱼ - cₖⱼ)² / Σ w uₖ, in the units of the inputs, over √relevance."""
    n_inputs = points.shape[1]
    grades = fcm.memberships(points, np.zeros(n_inputs), np.ones(n_inputs), centres, m)
    grades *= weight[:, None]
    grades /= grades.sum(axis=0)
    variances = grades.T @ points**2 - 2 * centres * (grades.T @ points) + centres**2
    stretch = n_inputs / relevance
    variances = (variances * stretch + _VARIANCE_FLOOR) / np.sqrt(relevance)
    return Clusters(centres * np.sqrt(stretch), variances)
