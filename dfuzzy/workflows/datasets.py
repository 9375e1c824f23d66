"""Opening a step's data, and the `ingest` step."""

from typing import Any

from dfuzzy.blocks import Rows
from dfuzzy.errors import InputError
from dfuzzy.storage.registry import model_name
from dfuzzy.tables.dataset import Dataset
from dfuzzy.tables.opening import ingest, open_dataset
from dfuzzy.workflows.checking import within_reach
from dfuzzy.workflows.models import has_classes, has_target, takes_bags
from dfuzzy.workflows.output import Output
from dfuzzy.workflows.steps import Ingest


def open_data(settings: Any, **defaults: Any) -> Dataset:
    """Every step opens its data here. The settings have `data`, and inherit from `Reading`."""
    return within_reach(open_dataset(settings.data, **defaults | settings.read_options()))


def open_for(model: Any, settings: Any, labelled: bool = False) -> Dataset:
    """Open data for a fitted model, which decides the columns and their types."""
    if settings.bags is not None and not takes_bags(model):
        raise InputError(f"{model_name(model)} predicts single rows. Leave out --bags.")
    return open_data(
        settings,
        schema=model.schema_,
        classes=model.classes_ if has_classes(model) else None,
        target=model.training_.target_name if labelled else None,
        bags=model.training_.bag_name,
    )


def rows_for(model: Any, dataset: Dataset, labelled: bool = True) -> Rows:
    """The rows with the fields that the model needs, or an error that says what is missing."""
    if takes_bags(model) and dataset.bags is None:
        raise InputError(
            f"{model_name(model)} works on bags of rows. Name the column of bag ids with --bags."
        )
    rows = dataset.rows()
    if labelled and has_target(model):
        dataset.require_target()
        return rows
    return dataset.rows(*(name for name in rows.like.fields if name != "y"))


def ingest_data(settings: Ingest, output: Output) -> None:
    store = ingest(settings.data, settings.out, **settings.read_options())
    output.say(str(store.summary()))
    output.note(f"Wrote {settings.out}.")
