"""Scores beside the baseline, as `train`, `search` and `evaluate` give them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from dfuzzy.metrics import ClassTally, ClusterTally, NumberTally
from dfuzzy.workflows.models import has_classes, has_target
from dfuzzy.workflows.output import Output
from dfuzzy.workflows.steps import Scoring

_OF_ALL_CLASSES = ("accuracy", "balanced_accuracy", "f1_macro")
_OF_THE_POSITIVE_CLASS = ("precision", "recall", "f1", "roc_auc", "average_precision")
_OF_NUMBERS = ("r2", "neg_root_mean_squared_error", "neg_mean_absolute_error")
_OF_CLUSTERS = ("neg_xie_beni", "partition_coefficient", "neg_objective")
_MOST_CLASSES_IN_A_MATRIX = 12


def choose_metrics(model: Any, settings: Scoring, positive: Any) -> tuple[str, ...]:
    """The metrics that were asked for, or else the usual ones."""
    if settings.scoring:
        return tuple(dict.fromkeys(model.check_metrics(settings.scoring)))
    if not has_classes(model):
        return _OF_NUMBERS if has_target(model) else _OF_CLUSTERS
    return (*_OF_ALL_CLASSES, *(() if positive is None else _OF_THE_POSITIVE_CLASS), "neg_log_loss")


@dataclass(frozen=True)
class Scores:
    """One tally for each fold. Scores are of all their rows together, so rare classes count."""

    metrics: tuple[str, ...]
    folds: Sequence[Any]
    without_threshold: ClassTally | None = None

    @property
    def tally(self) -> Any:
        return reduce(add, self.folds)

    def to_dict(self) -> dict[str, Any]:
        tally = self.tally
        by_fold = [fold.scores(self.metrics) for fold in self.folds]
        if isinstance(tally, ClusterTally):  # each fold has its own centres, so these do not pool
            scores = {name: np.mean([fold[name] for fold in by_fold]) for name in self.metrics}
        else:
            scores = tally.scores(self.metrics)
        facts = {
            "n_scored": tally.n_rows,
            "scores": scores,
            "baseline": tally.baseline(self.metrics),
        }
        if len(by_fold) > 1:
            facts["folds"] = by_fold
        if self.without_threshold:
            facts["without_threshold"] = self.without_threshold.scores(self.metrics)
        if isinstance(tally, ClassTally):
            facts |= {"positive": tally.positive, "classes": tally.labels}
            facts["confusion"] = tally.confusion
        return facts

    def show(self, output: Output) -> None:
        facts, tally = self.to_dict(), self.tally
        names, columns = facts["scores"], {"score": facts["scores"]}
        if "folds" in facts:
            columns["sd of folds"] = {n: _spread([f[n] for f in facts["folds"]]) for n in names}
        if self.without_threshold:
            columns["without threshold"] = facts["without_threshold"]
        if facts["baseline"]:
            columns["baseline"] = facts["baseline"]
        rows = [[name, *(column.get(name) for column in columns.values())] for name in names]
        output.table([["metric", *columns], *rows])
        if isinstance(tally, NumberTally) and facts["baseline"]:
            output.say("The baseline always predicts the mean.")
        if isinstance(tally, ClassTally):
            largest = tally.labels[tally.confusion.sum(axis=1).argmax()]
            about = "" if tally.positive is None else f" The positive class is {tally.positive!r}."
            output.say(f"The baseline always predicts the largest class, {largest!r}.{about}\n")
            _show_confusion(tally.labels, tally.confusion, output)


def _spread(scores: list[float]) -> float | None:
    defined = [score for score in scores if np.isfinite(score)]
    return float(np.std(defined)) if len(defined) > 1 else None


def _show_confusion(labels: Sequence[Any], confusion: np.ndarray, output: Output) -> None:
    """The whole matrix for a few classes, and a line for each of many."""
    cells = confusion.astype(np.int64) if (confusion % 1 == 0).all() else confusion
    if len(labels) <= _MOST_CLASSES_IN_A_MATRIX:
        headings, columns = ["actual \\ predicted", *map(str, labels)], cells
    else:
        headings = ["class", "actual", "predicted", "right"]
        columns = np.column_stack([cells.sum(axis=1), cells.sum(axis=0), cells.diagonal()])
    lines = zip(labels, columns.tolist(), strict=True)
    output.table([headings, *([str(label), *line] for label, line in lines)])
