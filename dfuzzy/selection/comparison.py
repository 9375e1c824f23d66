"""Comparing estimators over several data sets."""

from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from dfuzzy.base import Number
from dfuzzy.errors import InputError, suggest
from dfuzzy.selection import markup
from dfuzzy.selection.rank_tests import (
    Friedman,
    PairTest,
    critical_difference,
    friedman,
    rank_rows,
    wilcoxon_holm,
)
from dfuzzy.selection.score_tables import ScoreTable, read_scores

MAX_ESTIMATORS = 100


@dataclass(frozen=True, eq=False)
class Comparison:
    """`ranks` has a row for each data set; `mean_ranks` is sorted, best first."""

    table: ScoreTable
    lower_is_better: bool
    alpha: float
    ranks: pd.DataFrame
    mean_ranks: pd.Series
    friedman: Friedman
    control: str
    control_was_named: bool
    critical_difference: float
    pairs: list[PairTest]

    @property
    def differs_from_control(self) -> list[str]:
        """By the Bonferroni-Dunn test, which applies only if Friedman's finds a difference."""
        if self.friedman.p_value >= self.alpha:
            return []
        gaps = (self.mean_ranks - self.mean_ranks[self.control]).abs()
        return gaps.index[gaps >= self.critical_difference].tolist()

    def to_text(self) -> str:
        return markup.as_text(self._parts())

    def to_markdown(self) -> str:
        return markup.as_markdown(self._parts())

    def to_latex(self) -> str:
        return markup.as_latex(self._parts())

    def to_dict(self) -> dict[str, Any]:
        """Plain values, fit for JSON: an infinite F is `None`."""
        f = self.friedman.f
        return {
            "metric": self.table.metric,
            "lower_is_better": self.lower_is_better,
            "alpha": self.alpha,
            "scores": self.table.means.to_dict("index"),
            "mean_ranks": self.mean_ranks.to_dict(),
            "friedman": asdict(self.friedman) | {"f": f if np.isfinite(f) else None},
            "control": self.control,
            "critical_difference": self.critical_difference,
            "differs_from_control": self.differs_from_control,
            "wilcoxon": [asdict(pair) for pair in self.pairs],
            "notes": list(self.table.notes),
        }

    def __str__(self) -> str:
        return self.to_text()

    def _parts(self) -> list[markup.Part]:
        n_datasets, n_estimators = self.ranks.shape
        better = "lower" if self.lower_is_better else "higher"
        parts: list[markup.Part] = [
            f"Mean {self.table.metric} of {n_estimators} estimators on {n_datasets} "
            f"data set{'s' * (n_datasets > 1)}; {better} is better.",
            self._score_table(),
            *self.table.notes,
        ]
        if n_datasets < 2:
            return [*parts, "Tests of significance need at least two data sets."]
        wilcoxon = "Wilcoxon signed-rank tests, with Holm's correction:"
        return [*parts, self._friedman(), *self._against_control(), wilcoxon, self._pair_table()]

    def _score_table(self) -> markup.Table:
        means, deviations = self.table.means, self.table.deviations
        rows = [["data set", *means.columns]]
        for name, ranks in self.ranks.iterrows():
            cells = map(_cell, means.loc[name], deviations.loc[name], ranks == ranks.min())
            rows.append([name, *cells])
        ranks = self.mean_ranks[means.columns]
        return [
            *rows,
            ["mean", *(_cell(mean) for mean in means.mean())],
            ["mean rank", *(f"{rank:.2f}" for rank in ranks)],
        ]

    def _friedman(self) -> str:
        test = self.friedman
        verdict = "differ" if test.p_value < self.alpha else "are not shown to differ"
        return (
            f"Friedman: chi-square = {test.chi_square:.3f}. Iman-Davenport: "
            f"F{test.degrees_of_freedom} = {test.f:.3f}, p = {test.p_value:.3g}. "
            f"At alpha = {self.alpha:g} the estimators {verdict}."
        )

    def _against_control(self) -> list[markup.Part]:
        chosen = "" if self.control_was_named else " (the best ranked: name a control beforehand)"
        differing = self.differs_from_control
        rows = [["estimator", "mean rank", "gap", "significant"]]
        for name, rank in self.mean_ranks.items():
            verdict = "control" if name == self.control else "yes" if name in differing else "no"
            gap = rank - self.mean_ranks[self.control]
            rows.append([name, f"{rank:.2f}", f"{gap:+.2f}", verdict])
        heading = f"Bonferroni-Dunn against {self.control}{chosen}"
        return [f"{heading}: critical difference {self.critical_difference:.3f}.", rows]

    def _pair_table(self) -> markup.Table:
        return [["pair", "wins/ties/losses", "p", "Holm p", "significant"]] + [
            [
                f"{pair.first} vs {pair.second}",
                f"{pair.wins}/{pair.ties}/{pair.losses}",
                f"{pair.p_value:.3g}",
                f"{pair.holm_p_value:.3g}",
                "yes" if pair.holm_p_value < self.alpha else "no",
            ]
            for pair in self.pairs
        ]


