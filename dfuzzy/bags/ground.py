"""What every bag learner starts from: the census, the survey, a space, and the bags to train on."""

from dataclasses import dataclass

import numpy as np

from dfuzzy.bags.census import BagCensus, check_classes, take_bag_census
from dfuzzy.bags.grouped import Grouped, Lookup, bag_keys, group
from dfuzzy.blocks import Block, Call, Pass, Plan, Stage, Within, reuse
from dfuzzy.clustering.space import Space
from dfuzzy.kernels import cells
from dfuzzy.tables.encoder import plain_encoder, standardising_encoder
from dfuzzy.tables.schema import Schema
from dfuzzy.tables.survey import Survey, block_codes, survey_rows

MOST_TRAINING_BAGS = 2500  # of the class that is sought, and of all others
_SPARSE = 0.75


@dataclass(frozen=True, eq=False)
class Ground:
    """`focus` leaves out the bags without a label, and gives rare classes more weight."""

    census: BagCensus
    focus: Lookup
    labels: Lookup
    survey: Survey


@dataclass(frozen=True, eq=False)
class TrainingBags:
    """A bounded random choice of bags, in an order that only their contents and the seed decide.

    `places` leads from a bag's key to its position here. `log_odds_shift` undoes the change that
    the choice made to the share of positive bags.
    """

    places: Lookup
    signatures: np.ndarray
    positive: np.ndarray
    weights: np.ndarray
    sizes: np.ndarray
    log_odds_shift: float

    def __len__(self) -> int:
        return len(self.positive)


def lay_ground(sample_rows: int, seed: int) -> Plan[Ground]:
    census = yield from Stage(take_bag_census)
    check_classes(census)
    totals = census.class_totals(census.weights * census.sizes)
    # Clusters form where the weight is, and the instances of a rare class would get none.
    lifts = np.maximum(totals.sum() / (2 * len(totals) * totals), 1)
    labelled = census.codes >= 0
    keys, codes = census.keys[labelled], census.codes[labelled].astype(np.int16)
    factors = lifts[codes] if (lifts > 1).any() else np.ones(len(keys), bool)
    focus = Lookup.of(keys, factors, False)
    survey = yield from Within(focus, survey_rows("none", sample_rows, seed))
    return Ground(census, focus, Lookup(focus.keys, Lookup.of(keys, codes).values, -1), survey)


def is_sparse(survey: Survey) -> bool:
    """Mostly zeros, as word counts are. Standardising them would blow up the rarest words."""
    codes = survey.sample.codes
    return bool(survey.sample.weight @ (codes == 0).mean(axis=1) > _SPARSE * survey.total_weight)


def choose_space(survey: Survey, scale: bool) -> Space:
    """Instances are centred, and their root-mean-square norm is 1."""
    encoder = (standardising_encoder if scale else plain_encoder)(survey.schema, survey.sample)
    unit = unit_space(encoder.encode(survey.sample.codes), survey.sample.weight)
    return Space(unit.shift, unit.factor, encoder)


def unit_space(values: np.ndarray, weight: np.ndarray) -> Space:
    shares = weight / weight.sum()
    mean = values[0] + shares @ (values - values[0])  # exact for a constant column
    radius = np.sqrt((shares @ (values - mean) ** 2).sum()) or 1.0
    return Space(mean, np.full(len(mean), 1 / radius))


def hash_instances(codes: np.ndarray) -> np.ndarray:
    """An int64 for each row, from its values alone."""
    salts = cells.uniform_draws(np.arange(codes.shape[1]), 0).view(np.uint64)
    return cells.hash_rows(codes, salts, np.zeros(len(codes), np.uint64)).view(np.int64)


def training_rows(block: Block, schema: Schema, places: Lookup) -> tuple[np.ndarray, np.ndarray]:
    """The bag's place and the codes of each of a block's rows that belongs to a training bag."""
    found = places(block)
    rows = np.flatnonzero(found >= 0)
    codes = block_codes(block, schema)
    return (found, codes) if len(rows) == len(block) else (found[rows], codes[rows])


def block_points(block: Block, schema: Schema, space: Space) -> np.ndarray:
    return reuse(Space.points, space, block_codes(block, schema))


def choose_bags(ground: Ground, target: int) -> Plan[TrainingBags]:
    signed = yield from Pass(_sign_bags, ground.survey.schema)
    return (yield from Call(_choose_bags, ground, signed, target))


def _sign_bags(block: Block, schema: Schema) -> Grouped:
    """Sums of 21-bit parts of the instances' hashes: exact in floats, and so in any order."""
    hashes = hash_instances(block_codes(block, schema))
    parts = (hashes[:, None] >> np.array([0, 21, 42])) & (2**21 - 1)
    return group(bag_keys(block), sums=parts.astype(np.float64))


def _choose_bags(ground: Ground, signed: Grouped, target: int) -> TrainingBags:
    census = ground.census
    bags = Lookup.of(census.keys).find(signed.keys)
    signatures = hash_instances(signed.sums)
    positive, weights = census.codes[bags] == target, census.weights[bags]
    order = np.lexsort((weights, positive, cells.uniform_draws(signatures, ground.survey.seed)))
    sides = order[positive[order]], order[~positive[order]]
    shares = [weights[side[:MOST_TRAINING_BAGS]].sum() / weights[side].sum() for side in sides]
    chosen = np.concatenate([side[:MOST_TRAINING_BAGS] for side in sides])
    return TrainingBags(
        Lookup.of(signed.keys[chosen]),
        signatures[chosen],
        positive[chosen],
        weights[chosen] / weights[chosen].mean(),
        census.sizes[bags[chosen]],
        float(np.log(shares[1] / shares[0])),
    )
