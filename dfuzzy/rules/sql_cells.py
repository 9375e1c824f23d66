"""SQL that reads a table's cells as a model does, and grades them by its conditions."""

import math
from collections.abc import Iterable

from dfuzzy.errors import InputError
from dfuzzy.rules.rule_set import Condition, Input, RuleSet
from dfuzzy.rules.sql_text import (
    TIME_PARTS,
    VANISHING,
    clipped,
    is_none_of,
    is_one_of,
    name,
    number,
)
from dfuzzy.rules.terms import Gaussian, Graded, Missing, OneOf, Trapezoid
from dfuzzy.tables.columns.markers import Markers
from dfuzzy.tables.columns.spelling import CATEGORY_GAPS, NUMBER_GAPS
from dfuzzy.tables.table import as_text

_FAINTEST = 1e-300
_SPELLINGS = {"True": ("true", "TRUE", "1", "1.0"), "False": ("false", "FALSE", "0", "0.0")}


class Cells:
    """Expressions on the cells that a rule set reads."""

    def __init__(self, rules: RuleSet) -> None:
        assert rules.schema is not None
        self._columns = {column.name: column for column in rules.schema.columns}
        self._missing = rules.schema.markers
        tested = [condition.column for rule in rules for condition in rule.conditions]
        used = dict.fromkeys([item.column for item in rules.inputs] + tested)
        self._cell = {column: f"cell_{j + 1}" for j, column in enumerate(used)}
        self.names = self._cell.values()
        self._clipped: dict[tuple[str, tuple[float, float]], str] = {}

    def read(self) -> dict[str, str]:
        """What a file would count as a gap is one here too, since SQLite would read it as 0."""
        seen: dict[str, str] = {}
        cells = {}
        for column in (self._columns[used] for used in self._cell):
            if (twin := seen.setdefault(column.source.lower(), column.source)) != column.source:
                raise InputError(
                    f"SQL cannot tell the columns {twin!r} and {column.source!r} apart. "
                    "Rename one and train again."
                )
            value = f"source.{name(column.source)}"
            missing = self._missing
            if column.name != column.source:
                value, missing = _as_timestamp(value, missing), Markers()
                value = TIME_PARTS[column.name.rpartition(" ")[2]](value)
            spelt = f"CAST({value} AS TEXT)"
            if column.categories is None:
                is_present = is_none_of(f"LOWER({spelt})", {*NUMBER_GAPS, " "})
                value = _unless_word(value, _as_number(value, missing), missing)
            else:
                is_present = is_none_of(spelt, CATEGORY_GAPS - {*column.categories})
                value = _as_category(spelt, missing)
            cells[self._cell[column.name]] = f"CASE WHEN {is_present} THEN {value} END"
        return cells

    @property
    def clips(self) -> dict[str, str]:
        return {new: clipped(cell, *span) for (cell, span), new in self._clipped.items()}

    def _is_in(self, column: str, categories: Iterable[str]) -> str:
        """Databases spell a boolean, or a whole number that is stored as a float, their own way."""
        spelt, known = [], self._columns[column].categories or ()
        for category in categories:
            is_whole = category.removeprefix("-").isdecimal()
            others = (f"{category}.0",) if is_whole else _SPELLINGS.get(category, ())
            spelt += [category, *(s for s in others if s not in known)]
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
            center = number(term.center, VANISHING * term.sigma)
            distance = f"({cell} - {center}) / {number(term.sigma)}"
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


def _unless_word(cell: str, value: str, missing: Markers) -> str:
    """NULL for a marker that is no finite number. Some databases lower only ASCII letters."""
    words = {w for word in missing.words for w in (word.lower(), word.encode().lower().decode())}
    words |= {f"{n}{end}" for n in missing.numbers if math.isinf(n) for end in ("", "inity")}
    test = is_one_of(f"LOWER(TRIM(CAST({cell} AS TEXT)))", sorted(words))
    return f"CASE WHEN {test} THEN NULL ELSE {value} END" if words else value


def _as_number(cell: str, missing: Markers) -> str:
    """One CASE, since DuckDB doubles the expression for each NULLIF around it."""
    value = f"CAST({cell} AS DOUBLE PRECISION)"
    cases = "".join(f"WHEN {number(n)} THEN NULL " for n in missing.numbers if math.isfinite(n))
    return f"CASE {value} {cases}ELSE {value} END" if cases else value


def _as_timestamp(cell: str, missing: Markers) -> str:
    """A date is compared as its midnight, and a zone is ignored."""
    moments = [f"{moment}"[:19].replace("T", " ") for moment in missing.moments]
    clock = f"SUBSTR(REPLACE(CAST({cell} AS TEXT), 'T', ' ') || ' 00:00:00', 1, 19)"
    test = is_one_of(clock, moments)
    value = f"CASE WHEN {test} THEN NULL ELSE {cell} END" if moments else cell
    return _unless_word(cell, value, missing)


def _as_category(spelt: str, missing: Markers) -> str:
    """A cast could fail on other categories, so a number is matched by its spellings."""
    if not missing:
        return spelt
    exact = {s for n in missing.numbers for s in (as_text(n), str(n), str(n).replace(".", ","))}
    test = is_one_of(spelt, sorted(exact.union(missing.texts)))
    if unpadded := [str(n).rstrip("0") for n in missing.numbers if "e" not in str(n)]:
        test += " OR " + is_one_of(f"RTRIM({spelt}, '0')", unpadded)
    return f"CASE WHEN {test} THEN NULL ELSE {spelt} END"


def _log(grade: float) -> float:
    return math.log(max(grade, _FAINTEST))


def _unless_missing(cell: str, present: str, if_missing: float) -> str:
    return f"CASE WHEN {cell} IS NULL THEN {number(if_missing, VANISHING)} ELSE {present} END"


def _ramp(cell: str, start: float, end: float, smooth: bool) -> str:
    if start == end:
        return f"CASE WHEN {cell} >= {number(end)} THEN 1 ELSE 0 END"
    t = f"(({cell} - {number(start)}) / {number(end - start)})"
    slope = f"{t} * {t} * (3 - 2 * {t})" if smooth else t
    return (
        f"CASE WHEN {cell} >= {number(end)} THEN 1 WHEN {cell} <= {number(start)} THEN 0 "
        f"ELSE {slope} END"
    )
