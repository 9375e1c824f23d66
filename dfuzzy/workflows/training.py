"""The `train` step, whose parts `search` uses too."""

import os
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dfuzzy.blocks import Rows, run
from dfuzzy.errors import DataWarning, InputError
from dfuzzy.folds import Fold, make_folds
from dfuzzy.folds.schemes import read_gap
from dfuzzy.metrics import FINE_RANKING
from dfuzzy.selection.positive import settle_positive
from dfuzzy.selection.threshold import ThresholdGoal
from dfuzzy.storage import save
from dfuzzy.tables.dataset import Dataset
from dfuzzy.tables.phrases import plural
from dfuzzy.workflows import models
from dfuzzy.workflows.datasets import check_roles, outline_data, rows_for
from dfuzzy.workflows.holding_out import Scheme, Scorecard, choose_scheme, plan_fit_and_folds
from dfuzzy.workflows.output import Output
from dfuzzy.workflows.scores import Scores, choose_metrics
from dfuzzy.workflows.steps import Fitting
from dfuzzy.workflows.values import parse_value


@dataclass(frozen=True)
class Job:
    """A fit that has passed every check that can come before the long work."""

    settings: Fitting
    model: Any
    dataset: Dataset
    rows: Rows
    card: Scorecard
    folds: list[Fold]
    scheme: Scheme

    @property
    def target_name(self) -> str | None:
        return self.dataset.target_name if models.has_target(self.model) else None


def check(settings: Fitting) -> None:
    if settings.out and os.path.isdir(settings.out):
        raise InputError(f"{settings.out} is a folder. Name a file for the model, such as m.dfz.")
    _threshold_goal(settings)
    read_gap(settings.gap or 0)
    models.check_without_data(settings)


def train(settings: Fitting, output: Output) -> None:
    results = fit(prepare(settings, output), output)
    if settings.json:
        output.json(results)


def prepare(settings: Fitting, output: Output, must_hold_out: bool = False) -> Job:
    outline, open_rows = outline_data(settings)
    model = models.new_model(settings, for_bags="bags" in outline.origin.roles)
    check_roles(model, outline)
    goal, fixed = _threshold_goal(settings), _fixed_threshold(settings)
    has_threshold = goal is not None or fixed is not None
    if has_threshold and not models.has_classes(model):
        raise InputError("A decision threshold needs two classes, and this model has none.")
    if settings.gap and "time" not in outline.origin.roles:
        raise InputError("gap needs the rows' times. Name their column with --time.")
    dataset = open_rows()
    rows = rows_for(model, dataset)
    output.note(str(dataset.summary()))
    classes, positive = np.empty(0), None
    if models.has_classes(model):
        classes, positive = settle_positive(rows, settings.positive, settings.scoring, model)
    metrics = choose_metrics(model, settings, positive)
    if has_threshold and len(classes) != 2:
        raise InputError(f"A decision threshold needs two classes, and there are {len(classes)}.")
    must_hold_out = must_hold_out or settings.asks_for_scores or goal is not None
    folds, scheme = [], choose_scheme(settings, dataset)
    if must_hold_out or (settings.cv is None and models.has_target(model)):
        try:
            folds = make_folds(scheme.cv, rows, stratify=models.has_classes(model))
        except InputError as error:
            _go_on_without_scores(error, must_hold_out)
    return Job(settings, model, dataset, rows, Scorecard(metrics, positive, fixed), folds, scheme)


def fit(job: Job, output: Output, caveat: str = "") -> dict[str, Any]:
    """Fit on the folds and on all rows, save, and print unless the results are wanted as JSON."""
    settings, model, card = job.settings, job.model, job.card
    goal = _threshold_goal(settings)
    tallied = card._replace(metrics=(*card.metrics, FINE_RANKING)) if goal else card
    tallies = run(plan_fit_and_folds(model, job.folds, tallied, job.target_name), job.rows)
    model.training_ = replace(model.training_, bag_name=job.dataset.origin.roles.get("bags"))
    model.schema_ = replace(model.schema_, missing=job.dataset.origin.missing)
    model.warn_of_training_data()
    if failures := [tally for tally in tallies if isinstance(tally, InputError)]:
        cause = InputError(f"The training rows of a fold cannot be fitted. {failures[0]}")
        _go_on_without_scores(cause, settings.asks_for_scores or goal is not None)
        tallies = []
    scores = Scores(card.metrics, tallies) if tallies else None
    if goal and scores:
        scores = _with_threshold(model, goal, scores)
        caveat = caveat or "slightly optimistic: the same rows chose the threshold"
    if settings.out:
        save(model, settings.out)
    if not settings.json:
        _show(job, scores, caveat, output)
    held_out = scores and {"how": job.scheme.words, "optimistic": bool(caveat), **scores.to_dict()}
    data = job.dataset.summary().to_dict()
    return {"data": data, "model": models.describe(model), "held_out": held_out}


def _show(job: Job, scores: Scores | None, caveat: str, output: Output) -> None:
    model, out = job.model, job.settings.out
    if scores:
        scored = plural(scores.tally.n_rows, "bag" if model.takes_bags else "row")
        caveat = caveat and f"; {caveat}"
        output.say(f"Held-out scores on {scored} ({job.scheme.words}{caveat}):")
        scores.show(output)
        output.say("")
    output.say(f"Fitted {models.describe_in_words(model)}.")
    if getattr(model, "threshold_", None):
        output.say(
            f"It predicts {job.card.positive!r} from a probability of {model.threshold_[1]:.4g} up."
        )
    output.note(f"Saved it as {out}." if out else "It was not saved: give --out to keep it.")


def _go_on_without_scores(error: InputError, were_asked_for: bool) -> None:
    if were_asked_for:
        raise error
    warnings.warn(f"There are no held-out scores. {error}", DataWarning, stacklevel=2)


def _fixed_threshold(settings: Fitting) -> float | None:
    value = parse_value(settings.threshold or "")
    if type(value) not in (int, float):
        return None
    if not 0 <= value <= 1:
        raise InputError(f"threshold must be a metric or lie between 0 and 1, not {value:g}.")
    return float(value)


def _threshold_goal(settings: Fitting) -> ThresholdGoal | None:
    metric = settings.threshold if _fixed_threshold(settings) is None else None
    wishes = (metric, settings.cost_ratio, settings.alert_rate)
    if wishes == (None, None, None):
        return None
    if settings.cv == 0:
        raise InputError("A threshold is chosen on held-out rows, so cv cannot be 0.")
    return ThresholdGoal(*wishes)


def _with_threshold(model: Any, goal: ThresholdGoal, scores: Scores) -> Scores:
    """Give the model its threshold, and return the held-out scores at that threshold."""
    tally = scores.tally
    threshold = goal.choose(tally)
    threshold.apply(model)
    order = slice(None, None, 1 if tally.labels[1] == threshold.positive else -1)
    decided = replace(tally, confusion=threshold.confusion[order, order])
    return Scores(scores.metrics, [decided], without_threshold=tally)
