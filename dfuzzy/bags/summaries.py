"""Two simple rivals of ISFC, which turn each bag into one vector and so name no instance."""

from typing import Any, ClassVar

import numpy as np

from dfuzzy.bags.calibration import MOST_FOLDS, Candidates, Folds, blend, fit_odds
from dfuzzy.bags.estimator import SHARED_PARAMETERS, BagClassifier, Fitted, Task
from dfuzzy.bags.ground import TrainingBags, choose_bags, training_rows, unit_space
from dfuzzy.bags.grouped import Grouped, Lookup
from dfuzzy.bags.machines import Examples, balanced_examples, train_committee
from dfuzzy.bags.model import Summary, SummaryDetector
from dfuzzy.bags.subspaces import K_MEANS_M, Clustering, cluster_subspaces
from dfuzzy.base import Whole
from dfuzzy.blocks import Block, Pass, Plan, Stage
from dfuzzy.clustering.space import Space
from dfuzzy.tables.schema import Schema


class SimpleMIClassifier(BagClassifier):
    """Support vector machines on each bag's minimum and maximum of every column.

    The parameters are as in `ISFCClassifier`; `max_instances` here counts bags.
    """

    _allowed: ClassVar = SHARED_PARAMETERS

    def __init__(
        self,
        *,
        C: float | str = "auto",
        gamma: float | str = "auto",
        max_instances: int = 1200,
        scale: bool | str = "auto",
        class_weight: Any = None,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.max_instances = max_instances
        self.scale = scale
        self.class_weight = class_weight
        self.random_state = random_state

    def _learn_detector(self, task: Task) -> Plan[Fitted]:
        return train_on_summaries(task, Summary(None), self.max_instances)


class BagOfWordsClassifier(BagClassifier):
    """Support vector machines on the shares of a bag's instances in `n_words` k-means clusters.

    The other parameters are as in `ISFCClassifier`; `max_instances` here counts bags.
    """

    _allowed: ClassVar = SHARED_PARAMETERS | {"n_words": (Whole(1, 1000),), "max_iter": (Whole(1),)}

    def __init__(
        self,
        n_words: int = 50,
        *,
        max_iter: int = 5,
        C: float | str = "auto",
        gamma: float | str = "auto",
        max_instances: int = 1200,
        scale: bool | str = "auto",
        class_weight: Any = None,
        random_state: Any = None,
    ) -> None:
        self.n_words = n_words
        self.max_iter = max_iter
        self.C = C
        self.gamma = gamma
        self.max_instances = max_instances
        self.scale = scale
        self.class_weight = class_weight
        self.random_state = random_state

    def _learn_detector(self, task: Task) -> Plan[Fitted]:
        whole = Clustering(1, 1.0, None, self.n_words, K_MEANS_M, self.max_iter)
        found = yield from Stage(cluster_subspaces, task.ground.survey, task.space, whole)
        summary = Summary(found.centres[0] / found.factors[0])
        return (yield from train_on_summaries(task, summary, self.max_instances))


def train_on_summaries(task: Task, summary: Summary, max_bags: int) -> Plan[Fitted]:
    """One member for each fold, blended and calibrated on the bags that it did not see."""
    survey = task.ground.survey
    bags = yield from Stage(choose_bags, task.ground, task.target)
    measured = yield from Pass(_summarise_bags, survey.schema, task.space, bags.places, summary)
    assert measured
    vectors = summary.vectors(measured, bags.sizes)
    space = unit_space(vectors, bags.weights)
    points, folds = space.points(vectors), Folds.deal(bags, MOST_FOLDS)
    rng = np.random.default_rng([survey.seed, 4])
    members = [_examples(bags, folds.seen_by(i), max_bags, rng) for i in range(MOST_FOLDS)]
    committee = yield from train_committee(points, members, task.gammas, task.costs, survey.seed)
    margins = Candidates.of(committee, folds).held_back_margins(points, folds.of_bags)
    shares = blend(margins.T[:, :, None], bags)
    odds, loss = fit_odds(margins @ shares[:, None], bags, task.log_odds_shift)
    machines = committee.mixed(shares.reshape(len(task.gammas), -1), folds.judges()[:, -1:])
    return Fitted(SummaryDetector(summary, space, machines, odds), loss)


def _examples(
    bags: TrainingBags, allowed: np.ndarray, max_bags: int, rng: np.random.Generator
) -> Examples:
    sides = [rng.permutation(np.flatnonzero(allowed & (bags.positive == s))) for s in (False, True)]
    small, large = sorted(sides, key=len)
    rows = np.concatenate([small[: max_bags // 2], large])[:max_bags]
    return balanced_examples(rows, bags.positive[rows], bags.weights[rows])


def _summarise_bags(
    block: Block, schema: Schema, space: Space, places: Lookup, summary: Summary
) -> Grouped | None:
    bags, codes = training_rows(block, schema, places)
    return summary.measure(bags, space.points(codes)) if len(bags) else None
