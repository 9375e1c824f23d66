"""ISFC's fit for one class: cluster, draw, train the members, and calibrate on held-back bags."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dfuzzy.bags.calibration import Blend, Candidates, Folds, Odds, blend, fit_odds
from dfuzzy.bags.draws import (
    SPREAD_ROWS,
    ByClusters,
    ByMargins,
    Softmax,
    draw_instances,
    gather_instances,
    score_spread,
)
from dfuzzy.bags.estimator import Fitted, Task
from dfuzzy.bags.ground import Ground, TrainingBags, choose_bags, training_rows
from dfuzzy.bags.grouped import Grouped, Lookup, group
from dfuzzy.bags.machines import Examples, balanced_examples, train_committee
from dfuzzy.bags.model import InstanceDetector, pooled_scores
from dfuzzy.bags.subspaces import Clustering, class_shares, cluster_subspaces
from dfuzzy.blocks import Block, Call, Pass, Plan, Stage, Together
from dfuzzy.clustering.space import Space
from dfuzzy.tables.schema import Schema
from dfuzzy.tables.survey import Survey

_AUTO_TEMPERATURE = 0.5  # in standard deviations of the positive scores
_REDRAW_MACHINE = (1.0,), (1.0,)  # gamma and C
_REDRAW_TEMPERATURE = 0.3  # in standard deviations of the margins
_MOST_DRAWS_PER_NEGATIVE_BAG = 8
_BACKGROUND_CHOICE = 4  # members share this many times `n_background` even draws from a bag
_BELOW_A_TIE = -1e-12  # a tied vote is negative


class Drawing(NamedTuple):
    """Settings. Without a temperature, it follows the spread of the positive scores."""

    n_estimators: int
    temperature: float | None
    n_background: int
    n_redraws: int
    max_instances: int


class _Lessons(NamedTuple):
    """Each member's examples without its fold's bags, and for a vote also with them."""

    bags: TrainingBags
    folds: Folds
    points: np.ndarray
    held_back: tuple[Examples, ...]
    whole: tuple[Examples, ...]


def train_detector(
    task: Task, clustering: Clustering, drawing: Drawing, vote: bool
) -> Plan[Fitted]:
    ground, space, seed = task.ground, task.space, task.ground.survey.seed
    lessons = yield from Stage(_prepare, ground, space, task.target, clustering, drawing, vote)
    bags, folds, points = lessons.bags, lessons.folds, lessons.points
    committee = yield from train_committee(points, lessons.held_back, task.gammas, task.costs, seed)
    features = yield from _hold_back(task, lessons, Candidates.of(committee, folds))
    shares = yield from Call(blend, features, bags)
    if vote:
        best = int(shares.argmax())
        detector = yield from _train_voters(task, lessons, *divmod(best, len(task.costs)))
        return Fitted(detector, fit_odds(features[best], bags)[1])
    grid = shares.reshape(len(task.gammas), -1)
    if np.count_nonzero(shares) == 1:
        pooled = features[shares.argmax()]
    else:  # the largest of the blended margins is not the blend of the largest
        blended = Blend(committee.mixed(grid, folds.judges()))
        (pooled,) = yield from _hold_back(task, lessons, blended)
    odds, loss = fit_odds(pooled, bags, task.log_odds_shift)
    return Fitted(
        InstanceDetector(committee.mixed(grid, folds.judges()[:, -1:]), False, odds), loss
    )


def _train_voters(task: Task, lessons: _Lessons, gamma: int, cost: int) -> Plan[InstanceDetector]:
    """The paper's members, which see all bags, and its threshold of 0."""
    tilt = task.log_odds_shift / 2
    members = [e._replace(weights=e.weights * np.exp(tilt * e.signs)) for e in lessons.whole]
    settings = (task.gammas[gamma],), (task.costs[cost],), task.ground.survey.seed
    committee = yield from train_committee(lessons.points, members, *settings)
    odds = Odds(np.array([1.0, 0.0, 0.0]), _BELOW_A_TIE, np.full(3, -np.inf), np.full(3, np.inf))
    return InstanceDetector(committee.mixed(np.ones((1, 1)), np.eye(len(members))), True, odds)


