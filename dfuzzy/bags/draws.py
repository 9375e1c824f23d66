"""Drawing instances from bags whose rows may lie in any blocks.

The largest of S / tau + Gumbel noise is a draw from softmax(S / tau), and maxima merge. The noise
is a function of the instance's values, the bag's contents and the seed, so neither the order of
the rows nor the ids matter. Equal instances in a bag count as one.
"""

from dataclasses import dataclass

import numpy as np

from dfuzzy.bags.calibration import Blend
from dfuzzy.bags.ground import TrainingBags, hash_instances, training_rows
from dfuzzy.bags.grouped import Grouped, Lookup, group
from dfuzzy.bags.subspaces import Subspaces
from dfuzzy.blocks import Block, Pass, Plan, check_fits_memory
from dfuzzy.blocks.records import merge_in_order
from dfuzzy.clustering.space import Space
from dfuzzy.kernels import cells
from dfuzzy.tables.schema import Schema
from dfuzzy.tables.survey import Survey

SPREAD_ROWS = 1000
_DRAW_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class ByClusters:
    """The odds of drawing an instance are exp(S / temperature), with S its positive score."""

    subspaces: Subspaces
    shares: np.ndarray
    temperature: float

    def log_odds(self, points: np.ndarray, bags: np.ndarray) -> np.ndarray:
        return self.subspaces.positive_scores(points, self.shares) / self.temperature


@dataclass(frozen=True, eq=False)
class ByMargins:
    """The same with the margin that the members which did not see its bag give an instance."""

    judges: Blend
    folds: np.ndarray
    temperature: float

    def log_odds(self, points: np.ndarray, bags: np.ndarray) -> np.ndarray:
        return self.judges.held_back_margins(points, self.folds[bags])[:, 0] / self.temperature


Softmax = ByClusters | ByMargins


def score_spread(survey: Survey, space: Space, subspaces: Subspaces, shares: np.ndarray) -> float:
    """The standard deviation of the positive scores."""
    few = survey.sample.thinned(SPREAD_ROWS)
    scores = subspaces.positive_scores(space.points(few.codes), shares)
    mean = np.average(scores, weights=few.weight)
    return max(float(np.sqrt(np.average((scores - mean) ** 2, weights=few.weight))), 1e-6)


def draw_instances(
    survey: Survey, space: Space, bags: TrainingBags, softmax: Softmax, n_scored: int, n_even: int
) -> Plan[np.ndarray]:
    """The hashes of each bag's draws: `n_scored` by the softmax, then `n_even` with equal odds."""
    shared = (survey.schema, space, bags.places, bags.signatures, softmax)
    drawn = yield from Pass(_draw_instances, *shared, n_scored, n_even, survey.seed)
    assert drawn and drawn.tags is not None
    return drawn.tags


def gather_instances(
    survey: Survey, space: Space, bags: TrainingBags, hashes: np.ndarray
) -> Plan[np.ndarray]:
    """The points that have these sorted, distinct hashes."""
    check_fits_memory(
        24 * len(hashes) * len(space.shift),
        f"Training on {len(hashes):,} drawn instances",
        "Lower max_instances or n_estimators.",
    )
    found = yield from Pass(_gather_instances, survey.schema, bags.places, Lookup.of(hashes))
    assert found
    return space.points(found.firsts[0])


def _draw_instances(
    block: Block,
    schema: Schema,
    space: Space,
    places: Lookup,
    signatures: np.ndarray,
    softmax: Softmax,
    n_scored: int,
    n_even: int,
    seed: int,
) -> Grouped | None:
    bags, codes = training_rows(block, schema, places)
    if not len(bags):
        return None
    hashes, slots = hash_instances(codes), np.arange(n_scored + n_even)
    scores = softmax.log_odds(space.points(codes), bags)
    drawn = []
    for rows in np.array_split(np.arange(len(bags)), -(-len(bags) * len(slots) // _DRAW_CELLS)):
        keys = (hashes[rows] + signatures[bags[rows]])[:, None] + slots
        uniform = cells.uniform_draws(keys.ravel(), seed).reshape(keys.shape)
        noise = -np.log(-np.log(uniform + 1e-300))
        noise[:, :n_scored] += scores[rows, None]
        drawn.append(group(bags[rows], maxima=noise, tags=hashes[rows, None]))
    return merge_in_order(*drawn)


def _gather_instances(
    block: Block, schema: Schema, places: Lookup, wanted: Lookup
) -> Grouped | None:
    _, codes = training_rows(block, schema, places)
    found = wanted.find(hash_instances(codes))
    rows = np.flatnonzero(found >= 0)
    return group(found[rows], (codes[rows],)) if len(rows) else None
