"""The tables of a report: rules, weights, columns, classes and centres."""

from typing import Any

import numpy as np
import pandas as pd

from dfuzzy.base.explainer import Explainer
from dfuzzy.report.effects import rule_effects, weight_effects
from dfuzzy.report.group_plots import input_names, input_words, parting_inputs
from dfuzzy.rules import Rule
from dfuzzy.rules.prose import Prose, shown_conditions
from dfuzzy.rules.words import format_number, listing, percent, plain
from dfuzzy.tables.schema import Column

MOST_LINES = 500
_MOST_CHARACTERS = 700_000  # of one table's text, which keeps the page small whatever the names
_CONDITIONS_FOLDED = 16
_WEIGHTS_SHOWN = 40
_CLUSTERS_SHOWN = 30

Lines = list[dict[str, Any]]


def rule_lines(model: Any, explainer: Explainer, statistics: pd.DataFrame | None) -> Lines:
    effects = list(rule_effects(model, explainer).items())[:MOST_LINES]
    reach = max((abs(effect.size) for _, effect in effects), default=0) or 1
    lines = []
    for rule, effect in effects:
        line = {
            "id": plain(rule.id),
            "number": explainer.rules.index(rule),
            **_premise(rule, explainer.prose),
        }
        line |= {"then": effect.words, "size": effect.size, "bar": abs(effect.size) / reach}
        line |= {"remark": _remark(rule, explainer), "coverage": rule.coverage}
        if statistics is not None:
            line |= statistics.loc[rule.id].drop("if").to_dict()
        lines.append(line)
    return _within_size(lines)


def _premise(rule: Rule, prose: Prose) -> dict[str, Any]:
    n_shown = len(shown_conditions(rule))
    worded = [
        (prose.condition(c), prose.soft_edges(c))
        for c in rule.conditions[: n_shown + _CONDITIONS_FOLDED]
    ]
    n_more = len(rule.conditions) - n_shown
    return {"conditions": worded[:n_shown], "folded": worded[n_shown:], "n_more": n_more}


def _remark(rule: Rule, explainer: Explainer) -> str:
    if rule.effect is None:
        return "in training; the leaf's own model judges each row"
    if rule.effect.weights is None:
        return plain(rule.note)
    main = weight_effects(explainer, rule.effect.weights.T, 2)
    return "; ".join(f"{when}: {effect.words}" for when, effect in main)


def weight_lines(explainer: Explainer) -> Lines:
    linear = explainer.rule_set.linear
    if linear is None or linear.weights is None:
        return []
    found = weight_effects(explainer, linear.weights.T, _WEIGHTS_SHOWN)
    return [{"when": when, "then": effect.words} for when, effect in found]


def column_lines(model: Any, importances: np.ndarray | None) -> Lines:
    prose, columns, lines = Prose(model.schema_), model.schema_.columns, []
    order = range(len(columns)) if importances is None else np.argsort(-importances, kind="stable")
    for j in order[:MOST_LINES]:
        column = columns[j]
        lines.append(
            {
                "name": prose.name(column.name),
                "range": _values(column),
                "missing": column.n_missing / model.training_.n_rows,
                "importance": None if importances is None else importances[j],
            }
        )
    return _within_size(lines)


def _values(column: Column) -> str:
    if column.categories is not None:
        return listing(column.categories, "or") or "not used"
    low, high = column.low, column.high
    return " to ".join(format_number(x, (high - low) / 100) for x in (low, high))


def class_words(model: Any) -> str:
    training = model.training_
    shares = training.class_rows / training.class_rows.sum()
    order = np.argsort(-shares)
    words = [f"{plain(training.classes[c])} ({percent(shares[c])})" for c in order[:30]]
    return ", ".join(words) + f" and {len(order) - len(words)} more" * (len(order) > len(words))


def centre_lines(model: Any) -> list[list[str]]:
    """A line of headings, then one for each input."""
    names, centres = input_names(model), model.cluster_centers_[:_CLUSTERS_SHOWN]
    lines = [
        [names[e], *(input_words(model, e, value) for value in centres[:, e])]
        for e in parting_inputs(model)[:MOST_LINES]
    ]
    return [["Column", *(f"Cluster {k}" for k in range(len(centres)))], *lines]


def _within_size(lines: Lines) -> Lines:
    sizes = np.cumsum([len(str(line).encode()) for line in lines])
    return lines[: max(int(np.searchsorted(sizes, _MOST_CHARACTERS)), 1)]
