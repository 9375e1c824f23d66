"""The `rules` step."""

import json
from typing import Any

from dfuzzy.base.supervised import has_rules
from dfuzzy.errors import InputError
from dfuzzy.storage import load
from dfuzzy.storage.registry import model_name
from dfuzzy.workflows.output import Output
from dfuzzy.workflows.steps import Rules


def show_rules(settings: Rules, output: Output) -> None:
    if settings.format != "sql" and (settings.table is not None or settings.keep):
        raise InputError("table and keep are for SQL. Give --format sql too.")
    model = load(settings.model)
    if settings.format == "sql" and not has_rules(model):
        raise InputError(
            f"{model_name(model)} cannot be written as SQL. idtsk, tsk, tsk-regressor and tree can."
        )
    if hasattr(model, "cluster_centers_"):
        return _show_centres(model, settings.format, output)
    if not has_rules(model):
        raise InputError(
            f"{model_name(model)} has no rules. `dfuzzy predict` says which row decided each bag."
        )
    rules = model.rules()
    if settings.format == "json":
        output.json(json.loads(rules.to_json()))
    elif settings.format == "sql":
        table = "data" if settings.table is None else settings.table
        output.document(rules.to_sql(table, settings.keep) + ";")
    else:
        output.say(rules.to_text(settings.full))


def _show_centres(model: Any, format: str, output: Output) -> None:
    """A clustering's centres are all there is to read in it."""
    names, centres = model.center_names_, model.cluster_centers_
    if format == "json":
        output.json({"columns": names, "centres": centres, "m": model.m_})
    else:
        headings = ["centre of cluster", *map(str, range(len(centres)))]
        output.table([headings, *([n, *row] for n, row in zip(names, centres.T, strict=True))])
