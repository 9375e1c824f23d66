"""The worked examples of a report: why one row, real or made up, got its prediction."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from dfuzzy.base.explainer import Explainer
from dfuzzy.base.row_explanation import Reason, RowExplanation, explain_row
from dfuzzy.kernels.cells import NUMBER
from dfuzzy.report.draws import Drawn
from dfuzzy.report.group_plots import input_names, input_words
from dfuzzy.report.pictures import Picture
from dfuzzy.rules.words import class_name, exact_percent, listing, percent, quoted
from dfuzzy.tables.schema import Schema
from dfuzzy.tables.table import as_text

_FEWEST_ROWS_TO_BLEND = 20
_MADE_UP_ROWS = 2
_STARTS = {
    "log-odds": "The start, before any reason",
    "probability": "The start: its share of the training rows",
}


@dataclass(frozen=True)
class Line:
    """`bar` runs from -1 to 1."""

    text: str
    amount: str
    bar: float = 0.0
    rule: str | None = None
    detail: str = ""


@dataclass(frozen=True)
class Example:
    title: str
    verdict: str
    summary: str = ""
    actual: str | None = None
    lines: list[Line] = field(default_factory=list)
    total: Line | None = None
    picture: Picture | None = None


def row_examples(model: Any, explainer: Explainer | None, drawn: Drawn, n: int) -> list[Example]:
    """`n` real rows, taking the predicted classes in turn; without `n`, typical made-up ones."""
    rows: list[tuple[str, np.ndarray, Any]] = [
        (f"Row {drawn.numbers[i] + 1:,}", drawn.codes[i], drawn.y[i])
        for i in in_turn(drawn.groups)[:n]
    ]
    if not n:
        # In the order of a draw, the rarer a group is, the later it shows up.
        groups = (drawn.codes[drawn.groups == g] for g in pd.unique(drawn.groups)[::-1])
        large = [codes for codes in groups if len(codes) >= _FEWEST_ROWS_TO_BLEND][:_MADE_UP_ROWS]
        rows = [("A made-up row", _typical(model.schema_, codes), None) for codes in large]
    if explainer is None:
        return [_in_cluster(model, title, codes) for title, codes, _ in rows]
    return [_by_rules(explainer, *row) for row in rows]


def in_turn(groups: np.ndarray) -> np.ndarray:
    turns = pd.Series(groups).groupby(groups).cumcount()
    return np.lexsort((-np.arange(len(groups)), turns))


def _typical(schema: Schema, codes: np.ndarray) -> np.ndarray:
    """Each column's middle value to three digits of its spread, or its commonest category."""
    row = np.full(len(schema), np.nan)
    for j, column in enumerate(schema.columns):
        cells = codes[:, j][~np.isnan(codes[:, j])].astype(float)
        if 2 * len(cells) <= len(codes):
            continue
        if column.categories is not None:
            row[j] = np.bincount(cells.astype(int)).argmax()
        else:
            row[j], spread = np.quantile(cells, 0.5, method="lower"), cells.std()
            row[j] = round(row[j], 1 - int(np.floor(np.log10(spread)))) if spread else row[j]
    return row


def _by_rules(explainer: Explainer, title: str, codes: np.ndarray, actual: Any) -> Example:
    found = explain_row(explainer, codes)
    reasons = found.main_reasons()
    has_side = found.scale == "log-odds"
    reach = max([abs(found.base) * has_side, *(abs(reason.effect) for reason in reasons)]) or 1
    if has_side and explainer.classes.tolist() == [found.label, found.against]:
        reach = -reach  # each of two classes keeps its colour throughout the page
    start = _STARTS.get(found.scale, "The start, for an average row")
    base = _amount(found, found.base) if has_side else found.amount(found.base, signed=False)
    lines = [Line(start, base, has_side * found.base / reach)]
    for reason in reasons:
        detail = ""
        if reason.strength:
            fit = "fully" if reason.strength > 1 - 1e-9 else percent(reason.strength)
            detail = f"Here {listing(reason.cells, 'and')}. " * bool(reason.cells)
            detail += f"The rule fits {fit}."
        amount = _amount(found, reason.effect)
        lines.append(Line(reason.text, amount, reason.effect / reach, reason.rule, detail))
    total = _amount(found, found.score) if has_side else found.amount(found.score, signed=False)
    known = None
    if not pd.isna(actual):
        known = f"{float(actual):.7g}" if found.scale == "value" else quoted(as_text(actual))
    summary = _summary(found, explainer)
    return Example(title, found.headline, summary, known, lines, Line("In all", total))


def _amount(found: RowExplanation, value: float) -> str:
    if found.scale == "log-odds":
        return f"{abs(value):.2f} for {class_name(found.label if value >= 0 else found.against)}"
    return found.amount(value)


def _summary(found: RowExplanation, explainer: Explainer) -> str:
    """The main reasons in one sentence."""
    helping = [r for r in found.reasons if r.effect > 0 or found.scale in ("value", "code")]
    main = [r for r in helping[:2] if abs(r.effect) >= abs(helping[0].effect) / 4]
    words = f"Mainly because {'; and because '.join(map(_clause, main))}." if main else ""
    is_commoner = found.base > (0 if found.scale == "log-odds" else 0.5)
    if found.scale in _STARTS and is_commoner and all(r.effect < found.base for r in main):
        words = f"Rows start out as {quoted(found.label)}, and nothing here outweighs that."
        words += f" It also helps that {_clause(main[0])}." if main else ""
    if explainer.rule_set.threshold and (found.probability or 0) < 0.5:
        label, least = explainer.rule_set.threshold
        words += (
            f" That is less than an even chance, but the model is set to say {quoted(label)}"
            f" from a probability of {exact_percent(least)} up."
        )
    return words


def _clause(reason: Reason) -> str:
    if not reason.cells:
        return reason.text
    in_part = "partly " * ((reason.strength or 0) < 0.5)
    return f"{listing(reason.cells, 'and')}, which {in_part}fits rule {reason.rule}"


def _in_cluster(model: Any, title: str, codes: np.ndarray) -> Example:
    """The columns that put the row nearer to its centre than to the next."""
    clustering, names = model.model_, input_names(model)
    memberships, space = clustering.memberships(codes[None])[0], clustering.space
    ranked = np.argsort(-memberships, kind="stable")
    own, other = ranked[0], ranked[:2][-1]
    squares = (space.points(codes[None]) - clustering.centres[[own, other]]) ** 2
    gains, values, lines = squares[1] - squares[0], space.values(codes[None])[0], []
    for e in np.argsort(-np.abs(gains))[: min(6, np.count_nonzero(gains))]:
        centres = [input_words(model, e, v) for v in model.cluster_centers_[[own, other], e]]
        is_number = space.encoder.levels[e] == NUMBER
        cell = f"{values[e]:.7g}" if is_number else "yes" if values[e] else "no"
        detail = f"Cluster {own} centres on {centres[0]}, and cluster {other} on {centres[1]}."
        nearer = f"nearer to {own if gains[e] > 0 else other}"
        lines.append(Line(f"{names[e]}: {cell}", nearer, gains[e] / abs(gains).max(), None, detail))
    return Example(title, f"cluster {own} (belongs {percent(memberships[own])})", lines=lines)
