"""Names, literals and steps in the SQL that DuckDB, SQLite and PostgreSQL have in common."""

import math
from collections.abc import Iterable, Mapping, Sequence

from dfuzzy.errors import InputError
from dfuzzy.tables.table import WEEKDAYS

MOST_COLUMNS = 1600  # PostgreSQL allows 1,664 in a step
VANISHING = 1e-100
_TERMS_IN_BRACKETS = 32
_LONGEST_LIST = 4  # DuckDB turns a longer IN into a join, and plans hundreds of joins for minutes
# Without it, PostgreSQL and SQLite copy each step's expressions into the next, which explodes.
_FENCE = "LIMIT 1000000000000000000 OFFSET 0"
_MONTH_STARTS = "306337000031061092122153184214245275"  # January to December, in days from March
_FIRST_DAY_OF_1970 = 719_469


def name(identifier: str) -> str:
    return _quoted(identifier, '"')


def text(value: str) -> str:
    return _quoted(value, "'")


def _quoted(value: str, quote: str) -> str:
    if "\0" in value:
        raise InputError(f"SQL cannot hold the NUL character in {value!r}. Remove it.")
    return quote + value.replace(quote, 2 * quote) + quote


def number(value: float, negligible: float = 0.0) -> str:
    """With an exponent, which keeps DuckDB from reading it as a decimal of limited precision.

    Up to `negligible` it becomes 0, since a product with it could underflow.
    """
    digits = repr(float(value) if abs(value) > negligible else 0.0)
    digits = digits if "e" in digits else f"{digits.removesuffix('.0')}e0"
    return f"({digits})" if digits.startswith("-") else digits


def total(terms: Iterable[str]) -> str:
    """A sum, in nested brackets if it is long, since databases limit an expression's depth."""
    terms = list(terms) or ["0"]
    while len(terms) > 1:
        starts = range(0, len(terms), _TERMS_IN_BRACKETS)
        terms = [f"({' + '.join(terms[i : i + _TERMS_IN_BRACKETS])})" for i in starts]
    return terms[0]


def is_one_of(value: str, texts: Sequence[str]) -> str:
    lists = [texts[i : i + _LONGEST_LIST] for i in range(0, len(texts), _LONGEST_LIST)]
    tests = [f"{value} IN ({', '.join(map(text, listed))})" for listed in lists]
    return f"({' OR '.join(tests) or '1 = 0'})"


def is_none_of(value: str, markers: Iterable[str]) -> str:
    """Computes `value` only once, and is NULL if that is. The markers are ASCII, with no bar."""
    joined = "|" + "".join(f"{marker}|" for marker in sorted(markers))
    return f"LENGTH(REPLACE({text(joined)}, '|' || {value} || '|', '')) = {len(joined)}"


def clipped(value: str, low: float, high: float) -> str:
    cases = "".join(
        f"WHEN {value} {sign} {number(limit)} THEN {number(limit)} "
        for sign, limit in (("<", low), (">", high))
        if math.isfinite(limit)
    )
    return f"CASE {cases}ELSE {value} END" if cases else value


def _hour(timestamp: str) -> str:
    """From its ISO text, since the databases share no function on dates. A date has hour 0."""
    return _if_date(timestamp, _digits(timestamp, 12, 2))


def _weekday(timestamp: str) -> str:
    cases = " ".join(f"WHEN {(k + 6) % 7} THEN {text(day)}" for k, day in enumerate(WEEKDAYS))
    return _if_date(timestamp, f"CASE {_day_number(timestamp)} % 7 {cases} END")


