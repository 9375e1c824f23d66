"""Every step and its options. Each class here is both a command and a [[step]] of pipeline files.

This module imports only the standard library, so that help and refusals come at once.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, TypeVar

from dfuzzy.errors import InputError
from dfuzzy.workflows.options import Settings, option
from dfuzzy.workflows.output import Output
from dfuzzy.workflows.values import parse_choices, parse_value

S = TypeVar("S", bound=type[Settings])

DEFAULT_MODEL = "tsk"


@dataclass(frozen=True)
class Step:
    """`function(settings, output)` does the work, and `checker(settings)` refuses before any.

    Both are named as "module:function" within this package, and are imported when called.
    """

    name: str
    settings: type[Settings]
    function: str
    checker: str | None = None
    reads_rows: bool = True

    def check(self, settings: Settings) -> None:
        if self.checker:
            resolve_name(f"{__package__}.{self.checker}")(settings)

    def run(self, settings: Settings, output: Output) -> None:
        resolve_name(f"{__package__}.{self.function}")(settings, output)


STEPS: dict[str, Step] = {}


def step(name: str, function: str, **details: Any) -> Callable[[S], S]:
    def register(settings: S) -> S:
        STEPS[name] = Step(name, settings, function, **details)
        return settings

    return register


class Cluster(Settings, group="where it runs (by default on threads in this process)"):
    workers: int | None = option(
        "start a local cluster of this many processes", default=None, metavar="N", least=0
    )
    memory_limit: str | None = option(
        "the memory of each local worker, such as 2GB", default=None, metavar="SIZE"
    )
    scheduler: str | None = option("join a running cluster", default=None, metavar="ADDRESS")
    scheduler_file: str | None = option(
        "join the cluster that this file names", default=None, metavar="FILE", file="read"
    )
    wait_for_workers: int | None = option(
        "start only when the joined cluster has this many", default=None, metavar="N", least=1
    )

    def check(self) -> None:
        self.at_most_one("workers", "scheduler", "scheduler_file")
        if self.memory_limit and not self.workers:
            raise InputError("memory-limit applies to local workers. Give workers too.")
        if self.wait_for_workers and not (self.scheduler or self.scheduler_file):
            raise InputError("wait-for-workers needs scheduler or scheduler-file.")

    def overridden(self, given: Mapping[str, Any]) -> "Cluster":
        """With the options given. Choosing another kind of cluster drops all the old ones."""
        kept = {name: value for name, value in vars(self).items() if value is not None}
        place = {"workers", "scheduler", "scheduler_file"}.intersection(given)
        is_moved = not place <= kept.keys() or given.get("workers") == 0
        return Cluster.build({**({} if is_moved else kept), **given})


def _data() -> Any:
    return option("a file, a folder, a glob or a URL", positional=True, file="read")


def _model_file() -> Any:
    return option("a saved model", positional=True, file="read")


def _column(help: str) -> Any:
    return option(help, default=None, metavar="COL")


def _columns(help: str) -> Any:
    return option(help, default=(), metavar="COL,...")


def _json() -> Any:
    return option("print the results as JSON", default=False)


# The fields of the next three classes, and `keep`, are the keywords of `open_dataset`.


class Reading(Settings, group="reading the data"):
    bags: str | None = _column("the column that says which bag a row belongs to")
    where: str | None = option(
        'use only the rows that meet an SQL condition, such as "age >= 18"',
        default=None,
        metavar="CONDITION",
    )
    encoding: str | None = option("of a text file, if not UTF-8", default=None, metavar="NAME")


class Labelled(Reading, group="reading the data"):
    target: str | None = _column("the column to predict, by name or position")
    weight: str | None = _column("a column of row weights")


class Choosing(Labelled, group="reading the data"):
    drop: tuple[str, ...] = _columns("columns to leave out")
    categorical: tuple[str, ...] = _columns("columns whose numbers are codes for categories")
    group: str | None = _column("rows that agree in this column are held out together")
    time: str | None = _column("train on earlier rows, and hold out later ones")


class Scoring(Settings, group="scores"):
    scoring: tuple[str, ...] = option(
        "metrics, by scikit-learn's names; a search ranks by the first",
        default=(),
        metavar="METRIC,...",
    )
    positive: str | None = option(
        "the class that precision, recall and a threshold are about", default=None, metavar="CLASS"
    )


class Fitting(Choosing, Scoring):
    data: str = _data()
    model: str | None = option(
        "such as idtsk, tsk, tsk-regressor, hierarchical, tree, fndt, isfc or fcm "
        f"(default: {DEFAULT_MODEL}, or isfc for bags)",
        default=None,
        metavar="NAME",
    )
    param: dict[str, Any] = option(
        "a parameter of the model; may be repeated", default={}, parse=parse_value
    )
    seed: int = option("for the model and the folds", default=0, metavar="N", least=0)
    out: str | None = option("save the model here", default=None, metavar="FILE", file="written")
    json: bool = _json()


class Validating(Settings, group="held-out rows (by default 5 folds, or a fifth of large data)"):
    cv: int | None = option("the number of folds; 0 skips scoring", default=None, metavar="K")
    holdout: float | None = option(
        "hold out this share of the rows once", default=None, metavar="SHARE"
    )

    def check(self) -> None:
        self.at_most_one("cv", "holdout")
        if self.cv is not None and self.cv < 2 and self.cv != 0:
            raise InputError(f"cv must be at least 2, or 0 to skip scoring, not {self.cv}.")
        if self.holdout is not None and not 0 < self.holdout < 1:
            raise InputError(f"holdout must be a share between 0 and 1, not {self.holdout:g}.")


class Deciding(Validating, group="a decision threshold for two classes, saved with the model"):
    threshold: str | None = option(
        "a probability, or the metric to maximise on held-out rows", default=None, metavar="METRIC"
    )
    cost_ratio: float | None = option(
        "a missed positive costs this many false alarms", default=None, metavar="RATIO"
    )
    alert_rate: float | None = option(
        "call this share of the rows positive", default=None, metavar="SHARE"
    )

    def check(self) -> None:
        self.at_most_one("threshold", "cost_ratio", "alert_rate")
        if self.cost_ratio is not None and self.cost_ratio <= 0:
            raise InputError(f"cost-ratio must be above 0, not {self.cost_ratio:g}.")
        if self.alert_rate is not None and not 0 < self.alert_rate < 1:
            raise InputError(f"alert-rate must be between 0 and 1, not {self.alert_rate:g}.")


@step("train", "training:train", checker="training:check")
class Train(Fitting, Deciding):
    """Score a model on held-out rows, then fit it on all rows."""


@step("predict", "prediction:predict")
class Predict(Reading):
    """Write each row's prediction and probabilities, in input order."""

    model: str = _model_file()
    data: str = _data()
    out: str = option("a .csv, .parquet or .zarr to write", metavar="FILE", file="written")
    keep: tuple[str, ...] = _columns("columns to copy into the predictions, such as an id")
    instances: str | None = option(
        "for bags, also write each instance's score", default=None, metavar="FILE", file="written"
    )


