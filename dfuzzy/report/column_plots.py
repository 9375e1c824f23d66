"""Plots of one column: the rules' terms on it, and its effect on the prediction."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from dfuzzy.base.outputs import outputs_of
from dfuzzy.base.supervised import has_rules
from dfuzzy.report.draws import Drawn, sample_of
from dfuzzy.report.style import GREY, PALETTE, axes, label, legend
from dfuzzy.report.subjects import column_position, fitted_model, require
from dfuzzy.rules import Condition, Missing
from dfuzzy.rules.prose import Prose, term_words
from dfuzzy.tables.schema import Column

_CATEGORIES_SHOWN = 12
_ROWS_AVERAGED = 300
_GRID_POINTS = 50


def plot_terms(model: Any, column: str | int, X: Any = None, *, ax: Axes | None = None) -> Axes:
    """How well each value fits the main rules' conditions, over the histogram of X if given."""
    model = fitted_model(model)
    require(model, has_rules(model), "rules")
    j = column_position(model, column)
    sample = None if X is None else sample_of(model, X)
    return draw_terms(axes(ax), model, j, terms_on(model.rules(), model.schema_.names[j]), sample)


def plot_column_effect(model: Any, column: str | int, X: Any, *, ax: Axes | None = None) -> Axes:
    """The mean prediction for a sample of X if this column alone changed: partial dependence."""
    model = fitted_model(model)
    require(model, not model.takes_bags, "predictions for single rows")
    j = column_position(model, column)
    return draw_column_effect(axes(ax), model, j, sample_of(model, X))


def terms_on(rules: Any, name: str) -> list[Condition]:
    """The distinct conditions on a column, from the most important rule on."""
    found: dict[Any, Condition] = {}
    for condition in (condition for rule in rules for condition in rule.conditions):
        is_of_gaps = (
            isinstance(condition.term, Missing) or getattr(condition.term, "categories", None) == ()
        )
        if condition.column == name and not is_of_gaps:
            found.setdefault(condition.term, condition)
    return list(found.values())[: len(PALETTE)]


def draw_terms(ax: Axes, model: Any, j: int, terms: list[Condition], sample: Drawn | None) -> Axes:
    column = model.schema_.columns[j]
    grid = _background(ax, model, j, sample, 300, 1.0)
    values = grid if column.categories is None else np.array(column.categories[: len(grid)], str)
    lines = [
        _line(ax, column, grid, condition.term.membership(values), k, len(terms))
        for k, condition in enumerate(terms)
    ]
    if lines:
        legend(ax, lines, [term_words(condition) for condition in terms])
    ax.set(ylim=(-0.03, 1.05), ylabel="how well it fits")
    ax.yaxis.set_major_formatter(lambda y, _: f"{100 * y:.3g}%")
    return ax


def draw_column_effect(ax: Axes, model: Any, j: int, sample: Drawn) -> Axes:
    column = model.schema_.columns[j]
    grid = _background(ax, model, j, sample, _GRID_POINTS, 0.2)
    rows, weight = sample.codes[:_ROWS_AVERAGED].astype(float), sample.weight[:_ROWS_AVERAGED]
    outputs = outputs_of(model)
    means = np.empty((len(grid), outputs(rows[:1]).shape[1]))
    for g, value in enumerate(grid):
        rows[:, j] = value
        means[g] = np.average(outputs(rows), axis=0, weights=weight)
    if not hasattr(model, "predict_proba"):
        _line(ax, column, grid, means.ravel(), 0, 1)
        ax.set_ylabel(label(f"mean predicted {model.training_.target_name or 'value'}", 34))
        return ax
    shown: Any = np.sort(np.argsort(-np.ptp(means, axis=0))[: len(PALETTE)]) if len(grid) else []
    names = [f"cluster {k}" for k in range(means.shape[1])]
    if hasattr(model, "classes_"):
        names = model.classes_.tolist()
        shown = [model.training_.class_rows.argmin()] if len(names) == 2 == len(shown) else shown
    lines = [_line(ax, column, grid, means[:, c], k, len(shown)) for k, c in enumerate(shown)]
    legend(ax, lines, [names[c] for c in shown], 3 if len(lines) > 2 else 2)
    ax.set(ylim=(0, None), ylabel=f"mean {'probability' if has_rules(model) else 'membership'}")
    ax.yaxis.set_major_formatter(lambda y, _: f"{100 * y:.3g}%")
    return ax


def _line(ax: Axes, column: Column, grid: np.ndarray, values: np.ndarray, k: int, n: int) -> Any:
    if column.categories is None:
        return ax.plot(grid, values, color=PALETTE[k], lw=2)[0]
    return ax.plot(grid + 0.5 * (k - (n - 1) / 2) / n, values, "o", color=PALETTE[k])[0]


def _background(
    ax: Axes, model: Any, j: int, sample: Drawn | None, n_points: int, height: float
) -> np.ndarray:
    """Draw the x axis, and the rows' histogram up to a share of the height. Returns the grid."""
    column = model.schema_.columns[j]
    is_present = np.zeros(0, bool) if sample is None else ~np.isnan(sample.codes[:, j])
    cells = np.zeros(0) if sample is None else sample.codes[is_present, j].astype(float)
    if column.categories is None:
        low, high = np.quantile(cells, [0.005, 0.995]) if len(cells) else (0, 0)
        low, high = (low, high) if low < high else (column.low, column.high)
        grid = np.linspace(low, high if low < high else low + 1, n_points)
        edges = np.linspace(grid[0], grid[-1], 31)
        if (cells % 1 == 0).all() and (step := np.ceil((grid[-1] - grid[0]) / 30)):
            edges = np.floor(low) - 0.5 + step * np.arange((grid[-1] - grid[0] + 1) // step + 2)
    else:
        names = [label(name, 14) for name in column.categories[:_CATEGORIES_SHOWN]]
        grid, edges = np.arange(len(names), dtype=float), np.arange(len(names) + 1) - 0.5
        is_tight = len(names) * max(map(len, names), default=0) > 44
        ax.set_xticks(grid, names, rotation=35 * is_tight, ha="right" if is_tight else "center")
    if sample is not None and len(cells) and len(edges) > 1:
        counts = np.histogram(cells, edges, weights=sample.weight[is_present])[0]
        heights = 0.95 * height * counts / (counts.max() or 1)
        at = ax.get_xaxis_transform()  # which leaves the y axis alone
        for edge, width, top in zip(edges, np.diff(edges), heights, strict=False):
            corner = (edge + 0.04 * width, 0)
            ax.add_artist(Rectangle(corner, 0.92 * width, top, transform=at, color=GREY, lw=0))
    ax.set(xlim=(edges[0], max(edges[-1], edges[0] + (len(edges) == 1))))
    ax.set_xlabel(label(Prose(model.schema_).name(column.name)))
    return grid
