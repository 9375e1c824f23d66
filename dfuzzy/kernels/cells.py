"""Loops over a table's cells: ranges, hashes, sampling and encoding."""

import numpy as np

from dfuzzy.kernels.compiling import kernel, subroutine
from dfuzzy.kernels.elementary import float_bits

NUMBER = -1
IS_MISSING = -2


@subroutine
def _mix(state: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64: a bijection in which every bit affects every other."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@kernel()
def column_ranges(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's minimum, maximum and number of NaNs."""
    n_rows, n_columns = values.shape
    # Reading many rows as one long row keeps the loop vectorised when columns are few.
    width = n_columns * max(1, 128 // n_columns)
    cells = values.reshape(n_rows * n_columns)
    lows, highs, gaps = np.full(width, np.inf), np.full(width, -np.inf), np.zeros(width)
    for start in range(0, len(cells), width):
        run = cells[start : start + width]
        for j in range(len(run)):
            value = np.float64(run[j])
            lows[j] = value if value < lows[j] else lows[j]
            highs[j] = value if value > highs[j] else highs[j]
            gaps[j] += 1.0 if value != value else 0.0
    for j in range(n_columns, width):
        column = j % n_columns
        lows[column] = min(lows[column], lows[j])
        highs[column] = max(highs[column], highs[j])
        gaps[column] += gaps[j]
    return lows[:n_columns], highs[:n_columns], gaps[:n_columns]


@kernel()
def count_infinite(values: np.ndarray) -> int:
    cells = values.reshape(values.size)
    count = 0
    for i in range(len(cells)):
        count += abs(cells[i]) == np.inf
    return count


@kernel()
def hash_rows(values: np.ndarray, salts: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row: mix(start + Σ mix(cell + its column's salt))."""
    hashes = np.empty(len(values), np.uint64)
    for i in range(len(values)):
        total = starts[i]
        for j in range(values.shape[1]):
            value = np.float64(values[i, j])
            bits = float_bits(value) if value != 0 else 0  # the two zeros are one value
            total += _mix(np.uint64(bits if value == value else 1) + salts[j])
        hashes[i] = _mix(total)
    return hashes


@kernel()
def uniform_draws(keys: np.ndarray, seed: int) -> np.ndarray:
    """A number in [0, 1) for each int64 key, which depends on nothing but the key and the seed."""
    draws = np.empty(len(keys))
    salt = _mix(np.uint64(seed) + np.uint64(1))
    for i in range(len(keys)):
        bits = _mix(np.uint64(keys[i]) * np.uint64(0x9E3779B97F4A7C15) + salt)
        draws[i] = np.int64(bits >> np.uint64(11)) * 2.0**-53
    return draws


@kernel(writes=("values",))
def recode(values: np.ndarray, columns: np.ndarray, starts: np.ndarray, lookup: np.ndarray) -> None:
    """Replace each code c in columns[j] by lookup[starts[j] + c]. NaN stays."""
    for i in range(len(values)):
        for j in range(len(columns)):
            code = values[i, columns[j]]
            if code == code:
                values[i, columns[j]] = lookup[starts[j] + int(code)]


@kernel()
def encode(
    codes: np.ndarray, sources: np.ndarray, levels: np.ndarray, settings: np.ndarray
) -> np.ndarray:
    """Dense float64 inputs, (raw - shift) × factor.

    Input e reads column sources[e]. Its raw value is the cell, filled and clipped, if levels[e]
    is NUMBER, and otherwise 1 or 0 for being missing or for being that category.
    The rows of `settings` are fill, low, high, shift and factor.
    """
    fill, low, high, shift, factor = settings[0], settings[1], settings[2], settings[3], settings[4]
    inputs = np.empty((len(codes), len(sources)))
    for i in range(len(codes)):
        row, out = codes[i], inputs[i]
        for e in range(len(sources)):
            out[e] = row[np.uint64(sources[e])]
        for e in range(len(sources)):
            cell = out[e]
            number = cell if cell == cell else fill[e]
            number = low[e] if number < low[e] else number
            number = high[e] if number > high[e] else number
            flag = cell != cell if levels[e] == IS_MISSING else cell == levels[e]
            raw = number if levels[e] == NUMBER else (1.0 if flag else 0.0)
            out[e] = (raw - shift[e]) * factor[e]
    return inputs
