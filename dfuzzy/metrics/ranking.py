"""Rows in order of score: ROC AUC, average precision, and the curves behind them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

EXACT_ROWS = 2**16
MAX_BINS = 2**13
# Errors within bins cancel in ROC AUC, and a search holds a ranking for each of its fits.
AUC_BINS = 2**11
_HALF = np.float64(0.5).view(np.int64)


class Cuts(NamedTuple):
    """The weight of each outcome if scores from `thresholds[i]` up are called positive."""

    thresholds: np.ndarray
    true_positives: np.ndarray
    false_positives: np.ndarray
    false_negatives: np.ndarray
    true_negatives: np.ndarray


@dataclass(frozen=True, eq=False)
class Ranking:
    """The weight of positive and negative rows in bins of score, from the highest bin down.

    An exact ranking has a bin for each distinct score. Any other has at most `most_bins`, made by
    dropping the last `shift` bits of each probability, as few as will do. The bins therefore do
    not depend on how the rows were split, and are finest near 0 and 1.
    """

    lowest: np.ndarray
    highest: np.ndarray
    positives: np.ndarray
    negatives: np.ndarray
    exact: bool = True
    most_bins: int = MAX_BINS
    shift: int = 0

    @classmethod
    def of(
        cls,
        scores: np.ndarray,
        is_positive: np.ndarray,
        weight: np.ndarray,
        exact: bool = True,
        most_bins: int = MAX_BINS,
    ) -> "Ranking":
        """Rank rows. Unless `exact`, the scores must be probabilities."""
        order = np.argsort(scores)[::-1]
        scores, weight = scores[order].astype(np.float64, copy=False), weight[order]
        positives = weight * is_positive[order]
        return cls(scores, scores, positives, weight - positives, exact, most_bins)._binned()

    def __add__(self, other: "Ranking") -> "Ranking":
        lowest = np.concatenate([self.lowest, other.lowest])
        order = np.argsort(-lowest, kind="stable")  # merges two sorted runs in linear time
        return Ranking(
            lowest[order],
            np.concatenate([self.highest, other.highest])[order],
            np.concatenate([self.positives, other.positives])[order],
            np.concatenate([self.negatives, other.negatives])[order],
            self.exact and other.exact,
            min(self.most_bins, other.most_bins),
            max(self.shift, other.shift),
        )._binned()

    def _binned(self) -> "Ranking":
        if not len(self.lowest):
            return self
        shift = self.shift
        if self.exact:
            is_new = self.lowest[1:] != self.lowest[:-1]
        else:
            keys = _ordered_bits(self.lowest)
            differences = keys[1:] ^ keys[:-1]
            if len(differences) >= self.most_bins:
                too_fine = int(np.partition(differences, -self.most_bins)[-self.most_bins])
                shift = max(shift, too_fine.bit_length())
            is_new = differences >> shift != 0
        starts = np.flatnonzero(np.concatenate([[True], is_new]))
        lowest = np.minimum.reduceat(self.lowest, starts)
        return Ranking(
            lowest,
            lowest if self.exact else np.maximum.reduceat(self.highest, starts),
            np.add.reduceat(self.positives, starts),
            np.add.reduceat(self.negatives, starts),
            self.exact,
            self.most_bins,
            shift,
        )

    @property
    def most_bytes(self) -> int:
        """What further rows can make of it, which the engine leaves room for."""
        return 4 * self.lowest.itemsize * max(self.most_bins, len(self.lowest))

    def cuts(self) -> Cuts:
        """Every threshold that the bins allow, from the highest down. The counts are exact."""
        hits, alarms = np.cumsum(self.positives), np.cumsum(self.negatives)
        return Cuts(self.lowest, hits, alarms, hits[-1] - hits, alarms[-1] - alarms)

    def roc_auc(self) -> float:
        """The chance that a positive row outranks a negative one; NaN if either kind is absent."""
        pairs = self.positives.sum() * self.negatives.sum()
        if not pairs:
            return np.nan
        return float(self.negatives @ (np.cumsum(self.positives) - self.positives / 2) / pairs)

    def roc_auc_bound(self) -> float:
        """The most by which `roc_auc` can be off: half the pairs whose order the bins hide."""
        hidden = (self.positives * self.negatives)[self.lowest < self.highest].sum()
        return float(hidden and hidden / (2 * self.positives.sum() * self.negatives.sum()))

    def average_precision(self) -> float:
        """The mean, over the positive rows, of the precision at the row's score."""
        precision, _, _ = self.precision_recall_curve()
        return float(self.positives @ precision / (self.positives.sum() or 1))

    def average_precision_bound(self) -> float:
        """The most by which `average_precision` can be off, whatever the order within bins."""
        _, hits, alarms, _, _ = self.cuts()
        earlier_hits = hits - self.positives
        mixed = (self.lowest < self.highest) & (self.positives > 0) & (alarms > 0)
        best = hits[mixed] / (hits + alarms - self.negatives)[mixed]
        worst = earlier_hits[mixed] / (earlier_hits + alarms)[mixed]
        return float(self.positives[mixed] @ (best - worst) / (hits[-1] or 1))

    def roc_curve(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """False positive rates, true positive rates and thresholds, starting at (0, 0)."""
        thresholds, hits, alarms, _, _ = self.cuts()
        rates = [np.append(0.0, counts / (counts[-1] or np.nan)) for counts in (alarms, hits)]
        return rates[0], rates[1], np.append(np.inf, thresholds)

    def precision_recall_curve(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Precisions, recalls and thresholds, from the highest threshold down."""
        thresholds, hits, alarms, _, _ = self.cuts()
        return hits / (hits + alarms), hits / (hits[-1] or np.nan), thresholds

    def calibration_curve(self, n_bins: int = 10) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The share of positives, mean probability and weight in each even bin that has rows."""
        scores, weight = (self.lowest + self.highest) / 2, self.positives + self.negatives
        bins = np.searchsorted(np.linspace(0, 1, n_bins + 1)[1:-1], scores)
        totals = np.bincount(bins, weight)
        used = totals > 0
        shares, means = (np.bincount(bins, x)[used] for x in (self.positives, weight * scores))
        return shares / totals[used], means / totals[used], totals[used]


def _ordered_bits(probabilities: np.ndarray) -> np.ndarray:
    """Whole numbers in the probabilities' order, spaced roughly as their log odds."""
    from_edge = np.abs(np.minimum(probabilities, 1 - probabilities)).view(np.int64)
    return np.where(probabilities < 0.5, from_edge, 2 * _HALF - from_edge)
