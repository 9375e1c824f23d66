"""What rules and weights do to the score, as one signed number and in words."""

import math
from typing import Any, NamedTuple

import numpy as np

from dfuzzy.base.explainer import Explainer
from dfuzzy.rules import Rule
from dfuzzy.rules.words import class_name, format_number, listing, percent, plain


class Effect(NamedTuple):
    """Of two classes, a negative `size` speaks for the first. The main clause is first."""

    size: float
    clauses: list[str]

    @property
    def words(self) -> str:
        return listing(self.clauses, "and")


def rule_effects(model: Any, explainer: Explainer) -> dict[Rule, Effect]:
    """What each rule does when it fits fully, most important first."""
    effects = dict(zip(explainer.rules, explainer.effects, strict=True))
    if any(rule.effect is None for rule in effects):  # a network's leaf, by its training rows
        shares = {node.rule: node.shares for node in model.nodes()}
        effects = {rule: shares[rule.id] - explainer.base for rule in effects}
    if explainer.scale != "probability":
        return {rule: effect_of(effects[rule], explainer) for rule in explainer.rule_set}
    return {rule: _answer(effects[rule] + explainer.base, explainer) for rule in explainer.rule_set}


def _answer(shares: np.ndarray, explainer: Explainer) -> Effect:
    best = int(shares.argmax())
    sign = -1 if len(shares) == 2 and best == 0 else 1
    words = f"{percent(shares[best])} {class_name(explainer.classes[best])}"
    return Effect(sign * shares[best], [words])


def effect_of(scores: np.ndarray, explainer: Explainer) -> Effect:
    if len(scores) == 1:
        size = float(scores[0])
        amount = format_number(abs(size), size / 10)
        return Effect(size, [f"adds {amount}" if size >= 0 else f"takes off {amount}"])
    names = [class_name(label) for label in explainer.classes.tolist()]
    if len(scores) == 2:
        size = float(scores[1] - scores[0])
        return Effect(size, [f"{abs(size):.2f} for {names[size >= 0]}"])
    scores = scores - scores.mean()
    sizes, best = np.abs(scores), int(scores.argmax())
    others = [c for c in np.argsort(-sizes)[:3] if c != best and sizes[c] >= sizes.max() / 3]
    words = [
        f"{sizes[c]:.2f} {'for' if scores[c] >= 0 else 'against'} {names[c]}"
        for c in [best, *others[:2]]
    ]
    return Effect(float(scores[best]), words)


def weight_effects(explainer: Explainer, weights: np.ndarray, n: int) -> list[tuple[str, Effect]]:
    """The `n` strongest of weights of shape (n_outputs, n_inputs), each for a round step."""
    inputs, found = explainer.rule_set.inputs, []
    sizes = np.abs(weights[0]) if len(weights) == 1 else np.ptp(weights, axis=0)
    sizes = sizes * [item.spread for item in inputs]
    for e in np.argsort(-sizes, kind="stable")[: min(n, np.count_nonzero(sizes))]:
        item, name = inputs[e], explainer.prose.name(inputs[e].column)
        step = 10.0 ** round(math.log10(item.spread)) if item.kind == "number" else 1.0
        when = f"{name} is {'missing' if item.category is None else plain(item.category)}"
        if item.kind == "number":
            when = f"each {format_number(step)} more of {name}"
        found.append((when, effect_of(weights[:, e] * step, explainer)))
    return found
