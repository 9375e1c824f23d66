"""The FCM iteration, with Anderson acceleration."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dfuzzy.blocks import Block, Call, Pass, Plan
from dfuzzy.clustering.space import NO_WEIGHTS, Space
from dfuzzy.kernels import fcm
from dfuzzy.tables.schema import Schema
from dfuzzy.tables.survey import block_codes

_MEMORY = 5
_GUIDED_STEPS = 12
_TRUSTED_REACH = 30  # in units of tol: how far the last guided step may go without a check


class Solution(NamedTuple):
    """`objective` belongs to the centres of the last accepted pass, one plain step earlier."""

    centres: np.ndarray
    objective: float
    n_iter: int
    converged: bool


class Guide(NamedTuple):
    """A weighted sample of the points, on which steps can be tried without a pass."""

    points: np.ndarray
    weight: np.ndarray
    m: float


def iterate(
    step: Callable[..., Any],
    args: tuple[Any, ...],
    centres: np.ndarray,
    max_iter: int,
    tol: float,
    guide: Guide | None = None,
    least_gain: float = 0.0,
) -> Plan[Solution]:
    """Repeat the pass `step(block, *args, centres)`, which returns `weighted_sums`.

    Stops once no centre moves by `tol` or more. Each new guess extrapolates from the last few
    steps (Anderson), which a guide lengthens first. If the guess raises the objective, the plain
    step is taken in its place. From the fourth pass on, it also stops once two steps together
    lower the objective by less than the share `least_gain`.
    """
    images: list[np.ndarray] = []
    residuals: list[np.ndarray] = []
    plain, lowest, n_iter, objectives = centres, np.inf, 0, [np.inf, np.inf]
    for n_iter in range(1, max_iter + 1):
        sums, objective = yield from Pass(step, *args, centres)
        if centres is not plain and objective > lowest + 1e-7 * abs(lowest):
            centres, images, residuals, guide = plain, [], [], None
            continue
        mass = sums[:, -1:]
        plain, lowest = np.divide(sums[:, :-1], mass, out=centres.copy(), where=mass > 0), objective
        objectives.append(objective)
        if least_gain and n_iter >= 4 and objectives[-3] - objective < least_gain * objective:
            return Solution(plain, lowest, n_iter, True)
        image = (yield from Call(_look_ahead, guide, centres, plain)) if guide else plain
        if _longest_move(centres, plain) < tol:
            is_near = _longest_move(centres, image) < _TRUSTED_REACH * tol
            return Solution(image if is_near else plain, lowest, n_iter, True)
        images = [*images[-_MEMORY:], image.ravel()]
        residuals = [*residuals[-_MEMORY:], (image - centres).ravel()]
        centres = _extrapolate(images, residuals).reshape(plain.shape) if images[1:] else image
    return Solution(plain, lowest, n_iter, False)


def _longest_move(start: np.ndarray, end: np.ndarray) -> float:
    return float(np.sqrt(((end - start) ** 2).sum(axis=1).max()))


def _look_ahead(guide: Guide, centres: np.ndarray, plain: np.ndarray) -> np.ndarray:
    """Where further passes would lead: the guide's minimum, tilted to have all rows' gradient."""
    sums, _ = _sum_points(guide.points, guide.weight, guide.m, 0.0, centres)
    tilt = sums[:, -1:] * plain - sums[:, :-1]
    tol = 0.01 * _longest_move(centres, plain)
    return converge(*guide, plain, _GUIDED_STEPS, tol, tilt).centres


def _extrapolate(images: list[np.ndarray], residuals: list[np.ndarray]) -> np.ndarray:
    """The mix of the recent images whose mix of residuals is smallest."""
    changes = residuals[-1] - np.array(residuals[:-1])
    gram = changes @ changes.T
    gram.flat[:: len(gram) + 1] += 1e-8 * gram.trace() + 1e-300
    mix = np.linalg.solve(gram, changes @ residuals[-1])
    return images[-1] - mix @ (images[-1] - np.array(images[:-1]))


def refine(
    schema: Schema,
    space: Space,
    m: float,
    centres: np.ndarray,
    max_iter: int,
    tol: float,
    guide: Guide | None = None,
    least_gain: float = 0.0,
) -> Plan[Solution]:
    """Iterate on all rows."""
    return iterate(_move_centres, (schema, space, m), centres, max_iter, tol, guide, least_gain)


def _move_centres(
    block: Block, schema: Schema, space: Space, m: float, centres: np.ndarray
) -> tuple[np.ndarray, float]:
    weight = block.fields.get("weight", NO_WEIGHTS)
    return space.weighted_sums(block_codes(block, schema), weight, centres, m)


def converge(
    points: np.ndarray,
    weight: np.ndarray,
    m: float,
    centres: np.ndarray,
    max_iter: int,
    tol: float,
    tilt: np.ndarray | float = 0.0,
) -> Solution:
    """Minimise J - 2 Σ tilt × centres on a few points in memory, with one kernel call a step."""
    plan = iterate(_sum_points, (), centres, max_iter, tol)
    try:
        request: Any = next(plan)
        while True:
            request = plan.send(_sum_points(points, weight, m, tilt, *request.args))
    except StopIteration as end:
        return end.value


def _sum_points(
    points: np.ndarray, weight: np.ndarray, m: float, tilt: np.ndarray | float, centres: np.ndarray
) -> tuple[np.ndarray, float]:
    shift, factor = np.zeros(points.shape[1]), np.ones(points.shape[1])
    sums, objective = fcm.weighted_sums(points, weight, shift, factor, centres, m)
    if isinstance(tilt, np.ndarray):
        sums[:, :-1] += tilt
        objective -= 2 * float(np.vdot(tilt, centres))
    return sums, objective
