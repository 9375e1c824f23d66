"""From either form of input to rows with a `bags` field."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from dfuzzy.bags.census import BagCensus, take_bag_census
from dfuzzy.bags.grouped import Lookup, as_keys
from dfuzzy.blocks import Rows, as_chunked, is_lazy, run
from dfuzzy.errors import InputError
from dfuzzy.tables.labels import Labels, as_labels, as_rows
from dfuzzy.tables.table import as_matrix


def bag_rows(
    X: Any, y: Any = None, sample_weight: Any = None, bags: Any = None, **ids: Any
) -> Rows:
    """Line up a list of 2-D arrays, whose ids are their positions, or a long table and `bags`.

    With a long table, `y`, `sample_weight` and further `ids` hold a value for each row or for
    each bag. Values for bags come as a dict or a Series by id, or as a plain sequence where the
    order in which the bags appear and the sorted order of their ids give the same reading.
    """
    given = {"y": y, "sample_weight": sample_weight, **ids}
    given = {name: _as_column(values) for name, values in given.items() if values is not None}
    if bags is None:
        X, sizes = stack_bags(X)
        bags = np.repeat(np.arange(len(sizes)), sizes)
        given = {name: _repeat(name, values, bags) for name, values in given.items()}
    elif isinstance(bags, str) or not (is_lazy(bags) or hasattr(bags, "__len__")):
        raise InputError(f"bags must hold an id for each row, as X[{bags!r}] would, not a name.")
    else:
        bags = _as_column(bags)
        _refuse_id_column(X, bags)
        given = _for_each_row(given, bags)
    return as_rows(X, bags=bags, **given)


def is_list_of_bags(X: Any) -> bool:
    if isinstance(X, list | tuple):
        return not X or any(np.ndim(row) != 1 or not len(row) for row in X[:1])
    if isinstance(X, np.ndarray | pd.Series):
        return X.ndim == 3 or (X.ndim == 1 and X.dtype == object)
    return False


def stack_bags(X: Any) -> tuple[Any, np.ndarray]:
    """One table of all the bags' instances, and the size of each bag."""
    if not isinstance(X, list | tuple) and not is_list_of_bags(X):
        raise InputError(
            "X is one table, but nothing says which bag a row belongs to. Pass bags=ids, or "
            "give a list with a 2-D array for each bag."
        )
    if not len(X):
        raise InputError("There are no bags (0 samples). Check the data and any filter.")
    tables = [_as_bag(position, bag) for position, bag in enumerate(X)]
    first = tables[0]
    for position, table in enumerate(tables):
        if table.shape[1] != first.shape[1]:
            raise InputError(
                f"Bag {position} has {table.shape[1]} columns, but bag 0 has {first.shape[1]}. "
                "Give every bag the same columns."
            )
    sizes = np.array([len(table) for table in tables])
    named = [position for position, table in enumerate(tables) if isinstance(table, pd.DataFrame)]
    if not named:
        return np.concatenate(tables), sizes
    columns = tables[named[0]].columns
    for position in named:
        if set(tables[position].columns) != set(columns):
            raise InputError(
                f"Bag {position} names its columns otherwise than bag {named[0]}. "
                "Give every bag the same columns."
            )
    frames = [
        t if isinstance(t, pd.DataFrame) else pd.DataFrame(t, columns=columns) for t in tables
    ]
    return pd.concat(frames, ignore_index=True), sizes


def _as_bag(position: int, bag: Any) -> Any:
    if bag is None or (hasattr(bag, "shape") and bag.shape[:1] == (0,)) or _is_empty_list(bag):
        raise InputError(f"Bag {position} is empty. Remove it, with its label.")
    try:
        return as_matrix(bag)
    except ValueError as error:
        raise InputError(f"Bag {position} is not a table of instances. {error}") from None


def _is_empty_list(bag: Any) -> bool:
    return isinstance(bag, list | tuple) and not bag


def _as_column(values: Any) -> Any:
    """NumPy would turn a gap in a list of text into the text "nan"."""
    return (
        pd.Series(values) if isinstance(values, list | tuple) and np.ndim(values) == 1 else values
    )


