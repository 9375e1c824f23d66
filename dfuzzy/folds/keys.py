"""The numbers that decide a row's fold. None depends on the chunks or on the features."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dfuzzy.blocks import Block
from dfuzzy.errors import InputError
from dfuzzy.kernels import cells
from dfuzzy.tables.labels import Labels
from dfuzzy.tables.table import as_text, hash_texts


@dataclass(frozen=True)
class Position:
    """A number in [0, 1) for each row: in the rows' order, or random if there is a seed."""

    n_rows: int
    seed: int | None = None

    def __call__(self, block: Block) -> np.ndarray:
        if self.seed is None:
            return block.row_numbers / self.n_rows
        return cells.uniform_draws(block.row_numbers, self.seed)


def row_numbers(block: Block) -> np.ndarray:
    return block.row_numbers


def id_hashes(ids: Labels) -> np.ndarray:
    """A uint64 for each id. Large whole numbers stay distinct, and so do "007" and "7"."""
    if isinstance(ids, np.ndarray) and ids.dtype.kind in "iub":
        return pd.util.hash_array(ids.astype(np.int64))
    if isinstance(ids, np.ndarray) and ids.dtype.kind == "f":
        # A gap in one block turns its whole numbers into floats.
        numbers = np.nan_to_num(ids.astype(np.float64), nan=0.1)
        is_whole = (numbers == np.floor(numbers)) & (np.abs(numbers) < 2**63)
        whole = np.where(is_whole, numbers, 0).astype(np.int64)
        return pd.util.hash_array(np.where(is_whole, whole, numbers.view(np.int64)))
    codes, distinct = pd.factorize(ids)
    return hash_texts([*map(as_text, distinct.tolist()), ""])[codes]


def strata_of(block: Block, stratify: bool) -> np.ndarray:
    return id_hashes(block.y) if stratify else np.zeros(len(block), np.uint64)


def times_of(block: Block) -> np.ndarray:
    """Numeric times as they are, and timestamps as seconds."""
    times = block.fields["times"]
    refuse_gaps(block, "times", "time")
    if not are_timestamps(times):
        return np.asarray(times, dtype=np.float64)
    if times.dtype.kind == "M":
        return (times - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    codes, distinct = pd.factorize(times)
    try:
        moments = pd.to_datetime(np.asarray(distinct), utc=True, format="ISO8601")
    except (TypeError, ValueError):
        raise InputError(
            f"Times must be numbers, timestamps or text like 2024-12-31, not {distinct[0]!r}."
        ) from None
    return ((moments - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(seconds=1)).to_numpy()[codes]


def are_timestamps(times: Labels) -> bool:
    values = times.categories if isinstance(times, pd.Categorical) else times
    return values.dtype.kind not in "fiu"


def refuse_gaps(block: Block, field: str, noun: str) -> None:
    missing = pd.isna(block.fields[field])
    if missing.any():
        row = block.row_numbers[missing.argmax()] + 1
        raise InputError(
            f"Row {row:,}, counting from 1, has no {noun}, so it belongs to no fold. "
            "Fill it in or remove the row."
        )
