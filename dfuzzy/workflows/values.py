"""Values as people type them: lists of names, parameters, and ranges to search."""

import csv
import json
from decimal import Decimal, InvalidOperation
from io import StringIO
from typing import Any

from dfuzzy.errors import InputError

MAX_RANGE = 1_000_000
_WORDS = {"true": True, "false": False, "none": None}


def split_names(text: str) -> list[str]:
    """Split at commas. A name that holds a comma goes in double quotes.

    >>> split_names('id, "size, in cm"')
    ['id', 'size, in cm']
    """
    rows = csv.reader(StringIO(text, newline=""), skipinitialspace=True)
    return [name for row in rows for name in row if name]


def parse_value(text: Any) -> Any:
    """A number, true, false, none, a JSON list or table, or else the value as it is.

    >>> [parse_value(text) for text in ("3", "1e-2", "False", "auto", '{"yes": 5}')]
    [3, 0.01, False, 'auto', {'yes': 5}]
    """
    if not isinstance(text, str):
        return text
    text = text.strip()
    for convert in (int, float, json.loads):
        try:
            return convert(text)
        except ValueError:
            continue
    return _WORDS.get(text.lower(), text)


def parse_choices(text: Any) -> list[Any]:
    """The values to try: `a,b,c`, a JSON list, `START:STOP:STEP` or `log:START:STOP:COUNT`.

    >>> parse_choices("8,auto"), parse_choices("0.1:0.3:0.1"), parse_choices("log:0.1:10:3")
    ([8, 'auto'], [0.1, 0.2, 0.3], [0.1, 1.0, 10.0])
    """
    if isinstance(listed := parse_value(text), list):
        # TOML has no null.
        return [None if item in ("none", "None") else item for item in listed]
    if not isinstance(text, str):
        return [text]
    if ":" not in text:
        return [parse_value(item) for item in split_names(text)]
    try:
        numbers = [Decimal(part) for part in text.removeprefix("log:").split(":")]
        return (_log_range if text.startswith("log:") else _range)(*numbers)
    except (InvalidOperation, TypeError, ValueError, OverflowError):
        raise InputError(
            f"{text!r} is not a range. Write START:STOP:STEP or log:START:STOP:COUNT, rising, "
            f"with at most {MAX_RANGE:,} values."
        ) from None


def _range(start: Decimal, stop: Decimal, step: Decimal) -> list[Any]:
    if not (step > 0 and 0 <= stop - start < MAX_RANGE * step):
        raise ValueError
    kind = int if all("." not in f"{number:f}" for number in (start, step)) else float
    return [kind(start + i * step) for i in range(int((stop - start) / step) + 1)]


def _log_range(start: Decimal, stop: Decimal, n_values: Decimal) -> list[float]:
    if not (0 < start < stop and 2 <= n_values <= MAX_RANGE and n_values % 1 == 0):
        raise ValueError
    ratio, last = float(stop / start), int(n_values) - 1
    return [float(f"{float(start) * ratio ** (i / last):.6g}") for i in range(last + 1)]
