"""The passes of a growing tree: class histograms of its open nodes, and its leaves' masses."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dfuzzy.blocks import Block, reuse
from dfuzzy.kernels import tree_rows
from dfuzzy.tables.schema import Schema
from dfuzzy.tables.survey import Survey, block_classes, block_codes
from dfuzzy.trees.bins import Bins
from dfuzzy.trees.tree import Tree

# A row counts in the histograms of at most 64 nodes, which bounds the work of a deep level.
FAINTEST_GRADE = 1 / 64
_RECORDS_ALIVE = 12  # those that wait for one merge, and its scratch


@dataclass(frozen=True, eq=False)
class Reading:
    """How a step reads its block. `factors` turn each class's row weights into masses.

    Masses add up to the number of observations, so that they also measure the evidence.
    """

    schema: Schema
    classes: np.ndarray
    factors: np.ndarray
    class_masses: np.ndarray

    @property
    def total(self) -> float:
        return float(self.class_masses.sum())

    def of(self, block: Block) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Codes, class positions and masses."""
        y = block_classes(block, self.classes)
        return block_codes(block, self.schema), y, block.weight * self.factors[y]


def reading_for(survey: Survey, class_factors: np.ndarray) -> Reading:
    census = survey.census
    n_observations = survey.total_weight if census.weights_are_counts else survey.n_rows
    factors = class_factors * (n_observations / (class_factors @ census.class_weights))
    return Reading(survey.schema, survey.classes, factors, factors * census.class_weights)


class _Entries(NamedTuple):
    bins: np.ndarray
    rows: np.ndarray
    layers: np.ndarray
    masses: np.ndarray


@dataclass(frozen=True, eq=False)
class Histograms:
    """A record of shape (n_nodes, n_classes, n_bins).

    Entries wait until they take more room than the histograms. Otherwise each slab of a deep
    level would spend longer on clearing and adding arrays than on its rows.
    """

    shape: tuple[int, int, int]
    offsets: np.ndarray
    filled: np.ndarray | None = None
    waiting: tuple[_Entries, ...] = ()

    def __add__(self, other: "Histograms") -> "Histograms":
        filled = self.filled if other.filled is None else other.filled
        if self.filled is not None and other.filled is not None:
            filled = self.filled + other.filled
        both = Histograms(self.shape, self.offsets, filled, self.waiting + other.waiting)
        if both._waiting_bytes() < 8 * np.prod(self.shape):
            return both
        return Histograms(self.shape, self.offsets, both.of_nodes(0, self.shape[0]))

    def __sizeof__(self) -> int:
        """Lets Dask's workers count the record, and spill it."""
        return self._waiting_bytes() + (0 if self.filled is None else self.filled.nbytes)

    def _waiting_bytes(self) -> int:
        return sum(array.nbytes for entries in self.waiting for array in entries)

    def of_nodes(self, start: int, stop: int) -> np.ndarray:
        n_nodes, n_classes, n_bins = self.shape
        if self.filled is None:
            array = np.zeros((min(stop, n_nodes) - start, n_classes, n_bins))
        else:
            array = self.filled[start:stop].copy()
        layers = array.reshape(-1, n_bins)
        for entries in self.waiting:
            tree_rows.add_to_histograms(layers, start * n_classes, self.offsets, *entries)
        return array


def level_bytes(n_nodes: float, n_rows: int, n_classes: int, n_columns: int, n_bins: int) -> float:
    """The most memory that a level takes: its filled records, or all its entries if less."""
    node_bytes = 8 * n_classes * n_bins
    entry_bytes = n_rows * (n_columns + 16 * min(n_nodes, 1 / FAINTEST_GRADE))
    return min(_RECORDS_ALIVE * n_nodes * node_bytes, 2 * entry_bytes) + node_bytes


def grow_level(
    block: Block, reading: Reading, bins: Bins, tree: Tree, nodes: np.ndarray
) -> Histograms:
    """The histograms of these leaves, with each row's mass multiplied by its membership."""
    codes, y, masses = reading.of(block)
    n_classes = len(reading.classes)
    slots = np.full(len(tree), -1, np.int32)
    slots[nodes] = np.arange(len(nodes))
    binned = reuse(Bins.of, bins, codes)
    empty = record = Histograms((len(nodes), n_classes, len(bins)), bins.offsets)
    for rows, leaves, grades in tree.visits(codes, FAINTEST_GRADE):
        slot = slots.take(leaves)
        wanted = np.flatnonzero(slot >= 0)
        rows = rows.take(wanted)
        layers = (slot.take(wanted) * n_classes + y.take(rows)).astype(np.int32)
        entries = _Entries(binned, rows, layers, grades.take(wanted) * masses.take(rows))
        record += Histograms(empty.shape, empty.offsets, None, (entries,))
    return record


def weigh_leaves(block: Block, reading: Reading, tree: Tree) -> np.ndarray:
    """Each leaf's mass in each class, with a row for every node."""
    codes, y, masses = reading.of(block)
    n_classes = len(reading.classes)
    sums = np.zeros(len(tree) * n_classes)
    for rows, nodes, grades in tree.visits(codes):
        sums += np.bincount(nodes * n_classes + y.take(rows), grades * masses.take(rows), len(sums))
    return sums.reshape(len(tree), n_classes)


def refit_leaves(block: Block, reading: Reading, tree: Tree, shares: np.ndarray) -> np.ndarray:
    """As `weigh_leaves`, but a row's mass goes to its leaves as they account for its class."""
    codes, y, masses = reading.of(block)
    sums = np.zeros(shares.size)
    for rows, nodes, grades in tree.visits(codes):
        cells = nodes * shares.shape[1] + y.take(rows)
        parts = grades * shares.take(cells)
        parts *= masses.take(rows) / np.bincount(rows, parts).take(rows)
        sums += np.bincount(cells, parts, len(sums))
    return sums.reshape(shares.shape)
