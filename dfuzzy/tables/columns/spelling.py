"""How names, numbers and missing cells are written in text."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Among categories a word such as "None" or "Na" is a value; among numbers it cannot be one.
CATEGORY_GAPS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "<null>", "\\N"}
)
NUMBER_GAPS = frozenset({*(gap.lower() for gap in CATEGORY_GAPS), "none", "nat", "-nan"})
LABEL_GAPS = frozenset({"", "?"})

_GROUP_MARK = r"[ \x{00a0}\x{202f}'’]"
_DECIMAL = re.compile(r"(-?\d+)[.,](\d+)")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_EXPONENT = r"([eE][+-]?\d+)?"
_DIGITS = r"\d[\d.,' \x{00a0}\x{202f}’]*"

ANY_NUMBER = (
    rf"^[+\-−]?(\d+[.,]?\d*|[.,]\d+|\d{{1,3}}(([.,]|{_GROUP_MARK})\d{{3}})+([.,]\d*)?){_EXPONENT}$"
    r"|^[+-]?(?i:inf|infinity)$"
)
NUMBER_WITH_UNIT = rf"^[(+\-−]?[$€£¥]? ?-?{_DIGITS}(?P<unit>[^\d]{{0,12}})$"
LEADING_ZERO = r"^0\d+$"


def _only_decimal(mark: str, other: str) -> str:
    """Matches numbers in which the mark cannot be a thousands separator."""
    m, o = f"[{mark}]", f"[{other}]"
    return (
        rf"^[+\-−]?(\d*{m}(\d{{1,2}}|\d{{4,}})|(0|\d{{4,}})?{m}\d{{3}}|\d+{m}\d*[eE][+-]?\d+"
        rf"|\d{{1,3}}(({o}|{_GROUP_MARK})\d{{3}})+{m}\d*|\d{{1,3}}({o}\d{{3}}){{2,}})$"
    )


SHOWS_DECIMAL = {".": _only_decimal(".", ","), ",": _only_decimal(",", ".")}


def tidy(text: str) -> str:
    """The text without outer spaces, and in one form of accents and spaces."""
    text = text.strip()
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")


def fold(name: str) -> str:
    """What two spellings of one column name have in common. R writes a space as a point."""
    return re.sub(r"[\s_.-]+", " ", unicodedata.normalize("NFKC", name).strip()).casefold()


def fold_category(text: str) -> str:
    """The same for FRONT and front, yes. and yes, or 12,0 and 12. Short codes differ by case."""
    word = unicodedata.normalize("NFKC", text).strip().removesuffix(".").replace("’", "'")
    if number := _DECIMAL.fullmatch(word):
        return number[1] if number[2] in ("0", "00") else f"{number[1]}.{number[2]}"
    return word.casefold() if len(word) > 2 or word.lower() == "no" else word


def unescape(text: str) -> str:
    """Undo the backslashes that Weka writes inside quotes."""
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text)


def as_strings(texts: Iterable[str | None]) -> pa.Array:
    return pa.array(list(texts), pa.string())


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return flags(pc.match_substring_regex(texts, pattern))


def flags(mask: pa.Array) -> np.ndarray:
    return mask.fill_null(False).to_numpy(zero_copy_only=False)


def without_gaps(texts: pa.Array, extra: tuple[str, ...]) -> pa.Array:
    """Trim the cells of a column of numbers or dates, and make the missing ones null."""
    texts = pc.utf8_trim_whitespace(texts)
    gaps = as_strings([*NUMBER_GAPS, *(marker.lower() for marker in extra)])
    return pc.if_else(pc.is_in(pc.utf8_lower(texts), gaps), None, texts)


@dataclass(frozen=True)
class NumberStyle:
    """`is_sure` says that the file showed its decimal mark, so the other one groups thousands."""

    decimal: str = "."
    is_sure: bool = False

    def parse(self, texts: pa.Array, missing: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
        """Return float64 numbers with NaN for a gap, and the rows that hold anything else."""
        texts = without_gaps(texts, missing)
        if self.decimal == ".":
            try:
                return as_floats(texts), np.empty(0, np.intp)
            except pa.ArrowInvalid:
                pass
        mark, other = f"[{self.decimal}]", "[,]" if self.decimal == "." else "[.]"
        group = f"({other}|{_GROUP_MARK})" if self.is_sure else _GROUP_MARK
        whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)"
        is_number = matches(texts, rf"^[+\-−]?({whole}({mark}\d*)?|{mark}\d+){_EXPONENT}$")
        bad = np.flatnonzero(~is_number & flags(texts.is_valid()))
        plain = pc.replace_substring_regex(pc.if_else(is_number, texts, None), group, "")
        plain = pc.replace_substring(pc.replace_substring(plain, ",", "."), "−", "-")
        return as_floats(plain), bad


def as_floats(column: pa.Array) -> np.ndarray:
    return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
