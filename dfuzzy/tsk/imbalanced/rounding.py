"""From draft conditions to clauses with round breakpoints in the columns' own units."""

import math
from dataclasses import replace

import numpy as np

from dfuzzy.kernels.rule_search import EMPTY
from dfuzzy.rules import Trapezoid, word_for_rank
from dfuzzy.tables.sample import Sample
from dfuzzy.tsk.imbalanced.drafts import Conditions
from dfuzzy.tsk.imbalanced.model import Clause, Premises, Span
from dfuzzy.tsk.imbalanced.vocabulary import FAR, RAMP, Vocabulary, Wording

_ROUND_REACHES = np.array([1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 10])
_ROWS_FOR_ANOTHER_DIGIT = 3000


def rounded(
    conditions: Conditions, vocabulary: Vocabulary, sample: Sample
) -> tuple[Premises, list[int]]:
    """The rules, and which drafts they are. Clauses that hold for every row are left out."""
    fineness = 2 if sample.count.sum() < _ROWS_FOR_ANOTHER_DIGIT else 5
    sources = {vocabulary.wordings[j].source for j in conditions.columns.flat if j != EMPTY}
    cells = {source: np.ascontiguousarray(sample.codes[:, source]) for source in sources}
    shares, rules = sample.weight / sample.weight.sum(), []
    for columns, shapes in zip(*conditions, strict=True):
        clauses = []
        for j, shape in zip(columns[columns != EMPTY], shapes[columns != EMPTY], strict=True):
            wording = vocabulary.wordings[j]
            if wording.clauses:
                misfit = np.abs(wording.grades.T - shape[: len(wording.grades)]).sum(axis=1)
                clause: Clause | None = wording.clauses[misfit.argmin()]
            elif wording.is_ramped:
                clause = _ramps(wording, shape, cells[wording.source], shares, fineness)
            else:
                clause = _categories(
                    wording, shape[: len(wording.grades)] > 0.5, cells[wording.source]
                )
            clauses += [clause] if clause else []
        rules.append(tuple(sorted(clauses, key=lambda clause: clause.column)))
    kept = [k for k, rule in enumerate(rules) if rule and rule not in rules[:k]]
    return Premises(tuple(rules[k] for k in kept)), kept


def _categories(wording: Wording, members: np.ndarray, cells: np.ndarray) -> Clause:
    """The last two bins hold unknown categories and gaps; without rows, they shorten the list."""
    has_gaps, has_unknown = np.isnan(cells).any(), (cells >= len(members) - 2).any()
    if not has_unknown:
        members[-2] = 2 * members[:-2].sum() > len(members) - 2
    if not has_gaps:
        members[-1] = members[-2]
    listed = tuple(np.flatnonzero(members[:-2] != members[-2]).tolist())
    return Clause(wording.source, None, None, listed, bool(members[-2]), float(members[-1]))


def _ramps(
    wording: Wording, shape: np.ndarray, cells: np.ndarray, shares: np.ndarray, fineness: int
) -> Clause | None:
    if_missing, present = float(shape[RAMP - 1]), cells == cells
    if abs(shape[0]) > 1.5 * FAR:
        return Clause(wording.source, None, None, (), not if_missing, if_missing)
    has_gaps = not present.all()
    cells, shares = cells[present], shares[present] / shares[present].sum()
    rise, fall = (_span(wording, shape[side], shape[side + 1], fineness) for side in (0, RAMP))
    rise = rise if rise and rise[1] - 0.05 * (rise[1] - rise[0]) > cells.min() else None
    fall = fall if fall and fall[0] + 0.05 * (fall[1] - fall[0]) < cells.max() else None
    if not (rise or fall):
        is_test = has_gaps and not if_missing
        return Clause(wording.source, categories=(), negated=True) if is_test else None
    ranks = [shares @ (cells < sum(span) / 2) for span in (rise, fall) if span]
    clause = Clause(
        wording.source, rise, fall, None, False, if_missing, word_for_rank(np.mean(ranks))
    )
    if has_gaps:
        return clause
    # Training showed no gap, so one gets the average grade; 1 would read as "or missing".
    average = shares @ Trapezoid(rise, fall, smooth=True).membership(cells)
    return replace(clause, if_missing=min(round(float(average), 2), 0.99))


def _span(wording: Wording, centre: float, width: float, fineness: int) -> Span | None:
    """Round the half-width, and the centre to a power of ten within 1 / fineness of that."""
    if not width:
        return None
    middle, reach = wording.origin + wording.unit * float(centre), wording.unit * float(width) / 2
    scale = 10.0 ** math.floor(math.log10(reach))
    reach = scale * float(_ROUND_REACHES[np.abs(np.log(_ROUND_REACHES * scale / reach)).argmin()])
    digits = -math.floor(math.log10(reach / fineness))
    middle = round(middle, digits)
    return round(middle - reach, digits + 2) + 0.0, round(middle + reach, digits + 2) + 0.0
