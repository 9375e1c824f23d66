"""The published model as rules in original units."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dfuzzy.rules import WORDS, Condition, Gaussian, Graded, Input, Linear, Rule, RuleSet
from dfuzzy.rules.layered import LayeredRuleSet, LayerOutput, unused_name
from dfuzzy.tables.encoder import Encoder
from dfuzzy.tables.schema import Column, Schema
from dfuzzy.tsk.published.model import CENTRES, PublishedModel, StackedLayer


@dataclass(frozen=True, eq=False, repr=False)
class NearestLabelRuleSet(LayeredRuleSet):
    """Rules with one output, "code", and what turns it into a class as in `PublishedModel`."""

    classes: tuple[Any, ...] = ()
    label_codes: tuple[float, ...] = ()
    sharpness: float = 1.0


def describe_published(model: PublishedModel, schema: Schema, classes: tuple[Any, ...]) -> RuleSet:
    rules: list[Rule] = []
    derived: list[LayerOutput] = []
    taken = set(schema.names)
    for number, layer in enumerate(model.layers, 1):
        ids = tuple(f"R{len(rules) + k + 1}" for k in range(len(layer.consequents)))
        for k, (effect, coverage) in enumerate(zip(layer.consequents, layer.coverage, strict=True)):
            conditions = _conditions(model.encoder, schema, layer, k, derived)
            importance = float(abs(effect) * coverage)
            rules.append(
                Rule(
                    ids[k],
                    conditions,
                    Linear(np.array([effect])),
                    float(coverage),
                    importance,
                    f"layer {number}",
                )
            )
        derived.append(LayerOutput(unused_name(f"layer{number}", taken), ids))
    codes = ", ".join(f"{c} = {code:g}" for c, code in zip(classes, model.label_codes, strict=True))
    candidates = ", ".join(["linear", *(f"linear + {output.name}" for output in derived)])
    note = f"The class whose code ({codes}) is nearest to any of these wins: {candidates}."
    return NearestLabelRuleSet(
        tuple(rules),
        ("code",),
        "other",
        "identity",
        *_linear_stage(model, schema),
        (note,),
        derived=tuple(derived),
        classes=classes,
        label_codes=tuple(model.label_codes.tolist()),
        sharpness=model.sharpness,
    )


def _conditions(
    encoder: Encoder, schema: Schema, layer: StackedLayer, k: int, earlier: list[LayerOutput]
) -> tuple[Condition, ...]:
    centres, sigmas = layer.antecedents.centres[k], np.sqrt(layer.antecedents.variances[k])
    conditions = [
        _on_column(encoder, j, column, Gaussian(float(centres[j]), float(sigmas[j])))
        for j, column in enumerate(schema.columns)
        if encoder.high[j] > encoder.low[j]
    ]
    if layer.previous_range is not None:
        on_unit = Gaussian(float(centres[-1]), float(sigmas[-1]))
        term = _stretched(on_unit, *layer.previous_range)
        conditions.insert(0, Condition(earlier[-1].name, term, _word(on_unit)))
    return tuple(conditions)


def _word(on_unit: Gaussian) -> str:
    return WORDS[int(np.searchsorted(CENTRES, on_unit.center))]


def _stretched(on_unit: Gaussian, low: float, high: float) -> Gaussian:
    return Gaussian(low + (high - low) * on_unit.center, (high - low) * on_unit.sigma, (low, high))


def _on_unit_scale(encoder: Encoder, j: int, codes: np.ndarray) -> np.ndarray:
    return (np.clip(codes, encoder.low[j], encoder.high[j]) - encoder.low[j]) / encoder.scale[j]


def _on_column(encoder: Encoder, j: int, column: Column, on_unit: Gaussian) -> Condition:
    if_missing = float(on_unit.membership(_on_unit_scale(encoder, j, encoder.fill[j : j + 1]))[0])
    if column.categories is None:
        term = _stretched(on_unit, column.low, column.high)
        return Condition(column.name, term, _word(on_unit), if_missing)
    grades = on_unit.membership(_on_unit_scale(encoder, j, np.arange(len(column.categories))))
    graded = Graded(column.categories, tuple(grades.tolist()), float(grades[-1]))
    return Condition(column.name, graded, column.categories[grades.argmax()], if_missing)


def _linear_stage(model: PublishedModel, schema: Schema) -> tuple[tuple[Input, ...], Linear]:
    """A category's step on the unit scale becomes a weight on its indicator."""
    encoder, constant = model.encoder, 0.0
    found: list[tuple[Input, float]] = []
    for j in np.flatnonzero(model.weights):
        column, slope = schema.columns[j], model.weights[j] / encoder.scale[j]
        fill, low, high = (float(a[j]) for a in (encoder.fill, encoder.low, encoder.high))
        if column.categories is None:
            found.append(
                (Input(column.name, "number", None, fill, low, high, fill, high - low), slope)
            )
            constant -= slope * low
            continue
        constant += slope * high  # unseen categories read as the rarest
        for code, category in enumerate(column.categories[:-1]):
            found.append((Input(column.name, "category", category), slope * (code - high)))
        found.append((Input(column.name, "missing"), slope * (min(fill, high) - high)))
    weights = np.array([weight for _, weight in found]).reshape(-1, 1)
    return tuple(item for item, _ in found), Linear(np.array([constant]), weights)
