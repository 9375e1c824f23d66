"""The `search` step."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from dfuzzy.base.parameters import check_parameter_names
from dfuzzy.errors import InputError
from dfuzzy.selection.checkpoint import remove_checkpoint
from dfuzzy.selection.search import GridSearchCV, RandomizedSearchCV, SearchProgress
from dfuzzy.storage.registry import model_name
from dfuzzy.tables.output import check_destination, write_table
from dfuzzy.tables.phrases import plural
from dfuzzy.workflows import models, training
from dfuzzy.workflows.output import Output
from dfuzzy.workflows.steps import Search

_CANDIDATES_SHOWN = 10
_MOST_VALUES_CHECKED = 200
_OPTIMISTIC = "optimistic: the same folds chose the parameters"


def check(settings: Search) -> None:
    training.check(settings)
    if not settings.grid:
        raise InputError("The grid is empty. Name a parameter and its values.")
    if settings.results:
        check_destination(settings.results)
    models.check_without_data(settings, lambda model: _checked_grid(model, settings))


def search(settings: Search, output: Output) -> None:
    job = training.prepare(settings, output, must_hold_out=True)
    checkpoint = settings.checkpoint or f"{settings.out or 'dfuzzy-search'}.checkpoint"
    if settings.restart:
        remove_checkpoint(checkpoint)
    metrics = job.card.metrics if settings.scoring else job.card.metrics[:1]
    results = _run_search(job, settings, metrics, checkpoint, output)
    table = _ranked(results, metrics)
    if not settings.json:
        _show(table, metrics[0], output)
    best = results["params"][table.index[0]]
    job.model.set_params(**best)
    fitted = training.fit(job, output, _OPTIMISTIC)
    if settings.results:
        write_table(settings.results, table)
        output.note(f"Wrote {plural(len(table), 'candidate')} to {settings.results}.")
    remove_checkpoint(checkpoint)
    if settings.json:
        candidates = table.head(_CANDIDATES_SHOWN).to_dict("records")
        output.json({**fitted, "best_parameters": best, "best_candidates": candidates})


def _checked_grid(model: Any, settings: Search) -> dict[str, list[Any]]:
    """A value that no fit would accept is refused now, and not recorded as a failure later."""
    check_parameter_names(model_name(model), model, settings.grid)
    for name, values in settings.grid.items():
        if not values:
            raise InputError(f"The grid has no values for {name}. Give at least one.")
        for value in values[:_MOST_VALUES_CHECKED] + values[-1:]:
            clone(model).set_params(**{name: value}).check_parameters()
    return settings.grid


def _run_search(
    job: training.Job, settings: Search, metrics: tuple[str, ...], checkpoint: str, output: Output
) -> dict[str, Any]:
    kind: Any = GridSearchCV
    if settings.n_iter:
        kind = partial(RandomizedSearchCV, n_iter=settings.n_iter, random_state=settings.seed)
    searcher = kind(
        job.model,
        _checked_grid(job.model, settings),
        scoring=list(metrics),
        positive=job.card.positive,
        cv=job.scheme.cv,
        refit=False,  # the best is fitted as `train` fits, with its baseline and threshold
        checkpoint=checkpoint,
        progress=partial(_report, output, checkpoint),
    )
    return searcher.fit_rows(job.rows, job.target_name).cv_results_


def _report(output: Output, checkpoint: str, state: SearchProgress) -> None:
    if state.done == state.resumed:
        resumed = f" {state.resumed:,} are done already." if state.resumed else ""
        output.note(f"Searching: {plural(state.total, 'fit')}, kept in {checkpoint}.{resumed}")
    best = ""
    if state.best_params is not None:
        best = f"best {state.metric} {state.best_score:.4f} with {_assignments(state.best_params)}"
    output.progress("search", state.done, state.total, best)


def _assignments(parameters: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={value}" for name, value in parameters.items())


def _ranked(results: dict[str, Any], metrics: tuple[str, ...]) -> pd.DataFrame:
    """A row for each candidate, best first, indexed by its number in the results."""
    columns = {"rank": results[f"rank_test_{metrics[0]}"]}
    for name in results["params"][0]:
        values = [candidate[name] for candidate in results["params"]]
        is_numeric = all(type(value) in (int, float) for value in values)
        columns[name] = values if is_numeric else list(map(str, values))
    for name in metrics:
        columns[name] = results[f"mean_test_{name}"]
        if f"split1_test_{name}" in results:
            columns[f"sd_{name}"] = results[f"std_test_{name}"]
    if "error" in results:
        columns["error"] = [error or "" for error in results["error"]]
    table = pd.DataFrame(columns).sort_values("rank", kind="stable")
    if np.isnan(table[metrics[0]].iloc[0]):
        errors = [error for error in columns.get("error", ()) if error]
        cause = errors[0] if errors else f"{metrics[0]} is undefined on some fold."
        raise InputError(f"No candidate has a score on every fold. {cause}")
    return table


def _show(table: pd.DataFrame, metric: str, output: Output) -> None:
    shown = table.drop(columns="error", errors="ignore").head(_CANDIDATES_SHOWN)
    output.say(f"The best of {plural(len(table), 'candidate')}, by mean {metric} over the folds:")
    output.table([list(shown), *shown.itertuples(index=False, name=None)])
    output.say("")
