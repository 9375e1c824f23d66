"""A fitted bag learner: a detector for each class that is sought, and the pass that applies it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, softmax

from dfuzzy.bags.calibration import Odds
from dfuzzy.bags.census import BagCensus, Listing, conclude_census, list_bags, require_bags
from dfuzzy.bags.grouped import Grouped, bag_keys, group
from dfuzzy.bags.machines import Machines
from dfuzzy.blocks import Block, Call, Pass, Plan, map_rows, reuse
from dfuzzy.clustering.space import Space
from dfuzzy.errors import InputError
from dfuzzy.kernels import fcm
from dfuzzy.tables.schema import Schema


@dataclass(frozen=True, eq=False)
class InstanceDetector:
    """Scores instances: by the mean of the machines' outputs, or with `votes` of their signs."""

    machines: Machines
    votes: bool
    odds: Odds

    def instance_scores(self, points: np.ndarray) -> np.ndarray:
        margins = self.machines.margins(points)
        return (np.where(margins > 0, 1.0, -1.0) if self.votes else margins).mean(axis=1)

    def measure(self, keys: np.ndarray, points: np.ndarray, rows: np.ndarray) -> Grouped:
        scores = self.instance_scores(points)[:, None]
        return group(keys, sums=scores, maxima=scores, tags=rows[:, None])

    def log_odds(self, measured: Grouped, sizes: np.ndarray) -> np.ndarray:
        return self.odds.log_odds(pooled_scores(measured, sizes)[0])


def pooled_scores(measured: Grouped, sizes: np.ndarray) -> np.ndarray:
    """For each column of scores and each bag: the largest, the mean, and the size's logarithm."""
    maxima = measured.maxima.T
    log_sizes = np.broadcast_to(np.log(sizes), maxima.shape)
    return np.stack([maxima, measured.sums.T / sizes, log_sizes], axis=2)


@dataclass(frozen=True, eq=False)
class Summary:
    """A bag as one vector: its share of each of the `words`, or else its maxima and minima."""

    words: np.ndarray | None

    def measure(self, keys: np.ndarray, points: np.ndarray) -> Grouped:
        if self.words is None:
            return group(keys, maxima=np.hstack([points, -points]))
        width = points.shape[1]
        if self.words.shape[1] != width:
            raise InputError("A model's words do not fit its columns.")
        nearest = fcm.nearest_centres(points, np.zeros(width), np.ones(width), self.words)
        return group(keys, sums=np.eye(len(self.words))[nearest])

    def vectors(self, measured: Grouped, sizes: np.ndarray) -> np.ndarray:
        return measured.maxima if self.words is None else measured.sums / sizes[:, None]


@dataclass(frozen=True, eq=False)
class SummaryDetector:
    """Scores the summaries of bags, which `space` centres and scales."""

    summary: Summary
    space: Space
    machines: Machines
    odds: Odds

    def measure(self, keys: np.ndarray, points: np.ndarray, rows: np.ndarray) -> Grouped:
        return self.summary.measure(keys, points)

    def log_odds(self, measured: Grouped, sizes: np.ndarray) -> np.ndarray:
        return map_rows(self._judge, self.summary.vectors(measured, sizes))

    def _judge(self, vectors: np.ndarray) -> np.ndarray:
        return self.odds.log_odds(self.machines.margins(self.space.points(vectors)))


@dataclass(frozen=True, eq=False)
class CombinedDetector:
    """The mean of two detectors' log odds. Its record has the instances' column first."""

    instances: InstanceDetector
    extremes: SummaryDetector

    def instance_scores(self, points: np.ndarray) -> np.ndarray:
        return self.instances.instance_scores(points)

    def measure(self, keys: np.ndarray, points: np.ndarray, rows: np.ndarray) -> Grouped:
        scores = self.instance_scores(points)[:, None]
        maxima = np.hstack([scores, points, -points])
        return group(keys, sums=scores, maxima=maxima, tags=rows[:, None])

    def log_odds(self, measured: Grouped, sizes: np.ndarray) -> np.ndarray:
        first = self.instances.log_odds(replace(measured, maxima=measured.maxima[:, :1]), sizes)
        second = self.extremes.log_odds(replace(measured, maxima=measured.maxima[:, 1:]), sizes)
        return (first + second) / 2


Detector = InstanceDetector | SummaryDetector | CombinedDetector


@dataclass(frozen=True, eq=False)
class BagModel:
    """`detectors[i]` seeks the class at `targets[i]`: one of two classes, or each of more."""

    space: Space
    targets: tuple[int, ...]
    detectors: tuple[Detector, ...]

    def __post_init__(self) -> None:
        if len(self.targets) != len(self.detectors) or not self.targets:
            raise InputError("A bag model's parts do not fit together.")

    def instance_scores(self, codes: np.ndarray) -> np.ndarray:
        points = self.space.points(codes)
        scores = [
            detector.instance_scores(points)
            for detector in self.detectors
            if not isinstance(detector, SummaryDetector)
        ]
        return scores[0] if len(scores) == 1 else np.column_stack(scores)


class Verdicts(NamedTuple):
    """For each bag of the census and each detector. The keys are `None` without instance scores."""

    census: BagCensus
    log_odds: np.ndarray
    probabilities: np.ndarray
    key_rows: np.ndarray | None
    key_scores: np.ndarray | None


def judge_bags(schema: Schema, model: BagModel, with_labels: bool) -> Plan[Verdicts]:
    """One pass, whose record has a few numbers for each bag."""
    yield from require_bags()
    record = yield from Pass(_score_bags, schema, model, with_labels)
    return (yield from Call(_conclude, model, *(record or (None, ()))))


def _score_bags(
    block: Block, schema: Schema, model: BagModel, with_labels: bool
) -> tuple[Listing, tuple[Grouped, ...]]:
    listing = reuse(list_bags, block, with_labels)
    points = model.space.points(reuse(Schema.read, schema, block.X))
    keys, rows = bag_keys(block), block.row_numbers
    return listing, tuple(detector.measure(keys, points, rows) for detector in model.detectors)


def _conclude(model: BagModel, listing: Listing, measures: tuple[Grouped, ...]) -> Verdicts:
    census = conclude_census(listing)
    order, sizes = np.searchsorted(listing.bags.keys, census.keys), listing.bags.sums[:, 0]
    pairs = zip(model.detectors, measures, strict=True)
    log_odds = np.column_stack([detector.log_odds(found, sizes) for detector, found in pairs])[
        order
    ]
    if len(model.targets) == 1:
        probabilities = expit(log_odds * ([-1, 1] if model.targets[0] else [1, -1]))
    else:
        probabilities = softmax(log_expit(log_odds), axis=1)
    tags = [found.tags[:, :1] for found in measures if found.tags is not None]
    if not tags:
        return Verdicts(census, log_odds, probabilities, None, None)
    key_scores = np.hstack([found.maxima[:, :1] for found in measures])[order]
    return Verdicts(census, log_odds, probabilities, np.hstack(tags)[order], key_scores)
