"""What was read: counts that merge across blocks, and their text."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from dfuzzy.kernels import cells
from dfuzzy.tables.batch import Batch, Origin
from dfuzzy.tables.census import MAX_CLASSES
from dfuzzy.tables.columns.spelling import fold_category
from dfuzzy.tables.labels import distinct_labels
from dfuzzy.tables.phrases import abridged, counted, plural, shown
from dfuzzy.tables.schema import Column, Schema
from dfuzzy.tables.survey import MAX_CATEGORIES
from dfuzzy.tables.table import Table, as_text

_MOST_BAGS_COUNTED = 1_000_000
_MOST_CLASSES_SHOWN = 30


@dataclass(frozen=True, eq=False)
class Tally:
    """A block's counts. `labels` and `bags` become None when there are too many to follow."""

    like: Table
    n_rows: int
    low: np.ndarray
    high: np.ndarray
    n_missing: np.ndarray
    categories: Mapping[int, Counter[str]]
    labels: Counter[str] | None
    n_unlabelled: int
    bags: set[Any] | None

    def __add__(self, other: "Tally") -> "Tally":
        labels = bags = None
        if self.labels is not None and other.labels is not None:
            labels = self.labels + other.labels
        if self.bags is not None and other.bags is not None:
            bags = self.bags | other.bags
        return Tally(
            self.like,
            self.n_rows + other.n_rows,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            self.n_missing + other.n_missing,
            {j: _commonest(found + other.categories[j]) for j, found in self.categories.items()},
            labels if len(labels or ()) <= MAX_CLASSES else None,
            self.n_unlabelled + other.n_unlabelled,
            bags if len(bags or ()) <= _MOST_BAGS_COUNTED else None,
        )


def _commonest(counts: Counter[str]) -> Counter[str]:
    return counts if len(counts) <= MAX_CLASSES else Counter(dict(counts.most_common(MAX_CLASSES)))


def count_codes(codes: np.ndarray, levels: np.ndarray) -> Counter[str]:
    """The commonest levels. A gap is NaN or -1."""
    positions = np.fmax(codes, -1).astype(np.intp) if codes.dtype.kind == "f" else codes
    counts = np.bincount(positions + np.intp(1), minlength=len(levels) + 1)[1:]
    used = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), MAX_CLASSES + 1)]
    texts = [level if type(level) is str else as_text(level) for level in levels[used].tolist()]
    return Counter(dict(zip(texts, counts[used].tolist(), strict=True)))


def tally_batch(batch: Batch) -> Tally:
    table: Table = batch.fields["X"]
    y, bags = batch.fields.get("y"), batch.fields.get("bags")
    labels = None
    if y is not None and not (y.dtype.kind == "f" and (y - np.floor(y) > 0).any()):
        labels = count_codes(*distinct_labels(y))
    return Tally(
        Table(np.empty((0, table.shape[1])), table.column_names, derived=table.derived),
        len(batch),
        *cells.column_ranges(table.values),
        {j: count_codes(table.values[:, j], texts) for j, texts in table.levels.items()},
        labels if len(labels or ()) <= MAX_CLASSES else None,
        0 if y is None else int(pd.isna(y).sum()),
        None if bags is None else set(pd.unique(bags).tolist()),
    )


@dataclass(frozen=True)
class Counts:
    """`classes` is None without a target, or if it holds fractions or too many values."""

    n_rows: int
    columns: tuple[Column, ...]
    classes: dict[str, int] | None
    n_unlabelled: int
    n_bags: int | None

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Counts":
        columns = tuple(
            Column(**c | {"categories": None if c["categories"] is None else (*c["categories"],)})
            for c in saved["columns"]
        )
        return cls(**{**saved, "columns": columns})


