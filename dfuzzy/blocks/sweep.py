"""What happens to one block in a pass, in a thread and in a Dask task alike."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

from dfuzzy.blocks.block import Block, Weighting, reusing
from dfuzzy.blocks.records import attempt, merge_in_order

View = tuple[Weighting, ...]


class Step(NamedTuple):
    function: Callable[..., Any]
    args: tuple[Any, ...]
    view: View
    view_key: Hashable
    reads_features: bool


def sweep_block(block: Block, steps: Sequence[Step], slab_rows: int) -> tuple[Any, ...]:
    """Run every step on the block, slab by slab, and return one record for each step."""
    by_view: dict[Hashable, list[int]] = {}
    for index, step in enumerate(steps):
        by_view.setdefault(step.view_key, []).append(index)
    records: list[Any] = [None] * len(steps)
    for slab in block.slabs(slab_rows):
        for indices in by_view.values():
            seen = _through(slab, steps[indices[0]].view)
            if not len(seen):
                continue
            with reusing() if len(indices) > 1 else nullcontext():
                for index in indices:
                    record = attempt(steps[index].function, seen, *steps[index].args)
                    records[index] = merge_in_order(records[index], record)
    return tuple(records)


def _through(slab: Block, view: View) -> Block:
    """Weightings see the rows of weight zero too, so that folds do not depend on the weights."""
    for weighting in view:
        if len(slab):
            slab = slab.weighted(weighting(slab))
    return slab.weighted(slab.weight > 0) if "weight" in slab.fields else slab


def describe(steps: Sequence[Step]) -> str:
    names = dict.fromkeys(step.function.__name__.strip("_").replace("_", " ") for step in steps)
    return ", ".join(names)
