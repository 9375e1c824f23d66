"""Removing the rules and conditions that a tuned draft can do without."""

from dataclasses import replace

import numpy as np

from dfuzzy.kernels.rule_search import EMPTY
from dfuzzy.tsk.imbalanced.drafts import (
    MOST_CONDITIONS,
    Conditions,
    Draft,
    Lesson,
    Style,
    class_shares,
    log_losses,
    tuned,
)
from dfuzzy.tsk.imbalanced.layer import class_grams
from dfuzzy.tsk.imbalanced.lessons import squared_errors
from dfuzzy.tsk.imbalanced.vocabulary import RAMP

_FAINT = 0.01
_FLUKE_ROUNDS = 3
_CLEARLY = 1.5  # standard errors
_MOST_RISE = 0.04  # a small exam is never sure, and must not pass any loss for that
_FLUKE_PRICE_SHARES = (1.0, 0.5, 0.25)
_TRIES_PER_COLUMN = 5  # about as many of a column's conditions are independent of each other


def pruned(lesson: Lesson, draft: Draft, style: Style, n_rules: int) -> Draft:
    """At most `n_rules` rules, without idle conditions, tuned again."""
    few = _first_rows(lesson, 2 * style.search_rows)
    draft = shortened(few, _best_rules(few, draft, style, n_rules), style.upkeep)
    return tuned(lesson, draft, style)


def without_flukes(lesson: Lesson, exam: Lesson, draft: Draft, style: Style) -> Draft:
    """Drop the rules and conditions that save no more loss than a search finds in noise.

    The best of N idle conditions saves about log N. But many weak rules can be right together,
    so the price falls for as long as the exam's error clearly rises.
    """
    before = squared_errors(draft, exam)
    for share in _FLUKE_PRICE_SHARES:
        price = share * float(np.log(_TRIES_PER_COLUMN * len(lesson.vocabulary)))
        fewer = _worth_the_price(lesson, draft, style, price)
        change = squared_errors(fewer, exam) - before
        doubt = _CLEARLY * np.sqrt(exam.weight @ change**2)
        if exam.weight @ change <= min(doubt, _MOST_RISE * exam.weight @ before):
            return fewer
    return draft


def _worth_the_price(lesson: Lesson, draft: Draft, style: Style, price: float) -> Draft:
    """A rule pays for each of its factors, and once more for its effect."""
    for _ in range(_FLUKE_ROUNDS):
        size = _n_factors(lesson, draft).sum()
        draft = shortened(lesson, draft, price)
        draft = _best_rules(lesson, draft, style, len(draft), price)
        if _n_factors(lesson, draft).sum() == size:
            break
        draft = tuned(lesson, draft, style, 0.5)
    return draft


def _n_factors(lesson: Lesson, draft: Draft) -> np.ndarray:
    """Each rule's conditions, with a band counted as two."""
    columns, shapes = draft.conditions
    is_band = lesson.vocabulary.is_ramped[columns] & (shapes[..., [1, RAMP + 1]] > 0).all(axis=2)
    return ((columns != EMPTY) * (1 + is_band)).sum(axis=1)


def _first_rows(lesson: Lesson, most: int) -> Lesson:
    """The rows are shuffled, so these stand for all."""
    if len(lesson.weight) <= most:
        return lesson
    return lesson.take(np.arange(most), lesson.weight[:most] * (len(lesson.weight) / most))


