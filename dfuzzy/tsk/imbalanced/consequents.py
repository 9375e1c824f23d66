"""Fitting the linear stage and the rules' effects to all rows, with the IF-parts fixed.

The sample gives a start and an approximate Hessian. Each pass then gives the exact gradient of
the penalised log loss, and L-BFGS takes a step.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from dfuzzy.blocks import Block, Call, Pass, Plan, reuse
from dfuzzy.tables.encoder import Encoder
from dfuzzy.tables.schema import Schema
from dfuzzy.tables.survey import Survey, block_classes, block_codes
from dfuzzy.tsk.imbalanced.committee import Rehearsal
from dfuzzy.tsk.imbalanced.components import Components
from dfuzzy.tsk.imbalanced.drafts import all_classes, class_shares, log_losses, one_hot, ridges_for
from dfuzzy.tsk.imbalanced.layer import class_grams
from dfuzzy.tsk.imbalanced.model import CorrectedLinear, Premises

MOST_PASSES = 9
_HESSIANS = 6
_STEPS_PER_HESSIAN = 10
_LARGEST_MOVE = 4.0  # of any coefficient in one step

Slope = tuple[float, np.ndarray]
Descent = Generator[np.ndarray, Slope, tuple[np.ndarray, bool]]


@dataclass(frozen=True, eq=False)
class Outline:
    """A model but for its coefficients, which have a row for each component and then each rule."""

    components: Components
    premises: Premises
    start: np.ndarray
    n_layers: int
    ridges: tuple[float, float]  # of the linear stage and of the rules
    rehearsal: Rehearsal | None

    def split(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The intercept, the weights on the encoder's inputs, and the effects."""
        n_linear = len(self.components.spreads)
        weights = self.components.basis @ coefficients[1:n_linear]
        return coefficients[0], weights, coefficients[n_linear:]


class _Problem(NamedTuple):
    """The rows at hand, as features of shape (n_features, n_rows); and the rules' coverage."""

    features: np.ndarray
    targets: np.ndarray
    weight: np.ndarray
    coverage: np.ndarray


def as_offsets(factors: np.ndarray) -> np.ndarray:
    """What multiplying the classes' weights by these factors adds to the outputs."""
    logs = np.log(factors)
    return logs[1:] - logs[0] if len(logs) == 2 else logs - logs.mean()


def fit_consequents(
    survey: Survey, outline: Outline, class_factors: np.ndarray, C: float | None
) -> Plan[CorrectedLinear]:
    """Rules keep their order, and are numbered in it. Without C, the outline's penalties hold."""
    factors = class_factors / (class_factors @ survey.census.class_weights / survey.total_weight)
    if not survey.census.weights_are_counts:
        factors = factors * (survey.n_rows / survey.total_weight)
    penalties = (1 / C, 1 / C) if C else outline.ridges
    ridges = ridges_for(len(outline.start), len(outline.premises), *penalties)[:, None]
    point, inverses, coverage = yield from Call(_fit_sample, survey, outline, factors, ridges)
    if not survey.sample.complete:
        descent = _descend(point, inverses, MOST_PASSES, 0.02 * point.size)
        point = yield from _follow_on_rows(descent, survey, outline, factors, ridges)
    return _assemble(outline, point, coverage, class_factors)


def _follow_on_rows(
    descent: Descent, survey: Survey, outline: Outline, factors: np.ndarray, ridges: np.ndarray
) -> Plan[np.ndarray]:
    components, point = outline.components, next(descent)
    fixed = (survey.schema, survey.classes, factors, components.encoder, outline.premises)
    while True:
        loss, intercept, weights, effects = yield from Pass(
            _sum_gradients, *fixed, outline.split(point)
        )
        gradient = np.vstack([intercept, components.basis.T @ weights, effects])
        try:
            point = descent.send(_penalised(loss, gradient, point, ridges))
        except StopIteration as end:
            return end.value[0]


def _assemble(
    outline: Outline, coefficients: np.ndarray, coverage: np.ndarray, class_factors: np.ndarray
) -> CorrectedLinear:
    if coefficients.shape[1] == 1:
        coefficients = np.hstack([np.zeros_like(coefficients), coefficients])
    intercept, weights, effects = outline.split(coefficients)
    return CorrectedLinear(
        outline.components.encoder,
        intercept,
        weights,
        outline.premises,
        effects,
        tuple(f"R{k + 1}" for k in range(len(effects))),
        coverage,
        np.ptp(effects, axis=1) * np.sqrt(np.abs(coverage * (1 - coverage))),
        outline.n_layers,
        class_factors,
    )


