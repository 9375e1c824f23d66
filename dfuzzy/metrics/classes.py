"""The tally of a classifier's predictions."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from dfuzzy.errors import DataWarning, InputError, suggest
from dfuzzy.metrics.counts import COUNT_METRICS, OF_ONE_CLASS, count_metric
from dfuzzy.metrics.ranking import AUC_BINS, MAX_BINS, Ranking
from dfuzzy.tables.census import MAX_CLASSES
from dfuzzy.tables.labels import Labels, class_codes, distinct_labels

RANKING_METRICS = ("roc_auc", "average_precision")
POSITIVE_METRICS = frozenset((*OF_ONE_CLASS, *RANKING_METRICS))
FINE_RANKING = "average_precision"  # tally this for curves and thresholds with the most bins
_AGAINST_REST = ("roc_auc_ovr", "roc_auc_ovr_weighted")
_IN_PAIRS = ("roc_auc_ovo", "roc_auc_ovo_weighted")
_LOSSES = ("neg_log_loss", "neg_brier_score")
CLASS_METRICS = (*COUNT_METRICS, *RANKING_METRICS, *_AGAINST_REST, *_IN_PAIRS, *_LOSSES)

_WORDS_FOR_YES = ("1", "+1", "yes", "true", "positive")
_CLEAR_LEAD = 1.1  # so that folds of even classes, which differ by a row, agree on the positive one
_LARGEST_SILENT_BOUND = 0.01
_EPSILON = np.finfo(np.float64).eps


@dataclass(frozen=True, eq=False)
class ClassTally:
    """Sums from which metrics follow. Tallies of blocks, or of folds, merge with `+`.

    `labels` are the model's classes, then any others that the rows have. `confusion[i, j]` is the
    weight of the rows of class i that were given class j. `rankings[a, b]` orders the rows of
    classes a and b by their probability of a; b is `None` for all the other classes.
    """

    labels: tuple[Any, ...]
    positive: Any
    n_rows: int
    confusion: np.ndarray
    losses: dict[str, float]
    rankings: dict[tuple[Any, Any], Ranking]

    def __add__(self, other: "ClassTally") -> "ClassTally":
        labels = tuple(dict.fromkeys(self.labels + other.labels))
        rankings = self.rankings | other.rankings
        for key in self.rankings.keys() & other.rankings.keys():
            rankings[key] = self.rankings[key] + other.rankings[key]
        return ClassTally(
            labels,
            self.positive if self.positive == other.positive else None,
            self.n_rows + other.n_rows,
            self._confusion_over(labels) + other._confusion_over(labels),
            {name: loss + other.losses[name] for name, loss in self.losses.items()},
            rankings,
        )

    def _confusion_over(self, labels: tuple[Any, ...]) -> np.ndarray:
        if labels == self.labels:
            return self.confusion
        confusion = np.zeros((len(labels), len(labels)))
        positions = [labels.index(label) for label in self.labels]
        confusion[np.ix_(positions, positions)] = self.confusion
        return confusion

    @property
    def ranking(self) -> Ranking:
        """The positive class against the rest. Tallied for `roc_auc` and `average_precision`."""
        return self.rankings[self.positive, None]

    def confusion_frame(self) -> pd.DataFrame:
        actual, predicted = (pd.Index(self.labels, name=n) for n in ("actual", "predicted"))
        return pd.DataFrame(self.confusion, actual, predicted)

    def scores(self, metrics: Iterable[str]) -> dict[str, float]:
        return {name: float(self._score(name)) for name in metrics}

    def baseline(self, metrics: Sequence[str]) -> dict[str, float]:
        """The scores of always naming these rows' largest class, with the classes' shares."""
        totals = self.confusion.sum(axis=1)
        present = np.flatnonzero(totals)
        shares = np.tile(totals / totals.sum(), (len(present), 1))
        truth = Truth(self.labels, present, totals[present])
        return truth.tally(metrics, shares, shares.argmax(axis=1), self.positive).scores(metrics)

    def _score(self, name: str) -> float:
        if name in _LOSSES:
            return -self.losses[name] / self.confusion.sum()
        if name in RANKING_METRICS:
            return _checked(name, self.ranking)
        if name in _AGAINST_REST or name in _IN_PAIRS:
            return self._mean_auc(name)
        positive = None if self.positive is None else self.labels.index(self.positive)
        return count_metric(name, self.confusion, positive)

    def _mean_auc(self, name: str) -> float:
        """Over the classes that the rows have. One that the model lacks counts as chance."""
        totals = {k: w for k, w in zip(self.labels, self.confusion.sum(axis=1), strict=True) if w}
        if len(totals) < 2:
            return np.nan
        keys = list(permutations(totals, 2)) if name in _IN_PAIRS else [(a, None) for a in totals]
        areas = [_checked("roc_auc", self.rankings[k]) if k in self.rankings else 0.5 for k in keys]
        weights = [totals[a] + totals.get(b, 0) for a, b in keys]
        return np.average(areas, weights=weights if name.endswith("_weighted") else None)


def _checked(name: str, ranking: Ranking) -> float:
    bound = 0 if ranking.exact else getattr(ranking, f"{name}_bound")()
    if bound > _LARGEST_SILENT_BOUND:
        message = f"{name} may be off by up to {bound:.2g}: many probabilities are nearly equal."
        warnings.warn(message, DataWarning, stacklevel=2)
    return getattr(ranking, name)()


@dataclass(frozen=True, eq=False)
class Truth:
    """Some rows' classes, as positions in `labels`, and their positive weights.

    With `exact=False`, rankings are binned so that a tally's size is bounded.
    """

    labels: tuple[Any, ...]
    actual: np.ndarray
    weight: np.ndarray
    exact: bool = True

    @classmethod
    def of(cls, y: Labels, classes: np.ndarray, weight: np.ndarray, exact: bool = True) -> "Truth":
        actual, labels = class_codes(y, classes), classes.tolist()
        if (unknown := actual < 0).any():
            codes, distinct = distinct_labels(y)
            used, positions = np.unique(codes[unknown], return_inverse=True)
            if len(used) > MAX_CLASSES:
                raise InputError(
                    f"The target has {len(used):,} values that are not among the model's classes, "
                    f"such as {distinct[used].tolist()[0]!r}. Check the target column."
                )
            actual[unknown] = len(labels) + positions
            labels += distinct[used].tolist()
        return cls(tuple(labels), actual, weight, exact)

    def tally(
        self, metrics: Sequence[str], probabilities: Any, predicted: np.ndarray, positive: Any
    ) -> ClassTally:
        """Tally what `metrics` need. `positive` comes from `positive_class`.

        `probabilities` has a column for each of the model's classes, and `predicted` points at
        them. Metrics of the confusion matrix do not look at the probabilities.
        """
        n = len(self.labels)
        confusion = np.bincount(self.actual * n + predicted, self.weight, n * n).reshape(n, n)
        losses = {name: self._loss(name, probabilities) for name in _LOSSES if name in metrics}
        pairs: list[tuple[int, int | None]] = []
        if any(name in metrics for name in RANKING_METRICS):
            pairs.append((self.labels.index(positive), None))
        if any(name in metrics for name in _AGAINST_REST):
            pairs += [(a, None) for a in range(probabilities.shape[1])]
        if any(name in metrics for name in _IN_PAIRS):
            pairs += permutations(range(probabilities.shape[1]), 2)
        rankings, most_bins = {}, MAX_BINS if FINE_RANKING in metrics else AUC_BINS
        for a, b in dict.fromkeys(pairs):
            key = (self.labels[a], None if b is None else self.labels[b])
            rankings[key] = self._rank(probabilities[:, a], a, b, most_bins)
        return ClassTally(self.labels, positive, len(predicted), confusion, losses, rankings)

    def _rank(self, scores: np.ndarray, first: int, second: int | None, most_bins: int) -> Ranking:
        is_first = self.actual == first
        rows = slice(None) if second is None else is_first | (self.actual == second)
        return Ranking.of(scores[rows], is_first[rows], self.weight[rows], self.exact, most_bins)

    def _loss(self, name: str, probabilities: np.ndarray) -> float:
        n_rows, n_classes = probabilities.shape
        own = probabilities[np.arange(n_rows), np.minimum(self.actual, n_classes - 1)]
        own = np.where(self.actual < n_classes, own, 0).astype(np.float64, copy=False)
        if name == "neg_log_loss":
            return -self.weight @ np.log(np.clip(own, _EPSILON, 1 - _EPSILON))
        squares = np.einsum("ij,ij->i", probabilities, probabilities) - 2 * own + 1
        return self.weight @ squares / (2 if n_classes == 2 else 1)


def positive_class(
    classes: np.ndarray, positive: Any = None, metrics: Iterable[str] = (), counts: Any = None
) -> Any:
    """The class that precision, recall, F1 and the curves are about, or `None` if there is none.

    Of two classes the default is 1, as in scikit-learn, or one that is called yes; or else the
    one that is clearly rarer by `counts`; or else the later.
    """
    labels = classes.tolist()
    if positive is not None:
        code = class_codes(pd.Categorical([positive]), classes)[0]
        if code < 0:
            raise InputError(
                f"The positive class {positive!r} is not one of the classes {labels}."
                f"{suggest(str(positive), map(str, labels))}"
            )
        return labels[code]
    if len(labels) == 2:
        for label in labels:
            if label == 1 or str(label).lower() in _WORDS_FOR_YES:
                return label
        return labels[0 if counts is not None and counts[1] > _CLEAR_LEAD * counts[0] else 1]
    for name in metrics:
        if name in POSITIVE_METRICS:
            average = f"{name}_macro" if name in OF_ONE_CLASS else "roc_auc_ovr"
            raise InputError(
                f"{name} is about one class, and there are {len(labels)}. Name the positive "
                f"class, or score by {average}."
            )
    return None
