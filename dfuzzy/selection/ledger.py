"""The scores of a search as they arrive, and as `cv_results_`."""

import warnings
from collections import Counter
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.exceptions import FitFailedWarning

from dfuzzy.errors import InputError
from dfuzzy.selection.candidates import Candidates
from dfuzzy.selection.outcomes import Outcome


class Ledger:
    """Arrays of shape (n_candidates, n_folds). `leader` is the best candidate so far."""

    def __init__(self, n_candidates: int, n_folds: int, error_score: Any, metric: str) -> None:
        if error_score != "raise" and not isinstance(error_score, Real):
            raise InputError(f"error_score must be 'raise' or a number, not {error_score!r}.")
        self.metric, self._error_score = metric, error_score
        self.done = np.zeros((n_candidates, n_folds), bool)
        self.failed = np.zeros_like(self.done)
        self.fit_time, self.score_time = np.zeros(self.done.shape), np.zeros(self.done.shape)
        self.n_done = 0
        self.leader: int | None = None
        self.leading_score = -np.inf
        self.estimators: dict[int, Any] = {}
        self._scores: dict[str, np.ndarray] = {}
        self._messages: dict[int, str] = {}
        self._first_failure: Outcome | None = None

    def add(self, outcomes: Iterable[Outcome]) -> None:
        touched = set()
        for outcome in outcomes:
            cell = outcome[:2]
            if outcome.error is not None:
                self._note_failure(outcome)
            if outcome.estimator is not None:
                self.estimators[outcome.fold] = outcome.estimator
            if self.done[cell]:
                continue
            self.done[cell], self.n_done = True, self.n_done + 1
            self.fit_time[cell], self.score_time[cell] = outcome.fit_time, outcome.score_time
            for name, score in outcome.scores.items():
                if name not in self._scores:
                    self._scores[name] = np.full(self.done.shape, np.nan)
                self._scores[name][cell] = score
            touched.add(outcome.candidate)
        self._update_leader(np.array(sorted(touched), np.intp))

    def _note_failure(self, outcome: Outcome) -> None:
        assert outcome.error is not None
        if self._error_score == "raise":
            raise outcome.error
        self.failed[outcome[:2]] = True
        message = f"{type(outcome.error).__name__}: {outcome.error}"
        self._messages.setdefault(outcome.candidate, message)
        if self._first_failure is None or outcome[:2] < self._first_failure[:2]:
            self._first_failure = outcome

    def _update_leader(self, touched: np.ndarray) -> None:
        whole = touched[(self.done[touched] & ~self.failed[touched]).all(axis=1)]
        if not len(whole) or f"test_{self.metric}" not in self._scores:
            return
        means = _over_folds(self._scores[f"test_{self.metric}"][whole])[0]
        best = int(np.nan_to_num(means, nan=-np.inf).argmax())
        if (means[best], -whole[best]) > (self.leading_score, -(self.leader or 0)):
            self.leader, self.leading_score = int(whole[best]), float(means[best])

    def raise_first_error(self) -> None:
        if self._first_failure is not None and self._first_failure.error is not None:
            raise self._first_failure.error

    def scores(self, order: Iterable[str]) -> dict[str, np.ndarray]:
        """Each side's scores by metric, with `error_score` for failed fits, which it warns of."""
        if self.failed.all():
            self.raise_first_error()
        if self._messages:
            counts = Counter(self._messages.values()).most_common(3)
            warnings.warn(
                f"{self.failed.sum():,} of {self.failed.size:,} fits failed, and score "
                f"{self._error_score}. " + " ".join(message for message, _ in counts),
                FitFailedWarning,
                stacklevel=4,
            )
            for scores in self._scores.values():
                scores[self.failed] = self._error_score
        ordered = [f"{side}_{name}" for name in order for side in ("test", "train")]
        return {
            name: self._scores[name] for name in [*ordered, *self._scores] if name in self._scores
        }

    def cv_results(self, candidates: Candidates, order: Iterable[str]) -> dict[str, Any]:
        results: dict[str, Any] = {}
        for name, times in ("fit_time", self.fit_time), ("score_time", self.score_time):
            results[f"mean_{name}"], results[f"std_{name}"] = _over_folds(times)
        for name in dict.fromkeys(name for candidate in candidates for name in candidate):
            results[f"param_{name}"] = _parameter_column(candidates, name)
        results["params"] = candidates
        for name, scores in self.scores(order).items():
            results |= {f"split{fold}_{name}": column for fold, column in enumerate(scores.T)}
            means, deviations = _over_folds(scores)
            results |= {f"mean_{name}": means, f"std_{name}": deviations}
            if name.startswith("test_"):
                losses = np.where(np.isnan(means), np.inf, -means)
                results[f"rank_{name}"] = rankdata(losses, method="min").astype(np.int32)
        if self._messages:
            results["error"] = np.array([*map(self._messages.get, range(len(candidates)))], object)
        return results


def metrics_in(cv_results: Iterable[str]) -> list[str]:
    return [key.removeprefix("mean_test_") for key in cv_results if key.startswith("mean_test_")]


def _over_folds(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Means and deviations. A fold on which no candidate has a score says nothing about them."""
    telling = ~np.isnan(scores).all(axis=0)
    scores = scores[:, telling] if telling.any() and not telling.all() else scores
    with np.errstate(invalid="ignore"):
        return scores.mean(axis=1), scores.std(axis=1)


def _parameter_column(candidates: Candidates, name: str) -> np.ma.MaskedArray:
    rows = [row for row, candidate in enumerate(candidates) if name in candidate]
    values = [candidates[row][name] for row in rows]
    are_numbers = all(issubclass(kind, Real | np.bool_) for kind in set(map(type, values)))
    given = np.array(values) if are_numbers else np.fromiter(values, object, len(values))
    column = np.ma.masked_all(len(candidates), given.dtype)
    column[rows] = given
    return column
