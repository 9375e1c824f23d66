"""A fitted chain of zero-order modules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dfuzzy.base.firing import Fired
from dfuzzy.errors import InputError
from dfuzzy.kernels.short_rules import N_TERMS, UNUSED, condition_grades, rule_firing
from dfuzzy.kernels.softmax import softmax
from dfuzzy.tables.encoder import Encoder

TILE = 1024


@dataclass(frozen=True, eq=False)
class Features:
    """The original columns, as conditions read them (`raw`) and as distances do (`standard`)."""

    raw: Encoder
    standard: Encoder

    def __len__(self) -> int:
        return len(self.raw)


@dataclass(frozen=True, eq=False)
class Fusion:
    """A layer's inputs: the features, each earlier layer's decisions, and the similarities.

    The features move by `shifts` (n_features, n_classes) times the decisions of the layer
    `projected`. `stored` (n_stored, n_features) holds standardised training rows.
    """

    projected: int
    shifts: np.ndarray
    stored: np.ndarray

    def inputs(
        self, raw: np.ndarray, standard: np.ndarray, decisions: Sequence[np.ndarray]
    ) -> np.ndarray:
        """Shape (n_inputs, n_rows); `raw` and `decisions` also have a column for each row."""
        if not decisions:
            return raw
        distances = 2 * self.stored @ standard.T
        distances -= np.einsum("ij,ij->i", standard, standard)
        distances -= (self.stored**2).sum(axis=1)[:, None]
        similarities = np.exp(distances / (2 * len(raw)))
        return np.vstack([raw + self.shifts @ decisions[self.projected], *decisions, similarities])


@dataclass(frozen=True, eq=False)
class Premises:
    """IF-parts. A row of `rules` lists conditions, which are as in `condition_grades`."""

    anchors: np.ndarray
    width: float
    sources: np.ndarray
    terms: np.ndarray
    rules: np.ndarray

    def __post_init__(self) -> None:
        if (
            self.anchors.shape[1:] != (N_TERMS,)
            or self.terms.shape != self.sources.shape
            or ((self.sources < 0) | (self.sources >= len(self.anchors))).any()
            or ((self.rules < UNUSED) | (self.rules >= len(self.sources))).any()
        ):
            raise InputError("The rules and their conditions do not fit together.")

    def __len__(self) -> int:
        return len(self.rules)

    def grades(self, inputs: np.ndarray) -> np.ndarray:
        return condition_grades(inputs, self.anchors, self.sources, self.terms, self.width)

    def firing(self, inputs: np.ndarray) -> np.ndarray:
        """Shape (n_rules, n_rows), not normalised."""
        if len(inputs) != len(self.anchors):
            raise InputError("A layer's rules do not fit its inputs.")
        return rule_firing(self.grades(inputs), self.rules)


@dataclass(frozen=True, eq=False)
class Layer:
    """Scores are `carry` × the previous scores + `bias` + Σ firing × `consequents`.

    Its decisions are the softmax of the scores. `coverage` and `spread` are the mean and the
    standard deviation of each rule's firing strength on the training rows.
    """

    fusion: Fusion
    premises: Premises
    consequents: np.ndarray
    carry: np.ndarray
    bias: np.ndarray
    C: float
    coverage: np.ndarray
    spread: np.ndarray

    def scores(self, previous: np.ndarray, firing: np.ndarray) -> np.ndarray:
        return self.carry * previous + self.bias + firing.T @ self.consequents


class Reached(NamedTuple):
    """Some rows on their way along the chain."""

    raw: np.ndarray
    standard: np.ndarray
    scores: np.ndarray
    decisions: tuple[np.ndarray, ...] = ()
    firings: tuple[np.ndarray, ...] = ()

    def inputs(self, fusion: Fusion) -> np.ndarray:
        return fusion.inputs(self.raw, self.standard, self.decisions)

    def through(self, layer: Layer) -> "Reached":
        firing = layer.premises.firing(self.inputs(layer.fusion))
        scores = layer.scores(self.scores, firing)
        decisions = (*self.decisions, softmax(scores.copy()).T)
        return self._replace(scores=scores, decisions=decisions, firings=(*self.firings, firing))


@dataclass(frozen=True, eq=False)
class Chain:
    """H-TSK-FS. Before the first layer, the scores are `prior`: the logs of the class shares."""

    features: Features
    prior: np.ndarray
    layers: tuple[Layer, ...]

    def extended(self, layer: Layer) -> "Chain":
        return replace(self, layers=(*self.layers, layer))

    def reach(self, codes: np.ndarray) -> Reached:
        raw = np.ascontiguousarray(self.features.raw.encode(codes).T)
        scores = np.tile(self.prior, (len(codes), 1))
        reached = Reached(raw, self.features.standard.encode(codes), scores)
        for layer in self.layers:
            reached = reached.through(layer)
        return reached

    def firing(self, codes: np.ndarray) -> np.ndarray:
        """All layers' firing strengths; column k belongs to the rule with id R(k + 1)."""
        return np.vstack([np.vstack(self.reach(tile).firings).T for tile in tiles(codes)])

    def trace(self, codes: np.ndarray) -> tuple[Fired, np.ndarray]:
        """The rules that fire and the probabilities, from one run along the chain."""
        firing = np.empty((sum(len(layer.premises) for layer in self.layers), len(codes)))
        probabilities = np.empty((len(codes), len(self.prior)))
        for rows in (slice(start, start + TILE) for start in range(0, len(codes), TILE)):
            reached = self.reach(codes[rows])
            np.concatenate(reached.firings, out=firing[:, rows])
            probabilities[rows] = reached.decisions[-1].T
        return Fired.of(firing.T), probabilities

    def probabilities(self, codes: np.ndarray) -> np.ndarray:
        return np.vstack([self.reach(tile).decisions[-1].T for tile in tiles(codes)])


def tiles(rows: np.ndarray) -> Iterator[np.ndarray]:
    """Runs of rows that stay in the cache. No rows give one empty run."""
    return (rows[start : start + TILE] for start in range(0, max(len(rows), 1), TILE))
