"""A fitted ID-TSK-FC model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from dfuzzy.blocks import reuse
from dfuzzy.errors import InputError
from dfuzzy.kernels.rule_firing import fire
from dfuzzy.kernels.softmax import softmax
from dfuzzy.tables.encoder import Encoder

Span = tuple[float, float]


@dataclass(frozen=True)
class Clause:
    """A condition on the schema's column `column`; a missing cell gets the grade `if_missing`.

    With `categories`, those codes get 1 and all others 0. Otherwise the grade is a smooth rise
    times a smooth fall, as in `rules.Trapezoid`. `negated` swaps 1 and 0 for categories, and so
    the empty set and its negation say "is missing" and "is not missing" of any column.
    """

    column: int
    rise: Span | None = None
    fall: Span | None = None
    categories: tuple[int, ...] | None = None
    negated: bool = False
    if_missing: float = 0.0
    word: str = ""


@dataclass(frozen=True, eq=False)
class Premises:
    """The IF-parts: rule k fires with the product of the grades of `clauses[k]`."""

    clauses: tuple[tuple[Clause, ...], ...]

    def __post_init__(self) -> None:
        if any(min((c.column, *(c.categories or ()))) < 0 for rule in self.clauses for c in rule):
            raise InputError("A rule names a column or category that cannot exist.")

    def __len__(self) -> int:
        return len(self.clauses)

    @cached_property
    def _arrays(self) -> tuple[Any, ...]:
        flat = [clause for rule in self.clauses for clause in rule]
        rules = np.repeat(np.arange(len(self)), [len(rule) for rule in self.clauses])
        used, columns = np.unique(np.array([c.column for c in flat], np.int64), return_inverse=True)
        absent = (np.nan, np.nan)
        edges = np.array([(*(c.rise or absent), *(c.fall or absent)) for c in flat], np.float64)
        # The last entry of a table serves every later code.
        width = 2 + max((code for c in flat for code in c.categories or ()), default=-1)
        tables, table_rows = np.zeros((len(flat), width)), np.full(len(flat), -1)
        for index, clause in enumerate(flat):
            if clause.categories is not None:
                table_rows[index], tables[index] = index, clause.negated
                tables[index, list(clause.categories)] = not clause.negated
        if_missing = np.array([clause.if_missing for clause in flat], np.float64)
        return used, rules, columns, edges.reshape(-1, 4), if_missing, table_rows, tables, len(self)

    def firing(self, codes: np.ndarray) -> np.ndarray:
        """Firing strengths of shape (n_rows, n_rules)."""
        used = self._arrays[0]
        if len(used) and used[-1] >= codes.shape[1]:
            raise InputError("The rules do not fit their schema.")
        return fire(codes, *self._arrays).T

    def select(self, rules: np.ndarray) -> "Premises":
        return Premises(tuple(self.clauses[k] for k in rules))


@dataclass(frozen=True, eq=False)
class CorrectedLinear:
    """Scores are intercept + inputs @ weights + firing @ effects, with a column for each class.

    `ids`, `coverage` and `importance` have an entry for each rule. `class_factors` are the
    weights that the classes had in training.
    """

    encoder: Encoder
    intercept: np.ndarray
    weights: np.ndarray
    premises: Premises
    effects: np.ndarray
    ids: tuple[str, ...]
    coverage: np.ndarray
    importance: np.ndarray
    n_layers: int
    class_factors: np.ndarray

    def __post_init__(self) -> None:
        n_classes, n_rules = len(self.intercept), len(self.premises)
        if (
            self.weights.shape != (len(self.encoder), n_classes)
            or self.effects.shape != (n_rules, n_classes)
            or {len(self.ids), len(self.coverage), len(self.importance)} != {n_rules}
        ):
            raise InputError("The rules' IF-parts and THEN-parts do not fit together.")

    @property
    def n_rules(self) -> int:
        return len(self.ids)

    def firing(self, codes: np.ndarray) -> np.ndarray:
        """Firing strengths; column k belongs to the rule `ids[k]`."""
        return reuse(Premises.firing, self.premises, codes)

    def scores(self, codes: np.ndarray) -> np.ndarray:
        scores = reuse(Encoder.encode, self.encoder, codes) @ self.weights
        scores += self.firing(codes) @ self.effects
        scores += self.intercept
        return scores

    def probabilities(self, codes: np.ndarray) -> np.ndarray:
        return softmax(self.scores(codes))

    def select(self, rules: np.ndarray) -> "CorrectedLinear":
        """The model with just these rules, in this order."""
        return replace(
            self,
            premises=self.premises.select(rules),
            effects=self.effects[rules],
            ids=tuple(self.ids[k] for k in rules),
            coverage=self.coverage[rules],
            importance=self.importance[rules],
        )
