"""One zero-order module: its inputs and rules from a sample, and its ridge regression."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dfuzzy.base.ridge import Moments, Spectrum, decompose
from dfuzzy.blocks.records import merge_in_order
from dfuzzy.kernels.cells import NUMBER
from dfuzzy.kernels.softmax import softmax
from dfuzzy.tables.sample import Sample
from dfuzzy.tsk.hierarchical.chain import Chain, Fusion, Layer, Premises, tiles
from dfuzzy.tsk.hierarchical.growing import RIDGE, choose_rules, promising_inputs
from dfuzzy.tsk.hierarchical.terms import (
    DECISION_ANCHORS,
    FLAG_ANCHORS,
    place_anchors,
    possible_conditions,
)

_LEAST_DOUBT = 0.05
_BALANCE = 0.75  # how far the placing of terms evens out the classes


@dataclass(frozen=True)
class Settings:
    """What shapes every layer. The depth and C are not here, so that searches share layers."""

    n_rules: int
    max_conditions: int
    n_stored: int
    alpha: float
    width: float


class Draft(NamedTuple):
    """A module's inputs and IF-parts, with their moments and firing statistics on a sample."""

    fusion: Fusion
    premises: Premises
    moments: Moments
    coverage: np.ndarray
    spread: np.ndarray


@dataclass(frozen=True, eq=False)
class Module:
    """A draft's regression, up to the penalty. It is centred, so the bias goes unpenalised."""

    draft: Draft
    spectrum: Spectrum
    mean_firing: np.ndarray
    mean_target: np.ndarray
    n_observations: float

    def layer(self, C: float | None) -> Layer:
        """The ridge solution, added to the previous scores as it is."""
        if C is None:
            penalty, _ = self.spectrum.best_penalty(self.n_observations, RIDGE)
        else:
            penalty = 1 / (2 * C)
        consequents = self.spectrum.solve(penalty)
        bias = self.mean_target - self.mean_firing @ consequents
        fusion, premises, _, coverage, spread = self.draft
        carry = np.ones(len(bias))
        return Layer(fusion, premises, consequents, carry, bias, 0.5 / penalty, coverage, spread)


def pose(draft: Draft, moments: Moments, n_observations: float) -> Module:
    gram, cross, squares = moments
    means, mean_target = gram[-1] / gram[-1, -1], cross[-1] / gram[-1, -1]
    centred = Moments(
        gram - np.outer(gram[-1], means),
        cross - np.outer(gram[-1], mean_target),
        squares - cross[-1] @ mean_target,
    )
    spectrum = decompose(centred)
    spectrum = replace(spectrum, basis=spectrum.basis[:-1])
    return Module(draft, spectrum, means[:-1], mean_target, n_observations)


def sum_moments(chain: Chain, fusion: Fusion, premises: Premises, *rows: np.ndarray) -> Moments:
    """The moments of the layer after `chain`, over `rows`: codes, classes and weights."""
    parts = []
    for codes, y, weight in zip(*map(tiles, rows), strict=True):
        reached = chain.reach(codes)
        targets, doubt = _newton_targets(reached.scores, y)
        parts.append(_moments(premises.firing(reached.inputs(fusion)), targets, weight * doubt))
    return merge_in_order(*parts)


def _moments(firing: np.ndarray, targets: np.ndarray, weight: np.ndarray) -> Moments:
    """Φ has a last column of ones."""
    root = np.sqrt(weight)
    design, targets = np.vstack([firing * root, root]), targets * root[:, None]
    return Moments(design @ design.T, design @ targets, float((targets**2).sum()))


