"""The plain fuzzy tree: class shares in the leaves."""

from dataclasses import dataclass

import numpy as np

from dfuzzy.base.firing import Fired
from dfuzzy.blocks import Call, Pass, Plan
from dfuzzy.errors import InputError
from dfuzzy.tables.sample import Sample
from dfuzzy.trees.growth import Grown
from dfuzzy.trees.histograms import refit_leaves
from dfuzzy.trees.tree import Tree

_ROWS_FOR_RANKS = 2000


@dataclass(frozen=True, eq=False)
class Shape:
    """A tree, each node's mass in each class, and the share of all rows below each cut."""

    tree: Tree
    masses: np.ndarray
    ranks: np.ndarray

    def __post_init__(self) -> None:
        if self.masses.shape[:-1] != self.ranks.shape or len(self.ranks) != len(self.tree):
            raise InputError("A tree's masses do not fit its nodes.")


@dataclass(frozen=True, eq=False)
class FuzzyTree:
    """Probabilities are Σ membership × shares over the leaves. `shares` has a row for each node."""

    shape: Shape
    shares: np.ndarray

    def __post_init__(self) -> None:
        if self.shares.shape != self.shape.masses.shape:
            raise InputError("A tree's class shares do not fit its nodes.")

    def firing(self, codes: np.ndarray) -> np.ndarray:
        """Leaf memberships; column k belongs to the rule with id R(k + 1)."""
        return self.shape.tree.firing(codes)

    def trace(self, codes: np.ndarray) -> tuple[Fired, np.ndarray]:
        """The leaves that rows reach, and the probabilities."""
        return self.shape.tree.trace(codes, self.shares)

    def probabilities(self, codes: np.ndarray) -> np.ndarray:
        return self.shape.tree.blend(codes, self.shares)


def shape_of(grown: Grown, sample: Sample) -> Shape:
    tree, few = grown.tree, sample.thinned(_ROWS_FOR_RANKS)
    ranks = np.zeros(len(tree))
    for column in np.unique(tree.splits.columns[tree.inner]):
        nodes, cells = np.flatnonzero(tree.splits.columns == column), few.codes[:, column]
        cuts = (tree.splits.ramps[nodes, :2] / 2).sum(axis=1)
        present = max((cells == cells) @ few.weight, 1e-300)
        ranks[nodes] = [(cells < cut) @ few.weight / present for cut in cuts]
    return Shape(tree, grown.masses, ranks)


def fit_shares(grown: Grown, sample: Sample) -> Plan[FuzzyTree]:
    """Class frequencies blur where leaves overlap, so one step of EM sharpens them."""
    tree = grown.tree
    frequencies = yield from Call(_smoothed_shares, tree, grown.masses)
    masses = yield from Pass(refit_leaves, grown.reading, tree, frequencies)
    return FuzzyTree(shape_of(grown, sample), _smoothed_shares(tree, tree.summed_upwards(masses)))


def _smoothed_shares(tree: Tree, masses: np.ndarray) -> np.ndarray:
    """Each node's class shares, after adding one observation that is shared out as its parent's."""
    shares = masses / masses[0].sum()
    for nodes in tree.levels:
        for child in (tree.children[nodes], tree.children[nodes] + 1):
            smoothed = masses[child] + shares[nodes]
            shares[child] = smoothed / smoothed.sum(axis=1, keepdims=True)
    return np.maximum(shares, 1e-100)  # a rare class dwindles down a deep tree
