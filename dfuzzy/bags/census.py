"""The pass over ids and labels, which lists the bags and finds most bad input."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dfuzzy.bags.grouped import Grouped, Lookup, as_keys, bag_keys, group
from dfuzzy.blocks import Block, Call, LabelPass, Peek, Plan
from dfuzzy.errors import InputError
from dfuzzy.tables.census import MAX_CLASSES
from dfuzzy.tables.labels import Labels, distinct_labels

_EXACT_IN_A_FLOAT = 2**52


@dataclass(frozen=True, eq=False)
class BagCensus:
    """The bags that have weight, in the order in which they first appear.

    `codes` are positions in `classes`, and -1 for a bag without a label. A bag's weight is the
    mean of its rows' weights.
    """

    ids: np.ndarray
    keys: np.ndarray
    first_rows: np.ndarray
    sizes: np.ndarray
    weights: np.ndarray
    classes: np.ndarray
    codes: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    def weighting(self, positions: np.ndarray) -> Lookup:
        """For `Within`: keeps the rows of the bags at these positions."""
        keys = self.keys[positions]
        return Lookup.of(keys, np.ones(len(keys), bool), False)

    def name(self, position: int) -> str:
        return repr(self.ids[position : position + 1].tolist()[0])

    def class_totals(self, values: np.ndarray | None = None) -> np.ndarray:
        """The sum of a value over each class's bags; by default their number."""
        return np.bincount(self.codes + 1, values, len(self.classes) + 1)[1:]


class Listing(NamedTuple):
    bags: Grouped
    labels: Counter[Any]


def take_bag_census() -> Plan[BagCensus]:
    """List the bags in one pass, which does not read the features."""
    yield from require_bags()
    listing = yield from LabelPass(list_bags, True)
    return (yield from Call(conclude_census, listing))


def require_bags() -> Plan[None]:
    if "bags" not in (yield from Peek()).fields:
        raise InputError(
            "This model learns from bags, but nothing says which bag a row belongs to. "
            "Name the column of bag ids (bags=, or --bags COL)."
        )


def list_bags(block: Block, with_labels: bool) -> Listing:
    ids = block.fields["bags"]
    if (missing := pd.isna(ids)).any():
        row = missing.argmax()
        before = f", after a row of bag {ids[row - 1 : row].tolist()[0]!r}" if row else ""
        raise InputError(
            f"The bag id is missing in row {block.row_numbers[row] + 1:,}, counting from 1"
            f"{before}. Fill it in or remove the row."
        )
    marks, labels = np.full((len(block), 2), -np.inf), Counter[Any]()
    if with_labels and "y" in block.fields:
        marks, labels = _mark_labels(block.y, ids)
    sums = np.column_stack([np.ones(len(block)), block.weight])
    return Listing(group(bag_keys(block), (ids, block.row_numbers), sums, marks), labels)


def _mark_labels(y: Labels, ids: Labels) -> tuple[np.ndarray, Counter[Any]]:
    """Rows [mark, -mark], whose maxima in a bag give its highest and its lowest label."""
    codes, labels = distinct_labels(y)
    used = np.flatnonzero(np.bincount(codes + 1, minlength=len(labels) + 1)[1:])
    strange = used[MAX_CLASSES:]
    if labels.dtype.kind == "f" and not strange.size:
        strange = used[~np.isfinite(labels[used]) | (labels[used] != np.floor(labels[used]))]
    if strange.size:
        row = (codes == strange[0]).argmax()
        raise InputError(
            f"The labels look continuous, not like classes: bag {ids[row : row + 1].tolist()[0]!r} "
            f"has the label {labels[strange[0]]}. Check the target column."
        )
    marks = np.full((len(labels) + 1, 2), -np.inf)
    marks[used] = _marks(labels[used])[:, None] * [1, -1]
    return marks[codes], Counter(labels[used].tolist())


def _marks(labels: np.ndarray) -> np.ndarray:
    return pd.util.hash_array(as_keys(labels)).astype(np.int64) % _EXACT_IN_A_FLOAT


def conclude_census(listing: Listing | None) -> BagCensus:
    if listing is None:
        raise InputError("Every row has weight zero. Give at least one bag a positive weight.")
    try:
        labels = sorted(listing.labels)
    except TypeError:
        raise InputError("The labels mix text and numbers. Make them all one kind.") from None
    classes = np.array(labels, dtype=object if labels and isinstance(labels[0], str) else None)
    bags = listing.bags
    ids, first_rows = bags.firsts
    order = np.argsort(first_rows)
    sizes, totals = bags.sums[order].T
    codes, others = Lookup.of(_marks(classes)).find(
        (bags.maxima[order] * [1, -1]).ravel()
    ).reshape(-1, 2).T  # fmt: skip
    census = BagCensus(
        ids[order],
        bags.keys[order],
        first_rows[order],
        sizes.astype(np.int64),
        totals / sizes,
        classes,
        codes,
    )
    if (mixed := np.flatnonzero(codes != others)).size:
        first, second = sorted([codes[mixed[0]], others[mixed[0]]])
        more = f", and so have {len(mixed) - 1:,} more" if len(mixed) > 1 else ""
        raise InputError(
            f"Bag {census.name(mixed[0])} has two different labels, {labels[first]!r} and "
            f"{labels[second]!r}{more}. Give all rows of a bag the bag's label."
        )
    return census


def check_classes(census: BagCensus) -> None:
    """Refuse labels that no classifier can learn from."""
    labelled = np.flatnonzero(census.codes >= 0)
    if not len(labelled):
        raise InputError(f"No bag has a label, from bag {census.name(0)} on. Check the target.")
    if len(census.classes) == 1:
        raise InputError(
            f"The bags have only one class, {census.classes[0]}, from bag "
            f"{census.name(labelled[0])} to bag {census.name(labelled[-1])}. A classifier needs "
            "at least two: check the target column and any filter."
        )
    if len(census.classes) > min(MAX_CLASSES, max(50, len(labelled) / 4)):
        raise InputError(
            f"The labels do not look like classes: there are {len(census.classes):,} for "
            f"{len(labelled):,} bags. Check the target column."
        )
