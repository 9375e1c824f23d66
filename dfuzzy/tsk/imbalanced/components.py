"""The linear stage's inputs, rotated so that they are uncorrelated.

A ridge penalty is the same in any rotation, descent is far quicker in this one, and a table with
more columns than rows shrinks to as many components as rows.
"""

from dataclasses import dataclass

import numpy as np

from dfuzzy.tables.encoder import Encoder, standardising_encoder
from dfuzzy.tables.sample import Sample
from dfuzzy.tables.schema import Schema

MOST_COMPONENTS = 512
_SEARCH_COMPONENTS = 192
_CELLS = 2**22


@dataclass(frozen=True, eq=False)
class Components:
    """Component 0 is the constant 1, and the others are inputs @ basis, widest first."""

    encoder: Encoder
    basis: np.ndarray
    spreads: np.ndarray

    def leading(self, codes: np.ndarray) -> np.ndarray:
        """What the search for rules works beside, as float32 of shape (n_components, n_rows)."""
        return self.of(codes, _SEARCH_COMPONENTS, np.float32)

    def of(self, codes: np.ndarray, most: int = MOST_COMPONENTS, dtype: type = float) -> np.ndarray:
        basis, step = self.basis[:, :most], max(_CELLS // 8 // len(self.encoder), 64)
        components: np.ndarray = np.ones((1 + basis.shape[1], len(codes)), dtype)
        for low in range(0, len(codes), step):
            rows = slice(low, low + step)
            components[1:, rows] = basis.T @ self.encoder.encode(codes[rows]).T
        return components


def find_components(schema: Schema, sample: Sample) -> Components:
    return rotate(standardising_encoder(schema, sample), sample)


def rotate(encoder: Encoder, sample: Sample) -> Components:
    few = sample.thinned(max(_CELLS // len(encoder), 2 * MOST_COMPONENTS))
    scaled = encoder.encode(few.codes) * np.sqrt(few.count / few.count.sum())[:, None]
    is_wide = len(encoder) > len(few)
    variances, vectors = np.linalg.eigh(scaled @ scaled.T if is_wide else scaled.T @ scaled)
    # An input that is constant here may still vary in other rows, so a full basis is kept whole.
    useful = (variances > 1e-9) | (not is_wide and not few.complete)
    kept = np.flatnonzero(useful)[::-1][:MOST_COMPONENTS]
    spreads, basis = np.sqrt(np.maximum(variances[kept], 0)), vectors[:, kept]
    if is_wide:
        basis = scaled.T @ basis / spreads
    return Components(encoder, basis, np.append(1.0, spreads))
