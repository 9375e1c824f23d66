"""Rule sets as lines of text."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from dfuzzy.rules.terms import OneOf
from dfuzzy.rules.words import as_class, first_few, plain

if TYPE_CHECKING:
    from dfuzzy.rules.rule_set import Condition, Linear, Rule, RuleSet

_CONDITIONS_SHOWN = 4
_SLOPES_SHOWN = 3
_LINEAR_WEIGHTS_SHOWN = 8
_CLASSES_SHOWN = 3


def rule_set_text(rules: "RuleSet", full: bool) -> str:
    width = max((len(rule.id) for rule in rules), default=0)
    lines = [
        f"{rule.id:<{width}}  IF {premise(rule, full)} THEN {conclusion(rule, rules, full)}"
        f"  [covers {_percent(rule.coverage)}]"
        for rule in rules
    ] or ["No rules."]
    return "\n".join(lines + closing_lines(rules, full))


def closing_lines(rules: "RuleSet", full: bool) -> list[str]:
    """What follows the rules: the linear stage, the notes and the threshold."""
    lines = []
    if rules.linear is not None:
        lines += ["", "Linear stage:", *_linear_lines(rules.linear, rules, full)]
    notes = [plain(note) for note in rules.notes]
    if rules.threshold:
        label, threshold = rules.threshold
        notes.append(f"Predicts {plain(label)} from a probability of {threshold:.4g} up.")
    return lines + ["", *notes] * bool(notes)


def premise(rule: "Rule", full: bool) -> str:
    is_short = len(rule.conditions) <= _CONDITIONS_SHOWN + 1
    shown = rule.conditions if full or is_short else rule.conditions[:_CONDITIONS_SHOWN]
    hidden = len(rule.conditions) - len(shown)
    words = map(str, shown if full else map(_abridged, shown))
    return " AND ".join([*words, *[f"{hidden} more"] * bool(hidden)]) or "always"


def _abridged(condition: "Condition") -> "Condition":
    if isinstance(term := condition.term, OneOf):
        return replace(condition, term=replace(term, categories=tuple(first_few(term.categories))))
    return condition


def conclusion(rule: "Rule", rules: "RuleSet", full: bool) -> str:
    if rule.effect is None:
        return plain(rule.note)
    typical = rule.effect.at([item.mean for item in rules.inputs])
    n_slopes = None if full else _SLOPES_SHOWN
    if rules.link == "identity":
        words = f"{plain(rules.outputs[0])} = {_formula(rule.effect, rules, np.ones(1), n_slopes)}"
    elif rules.link == "share":
        best = int(typical.argmax())
        words = f"{as_class(rules.outputs[best])} ({_percent(typical[best])})"
    else:
        leaders = _leading_classes(typical, full)
        if rule.effect.weights is not None and not full:
            leaders = leaders[:1]
        words = "; ".join(_class_formula(rule.effect, rules, c, n_slopes) for c in leaders)
    return f"{words} ({plain(rule.note)})" if rule.note else words


def _linear_lines(linear: "Linear", rules: "RuleSet", full: bool) -> list[str]:
    n_weights = None if full else _LINEAR_WEIGHTS_SHOWN
    if rules.link == "identity":
        return [f"  {_formula(linear, rules, np.ones(1), n_weights)}"]
    classes = [1] if len(rules.outputs) == 2 else range(len(rules.outputs))
    return [f"  {_class_formula(linear, rules, c, n_weights)}" for c in classes]


def _leading_classes(scores: np.ndarray, full: bool) -> list[int]:
    if len(scores) == 2:
        return [int(scores.argmax())]
    sizes = np.abs(scores - scores.mean())
    notable = [c for c in np.argsort(-sizes) if full or sizes[c] >= sizes.max() / 3]
    chosen = {int(scores.argmax()), *(notable if full else notable[: _CLASSES_SHOWN - 1])}
    return sorted(chosen, key=lambda c: -scores[c])


def _class_formula(effect: "Linear", rules: "RuleSet", c: int, n_weights: int | None) -> str:
    """Only differences between scores matter: log-odds for two classes, else from the mean."""
    n_classes = len(rules.outputs)
    contrast = np.full(n_classes, -1.0 if n_classes == 2 else -1 / n_classes)
    contrast[c] += 2 if n_classes == 2 else 1
    formula = _formula(effect, rules, contrast, n_weights)
    return f"{as_class(rules.outputs[c])} {'' if formula[0] == '-' else '+'}{formula}"


def _formula(effect: "Linear", rules: "RuleSet", contrast: np.ndarray, n_shown: int | None) -> str:
    constant = effect.constant @ contrast
    parts = [f"{constant:.5g}" if rules.link == "identity" else f"{round(constant, 2) + 0.0:.3g}"]
    if effect.weights is not None:
        weights = effect.weights @ contrast
        sizes = np.abs(weights) * [item.spread for item in rules.inputs]
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        for e in order[:n_shown]:
            parts.append(
                f"{'-' if weights[e] < 0 else '+'} {abs(weights[e]):.3g} × {rules.inputs[e]}"
            )
        if n_shown and len(order) > n_shown:
            parts.append(f"+ {len(order) - n_shown} more")
    return " ".join(parts)


def _percent(share: float) -> str:
    return f"{100 * share:.2g}%" if share < 0.1 else f"{share:.0%}"