def summarise(tally: Tally) -> Counts:
    columns = []
    for j, name in enumerate(tally.like.column_names):
        source, n_missing = tally.like.derived.get(name, name), int(tally.n_missing[j])
        low, high, categories = float(tally.low[j]), float(tally.high[j]), None
        if j in tally.categories:
            ranked = sorted(tally.categories[j].items(), key=lambda item: (-item[1], item[0]))
            categories = tuple(text for text, _ in ranked[:MAX_CATEGORIES])
        if categories is not None or not np.isfinite([low, high]).all():
            low = high = 0.0
        columns.append(Column(name, source, categories, low, high, n_missing))
    classes = None if tally.labels is None else dict(sorted(tally.labels.items(), key=_by_label))
    n_bags = None if tally.bags is None else len(tally.bags)
    return Counts(tally.n_rows, tuple(columns), classes, tally.n_unlabelled, n_bags)


def _by_label(item: tuple[str, int]) -> tuple[int, int, str]:
    label = item[0]
    return (0, int(label), "") if label.removeprefix("-").isdecimal() else (1, 0, label)


@dataclass(frozen=True)
class Summary:
    """Rows, column kinds, missing cells, class counts and dropped columns. `str` gives the text."""

    counts: Counts
    origin: Origin
    kept: tuple[str, ...]

    @property
    def schema(self) -> Schema:
        return Schema(self.counts.columns, named=True, missing=self.origin.missing)

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self.counts), **asdict(self.origin), "kept": self.kept}

    def __str__(self) -> str:
        counts, origin = self.counts, self.origin
        kinds = self._by_kind()
        n_features = sum(map(len, kinds.values()))
        lines = [f"Read {plural(counts.n_rows, 'row')} of {plural(n_features, 'feature')}."]
        lines += [f"  {kind} ({len(names):,}): {_listed(names)}" for kind, names in kinds.items()]
        gaps = {column.source: column.n_missing for column in counts.columns if column.n_missing}
        lines.append(f"  missing cells: {counted(gaps) if gaps else 'none'}")
        lines += [f"  {role}: {self._about(role)}" for role in origin.roles]
        for title, names in (("kept", self.kept), ("dropped", origin.dropped)):
            lines += [f"  {title}: {_listed(names)}"] if names else []
        notes = [*origin.notes, *self._look_alikes()[:5]]
        return "\n".join([*lines, *(f"  {note}" for note in notes)])

    def _look_alikes(self) -> list[str]:
        columns = {c.name: c.categories or () for c in self.counts.columns}
        columns[self.origin.roles.get("target", "")] = tuple(self.counts.classes or ())
        notes = []
        for name, texts in columns.items():
            first = {fold_category(text): text for text in reversed(texts)}
            for text in [text for text in texts if first[fold_category(text)] != text][:1]:
                pair = f"{first[fold_category(text)]!r} and {text!r}"
                notes.append(f"Column {name!r} holds both {pair}, which count as different.")
        return notes

    def _by_kind(self) -> dict[str, list[str]]:
        kinds: dict[str, dict[str, None]] = {}
        for column in self.counts.columns:
            kind = "numbers" if column.categories is None else "categories"
            kind = kind if column.name == column.source else "timestamps"
            kinds.setdefault(kind, {})[column.source] = None
        return {kind: list(kinds[kind]) for kind in _KINDS if kind in kinds}

    def _about(self, role: str) -> str:
        counts, text = self.counts, shown(self.origin.roles[role])
        if role == "bags" and counts.n_bags:
            return f"{text}, with {plural(counts.n_bags, 'bag')}"
        if role != "target":
            return text
        if counts.classes and len(counts.classes) <= _MOST_CLASSES_SHOWN:
            classes = ", ".join(f"{shown(label)} ({n:,})" for label, n in counts.classes.items())
            text += f"; rows by value: {classes}"
        elif counts.classes:
            text += f", with {len(counts.classes):,} different values"
        return text + (
            f"; missing in {plural(counts.n_unlabelled, 'row')}" * bool(counts.n_unlabelled)
        )


_KINDS = ("numbers", "categories", "timestamps")


def _listed(names: Sequence[str]) -> str:
    return abridged([shown(name) for name in names])
