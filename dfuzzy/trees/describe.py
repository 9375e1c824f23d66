"""A tree's paths as rules."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dfuzzy.rules import (
    Condition,
    Linear,
    Missing,
    OneOf,
    Rule,
    RuleSet,
    Trapezoid,
    conjoin,
    word_for_rank,
)
from dfuzzy.tables.schema import Schema
from dfuzzy.trees.fndt import FNDT
from dfuzzy.trees.fuzzy_tree import FuzzyTree, Shape
from dfuzzy.trees.networks import Network

Path = tuple[Condition, ...]


@dataclass(frozen=True, eq=False)
class Node:
    """A node of a fitted tree, for drawing it. The root has no `parent` and no `condition`.

    `parent` is a position in the list of nodes, `shares` are the training rows' class shares, and
    `rule` is the id of a leaf's rule.
    """

    parent: int | None
    condition: Condition | None
    coverage: float
    shares: np.ndarray
    rule: str | None


def list_nodes(shape: Shape, schema: Schema) -> list[Node]:
    tree, masses = shape.tree, shape.masses.sum(axis=1)
    ways: dict[int, tuple[int | None, Condition | None]] = {0: (None, None)}
    for node in tree.inner.tolist():
        for side, condition in enumerate(_branches(shape, schema, node)):
            ways[tree.children[node] + side] = (node, condition)
    names = {node: f"R{k + 1}" for k, node in enumerate(tree.leaves)}
    return [
        Node(*ways[n], float(masses[n] / masses[0]), shape.masses[n] / masses[n], names.get(n))
        for n in range(len(tree))
    ]


def describe_tree(model: FuzzyTree, schema: Schema, classes: tuple[object, ...]) -> RuleSet:
    rules = [
        Rule(name, path, Linear(model.shares[node]), coverage, coverage)
        for name, node, path, coverage in _leaves(model.shape, schema)
    ]
    return RuleSet(tuple(rules), classes, "sum", "share")


def describe_fndt(model: FNDT, schema: Schema, classes: tuple[object, ...]) -> RuleSet:
    rules = []
    for leaf, (name, node, path, coverage) in zip(
        model.leaves, _leaves(model.shape, schema), strict=True
    ):
        masses = model.shape.masses[node]
        judge = "a network decides" if isinstance(leaf, Network) else "weighted frequencies decide"
        note = f"{judge} ({masses.max() / masses.sum():.0%} were {classes[masses.argmax()]})"
        rules.append(Rule(name, path, None, coverage, coverage, note))
    n_columns = len(np.unique(model.encoder.sources[:-1]))
    how = (
        "The rules only choose who decides: probabilities mix the leaves' answers by firing "
        f"strength. Networks read {n_columns} of the {len(schema)} columns and are not shown."
    )
    return RuleSet(tuple(rules), classes, "other", "share", notes=(how,))


def _branches(shape: Shape, schema: Schema, node: int) -> tuple[Condition, Condition]:
    """The conditions for an inner node's first and second child. Their grades add up to 1."""
    splits = shape.tree.splits
    column = schema.columns[splits.columns[node]]
    start, end, gap = splits.ramps[node].tolist()
    word = ""
    terms: tuple[Missing, Missing] | tuple[OneOf, OneOf] | tuple[Trapezoid, Trapezoid]
    if np.isinf(start) or (np.isnan(start) and not splits.members[node].any()):
        terms = Missing(negated=True), Missing()
    elif column.categories is None:
        terms = Trapezoid(fall=(start, end)), Trapezoid(rise=(start, end))
        word = word_for_rank(shape.ranks[node])
    else:
        listed = tuple(sorted(column.categories[c] for c in np.flatnonzero(splits.members[node])))
        terms = OneOf(listed, negated=True), OneOf(listed)
    first, second = terms
    return Condition(column.name, first, word, 1 - gap), Condition(column.name, second, word, gap)


def _leaves(shape: Shape, schema: Schema) -> Iterator[tuple[str, int, Path, float]]:
    """Each leaf's id, node, conditions and share of the training rows."""
    paths: list[Path] = []
    for n, node in enumerate(list_nodes(shape, schema)):
        paths.append(conjoin(paths[node.parent or 0], node.condition) if node.condition else ())
        if node.rule:
            yield node.rule, n, paths[n], node.coverage
