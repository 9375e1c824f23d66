"""The splits of a fuzzy tree, and the way rows descend them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dfuzzy.base.firing import Fired
from dfuzzy.errors import InputError
from dfuzzy.kernels import tree_rows

LEAF = -1
_MOST_ENTRIES = 2**18


class Visits(NamedTuple):
    """Row rows[e] belongs to the leaf nodes[e] with membership grades[e]."""

    rows: np.ndarray
    nodes: np.ndarray
    grades: np.ndarray


@dataclass(frozen=True, eq=False)
class Splits:
    """How nodes share their rows between two children. Entry n describes the second child.

    Attributes
    ----------
    columns : int array of shape (n,)
        The column that is tested, or LEAF.
    ramps : float array of shape (n, 3)
        The grade rises from 0 at `ramps[n, 0]` to 1 at `ramps[n, 1]`, and a gap has `ramps[n, 2]`.
        The ends are infinite if only gaps are split off, and NaN for categories.
    members : bool array of shape (n, n_categories)
        The categories of grade 1.
    """

    columns: np.ndarray
    ramps: np.ndarray
    members: np.ndarray

    @classmethod
    def none(cls, n_nodes: int, n_categories: int) -> "Splits":
        members = np.zeros((n_nodes, n_categories), bool)
        return cls(np.full(n_nodes, LEAF), np.zeros((n_nodes, 3)), members)

    @classmethod
    def joined(cls, parts: Sequence["Splits"]) -> "Splits":
        fields = zip(*((part.columns, part.ramps, part.members) for part in parts), strict=True)
        return cls(*map(np.concatenate, fields))

    def __getitem__(self, nodes: np.ndarray) -> "Splits":
        return Splits(self.columns[nodes], self.ramps[nodes], self.members[nodes])


@dataclass(frozen=True, eq=False)
class Tree:
    """Node n has the children children[n] and the next one, which come after it."""

    splits: Splits
    children: np.ndarray

    def __post_init__(self) -> None:
        # The kernels check no index, and a tree may come from a file.
        splits, n_nodes = self.splits, len(self.children)
        is_whole = (
            splits.columns.shape == self.children.shape == (n_nodes,)
            and splits.ramps.shape == (n_nodes, 3)
            and splits.members.shape[:-1] == (n_nodes,)
            and splits.columns.dtype.kind == self.children.dtype.kind == "i"
            and np.array_equal(np.sort(self.children[self.inner]), np.arange(1, n_nodes, 2))
            and n_nodes % 2 == 1
            and (self.children[self.inner] > self.inner).all()
            and ((splits.ramps[:, 2] >= 0) & (splits.ramps[:, 2] <= 1)).all()
        )
        if not is_whole:
            raise InputError("A tree's nodes do not fit together.")

    @classmethod
    def stump(cls, n_categories: int) -> "Tree":
        return cls(Splits.none(1, n_categories), np.zeros(1, np.int64))

    def __len__(self) -> int:
        return len(self.children)

    @cached_property
    def inner(self) -> np.ndarray:
        return np.flatnonzero(self.splits.columns >= 0)

    @cached_property
    def leaves(self) -> np.ndarray:
        return np.flatnonzero(self.splits.columns < 0)

    @cached_property
    def leaf_numbers(self) -> np.ndarray:
        """Each leaf node's position in `leaves`."""
        return np.cumsum(self.splits.columns < 0) - 1

    @cached_property
    def parents(self) -> np.ndarray:
        """The root is its own parent."""
        parents, first = np.zeros(len(self), np.int64), self.children[self.inner]
        parents[first] = parents[first + 1] = self.inner
        return parents

    @cached_property
    def levels(self) -> list[np.ndarray]:
        """The nodes that split, depth by depth."""
        levels, nodes = [], np.zeros(1, np.int64)
        while len(nodes := nodes[self.splits.columns[nodes] >= 0]):
            levels.append(nodes)
            nodes = np.concatenate([self.children[nodes], self.children[nodes] + 1])
        return levels

    @cached_property
    def _kernel_form(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        arrays = (
            np.column_stack([self.splits.columns, self.children]).astype(np.int64),
            self.splits.ramps.astype(np.float64),
            self.splits.members.astype(bool),
        )
        for array in arrays:
            array.setflags(write=False)
        return arrays

    @cached_property
    def _columns_needed(self) -> int:
        return int(self.splits.columns.max()) + 1

    def visits(self, codes: np.ndarray, least: float = 0.0) -> Iterator[Visits]:
        """Memberships above `least`, in batches of whole rows and of bounded size."""
        if codes.shape[1] < self._columns_needed:
            raise InputError("A tree does not fit its schema.")
        size, row = min(16 * len(codes), _MOST_ENTRIES) + 2 * len(self), 0
        while row < len(codes):
            lists = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size)
            n, row = tree_rows.descend(codes, row, *self._kernel_form, least, *lists)
            yield Visits(lists[0][:n], lists[1][:n], lists[2][:n])

    def firing(self, codes: np.ndarray) -> np.ndarray:
        """Each row's membership in each leaf. A row's memberships add up to 1."""
        firing = np.zeros((len(codes), len(self.leaves)))
        for rows, nodes, grades in self.visits(codes):
            firing[rows, self.leaf_numbers[nodes]] = grades
        return firing

    def trace(self, codes: np.ndarray, values: np.ndarray) -> tuple[Fired, np.ndarray]:
        """The memberships above zero, and what `blend` makes of them."""
        batches = [Visits(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0))]
        batches += self.visits(codes)
        rows, nodes, grades = map(np.concatenate, zip(*batches, strict=True))
        sums = np.zeros((len(codes), values.shape[1]))
        tree_rows.blend(rows, nodes, grades, values, sums)
        return Fired(rows, self.leaf_numbers.astype(np.int32).take(nodes), grades), sums

    def blend(self, codes: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Mix the leaves' rows of `values`, which has a row for each node, by membership."""
        sums = np.zeros((len(codes), values.shape[1]))
        for visits in self.visits(codes):
            tree_rows.blend(*visits, values, sums)
        return sums

    def summed_upwards(self, values: np.ndarray) -> np.ndarray:
        """Give each inner node the sum of its leaves' values."""
        values = values.copy()
        for nodes in reversed(self.levels):
            values[nodes] = values[self.children[nodes]] + values[self.children[nodes] + 1]
        return values

    def grown(self, nodes: np.ndarray, splits: Splits) -> "Tree":
        """The tree with these leaves split. Their children come last, in their order."""
        new = Splits.joined([self.splits, Splits.none(2 * len(nodes), splits.members.shape[1])])
        new.columns[nodes], new.ramps[nodes] = splits.columns, splits.ramps
        new.members[nodes] = splits.members
        children = np.append(self.children, np.zeros(2 * len(nodes), np.int64))
        children[nodes] = len(self) + 2 * np.arange(len(nodes))
        return Tree(new, children)

    def pruned(self, keeps_split: np.ndarray) -> tuple["Tree", np.ndarray]:
        """The tree without the other splits and all below them, and its nodes' old numbers."""
        tree, old = Tree.stump(self.splits.members.shape[1]), np.zeros(1, np.int64)
        nodes = np.zeros(1, np.int64)
        while len(nodes := nodes[keeps_split[old[nodes]]]):
            tree = tree.grown(nodes, self.splits[old[nodes]])
            old = np.append(old, self.children[old[nodes], None] + np.arange(2))
            nodes = np.arange(len(tree) - 2 * len(nodes), len(tree))
        return tree, old
