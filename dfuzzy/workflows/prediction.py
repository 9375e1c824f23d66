"""The `predict` step."""

from dataclasses import replace
from typing import Any

import pandas as pd

from dfuzzy.bags.explaining import plan_explanation
from dfuzzy.base.explainer import Explainer
from dfuzzy.base.explanation import Explanation, check_n_reasons
from dfuzzy.base.row_explanation import meaning_of
from dfuzzy.base.supervised import decide
from dfuzzy.blocks import run
from dfuzzy.errors import InputError
from dfuzzy.storage import load
from dfuzzy.storage.registry import model_name
from dfuzzy.tables.novelty import Novelty
from dfuzzy.tables.output import check_destination, write_table
from dfuzzy.tables.phrases import plural
from dfuzzy.tables.results import write_results
from dfuzzy.tables.table import Table, as_text
from dfuzzy.workflows.datasets import open_for, rows_for
from dfuzzy.workflows.models import has_classes, has_target
from dfuzzy.workflows.output import Output
from dfuzzy.workflows.steps import Predict


def check(settings: Predict) -> None:
    for path in settings.paths("written"):
        check_destination(path)
    if settings.explain:
        check_n_reasons(settings.explain)


def predict(settings: Predict, output: Output) -> None:
    model = load(settings.model)
    if model.takes_bags:
        return _predict_bags(model, settings, output)
    if settings.instances:
        raise InputError(f"instances is for bags, and {model_name(model)} predicts single rows.")
    if settings.explain and not has_target(model):
        raise InputError(f"{model_name(model)} has no rules to explain by. Leave out --explain.")
    job: tuple[Any, ...] = (row_results, model)
    if settings.explain:
        job = (explained_results, model, explainer := Explainer(model), settings.explain)
        output.note(f"Effects are parts of a score. {meaning_of(explainer)}")
    novelty = write_results(open_for(model, settings), settings.out, *job, schema=model.schema_)
    output.note(f"Wrote {plural(novelty.n_rows, 'prediction')} to {settings.out}.")
    _warn_of(novelty, output)


def row_results(table: Table, model: Any) -> pd.DataFrame:
    """The columns that `predict` writes for some rows."""
    if has_target(model) and not has_classes(model):
        return pd.DataFrame({"prediction": model.predict(table)})
    shares = model.predict_proba(table)
    if has_classes(model):
        names = _by_class("probability", model)
        codes, classes = decide(shares, model.threshold_), model.classes_
        is_text = classes.dtype == object
        chosen = pd.Categorical.from_codes(codes, classes) if is_text else classes[codes]
    else:
        names = [f"membership_{cluster}" for cluster in range(shares.shape[1])]
        chosen = shares.argmax(axis=1)
    return pd.DataFrame({"prediction": chosen, **dict(zip(names, shares.T, strict=True))})


def explained_results(table: Table, model: Any, explainer: Explainer, n: int) -> pd.DataFrame:
    return row_results(table, model).join(Explanation(explainer, table).reasons(n))


def _predict_bags(model: Any, settings: Predict, output: Output) -> None:
    if settings.instances and not hasattr(model, "instance_scores"):
        raise InputError(f"{model_name(model)} does not score instances. Use isfc for that.")
    if settings.keep and not settings.instances:
        raise InputError("Kept columns belong to instances, not to bags. Give --instances too.")
    if settings.instances and (ids := settings.bags or model.training_.bag_name):
        settings = replace(settings, keep=(ids, *settings.keep))  # type: ignore[call-arg]
    dataset = open_for(model, settings)
    plan = plan_explanation(model, settings.explain) if settings.explain else model.plan_predict()
    verdicts = run(plan, rows_for(model, dataset, labelled=False))
    if settings.instances:
        path, schema = settings.instances, model.schema_
        novelty = write_results(dataset, path, instance_results, model, schema=schema)
        output.note(f"Wrote the scores of {plural(novelty.n_rows, 'instance')} to {path}.")
        _warn_of(novelty, output)
    write_table(settings.out, verdicts)
    output.note(f"Wrote predictions for {plural(len(verdicts), 'bag')} to {settings.out}.")
    if getattr(model, "positive_class_", None) is not None:
        output.note(f"A high score speaks for the class {as_text(model.positive_class_)!r}.")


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
