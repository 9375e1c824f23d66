"""Training by the paper's Algorithm 1, with the class weights moved into the loss."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from dfuzzy.base.ridge import Moments, decompose
from dfuzzy.blocks import Block, Call, Pass, Plan, Stage, check_fits_memory, reuse
from dfuzzy.kernels.cells import NUMBER
from dfuzzy.kernels.elastic_net import elastic_net
from dfuzzy.tables.encoder import Encoder
from dfuzzy.tables.sample import Sample
from dfuzzy.tables.schema import Schema
from dfuzzy.tables.survey import Survey, block_classes, block_codes
from dfuzzy.tsk.antecedents import Antecedents
from dfuzzy.tsk.published.model import CENTRES, PublishedModel, StackedLayer, layer_inputs

_LAYERS = 2
_RULES_PER_CLASS = 5
_PENALTY = 0.001  # the weakest of the paper's grid
_VARIANCE_FLOOR = 0.01
_SAMPLED_ROWS = 4000
_TILE = 1024


class _Reader(NamedTuple):
    """What a pass needs to turn a block into features, classes and weights."""

    schema: Schema
    classes: np.ndarray
    encoder: Encoder

    def read(self, block: Block) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        features = reuse(Encoder.encode, self.encoder, block_codes(block, self.schema))
        return features, block_classes(block, self.classes), block.weight


class _Premises(NamedTuple):
    antecedents: Antecedents
    previous_range: tuple[float, float] | None


def train_published(
    survey: Survey,
    class_factors: np.ndarray | None,
    *,
    n_layers: int | None = None,
    n_rules: int | None = None,
    max_rules: int | None = None,
    l1: float | None = None,
    l2: float | None = None,
    C: float | None = None,
    width: float | None = None,
) -> Plan[PublishedModel]:
    """One pass for the linear stage, one to count its errors, and one for each layer.

    `n_rules` is for each layer, and `max_rules` ends the stack. No class factors means the
    paper's n / n_class, within each stage's own rows. Other settings that are None have defaults.
    """
    sizes = _layer_sizes(
        _LAYERS if n_layers is None else n_layers,
        n_rules or _RULES_PER_CLASS * len(survey.classes),
        max_rules,
    )
    _check_memory(len(survey.schema), max(sizes, default=0))
    few = yield from Call(Sample.thinned, survey.sample, _SAMPLED_ROWS)
    reader = _Reader(
        survey.schema, survey.classes, (yield from Call(_unit_encoder, survey.schema, few))
    )
    l1, l2 = (_PENALTY if value is None else float(value) for value in (l1, l2))
    model = yield from Stage(_fit_linear, survey, reader, class_factors, l1, l2)
    if sizes:
        wrong = yield from Pass(_count_errors, reader, model)
        factors = _balancing(wrong) if class_factors is None else class_factors
        for size in sizes if wrong.any() else ():
            premises = yield from Call(_draw_premises, model, few, size, width or 1.0, survey.seed)
            moments = yield from Pass(_sum_gram_matrix, reader, model, premises, factors)
            model = yield from Call(_add_layer, model, premises, moments, few, C or 1.0)
    return (yield from Call(_sharpened, model, few))


def _layer_sizes(n_layers: int, n_rules: int, max_rules: int | None) -> list[int]:
    total = n_layers * n_rules if max_rules is None else min(n_layers * n_rules, max_rules)
    return [min(n_rules, total - start) for start in range(0, total, n_rules)]


def _check_memory(n_columns: int, n_rules: int) -> None:
    for side, what in ((n_columns, "columns"), (n_rules, "rules")):
        check_fits_memory(
            8 * 4 * side**2, f"The Gram matrix of {side:,} {what}", f"Use fewer {what}."
        )


def _unit_encoder(schema: Schema, sample: Sample) -> Encoder:
    """Each column as one number in [0, 1]. Categories count up from the commonest."""
    low = np.array([column.low for column in schema.columns])
    high = np.array([column.high for column in schema.columns])
    high = np.where(schema.n_categories < 0, high, np.maximum(schema.n_categories - 1, 0))
    fill = np.array([sample.quantiles(j, np.array([0.5]))[0] for j in range(len(schema))])
    scale = np.where(high > low, high - low, 1.0)
    return Encoder(
        np.arange(len(schema)), np.full(len(schema), NUMBER), fill, low, high, low, scale
    )


def _balancing(class_weights: np.ndarray) -> np.ndarray:
    return class_weights.sum() / np.where(class_weights > 0, class_weights, np.inf)


def _fit_linear(
    survey: Survey, reader: _Reader, class_factors: np.ndarray | None, l1: float, l2: float
) -> Plan[PublishedModel]:
    """IGLRc: minimise Σ w (x v - code)² / 2n + l1 |v|₁ + l2 |v|² / 2."""
    n_classes = len(survey.classes)
    label_codes = np.array([-1.0, 1.0]) if n_classes == 2 else np.arange(1.0, n_classes + 1)
    factors = _balancing(survey.census.class_weights) if class_factors is None else class_factors
    gram, cross = yield from Pass(
        _sum_linear_stage, reader, label_codes, factors / survey.total_weight
    )
    weights = yield from Call(elastic_net, gram, cross, l1, l2)
    return PublishedModel(reader.encoder, label_codes, weights)


def _sum_linear_stage(
    block: Block, reader: _Reader, label_codes: np.ndarray, factors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    features, y, weight = reader.read(block)
    root = np.sqrt(weight * factors[y])
    features = features * root[:, None]
    return features.T @ features, (label_codes[y] * root) @ features


def _is_wrong(model: PublishedModel, features: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Whether the linear stage alone errs."""
    borders = (model.label_codes[1:] + model.label_codes[:-1]) / 2
    return np.searchsorted(borders, features @ model.weights) != y


