"""Studies: every estimator on every data set, on identical folds."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.exceptions import FitFailedWarning

from dfuzzy.blocks import Block, Rows, run
from dfuzzy.blocks.subset import subset
from dfuzzy.blocks.visiting import check_importable
from dfuzzy.blocks.whole import loaded_if_small
from dfuzzy.errors import ClusterError, DataWarning, InputError
from dfuzzy.folds import Fold, Given, Holdout, Shuffled, make_folds
from dfuzzy.folds.given import brings_folds
from dfuzzy.metrics import check_metrics
from dfuzzy.selection.bag_folds import from_bag_rows
from dfuzzy.selection.entrants import Entrant
from dfuzzy.selection.identity import describe_rows, digest
from dfuzzy.selection.positive import settle_positive
from dfuzzy.selection.study_file import StudyFile, check_name
from dfuzzy.tables.atomic import PathLike
from dfuzzy.tables.census import Target, take_census

_WARM_UP_ROWS = 400


@dataclass(frozen=True, eq=False)
class Problem:
    """A data set in a study. Rows that have a field `folds` bring their own partition."""

    name: str
    rows: Rows
    positive: Any = None

    def __post_init__(self) -> None:
        check_name(self.name)


@dataclass(frozen=True)
class Design:
    """`seed` draws the folds. In repeat r, estimators that set no seed get seed + r.

    With `holdout`, each repeat tests on that share of the rows once, in place of the folds.
    """

    scoring: tuple[str, ...] = ()
    folds: int = 10
    repeats: int = 1
    inner_folds: int = 3
    seed: int = 0
    holdout: float | None = None


@dataclass(frozen=True, eq=False)
class _Split:
    problem: Problem
    positive: Any
    key: str
    folds: dict[tuple[int, int], Fold]


def run_study(
    problems: Sequence[Problem],
    entrants: Sequence[Entrant],
    design: Design,
    out: PathLike,
    progress: Callable[[int, int, str], None] = lambda done, total, detail: None,
) -> pd.DataFrame:
    """Run the fits that `out` does not hold yet, and return all its rows.

    Fits run one after another, each with all the cores, so that their times can be compared. A
    fit that fails is recorded with its error and tried again by the next run. If all fail, the
    first error is raised.
    """
    target, metrics = check_study([problem.name for problem in problems], entrants, design)
    file = StudyFile(out, metrics)
    check_importable([entrant.estimator for entrant in entrants])
    keys = {entrant.name: entrant.key(design.seed, design.inner_folds) for entrant in entrants}
    file.check_same("estimator", "estimator_key", keys, "parameters")
    splits = [_split(problem, entrants, design, target, metrics) for problem in problems]
    split_keys = {split.problem.name: split.key for split in splits}
    file.check_same("dataset", "split_key", split_keys, "data or folds")
    places = [(s.problem.name, name, *place) for s in splits for name in keys for place in s.folds]
    done = sum(file.has_scores(*place) for place in places)
    errors: list[Exception] = []
    said: set[str] = set()
    try:
        for place, arguments in _pending_trials(splits, entrants, design, metrics, file):
            entrant, train, test, *rest = arguments
            subject = f"{entrant.name} on {place['dataset']}"
            progress(done, len(places), subject)
            try:
                with _warning_of(subject, said):
                    result = entrant.trial(train, test, *rest)
            except ClusterError:
                raise
            except Exception as error:
                errors.append(error.with_traceback(None) if errors else error)
                result = {"error": " ".join(f"{type(error).__name__}: {error}".split())}
            sizes = {"n_train": train.n_rows, "n_test": test.n_rows}
            file.add(place | sizes | result | {"estimator_key": keys[entrant.name]})
            done += 1
    finally:
        file.save()
    progress(done, len(places), "")
    if len(errors) == len(places):
        raise errors[0]
    if errors:
        message = f"{len(errors)} of {len(places)} fits failed; see the column 'error' of {out}."
        warnings.warn(f"{message} The first: {errors[0]}", DataWarning, stacklevel=2)
    return file.frame()


@contextmanager
def _warning_of(subject: str, said: set[str]) -> Iterator[None]:
    """Pass each warning on once, and say in our own which of the many fits it is about."""
    with warnings.catch_warnings(record=True) as caught:
        yield
    for found in caught:
        is_ours = found.category in (DataWarning, FitFailedWarning)
        message = f"{subject}: {found.message}" if is_ours else found.message
        if str(message) not in said:
            said.add(str(message))
            warnings.warn_explicit(message, found.category, found.filename, found.lineno)


def check_study(
    datasets: Sequence[str], entrants: Sequence[Entrant], design: Design
) -> tuple[Target, tuple[str, ...]]:
    """Refuse what is wrong whatever the data. Returns the kind of target and the metrics."""
    for kind, names in (("data set", datasets), ("estimator", [e.name for e in entrants])):
        if not names:
            raise InputError(f"A study needs at least one {kind}.")
        name, times = Counter(names).most_common(1)[0]
        if times > 1:
            raise InputError(f"Two {kind}s are called {name!r}. Give each its own name.")
    classifies = {is_classifier(entrant.estimator) for entrant in entrants}
    if len(classifies) > 1:
        raise InputError("The study mixes classifiers and regressors. Give each their own study.")
    target: Target = "classes" if classifies.pop() else "numbers"
    default = ("accuracy", "balanced_accuracy") if target == "classes" else ("r2",)
    return target, tuple(dict.fromkeys(check_metrics(design.scoring or default, target)))


def _split(
    problem: Problem,
    entrants: Sequence[Entrant],
    design: Design,
    target: Target,
    metrics: tuple[str, ...],
) -> _Split:
    for entrant in entrants:
        entrant.check_can_learn(problem.name, problem.rows)
    try:
        rows = loaded_if_small(problem.rows)
        positive = None
        if target == "classes":
            _, positive = settle_positive(rows, problem.positive, metrics)
        else:
            run(take_census(target), rows)
        with _warning_of(problem.name, set()):
            folds = _folds(rows, design, stratify=target == "classes")
    except InputError as error:
        raise InputError(f"{problem.name}: {error}") from None
    n_folds = len(folds) // design.repeats
    # The first repeat stands for them all, so that a study can be extended by further repeats.
    key = digest([describe_rows(rows, folds[:n_folds]), str(problem.positive)])
    places = product(range(design.repeats), range(n_folds))
    return _Split(problem, positive, f"s{key[:12]}", dict(zip(places, folds, strict=True)))


def _folds(rows: Rows, design: Design, stratify: bool) -> list[Fold]:
    if brings_folds(rows.like.fields):
        return make_folds(Given(), rows) * design.repeats
    if design.holdout is None:
        return _deal(rows, Shuffled(design.folds, design.repeats, design.seed), stratify)
    splits = (Holdout(design.holdout, design.seed + repeat) for repeat in range(design.repeats))
    return [fold for cv in splits for fold in _deal(rows, cv, stratify)]


def _deal(rows: Rows, cv: Shuffled | Holdout, stratify: bool) -> list[Fold]:
    if "bags" in rows.like.fields:
        return from_bag_rows(rows, cv, calls=False).folds
    return make_folds(cv, rows, stratify)


def _pending_trials(
    splits: Sequence[_Split],
    entrants: Sequence[Entrant],
    design: Design,
    metrics: tuple[str, ...],
    file: StudyFile,
) -> Iterator[tuple[dict[str, Any], tuple[Any, ...]]]:
    """The first cells of each row that the file lacks, with the entrant and its trial's inputs."""
    cold = set(entrants)
    for split in splits:
        name, rows = split.problem.name, None
        for (repeat, number), fold in split.folds.items():
            due = [e for e in entrants if not file.has_scores(name, e.name, repeat, number)]
            if not due:
                continue
            rows = rows or loaded_if_small(split.problem.rows)
            train, test = subset(rows, fold.train), subset(rows, fold.test)
            inner = Shuffled(design.inner_folds, random_state=design.seed + repeat)
            for entrant in due:
                if entrant in cold:
                    cold.remove(entrant)
                    _warm_up(entrant, train, metrics)
                place = {"dataset": name, "estimator": entrant.name, "split_key": split.key}
                arguments = (entrant, train, test, metrics, split.positive, inner)
                yield place | {"repeat": repeat, "fold": number}, arguments


@dataclass(frozen=True)
class _EveryNth:
    stride: int

    def __call__(self, block: Block) -> np.ndarray:
        return block.row_numbers % self.stride == 0


def _warm_up(entrant: Entrant, train: Rows, metrics: tuple[str, ...]) -> None:
    """Fit a few rows, so that loading compiled code does not count as the first fold's time."""
    if entrant.is_own:
        few = subset(train, _EveryNth(1 + train.n_rows // _WARM_UP_ROWS))
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            Entrant(entrant.name, entrant.estimator).trial(few, few, metrics, None, Shuffled())
