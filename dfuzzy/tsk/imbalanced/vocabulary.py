"""The conditions that a search may try: for each column, its bins and its terms' grades on them.

A draft condition is a column and a *shape*, a float32 vector. On a *ramped* column the shape holds
a rise and a fall, each as the ramp of `kernels.rule_tuning`, with width 0 if absent. On any other
column (categories, or numbers with the user's own terms) it holds the grade of each bin.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from dfuzzy.kernels.rule_tuning import GAP
from dfuzzy.tables.schema import Schema
from dfuzzy.tsk.imbalanced.model import Clause, Premises

RAMP = 6  # numbers in a ramp
FAR = 1e15  # scaled cells stay within this; a ramp beyond it only tells gaps from present cells
SHARP, MIDDLING, GENTLE, BAND, GIVEN = range(5)

_ROWS_FOR_FINE_BINS = 2500
_FEWEST_IN_A_TAIL = 6


class Wording(NamedTuple):
    """One column. Bin b is edges[b - 1] ≤ x < edges[b], and the last bin holds the gaps.

    `grades` is (n_bins, n_terms). Ramps are in units of (x - origin) / unit.
    """

    source: int
    edges: np.ndarray
    grades: np.ndarray
    kinds: np.ndarray
    shapes: np.ndarray
    is_ramped: bool = False
    origin: float = 0.0
    unit: float = 1.0
    middles: np.ndarray = np.zeros(0)
    clauses: tuple[Clause, ...] = ()


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The wordings, and their arrays padded to one size for the kernels."""

    wordings: tuple[Wording, ...]
    is_ramped: np.ndarray
    n_bins: np.ndarray
    n_terms: np.ndarray
    grades: np.ndarray
    kinds: np.ndarray
    shapes: np.ndarray
    middles: np.ndarray

    def __len__(self) -> int:
        return len(self.wordings)

    @property
    def width(self) -> int:
        return self.middles.shape[1]

    def read(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Bins of shape (n_rows, n_columns), and the values that shapes apply to, transposed."""
        values = np.empty((len(self), len(codes)), np.float32)
        bins = np.empty(values.shape, np.uint8)
        for j, wording in enumerate(self.wordings):
            cells = np.ascontiguousarray(codes[:, wording.source])
            gaps = np.isnan(cells)
            bins[j] = np.searchsorted(wording.edges, cells, side="right") + gaps
            values[j] = bins[j]
            if wording.is_ramped:
                scaled = np.clip((cells - wording.origin) / wording.unit, -FAR, FAR)
                values[j] = np.where(gaps, GAP, scaled)
        return np.ascontiguousarray(bins.T), values

    def tables(self, columns: np.ndarray, shapes: np.ndarray) -> np.ndarray:
        """The grade of each bin under each condition."""
        ramped = _ramp_grades(shapes[..., : 2 * RAMP], self.middles[columns])
        return np.where(self.is_ramped[columns, None], ramped, shapes)


def build_vocabulary(
    schema: Schema,
    codes: np.ndarray,
    weight: np.ndarray,
    sources: np.ndarray,
    own: tuple[Clause, ...],
) -> Vocabulary:
    """Wordings for the columns `sources`. Weights count observations."""
    wordings = []
    for j in sources.tolist():
        clauses = tuple(clause for clause in own if clause.column == j)
        n_categories = int(schema.n_categories[j])
        if clauses:
            wordings.append(_own_wording(j, n_categories, clauses))
        elif n_categories >= 0:
            nothing = np.zeros((n_categories + 2, 0))
            wordings.append(
                Wording(j, np.arange(n_categories) + 0.5, nothing, nothing[0], nothing.T)
            )
        else:
            wordings.append(_ramped_wording(j, codes[:, j], weight))
    return _pad(tuple(wordings))


def _pad(wordings: tuple[Wording, ...]) -> Vocabulary:
    n_bins, n_terms = np.array([wording.grades.shape for wording in wordings]).T
    n_terms = -(-n_terms // 32) * 32  # whole vectors; the padding has grade 0
    size, width, most = len(wordings), max(n_bins.max(), 2 * RAMP), max(n_terms.max(), 1)
    grades = np.zeros((size, n_bins[n_terms > 0].max(initial=1), most), np.float32)
    kinds, middles = np.zeros((size, most), np.intp), np.zeros((size, width), np.float32)
    shapes = np.zeros((size, most, 2 * RAMP), np.float32)
    for j, wording in enumerate(wordings):
        count = len(wording.kinds)
        if count:
            grades[j, : n_bins[j], :count], kinds[j, :count] = wording.grades, wording.kinds
        if wording.is_ramped:
            shapes[j, :count], middles[j, : n_bins[j]] = wording.shapes, wording.middles
    is_ramped = np.array([wording.is_ramped for wording in wordings])
    return Vocabulary(wordings, is_ramped, n_bins, n_terms, grades, kinds, shapes, middles)


def _ramp_grades(shapes: np.ndarray, cells: np.ndarray) -> np.ndarray:
    grades = np.ones(1, np.float32)
    for side in (0, RAMP):
        centre, width, direction, gap = (shapes[..., side + i, None] for i in (0, 1, 4, 5))
        t = np.clip(cells, -FAR, FAR) - centre
        t = np.clip(t * (direction / np.maximum(width, 1e-18)) + 0.5, 0, 1)
        t = np.where(width > 0, np.where(cells >= GAP, gap, t), 1)
        grades = grades * t * t * (3 - 2 * t)
    return grades


def _own_wording(j: int, n_categories: int, clauses: tuple[Clause, ...]) -> Wording:
    if n_categories >= 0:
        edges = np.arange(n_categories) + 0.5
    else:
        spans = [span for clause in clauses for span in (clause.rise, clause.fall) if span]
        edges = np.unique([np.linspace(*span, 6) for span in spans])
    reach = max(abs(edges[0]), 1.0) if n_categories < 0 else 0.5
    cells = [edges[0] - reach, *(edges[1:] + edges[:-1]) / 2, edges[-1] + reach, np.nan]
    premises = Premises(tuple((replace(clause, column=0),) for clause in clauses))
    grades = premises.firing(np.array(cells)[:, None])
    return Wording(j, edges, grades, np.full(len(clauses), GIVEN), grades.T, clauses=clauses)


def _ramped_wording(j: int, cells: np.ndarray, weight: np.ndarray) -> Wording:
    order = np.argsort(cells)[: np.count_nonzero(cells == cells)]
    edges, middles = _cut(cells[order], weight[order]) if len(order) else (np.zeros(0), np.zeros(1))
    origin = middles[len(middles) // 2]
    unit = middles[3 * len(middles) // 4] - middles[(len(middles) - 1) // 4] or 1.0
    middles = np.clip((middles - origin) / unit, -FAR, FAR)
    shapes, kinds = _ramps(np.clip((edges - origin) / unit, -FAR, FAR), middles)
    if 0 < len(order) < len(cells):
        with_gaps, gap_tests = shapes.copy(), np.zeros((2, 2 * RAMP), np.float32)
        with_gaps[:, RAMP - 1 :: RAMP] = 1
        gap_tests[:, :RAMP] = [(2 * FAR, 1, 2 * FAR, 1, 1, 1), (-2 * FAR, 1, -2 * FAR, 1, 1, 0)]
        shapes = np.concatenate([gap_tests, shapes, with_gaps])
        kinds = np.concatenate([[GIVEN, GIVEN], kinds, kinds])
    middles = np.append(middles, GAP).astype(np.float32)
    grades = _ramp_grades(shapes, middles).T
    return Wording(j, edges, grades, kinds, shapes, True, float(origin), float(unit), middles)


def _cut(ordered: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Edges midway between neighbouring values, finer in the tails; and each bin's median."""
    reached = np.cumsum(weight)
    n_even = 48 if len(ordered) >= _ROWS_FOR_FINE_BINS else 20
    steps = np.flatnonzero(ordered[1:] > ordered[:-1])
    if len(steps) > n_even:
        tails = 0.4 ** np.arange(1, 7) / n_even
        tails = tails[tails * len(ordered) >= _FEWEST_IN_A_TAIL]
        shares = np.concatenate([np.arange(1, n_even) / n_even, tails, 1 - tails])
        ranks = reached[steps] / reached[-1]
        steps = np.unique(steps[np.searchsorted((ranks[1:] + ranks[:-1]) / 2, shares)])
    bounds = np.concatenate([[0], reached[steps], reached[-1:]])
    middles = ordered[np.searchsorted(reached, (bounds[1:] + bounds[:-1]) / 2 * (1 - 1e-10))]
    return ordered[steps] / 2 + ordered[steps + 1] / 2, middles


def _ramps(edges: np.ndarray, middles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ramps centred on the edges, each about as wide as the bins that it should span."""
    at, reach, kinds = _layout(len(edges))
    if not len(at):
        return np.zeros((0, 2 * RAMP), np.float32), kinds
    centres = edges[at]
    below = centres - middles[np.maximum(at + 1 - reach, 0)]
    above = middles[np.minimum(at + reach, len(edges))] - centres
    widths = 2 * np.where(reach == 1, np.minimum(below, above), np.sqrt(np.abs(below * above)))
    shapes = np.zeros((len(at), 2, RAMP), np.float32)
    shapes[..., 0] = shapes[..., 2] = centres
    shapes[..., 1] = shapes[..., 3] = np.where(reach > 0, np.maximum(widths, 1e-12), 0)
    shapes[..., 4] = (1, -1)
    return shapes.reshape(-1, 2 * RAMP), kinds


@cache
def _layout(n_edges: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each term's rise and fall: its edge, and its reach in bins (0 if absent)."""
    terms = []
    reaches = {max(round(0.35 * n_edges), 2): GENTLE, max(round(0.14 * n_edges), 2): MIDDLING}
    for reach, kind in {1: SHARP, **(reaches if n_edges > 1 else {})}.items():
        stride = 1 if reach < 3 else 2 if reach < 12 else 4
        for at in range((n_edges - 1) % stride // 2, n_edges, stride):
            terms += [(at, at, reach, 0, kind), (at, at, 0, reach, kind)]
    for span in (1, 3, 6, 12, 24):
        if span <= 0.7 * n_edges and (span > 1 or not 12 < n_edges < 32):
            reach = max(span // 3, 1)
            terms += [(at, at + span, reach, reach, BAND) for at in range(0, n_edges - span, reach)]
    table = np.array(terms, np.intp).reshape(-1, 5)
    return table[:, :2], table[:, 2:4], table[:, 4]