def _best_rules(
    lesson: Lesson, draft: Draft, style: Style, n_rules: int, price: float = 0.0
) -> Draft:
    """Keep the rules that the others could least make up for, and that are worth their price.

    A rule's worth is the loss of leaving it out, times the share of it that no other feature
    explains. The Hessian alone would overlook a rule that makes its rows certain.
    """
    if len(draft) <= (0 if price else n_rules):
        return draft
    features, coefficients = draft.features(lesson), draft.coefficients.astype(np.float64)
    scores, n_inputs = draft.coefficients.T @ features, len(lesson.inputs)
    shares, before = class_shares(scores), log_losses(scores, lesson.targets)
    costs = np.zeros(len(features))
    for p in range(n_inputs, len(features)):
        fired = np.flatnonzero(features[p] > _FAINT)
        rest = scores[:, fired] - draft.coefficients[p, :, None] * features[p, fired]
        costs[p] = lesson.weight[fired] @ (
            log_losses(rest, lesson.targets[:, fired]) - before[fired]
        )
    hessians = class_grams(features, lesson.weight * (shares * (1 - shares) + 1e-3))
    hessians += np.diag(draft.ridges(style) + 1e-5 * np.einsum("mpp->p", hessians))
    alone = (coefficients.T**2 * np.einsum("mpp->mp", hessians)).sum(axis=0)
    scale, inverses = costs / np.maximum(alone, 1e-12), np.linalg.inv(hessians)
    kept = np.ones(len(features), bool)
    prices = price * (1 + _n_factors(lesson, draft))
    for n_left in range(len(draft), 0, -1):
        pivots = np.maximum(np.einsum("mpp->mp", inverses), 1e-12)
        worth = np.where(kept, scale * (coefficients.T**2 / pivots).sum(axis=0), np.inf)
        profit = worth[n_inputs:] - prices
        if n_left <= n_rules and (not price or profit.min() > 0):
            break
        worst = n_inputs + int(profit.argmin())
        factors = inverses[:, worst] / pivots[:, worst, None]
        coefficients = coefficients - factors.T * coefficients[worst]
        inverses = inverses - factors[:, :, None] * inverses[:, None, worst]
        kept[worst] = False
    conditions = draft.conditions.select(kept[n_inputs:])
    return Draft(conditions, coefficients[kept].astype(np.float32), draft.n_layers)


def shortened(lesson: Lesson, draft: Draft, upkeep: float) -> Draft:
    """Drop each condition, or side of a band, that saves less loss than `upkeep`.

    The rule must still fire on much the same rows, or it would become another rule.
    """
    columns, shapes = (array.copy() for array in draft.conditions)
    coefficients, scores = draft.coefficients.copy(), draft.scores(lesson)
    for k, effect in enumerate(coefficients[len(lesson.inputs) :]):
        places, parts = _parts(columns[k], shapes[k], lesson)
        grades, kept = parts.firing(lesson), list(range(len(places)))
        firing = grades.prod(axis=0)
        for part in np.argsort(-(grades @ lesson.weight)).tolist()[: len(places) - 1]:
            others = [other for other in kept if other != part]
            wider = grades[others].prod(axis=0)
            scale = (lesson.weight * wider) @ firing / max((lesson.weight * wider) @ wider, 1e-30)
            change = scale * wider - firing
            rows = np.flatnonzero(np.abs(change) > _FAINT / 4)
            before, targets = scores.take(rows, axis=1), lesson.targets.take(rows, axis=1)
            after = before + effect[:, None] * change[rows]
            cost = lesson.weight[rows] @ (log_losses(after, targets) - log_losses(before, targets))
            is_alike = lesson.weight @ change**2 < 0.5 * (lesson.weight @ firing**2)
            if cost < upkeep and is_alike:
                scores[:, rows], kept, firing = after, others, wider
                effect *= scale
                slot, side = places[part]
                shapes[k, slot, side * RAMP + 1] = 0
                if all(places[other][0] != slot for other in kept):
                    columns[k, slot] = EMPTY
    return replace(draft, conditions=Conditions(columns, shapes), coefficients=coefficients)


def _parts(
    columns: np.ndarray, shapes: np.ndarray, lesson: Lesson
) -> tuple[list[tuple[int, int]], Conditions]:
    """The (slot, side) of each of a rule's factors, and each as a rule of its own."""
    is_ramped = lesson.vocabulary.is_ramped[columns]
    places = [
        (slot, side)
        for slot in np.flatnonzero(columns != EMPTY).tolist()
        for side in (0, 1)
        if (shapes[slot, side * RAMP + 1] > 0 if is_ramped[slot] else side == 0)
    ]
    lone_columns = np.full((len(places), MOST_CONDITIONS), EMPTY)
    lone_shapes = np.zeros((len(places), *shapes.shape), np.float32)
    for part, (slot, side) in enumerate(places):
        lone_columns[part, 0], lone_shapes[part, 0] = columns[slot], shapes[slot]
        if is_ramped[slot]:
            lone_shapes[part, 0, (1 - side) * RAMP + 1] = 0
    return places, Conditions(lone_columns, lone_shapes)
