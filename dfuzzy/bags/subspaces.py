"""Fuzzy clusterings in random subspaces, and the positive score that they give an instance."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from dfuzzy.bags.ground import Ground, block_points
from dfuzzy.bags.grouped import Lookup
from dfuzzy.base.ridge import decompose_wide
from dfuzzy.blocks import Block, Call, Map, Pass, Plan, Stage, check_fits_memory
from dfuzzy.clustering.iteration import converge, iterate
from dfuzzy.clustering.space import NO_WEIGHTS, Space
from dfuzzy.clustering.start import choose_m
from dfuzzy.kernels import fcm
from dfuzzy.kernels.groups import group_sums
from dfuzzy.tables.sample import Sample
from dfuzzy.tables.schema import Schema
from dfuzzy.tables.survey import Survey

K_MEANS_M = 1.001  # memberships are 0 or 1 unless two centres are within 1% of equally near
_START_ROWS, _START_ROWS_PER_CLUSTER = 1000, 25
_START_STEPS = 8
_TOL = 1e-2  # the mean over subspaces evens out what more precision would change
_NULL_SHARE = 1e-10


class Clustering(NamedTuple):
    """Settings. Without `variance_kept`, subspaces are drawn evenly from the inputs themselves."""

    n_subspaces: int
    subspace_share: float
    variance_kept: float | None
    n_clusters: int
    m: float | None
    max_iter: int


@dataclass(frozen=True, eq=False)
class Subspaces:
    """Subspace t is the `columns[t]` of points @ `basis`, times `factors[t]`.

    `centres` has the shape (n_subspaces, n_clusters, n_columns).
    """

    basis: np.ndarray | None
    columns: np.ndarray
    factors: np.ndarray
    centres: np.ndarray
    m: float

    def project(self, points: np.ndarray) -> np.ndarray:
        return points if self.basis is None else points @ self.basis

    def view(self, projected: np.ndarray, t: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The values, shift and factor by which the FCM kernels read subspace t."""
        width = self.columns.shape[1]
        values = projected.take(self.columns[t], axis=1)
        return values, np.zeros(width), np.full(width, self.factors[t])

    def positive_scores(self, points: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """S(x) = mean over subspaces t of Σₖ uₜₖ(x) shares[t, k]."""
        projected, total = self.project(points), np.zeros(len(points))
        for t, centres in enumerate(self.centres):
            total += fcm.memberships(*self.view(projected, t), centres, self.m) @ shares[t]
        return total / len(self.centres)


def cluster_subspaces(survey: Survey, space: Space, settings: Clustering) -> Plan[Subspaces]:
    """Start each subspace's FCM on the sample; then all advance together in each pass."""
    n_inputs, kept = len(space.shift), settings.variance_kept
    if kept and survey.sample.complete and 1 < len(survey.sample) < n_inputs:
        axes = yield from Call(_axes_of_few_rows, survey.sample, space, kept)
    else:
        check_fits_memory(
            32 * n_inputs**2, f"The covariance of {n_inputs:,} columns", "Use fewer columns."
        )
        moments = yield from Stage(_moments, survey, space)
        axes = yield from Call(_find_axes, moments, kept)
    subspaces, projected, weight = _draw_subspaces(survey, space, *axes, settings)
    n_clusters = min(settings.n_clusters, len(projected))
    draws = np.random.default_rng([survey.seed, 1]).random((settings.n_subspaces, n_clusters, 2))
    m = settings.m or (yield from Call(_choose_m, draws[0], subspaces, projected, weight))
    subspaces = replace(subspaces, m=m)
    starts = yield from Map(_start_clustering, enumerate(draws), subspaces, projected, weight)
    shared = (survey.schema, space, subspaces)
    end = yield from iterate(_move_centres, shared, np.concatenate(starts), settings.max_iter, _TOL)
    return replace(subspaces, centres=end.centres.reshape(len(starts), n_clusters, -1))


def class_shares(ground: Ground, space: Space, subspaces: Subspaces) -> Plan[np.ndarray]:
    """Each class's share of each cluster's instances: (n_classes, n_subspaces, n_clusters)."""
    shared = (ground.survey.schema, space, subspaces, ground.labels, len(ground.census.classes))
    counts = yield from Pass(_count_clusters, *shared, False)
    if not (sizes := counts.sum(axis=0)).all():
        counts = np.where(sizes > 0, counts, (yield from Pass(_count_clusters, *shared, True)))
    return counts / np.maximum(counts.sum(axis=0), 1e-300)


def _moments(survey: Survey, space: Space) -> Plan[tuple[np.ndarray, np.ndarray, float]]:
    """Nearly equal eigenvalues magnify rounding, so a complete sample's fixed order is used."""
    if not survey.sample.complete:
        return (yield from Pass(_sum_moments, survey.schema, space))
    return _moments_of(space.points(survey.sample.codes), survey.sample.weight)


def _sum_moments(
    block: Block, schema: Schema, space: Space
) -> tuple[np.ndarray, np.ndarray, float]:
    return _moments_of(block_points(block, schema, space), block.weight)


def _moments_of(points: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    rooted = points * np.sqrt(weight)[:, None]
    return rooted.T @ rooted, weight @ points, weight.sum()


def _find_axes(
    moments: tuple[np.ndarray, np.ndarray, float], variance_kept: float | None
) -> tuple[np.ndarray | None, np.ndarray]:
    """The principal axes, or `None` for the inputs themselves, and the variance along each."""
    second, first, total = moments
    covariance = second / total - np.outer(first, first) / total**2
    if variance_kept is None:
        return None, np.maximum(covariance.diagonal(), _NULL_SHARE)
    variances, axes = eigh(covariance, driver="evd", check_finite=False)
    return _leading_axes(variances, axes, variance_kept)


def _axes_of_few_rows(
    sample: Sample, space: Space, variance_kept: float
) -> tuple[np.ndarray | None, np.ndarray]:
    """The same axes from the rows' products, which are fewer than the columns'."""
    points, shares = space.points(sample.codes), sample.weight / sample.weight.sum()
    spectrum = decompose_wide(points - shares @ points, points[:, :0], shares)
    if not len(spectrum.values):  # all points are one
        return np.eye(points.shape[1], 1), np.full(1, _NULL_SHARE)
    return _leading_axes(spectrum.values, spectrum.basis, variance_kept)


def _leading_axes(
    variances: np.ndarray, axes: np.ndarray, variance_kept: float
) -> tuple[np.ndarray, np.ndarray]:
    """From eigenpairs in rising order."""
    variances = np.maximum(variances[::-1], 1e-300)
    n_kept = np.searchsorted(np.cumsum(variances), (variance_kept - _NULL_SHARE) * variances.sum())
    return axes[:, ::-1][:, : n_kept + 1].copy(), np.maximum(variances[: n_kept + 1], _NULL_SHARE)


def _draw_subspaces(
    survey: Survey,
    space: Space,
    basis: np.ndarray | None,
    variances: np.ndarray,
    settings: Clustering,
) -> tuple[Subspaces, np.ndarray, np.ndarray]:
    """Subspaces without centres, and a few projected points with their weights."""
    width = max(math.ceil(settings.subspace_share * len(variances) - 1e-9), 1)
    # The largest few of log(p) + Gumbel noise are a draw without replacement.
    noise = np.random.default_rng([survey.seed, 0]).gumbel(
        size=(settings.n_subspaces, len(variances))
    )
    ranked = np.argsort(-noise if basis is None else -noise - np.log(variances), axis=1)
    columns = np.sort(ranked[:, :width], axis=1)
    factors = 1 / np.sqrt(variances[columns].sum(axis=1))
    subspaces = Subspaces(basis, columns, factors, np.empty((0, 0, width)), K_MEANS_M)
    few = survey.sample.thinned(max(_START_ROWS, _START_ROWS_PER_CLUSTER * settings.n_clusters))
    return subspaces, subspaces.project(space.points(few.codes)), few.weight


def _seed(
    t: int, draws: np.ndarray, subspaces: Subspaces, projected: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    values, _, factor = subspaces.view(projected, t)
    points = values * factor
    return points, fcm.spread_seeds(points, weight, draws)


def _choose_m(
    draws: np.ndarray, subspaces: Subspaces, projected: np.ndarray, weight: np.ndarray
) -> float:
    points, seeds = _seed(0, draws, subspaces, projected, weight)
    return choose_m(points, weight, seeds)[0]


def _start_clustering(
    item: tuple[int, np.ndarray], subspaces: Subspaces, projected: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    points, seeds = _seed(*item, subspaces, projected, weight)
    return converge(points, weight, subspaces.m, seeds, _START_STEPS, _TOL).centres


def _move_centres(
    block: Block, schema: Schema, space: Space, subspaces: Subspaces, centres: np.ndarray
) -> tuple[np.ndarray, float]:
    """One FCM step in every subspace. `centres` holds theirs one below the other."""
    projected = subspaces.project(block_points(block, schema, space))
    weight, sums, objective = block.fields.get("weight", NO_WEIGHTS), [], 0.0
    for t, own in enumerate(np.split(centres, len(subspaces.columns))):
        values, shift, factor = subspaces.view(projected, t)
        moved, cost = fcm.weighted_sums(values, weight, shift, factor, own, subspaces.m)
        sums.append(moved)
        objective += cost
    return np.concatenate(sums), objective


def _count_clusters(
    block: Block,
    schema: Schema,
    space: Space,
    subspaces: Subspaces,
    labels: Lookup,
    n_classes: int,
    by_membership: bool,
) -> np.ndarray:
    projected = subspaces.project(block_points(block, schema, space))
    codes, weight = labels(block).astype(np.intp), block.weight
    n_subspaces, n_clusters, _ = subspaces.centres.shape
    counts = np.empty((n_classes, n_subspaces, n_clusters))
    for t, centres in enumerate(subspaces.centres):
        view = subspaces.view(projected, t)
        if by_membership:
            grades = fcm.memberships(*view, centres, subspaces.m) * weight[:, None]
            counts[:, t] = group_sums(codes, grades, n_classes)
        else:
            cell = codes * n_clusters + fcm.nearest_centres(*view, centres)
            counts[:, t] = np.bincount(cell, weight, counts[:, t].size).reshape(n_classes, -1)
    return counts
