"""A chain as rules in original units, with a name and a definition for each derived input."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from dfuzzy.kernels.short_rules import IS_NOT_SET, N_TERMS, UNUSED, condition_grades
from dfuzzy.rules import (
    WORDS,
    Condition,
    Input,
    Linear,
    Missing,
    OneOf,
    Rule,
    RuleSet,
    Term,
    conjoin,
    format_number,
    inputs_of,
)
from dfuzzy.rules.layered import Decision, Derived, LayeredRuleSet, Shifted, Similarity, unused_name
from dfuzzy.tables.schema import Schema
from dfuzzy.tsk.hierarchical.chain import Chain

_WORDS_BY_COUNT = {2: (1, 3), 3: (1, 2, 3), 4: (0, 1, 3, 4), 5: (0, 1, 2, 3, 4)}


@dataclass(frozen=True)
class GaussianUnion(Term):
    """1 - Π (1 - exp(-(u - s)² / 2 width²)) over the terms s from `first` to `last`.

    The position u is s at anchors[s], linear between the anchors and constant beyond them.
    """

    kind: ClassVar[str] = "gaussian_union"
    anchors: tuple[float, ...]
    first: int
    last: int
    width: float

    def membership(self, values: np.ndarray) -> np.ndarray:
        anchors = np.pad(self.anchors, (0, N_TERMS - len(self.anchors)), mode="edge")
        inputs = np.clip(np.asarray(values, np.float64), anchors[0], anchors[-1])[None]
        terms = np.array([(2 << self.last) - (1 << self.first)])
        return condition_grades(inputs, anchors[None], np.zeros(1, np.int64), terms, self.width)[0]

    def describe(self, word: str) -> str:
        low, high = (format_number(self.anchors[s]) for s in (self.first, self.last))
        if self.first == 0:
            return f"is {word} (≤ {high})"
        if self.last == len(self.anchors) - 1:
            return f"is {word} (≥ {low})"
        return f"is {word} ({f'about {low}' if self.first == self.last else f'{low} to {high}'})"

    @property
    def word(self) -> str:
        words = [WORDS[index] for index in _WORDS_BY_COUNT[len(self.anchors)]]
        if self.first == self.last:
            return words[self.first]
        if self.first == 0:
            return f"at most {words[self.last]}"
        if self.last == len(words) - 1:
            return f"at least {words[self.first]}"
        return f"{words[self.first]} to {words[self.last]}"


def describe(chain: Chain, schema: Schema, classes: tuple[Any, ...]) -> RuleSet:
    """Effects include the later layers' carries, so that the scores are one sum over all rules."""
    writer = _Writer(chain, schema, classes)
    rules: list[Rule] = []
    for depth, layer in enumerate(chain.layers):
        premises, effects = layer.premises, layer.consequents * writer.later_carry(depth)
        for k, listed in enumerate(premises.rules):
            conditions: tuple[Condition, ...] = ()
            for index in listed[listed != UNUSED]:
                conditions = conjoin(conditions, writer.condition(depth, index))
            importance = float(layer.spread[k] * np.ptp(effects[k]))
            coverage, note = float(layer.coverage[k]), f"layer {depth + 1}"
            rules.append(
                Rule(
                    f"R{len(rules) + 1}", conditions, Linear(effects[k]), coverage, importance, note
                )
            )
    derived = tuple(writer.derived[key] for key in sorted(writer.derived))
    constant = Linear(writer.constant(len(chain.layers) - 1))
    return LayeredRuleSet(
        tuple(rules), classes, "sum", "softmax", writer.standard, constant, derived=derived
    )


