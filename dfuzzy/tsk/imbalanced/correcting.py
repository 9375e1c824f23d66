"""Dropping rules from a fitted model, and refitting what remains."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from dfuzzy.blocks import Call, Plan
from dfuzzy.errors import InputError, suggest
from dfuzzy.tables.schema import Schema
from dfuzzy.tables.survey import Survey
from dfuzzy.tables.table import Table
from dfuzzy.tsk.imbalanced.components import rotate
from dfuzzy.tsk.imbalanced.consequents import as_offsets, fit_consequents
from dfuzzy.tsk.imbalanced.lessons import Material
from dfuzzy.tsk.imbalanced.model import Clause, CorrectedLinear
from dfuzzy.tsk.imbalanced.training import plan_course

_UNLISTED = "\0"  # stands for the categories that a survey does not list


def without(model: CorrectedLinear, ids: Iterable[str]) -> CorrectedLinear:
    dropped = [ids] if isinstance(ids, str) else list(ids)
    for name in dropped:
        if name not in model.ids:
            known = ", ".join(model.ids) or "none"
            raise InputError(
                f"There is no rule {name!r}.{suggest(str(name), model.ids)} The ids are: {known}."
            )
    return model.select(np.flatnonzero([name not in dropped for name in model.ids]))


def in_terms_of(survey: Survey, schema: Schema, classes: np.ndarray) -> Survey:
    """A survey of new rows, recoded for a fitted model's columns and classes."""
    if survey.classes.tolist() != classes.tolist():
        raise InputError(
            f"The data have the classes {survey.classes.tolist()}, but the model has "
            f"{classes.tolist()}. Refit on rows with the same classes, such as its training rows."
        )
    found, sample = survey.schema, survey.sample
    levels = {
        j: np.array([*column.categories, _UNLISTED], dtype=object)
        for j, column in enumerate(found.columns)
        if column.categories is not None
    }
    codes = schema.code(Table(sample.codes, found.names if found.named else None, levels))
    return replace(survey, schema=schema, sample=replace(sample, codes=codes))


def refit(
    model: CorrectedLinear,
    survey: Survey,
    class_factors: np.ndarray | None,
    terms: tuple[Clause, ...],
    C: float | None,
) -> Plan[CorrectedLinear]:
    """New weights and effects for the same inputs and IF-parts, fitted as `train` fits them."""
    components = yield from Call(rotate, model.encoder, survey.sample)
    course = yield from Call(plan_course, Material(survey, components, terms), model.n_rules > 0)
    start = np.vstack([model.intercept, components.basis.T @ model.weights, model.effects])
    start = start[:, 1:] - start[:, :1] if start.shape[1] == 2 else start
    factors = model.class_factors if class_factors is None else class_factors
    start[0] -= as_offsets(model.class_factors)
    outline = course.outline(start, model.premises, model.n_layers)
    return replace((yield from fit_consequents(survey, outline, factors, C)), ids=model.ids)
