"""Splits rows' scores into a base, a part for each rule that fired, and one for each column."""

from typing import Any, NamedTuple

import numpy as np

from dfuzzy.base.firing import Fired, in_firing_order
from dfuzzy.base.outputs import decide, outputs_of
from dfuzzy.blocks.block import reusing
from dfuzzy.errors import InputError
from dfuzzy.kernels import reasons
from dfuzzy.kernels.cells import IS_MISSING, NUMBER
from dfuzzy.metrics import positive_class
from dfuzzy.rules import Input, Linear, RuleSet
from dfuzzy.rules.layered import LayerOutput
from dfuzzy.rules.prose import Prose
from dfuzzy.tables.encoder import Encoder
from dfuzzy.tables.schema import Schema

_TILE_CELLS = 2**16


class Parts(NamedTuple):
    """Some rows, explained. `outputs` are probabilities, or a regressor's one column of values.

    The score is about output `chosen` against output `rival`, which is -1 if there is none.
    `by_rule` has a part for each entry of `fired`, and `by_column` a line for each row.
    """

    codes: np.ndarray
    outputs: np.ndarray
    predicted: np.ndarray
    chosen: np.ndarray
    rival: np.ndarray
    fired: Fired
    by_rule: np.ndarray
    by_column: np.ndarray


