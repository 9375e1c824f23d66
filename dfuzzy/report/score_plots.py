"""Plots of scores: the confusion matrix, the curves of one class, and a search."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from dfuzzy.errors import InputError, suggest
from dfuzzy.metrics import ClassTally
from dfuzzy.report.style import AGAINST, FOR, PALETTE, axes, label, legend, say_nothing_to_draw
from dfuzzy.report.subjects import fitted_model, require
from dfuzzy.selection.ledger import metrics_in

_CLASSES_WITH_COUNTS = 8
_CLASSES_SHOWN = 30
_CURVE_POINTS = 400


def plot_confusion_matrix(
    model: Any, X: Any, y: Any, *, ax: Axes | None = None, **rows: Any
) -> Axes:
    """Actual against predicted classes, from one pass. `rows` may be `sample_weight` or `bags`."""
    tally = _tally(model, X, y, "accuracy", rows)
    return draw_confusion_matrix(axes(ax, 4.6), tally)


def plot_precision_recall(
    model: Any, X: Any, y: Any, *, positive: Any = None, ax: Axes | None = None, **rows: Any
) -> Axes:
    """What each threshold finds of the positive class, and how often it is then right."""
    tally = _tally(model, X, y, "average_precision", rows | {"positive": positive})
    return draw_precision_recall(axes(ax), tally)


def plot_calibration(
    model: Any, X: Any, y: Any, *, positive: Any = None, ax: Axes | None = None, **rows: Any
) -> Axes:
    """Predicted probabilities of the positive class against the shares that had it."""
    tally = _tally(model, X, y, "roc_auc", rows | {"positive": positive})
    return draw_calibration(axes(ax), tally)


def _tally(model: Any, X: Any, y: Any, metric: str, options: dict[str, Any]) -> ClassTally:
    model = fitted_model(model)
    require(model, hasattr(model, "classes_"), "classes")
    return model.tally(X, y, metric, **options)


def draw_confusion_matrix(ax: Axes, tally: ClassTally) -> Axes:
    """Colour is the share of the actual class, so that rare classes show."""
    totals = tally.confusion.sum(axis=1)
    shown = np.sort(np.argsort(-totals, kind="stable")[:_CLASSES_SHOWN])
    counts = tally.confusion[np.ix_(shown, shown)]
    shares = counts / np.where(totals > 0, totals, 1)[shown, None]
    ax.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    is_small = len(shown) <= _CLASSES_WITH_COUNTS
    if is_small:
        for (i, j), count in np.ndenumerate(counts):
            colour, size = "white" if shares[i, j] > 0.55 else "black", 10 if len(shown) < 5 else 7
            text = f"{count:,.0f}" if count % 1 == 0 or count > 100 else f"{count:.3g}"
            ax.text(j + 0.5, i + 0.5, text, ha="center", va="center", color=colour, size=size)
    else:
        ax.figure.colorbar(ax.collections[-1], ax=ax, format=PercentFormatter(1), shrink=0.7)
    names = [label(tally.labels[c], 16) for c in shown]
    places, size = np.arange(len(shown)) + 0.5, 10 if is_small else 7
    is_tight = len(names) * max(map(len, names)) > 36
    ax.set_xticks(places, names, rotation=90 * is_tight, size=size)
    ax.set_yticks(places, names, size=size)
    cut = f" (the {len(shown)} largest classes)" * (len(shown) < len(totals))
    ax.set(xlabel="predicted", ylabel=f"actual{cut}", ylim=(len(shown), 0))
    return ax


def draw_precision_recall(ax: Axes, tally: ClassTally) -> Axes:
    ranking, name = tally.ranking, label(tally.positive, 18)
    if not ranking.positives.any():
        return say_nothing_to_draw(ax, f"None of these rows is {name}.")
    precision, recall, _ = ranking.precision_recall_curve()
    points = np.unique(np.searchsorted(recall, np.linspace(0, recall[-1], _CURVE_POINTS)))
    recall, precision = np.append(0, recall[points]), np.append(precision[0], precision[points])
    c, confusion = tally.labels.index(tally.positive), tally.confusion
    drawn = {
        "every threshold": ax.step(recall, precision, where="pre", color=FOR, lw=2)[0],
        "guessing": ax.axhline(confusion[c].sum() / confusion.sum(), color="0.5", ls=":"),
    }
    if confusion[:, c].any():
        point = confusion[c, c] / confusion[c].sum(), confusion[c, c] / confusion[:, c].sum()
        drawn["as it decides"] = ax.plot(*point, "o", color=AGAINST, clip_on=False)[0]
    legend(ax, list(drawn.values()), list(drawn), 3)
    return _in_percent(ax, f"share of {name} found (recall)", "right when it says so (precision)")


def draw_calibration(ax: Axes, tally: ClassTally) -> Axes:
    shares, means, _ = tally.ranking.calibration_curve()
    lines = [*ax.plot(means, shares, "o-", color=FOR), *ax.plot([0, 1], [0, 1], ":", color="0.5")]
    legend(ax, lines, ["this model", "perfect"])
    name = label(tally.positive, 18)
    return _in_percent(ax, f"predicted probability of {name}", "share that really was")


def _in_percent(ax: Axes, xlabel: str, ylabel: str) -> Axes:
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=xlabel, ylabel=ylabel)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return ax


def plot_search(
    search: Any, parameter: str | None = None, *, metric: str | None = None, ax: Axes | None = None
) -> Axes:
    """Every candidate's mean score against a parameter: by default the one of most values.

    The line joins the best candidate of each value, with the spread of its folds.
    """
    if not hasattr(search, "cv_results_"):
        raise InputError("Give a search that has been fitted.")
    results = search.cv_results_
    metrics = metrics_in(results)
    metric = metric or (search.refit if search.refit in metrics else metrics[0])
    texts = pd.DataFrame([{k: str(v) for k, v in params.items()} for params in results["params"]])
    parameter = parameter or (str(texts.nunique().idxmax()) if texts.shape[1] else "")
    for name, known in ((metric, metrics), (parameter, list(texts))):
        if name not in known:
            raise InputError(f"The search has no {name!r}.{suggest(name, known)} It has {known}.")
    ax, values = axes(ax), texts[parameter].fillna("not set")
    x = pd.to_numeric(values, errors="coerce").to_numpy()
    if np.isnan(x).any():
        x, names = pd.factorize(values)
        ax.set_xticks(range(len(names)), [label(name, 14) for name in names])
    elif x.min() > 0 and x.max() / x.min() >= 100:
        ax.set_xscale("log")
    scores = {key: results[f"{key}_test_{metric}"] for key in ("mean", "std")}
    table = pd.DataFrame({"x": x, **scores}).dropna(subset="mean")
    best = table.loc[table.groupby("x")["mean"].idxmax()]
    ax.plot(table["x"], table["mean"], ".", color=PALETTE[5])
    ax.errorbar(best["x"], best["mean"], best["std"], fmt="o-", color=FOR, elinewidth=0.8)
    winner = best.nlargest(1, "mean")
    ax.plot(winner["x"], winner["mean"], "*", color=AGAINST, ms=14, zorder=3)
    ax.set(xlabel=label(parameter), ylabel=label(f"mean {metric} on held-out folds"))
    return ax