def _repeat(name: str, values: Any, bags: np.ndarray) -> Labels:
    n_bags = bags[-1] + 1
    if isinstance(values, Mapping):
        values = pd.Series([values.get(position) for position in range(n_bags)])
    values = as_labels(values)
    if len(values) != n_bags:
        raise InputError(
            f"There are {n_bags:,} bags, but {name} has {len(values):,} entries. "
            "Give one for each bag."
        )
    return values[bags]


def _refuse_id_column(X: Any, bags: Any) -> None:
    name = getattr(bags, "name", None) if hasattr(bags, "index") else None
    if name is not None and name in getattr(X, "columns", ()):
        raise InputError(
            f"The column of bag ids, {name!r}, is also among the features, where it would give "
            f"the labels away. Pass X.drop(columns={name!r})."
        )


def _for_each_row(given: dict[str, Any], bags: Any) -> dict[str, Any]:
    if all(map(is_lazy, given.values())):
        return given
    listed, census, result = as_rows(None, bags=bags), None, dict(given)
    for name, values in given.items():
        if is_lazy(values) or _is_by_row(values, bags, listed.n_rows):
            continue
        census = census or run(take_bag_census(), listed)
        spread = _by_id(name, values, census)
        if is_lazy(bags):
            result[name] = as_chunked(bags).map(_spread, *spread)
        else:
            result[name] = _spread(bags, *spread)
    return result


def _is_by_row(values: Any, bags: Any, n_rows: int) -> bool:
    if isinstance(values, Mapping) or len(values) != n_rows:
        return False
    # With one row in every bag, only the index tells a Series by id from one by row.
    if not isinstance(values, pd.Series) or is_lazy(bags) or not values.index.is_unique:
        return True
    index = values.index
    is_named_so = index.name is not None and index.name == getattr(bags, "name", index.name)
    if index.dtype.kind in "iu" and not is_named_so:
        return True
    return not pd.Index(bags).isin(index).all()


def _by_id(name: str, values: Any, census: BagCensus) -> tuple[Lookup, Labels]:
    index = values.index if isinstance(values, pd.Series) else None
    if isinstance(values, Mapping):
        index, values = pd.Series(list(values)), pd.Series(list(values.values()))
    elif index is None or (isinstance(index, pd.RangeIndex) and index.name is None):
        return Lookup.of(census.keys), _in_either_order(name, as_labels(values), census)
    keys = as_keys(as_labels(index))
    if len(np.unique(keys)) < len(keys):
        raise InputError(
            f"{name} has {len(keys):,} entries for {census.sizes.sum():,} rows, and its index "
            "repeats. Give one entry for each row, or one for each bag id."
        )
    lookup = Lookup.of(keys)
    absent = lookup.find(census.keys) < 0
    # An index of row numbers, as drop_duplicates leaves, meets some whole-number ids by chance.
    has_strangers = isinstance(index, pd.Index) and len(keys) > (~absent).sum()
    may_be_rows = has_strangers and index.name is None and index.dtype.kind in "iu"
    if absent.all() or (absent.any() and (name != "y" or may_be_rows)):
        raise InputError(
            f"{name} has no entry for bag {census.name(int(absent.argmax()))}. "
            "Index it by the bag ids, or give one entry for each row."
        )
    return lookup, as_labels(values)


def _in_either_order(name: str, values: Labels, census: BagCensus) -> Labels:
    if len(values) != len(census):
        raise InputError(
            f"The numbers of rows differ: {name} has {len(values):,} entries, for "
            f"{census.sizes.sum():,} rows in {len(census):,} bags. Give one for each row or bag."
        )
    ranks, codes = pd.factorize(census.ids, sort=True)[0], pd.factorize(values)[0]
    if (differs := codes != codes[ranks]).any():
        raise InputError(
            f"{name} has one entry for each bag, but its order is unclear: the bags do not appear "
            f"in sorted order, so bag {census.name(int(differs.argmax()))} could have either of "
            f"two. Pass dict(zip(pd.unique(bags), {name})) if it follows the bags as they appear, "
            f"dict(zip(np.unique(bags), {name})) if it follows their sorted ids, or one entry for "
            "each row."
        )
    return values


def _spread(bags: Any, lookup: Lookup, values: Labels) -> Labels:
    places = lookup.find(as_keys(as_labels(bags)))
    if (places >= 0).all():
        return values[places]
    return pd.Categorical(values).take(places, allow_fill=True)
