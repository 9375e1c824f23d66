"""Conditions and cells in everyday words, with no symbols, for readers new to fuzzy logic."""

import re
from typing import Any

from dfuzzy.rules.layered import Decision, LayerOutput, Shifted, Similarity
from dfuzzy.rules.rule_set import Condition, Rule, RuleSet
from dfuzzy.rules.terms import Gaussian, Graded, Missing, OneOf, Trapezoid
from dfuzzy.rules.words import WORDS, format_number, listing, plain
from dfuzzy.tables.schema import Column, Schema

_CONDITIONS_SHOWN = 4
_RANK_WORD = re.compile(rf"\b({'|'.join(WORDS)})\b")


class Prose:
    """Words the conditions of one rule set. It never repeats a training row that a model stores."""

    def __init__(self, schema: Schema, rules: RuleSet | None = None) -> None:
        self._names = {
            name: plain(name) if schema.named else f"column {j}"
            for j, name in enumerate(schema.names)
        }
        self._with_gaps = {column.name for column in schema.columns if column.n_missing}
        self._pairs = {c.name: c.categories for c in schema.columns if len(c.categories or ()) == 2}
        for item in getattr(rules, "derived", ()):
            self._names[item.name] = self._derived(item)

    def _derived(self, item: Any) -> str:
        number = item.name.rstrip("'")
        if isinstance(item, Decision):
            return f"layer {item.layer}'s probability of {plain(item.label)}"
        if isinstance(item, Shifted):
            return f"{self.name(item.input.column)} as adjusted for layer {number.split('@')[-1]}"
        if isinstance(item, Similarity):
            return f"the likeness to stored row {number.removeprefix('similarity')}"
        assert isinstance(item, LayerOutput)
        return f"the result of layer {number.removeprefix('layer')}"

    def name(self, column: str) -> str:
        return self._names[column]

    def condition(self, condition: Condition) -> str:
        """What a gap does is left unsaid for a column that had none in training."""
        column, term, words = condition.column, condition.term, term_words(condition)
        if isinstance(term, OneOf) and term.negated and len(term.categories) == 1:
            others = [c for c in self._pairs.get(column) or () if c not in term.categories]
            words = plain(others[0]) if others else words
        gaps = " (or is missing)" if condition.takes_gaps and column in self._with_gaps else ""
        return f"{self.name(column)} is {words}{gaps}"

    def soft_edges(self, condition: Condition) -> str:
        """Where a ramp holds only in part, or "" if it always holds fully or not at all."""
        term = condition.term
        spans = (term.rise, term.fall) if isinstance(term, Trapezoid) else ()
        soft = [
            f"from {format_number(span[0])} to {format_number(span[1])}"
            for span in spans
            if span and span[0] < span[1]
        ]
        if spans and 0 < condition.if_missing < 1 and condition.column in self._with_gaps:
            soft.append("if missing")
        return f"holds in part {listing(soft, 'and')}" if soft else ""

    def premise(self, rule: Rule) -> str:
        """Long rules show their first conditions, which are those that set them apart."""
        shown = shown_conditions(rule)
        hidden = len(rule.conditions) - len(shown)
        words = [*map(self.condition, shown), *[f"{hidden} more conditions"] * bool(hidden)]
        return " and ".join(words) or "always"

    def cell(self, column: Column, code: float) -> str:
        return f"{self.name(column.name)} is {cell_words(column, code)}"


def shown_conditions(rule: Rule) -> tuple[Condition, ...]:
    """All of them, unless the rule is one of bells on every column."""
    has_bells = any(isinstance(c.term, Gaussian | Graded) for c in rule.conditions)
    is_long = has_bells and len(rule.conditions) > _CONDITIONS_SHOWN + 2
    return rule.conditions[:_CONDITIONS_SHOWN] if is_long else rule.conditions


def term_words(condition: Condition) -> str:
    """What follows "the column is"."""
    term: Any = condition.term
    if isinstance(term, Missing):
        return "present" if term.negated else "missing"
    if isinstance(term, OneOf):
        if len(term.categories) > 1 and term.negated:
            return f"none of {listing(term.categories, 'and')}"
        return "not " * term.negated + listing(term.categories, "or") or "no known category"
    if isinstance(term, Graded):
        return f"typically {plain(condition.word)}"
    if isinstance(term, Gaussian):
        return f"near {term.rounded_center}"
    if isinstance(term, Trapezoid):
        is_own_word = condition.word and not _RANK_WORD.search(condition.word)
        return f"{plain(condition.word)} ({_range(term)})" if is_own_word else _range(term)
    low, high = (format_number(term.anchors[s]) for s in (term.first, term.last))
    if term.first == 0 or term.last == len(term.anchors) - 1:
        return f"about {high} or less" if term.first == 0 else f"about {low} or more"
    return f"near {low}" if low == high else f"from about {low} to {high}"


def _range(term: Trapezoid) -> str:
    low, high = (span and format_number(sum(span) / 2) for span in (term.rise, term.fall))
    if low and high:
        return f"between {low} and {high}"
    if term.rise:
        return f"at least {low}" if term.rise[0] == term.rise[1] else f"above {low}"
    return f"below {high}"


def cell_words(column: Column, code: float) -> str:
    if code != code:
        return "missing"
    if column.categories is None:
        return f"{code + 0.0:.{7 if abs(code) < 1e7 else 12}g}"
    is_known = code < len(column.categories)
    return plain(column.categories[int(code)]) if is_known else "a rare or new category"
