"""How often each rule fires on some rows, and how often it is right."""

from typing import Any

import numpy as np
import pandas as pd

from dfuzzy.base.explainer import Explainer
from dfuzzy.base.firing import fired_rules
from dfuzzy.blocks import Block, Pass, Peek, Plan, reuse
from dfuzzy.errors import InputError
from dfuzzy.metrics.scorers import NO_WEIGHT
from dfuzzy.tables.census import check_labels
from dfuzzy.tables.labels import as_numbers, class_codes
from dfuzzy.tables.schema import Schema


def plan_rule_statistics(explainer: Explainer) -> Plan[pd.DataFrame]:
    """One pass. A row counts towards a rule by its weight times the rule's firing strength."""
    rules, classes = explainer.rules, explainer.classes
    is_labelled = "y" in (yield from Peek()).fields
    sums = yield from Pass(_count_rules, explainer.schema, explainer.model, classes, len(rules))
    if sums is None:
        raise InputError(NO_WEIGHT)
    masses, totals = sums
    table = pd.DataFrame(index=pd.Index([rule.id for rule in rules], name="id"))
    table["if"] = [explainer.prose.premise(rule) for rule in rules]
    is_number = classes is None and is_labelled
    covered, total = (masses[:, 0], totals[0]) if is_number else (masses.sum(1), totals.sum())
    table["weight"], table["coverage"] = covered, covered / total
    with np.errstate(invalid="ignore", divide="ignore"):
        if is_number:
            table["mean_target"] = masses[:, 1] / covered
        elif is_labelled:
            favoured = favoured_classes(explainer, masses[:, :-1])
            table["class"] = classes[favoured]
            table["precision"] = masses[np.arange(len(rules)), favoured] / covered
            table["lift"] = table["precision"] / (totals[favoured] / total)
    return table.loc[[rule.id for rule in explainer.rule_set]]


def favoured_classes(explainer: Explainer, masses: np.ndarray) -> np.ndarray:
    """The class that each rule speaks for; where its THEN-part varies, the commonest it covers."""
    effects = [rule.effect for rule in explainer.rules]
    if explainer.scale == "code" or any(e is None or e.weights is not None for e in effects):
        return masses.argmax(axis=1)
    return np.array([effect.constant.argmax() for effect in effects if effect], np.intp)


def _count_rules(
    block: Block, schema: Schema, model: Any, classes: np.ndarray | None, n_rules: int
) -> tuple[np.ndarray, np.ndarray]:
    """Weights by rule and class, with a last class for unknown ones; or weight and target sum."""
    rows, rules, strengths, _ = fired_rules(model, reuse(Schema.read, schema, block.X))
    weight = block.weight
    masses, width, labels = strengths * weight[rows], 1, np.zeros(len(block), np.intp)
    if "y" in block.fields:
        check_labels(block, "numbers" if classes is None else "classes")
        if classes is None:
            y = as_numbers(block.y)
            sums = [np.bincount(rules, values, n_rules) for values in (masses, masses * y[rows])]
            return np.column_stack(sums), np.array([weight.sum()])
        width = len(classes) + 1
        labels = class_codes(block.y, classes) % width
    by_rule = np.bincount(rules * width + labels[rows], masses, n_rules * width)
    return by_rule.reshape(n_rules, width), np.bincount(labels, weight, width)