def _newton_targets(scores: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What the scores still lack, (one-hot - p) / doubt, and each row's doubt.

    Doubt is tr H² / tr H, a typical eigenvalue of the log loss's Hessian H = diag p - p pᵀ. So
    least squares weighted by it is a Newton step, and one Gram matrix serves all classes.
    """
    shares = softmax(scores.copy())
    second = np.einsum("ij,ij->i", shares, shares)
    third = np.einsum("ij,ij,ij->i", shares, shares, shares)
    doubt = (second - 2 * third + second * second) / np.maximum(1 - second, 1e-6)
    doubt = np.maximum(doubt, _LEAST_DOUBT)
    shares[np.arange(len(y)), y] -= 1
    return shares / -doubt[:, None], doubt


def draft_module(
    chain: Chain, sample: Sample, settings: Settings, projected: int, seed: int
) -> Draft:
    """The layer after `chain`. Terms and stored rows go where the chain errs."""
    rng = np.random.default_rng([seed, len(chain.layers)])
    reached = chain.reach(sample.codes)
    targets, doubt = _newton_targets(reached.scores, sample.y)
    shares = sample.weight / sample.weight.sum()
    weight = doubt * shares * sample.count.sum()
    attention = weight * np.abs(targets).sum(axis=1) + 1e-12
    attention /= np.bincount(sample.y, attention)[sample.y] ** _BALANCE
    fusion = _draw_fusion(chain, projected, reached.standard, attention, settings, rng)
    inputs = reached.inputs(fusion)
    offered = promising_inputs(inputs, targets, weight)
    possible = _possible_premises(chain, inputs, offered, attention, settings.width)
    premises = choose_rules(
        possible, inputs, targets, weight, settings.n_rules, settings.max_conditions, rng
    )
    firing = premises.firing(inputs)
    coverage = firing @ shares
    spread = np.sqrt((firing - coverage[:, None]) ** 2 @ shares)
    moments = _moments(firing, targets, weight)
    return Draft(*_without_unused_rows(fusion, premises), moments, coverage, spread)


def _draw_fusion(
    chain: Chain,
    projected: int,
    standard: np.ndarray,
    attention: np.ndarray,
    settings: Settings,
    rng: np.random.Generator,
) -> Fusion:
    encoder, n_classes = chain.features.standard, len(chain.prior)
    if not chain.layers:
        return Fusion(0, np.zeros((len(encoder), n_classes)), standard[:0].copy())
    reach = settings.alpha * encoder.scale * (encoder.levels == NUMBER)
    shifts = reach[:, None] * rng.uniform(-1, 1, (len(encoder), n_classes))
    n_stored = min(settings.n_stored, len(standard))
    rows = rng.choice(len(standard), n_stored, replace=False, p=attention / attention.sum())
    return Fusion(projected, shifts, standard[rows])


def _possible_premises(
    chain: Chain, inputs: np.ndarray, offered: np.ndarray, attention: np.ndarray, width: float
) -> Premises:
    n_features, n_classes = len(chain.features), len(chain.prior)
    decisions = n_features + np.arange(len(chain.layers) * n_classes)
    is_flag = np.zeros(len(inputs), bool)
    is_flag[:n_features] = chain.features.raw.levels != NUMBER
    anchors = np.where(is_flag[:, None], FLAG_ANCHORS, DECISION_ANCHORS)
    numbers = np.setdiff1d(offered[~is_flag[offered]], decisions)
    anchors[numbers] = place_anchors(inputs[numbers], attention, len(chain.layers))
    # With two classes, one probability says it all.
    offered = np.setdiff1d(offered, decisions[::2] if n_classes == 2 else [])
    sources, terms = possible_conditions(anchors, is_flag, offered)
    return Premises(anchors, width, sources, terms, np.empty((0, 0), np.int64))


def _without_unused_rows(fusion: Fusion, premises: Premises) -> tuple[Fusion, Premises]:
    first = len(premises.anchors) - len(fusion.stored)
    kept = np.union1d(np.arange(first), premises.sources)
    sources = np.searchsorted(kept, premises.sources)
    return (
        replace(fusion, stored=fusion.stored[kept[first:] - first]),
        replace(premises, anchors=premises.anchors[kept], sources=sources),
    )
