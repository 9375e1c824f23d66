"""Training ID-TSK-FC: layers of rules on the sample, then the THEN-parts on all rows.

Each layer is a request of its own and the penalty comes last, so fits that differ in `n_layers`,
`max_rules`, `C` or `class_weight` share everything before the point where they part.
"""

from dataclasses import dataclass, replace
from itertools import chain, count, islice

import numpy as np

from dfuzzy.blocks import Call, Plan, check_fits_memory
from dfuzzy.tables.survey import Survey
from dfuzzy.tsk.imbalanced.committee import Rehearsal, rehearse
from dfuzzy.tsk.imbalanced.components import find_components
from dfuzzy.tsk.imbalanced.consequents import Outline, as_offsets, fit_consequents
from dfuzzy.tsk.imbalanced.drafts import Draft, Lesson, Style, blank_draft, class_shares, tuned
from dfuzzy.tsk.imbalanced.layer import add_layer
from dfuzzy.tsk.imbalanced.lessons import (
    Material,
    held_shares,
    leaning,
    squared_error,
    with_best_linear_ridge,
)
from dfuzzy.tsk.imbalanced.model import Clause, CorrectedLinear, Premises
from dfuzzy.tsk.imbalanced.pruning import pruned, without_flukes
from dfuzzy.tsk.imbalanced.rounding import rounded

MOST_AUTO_RULES = 100
COMMITTEE_ROWS = 2000
_TOTALS = (3, 7, 12, 18, 26, 36, 48, 63, 80)  # rules after each layer; later ones add 20
_SPARE_SHARE = 0.35  # a layer grows this many more rules than it may keep, and prunes
_HELD_BACK = 7  # one observation in so many
_PATIENCE = 2  # layers without a gain before the search ends; votes have no noise, and need one
_ROWS_PER_RULE = 5
_SHRINKING = 0.85
_RIDGE_BESIDE_RULES = 10.0  # a freer linear stage imitates thresholds, and hides them
_TRAINING_SAY = 0.2

_FROM_ROWS = Style(
    linear_ridge=1.0,
    ridge=0.05,
    pull=1.5,
    price=0.5,
    trust=(0.4, 0.65, 1, 0.5, 1),
    upkeep=2.0,
    luck=2.0,
    search_rows=12_000,
    epochs=50,
    most_steps=1000,
    rate=0.12,
    ramp_rate=0.04,
)
_FROM_VOTES = Style(
    linear_ridge=0.1,
    ridge=0.03,
    pull=0.02,
    price=0.005,
    trust=(0.6, 0.8, 1, 0.7, 1),
    upkeep=0.05,
    search_rows=1000,
    epochs=8,
    least_steps=100,
)
# The share of the error of guessing that a rule must remove.
_RULE_PRICE = 3e-4


@dataclass(frozen=True, eq=False)
class Course:
    """Rules are learnt from `lesson`, counted on `exam`, and get a last tuning on `whole`.

    `price` is the error that a rule must save. With a `rehearsal`, that stands in for the rows.
    """

    material: Material
    style: Style
    lesson: Lesson
    exam: Lesson
    whole: Lesson
    price: float
    rehearsal: Rehearsal | None = None
    voted_factors: np.ndarray | None = None

    def cost(self, draft: Draft) -> float:
        """The error and the price of the rules. Training rows steady a small exam's verdict."""
        error = squared_error(draft, self.exam)
        if self.rehearsal is None:
            scale = self.exam.weight.sum() / self.lesson.weight.sum()
            error += _TRAINING_SAY * (scale * squared_error(draft, self.lesson) - error)
        return error + self.price * len(draft)

    def outline(self, start: np.ndarray, premises: Premises, n_layers: int) -> Outline:
        style, components = self.style, self.material.components
        ridges = (style.linear_ridge, style.ridge)
        return Outline(components, premises, start, n_layers, ridges, self.rehearsal)


def train(
    survey: Survey,
    class_factors: np.ndarray | None,
    terms: tuple[Clause, ...],
    n_layers: int | None,
    max_rules: int | None,
    C: float | None,
) -> Plan[CorrectedLinear]:
    """Settings that are None are chosen from the data."""
    components = yield from Call(find_components, survey.schema, survey.sample)
    most = _most_rules(survey, n_layers, max_rules)
    _check_memory(
        len(survey.classes),
        len(components.spreads) + min(most, len(survey.sample)),
        len(survey.sample),
    )
    has_rules = most > 0 and n_layers != 0
    course = yield from Call(plan_course, Material(survey, components, terms), has_rules)
    draft, cost = yield from Call(_first_draft, course)
    best, least = draft, cost
    for total in islice(chain(_TOTALS, count(_TOTALS[-1] + 20, 20)), n_layers if most else 0):
        draft, cost = yield from Call(_next_draft, course, draft, min(total, most))
        if n_layers or cost < least:
            best, least = draft, cost
        patience = 1 if course.rehearsal else _PATIENCE
        if not n_layers and (total >= most or draft.n_layers - best.n_layers >= patience):
            break
    if not n_layers:
        best = yield from Call(_shrink, course, best, least)
    outline = yield from Call(_finish, course, best)
    if class_factors is None:
        class_factors = yield from Call(_choose_class_factors, course, best)
    model = yield from fit_consequents(survey, outline, class_factors, C)
    return replace(model.select(np.argsort(-model.importance, kind="stable")), ids=model.ids)


