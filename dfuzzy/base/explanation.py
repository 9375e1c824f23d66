"""What `explain` returns."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dfuzzy.base.explainer import Explainer
from dfuzzy.base.explanation_tables import Contributions, Firing, Layout, Reasons, Summary, tabulate
from dfuzzy.base.parameters import Whole
from dfuzzy.base.row_explanation import RowExplanation, explain_row, meaning_of
from dfuzzy.blocks import as_chunked, is_lazy, map_rows, take
from dfuzzy.errors import InputError
from dfuzzy.tables.table import as_matrix

MOST_REASONS = 100
_ROWS_PRINTED = 3
_MOST_BYTES_COPIED = 2**25


class Explanation:
    """Why each row got its prediction: score = base + the sum of its contributions.

    The tables have a line for each row. Each is computed when it is asked for, slab by slab, so
    the top reasons of many rows take little memory. For rows on Dask they are Dask DataFrames.
    An array of more than 32 MB is read in place, so leave it unchanged until then.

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
        return self._table(Summary(self._explainer))

    @cached_property
    def contributions(self) -> Any:
        return self._table(Contributions(self._explainer))

    @cached_property
    def firing(self) -> Any:
        return self._table(Firing(self._explainer))

    def reasons(self, n: int = 3) -> Any:
        """Each row's `n` largest contributions: `reason_1`, `strength_1`, `effect_1` and so on.

        A negative effect speaks against. A column has no strength. Unused places are empty.
        """
        return self._table(Reasons(self._explainer, check_n_reasons(n)))

    def row(self, position: int) -> RowExplanation:
        """One row, by its position, in words."""
        if is_lazy(self._X):
            raise InputError("These rows are on Dask. To word one, explain a few rows in memory.")
        if not Whole(-len(self._X), len(self._X) - 1).admits(position):
            raise InputError(
                f"There is no row {position!r} among the {len(self._X):,} explained. "
                "Give a row's position, from 0."
            )
        codes = self._explainer.schema.read(take(self._X, np.array([position % len(self._X)])))
        return explain_row(self._explainer, codes[0])

    def _table(self, layout: Layout) -> Any:
        return (
            map_rows(tabulate, self._X, layout) if is_lazy(self._X) else tabulate(self._X, layout)
        )

    def __repr__(self) -> str:
        if is_lazy(self._X):
            return f"<Explanation of rows on Dask. {self.meaning}>"
        n_rows = len(self._X)
        shown = [f"Row {i}: {self.row(i)}" for i in range(min(n_rows, _ROWS_PRINTED))]
        more = [f"... and {n_rows - len(shown):,} more rows."] * (n_rows > len(shown))
        return "\n\n".join([*shown, *more, self.meaning])


def check_n_reasons(n: Any) -> int:
    return Whole(1, MOST_REASONS).check("The number of reasons", n)


def _snapshot(X: Any) -> Any:
    """The caller may go on to change the rows. A large array may be a file mapped into memory."""
    if isinstance(X, np.ndarray):
        return X.copy() if X.nbytes <= _MOST_BYTES_COPIED else X
    return X.copy() if isinstance(X, pd.DataFrame) else X
