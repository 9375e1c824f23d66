"""A rule set as one SELECT that DuckDB, SQLite and PostgreSQL all run.

The three share no LEAST, GREATEST or NaN, PostgreSQL raises an error on underflow, and SQLite
reads an unknown quoted name as text unless it is qualified. The expressions avoid all of that.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dfuzzy.errors import InputError
from dfuzzy.rules.layered import LayeredRuleSet
from dfuzzy.rules.rule_set import Linear, RuleSet
from dfuzzy.rules.sql_cells import Cells
from dfuzzy.rules.sql_text import VANISHING, Query, name, number, text, total
from dfuzzy.tables.table import as_text

_LOWEST_EXPONENT = -100
_COMPARED_AT_ONCE = 8


def rule_set_sql(rules: RuleSet, table: str, keep: Sequence[str]) -> str:
    if rules.combine == "other" or isinstance(rules, LayeredRuleSet):
        raise InputError(
            "This model cannot be written as SQL: it has networks or layers that read one another. "
            "idtsk (but not its published algorithm), tsk, tsk-regressor and tree can."
        )
    stages = [rules.linear, *(rule.effect for rule in rules)]
    if all(stage is None or stage.weights is None for stage in stages):
        rules = replace(rules, inputs=())
    ordered = sorted(rules, key=lambda rule: (len(rule.id), rule.id))
    query, cells = Query(table, keep), Cells(rules)
    query.step("The cells. Text that marks a gap, such as NA, becomes NULL.", cells.read())
    inputs = {f"input_{e + 1}": cells.input(item) for e, item in enumerate(rules.inputs)}
    ids = [name(rule.id) for rule in ordered]
    if rules.combine == "sum":
        firing = [" * ".join(map(cells.grade, rule.conditions)) or "1" for rule in ordered]
        strengths = {k: f"CAST({f} AS DOUBLE PRECISION)" for k, f in zip(ids, firing, strict=True)}
        query.step("How strongly each rule fires, and the inputs of weights.", strengths | inputs)
    else:
        logs = [total(map(cells.log_grade, rule.conditions)) for rule in ordered]
        query.step("Cells within the range that the rules know.", cells.clips, [*cells.names])
        strengths = {k: f"CAST({f} AS DOUBLE PRECISION)" for k, f in zip(ids, logs, strict=True)}
        query.step("The logarithm of each rule's strength, and the inputs.", strengths | inputs)
        _exponentiate(query, ids, list(inputs))
    scores = {}
    for c in range(len(rules.outputs)):
        terms = [_linear(rules.linear, c)] if rules.linear else []
        terms += [f"{k} * {_linear(r.effect, c)}" for k, r in zip(ids, ordered, strict=True)]
        divisor = f" / {total(ids)}" if rules.combine == "average" else ""
        scores[f"score_{c + 1}"] = f"CAST({total(terms)}{divisor} AS DOUBLE PRECISION)"
    query.step("Each output's score.", scores)
    if rules.link == "identity":
        return query.finish({"prediction": "score_1"})
    if rules.link == "softmax":
        _exponentiate(query, list(scores), [])
        query.step("Probabilities.", {score: f"{score} / {total(scores)}" for score in scores})
    names = [f"probability_{as_text(label)}" for label in rules.outputs]
    prediction = _prediction(query, rules, list(scores))
    return query.finish({"prediction": prediction} | dict(zip(names, scores, strict=True)))


def _linear(part: Linear | None, output: int) -> str:
    assert part is not None
    weights = np.zeros(0) if part.weights is None else part.weights[:, output]
    slopes = [f"{number(weights[e])} * input_{e + 1}" for e in np.flatnonzero(weights)]
    return total([number(part.constant[output], VANISHING), *slopes])


def _largest(query: Query, columns: list[str], carried: list[str]) -> str:
    """Add steps that find the largest of the columns, a few at a time, and return its name."""
    rivals = columns
    while len(rivals) > 1:
        groups = [
            rivals[i : i + _COMPARED_AT_ONCE] for i in range(0, len(rivals), _COMPARED_AT_ONCE)
        ]
        winners = {f"largest_{i + 1}": _largest_of(group) for i, group in enumerate(groups)}
        query.step("The largest of them.", winners, [*columns, *carried])
        rivals = list(winners)
    return rivals[0]


def _largest_of(columns: list[str]) -> str:
    cases = "".join(
        f"WHEN {' AND '.join(f'{column} >= {later}' for later in columns[i + 1 :])} THEN {column} "
        for i, column in enumerate(columns[:-1])
    )
    return f"CASE {cases}ELSE {columns[-1]} END" if cases else columns[0]


def _exponentiate(query: Query, columns: list[str], carried: list[str]) -> None:
    top = _largest(query, columns, carried)
    powers = {
        column: f"CASE WHEN {column} - {top} > {_LOWEST_EXPONENT} "
        f"THEN EXP({column} - {top}) ELSE 0 END"
        for column in columns
    }
    query.step("Their exponentials, relative to the largest.", powers, carried)


def _prediction(query: Query, rules: RuleSet, probabilities: list[str]) -> str:
    labels = [_label(label) for label in rules.outputs]
    if rules.threshold:
        c, least = rules.outputs.index(rules.threshold[0]), number(rules.threshold[1])
        return f"CASE WHEN {probabilities[c]} >= {least} THEN {labels[c]} ELSE {labels[1 - c]} END"
    top = _largest(query, probabilities, [])
    cases = (f"WHEN {p} = {top} THEN {c}" for p, c in zip(probabilities, labels, strict=True))
    return f"CASE {' '.join(cases)} END"


def _label(label: Any) -> str:
    if isinstance(label, bool | int):
        return str(label).upper()
    return number(label) if isinstance(label, float) else text(str(label))
