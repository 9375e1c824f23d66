"""What a column of text holds, judged from the first rows that show it."""

from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dfuzzy.errors import InputError
from dfuzzy.tables.columns.conversion import plain_column
from dfuzzy.tables.columns.spelling import (
    ANY_NUMBER,
    LABEL_GAPS,
    LEADING_ZERO,
    NUMBER_GAPS,
    NUMBER_WITH_UNIT,
    SHOWS_DECIMAL,
    NumberStyle,
    matches,
    without_gaps,
)
from dfuzzy.tables.columns.timestamps import LOOKS_LIKE_TIME, parse_times
from dfuzzy.tables.options import ReadOptions
from dfuzzy.tables.readers.source import Source, Wanted

Content = Literal["number", "category", "truth", "time"]

_FEW_CATEGORIES = 20
_SPELT_LABEL = r"^(\+\d+|\d{16,})$"
_MOST_PIECES = 64
_PLAIN_NUMBER = r"^ ?-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]?\d+)?$"


class Seen:
    """A column's distinct texts other than missing markers, and how often each occurs.

    A column that `is_plain` holds only numbers as programs write them, and needs no closer look.
    """

    def __init__(self, column: pa.Array, missing: tuple[str, ...], is_plain: bool = False) -> None:
        self._column, self._missing, self.is_plain = column, missing, is_plain
        if is_plain:
            self.texts, self.counts = column, np.broadcast_to(1, len(column))
            return
        distinct, counts = self._count()
        texts = without_gaps(distinct, missing)
        self.texts, self.counts = texts.drop_null(), counts.filter(texts.is_valid()).to_numpy()

    def _count(self) -> list[pa.Array]:
        return pc.value_counts(pc.utf8_trim_whitespace(self._column.drop_null())).flatten()

    def share(self, pattern: str) -> float:
        return self.counts[matches(self.texts, pattern)].sum() / max(self.counts.sum(), 1)

    def fits(self, date_format: str) -> bool:
        return bool(np.isnat(parse_times(self.texts[:100], date_format)).mean() < 0.5)

    @property
    def holds_codes(self) -> bool:
        """Such as those of countries or regions, among which NA is one."""
        return self.share("^[A-Z]{2}$") >= 0.9

    def labels(self) -> dict[str, int]:
        texts, counts = (part.to_pylist() for part in self._count())
        gaps = {*LABEL_GAPS, *self._missing}
        return {text: n for text, n in zip(texts, counts, strict=True) if text not in gaps}


def look_at(source: Source, names: Sequence[str], missing: tuple[str, ...]) -> dict[str, Seen]:
    """Read on, within reason, until each column has shown a value."""
    seen = dict.fromkeys(names, Seen(pa.array([], pa.string()), missing))
    for piece in islice(source.pieces(), _MOST_PIECES) if names else ():
        if not len(cells := piece(Wanted(tuple(names)))):
            continue
        columns = [plain_column(cells, name) for name in names]
        is_plain = matches(pa.concat_arrays(columns), _PLAIN_NUMBER).reshape(len(names), -1)
        for name, column, plain in zip(names, columns, map(np.all, is_plain), strict=True):
            seen[name] = Seen(column, missing, bool(plain) and not missing)
        if not (names := [name for name in names if not len(seen[name].texts)]):
            break
    return seen


def feature_content(seen: Seen, name: str, label: str) -> Content:
    """A column that is mostly numbers is one of numbers: its other cells will be refused."""
    if seen.is_plain or not len(seen.texts):
        return "number"
    n_numbers = np.count_nonzero(matches(seen.texts, ANY_NUMBER))
    # Many different numbers beside one word, such as "-", are numbers with their own marker.
    if seen.share(ANY_NUMBER) > 0.5 or (n_numbers >= 8 and len(seen.texts) - n_numbers <= 2):
        is_code = seen.share(LEADING_ZERO) > 0 and seen.share(r"^[+-]?\d*[.,]\d+$") == 0
        return "category" if is_code else "number"
    if seen.share("^(?i:true|false)$") == 1:
        return "truth"
    if seen.share(LOOKS_LIKE_TIME) > 0.5:
        return "time"
    _check_no_units(seen, name, label)
    return "category"


def target_content(seen: Seen, name: str, label: str) -> Content:
    """Labels stay text if reading them as numbers would change or lose one."""
    if not seen.is_plain and len(seen.texts) <= _FEW_CATEGORIES:
        labels = seen.labels()
        numbers = set(seen.texts.filter(matches(seen.texts, ANY_NUMBER)).to_pylist())
        gaps = NUMBER_GAPS - {"none"}
        words = [
            n for text, n in labels.items() if text not in numbers and text.lower() not in gaps
        ]
        if (words and min(words) > 1) or (labels and not numbers) or seen.share(_SPELT_LABEL) > 0:
            return "category"
    return "number" if feature_content(seen, name, label) == "number" else "category"


def _check_no_units(seen: Seen, name: str, label: str) -> None:
    """Amounts such as "$5" or "12 kg" must not pass for categories."""
    is_varied = len(seen.texts) > min(_FEW_CATEGORIES, max(seen.counts.sum() / 2, 5))
    if not is_varied or seen.share(NUMBER_WITH_UNIT) < 0.9:
        return
    amounts = seen.texts.filter(matches(seen.texts, NUMBER_WITH_UNIT))
    is_dotted = matches(amounts, r"^\d+(\.\d+){2,}$|^[\d ]+$").mean() > 0.5  # versions, phones
    units = pc.utf8_trim(pc.extract_regex(amounts, NUMBER_WITH_UNIT).field("unit"), " )-")
    if not is_dotted and pc.value_counts(units).field(1).to_numpy().max() > 0.9 * len(amounts):
        example = amounts[int((~matches(amounts, ANY_NUMBER)).argmax())].as_py()
        raise InputError(
            f"{label}, column {name!r}: its cells, such as {example!r}, look like numbers with a "
            "unit or sign. Remove that, or read the column with --categorical."
        )


def find_number_style(
    seen: Mapping[str, Seen], numbers: Collection[str], options: ReadOptions, source: Source
) -> NumberStyle:
    """The decimal mark that most cells show. 1,234 alone could be either."""
    if options.decimal:
        return NumberStyle(options.decimal, True)
    columns = {name: seen[name].texts for name in seen if name in numbers}
    texts = pa.concat_arrays([*columns.values(), pa.array([], pa.string())])
    shown = {mark: np.count_nonzero(matches(texts, SHOWS_DECIMAL[mark])) for mark in ".,"}
    if not any(shown.values()) and matches(texts, "[.,]").any():
        for name, column in columns.items():
            _check_not_grouped(column, name, source)
    mark = "," if shown[","] > shown["."] else "."
    # One cell among many may be a slip, and must not turn the others' decimals into thousands.
    is_sure = shown[mark] > (len(texts) > _FEW_CATEGORIES)
    return NumberStyle(mark, bool(is_sure))


def _check_not_grouped(texts: pa.Array, name: str, source: Source) -> None:
    """Points group thousands in the countries whose files have semicolons, or tabs."""
    is_mixed = source.separator == "\t" and matches(texts, r"^[+-]?\d{1,3}$").any()
    marks = "[.,]" if source.separator == ";" or is_mixed else ","
    if (unclear := matches(texts, rf"^[+-]?\d{{1,3}}{marks}\d{{3}}$")).any():
        raise InputError(
            f"{source.label}, column {name!r}: the mark in {texts[unclear.argmax()].as_py()!r} "
            "could be for decimals or for thousands. Give --decimal '.' or --decimal ','."
        )