class _Writer:
    """Words conditions, and collects the derived inputs that they need, in computing order."""

    def __init__(self, chain: Chain, schema: Schema, classes: tuple[Any, ...]) -> None:
        self.chain, self.classes = chain, classes
        self.standard = inputs_of(chain.features.standard, schema)
        self.raw = inputs_of(chain.features.raw, schema)
        self.derived: dict[tuple[int, int, int], Derived] = {}
        self._taken = set(schema.names)

    def later_carry(self, depth: int) -> np.ndarray:
        carries = [layer.carry for layer in self.chain.layers[depth + 1 :]]
        return np.prod([np.ones(len(self.classes)), *carries], axis=0)

    def constant(self, depth: int) -> np.ndarray:
        scores = self.chain.prior
        for layer in self.chain.layers[: depth + 1]:
            scores = layer.carry * scores + layer.bias
        return scores

    def condition(self, depth: int, index: int) -> Condition:
        premises = self.chain.layers[depth].premises
        source, terms = int(premises.sources[index]), int(premises.terms[index])
        feature = self.raw[source] if source < len(self.raw) else None
        if feature is not None and feature.kind != "number":
            return _on_flag(feature, negated=terms == IS_NOT_SET)
        anchors = tuple(np.unique(premises.anchors[source]).tolist())
        first, last = (terms & -terms).bit_length() - 1, terms.bit_length() - 1
        term = GaussianUnion(anchors, first, last, premises.width)
        if feature is None or self.chain.layers[depth].fusion.shifts[source].any():
            return Condition(self._name(depth, source), term, term.word)
        return Condition(
            feature.column, term, term.word, float(term.membership(np.array([feature.fill]))[0])
        )

    def _name(self, depth: int, source: int) -> str:
        n_classes, beyond = len(self.classes), source - len(self.raw)
        if beyond < 0:
            return self._define((depth, 0, source), self._shifted(depth, source))
        if beyond < depth * n_classes:
            return self._decision(*divmod(beyond, n_classes))
        row = beyond - depth * n_classes
        return self._define((depth, 1, row), self._similarity(depth, row))

    def _define(self, place: tuple[int, int, int], item: Derived) -> str:
        if place not in self.derived:
            self.derived[place] = replace(item, name=unused_name(item.name, self._taken))
        return self.derived[place].name

    def _decision(self, depth: int, output: int) -> str:
        if (depth, 2, output) in self.derived:
            return self.derived[depth, 2, output].name
        n_rules = sum(len(layer.premises) for layer in self.chain.layers[: depth + 1])
        label = str(self.classes[output])
        decision = Decision(
            f"layer{depth + 1}({label})",
            depth + 1,
            label,
            output,
            tuple(f"R{k + 1}" for k in range(n_rules)),
            tuple(self.constant(depth).tolist()),
            tuple((1 / self.later_carry(depth)).tolist()),
        )
        return self._define((depth, 2, output), decision)

    def _shifted(self, depth: int, source: int) -> Shifted:
        fusion, feature = self.chain.layers[depth].fusion, self.raw[source]
        by = tuple(self._decision(fusion.projected, c) for c in range(len(self.classes)))
        weights = tuple(fusion.shifts[source].tolist())
        return Shifted(f"{feature.column}@{depth + 1}", feature, by, weights)

    def _similarity(self, depth: int, index: int) -> Similarity:
        """The row's most unusual cells are worded first."""
        stored, encoder = (
            self.chain.layers[depth].fusion.stored[index],
            self.chain.features.standard,
        )
        row, cells = encoder.shift + encoder.scale * stored, []
        flagged = (item for item, value in zip(self.standard, row, strict=True) if value > 0.5)
        gaps = {item.column for item in flagged if item.kind == "missing"}
        for e in np.argsort(-np.abs(stored), kind="stable"):
            item = self.standard[e]
            if item.kind == "number" and item.column in gaps:
                continue  # its value is only the filling
            if item.kind == "number":
                cells.append(f"{item} = {format_number(row[e], item.spread / 10)}")
            elif row[e] > 0.5:
                cells.append(str(_on_flag(item, negated=False)))
        return Similarity(f"similarity{depth + 1}.{index + 1}", tuple(row.tolist()), tuple(cells))


def _on_flag(flag: Input, negated: bool) -> Condition:
    if flag.category is None:
        return Condition(flag.column, Missing(negated), if_missing=float(not negated))
    return Condition(flag.column, OneOf((flag.category,), negated), if_missing=float(negated))
