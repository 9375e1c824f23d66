"""Numbers and users' text, as a person reads them."""

import math

WORDS = ("very low", "low", "medium", "high", "very high")
_RANK_LIMITS = (0.1, 0.35, 0.65, 0.9)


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
