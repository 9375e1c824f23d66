"""Values as plain text. Nothing here, or after it, is read as terminal markup."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any
from unicodedata import category

_STEERING = {"Cc", "Cf", "Cs", "Zl", "Zp"}


def printable(text: str, keep: str = "\n") -> str:
    """Spell out the characters that could steer a terminal or reorder a line."""
    if text.isprintable():
        return text
    return "".join(ascii(c)[1:-1] if category(c) in _STEERING and c != keep else c for c in text)


def table_text(rows: Sequence[Sequence[Any]]) -> str:
    """Align columns: numbers to the right, and text to the left."""
    from rich.cells import cell_len

    columns = []
    for values in zip(*rows, strict=True):
        cells = [_cell(value) for value in values]
        width, numeric = max(map(cell_len, cells)), any(isinstance(v, Real) for v in values[1:])
        pads = [" " * (width - cell_len(cell)) for cell in cells]
        columns.append([p + c if numeric else c + p for p, c in zip(pads, cells, strict=True)])
    return "\n".join("  ".join(cells).rstrip() for cells in zip(*columns, strict=True))


def _cell(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        number = float(value) + 0.0
        return f"{number:.4f}" if number == 0 or 1e-3 <= abs(number) < 1e6 else f"{number:.3e}"
    return printable(str(value), keep="")


def duration(seconds: float) -> str:
    """
    >>> duration(5.2), duration(200), duration(8000)
    ('5 s', '3 min', '2.2 h')
    """
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def json_ready(value: Any) -> Any:
    """Plain Python values, with null for the numbers that JSON cannot hold."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {str(key): json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
