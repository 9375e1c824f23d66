"""Every step and its options. Each class here is both a command and a [[step]] of pipeline files.

This module imports no heavy library, so that help and refusals come at once.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name
from typing import Any, TypeVar

from dfuzzy.errors import InputError
from dfuzzy.workflows.options import Settings, option
from dfuzzy.workflows.output import Output
from dfuzzy.workflows.reading import Reading
from dfuzzy.workflows.values import parse_choices, parse_value

S = TypeVar("S", bound=type[Settings])

DEFAULT_MODEL = "idtsk"
DEFAULT_BAG_MODEL = "isfc"


@dataclass(frozen=True)
class Step:
    """`function(settings, output)` does the work, and `checker(settings)` refuses before any.

    Both are named as "module:function" within this package, and are imported only when needed.
    """

    name: str
    settings: type[Settings]
    function: str
    checker: str | None = None
    reads_rows: bool = True

    @property
    def is_command(self) -> bool:
        """Lists of tables can be written only in a pipeline file."""
        return all(option.item_kind is not dict for option in self.settings.options())

    def prepare(self, settings: Settings) -> Callable[[Output], None]:
        """Import the step and check its settings. Returns the work that is left."""
        if self.checker:
            resolve_name(f"{__package__}.{self.checker}")(settings)
        return partial(resolve_name(f"{__package__}.{self.function}"), settings)


STEPS: dict[str, Step] = {}


def step(name: str, function: str, **details: Any) -> Callable[[S], S]:
    def register(settings: S) -> S:
        STEPS[name] = Step(name, settings, function, **details)
        return settings

    return register


class Cluster(Settings, group="where it runs (by default on threads in this process)"):
    workers: int | None = option(
        "start a local cluster of this many processes", default=None, least=0
    )
    memory_limit: str | None = option(
        "the memory of each local worker, such as 2GB", default=None, metavar="SIZE"
    )
    scheduler: str | None = option("join a running cluster", default=None, metavar="ADDRESS")
    scheduler_file: str | None = option(
        "join the cluster that this file names", default=None, file="read"
    )
    wait_for_workers: int | None = option(
        "start only when the joined cluster has this many", default=None, least=1
    )
    tls_ca_file: str | None = option(
        "the joined cluster's certificate authority", default=None, file="read"
    )
    tls_cert: str | None = option("this client's certificate", default=None, file="read")
    tls_key: str | None = option("this client's key", default=None, file="read")

    def check(self) -> None:
        self.at_most_one("workers", "scheduler", "scheduler_file")
        if self.memory_limit and not self.workers:
            raise InputError("memory-limit applies to local workers. Give workers too.")
        for name in ("wait_for_workers", "tls_ca_file", "tls_cert", "tls_key"):
            if getattr(self, name) and not (self.scheduler or self.scheduler_file):
                raise InputError(f"{name.replace('_', '-')} needs scheduler or scheduler-file.")

    def overridden(self, given: Mapping[str, Any]) -> "Cluster":
        """With the options given. Choosing another kind of cluster drops all the old ones."""
        kept = {name: value for name, value in vars(self).items() if value is not None}
        place = {"workers", "scheduler", "scheduler_file"}.intersection(given)
        is_moved = not place <= kept.keys() or given.get("workers") == 0
        return Cluster.build({**({} if is_moved else kept), **given})


def _check_holdout(share: float | None) -> None:
    if share is not None and not 0 < share < 1:
        raise InputError(f"holdout must be a share between 0 and 1, not {share:g}.")


def _data() -> Any:
    return option("a file, a folder, a glob or a URL", positional=True, file="read")


def _model_file() -> Any:
    return option("a saved model", positional=True, file="read")


def _json() -> Any:
    return option("print the results as JSON", default=False)


class Scoring(Settings, group="scores"):
    scoring: tuple[str, ...] = option(
        "metrics, by scikit-learn's names; a search ranks by the first",
        default=(),
        metavar="METRIC,...",
    )
    positive: str | None = option(
        "the class that precision, recall and a threshold are about", default=None, metavar="CLASS"
    )


class Validating(Settings, group="held-out rows (by default 5 folds, or a fifth of large data)"):
    cv: int | None = option("the number of folds; 0 skips scoring", default=None, metavar="K")
    holdout: float | None = option(
        "hold out this share of the rows once", default=None, metavar="SHARE"
    )
    gap: str | None = option(
        "with --time, leave this much out before the held-out rows, such as 7D", default=None
    )

    def check(self) -> None:
        self.at_most_one("cv", "holdout")
        if self.cv is not None and self.cv < 2 and self.cv != 0:
            raise InputError(f"cv must be at least 2, or 0 to skip scoring, not {self.cv}.")
        _check_holdout(self.holdout)


class Deciding(Settings, group="a decision threshold for two classes, saved with the model"):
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


class Fitting(Deciding, Validating, Scoring, Reading):
    data: str = _data()
    model: str | None = option(
        "such as idtsk, tsk, tsk-regressor, hierarchical, tree, fndt, isfc or fcm "
        f"(default: {DEFAULT_MODEL}, or {DEFAULT_BAG_MODEL} for bags)",
        default=None,
        metavar="NAME",
    )
    param: dict[str, Any] = option(
        "a parameter of the model; may be repeated", default={}, parse=parse_value
    )
    seed: int = option("for the model and the folds", default=0, least=0)
    out: str | None = option("save the model here", default=None, file="written")
    json: bool = _json()

    @property
    def asks_for_scores(self) -> bool:
        wishes = (self.cv, self.holdout, self.group, self.time, self.scoring)
        return self.cv != 0 and any(wishes)


@step("train", "training:train", checker="training:check")
class Train(Fitting):
    """Score a model on held-out rows, then fit it on all rows."""


@step("search", "searching:search", checker="searching:check")
class Search(Fitting):
    """Find the best parameters by cross-validation, then fit them on all rows.

    A search that was stopped goes on from its checkpoint when it is run again.
    """

    grid: dict[str, Any] = option(
        "a parameter's values: a,b,c or START:STOP:STEP or log:START:STOP:COUNT; may be repeated",
        metavar="NAME=VALUES",
        parse=parse_choices,
    )
    n_iter: int | None = option("try only this many random candidates", default=None, least=1)
    results: str | None = option(
        "write every candidate's scores here", default=None, file="written"
    )
    checkpoint: str | None = option(
        "where finished fits are kept until the search ends (default: beside --out)",
        default=None,
        metavar="FOLDER",
        file="written",
    )
    restart: bool = option("discard the checkpoint of an earlier search", default=False)

    def check(self) -> None:
        if self.cv == 0:
            raise InputError("A search needs held-out rows. Give cv of at least 2, or holdout.")
        if both := sorted(self.grid.keys() & self.param.keys()):
            raise InputError(f"{both[0]} is in both grid and param. Keep one.")


@step("predict", "prediction:predict", checker="prediction:check")
class Predict(Reading):
    """Write each row's prediction and probabilities, in input order."""

    model: str = _model_file()
    data: str = _data()
    out: str = option("a .csv, .parquet or .zarr to write", file="written")
    instances: str | None = option(
        "for bags, also write each instance's score", default=None, file="written"
    )
    explain: int = option(
        "add each row's N largest reasons, or each bag's N most telling instances",
        default=0,
        least=0,
    )


