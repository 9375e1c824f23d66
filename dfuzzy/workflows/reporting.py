"""The `report` step."""

from typing import Any

from dfuzzy.blocks import Rows
from dfuzzy.errors import InputError
from dfuzzy.report.page import check_examples, write_report_on
from dfuzzy.storage import load
from dfuzzy.workflows.datasets import outline_for, rows_for
from dfuzzy.workflows.models import has_classes, has_target
from dfuzzy.workflows.output import Output
from dfuzzy.workflows.steps import Report


def check(settings: Report) -> None:
    check_examples(settings.examples, settings.data is not None)
    if not settings.out.lower().endswith((".html", ".htm")):
        raise InputError(
            f"A report is a web page, so out must end in .html, unlike {settings.out}."
        )


def write(settings: Report, output: Output) -> None:
    model = load(settings.model)
    model.check_metrics(settings.scoring or "score")
    if has_classes(model) and settings.positive is not None:
        model.choose_positive(settings.positive)
    rows = None if settings.data is None else _rows(model, settings, output)
    scoring = (settings.scoring, settings.positive)
    found = write_report_on(model, settings.out, rows, settings.examples, *scoring)
    if found.is_training_data and has_target(model):
        output.note("These are the rows that the model was trained on, and the report says so.")
    output.note(f"Wrote {settings.out}.")


def _rows(model: Any, settings: Report, output: Output) -> Rows:
    """Data that lack the target still show what the rules cover, and give examples."""
    try:
        open_rows, labelled = outline_for(model, settings, labelled=True), True
    except InputError as error:
        if settings.target is not None or settings.scoring:
            raise
        open_rows, labelled = outline_for(model, settings, labelled=False), False
        output.note(f"The report will have no scores. {error}")
    return rows_for(model, open_rows(), labelled)
