"""The design matrix Φ and its moments, without ever holding Φ for a whole block."""

from dataclasses import dataclass

import numpy as np

from dfuzzy.base.ridge import Moments
from dfuzzy.kernels.products import outer_rows, pair_products
from dfuzzy.kernels.sparse_products import departure_products
from dfuzzy.tables.encoder import Encoder
from dfuzzy.tsk.antecedents import Antecedents

TILE = 512
_MANY_TERMS = 48
_FEW_RULES = 8
_WIDE_TILE = 2048
_ROWS_FOR_USUAL = 31
_SPARSE_SHARE = 0.15  # of the pairs of terms, below which visiting them beats a matrix product


@dataclass(frozen=True, eq=False)
class Design:
    """A row of Φ is the firing strengths f at order 0, and the blocks fₖ [1, x] at order 1."""

    encoder: Encoder
    antecedents: Antecedents
    order: int

    @property
    def n_terms(self) -> int:
        """Columns of Φ for each rule."""
        return 1 + self.order * len(self.encoder)

    def __len__(self) -> int:
        return len(self.antecedents) * self.n_terms

    def factors(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The firing strengths and the terms [1] or [1, x], whose row-wise product is Φ."""
        inputs = self.encoder.encode(codes)
        terms = np.ones((len(codes), self.n_terms))
        terms[:, 1:] = inputs[:, : self.n_terms - 1]
        return self.antecedents.firing(inputs), terms

    def matrix(self, codes: np.ndarray) -> np.ndarray:
        firing, terms = self.factors(codes)
        return outer_rows(firing, terms) if self.order else firing

    def moments(self, codes: np.ndarray, targets: np.ndarray, weight: np.ndarray) -> Moments:
        """ΦᵀWΦ and ΦᵀWT, tile by tile.

        An entry Σ w fₖ fₗ xₐ x_b is symmetric in (k, l) and in (a, b). So at order 1, one product
        of the rule pairs with the term pairs gives them all, in half the work of ΦᵀΦ.
        """
        n_rules, n_terms = len(self.antecedents), self.n_terms
        shape = (_n_pairs(n_rules), _n_pairs(n_terms)) if self.order else (n_rules, n_rules)
        sums, cross = np.zeros(shape), np.zeros((n_rules, n_terms * targets.shape[1]))
        root = np.sqrt(weight)[:, None]
        targets = targets * root
        is_wide = n_terms >= _MANY_TERMS
        tile = _WIDE_TILE if is_wide else _tile_for(shape) if self.order else 2 * TILE
        for start in range(0, len(codes), tile):
            rows = slice(start, start + tile)
            firing, terms = self.factors(codes[rows])
            firing *= root[rows]
            cross += firing.T @ outer_rows(terms, targets[rows])
            if is_wide:
                sums += _wide_pair_sums(firing, terms)
            else:
                sums += _pairs(firing) @ _pairs(terms).T if self.order else firing.T @ firing
        return Moments(sums, cross.reshape(len(self), -1), float((targets**2).sum()))

    def unpacked(self, moments: Moments) -> Moments:
        """Spread the sums over pairs, which is what blocks exchange, into the full Gram matrix."""
        if not self.order:
            return moments
        rules, terms = _pair_numbers(len(self.antecedents)), _pair_numbers(self.n_terms)
        gram = moments.gram[rules[:, None, :, None], terms[None, :, None, :]]
        return moments._replace(gram=gram.reshape(len(self), len(self)))


def _tile_for(shape: tuple[int, int]) -> int:
    return int(np.clip(2**21 // sum(shape), 32, TILE))


def _wide_pair_sums(firing: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """With many terms, writing out their pairs costs more than the product, so avoid that."""
    factors, upper = _pairs(firing), np.triu_indices(terms.shape[1])
    few = terms[:: -(-len(terms) // _ROWS_FOR_USUAL)]
    usual = np.append(0, np.sort(few[:, 1:], axis=0)[len(few) // 2])
    if np.mean(np.mean(few != usual, axis=1) ** 2) < _SPARSE_SHARE:
        sums = departure_products(terms, usual, factors.T)
        # The first term is 1, so sums[0] holds what is needed to put the usual values back.
        firsts, (a, b) = sums[0] + usual[:, None] * sums[0, 0] / 2, upper
        return (sums[upper] + usual[a, None] * firsts[b] + usual[b, None] * firsts[a]).T
    if firing.shape[1] <= _FEW_RULES:
        rooted = (terms * root[:, None] for root in np.sqrt(factors))
        return np.array([(rows.T @ rows)[upper] for rows in rooted])
    sums = np.zeros((len(factors), len(upper[0])))
    tile = _tile_for((len(factors), len(upper[0])))
    for start in range(0, len(terms), tile):
        sums += factors[:, start : start + tile] @ _pairs(terms[start : start + tile]).T
    return sums


def _n_pairs(n_columns: int) -> int:
    return n_columns * (n_columns + 1) // 2


def _pairs(matrix: np.ndarray) -> np.ndarray:
    pairs = np.empty((_n_pairs(matrix.shape[1]), len(matrix)))
    pair_products(matrix.T, pairs)
    return pairs


def _pair_numbers(n_columns: int) -> np.ndarray:
    numbers = np.zeros((n_columns, n_columns), np.intp)
    numbers[np.triu_indices(n_columns)] = np.arange(_n_pairs(n_columns))
    return np.maximum(numbers, numbers.T)
