"""Tests of several estimators over several data sets, as in Demšar (JMLR 7, 2006)."""

from dataclasses import dataclass
from math import exp, lgamma

import numpy as np
from scipy import stats

_DIGITS = 12  # means of the same scores in another order must tie


@dataclass(frozen=True)
class Friedman:
    """Friedman's χ², without a correction for ties, and Iman and Davenport's F."""

    chi_square: float
    chi_square_p_value: float
    f: float
    degrees_of_freedom: tuple[int, int]
    p_value: float


@dataclass(frozen=True)
class PairTest:
    """Wilcoxon's two-sided signed-rank test. Wins, ties and losses are those of `first`."""

    first: str
    second: str
    wins: int
    ties: int
    losses: int
    p_value: float
    holm_p_value: float


def rank_rows(scores: np.ndarray) -> np.ndarray:
    """Rank 1 for each row's greatest score; ties share their mean rank."""
    scale = np.abs(scores).max(axis=1, keepdims=True)
    return stats.rankdata(-np.round(scores / np.where(scale, scale, 1), _DIGITS), axis=1)


def friedman(mean_ranks: np.ndarray, n_datasets: int) -> Friedman:
    """χ² = 12N / (k(k + 1)) Σ (R - (k + 1)/2)², and F = (N - 1)χ² / (N(k - 1) - χ²)."""
    k, n = len(mean_ranks), n_datasets
    chi_square = float(12 * n / (k * (k + 1)) * ((mean_ranks - (k + 1) / 2) ** 2).sum())
    freedom, rest = (k - 1, (k - 1) * (n - 1)), n * (k - 1) - chi_square
    f = (n - 1) * chi_square / rest if rest > 1e-9 else np.inf
    # No outcome is rarer than one order on every data set, where F is infinite and would give 0.
    p_value = max(exp(-(n - 1) * lgamma(k + 1)), float(stats.f.sf(f, *freedom)) if n > 1 else 1.0)
    return Friedman(chi_square, float(stats.chi2.sf(chi_square, k - 1)), f, freedom, p_value)


def critical_difference(n_estimators: int, n_datasets: int, alpha: float) -> float:
    """The Bonferroni-Dunn test's least significant distance from the control's mean rank."""
    k = n_estimators
    return float(stats.norm.isf(alpha / (2 * (k - 1))) * np.sqrt(k * (k + 1) / (6 * n_datasets)))


def wilcoxon_holm(scores: dict[str, np.ndarray], pairs: list[tuple[str, str]]) -> list[PairTest]:
    gaps = [_differences(scores[first], scores[second]) for first, second in pairs]
    p_values = np.array(
        [stats.wilcoxon(gap[gap != 0]).pvalue if gap.any() else 1.0 for gap in gaps]
    )
    return [
        PairTest(*pair, int((gap > 0).sum()), int((gap == 0).sum()), int((gap < 0).sum()), p, holm)
        for pair, gap, p, holm in zip(
            pairs, gaps, p_values.tolist(), holm_adjust(p_values).tolist(), strict=True
        )
    ]


def _differences(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Rounded, so that 0.3 - 0.2 ties with 0.2 - 0.1."""
    magnitudes = np.maximum(np.abs(first), np.abs(second))
    digits = _DIGITS - np.ceil(np.log10(np.where(magnitudes, magnitudes, 1))).astype(int)
    return np.array(list(map(round, (first - second).tolist(), digits.tolist())))


def holm_adjust(p_values: np.ndarray) -> np.ndarray:
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]