def _sum_gradients(
    block: Block,
    schema: Schema,
    classes: np.ndarray,
    factors: np.ndarray,
    encoder: Encoder,
    premises: Premises,
    point: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    codes, y = block_codes(block, schema), block_classes(block, classes)
    inputs, firing = reuse(Encoder.encode, encoder, codes), reuse(Premises.firing, premises, codes)
    scores = point[1].T @ inputs.T + point[2].T @ firing.T + point[0][:, None]
    targets, weight = one_hot(y, len(classes)), block.weight * factors[y]
    residuals = weight * (class_shares(scores) - targets)
    loss = weight @ log_losses(scores, targets)
    return loss, residuals.sum(axis=1), (residuals @ inputs).T, (residuals @ firing).T


def _pose(survey: Survey, outline: Outline, factors: np.ndarray) -> _Problem:
    sample = survey.sample
    codes, targets, weight = sample.codes, one_hot(sample.y, len(factors)), sample.weight
    if outline.rehearsal:
        codes, targets, weight = outline.rehearsal
        weight = weight * (sample.weight.sum() / weight.sum())
    firing = outline.premises.firing(codes).T
    features = np.concatenate([outline.components.of(codes), firing])
    weighted = factors[:, None] * all_classes(targets)
    totals = weighted.sum(axis=0)
    coverage = firing[:, : len(sample)] @ sample.weight / sample.weight.sum()
    return _Problem(features, weighted[-len(targets) :] / totals, weight * totals, coverage)


def _fit_sample(
    survey: Survey, outline: Outline, factors: np.ndarray, ridges: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The coefficients, the inverse of each output's Hessian, and the rules' coverage."""
    features, targets, weight, coverage = _pose(survey, outline, factors)

    def slope_at(point: np.ndarray) -> Slope:
        scores = point.T @ features
        gradient = (weight * (class_shares(scores) - targets)) @ features.T
        return _penalised(weight @ log_losses(scores, targets), gradient.T, point, ridges)

    point, tolerance = outline.start.copy(), 1e-4 if survey.sample.complete else 0.1
    point[0] += as_offsets(factors)
    for _ in range(_HESSIANS):
        shares = class_shares(point.T @ features)
        grams = class_grams(features, weight * shares * (1 - shares))
        inverses = np.linalg.inv(grams + np.diag(ridges[:, 0] + 1e-10 * np.einsum("mpp->p", grams)))
        descent = _descend(point, inverses, _STEPS_PER_HESSIAN, tolerance * point.size)
        point, is_done = _follow(descent, slope_at)
        if is_done:
            break
    return point, inverses, coverage


def _penalised(loss: float, gradient: np.ndarray, point: np.ndarray, ridges: np.ndarray) -> Slope:
    return loss + (ridges * point**2).sum() / 2, gradient + ridges * point


def _follow(descent: Descent, slope_at: Callable[[np.ndarray], Slope]) -> tuple[np.ndarray, bool]:
    point = next(descent)
    while True:
        try:
            point = descent.send(slope_at(point))
        except StopIteration as end:
            return end.value


def _descend(point: np.ndarray, inverses: np.ndarray, most: int, tolerance: float) -> Descent:
    """L-BFGS that yields at most `most` points, and is sent the loss and gradient of each.

    It returns the last point, and whether the loss was then within `tolerance` of its least.
    """
    loss, gradient = yield point
    history: list[tuple[np.ndarray, np.ndarray]] = []
    direction = partial(_direction, inverses, history)
    step = direction(gradient)
    for _ in range(most - 1):
        if -np.vdot(step, gradient) < 2 * tolerance:
            return point + step, True
        step *= min(1, _LARGEST_MOVE / np.abs(step).max())
        new_loss, new_gradient = yield point + step
        if np.vdot(step, new_gradient - gradient) > 0:
            history.append((step, new_gradient - gradient))
        if new_loss <= loss:
            point, loss, gradient = point + step, new_loss, new_gradient
            step = direction(gradient)
        else:
            expected = np.vdot(step, gradient)
            step = step * max(-expected / (2 * (new_loss - loss - expected)), 0.05)
    return point, False


def _direction(
    inverses: np.ndarray, history: list[tuple[np.ndarray, np.ndarray]], gradient: np.ndarray
) -> np.ndarray:
    step, parts = -gradient, []
    for moved, turned in reversed(history):
        parts.append(np.vdot(moved, step) / np.vdot(moved, turned))
        step = step - parts[-1] * turned
    step = (inverses @ step.T[:, :, None])[..., 0].T
    if step.shape[1] > 1:  # adding one number to every class's score changes nothing
        step = step - step.mean(axis=1, keepdims=True)
    for (moved, turned), part in zip(history, reversed(parts), strict=True):
        step = step + (part - np.vdot(turned, step) / np.vdot(moved, turned)) * moved
    return step
