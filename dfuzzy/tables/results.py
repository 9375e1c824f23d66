"""A result for every row of a dataset, written beside its kept columns."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from dfuzzy.blocks.streaming import stream
from dfuzzy.blocks.threads import as_task
from dfuzzy.tables.atomic import PathLike
from dfuzzy.tables.batch import Batch
from dfuzzy.tables.dataset import Dataset
from dfuzzy.tables.novelty import Novelty, find_novelty
from dfuzzy.tables.output import write_table
from dfuzzy.tables.readers.source import fresh_name
from dfuzzy.tables.schema import Schema


def write_results(
    dataset: Dataset,
    out: PathLike,
    function: Callable[..., pd.DataFrame],
    *args: Any,
    schema: Schema | None = None,
) -> Novelty:
    """Write the kept columns and `function(table, *args)` for every row, from one read.

    With a model's `schema`, the result says how the rows differ from its training rows.
    """
    novelty = Novelty()

    def frames() -> Iterator[pd.DataFrame]:
        nonlocal novelty
        results = dataset.chunks("X", "kept").map(_results, function, args, schema)
        for frame, found in stream(results, "predict"):
            novelty += found
            yield frame

    write_table(out, frames())
    return novelty


def _results(
    batch: Batch, function: Callable[..., Any], args: tuple[Any, ...], schema: Schema | None
) -> tuple[pd.DataFrame, Novelty]:
    table = batch.fields["X"]
    frame = as_task(function, table, *args).reset_index(drop=True)
    if "kept" in batch.fields:
        kept = batch.fields["kept"].reset_index(drop=True)
        clashes = [name for name in kept if name in frame]
        renamed = {name: fresh_name(name, [*frame, *kept]) for name in clashes}
        frame = pd.concat([kept.rename(columns=renamed), frame], axis=1)
    return frame, Novelty(len(batch)) if schema is None else find_novelty(table, schema)
