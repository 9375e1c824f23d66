"""The tables of an explanation. Each is allocated once, and filled a few rows at a time."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from dfuzzy.base.explainer import Explainer, Parts
from dfuzzy.blocks import map_in_threads, take
from dfuzzy.blocks.rows import memory_slices
from dfuzzy.blocks.threads import one_blas_thread
from dfuzzy.kernels.reasons import largest_parts, name_parts, scatter
from dfuzzy.rules.layered import unused_name
from dfuzzy.rules.prose import cell_words

_TILE_CELLS = 2**17  # so that a tile's parts are still in the cache when they are ranked
_TILE_ROWS = (512, 8192)


class Layout(ABC):
    """How the parts of rows become a table, by way of arrays that have a line for each row."""

    def __init__(self, explainer: Explainer) -> None:
        self.explainer = explainer

    @abstractmethod
    def allocate(self, n_rows: int) -> list[np.ndarray]: ...

    @abstractmethod
    def fill(self, parts: Parts, arrays: list[np.ndarray]) -> None: ...

    @abstractmethod
    def frame(self, arrays: list[np.ndarray]) -> pd.DataFrame: ...


def tabulate(X: Any, layout: Layout) -> pd.DataFrame:
    """The table of rows in memory."""
    explainer, arrays = layout.explainer, layout.allocate(len(X))
    size = int(np.clip(_TILE_CELLS // X.shape[1], *_TILE_ROWS))

    def fill(rows: slice) -> None:
        codes = explainer.schema.read(take(X, rows))
        for start in range(0, len(codes), size):
            lines = [array[rows][start : start + size] for array in arrays]
            layout.fill(explainer.parts(codes[start : start + size]), lines)

    with one_blas_thread():
        list(map_in_threads(fill, memory_slices(len(X), X.shape[1])))
    table = layout.frame(arrays)
    if isinstance(X, pd.DataFrame):
        table.index = X.index
    return table


class Summary(Layout):
    def allocate(self, n_rows: int) -> list[np.ndarray]:
        return [np.empty((n_rows, 3), np.int32), np.empty((n_rows, 3))]

    def fill(self, parts: Parts, arrays: list[np.ndarray]) -> None:
        own = parts.outputs[np.arange(len(parts.chosen)), parts.chosen]
        arrays[0].T[:] = parts.predicted, parts.chosen, parts.rival
        arrays[1].T[:] = own, self.explainer.bases(parts), self.explainer.scores(parts)

    def frame(self, arrays: list[np.ndarray]) -> pd.DataFrame:
        own, base, score = arrays[1].T
        columns = {"prediction": own}
        if self.explainer.classes is not None:
            predicted, chosen, rival = map(
                pd.Index(self.explainer.classes.tolist()).take, arrays[0].T
            )
            columns = {"prediction": predicted, "label": chosen, "probability": own}
            if self.explainer.scale == "log-odds":
                columns["against"] = rival
        return pd.DataFrame(columns | {"base": base, "score": score})


class Firing(Layout):
    @property
    def names(self) -> list[str]:
        return [rule.id for rule in self.explainer.rules]

    def allocate(self, n_rows: int) -> list[np.ndarray]:
        return [np.zeros((n_rows, len(self.names)))]

    def fill(self, parts: Parts, arrays: list[np.ndarray]) -> None:
        scatter(parts.fired.rows, parts.fired.rules, parts.fired.strengths, arrays[0])

    def frame(self, arrays: list[np.ndarray]) -> pd.DataFrame:
        return pd.DataFrame(arrays[0], columns=self.names, copy=False)


class Contributions(Firing):
    @property
    def names(self) -> list[str]:
        ids, columns = super().names, self.explainer.schema.names
        taken = set(ids)
        return ids + [unused_name(columns[j], taken) for j in self.explainer.columns]

    def fill(self, parts: Parts, arrays: list[np.ndarray]) -> None:
        arrays[0][:, len(self.explainer.rules) :] = parts.by_column
        scatter(parts.fired.rows, parts.fired.rules, parts.by_rule, arrays[0])


class Reasons(Layout):
    """Texts are categories: each rule's, then each column's few states."""

    def __init__(self, explainer: Explainer, n: int) -> None:
        super().__init__(explainer)
        prose, self.n = explainer.prose, n
        texts = [f"{rule.id}: {prose.premise(rule)}" for rule in explainer.rules]
        starts, means = [], []
        for column in (explainer.schema.columns[j] for j in explainer.columns):
            mean = explainer.means.get(column.name)
            states = ["present"] * 2 if mean is None else ["below average", "above average"]
            if column.categories is not None:
                states = [cell_words(column, code) for code in range(len(column.categories) + 1)]
            starts.append(len(texts))
            means.append(mean or 0.0 if column.categories is None else np.nan)
            texts += [f"{prose.name(column.name)} is {state}" for state in ["missing", *states]]
        codes, distinct = pd.factorize(np.array(texts, object))
        self._dtype = pd.CategoricalDtype(distinct)
        self._wording = (np.array(starts, np.int64), np.array(means), np.append(codes, -1))

    def allocate(self, n_rows: int) -> list[np.ndarray]:
        return [np.empty((n_rows, self.n), dtype) for dtype in (np.int32, np.float64, np.float64)]

    def fill(self, parts: Parts, arrays: list[np.ndarray]) -> None:
        rows, rules, strengths, _ = parts.fired
        places = largest_parts(rows, parts.by_rule, parts.by_column, self.n)
        found = (places, parts.by_rule, parts.by_column, rules, strengths)
        name_parts(*found, parts.codes, self.explainer.columns, *self._wording, *arrays)

    def frame(self, arrays: list[np.ndarray]) -> pd.DataFrame:
        table = {}
        for rank in range(self.n):
            texts, strengths, effects = (array[:, rank] for array in arrays)
            table[f"reason_{rank + 1}"] = pd.Categorical.from_codes(texts, dtype=self._dtype)
            table[f"strength_{rank + 1}"], table[f"effect_{rank + 1}"] = strengths, effects
        return pd.DataFrame(table, copy=False)
