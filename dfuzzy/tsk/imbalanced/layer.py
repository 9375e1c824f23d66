"""One layer: propose many rules, keep those that add most to the model, and tune everything."""

from dataclasses import replace

import numpy as np

from dfuzzy.kernels.rule_search import EMPTY, OWN_TABLE, grow_rules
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
from dfuzzy.tsk.imbalanced.vocabulary import RAMP

_ALWAYS_KEPT_ERROR = 0.03
_FEW_ROWS = 600
_LONGEST_STEP = 3.0  # in log-odds
_SAME_RULE = 0.98  # the cosine above which two rules' firing strengths say the same


def add_layer(lesson: Lesson, draft: Draft, style: Style, n_rules: int, seed: int) -> Draft:
    """Add up to `n_rules` rules. If none is worth its price, the draft keeps its length."""
    rng = np.random.default_rng([seed, draft.n_layers])
    hard, scores = _hard_rows(lesson, draft.scores(lesson), style.search_rows, rng)
    shares = class_shares(scores)
    proposed = _propose(hard, shares, draft.conditions, style, style.starts * (n_rules + 1), rng)
    grown = _admit(hard, scores, draft, proposed, style, n_rules)
    return tuned(lesson, replace(grown, n_layers=draft.n_layers + 1), style)


def _hard_rows(
    lesson: Lesson, scores: np.ndarray, most: int, rng: np.random.Generator
) -> tuple[Lesson, np.ndarray]:
    """Rows drawn by the size of their gradient, and reweighted so that sums stay unbiased."""
    if len(lesson.weight) <= _FEW_ROWS:
        return lesson, scores
    shares = class_shares(scores)
    errors = np.maximum(np.abs(shares - lesson.targets), shares * (1 - shares)).max(axis=0)
    need = lesson.weight * (errors / _ALWAYS_KEPT_ERROR + 0.01)
    for _ in range(4):
        need *= min(most / np.minimum(need, 1).sum(), 1)
    rows = np.flatnonzero(rng.random(len(need)) < need)
    if not len(rows):
        return lesson, scores
    return lesson.take(rows, lesson.weight[rows] / np.minimum(need[rows], 1)), scores[:, rows]


def _propose(
    lesson: Lesson,
    shares: np.ndarray,
    known: Conditions,
    style: Style,
    n_starts: int,
    rng: np.random.Generator,
) -> Conditions:
    """Grow rules from starts of three sorts: nothing, part of a rule, or a term on a hard row."""
    vocabulary, residuals = lesson.vocabulary, lesson.weight * (shares - lesson.targets)
    blame = np.cumsum(np.abs(residuals).sum(axis=0), dtype=np.float64)
    seeds = np.searchsorted(blame, rng.random(n_starts) * blame[-1])
    starts = _starts(lesson, known, seeds, style.length, rng)
    columns, tables = starts.columns, vocabulary.tables(*starts)
    picks = np.full(columns.shape, OWN_TABLE)
    n_searched = min(max(round(style.column_share * len(vocabulary)), 6), len(vocabulary), 64)
    searched = rng.random((n_starts, len(vocabulary))).argsort()[:, :n_searched]
    grow_rules(
        columns,
        tables,
        picks,
        np.full(n_starts, style.length),
        np.sort(searched).astype(np.uint32),
        *_contrasts(residuals, shares, lesson.weight, seeds, rng),
        lesson.bins,
        vocabulary.n_bins,
        vocabulary.n_terms,
        vocabulary.grades,
        np.array(style.trust, np.float32)[vocabulary.kinds],
        style.ridge,
        style.price,
        style.luck,
    )
    is_ramped = vocabulary.is_ramped[columns]
    tables[is_ramped, : 2 * RAMP] = vocabulary.shapes[columns[is_ramped], picks[is_ramped]]
    return Conditions(columns, tables).select((columns != EMPTY).any(axis=1))


def _starts(
    lesson: Lesson, known: Conditions, seeds: np.ndarray, length: int, rng: np.random.Generator
) -> Conditions:
    vocabulary, n_starts = lesson.vocabulary, len(seeds)
    columns = np.full((n_starts, MOST_CONDITIONS), EMPTY)
    shapes = np.zeros((n_starts, MOST_CONDITIONS, vocabulary.width), np.float32)
    fresh = np.arange(1, n_starts, 3 if len(known.columns) else 1)
    chosen = rng.integers(len(vocabulary), size=len(fresh))
    seed_bins = lesson.bins[seeds[fresh], chosen]
    is_ramped, is_set = vocabulary.is_ramped[chosen], vocabulary.n_terms[chosen] == 0
    fits = vocabulary.grades[chosen, np.where(is_set, 0, seed_bins)]
    picks = (fits * rng.random(fits.shape)).argmax(axis=1)
    shapes[fresh[is_ramped], 0, : 2 * RAMP] = vocabulary.shapes[chosen, picks][is_ramped]
    shapes[fresh[~is_ramped], 0, seed_bins[~is_ramped]] = 1
    columns[fresh, 0] = chosen
    if len(known.columns):
        heirs = np.arange(2, n_starts, 3)
        rules = rng.integers(len(known.columns), size=(len(heirs), 1))
        slots = rng.random((len(heirs), MOST_CONDITIONS)) + (known.columns[rules[:, 0]] == EMPTY)
        slots = slots.argsort()
        is_kept = np.arange(MOST_CONDITIONS) < rng.integers(1, max(length, 2), size=rules.shape)
        columns[heirs] = np.where(is_kept, known.columns[rules, slots], EMPTY)
        shapes[heirs] = known.shapes[rules, slots]
    return Conditions(columns, shapes)


