"""Deciding each chosen column's type: from the model, the options, the file, or its first rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np
import pyarrow as pa

from dfuzzy.errors import InputError
from dfuzzy.tables.batch import FIELDS
from dfuzzy.tables.columns.choosing import Choice
from dfuzzy.tables.columns.conversion import Kind, Reading, is_string, value_type
from dfuzzy.tables.columns.filtering import columns_in
from dfuzzy.tables.columns.inference import (
    Content,
    Seen,
    feature_content,
    find_number_style,
    look_at,
    target_content,
)
from dfuzzy.tables.columns.markers import Markers
from dfuzzy.tables.columns.recipe import Recipe
from dfuzzy.tables.columns.spelling import ANY_NUMBER, CATEGORY_GAPS, LABEL_GAPS, fold
from dfuzzy.tables.columns.timestamps import ISO, find_date_format
from dfuzzy.tables.options import ReadOptions
from dfuzzy.tables.readers.source import Source
from dfuzzy.tables.schema import Column, Schema


def plan_recipe(
    source: Source,
    choice: Choice,
    options: ReadOptions,
    schema: Schema | None,
    classes: np.ndarray | None,
) -> Recipe:
    tested = columns_in(options.where, source.names) if options.where else []
    needed = dict.fromkeys([*choice.features, *choice.roles.values(), *tested])
    seen = look_at(source, [n for n in needed if n not in source.types], tuple(options.missing))
    planner = _Planner(source, choice, options, seen)
    singles = {FIELDS[role]: planner.single(role, classes) for role in choice.roles}
    if schema is None:
        features = planner.features(singles.get("times"))
        derived = {r.name: r.column for r in features if r.is_time}
        derived |= {r.name: source.derived[r.name] for r in features if r.name in source.derived}
    else:
        features = list(map(planner.for_model, choice.features, schema.columns))
        derived = {c.name: c.source for c in schema.columns if c.name != c.source}
    _check_features(features, source)
    used = {reading.column for reading in (*singles.values(), *features)}
    others = [planner.readings(name)[0] for name in tested if name not in used]
    numbers = {r.column for r in (*features, *singles.values(), *others) if r.kind == "number"}
    style = find_number_style(seen, numbers, options, source)
    missing = Markers.of(options.missing, style.decimal)
    features, others = _marked(features, missing, derived), _marked(others, missing, derived)
    if "y" in singles:
        singles["y"] = replace(singles["y"], missing=planner.target_markers(missing, classes))
    known = {reading.column: reading for reading in (*singles.values(), *features, *others)}
    kept_gaps = LABEL_GAPS if source.has_bare_na else frozenset({""})
    types = {source.types.get(r.column) for r in features if r.kind == "number"}
    is_narrow = types == {pa.float32()} and all(r.kind != "days" for r in features)
    return Recipe(
        tuple(features),
        singles,
        tuple(Reading(name, name, "category", kept_gaps) for name in choice.kept),
        style,
        missing,
        np.dtype(np.float32 if is_narrow else np.float64),
        derived,
        options.where,
        tuple(known[name] for name in tested),
    )


def _marked(readings: list[Reading], missing: Markers, derived: Mapping[str, str]) -> list[Reading]:
    """A stored hour is not the user's cell, so no marker applies to it."""
    return [
        r if r.name in derived and not r.is_time else replace(r, missing=missing) for r in readings
    ]


def _check_features(features: Sequence[Reading], source: Source) -> None:
    if not features:
        raise InputError(
            f"{source.label} has no feature column left, out of {len(source.names)}. Drop fewer; "
            "if the columns were not told apart, give --separator."
        )
    names = {reading.name for reading in features if not reading.is_time}
    for reading in features:
        if reading.is_time and reading.name in names:
            raise InputError(
                f"Column {reading.column!r} gives a column {reading.name!r}, which "
                f"{source.label} has already. Rename or drop one of them."
            )