@step("evaluate", "evaluation:evaluate")
class Evaluate(Scoring, Reading):
    """Score a saved model on labelled data, beside the baseline."""

    model: str = _model_file()
    data: str = _data()
    json: bool = _json()


@step("rules", "rules:show_rules", reads_rows=False)
class Rules(Settings):
    """Print a saved model's rules."""

    model: str = _model_file()
    format: str = option("how to write them", default="text", choices=("text", "json", "sql"))
    full: bool = option("shorten no rule", default=False)
    table: str | None = option(
        "the table that the SQL reads (default: data)", default=None, metavar="NAME"
    )
    keep: tuple[str, ...] = option(
        "id columns that the SQL returns too", default=(), metavar="COLUMN,..."
    )


@step("correct", "correcting:correct")
class Correct(Reading):
    """Drop rules from a saved idtsk model, and refit the rest on labelled data."""

    model: str = _model_file()
    data: str = _data()
    drop_rules: tuple[str, ...] = option("the ids that `rules` prints", metavar="ID,...")
    out: str = option("the corrected model's file", file="written")


@step("report", "reporting:write", checker="reporting:check")
class Report(Scoring, Reading):
    """Write one HTML page on a saved model: its scores, rules and plots."""

    model: str = _model_file()
    data: str | None = option(
        "rows to score and plot, best held-out ones", default=None, positional=True, file="read"
    )
    out: str = option("the .html to write", file="written")
    examples: int = option("show and explain this many real rows", default=0, least=0)


