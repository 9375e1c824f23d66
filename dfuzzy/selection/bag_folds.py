"""Folds for bag learners. The bags are split, in order of appearance, as if each were a row.

So a list of bags and one long table get the same folds, and those are scikit-learn's.
"""

from typing import Any

import numpy as np
import pandas as pd

from dfuzzy.bags import bag_rows, take_bag_census
from dfuzzy.blocks import Block, LabelPass, Rows, concatenate, line_up, run
from dfuzzy.blocks.whole import as_one_block, loaded_if_small, without_fields
from dfuzzy.errors import InputError
from dfuzzy.folds import Fold, make_folds
from dfuzzy.folds.keys import id_hashes
from dfuzzy.selection.inputs import SPLIT_FIELDS, Inputs, as_plain, load_whole, plain_data
from dfuzzy.tables.labels import as_labels


def from_bags(
    X: Any, y: Any, params: dict[str, Any], ids: dict[str, Any], cv: Any, calls: bool, weighs: bool
) -> Inputs:
    """Either form of bags. `ids`, the groups or times, are given for each bag or for each row."""
    rows = bag_rows(X, y, params.get("sample_weight"), params.get("bags"))
    given = {name: line_up({name: field}, {name: as_labels}) for name, field in ids.items()}
    return _split(loaded_if_small(rows), given, cv, calls, weighs)


def from_bag_rows(rows: Rows, cv: Any, calls: bool) -> Inputs:
    fields = rows.like.fields
    names = [name for name in (*SPLIT_FIELDS, "folds") if name in fields]
    given = {name: without_fields(rows, fields.keys() - {name}) for name in names}
    return _split(rows, given, cv, calls, weighs=True)


def _split(rows: Rows, ids: dict[str, Rows], cv: Any, calls: bool, weighs: bool) -> Inputs:
    census = run(take_bag_census(), without_fields(rows, ["weight"]))
    labelled = np.flatnonzero(census.codes >= 0)
    first_rows, labels = census.first_rows[labelled], census.classes[census.codes[labelled]]
    fields = {"y": as_labels(labels)}
    for name, field in ids.items():
        if field.n_rows not in (rows.n_rows, len(census)):
            raise InputError(
                f"{name} has {field.n_rows:,} entries. Give one for each of the {len(census):,} "
                f"bags or of the {rows.n_rows:,} rows."
            )
        wanted = first_rows if field.n_rows == rows.n_rows else labelled
        fields[name] = concatenate(run(iter(LabelPass(_pick, name, wanted)), field))
    if len(labelled) < (n_splits := cv if isinstance(cv, int) else getattr(cv, "n_splits", 2)):
        raise InputError(
            f"There are fewer bags with a label ({len(labelled):,}) than folds ({n_splits:,}). "
            "Use fewer folds."
        )
    bags = line_up(fields)
    bag_folds, whole = make_folds(cv, bags, stratify=True), as_one_block(bags)
    splits = [fold.indices(whole) for fold in bag_folds]
    folds = [Fold(*(census.weighting(labelled[side]) for side in split)) for split in splits]
    plain = None
    if calls:
        listed, weight = _as_list(rows, first_rows)
        plain = plain_data(listed, labels, {}, weight if weighs else None, splits)
    return Inputs(rows, plain, folds, weighs, None, bag_folds, bags)


def _pick(block: Block, name: str, wanted: np.ndarray) -> list[Any]:
    first, last = np.searchsorted(wanted, [block.start, block.start + len(block)])
    return [block.fields[name][wanted[first:last] - block.start]]


def _as_list(rows: Rows, first_rows: np.ndarray) -> tuple[list[Any], np.ndarray | None]:
    """The bags that begin at these rows, as a scorer can pass them to `predict`; and weights."""
    whole = load_whole(rows)
    hashes = id_hashes(whole.fields["bags"])
    owners = pd.Index(hashes[first_rows]).get_indexer(hashes)
    order = np.argsort(owners, kind="stable")
    members = np.split(order, np.searchsorted(owners[order], np.arange(len(first_rows))))[1:]
    listed = [as_plain(whole.X[part]) for part in members]
    if "weight" not in whole.fields:
        return listed, None
    return listed, np.array([whole.weight[part].mean() for part in members])
