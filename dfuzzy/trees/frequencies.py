"""The entropy-weighted class frequencies that decide in a leaf too small for a network."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dfuzzy.errors import InputError
from dfuzzy.tables.sample import Sample
from dfuzzy.trees.splitting import entropy

_N_NUMBER_TERMS = 3
_MOST_CATEGORY_TERMS = 32


@dataclass(frozen=True, eq=False)
class Frequencies:
    """WSP(x) = Σᵢ Wᵢ(x) Σⱼ Aᵢⱼ(x) pᵢⱼ, with Wᵢ(x) ∝ log₂ n_classes - Σⱼ Aᵢⱼ(x) Eᵢⱼ.

    Aᵢⱼ is the grade in term j of column i, pᵢⱼ are that term's class shares and Eᵢⱼ their entropy.
    A number has the terms low, medium and high, which peak at its `knots`. A column of categories
    has NaN as knots, and a term for each category. Gaps have the last term.
    """

    columns: np.ndarray
    knots: np.ndarray
    shares: np.ndarray

    def __post_init__(self) -> None:
        if self.knots.shape != (len(self.columns), 3) or len(self.shares) != len(self.columns):
            raise InputError("A leaf's terms and frequencies do not fit together.")

    @cached_property
    def _table(self) -> np.ndarray:
        """Each term's class shares, and then its information."""
        information = np.log2(self.shares.shape[2]) - entropy(self.shares)
        table = np.dstack([self.shares, np.maximum(information, 0) + 1e-9])
        return table.reshape(-1, table.shape[2])

    def probabilities(self, codes: np.ndarray) -> np.ndarray:
        lower, upper, grade = _terms_of(codes[:, self.columns], self.knots, self.shares.shape[1])
        mixed = self._table[lower]
        mixed += grade[:, :, None] * (self._table[upper] - mixed)
        sums = (mixed[:, None, :, -1] @ mixed[:, :, :-1])[:, 0]
        return sums / sums.sum(axis=1, keepdims=True)


def count_frequencies(
    sample: Sample, columns: np.ndarray, n_categories: np.ndarray, prior: np.ndarray
) -> Frequencies:
    """Each term also gets one observation with the class shares `prior`, so that none is empty."""
    knots = np.array([sample.quantiles(j, np.array([0.1, 0.5, 0.9])) for j in columns])
    knots[n_categories[columns] >= 0] = np.nan
    n_terms = (
        int(np.clip(n_categories[columns].max() + 1, _N_NUMBER_TERMS, _MOST_CATEGORY_TERMS)) + 1
    )
    lower, upper, grade = _terms_of(sample.codes[:, columns], knots, n_terms)
    masses = np.tile(prior, (len(columns) * n_terms, 1))
    for terms, grades in ((lower, 1 - grade), (upper, grade)):
        np.add.at(masses, (terms, sample.y[:, None]), grades * sample.weight[:, None])
    shares = masses / masses.sum(axis=1, keepdims=True)
    return Frequencies(columns, knots, shares.reshape(len(columns), n_terms, -1))


def _terms_of(
    cells: np.ndarray, knots: np.ndarray, n_terms: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The two terms that share each cell, numbered through all columns, and the second's grade."""
    low, middle, high = knots.T
    offset = np.minimum(np.maximum(cells, low), high) - middle
    position = 1 + offset / np.maximum(np.where(offset < 0, middle - low, high - middle), 1e-300)
    position = np.where(low != low, np.minimum(cells, n_terms - 2), position)
    position[cells != cells] = n_terms - 1
    lower = position.astype(np.intp)
    grade = position - lower
    lower += n_terms * np.arange(len(knots))
    return lower, lower + (grade > 0), grade
