"""One row's explanation, in words."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dfuzzy.base.explainer import Explainer
from dfuzzy.rules.prose import shown_conditions
from dfuzzy.rules.words import class_name, format_number, percent, plain

_REASONS_SHOWN = 6
_MEANINGS = {
    "log-odds": "The score is the log-odds of the class against the likeliest other one.",
    "probability": "The score is the class's probability, and the base its share in training.",
    "value": "The score is the predicted value, and the base what the rules say of an average row.",
    "code": "The class whose code is nearest to the score wins ({codes}). "
    "Only the layer that comes nearest contributes.",
}


@dataclass(frozen=True)
class Reason:
    """A rule that fired, with the `cells` that it read; or a cell, with no `rule` or `strength`."""

    text: str
    effect: float
    rule: str | None = None
    strength: float | None = None
    cells: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False)
class RowExplanation:
    """`score` is `base` plus the effects of all `reasons`, which come largest first.

    It is about the class `label`, and with log-odds compares that with the class `against`.
    `scale` is "log-odds", "probability", "value" or "code".
    """

    prediction: Any
    label: Any
    against: Any
    probability: float | None
    scale: str
    base: float
    score: float
    reasons: tuple[Reason, ...]

    def main_reasons(self, n: int = _REASONS_SHOWN) -> list[Reason]:
        """The largest reasons, and one that sums up the rest."""
        if len(self.reasons) <= n + 1:
            return list(self.reasons)
        rest = self.reasons[n:]
        effect = sum(reason.effect for reason in rest)
        return [*self.reasons[:n], Reason(f"{len(rest)} smaller reasons together", effect)]

    def amount(self, value: float, signed: bool = True) -> str:
        """A part of the score, with as many digits as matter."""
        if self.scale == "value":
            size = max((abs(reason.effect) for reason in self.reasons), default=0)
            text = format_number(value, size / 10) if size else f"{value:.6g}"
            return f"+{text}" if signed and value >= 0 else text
        sign = "+" * signed
        return f"{value:{sign}.1%}" if self.scale == "probability" else f"{value:{sign}.2f}"

    @property
    def headline(self) -> str:
        if self.probability is None:
            return self.amount(self.score, signed=False)
        chance = f"probability {percent(self.probability)}"
        if self.label != self.prediction:
            return f"{class_name(self.prediction)}, not {class_name(self.label)} ({chance})"
        other = "" if self.against is None else f" rather than {class_name(self.against)}"
        return f"{class_name(self.prediction)} ({chance}){other}"

    def __repr__(self) -> str:
        lines = [(self.amount(self.base, signed=False), "to begin with")]
        for reason in self.main_reasons():
            fit = f"{reason.rule} ({percent(reason.strength)}): " if reason.strength else ""
            lines.append((self.amount(reason.effect), fit + reason.text))
        lines.append((self.amount(self.score, signed=False), f"in all ({self.scale})"))
        width = max(len(amount) for amount, _ in lines)
        return "\n".join([self.headline, *(f"  {a:>{width}}  {text}" for a, text in lines)])


def class_codes_in_words(rules: Any) -> str:
    """For a model that picks the class of the nearest code; otherwise ""."""
    pairs = zip(getattr(rules, "classes", ()), getattr(rules, "label_codes", ()), strict=True)
    return ", ".join(f"{plain(label)} is {code:g}" for label, code in pairs)


def meaning_of(explainer: Explainer) -> str:
    rules = explainer.rule_set
    sentences = [_MEANINGS[explainer.scale].format(codes=class_codes_in_words(rules))]
    if any(rule.effect is None for rule in rules):
        sentences.append("A rule's part comes from its leaf's own answer for the row.")
    if rules.threshold:
        label, least = rules.threshold
        sentences.append(f"{plain(label)} is predicted from a probability of {least:.4g} up.")
    return " ".join(sentences)


def explain_row(explainer: Explainer, codes: np.ndarray) -> RowExplanation:
    prose, columns, parts = explainer.prose, explainer.schema.columns, explainer.parts(codes[None])
    cells = {c.name: prose.cell(c, code) for c, code in zip(columns, codes.tolist(), strict=True)}
    means, reasons = explainer.means, list[Reason]()
    for j, effect in zip(explainer.columns, parts.by_column[0].tolist(), strict=True):
        name, side = columns[j].name, ""
        if name in means and codes[j] == codes[j]:
            side = " (above average)" if codes[j] > means[name] else " (below average)"
        reasons += [Reason(cells[name] + side, effect)] * bool(effect)
    for e in range(len(parts.by_rule)):
        rule, strength = explainer.rules[parts.fired.rules[e]], float(parts.fired.strengths[e])
        read = dict.fromkeys(cells[c.column] for c in shown_conditions(rule) if c.column in cells)
        effect = float(parts.by_rule[e])
        reasons.append(Reason(prose.premise(rule), effect, rule.id, strength, tuple(read)))
    reasons.sort(key=lambda reason: -abs(reason.effect))
    base = float(explainer.bases(parts)[0])
    score = base + sum(reason.effect for reason in reasons)
    output = float(parts.outputs[0, parts.chosen[0]])
    numbers = (explainer.scale, base, score, tuple(reasons))
    if explainer.classes is None:
        return RowExplanation(output, None, None, None, *numbers)
    labels = [*explainer.classes.tolist(), None]
    prediction, label, against = (
        labels[a[0]] for a in (parts.predicted, parts.chosen, parts.rival)
    )
    return RowExplanation(prediction, label, against, output, *numbers)
