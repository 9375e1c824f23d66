"""Fits of dfuzzy's estimators, run together so that they share passes and equal work."""

import copy
import time
from dataclasses import dataclass
from typing import Any

from dfuzzy.blocks import Plan, Rows, Together, Within, run
from dfuzzy.blocks.records import Failure
from dfuzzy.blocks.whole import without_fields
from dfuzzy.folds import Fold
from dfuzzy.selection.outcomes import Outcome, Trial, failed
from dfuzzy.selection.plain import PlainData
from dfuzzy.selection.scoring import Scoring


@dataclass(frozen=True, eq=False)
class SharedJob:
    """`plain` is there only for scorers that must be called with the test rows themselves."""

    estimator: Any
    seed: int
    rows: Rows
    folds: list[Fold]
    plain: PlainData | None
    scoring: Scoring
    sides: tuple[str, ...]
    weighs_scores: bool
    keeps_estimators: bool
    target_name: str | None


def run_shared(trials: list[Trial], job: SharedJob) -> list[Outcome]:
    """Fit all trials, then score them all in one pass. Each is charged an equal share of time."""
    start = time.perf_counter()
    models = _each([_fit(trial, job) for trial in trials], job.rows)
    fitted = time.perf_counter()
    pairs = list(zip(trials, models, strict=True))
    scored_rows = job.rows if job.weighs_scores else without_fields(job.rows, ["weight"])
    scores = _each([_score(trial, model, job) for trial, model in pairs], scored_rows)
    times = ((fitted - start) / len(trials), (time.perf_counter() - fitted) / len(trials))
    outcomes = []
    for (trial, model), found in zip(pairs, scores, strict=True):
        if isinstance(found, Failure):
            outcomes.append(failed(trial, found.error, times[0]))
            continue
        kept = model if job.keeps_estimators else None
        outcomes.append(Outcome(trial.candidate, trial.fold, found, *times, None, kept))
    return outcomes


def _each(plans: list[Plan[Any]], rows: Rows) -> list[Any]:
    """Each plan's result or `Failure`."""
    return [boxed[0] for boxed in run(iter(Together(map(_caught, plans))), rows)]


def _caught(plan: Plan[Any]) -> Plan[tuple[Any]]:
    try:
        return ((yield from plan),)
    except Exception as error:
        return (Failure(error),)


def _fit(trial: Trial, job: SharedJob) -> Plan[Any]:
    # `clone` would cost as much as the solve that sets one candidate apart from the next.
    model = copy.copy(job.estimator)
    vars(model).update({"random_state": job.seed} | trial.params)
    yield from Within(job.folds[trial.fold].train, model.plan_fit(job.target_name))
    model.random_state = trial.params.get("random_state", job.estimator.random_state)
    return model


def _score(trial: Trial, model: Any, job: SharedJob) -> Plan[Any]:
    if isinstance(model, Failure):
        raise model.error
    scores: dict[str, float] = {}
    if names := job.scoring.blockwise:
        sides = (getattr(job.folds[trial.fold], side) for side in job.sides)
        asked = (names.values(), job.scoring.positive)
        plans = [iter(Within(rows, model.plan_scores(*asked))) for rows in sides]
        for side, found in zip(job.sides, (yield from Together(plans)), strict=True):
            scores |= {f"{side}_{key}": found[name] for key, name in names.items()}
    if job.plain is not None:
        scores |= job.plain.scores(model, trial.fold, job.scoring.called, job.sides)
    return scores
