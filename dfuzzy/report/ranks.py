"""The critical-difference diagram."""

import os
from itertools import combinations
from pathlib import PurePath

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dfuzzy.errors import InputError
from dfuzzy.report.style import label
from dfuzzy.selection.comparison import Comparison
from dfuzzy.tables.atomic import PathLike, replacing

_FORMATS = ("svg", "png", "pdf")
_ACCENT = "#0b62a4"
_BAR_GAP = 0.35


def rank_diagram(comparison: Comparison) -> Figure:
    """Estimators on an axis of mean ranks, with the critical difference around the control.

    If all pairs were tested, bars join the estimators that Wilcoxon-Holm cannot tell apart.
    """
    ranks, groups = comparison.mean_ranks, alike_groups(comparison)
    n_left, top = (len(ranks) + 1) // 2, 0.9 + _BAR_GAP * len(groups)
    figure = Figure(figsize=(8, 1.3 + 0.3 * (top + n_left)), layout="constrained")
    axes = figure.add_subplot()
    margin = 0.04 * (len(ranks) - 1)
    for place, (name, rank) in enumerate(ranks.items()):
        is_left = place < n_left
        depth = top + (place if is_left else len(ranks) - 1 - place)
        edge = 1 - margin if is_left else len(ranks) + margin
        colour = _ACCENT if name == comparison.control else "black"
        axes.plot([rank, rank, edge], [0, depth, depth], color=colour, lw=0.9, clip_on=False)
        side = "right" if is_left else "left"
        axes.text(edge, depth, f" {label(name)} ({rank:.2f}) ", ha=side, va="center", color=colour)
    for row, group in enumerate(groups):
        ends = ranks[[group[0], group[-1]]]
        axes.plot(ends, [0.5 + _BAR_GAP * row] * 2, color="black", lw=3.5, clip_on=False)
    _draw_axis(axes, comparison, top + n_left - 0.5)
    return figure


def _draw_axis(axes: Axes, comparison: Comparison, depth: float) -> None:
    k, reach = len(comparison.mean_ranks), comparison.critical_difference
    centre = comparison.mean_ranks[comparison.control]
    axes.axvspan(centre - reach, centre + reach, color=_ACCENT, alpha=0.12, lw=0)
    axes.set(xlim=(1, k), ylim=(depth, 0), yticks=[], xticks=range(1, k + 1, 1 + k // 20))
    axes.xaxis.tick_top()
    axes.spines[["left", "right", "bottom"]].set_visible(False)
    title = f"Mean rank by {label(comparison.table.metric)} on {len(comparison.ranks)} data sets"
    axes.set_title(title, fontsize=11)
    test = f"Bonferroni-Dunn, α = {comparison.alpha:g}"
    key = f"Shaded: within CD = {reach:.2f} of the control ({test})"
    bars = "\nBars: no significant difference (Wilcoxon-Holm)" if alike_groups(comparison) else ""
    axes.set_xlabel(key + bars, fontsize=8, color="0.3")


def alike_groups(comparison: Comparison) -> list[list[str]]:
    """The longest runs of neighbours in rank of which every pair was tested and found alike."""
    names = comparison.mean_ranks.index.tolist()
    if len(comparison.pairs) < len(names) * (len(names) - 1) // 2:
        return []
    differing = {
        frozenset((pair.first, pair.second))
        for pair in comparison.pairs
        if pair.holm_p_value < comparison.alpha
    }
    groups, end = [], 0
    for start in range(len(names)):
        earlier_end = end = max(end, start + 1)
        while end < len(names) and differing.isdisjoint(
            map(frozenset, combinations(names[start : end + 1], 2))
        ):
            end += 1
        if end > earlier_end:
            groups.append(names[start:end])
    return groups


def save_rank_diagram(comparison: Comparison, path: PathLike) -> None:
    """Write the diagram as SVG, PNG or PDF, by the name's ending."""
    kind = PurePath(os.fspath(path)).suffix.lower().removeprefix(".")
    if kind not in _FORMATS:
        raise InputError(f"The diagram's name must end in .svg, .png or .pdf, unlike {path}.")
    with replacing(path) as part:
        rank_diagram(comparison).savefig(part, format=kind, dpi=200, bbox_inches="tight")
