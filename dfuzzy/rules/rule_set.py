"""A model written out as rules: complete enough to compute its predictions from."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from dfuzzy.kernels.cells import IS_MISSING, NUMBER
from dfuzzy.rules import html, text
from dfuzzy.rules.terms import Missing, Term
from dfuzzy.rules.words import plain
from dfuzzy.tables.encoder import Encoder
from dfuzzy.tables.schema import Schema


@dataclass(frozen=True)
class Condition:
    """ "`column` is `term`". `word` names the term, and a missing cell gets grade `if_missing`."""

    column: str
    term: Term
    word: str = ""
    if_missing: float = 0.0

    @property
    def takes_gaps(self) -> bool:
        return self.if_missing == 1 and not isinstance(self.term, Missing)

    def __str__(self) -> str:
        gaps = ", or is missing" * self.takes_gaps
        return plain(f"{self.column} {self.term.describe(self.word)}{gaps}")


@dataclass(frozen=True)
class Input:
    """A number that linear parts multiply.

    Kind "number" is the cell, with `fill` for a gap, clipped to [low, high]. Kinds "category" and
    "missing" are 1 or 0. `mean` and `spread` describe it on the training rows.
    """

    column: str
    kind: Literal["number", "category", "missing"]
    category: str | None = None
    fill: float | None = None
    low: float | None = None
    high: float | None = None
    mean: float = 0.0
    spread: float = 1.0

    def __str__(self) -> str:
        if self.kind == "number":
            return plain(self.column)
        return plain(f"[{self.column} is {'missing' if self.category is None else self.category}]")


@dataclass(frozen=True, eq=False)
class Linear:
    """constant + inputs @ weights, in original units, with one column for each output."""

    constant: np.ndarray
    weights: np.ndarray | None = None

    @classmethod
    def on_encoded(cls, encoder: Encoder, constant: np.ndarray, weights: np.ndarray) -> "Linear":
        """Restate weights on an encoder's inputs as weights on `inputs_of(encoder)`."""
        weights = weights / encoder.scale[:, None]
        return cls(constant - encoder.shift @ weights, weights)

    def at(self, inputs: Sequence[float]) -> np.ndarray:
        """The outputs for one row's inputs."""
        return self.constant if self.weights is None else self.constant + inputs @ self.weights


@dataclass(frozen=True, eq=False)
class Rule:
    """IF all `conditions` THEN `effect`. A rule fires with the product of its conditions' grades.

    `coverage` is its mean firing strength on the training rows, and `importance` orders the rules.
    `effect` is None where something else decides, which `note` then says in words.
    """

    id: str
    conditions: tuple[Condition, ...]
    effect: Linear | None
    coverage: float
    importance: float
    note: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class RuleSet:
    """A model's rules, most important first.

    Attributes
    ----------
    outputs : tuple
        The classes, or the target's name.
    combine : {"sum", "average", "other"}
        Scores are `linear` + Σ firing × effect, with the firing strengths divided by their sum
        for "average". With "other", `notes` says how the model decides.
    link : {"softmax", "identity", "share"}
        Predictions are the softmax of the scores, the scores, or scores that are already shares.
    inputs : tuple of Input
        What the weights of `linear` and of first-order effects multiply.
    notes : tuple of str
        Definitions of derived inputs, and whatever else a reader must know.
    threshold : tuple of (class, float), optional
        That class is predicted from this probability up.
    timestamps : tuple of str
        Rules read parts of these columns, with " hour", " weekday" or " days" after the name.
    schema : Schema
        The model's columns, by which the SQL reads a table. It is not in the JSON.
    """

    rules: tuple[Rule, ...]
    outputs: tuple[Any, ...]
    combine: Literal["sum", "average", "other"]
    link: Literal["softmax", "identity", "share"]
    inputs: tuple[Input, ...] = ()
    linear: Linear | None = None
    notes: tuple[str, ...] = ()
    threshold: tuple[Any, float] | None = None
    timestamps: tuple[str, ...] = ()
    schema: Schema | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        ranked = sorted(self.rules, key=lambda rule: -rule.importance)
        object.__setattr__(self, "rules", tuple(ranked))

    def __len__(self) -> int:
        return len(self.rules)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    def __getitem__(self, index: int) -> Rule:
        return self.rules[index]

    def __repr__(self) -> str:
        return self.to_text()

    def to_text(self, full: bool = False) -> str:
        """One line for each rule. Unless `full`, long rules show only their main parts."""
        return text.rule_set_text(self, full)

    def _repr_html_(self) -> str:
        return html.rule_set_html(self)

    def to_sql(self, table: str = "data", keep: Sequence[str] = ()) -> str:
        """One SELECT that predicts the rows of `table`, for DuckDB, SQLite and PostgreSQL.

        It returns the columns to `keep`, `prediction`, and each class's probability.
        """
        from dfuzzy.rules.sql import rule_set_sql

        return rule_set_sql(self, table, [keep] if isinstance(keep, str) else [*map(str, keep)])

    def to_frame(self) -> pd.DataFrame:
        rows = [
            (
                rule.id,
                text.premise(rule, full=True),
                text.conclusion(rule, self, full=True),
                len(rule.conditions),
                rule.coverage,
                rule.importance,
            )
            for rule in self
        ]
        columns = ["id", "if", "then", "n_conditions", "coverage", "importance"]
        return pd.DataFrame(rows, columns=columns)

    def to_json(self) -> str:
        """Everything, unrounded. The manual's page on rules says how to evaluate it."""
        document = asdict(replace(self, schema=None))
        del document["schema"]
        for rule, written in zip(self.rules, document["rules"], strict=True):
            for condition, entry in zip(rule.conditions, written["conditions"], strict=True):
                entry["term"] = {"kind": condition.term.kind, **entry["term"]}
                entry["text"] = str(condition)
        return json.dumps(document, default=_as_json, ensure_ascii=False)


def _as_json(value: Any) -> Any:
    """A class may be a date, say, which JSON lacks."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def inputs_of(encoder: Encoder, schema: Schema) -> tuple[Input, ...]:
    inputs = []
    for e, (source, level) in enumerate(zip(encoder.sources, encoder.levels, strict=True)):
        column = schema.columns[source]
        mean, spread = float(encoder.shift[e]), float(encoder.scale[e])
        if level == NUMBER:
            fill, low, high = (float(a[e]) for a in (encoder.fill, encoder.low, encoder.high))
            inputs.append(Input(column.name, "number", None, fill, low, high, mean, spread))
        elif level == IS_MISSING:
            inputs.append(Input(column.name, "missing", mean=mean, spread=spread))
        else:
            category = (column.categories or ())[level]
            inputs.append(Input(column.name, "category", category, mean=mean, spread=spread))
    return tuple(inputs)
