"""A fitted model as a rule set."""

from typing import Any

from dfuzzy.rules import (
    Condition,
    Linear,
    Missing,
    OneOf,
    Rule,
    RuleSet,
    Term,
    Trapezoid,
    inputs_of,
)
from dfuzzy.tables.schema import Schema
from dfuzzy.tsk.imbalanced.model import Clause, CorrectedLinear


def describe(model: CorrectedLinear, schema: Schema, classes: tuple[Any, ...]) -> RuleSet:
    rules = tuple(
        Rule(
            model.ids[k],
            tuple(_condition(clause, schema) for clause in clauses),
            Linear(model.effects[k]),
            float(model.coverage[k]),
            float(model.importance[k]),
        )
        for k, clauses in enumerate(model.premises.clauses)
    )
    linear = Linear.on_encoded(model.encoder, model.intercept, model.weights)
    return RuleSet(rules, classes, "sum", "softmax", inputs_of(model.encoder, schema), linear)


def _condition(clause: Clause, schema: Schema) -> Condition:
    column = schema.columns[clause.column]
    term: Term = Trapezoid(clause.rise, clause.fall, smooth=True)
    if clause.categories:
        known = column.categories or ()
        term = OneOf(tuple(known[code] for code in clause.categories), clause.negated)
    elif clause.categories is not None:
        term = Missing(clause.negated)
    return Condition(column.name, term, clause.word, clause.if_missing)