class Explainer:
    """A rule set as arrays: score = base + Σ firing × effect + Σ weight × (input - its mean).

    `scale` names the score: "log-odds", "probability", "value", or "code" for a model that picks
    the class with the nearest code. First-order rules blend their weights by firing strength.
    """

    def __init__(self, estimator: Any, label: Any = None) -> None:
        rules: RuleSet = estimator.rules()
        self.model, self.schema, self.rule_set = estimator.model_, estimator.schema_, rules
        self.rules, self.prose = in_firing_order(self.model, rules), Prose(self.schema, rules)
        self._outputs = outputs_of(estimator)
        self.classes: Any = getattr(estimator, "classes_", None)
        self.threshold = getattr(estimator, "threshold_", None)
        self.label = None
        if label is not None:
            if self.classes is None:
                raise InputError("label names a class, and a regressor has none.")
            self.label = self.classes.tolist().index(positive_class(self.classes, label))
        self.scale = {"softmax": "log-odds", "share": "probability"}.get(
            rules.link, "value" if self.classes is None else "code"
        )
        self.effects = np.array([self._at_mean(rule.effect) for rule in self.rules]).reshape(
            len(rules), len(rules.outputs)
        )
        self.base = self._at_mean(rules.linear)
        if rules.combine == "average" or rules.link == "share":
            # The strengths add up to 1, so any base is exact; this one is the average answer.
            self.base = self._average(estimator.training_.class_weights)
            self.effects -= self.base
        self.means = {item.column: item.mean for item in rules.inputs if item.kind == "number"}
        self.weights = self._weights()
        inputs = rules.inputs if self.weights is not None else ()
        self.encoder = _centring_encoder(inputs, self.schema) if inputs else None
        self.columns = np.unique(self.encoder.sources) if self.encoder else np.zeros(0, np.intp)

    def _at_mean(self, effect: Linear | None) -> np.ndarray:
        if effect is None:
            return np.zeros(len(self.rule_set.outputs))
        return effect.at([item.mean for item in self.rule_set.inputs])

    def _average(self, class_weights: np.ndarray) -> np.ndarray:
        if self.classes is None:
            return np.array([rule.coverage for rule in self.rules]) @ self.effects
        shares = class_weights / class_weights.sum()
        return np.log(shares) if self.scale == "log-odds" else shares

    def _weights(self) -> np.ndarray | None:
        """Shape (1, n_outputs, n_inputs) for a linear stage, or (n_rules, ...) at first order."""
        stages = [self.rule_set.linear, *(rule.effect for rule in self.rules)]
        found = [s.weights.T for s in stages if s is not None and s.weights is not None]
        return np.ascontiguousarray(found) if found and found[0].size else None

    def parts(self, codes: np.ndarray) -> Parts:
        fired, outputs, firing = self._trace(codes)
        predicted, chosen, rival = self._sides(outputs)
        places, effects = fired.rules, self.effects
        if fired.answers is not None:
            places, effects = np.arange(len(places), dtype=np.int32), fired.answers - self.base
        own = np.zeros_like(chosen) if self.scale == "code" else chosen
        by_rule = reasons.rule_parts(fired.rows, places, fired.strengths, effects, own, rival)
        by_column = self._column_parts(codes, firing, own, rival)
        if self.scale == "code":
            by_rule *= self._in_nearest_layer(fired, firing, by_column, chosen)
        return Parts(codes, outputs, predicted, chosen, rival, fired, by_rule, by_column)

    def _trace(self, codes: np.ndarray) -> tuple[Fired, np.ndarray, Any]:
        """The outputs are the model's own, so that an explanation never differs from `predict`."""
        if hasattr(self.model, "trace"):
            fired, outputs = self.model.trace(codes)
            return fired, outputs, None
        with reusing():
            firing, outputs = self.model.firing(codes), self._outputs(codes)
        return Fired.of(firing), outputs, firing

    def _sides(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        nobody = np.full(len(outputs), -1, np.int32)
        if self.threshold is None:
            predicted = reasons.best_other(outputs, nobody) if outputs.shape[1] > 1 else nobody + 1
        else:
            predicted = decide(outputs, self.threshold).astype(np.int32)
        chosen = predicted if self.label is None else np.full_like(predicted, self.label)
        rival = reasons.best_other(outputs, chosen) if self.scale == "log-odds" else nobody
        return predicted, chosen, rival

    def _column_parts(
        self, codes: np.ndarray, firing: np.ndarray, chosen: np.ndarray, rival: np.ndarray
    ) -> np.ndarray:
        if self.encoder is None or self.weights is None:
            return np.zeros((len(codes), 0))
        inputs, weights = self.encoder.encode(codes), self.weights
        if len(weights) == 1:
            reasons.weigh_inputs(inputs, weights, chosen, rival)
        else:
            tile = max(_TILE_CELLS // weights[0].size, 16)
            for rows in (slice(start, start + tile) for start in range(0, len(codes), tile)):
                blended = firing[rows] @ weights.reshape(len(weights), -1)
                blended = blended.reshape(-1, *weights.shape[1:])
                reasons.weigh_inputs(inputs[rows], blended, chosen[rows], rival[rows])
        if np.array_equal(self.encoder.sources, self.columns):
            return inputs
        return inputs @ (self.encoder.sources[:, None] == self.columns).astype(np.float64)

    def _in_nearest_layer(
        self, fired: Fired, firing: np.ndarray, by_column: np.ndarray, chosen: np.ndarray
    ) -> np.ndarray:
        """Only the layer that comes nearest to the class's code counts; 0 is the linear stage."""
        rules: Any = self.rule_set
        layers = [item.rules for item in rules.derived if isinstance(item, LayerOutput)]
        layer_of = np.repeat(np.arange(len(layers)) + 1, [len(ids) for ids in layers])
        by_layer = firing @ (self.effects * (layer_of[:, None] == np.arange(len(layers) + 1)))
        gaps = self.base[0] + by_column.sum(axis=1) - np.array(rules.label_codes)[chosen]
        nearest = np.abs(by_layer + gaps[:, None]).argmin(axis=1)
        return layer_of[fired.rules] == nearest[fired.rows]

    def bases(self, parts: Parts) -> np.ndarray:
        if len(self.base) == 1:
            return np.full(len(parts.chosen), self.base[0])
        return self.base[parts.chosen] - np.append(self.base, 0)[parts.rival]

    def scores(self, parts: Parts) -> np.ndarray:
        by_rules = np.bincount(parts.fired.rows, parts.by_rule, len(parts.chosen))
        return self.bases(parts) + by_rules + parts.by_column.sum(axis=1)


def _centring_encoder(inputs: tuple[Input, ...], schema: Schema) -> Encoder:
    position = {name: j for j, name in enumerate(schema.names)}
    sources, levels, settings = [position[item.column] for item in inputs], [], []
    for item, source in zip(inputs, sources, strict=True):
        if item.category is not None:
            levels.append(schema.columns[source].category_codes[item.category])
        else:
            levels.append(NUMBER if item.kind == "number" else IS_MISSING)
        settings.append((item.fill or 0.0, item.low or 0.0, item.high or 0.0, item.mean, 1.0))
    return Encoder(np.array(sources), np.array(levels), *np.array(settings).T)
