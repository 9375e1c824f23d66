"""Plots of groups of rows: the centres of clusters, and the instances of a bag."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from dfuzzy.bags.explaining import instance_evidence
from dfuzzy.base import Whole
from dfuzzy.kernels.cells import NUMBER
from dfuzzy.report.style import AGAINST, FOR, axes, label
from dfuzzy.report.subjects import fitted_model, is_clustering, require
from dfuzzy.rules import inputs_of
from dfuzzy.rules.prose import Prose
from dfuzzy.rules.words import format_number, percent, plain

_CLUSTERS_WITH_NUMBERS = 8
_INSTANCES_SHOWN = 40


def plot_cluster_profiles(model: Any, *, max_columns: int = 15, ax: Axes | None = None) -> Axes:
    """The centres in original units, on the columns that part the clusters most.

    Within a line, red is the highest centre and blue the lowest.
    """
    model = fitted_model(model)
    require(model, is_clustering(model), "clusters")
    shown = parting_inputs(model)[: Whole(1).check("max_columns", max_columns)]
    names = input_names(model)
    centres = model.cluster_centers_[:, shown].T
    ax = axes(ax, profile_height(len(shown)))
    spans = np.ptp(centres, axis=1, keepdims=True)
    middles = centres.min(axis=1, keepdims=True) + spans / 2
    shades = (centres - middles) / np.where(spans > 0, spans, 1)
    ax.pcolormesh(shades, cmap="coolwarm", vmin=-0.8, vmax=0.8, edgecolors="white", lw=0.5)
    n_clusters = centres.shape[1]
    if n_clusters <= _CLUSTERS_WITH_NUMBERS:
        for (i, k), value in np.ndenumerate(centres):
            text, size = input_words(model, shown[i], value), 9 if n_clusters < 6 else 7
            ax.text(k + 0.5, i + 0.5, text, ha="center", va="center", size=size)
    ticks = np.arange(0, n_clusters, 1 + n_clusters // 17)
    ax.set_xticks(ticks + 0.5, [str(k) for k in ticks])
    ax.set_yticks(np.arange(len(shown)) + 0.5, [label(names[e], 22) for e in shown], size=9)
    ax.set(xlabel="cluster", ylim=(len(shown), 0))
    return ax


def profile_height(n_columns: int) -> float:
    return 0.9 + 0.28 * n_columns


def parting_inputs(model: Any) -> np.ndarray:
    """A clustering's inputs, from the one on which its centres lie farthest apart."""
    return np.argsort(-model.model_.centres.var(axis=0), kind="stable")


def input_names(model: Any) -> list[str]:
    prose = Prose(model.schema_)
    return [
        prose.name(item.column) + ("" if item.category is None else f" is {plain(item.category)}")
        for item in inputs_of(model.model_.space.encoder, model.schema_)
    ]


def input_words(model: Any, e: int, value: float) -> str:
    """A centre's number with the digits that tell the clusters apart, or a category's share."""
    if model.model_.space.encoder.levels[e] != NUMBER:
        return f"{abs(value):.0%}"
    return format_number(value, np.ptp(model.cluster_centers_[:, e]) / 3 or abs(value) / 10)


def plot_bag(model: Any, bag: Any, *, ax: Axes | None = None) -> Axes:
    """How strongly each instance of one bag, given as a table, speaks for the bag's class."""
    model = fitted_model(model)
    require(model, model.takes_bags, "bags")
    verdict = model.predict_bags(bag, bags=np.zeros(len(bag), int))
    c = model.classes_.tolist().index(verdict["prediction"].tolist()[0])
    scores = instance_evidence(model.model_, model.schema_.read(bag))[:, c]
    ax = draw_bag(axes(ax), scores, np.arange(len(scores)), model.classes_[c], "instance")
    chance = percent(verdict.iloc[0, 2 + c])
    ax.set_title(f"{label(model.classes_[c], 30)} (probability {chance})", loc="left", size=11)
    return ax


def draw_bag(ax: Axes, scores: np.ndarray, numbers: np.ndarray, name: Any, noun: str) -> Axes:
    order = np.argsort(-scores, kind="stable")[:_INSTANCES_SHOWN]
    ax.bar(range(len(order)), scores[order], color=np.where(scores[order] >= 0, FOR, AGAINST))
    is_tight = len(order) * len(str(numbers.max())) > 24
    names = [str(number) for number in numbers[order]]
    ax.set_xticks(range(len(order)), names, rotation=90 * is_tight, size=7 if is_tight else 10)
    cut = f" (the first {len(order)} of {len(scores):,})" * (len(order) < len(scores))
    ax.axhline(0, color="0.3", lw=0.8)
    ax.set(xlabel=f"{noun}, most telling first{cut}", ylabel=f"speaks for {label(name, 18)}")
    return ax
