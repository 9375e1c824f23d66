"""An ensemble of support vector machines with Gaussian kernels, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dfuzzy.blocks import Call, Map, Plan
from dfuzzy.errors import InputError
from dfuzzy.kernels import svm

MOST_EXACT_POINTS = 2500
N_LANDMARKS = 512
_TILE_CELLS = 2**17
_TOL, _STEPS_PER_POINT = 1e-2, 100
_JITTER = 1e-6


@dataclass(frozen=True, eq=False)
class Machines:
    """Output w is Σ coefficients[g, p, w] exp(-gammas[g] |x - points[p]|²) + intercepts[w]."""

    points: np.ndarray
    gammas: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray

    def __post_init__(self) -> None:
        if self.coefficients.shape != (len(self.gammas), len(self.points), len(self.intercepts)):
            raise InputError("An ensemble's arrays do not fit together.")

    @cached_property
    def _point_norms(self) -> np.ndarray:
        return _norms(self.points)

    def pruned(self) -> "Machines":
        """The same function without the points and kernels that have no part in it."""
        used = self.coefficients != 0
        gammas, points = used.any(axis=(1, 2)), used.any(axis=(0, 2))
        coefficients = np.ascontiguousarray(self.coefficients[gammas][:, points])
        return Machines(self.points[points], self.gammas[gammas], coefficients, self.intercepts)

    def terms(self, x: np.ndarray) -> np.ndarray:
        """Each kernel's part in each output, of shape (n_rows, n_gammas, n_outputs)."""
        terms = np.empty((len(x), len(self.gammas), len(self.intercepts)))
        norms, tile_rows = self._point_norms, max(_TILE_CELLS // (len(self.points) + 1), 64)
        for start in range(0, len(x), tile_rows):
            tile = x[start : start + tile_rows]
            products, own = tile @ self.points.T, _norms(tile)
            for g, gamma in enumerate(self.gammas):
                values = svm.gaussian(products, own, norms, gamma)
                terms[start : start + tile_rows, g] = values @ self.coefficients[g]
        return terms

    def margins(self, x: np.ndarray) -> np.ndarray:
        return self.terms(x).sum(axis=1) + self.intercepts


class Examples(NamedTuple):
    """A member's training set: positions in the points that all members share, ±1 and weights."""

    rows: np.ndarray
    signs: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True, eq=False)
class Committee:
    """Every member, solved for every kernel width and cost, over one set of points.

    `coefficients` has the shape (n_gammas, n_costs, n_members, n_points).
    """

    points: np.ndarray
    gammas: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray

    def mixed(self, shares: np.ndarray, members: np.ndarray) -> Machines:
        """Output w sums the margins, by `shares[gamma, cost]` and by `members[member, w]`."""
        coefficients = np.einsum("gc,gcmp->gpm", shares, self.coefficients) @ members
        intercepts = np.einsum("gc,gcm->m", shares, self.intercepts) @ members
        return Machines(self.points, self.gammas, coefficients, intercepts).pruned()


def balanced_examples(rows: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> Examples:
    """Both classes get the same total weight, and a point drawn twice is listed once."""
    totals = np.bincount(positive, weights, 2)
    distinct, inverse = np.unique(2 * rows + positive, return_inverse=True)
    merged = np.bincount(inverse, weights * len(rows) / (2 * totals[positive.astype(np.intp)]))
    return Examples(distinct // 2, 2.0 * (distinct % 2) - 1, merged)


def train_committee(
    points: np.ndarray,
    members: Sequence[Examples],
    gammas: tuple[float, ...],
    costs: tuple[float, ...],
    seed: int,
) -> Plan[Committee]:
    """With many points, the machines are projected onto the kernels of a few landmarks."""
    is_many = len(points) > MOST_EXACT_POINTS
    landmarks = points[_choose_landmarks(members, len(points), seed)] if is_many else None
    solved = yield from Map(_train_member, members, points, gammas, costs, landmarks)
    values, intercepts = (np.stack(part, axis=2) for part in zip(*solved, strict=True))
    if landmarks is None:
        return Committee(points, np.array(gammas), values, intercepts)
    coefficients = yield from Call(_interpolate, landmarks, gammas, values)
    return Committee(landmarks, np.array(gammas), coefficients, intercepts)


def _choose_landmarks(members: Sequence[Examples], n_points: int, seed: int) -> np.ndarray:
    """By the points' weight in training, so that the smaller class gets its half."""
    rows, _, weights = map(np.concatenate, zip(*members, strict=True))
    chances = np.bincount(rows, weights, n_points) / weights.sum()
    n_landmarks = min(N_LANDMARKS, int(np.count_nonzero(chances)))
    return np.random.default_rng([seed, 2]).choice(n_points, n_landmarks, False, chances)


def _interpolate(
    landmarks: np.ndarray, gammas: tuple[float, ...], values: np.ndarray
) -> np.ndarray:
    """The coefficients with which the landmarks' kernels take these values at the landmarks."""
    products, norms = landmarks @ landmarks.T, _norms(landmarks)
    coefficients = np.empty(values.shape)
    for g, gamma in enumerate(gammas):
        kernel = svm.gaussian(products, norms, norms, gamma) + _JITTER * np.eye(len(norms))
        solved = np.linalg.solve(kernel, values[g].reshape(-1, len(norms)).T)
        coefficients[g] = solved.T.reshape(values[g].shape)
    return coefficients


def _train_member(
    examples: Examples,
    points: np.ndarray,
    gammas: tuple[float, ...],
    costs: tuple[float, ...],
    landmarks: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Each machine's coefficients of the points, or values at the landmarks; and intercepts."""
    own = points[examples.rows]
    products, norms = own @ own.T, _norms(own)
    duals = np.empty((len(gammas), len(costs), len(own)))
    intercepts = np.empty((len(gammas), len(costs)))
    for g, gamma in enumerate(gammas):
        gram = svm.gaussian(products, norms, norms, gamma)
        for c, cost in enumerate(costs):
            duals[g, c], intercepts[g, c] = svm.solve_dual(
                gram, examples.signs, cost * examples.weights, _TOL, _STEPS_PER_POINT * len(own)
            )
    if landmarks is None:
        found = [[np.bincount(examples.rows, a, len(points)) for a in dual] for dual in duals]
        return np.array(found), intercepts
    used = duals.any(axis=(0, 1))
    coefficients = duals[..., used].transpose(0, 2, 1).copy()
    machines = Machines(own[used], np.array(gammas), coefficients, np.zeros(len(costs)))
    # A copy is aligned in memory.
    return machines.terms(np.array(landmarks)).transpose(1, 2, 0), intercepts


def _norms(points: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", points, points)
