"""The sample as lessons: weighted, split into folds, and cut to the columns worth searching."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dfuzzy.tables.sample import Sample
from dfuzzy.tables.survey import Survey
from dfuzzy.tsk.imbalanced.components import Components
from dfuzzy.tsk.imbalanced.drafts import (
    Draft,
    Lesson,
    Style,
    all_classes,
    blank_draft,
    class_shares,
    make_lesson,
    one_hot,
    tuned,
)
from dfuzzy.tsk.imbalanced.model import Clause
from dfuzzy.tsk.imbalanced.vocabulary import Vocabulary, build_vocabulary

_LINEAR_RIDGES = (1000.0, 100.0, 10.0, 1.0, 0.1)
_STRENGTHS = (0.25, 0.2, 0.15, 0.1, 0.05)
_SCREENING_CELLS = 2**22


class Fold(NamedTuple):
    """Rows to learn from, and held-back rows, which are the sample's `held_rows`."""

    lesson: Lesson
    held: Lesson
    held_rows: np.ndarray


@dataclass(frozen=True, eq=False)
class Material:
    """What every lesson is made from."""

    survey: Survey
    components: Components
    terms: tuple[Clause, ...]

    @property
    def weight(self) -> np.ndarray:
        """The sample's weights in observations.

        A partial sample holds more than their share of the rare classes, and keeps it: under the
        log loss that changes nothing but the intercept.
        """
        sample = self.survey.sample
        strata = np.zeros_like(sample.y) if sample.complete else sample.y
        totals = np.maximum(np.bincount(strata, sample.weight), 1e-300)
        return sample.weight * (np.bincount(strata, sample.count) / totals)[strata]

    @property
    def most_columns(self) -> int:
        return int(np.clip(len(self.survey.sample) // 4, 48, 256))

    def vocabulary(self, weight: np.ndarray) -> Vocabulary:
        """Of a wide table, only the columns that best tell the classes apart under `weight`."""
        schema, sample = self.survey.schema, self.survey.sample
        sources = np.arange(len(schema))
        if len(schema) > self.most_columns:
            merit = self._separation(weight)
            merit[[clause.column for clause in self.terms]] = np.inf
            sources = np.sort(np.argsort(-merit, kind="stable")[: self.most_columns])
        return build_vocabulary(schema, sample.codes, self.weight, sources, self.terms)

    def _separation(self, weight: np.ndarray) -> np.ndarray:
        """The variance between the classes of each column's inputs, and of their sizes."""
        sample, encoder = self.survey.sample, self.components.encoder
        shares = (sample.y == np.arange(len(self.survey.classes))[:, None]) * weight / weight.sum()
        sums, step = np.zeros((2, len(shares), len(encoder))), _SCREENING_CELLS // len(encoder) + 1
        for low in range(0, len(sample), step):
            inputs, part = (
                encoder.encode(sample.codes[low : low + step]),
                shares[:, low : low + step],
            )
            sums += [part @ inputs, part @ np.abs(inputs)]
        priors = np.maximum(shares.sum(axis=1), 1e-12)[:, None]
        between = ((sums - priors * sums.sum(axis=1, keepdims=True)) ** 2 / priors).sum(axis=(0, 1))
        return np.bincount(encoder.sources, between, len(self.survey.schema))

    def whole(self, weight: np.ndarray) -> Lesson:
        """Every row of the sample, in the vocabulary that rows of this weight choose."""
        sample = self.survey.sample
        targets = one_hot(sample.y, len(self.survey.classes))
        return make_lesson(self.vocabulary(weight), self.components, sample.codes, targets)

    def fold(self, whole: Lesson, held_share: np.ndarray) -> Fold:
        weight, rows = self.weight, np.flatnonzero(held_share)
        held = whole.take(rows, (weight * held_share)[rows])
        return Fold(whole.reweighted(weight * (1 - held_share)), held, rows)

    def folds(self, whole: Lesson, n_folds: int, shuffle: int) -> list[Fold]:
        """Columns that were screened on all rows would flatter, so each fold screens its own."""
        is_screened = len(whole.vocabulary) < len(self.survey.schema)
        return [
            self.fold(self.whole(self.weight * (1 - share)) if is_screened else whole, share)
            for share in held_shares(self.survey.sample, n_folds, shuffle)
        ]


def held_shares(sample: Sample, n_folds: int, shuffle: int = 0) -> np.ndarray:
    """The share of each row in each fold. Observations are dealt out in turn, class by class."""
    order = np.lexsort((np.random.default_rng(shuffle).random(len(sample)), sample.y))
    dealt = np.empty(len(sample))
    dealt[order] = np.cumsum(sample.count[order])
    turns = dealt + np.arange(n_folds)[:, None]
    return (turns // n_folds - (turns - sample.count) // n_folds) / sample.count


def squared_errors(draft: Draft, lesson: Lesson) -> np.ndarray:
    """Each row's Brier score."""
    errors = ((class_shares(draft.scores(lesson)) - lesson.targets) ** 2).sum(axis=0)
    return errors * (2 if len(lesson.targets) == 1 else 1)


def squared_error(draft: Draft, lesson: Lesson) -> float:
    return float(lesson.weight @ squared_errors(draft, lesson))


def with_best_linear_ridge(style: Style, folds: list[Fold], weakest: float) -> Style:
    """The penalty under which the linear stage alone does best on held-back rows."""
    drafts, best, least = [blank_draft(fold.lesson) for fold in folds], style, np.inf
    for ridge in (ridge for ridge in _LINEAR_RIDGES if ridge >= weakest):
        tried = replace(style, linear_ridge=ridge)
        drafts = [tuned(f.lesson, d, tried, 0.3) for f, d in zip(folds, drafts, strict=True)]
        error = sum(squared_error(d, f.held) for f, d in zip(folds, drafts, strict=True))
        if error < least:
            best, least = tried, error
    return best


def leaning(sample: Sample, shares: np.ndarray, weight: np.ndarray, margin: float) -> np.ndarray:
    """Class weights n_class^-α, with the largest α that the rows cannot tell from no weights.

    `shares` are the outputs on held-back rows of this `weight`. No class's mean probability may
    move by more than `margin` standard errors of its share of the sample.
    """
    shares, n_observations = all_classes(shares), sample.count.sum()
    priors = np.bincount(sample.y, sample.weight, len(shares)) / sample.weight.sum()
    limits = margin * np.sqrt(np.maximum(priors * (1 - priors), 0) / n_observations) * weight.sum()
    for strength in _STRENGTHS:
        factors = np.maximum(priors, 1 / n_observations) ** -strength
        leant = shares * factors[:, None]
        if (np.abs((leant / leant.sum(axis=0) - shares) @ weight) <= limits).all():
            return factors
    return np.ones(len(shares))
