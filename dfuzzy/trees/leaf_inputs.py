"""Choosing the columns that leaves look at, and fuzzifying them for the networks."""

from dataclasses import fields, replace

import numpy as np

from dfuzzy.kernels import tree_rows
from dfuzzy.kernels.cells import NUMBER
from dfuzzy.tables.encoder import Encoder, standardising_encoder
from dfuzzy.tables.sample import Sample
from dfuzzy.tables.schema import Schema
from dfuzzy.trees.growth import Grown
from dfuzzy.trees.histograms import FAINTEST_GRADE
from dfuzzy.trees.splitting import Criterion, column_worths

_MOST_TERMS = 384
_TERMS_PER_COLUMN = (8, 32)
_ROWS_FOR_CHOOSING = 5000
_NODES_FOR_CHOOSING = 7
_LEAST_EMPHASIS = 0.25  # of the variance, for a column that gains nothing
_PLAIN_EMPHASIS = 0.5
_TERM_EMPHASIS = 2.0


def column_gains(grown: Grown, sample: Sample) -> np.ndarray:
    """The most that a cut of each column gains over chance, in any of the tree's top nodes."""
    few, bins, n_classes = sample.thinned(_ROWS_FOR_CHOOSING), grown.bins, grown.masses.shape[1]
    masses = few.weight * grown.reading.factors[few.y]
    masses = masses * (few.count.sum() / masses.sum())
    top, _ = grown.tree.pruned(
        (grown.tree.splits.columns >= 0) & (grown.tree.children < _NODES_FOR_CHOOSING)
    )
    histograms, binned = np.zeros((len(top) * n_classes, len(bins))), bins.of(few.codes)
    for rows, nodes, grades in top.visits(few.codes, FAINTEST_GRADE):
        layers = (nodes * n_classes + few.y[rows]).astype(np.int32)
        tree_rows.add_to_histograms(
            histograms, 0, bins.offsets, binned, rows, layers, grades * masses[rows]
        )
    histograms = top.summed_upwards(histograms.reshape(len(top), n_classes, -1))
    barred = np.zeros((len(top), len(bins)), bool)
    worths = column_worths(histograms, barred, bins, Criterion(0.0, 0.0, 0.5))[0].max(axis=0)
    return worths.astype(np.float32).astype(np.float64)  # the same, whatever the order of the sums


def choose_columns(grown: Grown, gains: np.ndarray, max_features: int) -> np.ndarray:
    """The columns that the tree tests and those that gain most, best first; none constant."""
    is_tested = np.isin(np.arange(len(gains)), grown.tree.splits.columns)
    ranked = np.lexsort((-gains, ~is_tested))
    n_useful = np.count_nonzero(np.isfinite(gains) | is_tested)
    return ranked[: max(min(n_useful, max_features), 1)]


def fuzzifying_encoder(
    schema: Schema, sample: Sample, columns: np.ndarray, gains: np.ndarray
) -> Encoder:
    """The standardised columns, their grades in terms between quantiles, and a constant 1.

    A network on the grades can bend where the rows are dense, as a tree does. Columns that gain
    little are scaled down, so the network needs more evidence before it leans on them.
    """
    few = replace(sample, codes=sample.codes[:, columns])
    plain = standardising_encoder(Schema(tuple(schema.columns[j] for j in columns), False), few)
    plain = replace(plain, scale=plain.scale / np.where(plain.levels == NUMBER, _PLAIN_EMPHASIS, 1))
    rows = list(zip(*(getattr(plain, field.name) for field in fields(plain)), strict=True))
    rows += _terms(plain, few.thinned(_ROWS_FOR_CHOOSING), np.sqrt(sample.count.sum()) / 6)
    sources, levels, *settings = (np.array(field) for field in zip(*rows, strict=True))
    strengths = np.maximum(gains[columns], 0) / max(gains[columns].max(), 1e-9)
    emphasis = np.sqrt(_LEAST_EMPHASIS + (1 - _LEAST_EMPHASIS) * np.sqrt(strengths))
    settings[-1] = settings[-1] / emphasis[sources]
    constant = (0, NUMBER, 0.0, 0.0, 0.0, -1.0, 1.0)
    return Encoder(*map(np.append, (columns[sources], levels, *settings), constant))


def _terms(plain: Encoder, sample: Sample, n_wanted: float) -> list[tuple[float, ...]]:
    """A rising term is its column clipped to the ramp, so it is one more input of an encoder."""
    numbers = np.flatnonzero(plain.levels == NUMBER)
    n_terms = int(np.clip(min(n_wanted, _MOST_TERMS / max(len(numbers), 1)), *_TERMS_PER_COLUMN))
    shares = sample.weight / sample.weight.sum()
    terms: list[tuple[float, ...]] = []
    for e in numbers:
        j, fill = plain.sources[e], plain.fill[e]
        knots = np.unique(sample.quantiles(j, np.linspace(0.01, 0.99, n_terms + 1)))
        if len(knots) < 3 or len(terms) + len(knots) - 1 > _MOST_TERMS:
            continue
        low, high = knots[:-1], knots[1:]
        cells = np.nan_to_num(sample.codes[:, j], nan=fill)
        means = np.clip(cells, low[:, None], high[:, None]) @ shares
        scales = (high - low) * np.sqrt(len(low)) / _TERM_EMPHASIS
        terms += [(j, NUMBER, fill, *term) for term in zip(low, high, means, scales, strict=True)]
    return terms