def _days(timestamp: str) -> str:
    """Days since 1970 in UTC, with their fraction."""
    rest = f"SUBSTR(CAST({timestamp} AS TEXT), 12)"
    zone = f"REPLACE(LTRIM({rest}, '0123456789:. '), ':', '')"
    clock = f"SUBSTR({rest}, 1, LENGTH({rest}) - LENGTH(LTRIM({rest}, '0123456789:.')))"

    def part(source: str, place: str) -> str:
        return f"CAST('0' || SUBSTR({source}, {place}) AS DOUBLE PRECISION)"

    local = f"3600 * {part(clock, '1, 2')} + 60 * {part(clock, '4, 2')} + {part(clock, '7')}"
    offset = f"(3600 * {part(zone, '2, 2')} + 60 * {part(zone, '4, 2')})"
    ahead = f"CASE SUBSTR({zone}, 1, 1) WHEN '+' THEN {offset} WHEN '-' THEN -{offset} ELSE 0 END"
    day = f"{_day_number(timestamp)} - {_FIRST_DAY_OF_1970}"
    return _if_date(timestamp, f"{day} + ({local} - {ahead}) / 86400")


TIME_PARTS = {"hour": _hour, "weekday": _weekday, "days": _days}


def _day_number(timestamp: str) -> str:
    """Days since the end of February of year 0. Years begin in March, so leap days come last."""
    month = _digits(timestamp, 6, 2)
    year = f"({_digits(timestamp, 1, 4)} - CASE WHEN {month} < 3 THEN 1 ELSE 0 END)"
    leaps = [f"({year} - {year} % {period}) / {period}" for period in (4, 100, 400)]
    in_year = f"CAST(SUBSTR('{_MONTH_STARTS}', 3 * {month} - 2, 3) AS INTEGER)"
    days = f"365 * {year} + {leaps[0]} - {leaps[1]} + {leaps[2]} + {in_year}"
    return f"CAST({days} + {_digits(timestamp, 9, 2)} AS INTEGER)"


def _digits(timestamp: str, start: int, length: int) -> str:
    return f"CAST(SUBSTR(CAST({timestamp} AS TEXT) || ' 00', {start}, {length}) AS INTEGER)"


def _if_date(timestamp: str, expression: str) -> str:
    return f"CASE WHEN CAST({timestamp} AS TEXT) LIKE '____-__-__%' THEN {expression} END"


class Query:
    """Steps that each read the one before. The `keep` columns pass through them all."""

    def __init__(self, table: str, keep: Sequence[str]) -> None:
        if not all(parts := table.split(".")):
            raise InputError(f"{table!r} is not a table's name. Give TABLE or SCHEMA.TABLE.")
        self._source = f"{'.'.join(map(name, parts))} AS source"
        self._prefix = "stage" if parts[-1].lower().startswith("step") else "step"
        self._keep = {f"kept_{j + 1}": column for j, column in enumerate(dict.fromkeys(keep))}
        self._steps: list[str] = []

    def step(self, comment: str, new: Mapping[str, str], carried: Sequence[str] = ()) -> None:
        kept = [
            alias if self._steps else f"source.{name(column)} AS {alias}"
            for alias, column in self._keep.items()
        ]
        lines = [", ".join([*kept, *carried])] * bool(kept or carried)
        lines += [f"{expression} AS {alias}" for alias, expression in new.items()]
        if (width := len(kept) + len(carried) + len(new)) > MOST_COLUMNS:
            raise InputError(
                f"The SQL would need {width:,} columns at once, and databases allow about "
                f"{MOST_COLUMNS:,}. Train with fewer rules or columns."
            )
        own = f"{self._prefix}_{len(self._steps) + 1}"
        select = _select(lines or ["1 AS one"], self._source)
        self._steps.append(f"-- {comment}\n{own} AS ({select} {_FENCE})")
        self._source = own

    def finish(self, results: Mapping[str, str]) -> str:
        taken = {result.lower() for result in results}
        for column in self._keep.values():
            if column.lower() in taken:
                raise InputError(f"Cannot keep {column!r}: a result has that name.")
        columns = {column: alias for alias, column in self._keep.items()} | dict(results)
        lines = [f"{expression} AS {name(column)}" for column, expression in columns.items()]
        steps = ",\n".join(self._steps)
        return (
            "-- Each LIMIT only keeps the database from merging that step into the next.\n"
            f"WITH\n{steps}\n{_select(lines, self._source)}"
        )


def _select(lines: Sequence[str], source: str) -> str:
    return "SELECT\n  " + ",\n  ".join(lines) + f"\nFROM {source}"
