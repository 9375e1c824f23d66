"""Training ID-TSK-FC: layers of rules on the sample, then the THEN-parts on all rows."""

from dataclasses import replace

import numpy as np

from dfuzzy.blocks import Call, Plan
from dfuzzy.tables.survey import Survey
from dfuzzy.tsk.imbalanced.components import find_components
from dfuzzy.tsk.imbalanced.consequents import Outline, fit_consequents
from dfuzzy.tsk.imbalanced.drafts import Style, blank_draft, log_losses, make_lesson, one_hot, tuned
from dfuzzy.tsk.imbalanced.layer import add_layer
from dfuzzy.tsk.imbalanced.model import Clause, CorrectedLinear
from dfuzzy.tsk.imbalanced.rounding import rounded
from dfuzzy.tsk.imbalanced.vocabulary import build_vocabulary

_LAYER_SIZES = (2, 2, 3, 4, 5, 6, 8, 10, 12, 14, 14)


def train(
    survey: Survey,
    class_factors: np.ndarray,
    terms: tuple[Clause, ...],
    n_layers: int | None,
    max_rules: int | None,
    C: float | None,
) -> Plan[CorrectedLinear]:
    """Settings that are None are chosen from the data."""
    outline = yield from Call(_outline, survey, terms, n_layers, max_rules)
    model = yield from fit_consequents(survey, replace(outline, C=C or outline.C), class_factors)
    return replace(model.select(np.argsort(-model.importance, kind="stable")), ids=model.ids)


def _outline(
    survey: Survey, terms: tuple[Clause, ...], n_layers: int | None, max_rules: int | None
) -> Outline:
    sample, schema = survey.sample, survey.schema
    weight = sample.weight * (sample.count.sum() / sample.weight.sum())
    vocabulary = build_vocabulary(schema, sample.codes, weight, np.arange(len(schema)), terms)
    components = find_components(schema, sample)
    whole = make_lesson(
        vocabulary, components, sample.codes, one_hot(sample.y, len(survey.classes))
    )
    style = Style(3.0, 0.5, 1.0, 1.0, (0.8, 0.9, 1, 0.8, 1))
    if len(sample) > 3000:
        style = Style(1.0, 0.05, 0.1, 1.0, (0.9, 1, 1, 0.9, 1))
    held = np.arange(len(sample)) % 5 == 4
    lesson = whole.reweighted(weight * ~held)
    drafts = [tuned(lesson, blank_draft(lesson), style, 2)]
    for size in _LAYER_SIZES[:n_layers]:
        size = size if max_rules is None else min(size, max_rules - len(drafts[-1]))
        drafts.append(add_layer(lesson, drafts[-1], style, size, survey.seed))
    losses = [(weight * held) @ log_losses(d.scores(whole), whole.targets) for d in drafts]
    draft = drafts[int(np.argmin(losses)) if n_layers is None else -1]
    draft = tuned(whole.reweighted(weight), draft, style)
    premises = rounded(draft.conditions, vocabulary, sample)
    start = np.zeros((len(components.spreads) + len(premises), len(whole.targets)))
    return Outline(components, premises, start, draft.n_layers, style.linear_ridge, 1 / style.ridge)
