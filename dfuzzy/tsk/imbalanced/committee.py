"""For small tables: a committee of rule models, whose votes the final rules then learn.

A few hundred rows settle neither the rules nor the penalties, and any one model is partly luck.
An average over folds and styles is far steadier, but too long to read. So it labels the real rows
and many made-up rows near them, and one short model is fitted to those labels.
"""

from dataclasses import replace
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

STYLES = (
    Style(30.0, 1.5, 2.0, 0.2, (0.6, 0.9, 1, 0.7, 1), column_share=0.35),  # cautious
    Style(3.0, 0.3, 1.0, 0.2, (0.9, 1, 1, 0.8, 1), column_share=0.5),  # bold
    Style(0.5, 0.05, 1.0, 0.2, (0.8, 0.9, 1, 0.7, 1), length=1),  # additive
)
_FOLDS = 5
_LAYER_SIZES = (3, 4, 7, 10, 16, 20, 20)
_SURE_LAYERS = 4  # later ones must each cut the error by _WORTHWHILE
_WORTHWHILE = 0.03
_HOPELESS = 1.12  # a style stops once its error is this many times its own best
_AVERAGING_GAIN = 0.02  # per layer: longer models disagree more, and gain more from averaging
_TEMPERATURE = 0.4
_LEAST_SAY = 0.03
_ROWS_PER_RULE = 8

_MADE_UP_ROWS = 4096
_MADE_UP_CELLS = 2**20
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
    """One style at one length: a model from each fold, and their error on held-back rows."""

    folds: list[Fold]
    drafts: list[Draft]
    error: float


def rehearse(material: Material, whole: Lesson) -> tuple[Rehearsal, Lesson, np.ndarray]:
    """The sample and made-up rows with their votes, the same as a lesson, and class weights."""
    survey, real_weight = material.survey, material.weight
    made_up = _make_up_rows(survey, whole, real_weight, np.random.default_rng(survey.seed))
    codes, n_real = np.concatenate([survey.sample.codes, made_up]), len(real_weight)
    targets = np.zeros((len(whole.targets), len(codes)), np.float32)
    lesson = make_lesson(whole.vocabulary, material.components, codes, targets)
    held_back = np.zeros(whole.targets.shape)
    readings = {whole.vocabulary: lesson}
    for panel, say in _convene(material, whole):
        for fold, draft in zip(panel.folds, panel.drafts, strict=True):
            vocabulary = fold.lesson.vocabulary
            if vocabulary not in readings:
                readings[vocabulary] = lesson.read_by(vocabulary, codes)
            targets += say / _FOLDS * class_shares(draft.scores(readings[vocabulary]))
            shares = class_shares(draft.scores(fold.held))
            held_back[:, fold.held_rows] += say * fold.held.weight * shares
    targets[:, :n_real] += _TRUE_LABEL_SHARE * (whole.targets - targets[:, :n_real])
    each = (1 - _REAL_SHARE) * real_weight.sum() / len(made_up)
    weight = np.append(_REAL_SHARE * real_weight, np.full(len(made_up), each))
    factors = leaning(survey.sample, held_back / real_weight, real_weight, 2.0)
    return Rehearsal(codes, targets, weight), replace(lesson, targets=targets), factors


def _convene(material: Material, whole: Lesson) -> list[tuple[_Panel, float]]:
    """The panels that have a say, which falls with their error."""
    panels, folds = [], material.folds(whole, _FOLDS, 0)
    for index, style in enumerate(STYLES):
        if index and len(whole.vocabulary) == len(material.survey.schema):
            folds = material.folds(whole, _FOLDS, index)
        panels += _panels(folds, style, material.survey.seed + _FOLDS * index)
    errors = np.array([p.error * (1 - _AVERAGING_GAIN * p.drafts[0].n_layers) for p in panels])
    says = np.exp((errors.min() - errors) / (_TEMPERATURE * np.sqrt(errors.min() + 1e-9)))
    says[says < min(_LEAST_SAY * says.sum(), 1)] = 0
    return [(panel, say / says.sum()) for panel, say in zip(panels, says, strict=True) if say]


def _panels(folds: list[Fold], style: Style, seed: int) -> list[_Panel]:
    def panel(drafts: list[Draft]) -> _Panel:
        pairs = zip(drafts, folds, strict=True)
        return _Panel(folds, drafts, sum(squared_error(draft, fold.held) for draft, fold in pairs))

    panels = [panel([tuned(fold.lesson, blank_draft(fold.lesson), style, 2) for fold in folds])]
    for depth, size in enumerate(_LAYER_SIZES, 1):
        best, pairs = (
            min(p.error for p in panels),
            enumerate(zip(folds, panels[-1].drafts, strict=True)),
        )
        panels.append(panel([add_layer(f.lesson, d, style, size, seed + i) for i, (f, d) in pairs]))
        is_sure = depth < _SURE_LAYERS
        if panels[-1].error > best * (_HOPELESS if is_sure else 1 - _WORTHWHILE):
            break
        if (
            not is_sure
            and sum(_LAYER_SIZES[: depth + 1]) * _ROWS_PER_RULE > folds[0].lesson.weight.sum()
        ):
            break
    return panels


def _make_up_rows(
    survey: Survey, whole: Lesson, weight: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Crosses of a row and a neighbour, with some cells from strangers. Rare classes get more."""
    codes, y = survey.sample.codes, survey.sample.y
    n_rows, n_columns = codes.shape
    size = max(min(_MADE_UP_ROWS, _MADE_UP_CELLS // n_columns), 2 * n_rows)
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
    return made_up