@step("evaluate", "evaluation:evaluate")
class Evaluate(Labelled, Scoring):
    """Score a saved model on labelled data, beside the baseline."""

    model: str = _model_file()
    data: str = _data()
    json: bool = _json()


@step("rules", "models:show_rules", reads_rows=False)
class Rules(Settings):
    """Print a saved model's rules."""

    model: str = _model_file()
    format: str = option("how to write them", default="text", choices=("text", "json"))
    full: bool = option("shorten no rule", default=False)


@step("ingest", "datasets:ingest")
class Ingest(Choosing):
    """Copy data into a Zarr store, which is much faster to read again."""

    data: str = _data()
    out: str = option("the store to write", metavar="STORE", file="written")
    keep: tuple[str, ...] = _columns("columns to store beside the features, such as an id")


@step("example", "examples:write_example")
class Example(Settings):
    """Write a table to try dfuzzy on. Nothing is downloaded."""

    name: str = option(
        "which table",
        positional=True,
        choices=("breast-cancer", "wine", "digits", "diabetes", "synthetic"),
    )
    out: str = option("a .csv, .parquet or .zarr to write", metavar="FILE", file="written")
    rows: int | None = option(
        "the size of the synthetic table (default: 100,000)", default=None, metavar="N", least=1
    )

    def check(self) -> None:
        if self.rows and self.name != "synthetic":
            raise InputError(f"rows applies to the synthetic table, not to {self.name}.")
