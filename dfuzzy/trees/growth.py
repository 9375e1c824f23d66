"""Growing a fuzzy tree, one level in each pass."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dfuzzy.blocks import Call, Pass, Plan, Stage
from dfuzzy.tables.survey import Survey
from dfuzzy.trees.bins import Bins, choose_bins
from dfuzzy.trees.depth_limit import check_level, most_open_nodes
from dfuzzy.trees.histograms import (
    Histograms,
    Reading,
    grow_level,
    reading_for,
    weigh_leaves,
)
from dfuzzy.trees.splitting import Criterion, Proposals, entropy, propose
from dfuzzy.trees.tree import Splits, Tree

MOST_PASSES = 24
LEVEL_BYTES = 2**24
_MOST_NODES = 512
_LARGE_SHARE = 0.03  # such nodes are few, so looking further below them costs little


@dataclass(frozen=True)
class Growth:
    """The parameters that shape a tree, other than its depth."""

    alpha: float
    penalty: float
    caution: float
    lookahead: int
    max_bins: int

    def criterion(self, total_mass: float) -> Criterion:
        return Criterion(self.alpha, self.penalty * total_mass, self.caution)


@dataclass(frozen=True, eq=False)
class Sapling:
    """A growing tree. `chance` is that of each node's split, and `masses` are estimates.

    `arrears` counts the splits in a row above a node that were worth nothing by themselves.
    """

    tree: Tree
    masses: np.ndarray
    chance: np.ndarray
    arrears: np.ndarray
    is_open: np.ndarray


class Grown(NamedTuple):
    """A finished tree, with each node's mass in each class."""

    tree: Tree
    masses: np.ndarray
    reading: Reading
    bins: Bins


def grow(
    survey: Survey, class_factors: np.ndarray, growth: Growth, max_depth: int | None
) -> Plan[Grown]:
    """Each level is a stage that does not know the depth, so trees of all depths share it."""
    reading = yield from Call(reading_for, survey, class_factors)
    bins = yield from Call(choose_bins, survey, growth.max_bins)
    criterion = growth.criterion(reading.total)
    n_nodes = most_open_nodes(reading.class_masses, criterion)
    sizes = survey.n_rows, len(reading.classes), len(survey.schema), len(bins)
    check_level(max_depth, n_nodes, *sizes)
    sapling = yield from Call(_seedling, reading)
    for _ in range(max_depth or MOST_PASSES):
        nodes = np.flatnonzero(sapling.is_open)
        if not len(nodes):
            break
        if max_depth is None:
            nodes = _most_mixed(nodes, sapling, _nodes_at_a_time(reading, bins))
        level = (reading, bins, criterion, growth.lookahead, sapling, tuple(nodes.tolist()))
        sapling = yield from Stage(_add_level, *level)
    masses = yield from Pass(weigh_leaves, reading, sapling.tree)
    tree, masses = yield from Call(_prune, sapling, masses, criterion)
    return Grown(tree, masses, reading, bins)


def _nodes_at_a_time(reading: Reading, bins: Bins) -> int:
    return int(np.clip(LEVEL_BYTES // (8 * len(reading.classes) * len(bins)), 1, _MOST_NODES))


def _seedling(reading: Reading) -> Sapling:
    tree = Tree.stump(max(int(reading.schema.n_categories.max()), 0))
    return Sapling(tree, reading.class_masses[None], np.zeros(1), np.zeros(1), np.ones(1, bool))


def _most_mixed(nodes: np.ndarray, sapling: Sapling, n_most: int) -> np.ndarray:
    entropies = entropy(sapling.masses[nodes]).astype(np.float32)  # so that near ties are ties
    return np.sort(nodes[np.argsort(-entropies, kind="stable")[:n_most]])


def _add_level(
    reading: Reading,
    bins: Bins,
    criterion: Criterion,
    lookahead: int,
    sapling: Sapling,
    chosen: tuple[int, ...],
) -> Plan[Sapling]:
    nodes, tree = np.array(chosen), sapling.tree
    histograms = yield from Pass(grow_level, reading, bins, tree, nodes)
    proposed = _propose_in_batches(histograms, tree, nodes, reading, bins, criterion)
    worth = criterion.worth(proposed.first, proposed.second, proposed.chance)
    is_large = sapling.masses[nodes].sum(axis=1) > _LARGE_SHARE * reading.total
    arrears = np.where(worth > 0, 0, np.where(is_large, 0, sapling.arrears[nodes]) + 1)
    splits = np.flatnonzero(np.isfinite(worth) & (arrears <= lookahead))
    masses = np.stack([proposed.first[splits], proposed.second[splits]], axis=1)
    masses = masses.reshape(-1, len(reading.classes))
    chance = np.append(sapling.chance, np.zeros(len(masses)))
    chance[nodes[splits]] = proposed.chance[splits]
    is_open = np.append(sapling.is_open, entropy(masses) > criterion.least_entropy)
    is_open[nodes] = False
    return Sapling(
        tree.grown(nodes[splits], proposed.splits[splits]),
        np.concatenate([sapling.masses, masses]),
        chance,
        np.append(sapling.arrears, arrears[splits].repeat(2)),
        is_open,
    )


def _propose_in_batches(
    histograms: Histograms,
    tree: Tree,
    nodes: np.ndarray,
    reading: Reading,
    bins: Bins,
    criterion: Criterion,
) -> Proposals:
    size, width = _nodes_at_a_time(reading, bins), tree.splits.members.shape[1]
    batches = []
    for start in range(0, len(nodes), size):
        barred = _within_ramps(tree, nodes[start : start + size], bins)
        batches.append(
            propose(histograms.of_nodes(start, start + size), barred, bins, criterion, width)
        )
    splits, *arrays = zip(*batches, strict=True)
    return Proposals(Splits.joined(splits), *map(np.concatenate, arrays))


def _within_ramps(tree: Tree, nodes: np.ndarray, bins: Bins) -> np.ndarray:
    """For each node, the bins that lie on the ramp of a split above it.

    A cut there would gain only by undoing that ramp's overlap, and would double a condition.
    """
    barred = np.zeros((len(nodes), len(bins)), bool)
    slots = np.arange(len(nodes))
    while len(slots := slots[nodes > 0]):
        nodes = tree.parents[nodes[nodes > 0]]
        columns, ramps = tree.splits.columns[nodes], tree.splits.ramps[nodes]
        centres = bins.centres[columns]
        is_bin = np.arange(centres.shape[1]) < bins.gap_bins[columns, None]
        at, local = np.nonzero(is_bin & (ramps[:, :1] < centres) & (centres < ramps[:, 1:2]))
        barred[slots[at], bins.offsets[columns[at]] + local] = True
    return barred


def _prune(
    sapling: Sapling, leaf_masses: np.ndarray, criterion: Criterion
) -> tuple[Tree, np.ndarray]:
    """Keep a split if, on the exact masses, it is worth something with the splits below it."""
    tree = sapling.tree
    masses, worth = tree.summed_upwards(leaf_masses), np.zeros(len(tree))
    for nodes in reversed(tree.levels):
        first = tree.children[nodes]
        own = criterion.worth(masses[first], masses[first + 1], sapling.chance[nodes])
        worth[nodes] = np.maximum(own + worth[first] + worth[first + 1], 0)
    tree, old = tree.pruned(worth > 1e-9 * masses.sum(axis=1))
    return tree, masses[old]
