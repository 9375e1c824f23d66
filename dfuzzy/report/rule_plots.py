"""Plots of rules: their effects, one row's reasons, and the tree."""

import heapq
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from dfuzzy.base import Whole
from dfuzzy.base.explainer import Explainer
from dfuzzy.base.explanation import Explanation
from dfuzzy.base.supervised import has_rules
from dfuzzy.errors import InputError
from dfuzzy.report.effects import rule_effects
from dfuzzy.report.style import (
    GREY,
    PALETTE,
    axes,
    bar_list,
    label,
    legend,
    list_height,
    say_nothing_to_draw,
)
from dfuzzy.report.subjects import fitted_model, require
from dfuzzy.rules.prose import Prose
from dfuzzy.rules.words import percent

_UNITS = {
    "log-odds": "points (log-odds)",
    "probability": "probability",
    "value": "change in the prediction",
    "code": "change in the score",
}


def plot_rule_effects(model: Any, *, max_rules: int = 10, ax: Axes | None = None) -> Axes:
    """What each of the most important rules does when it fits a row fully."""
    model = fitted_model(model)
    require(model, has_rules(model), "rules")
    explainer = Explainer(model)
    shown = list(rule_effects(model, explainer).items())[: Whole(1).check("max_rules", max_rules)]
    ax = axes(ax, list_height(len(shown)))
    if not shown:
        return say_nothing_to_draw(ax, "This model has no rules.")
    texts = [f"{rule.id}: {explainer.prose.premise(rule)}" for rule, _ in shown]
    notes = [effect.clauses[0] for _, effect in shown]
    bar_list(ax, texts, [effect.size for _, effect in shown], notes)
    ax.xaxis.set_major_formatter(lambda x, _: f"{x if explainer.classes is None else abs(x):g}")
    ax.set_xlabel(_UNITS[explainer.scale])
    return ax


def plot_explanation(
    explanation: Explanation, row: int = 0, *, max_reasons: int = 8, ax: Axes | None = None
) -> Axes:
    """One row of `model.explain(X)`: its largest reasons, and the rest as one."""
    if not isinstance(explanation, Explanation):
        raise InputError("Give the result of explain(X) of a rule model. For a bag, use plot_bag.")
    found = explanation.row(row)
    reasons = found.main_reasons(Whole(1).check("max_reasons", max_reasons))
    ax = axes(ax, list_height(len(reasons) + 1))
    texts = [
        f"{r.rule} fits {percent(r.strength)}: {r.text}" if r.strength else r.text for r in reasons
    ]
    bar_list(ax, texts, [r.effect for r in reasons], [found.amount(r.effect) for r in reasons])
    ax.set_title(label(found.headline, 60, 2), loc="left", fontsize=11)
    base, score = (found.amount(value, signed=False) for value in (found.base, found.score))
    ax.set_xlabel(f"{_UNITS[found.scale]}, from {base} at the start to {score}")
    return ax


def plot_tree(model: Any, *, max_leaves: int = 16, ax: Axes | None = None) -> Axes:
    """The tree as an outline, with each branch's classes. Splits of the most rows come first."""
    model = fitted_model(model)
    require(model, hasattr(model, "nodes"), "a tree")
    nodes, prose = model.nodes(), Prose(model.schema_)
    outline = _outline(nodes, Whole(1).check("max_leaves", max_leaves))
    ax = axes(ax, tree_height(len(outline)))
    ranked = np.argsort(-nodes[0].shares, kind="stable")
    coloured = np.sort(ranked[: len(PALETTE)])
    line_of = {n: y for y, (n, _, _) in enumerate(outline)}
    indent = min(0.035, 0.3 / max(1, *(depth for _, depth, _ in outline)))
    for y, (n, depth, is_cut) in enumerate(outline):
        node, x = nodes[n], depth * indent
        if node.parent is not None:
            top, stem = line_of[node.parent] + 0.35, x - indent + 0.008
            ax.plot([stem, stem, x - 0.005], [top, y, y], color="0.6", lw=0.8)
        text = prose.condition(node.condition) if node.condition else "all rows"
        end = f" ({node.rule})" if node.rule else " (goes on)" * is_cut
        ax.text(x, y, label(text, int((0.72 - x) * 70) - len(end)) + end, va="center", fontsize=9)
        ax.text(0.84, y, percent(node.coverage), ha="right", va="center", fontsize=8, color="0.3")
        widths = 0.15 * np.append(node.shares[coloured], node.shares[ranked[len(PALETTE) :]].sum())
        edges = zip(0.85 + np.cumsum(widths) - widths, widths, strict=True)
        ax.broken_barh(list(edges), (y - 0.3, 0.6), color=[*PALETTE[: len(coloured)], GREY])
    names = [*model.classes_[coloured].tolist(), *["others"] * (len(ranked) > len(coloured))]
    legend(ax, [Patch(color=colour) for colour in [*PALETTE, GREY][: len(names)]], names, 3)
    ax.set(xlim=(0, 1), ylim=(len(outline) - 0.5, -0.7))
    ax.set_axis_off()
    return ax


def tree_height(n_lines: int) -> float:
    return 0.8 + 0.22 * n_lines


def _outline(nodes: list[Any], max_leaves: int) -> list[tuple[int, int, bool]]:
    """The nodes to draw, depth first: position, depth, and whether branches are left out."""
    children: dict[int, list[int]] = {}
    for n, node in enumerate(nodes):
        children.setdefault(node.parent, []).append(n)
    opened: set[int] = set()
    waiting = [(-1.0, 0)]
    while waiting and len(opened) + 1 < max_leaves:
        if (n := heapq.heappop(waiting)[1]) in children:
            opened.add(n)
            for child in children[n]:
                heapq.heappush(waiting, (-nodes[child].coverage, child))
    outline, stack = [], [(0, 0)]
    while stack:
        n, depth = stack.pop()
        outline.append((n, depth, n in children and n not in opened))
        stack += [(child, depth + 1) for child in reversed(children[n] if n in opened else [])]
    return outline
