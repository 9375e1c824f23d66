"""Linguistic terms and rule sets, in the user's own names and units."""

from dfuzzy.rules.conjunction import conjoin
from dfuzzy.rules.rule_set import Condition, Input, Linear, Rule, RuleSet, inputs_of
from dfuzzy.rules.terms import Gaussian, Graded, Missing, OneOf, Term, Trapezoid
from dfuzzy.rules.words import WORDS, format_number, plain, word_for_rank

__all__ = [
    "WORDS",
    "Condition",
    "Gaussian",
    "Graded",
    "Input",
    "Linear",
    "Missing",
    "OneOf",
    "Rule",
    "RuleSet",
    "Term",
    "Trapezoid",
    "conjoin",
    "format_number",
    "inputs_of",
    "plain",
    "word_for_rank",
]
