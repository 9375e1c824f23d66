"""Training H-TSK-FS: for each layer, rules from the sample, one Gram pass and a ridge solve.

Rules are chosen for fitting their rows, so their own error says little. *Trial* chains are
therefore trained alongside, each on a part of the sample. Their scores on the other part decide
how much each layer counts, the calibration, and the depth.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize

from dfuzzy.base.calibration import calibrate
from dfuzzy.base.ridge import Moments
from dfuzzy.blocks import Block, Call, Pass, Plan, Stage, Together, check_fits_memory
from dfuzzy.kernels.softmax import softmax
from dfuzzy.tables.encoder import standardising_encoder
from dfuzzy.tables.sample import Sample
from dfuzzy.tables.schema import Schema
from dfuzzy.tables.survey import Survey, block_classes, block_codes
from dfuzzy.tsk.hierarchical.chain import Chain, Features, Fusion, Layer, Premises
from dfuzzy.tsk.hierarchical.module import Module, Settings, draft_module, pose, sum_moments

_MOST_AUTO_LAYERS = 5
_WORTHWHILE = 0.995  # a layer must lower the held-out loss to this share
_FOLDS = 4
_HELD_OUT_ROWS = 2000  # as many folds are tried as it takes to hold out this many rows
_BLENDS = ((0.25, 2.0), (0.1, 4.0))  # bounds on the factors of the previous scores and a layer
_CALIBRATION_UNIT = 4.0  # `calibrate` expects outputs that need about this scale


@dataclass(frozen=True, eq=False)
class _Data:
    """The sample and its parts, with class weights; `factors` bring a row's mean weight to 1."""

    sample: Sample
    trained_on: tuple[Sample, ...]
    held_out: tuple[Sample, ...]
    factors: np.ndarray
    n_observations: float


@dataclass(frozen=True, eq=False)
class _Trained:
    """A chain, its trials, and their held-out log loss after each layer."""

    chain: Chain
    trials: tuple[Chain, ...]
    losses: tuple[float, ...] = ()


class _Trial(NamedTuple):
    """A trial's next module, with the scores before it and its firing on the held-out rows."""

    module: Module
    scores: np.ndarray
    firing: np.ndarray


@dataclass(frozen=True, eq=False)
class _Problem:
    """Everything about a layer that does not depend on C."""

    before: _Trained
    module: Module
    trials: tuple[_Trial, ...]


def train(
    survey: Survey,
    class_factors: np.ndarray,
    settings: Settings,
    n_layers: int | None,
    C: float | None,
) -> Plan[Chain]:
    """Settings that are None are chosen from the data. C applies to the last layer."""
    data = yield from Call(_prepare, survey, class_factors)
    trained = yield from Call(_start, survey, data)
    last = None
    for _ in range(n_layers or _MOST_AUTO_LAYERS):
        problem = yield from Stage(_pose_layer, survey, data, settings, trained)
        if last is not None and not len(problem.module.draft.premises):
            break
        deeper = yield from Call(_solve, data, problem, None)
        if (
            last is not None
            and not n_layers
            and deeper.losses[-1] > _WORTHWHILE * min(trained.losses)
        ):
            break
        last, trained = problem, deeper
    if C is not None:
        trained = yield from Call(_solve, data, last, C)
    return trained.chain


def _prepare(survey: Survey, class_factors: np.ndarray) -> _Data:
    census = survey.census
    n_observations = survey.total_weight if census.weights_are_counts else survey.n_rows
    factors = class_factors * (n_observations / (census.class_weights @ class_factors))
    sample = replace(survey.sample, weight=survey.sample.weight * factors[survey.sample.y])
    n_trials = int(np.ceil(_FOLDS * _HELD_OUT_ROWS / len(sample)))
    held = [_dealt(sample, fold) for fold in range(int(min(n_trials, _FOLDS, sample.count.sum())))]
    trained_on = tuple(_part(sample, sample.count - count) for count in held)
    held_out = tuple(_part(sample, count) for count in held)
    return _Data(sample, trained_on, held_out, factors, n_observations)


def _dealt(sample: Sample, fold: int) -> np.ndarray:
    """How many of each row's repeats a fold gets, when they are dealt out class by class."""
    order = np.argsort(sample.y, kind="stable")
    reached = np.ceil((np.cumsum(sample.count[order]) - fold) / _FOLDS)
    return np.diff(reached, prepend=0)[np.argsort(order)]


def _part(sample: Sample, count: np.ndarray) -> Sample:
    rows = np.flatnonzero(count > 0)
    weight = sample.weight[rows] * count[rows] / sample.count[rows]
    return Sample(sample.codes[rows], sample.y[rows], weight, count[rows], False)


