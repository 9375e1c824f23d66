"""Numbers and users' text, as a person reads them."""

import math
from collections.abc import Iterable
from typing import Any
from unicodedata import east_asian_width

WORDS = ("very low", "low", "medium", "high", "very high")
_RANK_LIMITS = (0.1, 0.35, 0.65, 0.9)
_ITEMS_LISTED = 8
_CLASS_WIDTH = 48


def word_for_rank(rank: float) -> str:
    """The word for a value that exceeds this share of the training rows."""
    return WORDS[sum(rank > limit for limit in _RANK_LIMITS)]


def format_number(value: float, resolution: float | None = None) -> str:
    """Twelve digits without trailing zeros, or just enough digits to show `resolution`."""
    if resolution:
        value = round(value, 1 - math.floor(math.log10(abs(resolution))))
    return f"{value + 0.0:.12g}"


def plain(text: object) -> str:
    """Spell out control characters, so that a name cannot steer a terminal or break a line."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def first_few(items: Iterable[Any]) -> list[str]:
    texts = [plain(item) for item in items]
    if len(texts) > _ITEMS_LISTED + 1:
        texts[_ITEMS_LISTED:] = [f"{len(texts) - _ITEMS_LISTED} others"]
    return texts


def listing(items: Iterable[Any], last_word: str) -> str:
    texts = first_few(items)
    return f"{', '.join(texts[:-1])} {last_word} {texts[-1]}" if len(texts) > 1 else "".join(texts)


def as_class(label: Any) -> str:
    """A class beside a number, where a bare number would read as arithmetic."""
    name = plain(label)
    return f"class {name}" if name.lstrip("+-")[:1].isdigit() else name


def class_name(label: Any) -> str:
    """The same where a long name would crowd."""
    return as_class(shorten(label, _CLASS_WIDTH))


def shorten(text: object, width: int) -> str:
    """At most `width` narrow letters wide. The middle goes, since names often differ at the end."""
    text = plain(text)
    n_wide = sum(east_asian_width(letter) in "WF" for letter in text)
    if len(text) + n_wide <= width:
        return text
    kept = width * len(text) // (len(text) + n_wide) - 1
    return f"{text[: kept - kept // 3]}…{text[len(text) - kept // 3 :]}"


def quoted(label: Any) -> str:
    """A class within a sentence, where a bare "no" would mislead."""
    return f"“{plain(label)}”"


def percent(share: float) -> str:
    """Never rounds to 0% or 100% what is not."""
    if share != share:
        return "–"
    if 0 < share < 0.001 or 0.999 < share < 1 - 1e-12:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    is_extreme = 0 < share < 0.1 or 0.99 < share < 1 - 1e-12
    return f"{share:.1%}" if is_extreme else f"{share:.0%}"


def exact_percent(share: float) -> str:
    """With three digits of its distance from 0% or 100%, as a threshold for rare events needs."""
    return f"{format_number(100 * share, 10 * min(share, 1 - share))}%"
