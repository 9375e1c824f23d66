"""Opening a step's data, and the `ingest` step."""

from collections.abc import Callable
from typing import Any

from dfuzzy.blocks import Rows
from dfuzzy.errors import InputError
from dfuzzy.storage.registry import model_name
from dfuzzy.tables.dataset import Dataset
from dfuzzy.tables.opening import ingest, outline_dataset
from dfuzzy.workflows.checking import within_reach
from dfuzzy.workflows.models import has_classes, has_target
from dfuzzy.workflows.output import Output
from dfuzzy.workflows.steps import Ingest


def outline_data(settings: Any, **defaults: Any) -> tuple[Dataset, Callable[[], Dataset]]:
    """The columns and roles, to refuse before a long read, and a function that opens the rows.

    The settings have `data`, and inherit from `Reading`.
    """
    outline, open_rows = outline_dataset(settings.data, **defaults | settings.read_options())
    return outline, lambda: within_reach(open_rows())


def outline_for(model: Any, settings: Any, labelled: bool) -> Callable[[], Dataset]:
    """Check that data suit a fitted model, which decides the columns. Returns what opens them."""
    if settings.bags is not None and not model.takes_bags:
        raise InputError(f"{model_name(model)} predicts single rows. Leave out --bags.")
    outline, open_rows = outline_data(
        settings,
        schema=model.schema_,
        classes=model.classes_ if has_classes(model) else None,
        target=model.training_.target_name if labelled and has_target(model) else None,
        bags=model.training_.bag_name,
    )
    check_roles(model, outline, labelled)
    return open_rows


def open_for(model: Any, settings: Any, labelled: bool = False) -> Dataset:
    return outline_for(model, settings, labelled)()


def check_roles(model: Any, outline: Dataset, labelled: bool = True) -> None:
    if model.takes_bags and "bags" not in outline.origin.roles:
        raise InputError(
            f"{model_name(model)} works on bags of rows. Name the column of bag ids with --bags."
        )
    if labelled and has_target(model):
        outline.require_target()


def rows_for(model: Any, dataset: Dataset, labelled: bool = True) -> Rows:
    unused = ("kept",) if labelled and has_target(model) else ("kept", "y")
    return dataset.rows(*(name for name in dataset.like.fields if name not in unused))


def ingest_data(settings: Ingest, output: Output) -> None:
    store = ingest(settings.data, settings.out, **settings.read_options())
    output.say(str(store.summary()))
    output.note(f"Wrote {settings.out}.")
