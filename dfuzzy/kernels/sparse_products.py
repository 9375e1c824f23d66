"""Sums of products of columns that mostly hold one value, as indicators of categories do."""

import numpy as np

from dfuzzy.kernels.compiling import kernel


@kernel(finite=True)
def departure_products(terms: np.ndarray, usual: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """sums[a, b, p] = Σᵢ factors[i, p] dᵢₐ dᵢ_b for a ≤ b, where d = terms - usual."""
    n_terms, n_factors = terms.shape[1], factors.shape[1]
    sums = np.zeros((n_terms, n_terms, n_factors))
    places, departures = np.empty(n_terms, np.uint64), np.empty(n_terms)
    for i in range(len(terms)):
        n_found, row = 0, factors[i]
        for a in range(n_terms):
            places[n_found], departures[n_found] = a, terms[i, a] - usual[a]
            n_found += terms[i, a] != usual[a]
        for first in range(n_found):
            for second in range(first, n_found):
                product = departures[first] * departures[second]
                out = sums[places[first], places[second]]
                for p in range(n_factors):
                    out[p] += product * row[p]
    return sums
