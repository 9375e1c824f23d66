"""Terms that the user gives for a column, such as "fever is high from 38.5"."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

from dfuzzy.errors import InputError, suggest
from dfuzzy.tables.schema import Column, Schema
from dfuzzy.tables.table import as_text
from dfuzzy.tsk.imbalanced.model import Clause

MOST_TERMS = 20


def read_terms(terms: Mapping[Any, Any] | None, schema: Schema) -> tuple[Clause, ...]:
    """Check the `terms` parameter against the columns, and restate it as clauses."""
    clauses = []
    for key, words in (terms or {}).items():
        name = str(key) if schema.named or isinstance(key, str) else f"x{key}"
        if name not in schema.names:
            raise InputError(
                f"There are terms for the column {name!r}, which the data do not have."
                f"{suggest(name, schema.names)}"
            )
        if not isinstance(words, Mapping) or not 1 <= len(words) <= MOST_TERMS:
            raise InputError(
                f"The terms for {name!r} must map 1 to {MOST_TERMS} words to their meanings, "
                "such as {'high': (38.5, None)}."
            )
        j = schema.names.index(name)
        read = _range if schema.columns[j].categories is None else _category_set
        clauses += [read(j, schema.columns[j], str(word), given) for word, given in words.items()]
    return tuple(clauses)


def _range(j: int, column: Column, word: str, given: Any) -> Clause:
    points = list(given) if isinstance(given, list | tuple) else []
    if len(points) == 2:
        points = [points[0], points[0], points[1], points[1]]
    if len(points) == 4 and all(point is None or isinstance(point, Real) for point in points):
        a, b = (-math.inf if point is None else float(point) for point in points[:2])
        c, d = (math.inf if point is None else float(point) for point in points[2:])
        rise = (a, b) if math.isfinite(b - a) else None
        fall = (c, d) if math.isfinite(d - c) else None
        if a <= b <= c <= d and a < d and (rise or a == b) and (fall or c == d) and (rise or fall):
            return Clause(j, rise, fall, word=word)
    raise InputError(
        f"The term {word!r} of {column.name!r} must be (from, to) or the four rising corners of a "
        f"trapezoid, with None on an open side, such as (38.5, None); not {given!r}."
    )


def _category_set(j: int, column: Column, word: str, given: Any) -> Clause:
    listed = given if isinstance(given, list | tuple) else [given]
    texts, known = [as_text(value) for value in listed], column.category_codes
    codes = sorted({known[text] for text in texts if text in known})
    # A fold may lack a category, so only a term with none that is known is surely a mistake.
    if not codes:
        hint = suggest(texts[0], known) if texts else ""
        raise InputError(
            f"The term {word!r} of {column.name!r} must list categories of that column, "
            f"not {given!r}.{hint}"
        )
    return Clause(j, categories=tuple(codes), word=word)
