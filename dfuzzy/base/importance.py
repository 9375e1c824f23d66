"""How much each column moves a model's scores, judged from its rules alone."""

from collections import defaultdict

import numpy as np

from dfuzzy.base.explainer import Explainer
from dfuzzy.rules import Gaussian, Graded, Rule
from dfuzzy.tables.schema import Schema


def column_importances(explainer: Explainer) -> np.ndarray:
    """The spread of each weight's part of the score, plus a share of each rule's that reads it."""
    rules, sizes = explainer.rules, defaultdict[str, float](float)
    coverage = np.clip([rule.coverage for rule in rules], 0, 1)
    if explainer.weights is not None:
        blend = coverage if len(explainer.weights) > 1 else np.ones(1)
        slopes = blend @ _size(explainer.weights)
        for item, slope in zip(explainer.rule_set.inputs, slopes, strict=True):
            is_flag = item.kind != "number" and 0 < item.mean < 1
            spread = np.sqrt(item.mean * (1 - item.mean)) if is_flag else item.spread
            sizes[item.column] += slope * spread
    strengths = np.sqrt(coverage * (1 - coverage)) * _size(explainer.effects)
    derived = getattr(explainer.rule_set, "derived", ())
    sources = {item.name: item.input.column for item in derived if hasattr(item, "input")}
    sharpness = _sharpness(rules)
    for rule, strength in zip(rules, strengths, strict=True):
        shares = np.array([sharpness.get(c.column, 1.0) for c in rule.conditions]) + 1e-300
        for condition, share in zip(rule.conditions, shares / (shares.sum() or 1), strict=True):
            sizes[sources.get(condition.column, condition.column)] += strength * share
    return by_source(explainer.schema, np.array([sizes[name] for name in explainer.schema.names]))


def by_source(schema: Schema, sizes: np.ndarray) -> np.ndarray:
    """Shares that add up to 1, or zeros, for the columns that the user gave."""
    position = {name: j for j, name in enumerate(schema.sources)}
    totals = np.bincount([position[column.source] for column in schema.columns], sizes)
    return totals / (totals.sum() or 1)


def _size(effects: np.ndarray) -> np.ndarray:
    """Along the outputs' axis: of class scores, only differences matter."""
    return np.abs(effects[:, 0]) if effects.shape[1] == 1 else np.ptp(effects, axis=1)


def _sharpness(rules: tuple[Rule, ...]) -> dict[str, float]:
    """Where every rule reads every column: how far a column's terms differ between the rules.

    This is the mean loss of log-grade that one rule's typical cell suffers in another rule.
    """
    terms = defaultdict(list)
    for rule in rules:
        for condition in rule.conditions:
            terms[condition.column].append(condition)
    sharpness = {}
    for column, conditions in terms.items():
        if bells := [c.term for c in conditions if isinstance(c.term, Gaussian)]:
            centres, sigmas = np.array([(term.center, term.sigma) for term in bells]).T
            sharpness[column] = float(centres.var() * np.mean(sigmas**-2.0))
        elif graded := [(c.term, c.if_missing) for c in conditions if isinstance(c.term, Graded)]:
            grades = np.array([(*term.grades, term.other, gap) for term, gap in graded])
            logs = np.log(np.maximum(grades, 1e-300))
            sharpness[column] = float(np.mean(logs.max(axis=1)[:, None] - logs[:, logs.argmax(1)]))
    return sharpness