@dataclass(frozen=True)
class _Planner:
    source: Source
    choice: Choice
    options: ReadOptions
    seen: Mapping[str, Seen]

    def features(self, time: Reading | None) -> list[Reading]:
        """The timestamps that order the rows give features too."""
        names = set(self.choice.features)
        if time and time.is_time and time.column not in self.choice.kept:
            names.add(time.column)
        return [r for name in self.source.names if name in names for r in self.readings(name)]

    def readings(self, name: str) -> list[Reading]:
        content = self._content(name)
        if content == "time":
            kinds: list[Kind] = ["hour", "weekday"]
            kinds += ["days"] if name in self.choice.absolute_time else []
            form = self._date_format(name)
            return [Reading(name, f"{name} {kind}", kind, date_format=form) for kind in kinds]
        if content == "number":
            return [Reading(name, name, "number")]
        gaps = CATEGORY_GAPS - {"NA"} if self._has_na_as_code(name) else CATEGORY_GAPS
        return [self._category(name, gaps, is_truth=content == "truth")]

    def _has_na_as_code(self, name: str) -> bool:
        if (seen := self.seen.get(name)) is None:
            return False
        is_asked = name in self.choice.categorical and seen.share(ANY_NUMBER) < 0.5
        return is_asked or (seen.holds_codes and not self._writes_gaps_as_na)

    @cached_property
    def _writes_gaps_as_na(self) -> bool:
        others = (seen for seen in self.seen.values() if not (seen.is_plain or seen.holds_codes))
        return any("NA" in seen.labels() for seen in others)

    def for_model(self, name: str, column: Column) -> Reading:
        is_computed = column.name != column.source and fold(name) != fold(column.name)
        if is_computed:
            kind = cast(Kind, column.name.rpartition(" ")[2])
            return Reading(name, column.name, kind, date_format=self._date_format(name))
        if column.categories is None:
            return Reading(name, column.name, "number")
        reading = self._for_categories(name, CATEGORY_GAPS, column.categories)
        return replace(reading, name=column.name)

    def single(self, role: str, classes: np.ndarray | None) -> Reading:
        name = self.choice.roles[role]
        declared = self.source.types.get(name)
        if role == "time" and self._content(name) == "time":
            return Reading(name, name, "days", date_format=self._date_format(name))
        if role in ("weight", "time") or (role == "target" and name in self.choice.numeric):
            is_number = True
        elif name in self.choice.categorical:
            is_number = False
        elif role == "target" and classes is not None:
            kind = np.asarray(classes).dtype.kind
            is_number = (
                kind in "fiu" or not len(classes) or (kind == "b" and declared == pa.bool_())
            )
        elif declared is not None:
            is_truth = role == "target" and pa.types.is_boolean(declared)
            is_number = is_truth or _declared_content(declared, name, self.source) == "number"
        elif role != "target":
            is_number = False
        else:
            is_number = target_content(self.seen[name], name, self.source.label) == "number"
        if is_number:
            return Reading(name, name, "number")
        known = () if classes is None or role != "target" else np.asarray(classes).tolist()
        return self._for_categories(name, LABEL_GAPS, tuple(map(str, known)))

    def target_markers(self, missing: Markers, classes: np.ndarray | None) -> Markers:
        """A marked label is a gap, which fits refuse, unless it is known to be a class."""
        if classes is not None:
            return missing.sparing(map(str, np.asarray(classes).tolist()))
        is_asked = self.choice.roles["target"] in self.choice.categorical
        return Markers(missing.words) if is_asked else missing

    def _for_categories(self, name: str, gaps: frozenset[str], known: tuple[str, ...]) -> Reading:
        is_truth = bool(known) and set(known) <= {"True", "False"}
        return replace(self._category(name, gaps, is_truth), known=known)

    def _category(self, name: str, gaps: frozenset[str], is_truth: bool) -> Reading:
        """A format with types has its own way to say that a cell is missing."""
        own = frozenset() if name in self.source.types else gaps
        return Reading(name, name, "category", own, is_truth=is_truth)

    def _content(self, name: str) -> Content:
        if name in self.choice.categorical:
            return "category"
        if name in self.choice.numeric:
            return "number"
        if name in self.choice.absolute_time:
            return "time"
        if name in self.source.types:
            if pa.types.is_dictionary(self.source.types[name]):
                return "category"
            return _declared_content(self.source.types[name], name, self.source)
        seen, form = self.seen[name], self.options.date_format
        content = feature_content(seen, name, self.source.label)
        return "time" if form and content == "category" and seen.fits(form) else content

    def _date_format(self, name: str) -> str:
        seen, form = self.seen.get(name), self.options.date_format
        if seen is None or not len(seen.texts):
            return form or ISO
        if form and (seen.fits(form) or not seen.fits(ISO)):
            return form
        return find_date_format(seen.texts, name, self.source.label)


def _declared_content(declared: pa.DataType, name: str, source: Source) -> Content:
    kind, types = value_type(declared), pa.types
    if types.is_timestamp(kind) or types.is_date(kind):
        return "time"
    if is_string(kind) or kind in (pa.bool_(), pa.binary(), pa.large_binary()):
        return "category"
    if types.is_nested(kind) or not (
        types.is_primitive(kind) or types.is_decimal(kind) or types.is_null(kind)
    ):
        raise InputError(
            f"{source.label}, column {name!r}: its type {kind} is neither numbers nor text. "
            "Leave it out with --drop, or give each of its parts a column."
        )
    return "number"
