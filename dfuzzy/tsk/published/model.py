"""A fitted linear stage with its stacked layers, and the nearest-label decision."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dfuzzy.errors import InputError
from dfuzzy.kernels.softmax import softmax
from dfuzzy.tables.encoder import Encoder
from dfuzzy.tsk.antecedents import Antecedents

CENTRES = np.linspace(0, 1, 5)

_TILE = 1024


@dataclass(frozen=True, eq=False)
class StackedLayer:
    """One I-TSK-FC. After the first, its last input is the previous layer's output.

    That output is scaled from `previous_range` to [0, 1]. `coverage` is each rule's mean firing
    strength on the training rows.
    """

    antecedents: Antecedents
    previous_range: tuple[float, float] | None
    consequents: np.ndarray
    coverage: np.ndarray

    def __post_init__(self) -> None:
        if self.consequents.shape != (len(self.antecedents),):
            raise InputError("The rules' IF-parts and THEN-parts do not fit together.")


def layer_inputs(
    features: np.ndarray, previous: np.ndarray, previous_range: tuple[float, float] | None
) -> np.ndarray:
    if previous_range is None:
        return features
    low, high = previous_range
    return np.column_stack([features, np.clip((previous - low) / (high - low), 0, 1)])


class Outputs(NamedTuple):
    """For some rows: the linear stage's output, and each layer's firing strengths and output."""

    linear: np.ndarray
    firings: list[np.ndarray]
    layers: list[np.ndarray]

    @property
    def last(self) -> np.ndarray:
        return self.layers[-1] if self.layers else self.linear


@dataclass(frozen=True, eq=False)
class PublishedModel:
    """The candidates are the linear output, and that plus each single layer's output.

    The class whose label code lies nearest to any candidate wins. Probabilities are the softmax
    of -`sharpness` × those distances, so they never disagree with that decision.
    """

    encoder: Encoder
    label_codes: np.ndarray
    weights: np.ndarray
    layers: tuple[StackedLayer, ...] = ()
    sharpness: float = 1.0

    @property
    def n_layers(self) -> int:
        return len(self.layers)

    @property
    def n_rules(self) -> int:
        return sum(len(layer.consequents) for layer in self.layers)

    def outputs(self, features: np.ndarray) -> Outputs:
        found = Outputs(features @ self.weights, [], [])
        for layer in self.layers:
            inputs = layer_inputs(features, found.last, layer.previous_range)
            found.firings.append(layer.antecedents.firing(inputs))
            found.layers.append(found.firings[-1] @ layer.consequents)
        return found

    def distances(self, codes: np.ndarray) -> np.ndarray:
        """From each class's label code to the nearest candidate, of shape (n_rows, n_classes)."""
        distances = np.empty((len(codes), len(self.label_codes)))
        for start in range(0, len(codes), _TILE):
            found = self.outputs(self.encoder.encode(codes[start : start + _TILE]))
            gaps = found.linear[:, None] - self.label_codes
            nearest = np.abs(gaps, out=distances[start : start + _TILE])
            for output in found.layers:
                np.minimum(nearest, np.abs(gaps + output[:, None]), out=nearest)
        return distances

    def probabilities(self, codes: np.ndarray) -> np.ndarray:
        return softmax(-self.sharpness * self.distances(codes))

    def firing(self, codes: np.ndarray) -> np.ndarray:
        """Normalised within each layer; column k belongs to the rule with id R(k + 1)."""
        firings = self.outputs(self.encoder.encode(codes)).firings
        return np.hstack([np.empty((len(codes), 0)), *firings])
