"""From a level's histograms to its fuzzy splits."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from dfuzzy.kernels.tree_cuts import best_cuts
from dfuzzy.trees.bins import Bins, round_between
from dfuzzy.trees.tree import Splits

_ROUND_DIGITS = np.array([1, 1.5, 2, 3, 5, 7])
_N_REACHES = 16
_WIDEST = 0.5  # of the range of a node's middle 80%
_MANY_ROWS = 2000
_SLACK = 4.0  # in squared standard errors


@dataclass(frozen=True)
class Criterion:
    """A split is worth gain - chance - ε, in bits × mass, with ε = -penalty (ln b + ln(1 - b)) / 2.

    The gain is the fall in fuzzy entropy, and b is one child's share of the node's mass. `penalty`
    is λ × the mass of all rows. Chance is `caution` × the bits that naming the split takes.
    """

    alpha: float
    penalty: float
    caution: float

    def worth(self, first: np.ndarray, second: np.ndarray, chance: np.ndarray) -> np.ndarray:
        """From the class masses of the children, of shape (n, n_classes)."""
        gain = entropy(first + second) - entropy(first) - entropy(second)
        one, other = (np.maximum(side.sum(axis=1), 1e-150) for side in (first, second))
        return gain - chance + self.penalty * np.log(one * other / (one + other) ** 2) / 2

    @property
    def least_entropy(self) -> float:
        """No split of a node with less can be worth anything."""
        return self.penalty * np.log(2) + self.caution + 1e-6


class Proposals(NamedTuple):
    """Each node's best split, its children's class masses, and what chance alone would gain."""

    splits: Splits
    first: np.ndarray
    second: np.ndarray
    chance: np.ndarray


def entropy(masses: np.ndarray) -> np.ndarray:
    """Fuzzy entropy in bits, times the mass, over the last axis."""
    totals = masses.sum(axis=-1)
    return (xlogy(totals, totals) - xlogy(masses, masses).sum(axis=-1)) / np.log(2)


def column_worths(
    histograms: np.ndarray, barred: np.ndarray, bins: Bins, criterion: Criterion
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each node and column the best cut's worth and chance, and for each bin its side."""
    scores, n_used, sides = best_cuts(
        histograms, bins.offsets, bins.is_category, barred, criterion.penalty
    )
    n_cuts = np.maximum(n_used - 1, 1)
    naming = np.where(bins.is_category, n_cuts - 1, np.log2(n_cuts))
    naming += np.log2(np.maximum((n_used > 1).sum(axis=1, keepdims=True), 2))
    return scores - criterion.caution * naming, criterion.caution * naming, sides


def propose(
    histograms: np.ndarray, barred: np.ndarray, bins: Bins, criterion: Criterion, width: int
) -> Proposals:
    """A node that cannot be split gets infinite chance. `width` is that of `Splits.members`."""
    worths, chances, sides = column_worths(histograms, barred, bins, criterion)
    margin = 1e-9 * histograms[:, :, : bins.offsets[1]].sum(axis=(1, 2))
    columns = (worths >= (worths.max(axis=1) - margin)[:, None]).argmax(axis=1)
    nodes = np.arange(len(columns))
    chance = np.where(np.isfinite(worths[nodes, columns]), chances[nodes, columns], np.inf)

    gap_bins, starts = bins.gap_bins[columns], bins.offsets[columns]
    local = np.arange(max(gap_bins.max(), width))
    positions = starts[:, None] + np.minimum(local, gap_bins[:, None])
    is_cell = local < gap_bins[:, None]
    cells = histograms[nodes[:, None], :, positions] * is_cell[:, :, None]
    gaps, gap_side = histograms[nodes, :, starts + gap_bins], sides[nodes, starts + gap_bins]
    grades = (sides[nodes[:, None], positions] & is_cell).astype(np.float64)
    is_used = cells.sum(axis=2) > margin[:, None]

    ramps, members = np.full((len(nodes), 3), np.nan), np.zeros((len(nodes), width), bool)
    is_category = bins.is_category[columns]
    has_first, has_second = ((is_used & (grades == side)).any(axis=1) for side in (0, 1))
    is_cut = ~is_category & has_first & has_second
    ramps[~is_category, :2] = np.inf
    ramps[is_cut, :2], grades[is_cut] = _soften(
        cells[is_cut], grades[is_cut], is_used[is_cut], columns[is_cut], bins, criterion.alpha
    )
    # Unseen categories go with the unlisted ones, or else with the heavier side: the first.
    share = _second_share(cells, grades)
    unlisted = nodes, gap_bins - 1
    is_swapped = np.where(is_used[unlisted], grades[unlisted] == 1, share > 0.5 + 1e-9)
    is_swapped = np.where(is_category, is_swapped, ~has_first)
    grades[is_swapped] = is_used[is_swapped] & (grades[is_swapped] == 0)
    members[is_category] = grades[is_category, :width] == 1
    has_gaps = gaps.sum(axis=1) > margin
    ramps[:, 2] = np.where(has_gaps, gap_side != is_swapped, _second_share(cells, grades))

    first, second = (
        np.einsum("nb,nbc->nc", of_cells, cells) + of_gaps[:, None] * gaps
        for of_cells, of_gaps in ((1 - grades, 1 - ramps[:, 2]), (grades, ramps[:, 2]))
    )
    return Proposals(Splits(columns, ramps, members), first, second, chance)


