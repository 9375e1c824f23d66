"""Counts and lists as they appear in summaries and messages."""

from collections.abc import Mapping, Sequence


def abridged(texts: Sequence[str], most: int = 12) -> str:
    if len(texts) <= most:
        return ", ".join(texts)
    return f"{', '.join(texts[: most - 2])}, ..., {texts[-1]} ({len(texts):,} in all)"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def shown(text: str) -> str:
    """A user's text, without the control characters that a terminal would obey."""
    return text if text.isprintable() and text else repr(text)


def counted(counts: Mapping[str, int]) -> str:
    """Such as "7 (age 5, city 2)"."""
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    return f"{sum(counts.values()):,} ({abridged([f'{shown(k)} {n:,}' for k, n in ranked], 8)})"
