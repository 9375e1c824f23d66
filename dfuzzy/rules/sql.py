"""A rule set as one SELECT that DuckDB, SQLite and PostgreSQL all run.

The three share no LEAST, GREATEST or NaN, PostgreSQL raises an error on underflow, and SQLite
reads an unknown quoted name as text unless it is qualified. The expressions avoid all of that.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dfuzzy.errors import InputError
from dfuzzy.rules.layered import LayeredRuleSet
from dfuzzy.rules.rule_set import Condition, Input, Linear, RuleSet
from dfuzzy.rules.sql_text import (
    Query,
    clipped,
    hour_of,
    is_none_of,
    is_one_of,
    name,
    number,
    text,
    total,
    weekday_of,
)
from dfuzzy.rules.terms import Gaussian, Graded, Missing, OneOf, Trapezoid
from dfuzzy.tables.columns.spelling import CATEGORY_GAPS
from dfuzzy.tables.table import as_text

_FAINTEST = 1e-300
_LOWEST_EXPONENT = -100
_COMPARED_AT_ONCE = 8
_SPELLINGS = {"True": ("true", "TRUE", "1", "1.0"), "False": ("false", "FALSE", "0", "0.0")}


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
    query, values = Query(table, keep), _Values(rules)
    query.step("The cells. Text that marks a gap, such as NA, becomes NULL.", values.cells())
    inputs = {f"input_{e + 1}": values.input(item) for e, item in enumerate(rules.inputs)}
    ids = [name(rule.id) for rule in ordered]
    if rules.combine == "sum":
        firing = [" * ".join(map(values.grade, rule.conditions)) or "1" for rule in ordered]
        strengths = {k: f"CAST({f} AS DOUBLE PRECISION)" for k, f in zip(ids, firing, strict=True)}
        query.step("How strongly each rule fires, and the inputs of weights.", strengths | inputs)
    else:
        logs = [total(map(values.log_grade, rule.conditions)) for rule in ordered]
        query.step("Cells within the range that the rules know.", values.clips, [*values.names])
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


class _Values:
    """Expressions on the cells that a rule set reads."""

    def __init__(self, rules: RuleSet) -> None:
        self._numbers: set[str] = set()
        self._derived = {
            f"{column} {part}": of(f"source.{name(column)}")
            for column in rules.timestamps
            for part, of in (("hour", hour_of), ("weekday", weekday_of))
        }
        self._categories: dict[str, set[str]] = {}
        for item in rules.inputs:
            self._note(item.column, item.kind == "number", [item.category])
        for condition in (condition for rule in rules for condition in rule.conditions):
            is_number = isinstance(condition.term, Trapezoid | Gaussian)
            self._note(condition.column, is_number, getattr(condition.term, "categories", ()))
        self._cell = {column: f"cell_{j + 1}" for j, column in enumerate(self._categories)}
        self.names = self._cell.values()
        self._clipped: dict[tuple[str, tuple[float, float]], str] = {}

    def _note(self, column: str, is_number: bool, categories: Iterable[str | None]) -> None:
        self._categories.setdefault(column, set()).update(c for c in categories if c is not None)
        if is_number:
            self._numbers.add(column)

    def cells(self) -> dict[str, str]:
        """What a file would count as a gap is one here too, since SQLite would read it as 0."""
        seen: dict[str, str] = {}
        cells = {}
        for column, cell in self._cell.items():
            if seen.setdefault(column.lower(), column) != column:
                raise InputError(
                    f"SQL cannot tell the columns {seen[column.lower()]!r} and {column!r} apart. "
                    "Rename one and train again."
                )
            source = self._derived.get(column) or f"source.{name(column)}"
            kind = "DOUBLE PRECISION" if column in self._numbers else "TEXT"
            gaps = CATEGORY_GAPS if self._categories[column] else {*CATEGORY_GAPS, "-nan", "None"}
            is_present = is_none_of(f"CAST({source} AS TEXT)", gaps - self._categories[column])
            cells[cell] = f"CASE WHEN {is_present} THEN CAST({source} AS {kind}) END"
        return cells

    @property
    def clips(self) -> dict[str, str]:
        return {new: clipped(cell, *span) for (cell, span), new in self._clipped.items()}

    def _is_in(self, column: str, categories: Iterable[str]) -> str:
        """Databases spell a boolean, or a whole number that is stored as a float, their own way."""
        spelt = []
        for category in categories:
            is_whole = category.removeprefix("-").isdecimal()
            others = (f"{category}.0",) if is_whole else _SPELLINGS.get(category, ())
            spelt += [category, *(s for s in others if s not in self._categories[column])]
        return is_one_of(self._cell[column], spelt)

    def input(self, item: Input) -> str:
        cell = self._cell[item.column]
        if item.kind == "number":
            assert item.fill is not None and item.low is not None and item.high is not None
            fill = min(max(item.fill, item.low), item.high)
            return f"COALESCE({clipped(cell, item.low, item.high)}, {number(fill)})"
        test = f"{cell} IS NULL"
        if item.category is not None:
            test = self._is_in(item.column, [item.category])
        return f"CAST(CASE WHEN {test} THEN 1 ELSE 0 END AS DOUBLE PRECISION)"

    def grade(self, condition: Condition) -> str:
        cell, term = self._cell[condition.column], condition.term
        if isinstance(term, Missing):
            present = str(int(term.negated))
        elif isinstance(term, OneOf):
            test = self._is_in(condition.column, term.categories)
            present = f"CASE WHEN {test} THEN {int(not term.negated)} ELSE {int(term.negated)} END"
        else:
            assert isinstance(term, Trapezoid)
            sides = [_ramp(cell, *term.rise, term.smooth)] if term.rise else []
            sides += [f"(1 - {_ramp(cell, *term.fall, term.smooth)})"] if term.fall else []
            present = " * ".join(sides)
        return _unless_missing(cell, present, condition.if_missing)

    def log_grade(self, condition: Condition) -> str:
        """Products of hundreds of grades underflow, where sums of their logarithms do not."""
        cell, term = self._cell[condition.column], condition.term
        if isinstance(term, Gaussian):
            if term.clip:
                new = f"clipped_{len(self._clipped) + 1}"
                cell = self._clipped.setdefault((cell, term.clip), new)
            distance = f"({cell} - {number(term.center)}) / {number(term.sigma)}"
            present = f"{number(-0.5)} * POWER({distance}, 2)"
        else:
            assert isinstance(term, Graded)
            cases = "".join(
                f"WHEN {self._is_in(condition.column, [category])} THEN {number(_log(grade))} "
                for category, grade in zip(term.categories, term.grades, strict=True)
            )
            other = number(_log(term.other))
            present = f"CASE {cases}ELSE {other} END" if cases else other
        return _unless_missing(cell, present, _log(condition.if_missing))


def _log(grade: float) -> float:
    return math.log(max(grade, _FAINTEST))


def _unless_missing(cell: str, present: str, if_missing: float) -> str:
    return f"CASE WHEN {cell} IS NULL THEN {number(if_missing)} ELSE {present} END"


def _ramp(cell: str, start: float, end: float, smooth: bool) -> str:
    if start == end:
        return f"CASE WHEN {cell} >= {number(end)} THEN 1 ELSE 0 END"
    t = f"(({cell} - {number(start)}) / {number(end - start)})"
    slope = f"{t} * {t} * (3 - 2 * {t})" if smooth else t
    return (
        f"CASE WHEN {cell} >= {number(end)} THEN 1 WHEN {cell} <= {number(start)} THEN 0 "
        f"ELSE {slope} END"
    )


def _linear(part: Linear | None, output: int) -> str:
    assert part is not None
    weights = np.zeros(0) if part.weights is None else part.weights[:, output]
    slopes = [f"{number(weights[e])} * input_{e + 1}" for e in np.flatnonzero(weights)]
    return total([number(part.constant[output]), *slopes])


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
