"""The study step: from a pipeline file's tables to estimators and data sets."""

import os
from collections.abc import Callable
from dataclasses import fields
from inspect import signature
from pathlib import PurePath
from pkgutil import resolve_name
from typing import Any

from dfuzzy.base.parameters import check_parameter_names
from dfuzzy.errors import InputError, suggest
from dfuzzy.selection.entrants import Entrant
from dfuzzy.selection.study import Design, Problem, check_study, run_study
from dfuzzy.storage.registry import estimator_class
from dfuzzy.tables.opening import outline_dataset
from dfuzzy.tables.options import ReadOptions
from dfuzzy.tables.phrases import plural
from dfuzzy.workflows.checking import within_reach
from dfuzzy.workflows.options import Settings, option
from dfuzzy.workflows.output import Output
from dfuzzy.workflows.pipeline import located
from dfuzzy.workflows.steps import Study
from dfuzzy.workflows.values import parse_choices, parse_value


class _Model(Settings):
    model: str = option("a model's name, or an import path such as sklearn.svm.SVC")
    params: dict[str, Any] = option("the parameters", default={}, parse=parse_value)


class _Estimator(_Model):
    name: str | None = option("in the results", default=None)
    grid: dict[str, Any] = option("values to tune over", default={}, parse=parse_choices)
    n_iter: int | None = option("candidates to draw from the grid", default=None, least=1)
    scale: bool = option("standardise numbers for another library's model", default=False)


def check(settings: Study) -> None:
    names = [_dataset_name(table) for table in settings.datasets]
    check_study(names, _entrants(settings), _design(settings))


def study(settings: Study, output: Output) -> None:
    openers = [_outline(table, settings.data) for table in settings.datasets]
    problems = [open_problem() for open_problem in openers]
    entrants, design = _entrants(settings), _design(settings)
    names = [problem.name for problem in problems]
    metric = check_study(names, entrants, design)[1][0]

    def progress(done: int, total: int, detail: str) -> None:
        output.progress("study", done, total, detail)

    results = run_study(problems, entrants, design, settings.out, progress)
    means = results.groupby(["dataset", "estimator"])[metric].mean()
    output.say(f"Mean {metric} on held-out rows:")
    rows = [[name, *(means[name, entrant.name] for entrant in entrants)] for name in names]
    output.table([["data set", *(entrant.name for entrant in entrants)], *rows])
    output.say(f"{settings.out} holds {plural(len(results), 'fit')}.")


def _design(settings: Study) -> Design:
    return Design(**{item.name: getattr(settings, item.name) for item in fields(Design)})


def _dataset_name(table: dict[str, Any]) -> str:
    """Also checks the table's keys."""
    known = ["path", "name", "positive", *(item.name for item in fields(ReadOptions))]
    for key in table:
        if key.replace("-", "_") not in known:
            raise InputError(f"A data set has no key {key!r}.{suggest(key, known)}")
    if not isinstance(table.get("path"), str):
        raise InputError('Every data set needs a path, such as path = "iris.csv".')
    return table.get("name", PurePath(table["path"].removesuffix(".gz")).stem)


def _outline(table: dict[str, Any], folder: str | None) -> Callable[[], Problem]:
    """Check a data set's columns, so that a fault does not wait for the others' rows."""
    name, options = _dataset_name(table), {k.replace("-", "_"): v for k, v in table.items()}
    path, positive = os.path.expanduser(options.pop("path")), options.pop("positive", None)
    options.pop("name", None)
    if folder and "://" not in path:
        path = os.path.join(os.path.expanduser(folder), path)
    with located(name):
        outline, open_rows = outline_dataset(path, **options)
        outline.require_target()
    return located(name)(lambda: Problem(name, within_reach(open_rows()).rows(), positive))


def _entrants(settings: Study) -> list[Entrant]:
    entrants = []
    for table in map(_Estimator.build, settings.estimators):
        name = table.name or table.model.rpartition(".")[2]
        grid = _value(table.grid) or None
        entrants.append(Entrant(name, _build(table), grid, table.n_iter, table.scale))
    return entrants


def _build(table: _Model) -> Any:
    cls = import_class(table.model) if "." in table.model else estimator_class(table.model)
    parameters = {name: _value(value) for name, value in table.params.items()}
    direct = {name: value for name, value in parameters.items() if "__" not in name}
    try:
        estimator = cls(**direct)
    except TypeError as error:
        known = signature(cls).parameters
        hint = "".join(suggest(name, known) for name in direct if name not in known)
        raise InputError(f"{table.model} cannot be made: {error}.{hint}") from None
    check_parameter_names(table.model, estimator, parameters)
    return estimator.set_params(**parameters)


def _value(value: Any) -> Any:
    """A table with the key `model` stands for an estimator, wherever it appears."""
    if isinstance(value, list):
        return list(map(_value, value))
    if not isinstance(value, dict):
        return value
    if isinstance(value.get("model"), str):
        return _build(_Model.build(value))
    return {name: _value(item) for name, item in value.items()}


def import_class(path: str) -> Any:
    try:
        cls = resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"Cannot import {path}: {error}. Check the name, and that its package is installed."
        ) from None
    if not (isinstance(cls, type) and hasattr(cls, "get_params")):
        raise InputError(f"{path} is not a scikit-learn estimator's class.")
    return cls
