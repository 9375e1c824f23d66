"""Shortening an IF-part without changing its firing strength."""

from dataclasses import replace
from functools import reduce

from dfuzzy.rules.rule_set import Condition
from dfuzzy.rules.terms import Missing, OneOf, Trapezoid


def conjoin(conditions: tuple[Condition, ...], new: Condition) -> tuple[Condition, ...]:
    """Add a condition, in place of earlier ones if a single term is exactly their product."""
    for at, old in enumerate(conditions):
        if old.column == new.column and (product := _product(old, new)):
            both = replace(product, if_missing=old.if_missing * new.if_missing)
            return reduce(conjoin, conditions[at + 1 :], (*conditions[:at], both))
    return (*conditions, new)


def _product(old: Condition, new: Condition) -> Condition | None:
    for one, other in ((old, new), (new, old)):
        if one.term == Missing(negated=True) and other.term != Missing():
            return other
        if one.term == Missing() and other.if_missing == 1:
            return one
    a, b = old.term, new.term
    if isinstance(a, OneOf) and isinstance(b, OneOf):
        listed = {*a.categories, *b.categories}
        negated = a.negated and b.negated
        admitted = {c for c in listed if all((c in t.categories) != t.negated for t in (a, b))}
        return replace(new, term=OneOf(tuple(sorted(listed if negated else admitted)), negated))
    if isinstance(a, Trapezoid) and isinstance(b, Trapezoid):
        # The old ramp says nothing more if it has reached 1 wherever the new one is above 0.
        if a.rise and b.rise and not a.fall and a.rise[1] <= b.rise[0]:
            return new
        if a.fall and b.fall and not a.rise and a.fall[0] >= b.fall[1]:
            return new
    return None