def _contrasts(
    residuals: np.ndarray,
    shares: np.ndarray,
    weight: np.ndarray,
    seeds: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Each start's gradient and Hessian: for its seed row's class, its rival, or both."""
    if len(shares) == 1:
        own = np.zeros(len(seeds), np.intp)
        return residuals[own], _floored(weight * shares * (1 - shares), residuals)[own]
    own, rival = residuals[:, seeds].argmin(axis=0), residuals[:, seeds].argmax(axis=0)
    up, down = np.array([(1, 0), (0.7, 0.7), (0, 1)], np.float32)[
        rng.choice(3, len(seeds), p=(0.5, 0.3, 0.2))
    ].T[..., None]
    first, second = up * shares[own], down * shares[rival]
    gradients = up * residuals[own] - down * residuals[rival]
    hessians = weight * (up * first + down * second - (first - second) ** 2)
    return gradients, _floored(hessians, gradients)


def _floored(hessians: np.ndarray, gradients: np.ndarray) -> np.ndarray:
    """A confident mistake has next to no curvature, and would promise a boundless gain."""
    return np.maximum(hessians, np.abs(gradients) / _LONGEST_STEP)


def _admit(
    lesson: Lesson,
    scores: np.ndarray,
    draft: Draft,
    proposed: Conditions,
    style: Style,
    n_rules: int,
) -> Draft:
    """Choose by the fall in loss with all coefficients refitted, and take that Newton step."""
    n_old, n_outputs = draft.coefficients.shape
    features = np.concatenate([draft.features(lesson), proposed.firing(lesson)])
    shares = class_shares(scores)
    ridges = np.append(draft.ridges(style), np.full(len(proposed.columns), style.ridge))
    coefficients = np.zeros((len(features), n_outputs))
    coefficients[:n_old] = draft.coefficients
    residuals = lesson.weight * (shares - lesson.targets)
    gradient = (features @ residuals.T + ridges[:, None] * coefficients).T
    grams = class_grams(features, _floored(lesson.weight * shares * (1 - shares), residuals))
    hessians = grams + np.diag(ridges + 1e-5 * np.einsum("mpp->p", grams))
    prices = style.price * (proposed.columns != EMPTY).sum(axis=1)
    overlap = grams.sum(axis=0)[len(lesson.inputs) :, len(lesson.inputs) :]
    chosen = _forward_selection(hessians, gradient, overlap, prices, n_rules)
    kept = np.append(np.arange(n_old), n_old + chosen)
    step = np.linalg.solve(hessians[:, kept[:, None], kept], gradient[:, kept, None])[..., 0]
    coefficients, change = coefficients[kept], step.astype(np.float32) @ features[kept]

    def loss(length: float) -> float:
        penalty = ridges[kept] @ ((coefficients - length * step.T) ** 2).sum(axis=1) / 2
        return lesson.weight @ log_losses(scores - length * change, lesson.targets) + penalty

    coefficients -= min((0.0, 0.1, 0.4, 0.9), key=loss) * step.T
    conditions = draft.conditions.joined(proposed.select(chosen))
    return Draft(conditions, coefficients.astype(np.float32), draft.n_layers)


def class_grams(features: np.ndarray, curvatures: np.ndarray) -> np.ndarray:
    """The diagonal blocks of the Hessian, one for each output, without its flattest rows."""
    grams = np.empty((len(curvatures), len(features), len(features)))
    for gram, curvature in zip(grams, curvatures, strict=True):
        rows = np.flatnonzero(curvature > 1e-3 * curvature.mean())
        if 2 * len(rows) < len(curvature):
            scaled = features.take(rows, axis=1) * np.sqrt(curvature[rows])
        else:
            scaled = features * np.sqrt(curvature)
        gram[:] = scaled @ scaled.T
    return grams


def _forward_selection(
    hessians: np.ndarray, gradient: np.ndarray, overlap: np.ndarray, prices: np.ndarray, most: int
) -> np.ndarray:
    """The last `len(prices)` features are candidates. `overlap` is the Gram matrix of all rules."""
    n_old, n_known = hessians.shape[1] - len(prices), len(overlap) - len(prices)
    cross = hessians[:, :n_old, n_old:]
    projected = np.linalg.solve(hessians[:, :n_old, :n_old], cross).transpose(0, 2, 1)
    curvature = hessians[:, n_old:, n_old:] - projected @ cross
    slope = gradient[:, n_old:] - (projected @ gradient[:, :n_old, None])[..., 0]
    lengths = np.sqrt(np.diag(overlap))
    is_same = overlap[n_known:] >= _SAME_RULE * np.outer(lengths[n_known:], lengths)
    is_open = ~is_same[:, :n_known].any(axis=1)
    chosen: list[int] = []
    while len(chosen) < most and is_open.any():
        pivots = np.maximum(np.einsum("mqq->mq", curvature), 1e-6)
        gains = np.where(is_open, (slope**2 / pivots).sum(axis=0) - prices, 0)
        best = int(gains.argmax())
        if gains[best] <= 0:
            break
        chosen.append(best)
        is_open &= ~is_same[:, n_known + best]
        factors = curvature[:, best] / pivots[:, best, None]
        slope = slope - factors * slope[:, best, None]
        curvature = curvature - factors[:, :, None] * curvature[:, None, best]
    return np.array(chosen, np.intp)
