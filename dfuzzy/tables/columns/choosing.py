"""Which columns are features, and which are the target, weights, ids or left out."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from dfuzzy.errors import InputError, suggest
from dfuzzy.tables.columns.spelling import fold
from dfuzzy.tables.options import ROLES, ColumnName, ReadOptions
from dfuzzy.tables.phrases import abridged
from dfuzzy.tables.readers.source import Source
from dfuzzy.tables.schema import Column, Schema, missing_columns_error


@dataclass(frozen=True)
class Choice:
    """Columns by their names in the source.

    With a model, `features[j]` is the column that gives the j-th of its schema.
    """

    features: tuple[str, ...]
    roles: dict[str, str]
    kept: tuple[str, ...]
    dropped: tuple[str, ...]
    categorical: frozenset[str]
    numeric: frozenset[str]
    absolute_time: frozenset[str]


class _Finder:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._exact = {*source.names, *source.derived.values()}
        self._folded: dict[str, list[str]] = {}
        for name in self._exact:
            self._folded.setdefault(fold(name), []).append(name)

    def by_name(self, name: str) -> str | None:
        if name in self._exact:
            return name
        found = self._folded.get(fold(name), [])
        if len(found) > 1:
            raise InputError(
                f"{self.source.label} has the columns {found[0]!r} and {found[1]!r}, and "
                f"{name!r} could be either. Spell it as in the file."
            )
        return found[0] if found else None

    def one(self, given: ColumnName, option: str) -> str:
        names, text = self.source.names, str(given)
        if not isinstance(given, int) and (name := self.by_name(text)):
            return name
        text = {"first": "0", "last": "-1"}.get(text, text)
        if re.fullmatch("-?[0-9]{1,9}", text) and -len(names) <= int(text) < len(names):
            return names[int(text)]
        hint = suggest(text, names) or f" Its columns are {describe_columns(self.source)}."
        raise InputError(f"{self.source.label} has no column {given!r} for --{option}.{hint}")

    def many(self, given: Iterable[ColumnName], option: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.one(name, option) for name in given))


def describe_columns(source: Source) -> str:
    names = source.names
    if not source.named:
        return f"without names: give a position from 0 to {len(names) - 1}, or -1 for the last"
    return abridged([repr(name) for name in names])


def choose(source: Source, options: ReadOptions, schema: Schema | None) -> Choice:
    finder = _Finder(source)
    drop, kept = finder.many(options.drop, "drop"), finder.many(options.keep, "keep")
    categorical = frozenset(finder.many(options.categorical, "categorical"))
    numeric = frozenset(finder.many(options.numeric, "numeric"))
    absolute_time = frozenset(finder.many(options.absolute_time, "absolute-time"))
    given = {
        r: finder.one(getattr(options, r), r) for r in ROLES if getattr(options, r) is not None
    }
    _check_no_clash(given, drop, categorical & numeric)
    own = {role: name for role, name in source.roles.items() if name not in drop}
    if own.get("bags") in categorical:
        del own["bags"]
    roles = {role: name for role, name in own.items() if name not in given.values()} | given
    kept = tuple(dict.fromkeys([*(name for name in source.kept if name not in drop), *kept]))
    for name in {*roles.values(), *kept}.difference(source.names):
        raise InputError(f"{source.label} holds only parts of {name!r}. Ingest it with --keep.")
    unused = set(source.unused) - categorical - numeric - absolute_time
    if given.get("target", own.get("target")) != own.get("target"):
        unused.discard(own.get("target", ""))
    taken = {*drop, *kept, *roles.values(), *unused}
    features = tuple(
        name for name in source.names if name not in taken and source.derived.get(name) not in drop
    )
    if schema is not None:
        features = _match(schema, features, finder)
    used = {*features, *kept, *roles.values()}
    dropped = tuple(name for name in source.names if name not in used)
    return Choice(features, roles, kept, dropped, categorical, numeric, absolute_time)


def _check_no_clash(given: dict[str, str], drop: Sequence[str], both: frozenset[str]) -> None:
    for role, name in given.items():
        if name in drop:
            raise InputError(f"Column {name!r} is given to both --{role} and --drop. Choose one.")
        if role != "target" and name == given.get("target"):
            raise InputError(f"Column {name!r} is given to both --target and --{role}. Choose one.")
    for name in both:
        raise InputError(f"Column {name!r} is given to both --categorical and --numeric.")


def _match(schema: Schema, candidates: tuple[str, ...], finder: _Finder) -> tuple[str, ...]:
    """By name if both sides have names. Otherwise by position, if the numbers agree."""
    source = finder.source
    is_numbered = all(re.fullmatch(r"x[0-9]+", name) for name in schema.sources)
    by_position = not (schema.named and source.named)
    if by_position and len(candidates) == len(schema.sources):
        column_of = dict(zip(schema.sources, candidates, strict=True))
        return tuple(column_of[column.source] for column in schema.columns)
    found = [_column_for(column, finder) for column in schema.columns]
    if None not in found and (not by_position or (schema.named and is_numbered)):
        return tuple(filter(None, found))
    if by_position:
        raise InputError(
            f"{source.label} has {len(candidates)} feature columns, but the model has "
            f"{len(schema.sources)}, and without names they are matched by position. Name the "
            "others with --target, --keep or --drop."
        )
    missing = {c.source: None for c, name in zip(schema.columns, found, strict=True) if not name}
    spare = set(source.names).difference(found)
    raise missing_columns_error(f"{source.label} lacks", list(missing), spare)


def _column_for(column: Column, finder: _Finder) -> str | None:
    name = finder.by_name(column.name) or finder.by_name(column.source)
    return (
        name if name in finder.source.types or name not in finder.source.derived.values() else None
    )
