"""Ridge regression from a Gram matrix: one eigendecomposition serves every penalty."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

_NULL_SHARE = 1e-12


class Moments(NamedTuple):
    """The record of a Gram pass: ΦᵀWΦ, ΦᵀWT, and Σ w |t|²."""

    gram: np.ndarray
    cross: np.ndarray
    target_squares: float


@dataclass(frozen=True, eq=False)
class Spectrum:
    """ΦᵀWΦ = basis diag(values) basisᵀ without its null space; projected = basisᵀ ΦᵀWT."""

    values: np.ndarray
    basis: np.ndarray
    projected: np.ndarray
    target_squares: float

    def solve(self, penalty: float) -> np.ndarray:
        """a = (penalty I + ΦᵀWΦ)⁻¹ ΦᵀWT."""
        return self.basis @ (self.projected / (self.values + penalty)[:, None])

    def best_penalty(self, n_observations: float, least: float = 0.0) -> tuple[float, float]:
        """The penalty with the lowest generalised cross-validation error, and that error.

        GCV = residual sum of squares / (1 - degrees of freedom / n)².
        """
        largest = self.values.max(initial=1e-300)
        penalties = np.maximum(largest * np.logspace(1, -8, 37), least)
        shrunk = self.values / (self.values + penalties[:, None])
        explained = (shrunk * (2 - shrunk)) @ ((self.projected**2).sum(axis=1) / self.values)
        residual = np.maximum(self.target_squares - explained, 1e-12 * self.target_squares)
        # Plain GCV often interpolates small data, so each degree of freedom counts 1.2 times.
        spare = np.maximum(1 - 1.2 * shrunk.sum(axis=1) / n_observations, 1e-9)
        errors = residual / spare**2
        best = int(np.argmax(errors <= errors.min() * (1 + 1e-9)))
        return float(penalties[best]), float(errors[best])


def decompose(moments: Moments) -> Spectrum:
    values, basis = eigenpairs(moments.gram)
    return Spectrum(values, basis, basis.T @ moments.cross, moments.target_squares)


def decompose_wide(design: np.ndarray, targets: np.ndarray, weight: np.ndarray) -> Spectrum:
    """The same from Φ itself, through the smaller matrix ΦΦᵀ when rows are fewer than columns."""
    root = np.sqrt(weight)[:, None]
    design, targets = design * root, targets * root
    values, left = eigenpairs(design @ design.T)
    projected = np.sqrt(values)[:, None] * (left.T @ targets)
    return Spectrum(values, design.T @ (left / np.sqrt(values)), projected, (targets**2).sum())


def eigenpairs(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of a symmetric matrix, rising, without its null space."""
    values, vectors = np.linalg.eigh(matrix)  # unlike SciPy's, it lets other threads run
    kept = values > _NULL_SHARE * values[-1]
    return values[kept], np.ascontiguousarray(vectors[:, kept])