def _count_errors(block: Block, reader: _Reader, model: PublishedModel) -> np.ndarray:
    features, y, weight = reader.read(block)
    return np.bincount(y, weight * _is_wrong(model, features, y), len(reader.classes))


def _draw_premises(
    model: PublishedModel, sample: Sample, n_rules: int, width: float, seed: int
) -> _Premises:
    """One of five terms for each rule and input. A layer's draw does not depend on the depth."""
    features = model.encoder.encode(sample.codes)
    rows = _is_wrong(model, features, sample.y)
    rows = rows if rows.any() else ~rows  # the sample may miss a few errors among many rows
    previous, previous_range = model.outputs(features[rows]).last, None
    if model.layers:
        low, high = float(previous.min()), float(previous.max())
        previous_range = (low, max(high, low + 1e-6))
    inputs = layer_inputs(features[rows], previous, previous_range)
    variances = np.array([_term_variances(column, sample.weight[rows]) for column in inputs.T])
    rng = np.random.default_rng([seed, len(model.layers)])
    terms = rng.integers(len(CENTRES), size=(n_rules, inputs.shape[1]))
    terms[:, np.flatnonzero(model.encoder.high == model.encoder.low)] = 0  # constants cancel
    variances = width * variances[np.arange(inputs.shape[1]), terms]
    return _Premises(Antecedents(CENTRES[terms], variances), previous_range)


def _term_variances(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Σ u (x - c)² / Σ u for each centre c, with fuzzy c-means memberships u at m = 2."""
    squares = (values[:, None] - CENTRES) ** 2
    grades = 1 / (squares + 1e-12)
    grades *= (weight / grades.sum(axis=1))[:, None]
    return (grades * squares).sum(axis=0) / grades.sum(axis=0) + _VARIANCE_FLOOR


def _sum_gram_matrix(
    block: Block, reader: _Reader, model: PublishedModel, premises: _Premises, factors: np.ndarray
) -> Moments:
    """Over the rows that the linear stage gets wrong. Every layer fits that stage's residual."""
    features, y, weight = reader.read(block)
    wrong, n_rules = np.flatnonzero(_is_wrong(model, features, y)), len(premises.antecedents)
    gram, cross, squares = np.zeros((n_rules, n_rules)), np.zeros(n_rules), 0.0
    for start in range(0, len(wrong), _TILE):
        rows = wrong[start : start + _TILE]
        found, root = model.outputs(features[rows]), np.sqrt(weight[rows] * factors[y[rows]])
        inputs = layer_inputs(features[rows], found.last, premises.previous_range)
        design = premises.antecedents.firing(inputs) * root[:, None]
        residuals = (model.label_codes[y[rows]] - found.linear) * root
        gram += design.T @ design
        cross += residuals @ design
        squares += residuals @ residuals
    return Moments(gram, cross[:, None], squares)


def _add_layer(
    model: PublishedModel, premises: _Premises, moments: Moments, sample: Sample, C: float
) -> PublishedModel:
    consequents = decompose(moments).solve(1 / (2 * C))[:, 0]
    features = model.encoder.encode(sample.codes)
    inputs = layer_inputs(features, model.outputs(features).last, premises.previous_range)
    coverage = sample.weight @ premises.antecedents.firing(inputs) / sample.weight.sum()
    return replace(model, layers=(*model.layers, StackedLayer(*premises, consequents, coverage)))


def _sharpened(model: PublishedModel, sample: Sample) -> PublishedModel:
    """The paper gives no probabilities. Their one parameter minimises the sample's log loss."""
    distances, own = model.distances(sample.codes), (np.arange(len(sample)), sample.y)

    def loss(log_sharpness: float) -> float:
        return -sample.weight @ log_softmax(-np.exp(log_sharpness) * distances, axis=1)[own]

    best = minimize_scalar(loss, bounds=(-4, 3), method="bounded", options={"xatol": 0.01})
    return replace(model, sharpness=float(np.exp(best.x)))