def _start(survey: Survey, data: _Data) -> _Trained:
    standard = standardising_encoder(survey.schema, survey.sample)
    columns = [survey.schema.columns[source] for source in standard.sources]
    low, high = np.array([(column.low, column.high) for column in columns]).T
    raw = replace(
        standard,
        low=low - (high - low),  # terms are flat long before these, which keep the sums finite
        high=high + (high - low),
        shift=np.zeros(len(low)),
        scale=np.ones(len(low)),
    )
    totals = survey.census.class_weights * data.factors
    chain = Chain(Features(raw, standard), np.log(totals / totals.sum()), ())
    return _Trained(chain, (chain,) * len(data.held_out))


def _pose_layer(
    survey: Survey, data: _Data, settings: Settings, before: _Trained
) -> Plan[_Problem]:
    n_inputs = len(before.chain.features) + len(before.losses) * len(survey.classes)
    check_fits_memory(
        8 * 5 * n_inputs * len(data.sample),
        f"A layer with {n_inputs:,} inputs",
        "Use fewer columns or layers.",
    )
    common = (settings, int(np.argmin(before.losses or [0])), survey.seed)
    parts = zip(before.trials, data.trained_on, data.held_out, strict=True)
    calls: list[Call[Any]] = [Call(draft_module, before.chain, data.sample, *common)]
    calls += [Call(_try_module, *part, *common) for part in parts]
    draft, *trials = yield from Together(map(iter, calls))
    moments = draft.moments
    if len(draft.premises) and not data.sample.complete:
        layer = (before.chain, draft.fusion, draft.premises)
        moments = yield from Pass(
            _sum_gram_matrix, survey.schema, survey.classes, data.factors, *layer
        )
    module = yield from Call(pose, draft, moments, data.n_observations)
    return _Problem(before, module, tuple(trials))


def _try_module(
    chain: Chain,
    trained_on: Sample,
    held_out: Sample,
    settings: Settings,
    projected: int,
    seed: int,
) -> _Trial:
    draft = draft_module(chain, trained_on, settings, projected, seed)
    reached = chain.reach(held_out.codes)
    firing = draft.premises.firing(reached.inputs(draft.fusion))
    return _Trial(pose(draft, draft.moments, trained_on.count.sum()), reached.scores, firing)


def _sum_gram_matrix(
    block: Block,
    schema: Schema,
    classes: np.ndarray,
    factors: np.ndarray,
    chain: Chain,
    fusion: Fusion,
    premises: Premises,
) -> Moments:
    codes, y = block_codes(block, schema), block_classes(block, classes)
    return sum_moments(chain, fusion, premises, codes, y, block.weight * factors[y])


def _solve(data: _Data, problem: _Problem, C: float | None) -> _Trained:
    """Solve for the THEN-parts, and scale them as the trials' held-out rows prefer."""
    tried = [trial.module.layer(C) for trial in problem.trials]
    previous = np.vstack([trial.scores for trial in problem.trials])
    pairs = zip(tried, problem.trials, strict=True)
    change = np.vstack([layer.scores(t.scores, t.firing) for layer, t in pairs]) - previous
    y = np.concatenate([part.y for part in data.held_out])
    weight = np.concatenate([part.weight for part in data.held_out])
    before = problem.before
    kept, step = _best_blend(previous, change, y, weight) if before.losses else (1.0, 1.0)
    outputs = (kept * previous + step * change) / _CALIBRATION_UNIT
    n_observations = sum(part.count.sum() for part in data.held_out)
    mixing, bias = calibrate(outputs, y, weight, n_observations, mix=False)
    loss = -weight @ np.log(softmax(outputs @ mixing + bias)[np.arange(len(y)), y])
    scale = np.diag(mixing) / _CALIBRATION_UNIT
    chain, *trials = (
        chain.extended(_calibrated(layer, kept * scale, step * scale, bias))
        for chain, layer in zip(
            (before.chain, *before.trials), (problem.module.layer(C), *tried), strict=True
        )
    )
    return _Trained(chain, tuple(trials), (*before.losses, float(loss)))


def _best_blend(
    previous: np.ndarray, change: np.ndarray, y: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """The two factors with which the previous scores and their change have the least log loss."""
    parts, own, weight = np.array([previous, change]), (np.arange(len(y)), y), weight / weight.sum()

    def loss_and_slopes(factors: np.ndarray) -> tuple[float, np.ndarray]:
        shares = softmax(np.tensordot(factors, parts, 1))
        loss = -weight @ np.log(shares[own])
        shares[own] -= 1
        return loss, np.tensordot(parts, shares * weight[:, None], 2)

    return minimize(loss_and_slopes, np.ones(2), jac=True, method="L-BFGS-B", bounds=_BLENDS).x


def _calibrated(layer: Layer, carry: np.ndarray, scale: np.ndarray, bias: np.ndarray) -> Layer:
    consequents = layer.consequents * scale
    return replace(layer, consequents=consequents, carry=carry, bias=layer.bias * scale + bias)
