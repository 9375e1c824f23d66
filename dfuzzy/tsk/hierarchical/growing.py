"""Choosing a layer's rules on the sample: draw many, improve them, and keep the best."""

from copy import copy
from dataclasses import replace

import numpy as np

from dfuzzy.kernels.short_rules import UNUSED, rule_firing
from dfuzzy.tables.ordering import column_batches
from dfuzzy.tsk.hierarchical.chain import Premises

RIDGE = 0.75  # a prior of about ±1.6 on what one rule adds to the log-odds

_DRAWS = 16  # rules that are grown side by side; twice as many make up for growing on a draw
_ROUNDS = 12  # for a full layer; each keeps its share of the rules
_RULE_PRICE = 1.0  # in units of chi-squared
_CONDITION_PRICE = 0.5
_MOST_GRADES = 2**23
_FEWEST_CONDITIONS = 256
_SEARCHED_INPUTS = (100, 512)
_GROWING_ROWS = 3000
_EVEN_SHARE = 0.3  # of the draws, beside those that go by the residuals
_FAINT = 1e-6


def promising_inputs(inputs: np.ndarray, targets: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Of many inputs, those whose value or distance from the mean says most about the targets."""
    most = int(np.clip(len(weight) // 4, *_SEARCHED_INPUTS))
    if len(inputs) <= most:
        return np.arange(len(inputs))
    fit, shares, merits = _ForwardFit(targets, weight), weight / weight.sum(), np.zeros(len(inputs))
    for batch in column_batches(np.arange(len(inputs)), len(weight)):
        centred = inputs[batch] - (inputs[batch] @ shares)[:, None]
        units = np.abs(centred) @ shares + 1e-300
        values = np.clip(centred / units[:, None], -3, 3).astype(np.float32)
        merits[batch] = np.maximum(fit.gains_alone(values), fit.gains_alone(np.abs(values)))
    return np.sort(np.argsort(-merits, kind="stable")[:most])


def choose_rules(
    possible: Premises,
    inputs: np.ndarray,
    targets: np.ndarray,
    weight: np.ndarray,
    n_rules: int,
    max_conditions: int,
    rng: np.random.Generator,
) -> Premises:
    """Up to `n_rules` rules over the `possible` conditions; fewer if no more stand out from noise.

    `targets` has shape (n_rows, n_classes), and `weight` is scaled so that a fall in the weighted
    squared error is a chi-squared statistic.
    """
    fit = _ForwardFit(targets, weight)
    possible = _screened(possible, inputs, fit)
    grades = _all_grades(possible, inputs)
    rules = np.empty((0, max_conditions), np.int64)
    idle_rounds, has_many_rows = 0, len(weight) > 2 * _GROWING_ROWS
    while len(grades) and len(rules) < n_rules and idle_rounds < 2:
        drawn = _draw_starts(rules, len(grades), _DRAWS * (2 if has_many_rows else 1), rng)
        seen = _telling_rows(grades, fit, rng) if has_many_rows else (grades, fit)
        pool = _grow(drawn, *seen, possible.sources, rng)
        prices = _RULE_PRICE + _CONDITION_PRICE * (pool != UNUSED).sum(axis=1)
        most = min(-(-n_rules // _ROUNDS), n_rules - len(rules))
        kept = fit.take_best(rule_firing(grades, pool), prices, most)
        rules = np.vstack([rules, pool[kept]])
        idle_rounds = 0 if kept else idle_rounds + 1
    used = np.unique(rules[rules != UNUSED])
    rules = np.where(rules == UNUSED, UNUSED, np.searchsorted(used, rules))
    return replace(_only(possible, used), rules=rules)


class _ForwardFit:
    """Ridge regression that gains one column at a time, by Gram-Schmidt. Rows carry √weight."""

    def __init__(self, targets: np.ndarray, weight: np.ndarray) -> None:
        self.root = np.sqrt(weight).astype(np.float32)
        self.total = float(weight.sum())
        centred = targets - weight @ targets / self.total
        self.residuals = np.ascontiguousarray(centred.T, dtype=np.float32) * self.root
        self._basis = [self.root / np.float32(np.sqrt(self.total))]

    def take_best(self, firing: np.ndarray, prices: np.ndarray, most: int) -> list[int]:
        """Add up to `most` of these columns, while one lowers the error by more than its price."""
        basis, columns = np.array(self._basis), firing * self.root
        columns -= (columns @ basis.T) @ basis
        taken: list[int] = []
        for _ in range(most):
            sizes = np.einsum("ij,ij->i", columns, columns) + RIDGE
            gains = ((columns @ self.residuals.T) ** 2).sum(axis=1) / sizes - prices
            gains[taken] = 0
            best = int(gains.argmax())
            if gains[best] <= 0:
                break
            direction = columns[best] / np.sqrt(sizes[best])
            self.residuals -= np.outer(self.residuals @ direction, direction)
            columns -= np.outer(columns @ direction, direction)
            self._basis.append(direction)
            taken.append(best)
        return taken

    def gains_alone(self, values: np.ndarray) -> np.ndarray:
        """The fall in error from each row of `values`, as the only column."""
        columns = values * self.root
        spread = self.spread(columns @ self.root, np.einsum("ij,ij->i", columns, columns))
        return ((columns @ self.residuals.T) ** 2).sum(axis=1) / spread

    def spread(self, sums: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """Σ w (f - mean f)² and the ridge, from Σ w f and Σ w f²."""
        return np.maximum(squares - sums * sums / self.total, 0) + RIDGE


def _only(premises: Premises, conditions: np.ndarray | slice) -> Premises:
    return replace(premises, sources=premises.sources[conditions], terms=premises.terms[conditions])


def _batches(premises: Premises, inputs: np.ndarray) -> list[slice]:
    size = max(2**18 // inputs.shape[1], 14)
    return [slice(start, start + size) for start in range(0, len(premises.sources), size)]


def _all_grades(premises: Premises, inputs: np.ndarray) -> np.ndarray:
    grades = np.empty((len(premises.sources), inputs.shape[1]), np.float32)
    for batch in _batches(premises, inputs):
        found = _only(premises, batch).grades(inputs)
        grades[batch] = found * (found > _FAINT)
    return grades


def _screened(possible: Premises, inputs: np.ndarray, fit: _ForwardFit) -> Premises:
    """If all grades would not fit in memory, keep the inputs whose best condition does most."""
    room = max(_MOST_GRADES // inputs.shape[1], _FEWEST_CONDITIONS)
    if len(possible.sources) <= room:
        return possible
    merits = np.zeros(len(inputs))
    for batch in _batches(possible, inputs):
        gains = fit.gains_alone(_only(possible, batch).grades(inputs).astype(np.float32))
        np.maximum.at(merits, possible.sources[batch], gains)
    return _only(possible, np.sort(np.argsort(-merits[possible.sources], kind="stable")[:room]))


def _draw_starts(
    rules: np.ndarray, n_conditions: int, n_draws: int, rng: np.random.Generator
) -> np.ndarray:
    """Empty rules, single random conditions, and random parts of the rules so far."""
    starts = np.full((n_draws, rules.shape[1]), UNUSED)
    starts[n_draws // 8 :, -1] = rng.integers(n_conditions, size=n_draws - n_draws // 8)
    if len(rules):
        parts = rng.permuted(rules[rng.integers(len(rules), size=n_draws // 2)], axis=1)
        parts[:, :-2] = UNUSED
        starts[-len(parts) :] = parts
    return starts


def _telling_rows(
    grades: np.ndarray, fit: _ForwardFit, rng: np.random.Generator
) -> tuple[np.ndarray, _ForwardFit]:
    """A draw of rows that favours large residuals, reweighted so that sums are unbiased."""
    need = fit.root * np.sqrt(np.einsum("ij,ij->j", fit.residuals, fit.residuals))
    need = need / (need.sum() + 1e-30) + _EVEN_SHARE * fit.root**2 / fit.total
    for _ in range(4):
        need *= _GROWING_ROWS / np.minimum(need, 1).sum()
    rows = np.flatnonzero(rng.random(len(need)) < need)
    few, factors = copy(fit), np.minimum(need[rows], 1) ** -0.5
    few.root, few.residuals = fit.root[rows] * factors, fit.residuals[:, rows] * factors
    few.total = float(few.root @ few.root)
    return grades.take(rows, axis=1), few


def _grow(
    rules: np.ndarray,
    grades: np.ndarray,
    fit: _ForwardFit,
    sources: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Fill each place of each rule in turn with its best condition; return all stages.

    Each rule follows one class's residuals, so that a step is two matrix products for all.
    """
    errors = np.einsum("ij,ij->i", fit.residuals, fit.residuals).astype(np.float64) ** 0.5 + 1e-12
    followed = fit.residuals[rng.choice(len(errors), len(rules), p=errors / errors.sum())]
    stages, length, squares = [], rules.shape[1], grades * grades
    sizes = np.bincount(sources)  # conditions are sorted by their input, which a rule reads once
    ends = np.cumsum(sizes)[sources]
    firsts = ends - sizes[sources]
    for step in range(length + 1):  # the last step retries the first choice
        rules = rules.copy()
        rules[:, step % length] = UNUSED
        rest = rule_firing(grades, rules) * fit.root
        products = np.vstack([rest * followed, rest * fit.root]) @ grades.T
        slopes, sums = products[: len(rules)], products[len(rules) :]
        gains = slopes * slopes / fit.spread(sums, (rest * rest) @ squares.T)
        for rule, place in np.argwhere(rules != UNUSED).tolist():
            gains[rule, firsts[rules[rule, place]] : ends[rules[rule, place]]] = -1
        best = gains.argmax(axis=1)
        rules[:, step % length] = np.where(gains[np.arange(len(best)), best] < 0, UNUSED, best)
        stages.append(rules)
    return np.unique(np.sort(np.vstack(stages), axis=1), axis=0)