def _most_rules(survey: Survey, n_layers: int | None, max_rules: int | None) -> int:
    if max_rules is not None:
        return int(max_rules)
    supported = max(int(survey.sample.count.sum()) // _ROWS_PER_RULE, _TOTALS[1])
    return MOST_AUTO_RULES if n_layers else min(MOST_AUTO_RULES, supported)


def _check_memory(n_classes: int, n_features: int, n_rows: int) -> None:
    check_fits_memory(
        8 * (4 * n_classes * n_features**2 + 2 * (n_features + 3 * n_classes) * n_rows),
        f"Fitting {n_features:,} coefficients for each of {n_classes:,} classes",
        "Use a smaller max_rules, or fewer classes or columns.",
    )


def plan_course(material: Material, has_rules: bool) -> Course:
    """A small table is learnt from a committee's votes, and a large one from its own rows."""
    sample, weight = material.survey.sample, material.weight
    is_small = sample.complete and len(sample) <= COMMITTEE_ROWS
    if is_small and has_rules:
        rehearsal, votes, factors = rehearse(material, material.whole(weight))
        order = np.random.default_rng(material.survey.seed).permutation(len(votes.weight))
        lesson = votes.take(order, rehearsal.weight[order])
        lesson, made_up = lesson.reweighted(lesson.weight), np.arange(len(sample), len(order))
        exam = votes.take(made_up, rehearsal.weight[made_up])
        price = _RULE_PRICE * _error_of_guessing(exam)
        return Course(material, _FROM_VOTES, lesson, exam, lesson, price, rehearsal, factors)
    shares = held_shares(sample, _HELD_BACK)
    whole = material.whole(weight * (1 - shares[0]))
    folds = [material.fold(whole, share) for share in shares[: _HELD_BACK if is_small else 1]]
    lesson, exam, _ = folds[0]
    style = with_best_linear_ridge(_FROM_ROWS, folds, _RIDGE_BESIDE_RULES if has_rules else 0)
    price = _RULE_PRICE * _error_of_guessing(exam)
    return Course(material, style, lesson, exam, whole.reweighted(weight), price)


def _error_of_guessing(lesson: Lesson) -> float:
    shares = lesson.targets @ lesson.weight / max(lesson.weight.sum(), 1e-30)
    return float(lesson.weight.sum() * (shares @ (1 - shares))) * (2 if len(shares) == 1 else 1)


def _first_draft(course: Course) -> tuple[Draft, float]:
    draft = tuned(course.lesson, blank_draft(course.lesson), course.style, 0.5)
    return draft, course.cost(draft)


def _next_draft(course: Course, draft: Draft, total: int) -> tuple[Draft, float]:
    """One more layer, and its error with the price of its rules."""
    lesson, style, seed = course.lesson, course.style, course.material.survey.seed
    draft = add_layer(lesson, draft, style, total - len(draft) + round(_SPARE_SHARE * total), seed)
    draft = pruned(lesson, draft, style, total)
    return draft, course.cost(draft)


def _shrink(course: Course, draft: Draft, cost: float) -> Draft:
    """Take rules away while that pays: those that remain can often move to do their work."""
    while len(draft):
        fewer = pruned(course.lesson, draft, course.style, int(_SHRINKING * len(draft)))
        if (new_cost := course.cost(fewer)) > cost:
            break
        draft, cost = fewer, new_cost
    if course.rehearsal:  # votes have no noise
        return draft
    return without_flukes(course.lesson, course.exam, draft, course.style)


def _choose_class_factors(course: Course, draft: Draft) -> np.ndarray:
    """Data beyond the sample get no weights: their probabilities are worth keeping exact."""
    survey, exam = course.material.survey, course.exam
    if course.voted_factors is not None:
        return course.voted_factors
    if not (survey.sample.complete and draft.n_layers):
        return np.ones(len(survey.classes))
    return leaning(survey.sample, class_shares(draft.scores(exam)), exam.weight, 1.0)


def _finish(course: Course, draft: Draft) -> Outline:
    material, sample = course.material, course.material.survey.sample
    draft = tuned(course.whole, draft, course.style, 1.5)
    premises, kept = rounded(draft.conditions, course.whole.vocabulary, sample)
    linear, effects = np.split(draft.coefficients.astype(np.float64), [len(course.whole.inputs)])
    unsearched = np.zeros((len(material.components.spreads) - len(linear), linear.shape[1]))
    start = np.concatenate([linear, unsearched, effects[kept]])
    n_classes = len(material.survey.classes)
    drawn, meant = (np.bincount(sample.y, w, n_classes) for w in (material.weight, sample.weight))
    start[0] += as_offsets((meant + 1e-300) / (drawn + 1e-300))
    return course.outline(start, premises, draft.n_layers)