@step("compare", "comparing:compare_results", reads_rows=False)
class Compare(Settings):
    """Rank estimators over data sets, and test whether they differ."""

    results: tuple[str, ...] = option(
        "a study's CSV, or a table with a column for each estimator", positional=True, file="read"
    )
    metric: str | None = option("the column of a study to compare", default=None, metavar="NAME")
    control: str | None = option(
        "the estimator to test the others against", default=None, metavar="NAME"
    )
    alpha: float = option("the level of the tests", default=0.05)
    lower_is_better: bool | None = option(
        "by default, only for errors, losses, times and sizes", default=None
    )
    format: str = option(
        "how to write the tables", default="text", choices=("text", "markdown", "latex", "json")
    )
    diagram: str | None = option(
        "draw the critical-difference diagram: .svg, .png or .pdf", default=None, file="written"
    )
    out: str | None = option("write the tables here", default=None, file="written")


@step("study", "study:study", checker="study:check")
class Study(Settings):
    """Run estimators on data sets, on identical folds. Running again resumes.

    List them in a pipeline file, as [[step.datasets]] and [[step.estimators]].
    """

    out: str = option("the CSV of results, a row for each fit", file="written")
    datasets: tuple[dict[str, Any], ...] = option("tables with a path and its reading options")
    estimators: tuple[dict[str, Any], ...] = option("tables with a model, its params and grid")
    data: str | None = option(
        "the folder that the paths start from", default=None, metavar="FOLDER", file="base"
    )
    scoring: tuple[str, ...] = option(
        "metrics; tuning goes by the first", default=(), metavar="METRIC,..."
    )
    folds: int = option("unless a data set brings its own", default=10, metavar="K", least=2)
    holdout: float | None = option(
        "test on this share of the rows, in place of the folds", default=None, metavar="SHARE"
    )
    repeats: int = option("how often the folds are drawn", default=1, least=1)
    inner_folds: int = option("for tuning within a training fold", default=3, metavar="K", least=2)
    seed: int = option("for the estimators and the folds", default=0, least=0)

    def check(self) -> None:
        if not self.out.lower().endswith(".csv"):
            raise InputError(f"A study writes CSV, so out must end in .csv, unlike {self.out}.")
        _check_holdout(self.holdout)


@step("ingest", "datasets:ingest_data")
class Ingest(Reading):
    """Copy data into a Zarr store, which is much faster to read again."""

    data: str = _data()
    out: str = option("the store to write", metavar="STORE", file="written")


@step("cluster check", "cluster_check:check_cluster")
class ClusterCheck(Reading):
    """Check that a cluster can do the work, as every step does before it starts."""

    data: str | None = option("data to try reading", default=None, positional=True, file="read")
    out: str | None = option("an output to try; it is left as it is", default=None, file="written")
    estimator: tuple[str, ...] = option(
        "classes to try importing, such as sklearn.svm.SVC", default=(), metavar="PATH,..."
    )


@step("example", "examples:write_example", checker="examples:check", reads_rows=False)
class Example(Settings):
    """Write a table to try dfuzzy on. Nothing is downloaded."""

    name: str = option(
        "which table",
        positional=True,
        choices=("breast-cancer", "wine", "digits", "diabetes", "synthetic"),
    )
    out: str = option("a .csv, .parquet or .zarr to write", file="written")
    rows: int | None = option(
        "the size of the synthetic table (default: 100,000)", default=None, least=1
    )

    def check(self) -> None:
        if self.rows and self.name != "synthetic":
            raise InputError(f"rows applies to the synthetic table, not to {self.name}.")
