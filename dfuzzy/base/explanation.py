"""What `explain` returns."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dfuzzy.base.explainer import Explainer, Parts
from dfuzzy.base.row_explanation import RowExplanation, explain_row, meaning_of
from dfuzzy.blocks import as_chunked, is_lazy, map_rows, take
from dfuzzy.errors import InputError
from dfuzzy.kernels.reasons import largest_parts, name_parts
from dfuzzy.rules.layered import unused_name
from dfuzzy.rules.prose import cell_words
from dfuzzy.tables.table import Table, as_matrix

MOST_REASONS = 100
_ROWS_PRINTED = 3


class Explanation:
    """Why each row got its prediction: score = base + the sum of its contributions.

    The tables have a line for each row. Each is computed when it is asked for, slab by slab, so
    the top reasons of many rows take little memory. For rows on Dask they are Dask DataFrames.

    Attributes
    ----------
    summary : DataFrame
        `prediction`, `base` and `score`; for classes also the explained class (`label`), its
        `probability`, and with log-odds the class that it is compared with (`against`).
    contributions : DataFrame
        A column for each rule, by id, then one for each column that has a weight of its own.
    firing : DataFrame
        Each rule's strength, from 0 to 1.
    meaning : str
        What the numbers are.
    """

    def __init__(self, explainer: Explainer, X: Any) -> None:
        self._explainer, self._X = explainer, X if is_lazy(X) else _snapshot(as_matrix(X))
        explainer.schema.read(as_chunked(X).like if is_lazy(X) else take(self._X, slice(0, 1)))

    @property
    def meaning(self) -> str:
        return meaning_of(self._explainer)

    @cached_property
    def summary(self) -> Any:
        return self._table(_summary)

    @cached_property
    def contributions(self) -> Any:
        return self._table(_contributions)

    @cached_property
    def firing(self) -> Any:
        return self._table(_firing)

    def reasons(self, n: int = 3) -> Any:
        """Each row's `n` largest contributions: `reason_1`, `strength_1`, `effect_1` and so on.

        A negative effect speaks against. A column has no strength. Unused places are empty.
        """
        return self._table(_reasons, check_n_reasons(n), _Wording(self._explainer))

    def row(self, position: int) -> RowExplanation:
        """One row, by its position, in words."""
        if is_lazy(self._X):
            raise InputError("These rows are on Dask. To word one, explain a few rows in memory.")
        if not -len(self._X) <= position < len(self._X):
            raise InputError(f"There is no row {position} among the {len(self._X):,} explained.")
        codes = self._explainer.schema.read(take(self._X, np.array([position % len(self._X)])))
        return explain_row(self._explainer, codes[0])

    def _table(self, function: Callable[..., pd.DataFrame], *args: Any) -> Any:
        table = map_rows(_tabulate, self._X, function, self._explainer, args)
        is_indexed = is_lazy(self._X) or isinstance(self._X, pd.DataFrame)
        return table if is_indexed else table.reset_index(drop=True)

    def __repr__(self) -> str:
        if is_lazy(self._X):
            return f"<Explanation of rows on Dask. {self.meaning}>"
        n_rows = len(self._X)
        shown = [f"Row {i}: {self.row(i)}" for i in range(min(n_rows, _ROWS_PRINTED))]
        more = [f"... and {n_rows - len(shown):,} more rows."] * (n_rows > len(shown))
        return "\n\n".join([*shown, *more, self.meaning])


def check_n_reasons(n: Any) -> int:
    if not isinstance(n, int | np.integer) or not 1 <= n <= MOST_REASONS:
        raise InputError(f"The number of reasons must be from 1 to {MOST_REASONS}, not {n!r}.")
    return int(n)


def _snapshot(X: Any) -> Any:
    """The caller may go on to change the rows. A `Table` never changes."""
    return X if isinstance(X, Table) else X.copy()


def _tabulate(
    X: Any, function: Callable[..., pd.DataFrame], explainer: Explainer, args: tuple[Any, ...]
) -> pd.DataFrame:
    table = function(explainer.parts(explainer.schema.read(X)), explainer, *args)
    if isinstance(X, pd.DataFrame):
        table.index = X.index
    return table


def _summary(parts: Parts, explainer: Explainer) -> pd.DataFrame:
    classes, columns = explainer.classes, {"prediction": parts.outputs[:, 0]}
    if classes is not None:
        columns = {
            "prediction": pd.Index(classes.tolist()).take(parts.predicted),
            "label": pd.Index(classes.tolist()).take(parts.chosen),
            "probability": parts.outputs[np.arange(len(parts.chosen)), parts.chosen],
        }
        if explainer.scale == "log-odds":
            columns["against"] = pd.Index(classes.tolist()).take(parts.rival)
    return pd.DataFrame(
        columns | {"base": explainer.bases(parts), "score": explainer.scores(parts)}
    )


def _contributions(parts: Parts, explainer: Explainer) -> pd.DataFrame:
    names = [rule.id for rule in explainer.rules]
    taken = set(names)
    names += [unused_name(explainer.schema.names[j], taken) for j in explainer.columns]
    table = np.zeros((len(parts.chosen), len(names)))
    table[parts.fired.rows, parts.fired.rules] = parts.by_rule
    table[:, len(explainer.rules) :] = parts.by_column
    return pd.DataFrame(table, columns=names, copy=False)


def _firing(parts: Parts, explainer: Explainer) -> pd.DataFrame:
    table = np.zeros((len(parts.chosen), len(explainer.rules)))
    table[parts.fired.rows, parts.fired.rules] = parts.fired.strengths
    return pd.DataFrame(table, columns=[rule.id for rule in explainer.rules], copy=False)


class _Wording:
    """Every text that a reason can have: each rule's, then each column's few states."""

    def __init__(self, explainer: Explainer) -> None:
        prose = explainer.prose
        texts = [f"{rule.id}: {prose.premise(rule)}" for rule in explainer.rules]
        means = {i.column: i.mean for i in explainer.rule_set.inputs if i.kind == "number"}
        columns = [explainer.schema.columns[j] for j in explainer.columns]
        starts = []
        for column in columns:
            states = ["below average", "above average"] if column.name in means else ["present"] * 2
            if column.categories is not None:
                states = [cell_words(column, code) for code in range(len(column.categories) + 1)]
            starts.append(len(texts))
            texts += [f"{prose.name(column.name)} is {state}" for state in ["missing", *states]]
        self.starts = np.array(starts, np.int64)
        self.means = np.array(
            [means.get(c.name, 0.0) if c.categories is None else np.nan for c in columns]
        )
        codes, distinct = pd.factorize(np.array(texts, object))
        self.codes, self.dtype = (
            np.append(codes, -1).astype(np.int32),
            pd.CategoricalDtype(distinct),
        )


def _reasons(parts: Parts, explainer: Explainer, n: int, wording: _Wording) -> pd.DataFrame:
    rows, rules, strengths, _ = parts.fired
    places = largest_parts(rows, parts.by_rule, parts.by_column, n)
    cells = (parts.codes, explainer.columns, wording.starts, wording.means)
    found = (places, parts.by_rule, parts.by_column, rules, strengths)
    texts, fits, sizes = name_parts(*found, *cells, wording.codes)
    table = {}
    for rank in range(n):
        table[f"reason_{rank + 1}"] = pd.Categorical.from_codes(
            texts[rank], dtype=wording.dtype, validate=False
        )
        table[f"strength_{rank + 1}"], table[f"effect_{rank + 1}"] = fits[rank], sizes[rank]
    return pd.DataFrame(table, copy=False)
