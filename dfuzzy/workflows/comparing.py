"""The `compare` step."""

import json

from dfuzzy.selection.comparison import compare
from dfuzzy.tables.atomic import replacing
from dfuzzy.workflows.output import Output
from dfuzzy.workflows.steps import Compare


def compare_results(settings: Compare, output: Output) -> None:
    comparison = compare(
        list(settings.results),
        settings.metric,
        control=settings.control,
        alpha=settings.alpha,
        lower_is_better=settings.lower_is_better,
    )
    if settings.format == "json":
        text = json.dumps(comparison.to_dict(), indent=2)
    else:
        text = getattr(comparison, f"to_{settings.format}")().rstrip("\n")
    if settings.diagram:
        from dfuzzy.report.ranks import save_rank_diagram

        save_rank_diagram(comparison, settings.diagram)
        output.note(f"Wrote {settings.diagram}.")
    if settings.out:
        with replacing(settings.out) as part:
            part.write_text(f"{text}\n", encoding="utf-8")
        output.note(f"Wrote {settings.out}.")
    else:
        output.document(text)
