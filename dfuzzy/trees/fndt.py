"""FNDT: a fuzzy tree with a network in each leaf."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from dfuzzy.base.firing import Fired
from dfuzzy.blocks import Block, Call, Map, Pass, Plan
from dfuzzy.errors import InputError
from dfuzzy.kernels.cells import uniform_draws
from dfuzzy.tables.census import Census
from dfuzzy.tables.encoder import Encoder
from dfuzzy.tables.sample import Sample, class_rates, merge_equal_rows
from dfuzzy.tables.survey import SAMPLE_CELLS, Survey
from dfuzzy.trees import networks
from dfuzzy.trees.frequencies import Frequencies, count_frequencies
from dfuzzy.trees.fuzzy_tree import Shape, shape_of
from dfuzzy.trees.growth import Grown
from dfuzzy.trees.histograms import FAINTEST_GRADE, Reading
from dfuzzy.trees.leaf_inputs import choose_columns, column_gains, fuzzifying_encoder
from dfuzzy.trees.networks import Committee, Examples, Network
from dfuzzy.trees.tree import Tree

_SAMPLE_ROWS = (2000, 200_000)
_INPUT_CELLS = 2**24  # of one network's examples
_TILE_ROWS = 1024
_N_MEMBERS = 5
_ROWS_FOR_ONE_MEMBER = 3000
_ROOT_RATE, _LEAF_RATE = 0.01, 0.005
_DECAY = 30.0  # divided by the number of observations, as a prior's weight is
_FREQUENCY_COLUMNS = 8


@dataclass(frozen=True)
class Schooling:
    """The parameters that shape the leaves."""

    hidden_units: int
    max_features: int
    min_network_rows: float
    max_epochs: int


@dataclass(frozen=True, eq=False)
class FNDT:
    """Probabilities are Σ membership × the leaf's own. Networks read the encoder's inputs."""

    shape: Shape
    encoder: Encoder
    leaves: tuple[Network | Frequencies, ...]

    def __post_init__(self) -> None:
        if len(self.leaves) != len(self.shape.tree.leaves):
            raise InputError("A tree's networks do not fit its leaves.")

    def firing(self, codes: np.ndarray) -> np.ndarray:
        """Leaf memberships; column k belongs to the rule with id R(k + 1)."""
        return self.shape.tree.firing(codes)

    def probabilities(self, codes: np.ndarray) -> np.ndarray:
        probabilities = np.zeros((len(codes), self.shape.masses.shape[1]))
        for rows, _, grades, answers in self._answers(codes):
            probabilities[rows] += grades[:, None] * answers
        return probabilities

    def trace(self, codes: np.ndarray) -> tuple[Fired, np.ndarray]:
        """The leaves that rows reach with each one's own answer, and the probabilities."""
        probabilities, none = np.zeros((len(codes), self.shape.masses.shape[1])), np.zeros(0, int)
        entries = [(none, none, np.zeros(0), probabilities[:0])]
        for rows, k, grades, answers in self._answers(codes):
            probabilities[rows] += grades[:, None] * answers
            entries.append((rows, np.full(len(rows), k), grades, answers))
        rows, leaves, grades, answers = map(np.concatenate, zip(*entries, strict=True))
        return Fired(rows.astype(np.int32), leaves.astype(np.int32), grades, answers), probabilities

    def _answers(
        self, codes: np.ndarray
    ) -> Iterator[tuple[np.ndarray, int, np.ndarray, np.ndarray]]:
        """Some rows of one leaf at a time: the rows, the leaf, memberships and probabilities."""
        for start in range(0, len(codes), _TILE_ROWS):
            tile = codes[start : start + _TILE_ROWS]
            firing, inputs = self.firing(tile), self.encoder.encode(tile)
            for k in np.flatnonzero(firing.any(axis=0)).tolist():
                rows, leaf = firing[:, k].nonzero()[0], self.leaves[k]
                seen = inputs if isinstance(leaf, Network) else tile
                yield start + rows, k, firing[rows, k], leaf.probabilities(seen[rows])


@dataclass(frozen=True, eq=False)
class _Lessons:
    """What every network of a tree learns from. The sample's weights are masses."""

    sample: Sample
    encoder: Encoder
    tree: Tree
    max_epochs: int
    seed: int

    def grades(self, node: int) -> np.ndarray:
        """Each row's membership in a leaf."""
        is_node = np.arange(len(self.tree)) == node
        return self.tree.blend(self.sample.codes, is_node[:, None] * 1.0)[:, 0]