def _prepare(
    ground: Ground, space: Space, target: int, clustering: Clustering, drawing: Drawing, vote: bool
) -> Plan[_Lessons]:
    survey = ground.survey
    stages: list[Stage[Any]] = [
        Stage(choose_bags, ground, target),
        Stage(cluster_subspaces, survey, space, clustering),
    ]
    bags, subspaces = yield from Together(map(iter, stages))
    shares = (yield from Stage(class_shares, ground, space, subspaces))[target]
    temperature = drawing.temperature
    if temperature is None:
        spread = yield from Call(score_spread, survey, space, subspaces, shares)
        temperature = _AUTO_TEMPERATURE * spread
    softmax: Softmax = ByClusters(subspaces, shares, temperature)
    for _ in range(drawing.n_redraws):
        lessons = yield from _draw_lessons(survey, space, bags, softmax, drawing, False)
        softmax = yield from _learn_to_draw(survey, space, lessons)
    return (yield from _draw_lessons(survey, space, bags, softmax, drawing, vote))


def _learn_to_draw(survey: Survey, space: Space, lessons: _Lessons) -> Plan[ByMargins]:
    """A quick ensemble, of one smooth member for each fold, tells instances apart more sharply."""
    folds = replace(lessons.folds, n_members=lessons.folds.n_folds)
    members = lessons.held_back[: folds.n_members]
    committee = yield from train_committee(lessons.points, members, *_REDRAW_MACHINE, survey.seed)
    machines = committee.mixed(np.ones((1, 1)), folds.judges())
    few = survey.sample.thinned(SPREAD_ROWS)
    spread = max(machines.margins(space.points(few.codes))[:, -1].std(), 1e-6)
    return ByMargins(Blend(machines), folds.of_bags, _REDRAW_TEMPERATURE * spread)


def _draw_lessons(
    survey: Survey, space: Space, bags: TrainingBags, softmax: Softmax, drawing: Drawing, vote: bool
) -> Plan[_Lessons]:
    n_positive = bags.positive.sum()
    q = int(np.clip(round(n_positive / (len(bags) - n_positive)), 1, _MOST_DRAWS_PER_NEGATIVE_BAG))
    counts = drawing.n_estimators * q, _BACKGROUND_CHOICE * drawing.n_background
    draws = yield from draw_instances(survey, space, bags, softmax, *counts)
    folds, members = Folds.deal(bags, drawing.n_estimators), range(drawing.n_estimators)
    seen = [folds.seen_by(member) for member in members]
    seen += [np.ones(len(bags), bool) for _ in members if vote]
    picks = [
        _pick(draws, bags, allowed, index % len(members), q, drawing, survey.seed)
        for index, allowed in enumerate(seen)
    ]
    hashes = np.unique(np.concatenate([drawn for drawn, _ in picks]))
    points = yield from gather_instances(survey, space, bags, hashes)
    examples = tuple(
        balanced_examples(
            np.searchsorted(hashes, drawn), bags.positive[owners], bags.weights[owners]
        )
        for drawn, owners in picks
    )
    return _Lessons(bags, folds, points, examples[: len(members)], examples[len(members) :])


def _pick(
    draws: np.ndarray,
    bags: TrainingBags,
    allowed: np.ndarray,
    member: int,
    q: int,
    drawing: Drawing,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """A member's instances and their bags: one from a positive bag, q and more from a negative."""
    rng = np.random.default_rng([seed, 3, member])
    n_scored = drawing.n_estimators * q
    background = n_scored + rng.permutation(draws.shape[1] - n_scored)[: drawing.n_background]
    slots = np.concatenate([member * q + np.arange(q), background])
    positives = rng.permutation(np.flatnonzero(allowed & bags.positive))
    negatives = rng.permutation(np.flatnonzero(allowed & ~bags.positive))
    limit = drawing.max_instances
    positives = positives[: max(limit // 3, limit - len(negatives) * len(slots))]
    room = limit - len(positives)
    negatives = negatives[: -(-room // len(slots))]
    drawn = draws[np.ix_(negatives, slots)].ravel()[:room]
    owners = np.repeat(negatives, len(slots))[:room]
    return np.concatenate([draws[positives, slots[0]], drawn]), np.concatenate([positives, owners])


def _hold_back(task: Task, lessons: _Lessons, candidates: Candidates | Blend) -> Plan[np.ndarray]:
    """The pooled margins of each training bag, from the members that did not see it."""
    shared = (task.ground.survey.schema, task.space, lessons.bags.places, lessons.folds.of_bags)
    measured = yield from Pass(_score_held_back_bags, *shared, candidates)
    assert measured
    return pooled_scores(measured, lessons.bags.sizes)


def _score_held_back_bags(
    block: Block,
    schema: Schema,
    space: Space,
    places: Lookup,
    folds: np.ndarray,
    candidates: Candidates | Blend,
) -> Grouped | None:
    bags, codes = training_rows(block, schema, places)
    if not len(bags):
        return None
    margins = candidates.held_back_margins(space.points(codes), folds[bags])
    return group(bags, sums=margins, maxima=margins)
