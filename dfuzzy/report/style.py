"""What the plots share: colours, users' text as labels, and a list of bars."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from dfuzzy.rules.words import plain, shorten

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
FOR, AGAINST, GREY = PALETTE[0], PALETTE[1], "#c9ced4"
WIDTH = 5.2


def axes(ax: Axes | None, height: float = 3.4) -> Axes:
    """The given axes, or those of a new pyplot figure, as in scikit-learn."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(WIDTH + 1, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def label(text: object, width: int = 50, lines: int = 1) -> str:
    """Text that matplotlib draws as it stands, on at most `lines` lines."""
    wrapped = textwrap.wrap(plain(text), width) if lines > 1 else [plain(text)]
    kept = [*wrapped[: lines - 1], " ".join(wrapped[lines - 1 :])]
    return "\n".join(shorten(line, width) for line in kept if line).replace("$", r"\$")


def legend(ax: Axes, handles: Sequence[Any], texts: Sequence[str], columns: int = 2) -> None:
    """Above the axes, where it hides nothing. The space keeps a name such as _a in it."""
    ax.legend(
        handles,
        [" " + label(text, 50 // columns) for text in texts],
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
        fontsize=9,
        handlelength=1.4,
        handletextpad=0.3,
        columnspacing=1,
        borderaxespad=0.1,
    )


def list_height(n_lines: int) -> float:
    return 0.9 + 0.55 * n_lines


def bar_list(ax: Axes, texts: Sequence[str], values: Sequence[float], notes: Sequence[str]) -> None:
    """Bars from the top down, each under its text, which thus has the full width."""
    places, colours = np.arange(len(texts)), [FOR if value >= 0 else AGAINST for value in values]
    ax.barh(places, values, height=0.26, color=colours)
    for place, text, value, note in zip(places, texts, values, notes, strict=True):
        at = ax.get_yaxis_transform()
        ax.text(0, place - 0.17, label(text, 68, 2), transform=at, va="bottom", fontsize=9)
        beside = {"textcoords": "offset points", "va": "center", "color": "0.3", "fontsize": 9}
        ax.annotate(label(note, 26), (max(value, 0), place), (4, 0), **beside)  # type: ignore[arg-type]
    low, high = min([0, *values]), max([0, *values])
    ax.set(xlim=(low, high + 0.55 * (high - low or 1)), ylim=(len(texts) - 0.6, -0.9), yticks=[])
    ax.spines["left"].set_visible(False)


def say_nothing_to_draw(ax: Axes, text: str) -> Axes:
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center")
    ax.set_axis_off()
    return ax
