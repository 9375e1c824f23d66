"""For small tables: a committee of rule models, whose votes the final rules then learn.

A few hundred rows settle neither the rules nor the penalties, and any one model is partly luck.
An average over folds and styles is far steadier, but too long to read. So it labels the real rows
and many made-up rows near them, and one short model is fitted to those labels.
"""

from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from dfuzzy.tables.survey import Survey
from dfuzzy.tsk.imbalanced.drafts import (
    Draft,
    Lesson,
    Style,
    blank_draft,
    class_shares,
    make_lesson,
    tuned,
)
from dfuzzy.tsk.imbalanced.layer import add_layer
from dfuzzy.tsk.imbalanced.lessons import Fold, Material, leaning, squared_error
from dfuzzy.tsk.imbalanced.similarity import votes_by_similarity

STYLES = (
    Style(30.0, 1.5, 2.0, 0.2, (0.6, 0.9, 1, 0.7, 1), column_share=0.35, luck=2.0),  # cautious
    Style(3.0, 0.3, 1.0, 0.2, (0.9, 1, 1, 0.8, 1), column_share=0.5),  # bold
    Style(0.5, 0.05, 1.0, 0.2, (0.8, 0.9, 1, 0.7, 1), length=1),  # additive
)
_FOLDS = 5
# Many small layers learn best; where a layer is dear, fewer large ones keep a fit quick.
_CHEAP_COEFFICIENTS = 128
_SMALL_LAYERS, _LARGE_LAYERS = (3, 4, 7, 10, 16, 20, 20), (4, 8, 12, 16, 20, 20)
_SURE_RULES = 24  # beyond these, each layer must cut the error by _WORTHWHILE
_WORTHWHILE = 0.03
_HOPELESS = 1.12  # a style stops once its error is this many times its own best
_PROBES = 384
_VARIANCE_CREDIT, _MOST_CREDIT = 0.8, 0.25  # made-up rows stray, and overstate the variance
_TEMPERATURE = 0.4
_LEAST_SAY = 0.03
_ROWS_PER_RULE = 8
_SIMILARITY_SAYS = np.array([0, 0.2, 0.35, 0.5, 0.65])

_MADE_UP_ROWS, _FEWER_MADE_UP_ROWS, _MADE_UP_PER_ROW = 4096, 2048, 32
_MADE_UP_CELLS = 2**19
_NEIGHBOURS, _NEIGHBOUR_POOL = 15, 1000
_SCATTER, _STRANGERS = 1.0, 0.2
_REAL_SHARE, _TRUE_LABEL_SHARE = 0.25, 0.6
_MANY_VALUES = 12


class Rehearsal(NamedTuple):
    """Rows with probabilities as targets, (n_outputs, n_rows), and weights in observations."""

    codes: np.ndarray
    targets: np.ndarray
    weight: np.ndarray


class _Panel(NamedTuple):
    """One style at one length: a model from each fold, and the error of their average."""

    folds: list[Fold]
    drafts: list[Draft]
    error: float


class _Probes:
    """The same rows, read in whichever vocabulary a fold uses."""

    def __init__(self, lesson: Lesson, codes: np.ndarray) -> None:
        self.lesson, self._codes, self._readings = lesson, codes, {lesson.vocabulary: lesson}

    def votes(self, folds: list[Fold], drafts: list[Draft]) -> np.ndarray:
        """Shape (n_folds, n_outputs, n_rows)."""
        for vocabulary in {fold.lesson.vocabulary for fold in folds}.difference(self._readings):
            self._readings[vocabulary] = self.lesson.read_by(vocabulary, self._codes)
        readings = [self._readings[fold.lesson.vocabulary] for fold in folds]
        return np.array([class_shares(d.scores(r)) for d, r in zip(drafts, readings, strict=True)])


def rehearse(material: Material, whole: Lesson) -> tuple[Rehearsal, Lesson, np.ndarray]:
    """The sample and made-up rows with their votes, the same as a lesson, and class weights."""
    sample, real_weight = material.survey.sample, material.weight
    made_up, stands_for = _make_up_rows(material.survey, whole, real_weight)
    codes, n_real = np.concatenate([sample.codes, made_up]), len(sample)
    targets = np.zeros((len(whole.targets), len(codes)), np.float32)
    lesson = make_lesson(whole.vocabulary, material.components, codes, targets)
    few = np.arange(min(_PROBES, len(made_up)))
    probe_weight = stands_for[few] * (real_weight.sum() / stands_for[few].sum())
    probes = _Probes(lesson.take(n_real + few, probe_weight), made_up[few])
    voters, held_back = _Probes(lesson, codes), np.zeros(whole.targets.shape)
    for panel, say in _convene(material, whole, probes):
        targets += say * voters.votes(panel.folds, panel.drafts).mean(axis=0)
        for fold, draft in zip(panel.folds, panel.drafts, strict=True):
            shares = class_shares(draft.scores(fold.held))
            held_back[:, fold.held_rows] += say * fold.held.weight * shares
    targets, held_back = _with_similarity(material, whole, lesson, targets, held_back / real_weight)
    targets[:, :n_real] += _TRUE_LABEL_SHARE * (whole.targets - targets[:, :n_real])
    each = (1 - _REAL_SHARE) * real_weight.sum() / len(made_up)
    weight = np.append(_REAL_SHARE * real_weight, np.full(len(made_up), each))
    factors = leaning(sample, held_back, real_weight, 2.0)
    return Rehearsal(codes, targets, weight), replace(lesson, targets=targets), factors