def fit_leaves(grown: Grown, survey: Survey, schooling: Schooling) -> Plan[FNDT]:
    """One network learns from all leaves' rows, and each leaf goes on training a copy of it.

    A leaf thus starts from what the others' rows teach, and keeps that if it learns no better.
    """
    tree, reading = grown.tree, grown.reading
    gains = yield from Call(column_gains, grown, survey.sample)
    columns = choose_columns(grown, gains, schooling.max_features)
    encoder = yield from Call(fuzzifying_encoder, survey.schema, survey.sample, columns, gains)
    sample = yield from _draw_sample(grown, survey, len(encoder))
    lessons = _Lessons(sample, encoder, tree, schooling.max_epochs, survey.seed)
    # The margin keeps a leaf of exactly that many rows from turning on rounding.
    is_large = grown.masses[tree.leaves].sum(axis=1) >= schooling.min_network_rows - 1e-6
    leaves: dict[int, Network | Frequencies] = {}
    if nodes := tree.leaves[is_large].tolist():
        shares = reading.class_masses / reading.total
        # Here and not as a task: its inputs are the largest array of a fit, and workers are small.
        root = yield from Call(_train_root, schooling.hidden_units, lessons, shares)
        trained = yield from Map(_train_leaves, nodes, lessons, root)
        leaves.update(zip(nodes, trained, strict=True))
    for node in tree.leaves[~is_large].tolist():
        prior = grown.masses[node] + reading.class_masses / reading.total
        leaves[node] = count_frequencies(
            _members(sample, lessons.grades(node)),
            columns[:_FREQUENCY_COLUMNS],
            survey.schema.n_categories,
            prior / prior.sum(),
        )
    return FNDT(shape_of(grown, survey.sample), encoder, tuple(leaves[n] for n in sorted(leaves)))


def _draw_sample(grown: Grown, survey: Survey, n_inputs: int) -> Plan[Sample]:
    """A bounded sample in which small leaves, and the rare classes of each, keep their rows."""
    reading, sample = grown.reading, survey.sample
    n_rows = min(SAMPLE_CELLS // len(survey.schema), _INPUT_CELLS // n_inputs)
    n_rows = int(np.clip(n_rows, *_SAMPLE_ROWS))
    if sample.complete and len(sample) <= n_rows:
        return replace(sample, weight=sample.weight * reading.factors[sample.y])
    rates = np.full(grown.masses.shape, np.inf)
    if survey.n_rows > n_rows:
        rates = _drawing_rates(grown, survey.census, n_rows)
    drawn = yield from Pass(_draw_rows, reading, survey.census, grown.tree, rates, survey.seed)
    return (yield from Call(_as_sample, drawn, survey.seed))


def _drawing_rates(grown: Grown, census: Census, n_rows: int) -> np.ndarray:
    """The chance of being drawn, per unit of mass, for each node and class."""
    nodes, classes = np.nonzero(grown.masses * (grown.tree.splits.columns < 0)[:, None])
    masses = grown.masses[nodes, classes]
    rows_per_mass = (census.class_rows / grown.reading.class_masses)[classes]
    wanted = class_rates(masses * rows_per_mass, masses, n_rows)
    rates = np.zeros(grown.masses.shape, np.float32)  # rounded, so that chunks make no difference
    # A row's rate mixes those of its leaves, so "all of them" has to be a finite rate.
    rates[nodes, classes] = np.where(np.isinf(wanted), rows_per_mass, wanted)
    return rates.astype(np.float64)


def _draw_rows(
    block: Block, reading: Reading, census: Census, tree: Tree, rates: np.ndarray, seed: int
) -> list[tuple[np.ndarray, ...]]:
    codes, y, masses = reading.of(block)
    chance = np.minimum(tree.blend(codes, rates)[np.arange(len(y)), y] * masses, 1)
    rows = np.flatnonzero(uniform_draws(census.ranks_of(block), seed) < chance)
    count = block.weight[rows] if census.weights_are_counts else np.ones(len(rows))
    return [(codes[rows], y[rows], masses[rows] / chance[rows], count)]


def _as_sample(drawn: list[tuple[np.ndarray, ...]], seed: int) -> Sample:
    codes, y, weight, count = map(np.concatenate, zip(*drawn, strict=True))
    return Sample(*merge_equal_rows(codes, y, weight, count, seed), complete=False)


def _members(sample: Sample, grades: np.ndarray) -> Sample:
    rows = np.flatnonzero(grades)
    weight = sample.weight[rows] * grades[rows]
    return Sample(sample.codes[rows], sample.y[rows], weight, sample.count[rows], False)


def _train_root(hidden_units: int, lessons: _Lessons, shares: np.ndarray) -> Committee:
    is_few = len(lessons.sample) < _ROWS_FOR_ONE_MEMBER and hidden_units >= 4 * _N_MEMBERS
    n_members = _N_MEMBERS if is_few else 1
    size = (len(lessons.encoder), hidden_units // n_members, n_members)
    start = networks.untrained(*size, shares, lessons.seed)
    return _train(start, lessons, np.ones(len(lessons.sample)), _ROOT_RATE)


def _train_leaves(node: int, lessons: _Lessons, root: Committee) -> Network:
    if len(lessons.tree) == 1:
        return root.joined()
    return _train(root, lessons, lessons.grades(node), _LEAF_RATE).joined()


def _train(start: Committee, lessons: _Lessons, grades: np.ndarray, rate: float) -> Committee:
    """A row is held out from the same member in the root and in every leaf."""
    sample, rows = lessons.sample, np.flatnonzero(grades > FAINTEST_GRADE)
    if not len(rows):
        return start
    inputs = np.empty((len(rows), len(lessons.encoder)), np.float32)
    for first in range(0, len(rows), _TILE_ROWS):
        tile = slice(first, first + _TILE_ROWS)
        inputs[tile] = lessons.encoder.encode(sample.codes[rows[tile]])
    held = networks.held_out_shares(sample.y, sample.count, len(start.parameters))
    examples = Examples(inputs, sample.y[rows], (sample.weight * grades)[rows], held[:, rows])
    decay = _DECAY / max(sample.count.sum(), 100)
    return networks.train(start, examples, rate, decay, lessons.max_epochs, lessons.seed)