def _cell(mean: float, deviation: float = np.nan, is_best: bool = False) -> str:
    style = ".4f" if 0.01 <= abs(mean) < 10 or not mean else ".2f" if abs(mean) >= 10 else ".3g"
    text = f"{mean:{style}}" + ("" if np.isnan(deviation) else f" ± {deviation:{style}}")
    return markup.Best(text) if is_best else text


def compare(
    results: Any,
    metric: str | None = None,
    *,
    control: str | None = None,
    alpha: float = 0.05,
    lower_is_better: bool | None = None,
) -> Comparison:
    """Rank estimators over data sets, and test whether they differ.

    Parameters
    ----------
    results : path, DataFrame, or a list of them
        A study's CSV, or a table with a row for each data set and a column for each estimator.
    metric : str, optional
        The column of a study to compare; by default its first metric.
    control : str, optional
        The estimator that the others are tested against. Without one, Bonferroni-Dunn takes the
        best ranked, and Wilcoxon tests all pairs.
    alpha : float, default=0.05
    lower_is_better : bool, optional
        By default true for a metric that is named as an error, a loss, a time or a size.

    Examples
    --------
    >>> scores = pd.DataFrame({"dataset": ["a", "b"], "tree": [0.7, 0.8], "tsk": [0.9, 0.8]})
    >>> compare(scores).mean_ranks.to_dict()
    {'tsk': 1.25, 'tree': 1.75}
    """
    if not (Number(0, above=True).admits(alpha) and alpha < 1):
        raise InputError(f"alpha must be between 0 and 1, not {alpha!r}.")
    table = read_scores(results, metric)
    _check_table(table, control)
    lower_is_better = table.looks_like_a_loss if lower_is_better is None else lower_is_better
    merits = -table.means if lower_is_better else table.means
    ranks = pd.DataFrame(rank_rows(merits.to_numpy()), merits.index, merits.columns)
    mean_ranks = ranks.mean().sort_values(kind="stable")
    names = mean_ranks.index.tolist()
    pairs = [(control, n) for n in names if n != control] if control else combinations(names, 2)
    return Comparison(
        table,
        lower_is_better,
        alpha,
        ranks,
        mean_ranks,
        friedman(mean_ranks.to_numpy(), len(ranks)),
        control or names[0],
        bool(control),
        critical_difference(len(names), len(ranks), alpha),
        wilcoxon_holm({name: merits[name].to_numpy() for name in names}, list(pairs)),
    )


def _check_table(table: ScoreTable, control: str | None) -> None:
    names = table.means.columns.tolist()
    if not 2 <= len(names) <= MAX_ESTIMATORS:
        raise InputError(
            f"A comparison takes 2 to {MAX_ESTIMATORS} estimators, and the results have "
            f"{len(names)}. Give a row for each data set and a column for each estimator."
        )
    if table.means.empty:
        raise InputError(f"No data set has every estimator's {table.metric}. {table.notes[-1]}")
    if control and control not in names:
        raise InputError(
            f"The control {control!r} is not among {', '.join(names)}.{suggest(control, names)}"
        )