def _with_similarity(
    material: Material, whole: Lesson, lesson: Lesson, votes: np.ndarray, held_back: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Blend in the votes by similarity, as far as that helps on the held-back rows."""
    survey, weight = material.survey, material.weight
    points = lesson.inputs[1:].T.astype(np.float64)
    found = votes_by_similarity(points, survey.sample, weight, len(survey.classes))
    theirs, left_out = (shares.T[-len(votes) :] for shares in found)
    blends = held_back + _SIMILARITY_SAYS[:, None, None] * (left_out - held_back)
    best = int((((blends - whole.targets) ** 2).sum(axis=1) @ weight).argmin())
    return (votes + _SIMILARITY_SAYS[best] * (theirs - votes)).astype(np.float32), blends[best]


def _convene(material: Material, whole: Lesson, probes: _Probes) -> list[tuple[_Panel, float]]:
    """The panels that have a say, which falls with their error."""
    panels, folds = [], material.folds(whole, _FOLDS, 0)
    for index, style in enumerate(STYLES):
        if index and len(whole.vocabulary) == len(material.survey.schema):
            folds = material.folds(whole, _FOLDS, index)
        panels += _panels(folds, style, probes, material.survey.seed + _FOLDS * index)
    errors = np.array([panel.error for panel in panels])
    says = np.exp((errors.min() - errors) / (_TEMPERATURE * np.sqrt(errors.min() + 1e-9)))
    says[says < min(_LEAST_SAY * says.sum(), 1)] = 0
    return [(panel, say / says.sum()) for panel, say in zip(panels, says, strict=True) if say]


def _panels(folds: list[Fold], style: Style, probes: _Probes, seed: int) -> list[_Panel]:
    """A panel for the linear stage alone, and one for each layer until layers stop helping."""
    drafts = [tuned(fold.lesson, blank_draft(fold.lesson), style, 2) for fold in folds]
    panels, n_observations = [_examine(folds, drafts, probes)], probes.lesson.weight.sum()
    sizes = _SMALL_LAYERS if _is_cheap(probes.lesson) else _LARGE_LAYERS
    for size, total in zip(sizes, accumulate(sizes), strict=True):
        if total > max(_SURE_RULES, n_observations / _ROWS_PER_RULE):
            break
        best = min(panel.error for panel in panels)
        pairs = enumerate(zip(folds, drafts, strict=True))
        drafts = [
            add_layer(fold.lesson, draft, style, size, seed + i) for i, (fold, draft) in pairs
        ]
        panels.append(_examine(folds, drafts, probes))
        if panels[-1].error > best * (_HOPELESS if total < _SURE_RULES else 1 - _WORTHWHILE):
            break
    return panels


def _is_cheap(lesson: Lesson) -> bool:
    return len(lesson.inputs) * len(lesson.targets) <= _CHEAP_COEFFICIENTS


def _examine(folds: list[Fold], drafts: list[Draft], probes: _Probes) -> _Panel:
    """An average's Brier score is its members' mean score less their variance on unseen rows."""
    error = sum(squared_error(draft, fold.held) for draft, fold in zip(drafts, folds, strict=True))
    variances = probes.votes(folds, drafts).var(axis=0)
    variance = probes.lesson.weight @ variances.sum(axis=0) * (2 if len(variances) == 1 else 1)
    return _Panel(folds, drafts, error - min(_VARIANCE_CREDIT * variance, _MOST_CREDIT * error))


def _make_up_rows(
    survey: Survey, whole: Lesson, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Crosses of a row and a neighbour, with some cells from strangers.

    Rare classes get more than their share, which the returned weights undo.
    """
    rng = np.random.default_rng(survey.seed)
    codes, y = survey.sample.codes, survey.sample.y
    n_rows, n_columns = codes.shape
    most = _MADE_UP_ROWS if _is_cheap(whole) else _FEWER_MADE_UP_ROWS
    size = max(min(most, _MADE_UP_PER_ROW * n_rows, _MADE_UP_CELLS // n_columns), 2 * n_rows)
    chances = weight / np.sqrt(np.bincount(y, weight)[y])
    rows = rng.choice(n_rows, size, p=chances / chances.sum())
    points = whole.inputs[1:].T
    pool = points[:_NEIGHBOUR_POOL]
    distances = (pool**2).sum(axis=1) - 2 * points @ pool.T
    n_near = min(_NEIGHBOURS + 1, len(pool))
    nearest = np.sort(np.argpartition(distances, n_near - 1)[:, :n_near])
    own, other = codes[rows], codes[nearest[rows, rng.integers(n_near, size=size)]]
    draws = rng.random(own.shape, np.float32)
    made_up = np.where(draws < 0.5, other, own)
    is_smooth = (np.diff(np.sort(codes, axis=0), axis=0) > 0).sum(axis=0) >= _MANY_VALUES
    way = rng.random((size, 1)) / 2 + _SCATTER * rng.standard_normal(own.shape, np.float32)
    low, high = np.array([(column.low, column.high) for column in survey.schema.columns]).T
    blended = np.clip(own + (other - own) * way, low, high)
    np.copyto(
        made_up, blended, where=is_smooth & (survey.schema.n_categories < 0) & (blended == blended)
    )
    at, columns = np.nonzero(np.abs(draws - 0.5) < _STRANGERS / 2)
    made_up[at, columns] = codes[rows[rng.integers(size, size=len(at))], columns]
    return made_up, (weight / chances)[rows]
