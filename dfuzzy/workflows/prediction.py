"""The `predict` step."""

from dataclasses import replace
from typing import Any

import pandas as pd

from dfuzzy.base.supervised import decide
from dfuzzy.blocks import run
from dfuzzy.errors import InputError
from dfuzzy.storage import load
from dfuzzy.storage.registry import model_name
from dfuzzy.tables.novelty import Novelty
from dfuzzy.tables.output import check_destination, write_results, write_table
from dfuzzy.tables.table import Table, as_text
from dfuzzy.workflows.datasets import open_for, rows_for
from dfuzzy.workflows.models import has_classes, has_target, takes_bags
from dfuzzy.workflows.output import Output, count
from dfuzzy.workflows.steps import Predict


def check(settings: Predict) -> None:
    for path in settings.paths("written"):
        check_destination(path)


def predict(settings: Predict, output: Output) -> None:
    model = load(settings.model)
    if takes_bags(model):
        return _predict_bags(model, settings, output)
    if settings.instances:
        raise InputError(f"instances is for bags, and {model_name(model)} predicts single rows.")
    dataset = open_for(model, settings)
    novelty = write_results(dataset, settings.out, row_results, model, schema=model.schema_)
    output.note(f"Wrote {count(novelty.n_rows, 'prediction')} to {settings.out}.")
    _warn_of(novelty, output)


def row_results(table: Table, model: Any) -> pd.DataFrame:
    """The columns that `predict` writes for some rows."""
    if has_target(model) and not has_classes(model):
        return pd.DataFrame({"prediction": model.predict(table)})
    shares = model.predict_proba(table)
    if has_classes(model):
        names = _by_class("probability", model)
        chosen = model.classes_[decide(shares, model.threshold_)]
    else:
        names = [f"membership_{cluster}" for cluster in range(shares.shape[1])]
        chosen = shares.argmax(axis=1)
    return pd.DataFrame({"prediction": chosen, **dict(zip(names, shares.T, strict=True))})


def _predict_bags(model: Any, settings: Predict, output: Output) -> None:
    if settings.instances and not hasattr(model, "instance_scores"):
        raise InputError(f"{model_name(model)} does not score instances. Use isfc for that.")
    if settings.keep and not settings.instances:
        raise InputError("Kept columns belong to instances, not to bags. Give --instances too.")
    if settings.instances and (ids := settings.bags or model.training_.bag_name):
        settings = replace(settings, keep=(ids, *settings.keep))  # type: ignore[call-arg]
    dataset = open_for(model, settings)
    verdicts = run(model.plan_predict(), rows_for(model, dataset, labelled=False))
    if settings.instances:
        path, schema = settings.instances, model.schema_
        novelty = write_results(dataset, path, instance_results, model, schema=schema)
        output.note(f"Wrote the scores of {count(novelty.n_rows, 'instance')} to {path}.")
        _warn_of(novelty, output)
    write_table(settings.out, verdicts)
    output.note(f"Wrote predictions for {count(len(verdicts), 'bag')} to {settings.out}.")


def instance_results(table: Table, model: Any) -> pd.DataFrame:
    scores = model.instance_scores(table)
    if scores.ndim == 1:
        return pd.DataFrame({"score": scores})
    return pd.DataFrame(scores, columns=_by_class("score", model))


def _by_class(prefix: str, model: Any) -> list[str]:
    return [f"{prefix}_{as_text(label)}" for label in model.classes_.tolist()]


def _warn_of(novelty: Novelty, output: Output) -> None:
    if text := str(novelty):
        output.note(text)
