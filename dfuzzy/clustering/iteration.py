"""The FCM iteration, with Anderson acceleration."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dfuzzy.blocks import Block, Pass, Plan
from dfuzzy.clustering.space import NO_WEIGHTS, Space
from dfuzzy.kernels import fcm
from dfuzzy.tables.schema import Schema
from dfuzzy.tables.survey import block_codes

_MEMORY = 5


class Solution(NamedTuple):
    """`objective` belongs to the centres of the last accepted pass, one plain step earlier."""

    centres: np.ndarray
    objective: float
    n_iter: int
    converged: bool


def iterate(
    step: Callable[..., Any], args: tuple[Any, ...], centres: np.ndarray, max_iter: int, tol: float
) -> Plan[Solution]:
    """Repeat the pass `step(block, *args, centres)`, which returns `weighted_sums`.

    Stops once no centre moves by `tol` or more. Each new guess extrapolates from the last few
    steps (Anderson); if that raises the objective, the plain step is taken in its place.
    """
    images: list[np.ndarray] = []
    residuals: list[np.ndarray] = []
    plain, lowest, n_iter = centres, np.inf, 0
    for n_iter in range(1, max_iter + 1):
        sums, objective = yield from Pass(step, *args, centres)
        if centres is not plain and objective > lowest * (1 + 1e-7):
            centres, images, residuals = plain, [], []
            continue
        mass = sums[:, -1:]
        plain, lowest = np.divide(sums[:, :-1], mass, out=centres.copy(), where=mass > 0), objective
        residual = plain - centres
        if (residual**2).sum(axis=1).max() < tol**2:
            return Solution(plain, lowest, n_iter, True)
        images = [*images[-_MEMORY:], plain.ravel()]
        residuals = [*residuals[-_MEMORY:], residual.ravel()]
        centres = _extrapolate(images, residuals).reshape(plain.shape) if images[1:] else plain
    return Solution(plain, lowest, n_iter, False)


def _extrapolate(images: list[np.ndarray], residuals: list[np.ndarray]) -> np.ndarray:
    """The mix of the recent images whose mix of residuals is smallest."""
    changes = residuals[-1] - np.array(residuals[:-1])
    gram = changes @ changes.T
    gram.flat[:: len(gram) + 1] += 1e-8 * gram.trace() + 1e-300
    mix = np.linalg.solve(gram, changes @ residuals[-1])
    return images[-1] - mix @ (images[-1] - np.array(images[:-1]))


def refine(
    schema: Schema, space: Space, m: float, centres: np.ndarray, max_iter: int, tol: float
) -> Plan[Solution]:
    """Iterate on all rows."""
    return iterate(_move_centres, (schema, space, m), centres, max_iter, tol)


def _move_centres(
    block: Block, schema: Schema, space: Space, m: float, centres: np.ndarray
) -> tuple[np.ndarray, float]:
    weight = block.fields.get("weight", NO_WEIGHTS)
    return space.weighted_sums(block_codes(block, schema), weight, centres, m)


def converge(
    points: np.ndarray, weight: np.ndarray, m: float, centres: np.ndarray, max_iter: int, tol: float
) -> Solution:
    """Iterate on a few points in memory, answering each pass with one kernel call."""
    shift, factor = np.zeros(points.shape[1]), np.ones(points.shape[1])
    plan = iterate(fcm.weighted_sums, (), centres, max_iter, tol)
    try:
        request: Any = next(plan)
        while True:
            (centres,) = request.args
            request = plan.send(fcm.weighted_sums(points, weight, shift, factor, centres, m))
    except StopIteration as end:
        return end.value