def _second_share(cells: np.ndarray, grades: np.ndarray) -> np.ndarray:
    masses = cells.sum(axis=2)
    return np.minimum((masses * grades).sum(axis=1) / np.maximum(masses.sum(axis=1), 1e-300), 1)


def _soften(
    cells: np.ndarray,
    sides: np.ndarray,
    is_used: np.ndarray,
    columns: np.ndarray,
    bins: Bins,
    alpha: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Turn cuts between bins into ramps. Returns the ramps' ends and the bins' grades."""
    nodes, local = np.arange(len(cells)), np.arange(cells.shape[1])
    last = np.where(is_used & (sides == 0), local, 0).max(axis=1)
    following = np.where(is_used & (sides == 1), local, local[-1]).min(axis=1)
    centres, edges = bins.centres[columns, : len(local)], bins.edges[columns, : len(local)]
    middle = centres[nodes, last] / 2 + centres[nodes, following] / 2
    between = (local >= last[:, None]) & (local < following[:, None])
    nearness = np.abs(edges / 2 - middle[:, None] / 2) * (1 + 1e-6 * local)  # ties go to the first
    cuts = edges[nodes, np.where(between, nearness, np.inf).argmin(axis=1)]

    masses = cells.sum(axis=2)
    reached = np.cumsum(masses, axis=1) / masses.sum(axis=1, keepdims=True)
    low = np.minimum((reached > 0.1 + 1e-9).argmax(axis=1), last)
    high = np.maximum((reached > 0.9 + 1e-9).argmax(axis=1), following)
    # Overlap multiplies the work of a pass, and with many rows deeper cuts can do its job.
    widest = _WIDEST * np.cbrt(np.minimum(_MANY_ROWS / masses.sum(axis=1), 1))
    reaches = _round_reaches(widest * centres[nodes, high] - widest * centres[nodes, low])
    grades = _grades(centres[:, None] / 2 - cuts[:, None, None] / 2, reaches)
    reach = reaches[nodes, _widest_fitting(cells, sides, grades)] * max(1 - 2 * alpha, 0)
    cuts = round_between(cuts - reach / 8, cuts + reach / 8)
    return np.column_stack([cuts - reach, cuts + reach]), _grades(
        centres / 2 - cuts[:, None] / 2, reach
    )


def _round_reaches(widest: np.ndarray) -> np.ndarray:
    """Falling round numbers from `widest` down, and last a zero."""
    with np.errstate(divide="ignore"):
        decades = np.floor(np.log10(widest) + 1e-6).clip(-300, 300)
    digits = np.searchsorted(_ROUND_DIGITS, widest / 10**decades * (1 + 1e-5), side="right") - 1
    steps = (decades * len(_ROUND_DIGITS) + digits).astype(int)[:, None] - np.arange(_N_REACHES)
    reaches = _ROUND_DIGITS[steps % len(_ROUND_DIGITS)] * 10.0 ** (steps // len(_ROUND_DIGITS))
    reaches[:, -1] = 0
    return reaches


def _grades(half_distances: np.ndarray, reaches: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.clip(0.5 + half_distances / np.maximum(reaches, 1e-305)[..., None], 0, 1)


def _widest_fitting(cells: np.ndarray, sides: np.ndarray, grades: np.ndarray) -> np.ndarray:
    """The first ramp whose grades explain the classes not significantly worse than the best's.

    Entropy cannot choose, since it counts all overlap as a loss and so always prefers a step.
    A class is scored by how much of it lies beyond the cut, and the scores are regressed on each
    ramp's grades, which have shape (n_nodes, n_ramps, n_bins).
    """
    masses, class_masses = cells.sum(axis=2)[:, :, None], cells.sum(axis=1)
    total = masses.sum(axis=1)
    scores = (sides[:, None] @ cells)[:, 0] / np.maximum(class_masses, 1e-300)
    scores -= (scores * class_masses).sum(axis=1, keepdims=True) / total
    centred = grades - grades @ masses / total[:, :, None]
    spreads = np.maximum((centred**2 @ masses)[:, :, 0], 1e-12 * total)
    explained = (centred @ (cells @ scores[:, :, None]))[:, :, 0] ** 2 / spreads
    best = explained.max(axis=1, keepdims=True)
    residual = (scores**2 * class_masses).sum(axis=1, keepdims=True) - best
    return (explained >= best * (1 - 1e-9) - _SLACK * residual / total).argmax(axis=1)
