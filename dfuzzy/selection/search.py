"""GridSearchCV and RandomizedSearchCV."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np

from dfuzzy.blocks import Rows, report
from dfuzzy.errors import InputError, suggest
from dfuzzy.selection.candidates import Candidates, check_names, draw_candidates, list_grid
from dfuzzy.selection.checkpoint import Checkpoint
from dfuzzy.selection.delegation import BestModel
from dfuzzy.selection.evaluation import Evaluation
from dfuzzy.selection.identity import identify
from dfuzzy.selection.inputs import SPLIT_FIELDS, Inputs, from_arrays, from_rows, shares_work
from dfuzzy.selection.ledger import Ledger, metrics_in
from dfuzzy.selection.plain import configured
from dfuzzy.selection.scoring import Scoring, read_scoring


class SearchProgress(NamedTuple):
    """Counts are of fits; `done` includes those `resumed` from a checkpoint.

    The best candidate is the best of those that have finished every fold, and None before.
    """

    done: int
    total: int
    resumed: int
    seconds_left: float | None
    best_params: dict[str, Any] | None
    best_score: float | None
    metric: str

    def __str__(self) -> str:
        left = "" if self.seconds_left is None else f", {self.seconds_left:,.0f} s left"
        values = ", ".join(f"{name}={value}" for name, value in (self.best_params or {}).items())
        best = "" if self.best_score is None else f"; best {self.best_score:.4f} with {values}"
        return f"{self.done:,} of {self.total:,} fits{left}{best}"


@dataclass(eq=False, repr=False)
class _Search(BestModel):
    estimator: Any
    _: KW_ONLY
    scoring: Any = None
    n_jobs: int | None = None
    refit: Any = True
    cv: Any = None
    verbose: int = 0
    pre_dispatch: Any = "2*n_jobs"
    error_score: Any = np.nan
    return_train_score: bool = False
    checkpoint: Any = None
    progress: Callable[[SearchProgress], None] | None = None
    positive: Any = None

    def _candidates(self, seed: int | None) -> Candidates:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Search, then fit the best candidate on all rows.

        `groups` and `times` in `params` decide the folds. The rest, such as `sample_weight` or
        `bags`, go to the estimator's `fit`, and `sample_weight` weighs the scores too.
        """
        fit_params = {k: v for k, v in params.items() if k not in SPLIT_FIELDS and v is not None}
        return self._search(
            lambda calls: from_arrays(self.estimator, X, y, params, self.cv, calls, weighs=True),
            lambda best, _: best.fit(X, y, **fit_params),
        )

    def fit_rows(self, rows: Rows, target_name: str | None = None) -> Self:
        """The same on rows that are already lined up, such as a `Dataset`'s."""
        return self._search(
            lambda calls: from_rows(self.estimator, rows, self.cv, calls, target_name),
            lambda best, inputs: best.fit_rows(inputs.rows, target_name),
        )

    def _search(self, split: Callable[[bool], Inputs], refit: Callable[[Any, Inputs], Any]) -> Self:
        scoring = read_scoring(
            self.scoring, self.estimator, self.positive, shares_work(self.estimator)
        )
        if scoring.is_multiple:
            self._check_refit(list(scoring.scorers))
        checkpoint = None if self.checkpoint is None else Checkpoint(self.checkpoint)
        candidates = self._candidates(checkpoint.seed if checkpoint else None)
        check_names(self.estimator, candidates)
        inputs = split(bool(scoring.called))
        ledger = self._evaluate(candidates, inputs, scoring, checkpoint)

        for name in [name for name in vars(self) if name.startswith(("best_", "refit_"))]:
            delattr(self, name)
        self.cv_results_ = ledger.cv_results(candidates, scoring.scorers)
        self.n_splits_ = len(inputs.folds)
        self.scorer_ = scoring.scorers if scoring.is_multiple else scoring.scorers["score"]
        self._choose(ledger, scoring)
        if self.refit:
            start, best = time.perf_counter(), configured(self.estimator, self.best_params_)
            if inputs.rows is None and inputs.plain is not None:
                inputs.plain.fit(best)
            else:
                refit(best, inputs)
            self.best_estimator_, self.refit_time_ = best, time.perf_counter() - start
        return self

    def _evaluate(
        self,
        candidates: Candidates,
        inputs: Inputs,
        scoring: Scoring,
        checkpoint: Checkpoint | None,
    ) -> Ledger:
        is_named = isinstance(self.refit, str) and (scoring.is_multiple or callable(self.scoring))
        metric = self.refit if is_named else next(iter(scoring.scorers))
        ledger = Ledger(len(candidates), len(inputs.folds), self.error_score, metric)
        seed = checkpoint.seed if checkpoint else None
        evaluation = Evaluation(
            self.estimator, candidates, inputs, scoring, seed, self.n_jobs, self.return_train_score
        )
        with ExitStack() as stack:
            recorder = None
            if checkpoint:
                names = ("scoring", "positive", "return_train_score")
                settings = {name: getattr(self, name) for name in names}
                checkpoint.claim(identify(self.estimator, candidates, inputs, settings))
                for outcomes in checkpoint.finished():
                    ledger.add(outcomes)
                recorder = stack.enter_context(checkpoint.recording())
            resumed, start = ledger.n_done, time.monotonic()
            self._report(ledger, candidates, resumed, start)
            for outcomes in stack.enter_context(closing(evaluation.outcomes(~ledger.done))):
                if recorder:
                    recorder.add(outcomes)
                ledger.add(outcomes)
                self._report(ledger, candidates, resumed, start)
        return ledger

    def _report(self, ledger: Ledger, candidates: Candidates, resumed: int, start: float) -> None:
        done, total, left = ledger.n_done, ledger.done.size, None
        if done > resumed:
            left = (time.monotonic() - start) * (total - done) / (done - resumed)
        best: Any = (None, None)
        if ledger.leader is not None:
            best = (candidates[ledger.leader], ledger.leading_score)
        metric = self.scoring if isinstance(self.scoring, str) else ledger.metric
        state = SearchProgress(done, total, resumed, left, best[0], best[1], metric)
        if self.progress:
            self.progress(state)
        else:
            report("search", done, total)
        if self.verbose:
            print(state, flush=True)

    def _check_refit(self, metrics: list[str]) -> None:
        if self.refit and not callable(self.refit) and self.refit not in metrics:
            raise InputError(
                f"With several metrics, refit must name one of them ({', '.join(metrics)}) "
                f"or be a callable or False, not {self.refit!r}.{suggest(str(self.refit), metrics)}"
            )

    def _choose(self, ledger: Ledger, scoring: Scoring) -> None:
        results = self.cv_results_
        metrics = metrics_in(results)
        self.multimetric_ = scoring.is_multiple or metrics != ["score"]
        if self.multimetric_:
            self._check_refit(metrics)
            if not self.refit:
                return
        if callable(self.refit):
            index = self.refit(results)
            if not isinstance(index, Integral) or not 0 <= int(index) < len(results["params"]):
                raise InputError(f"refit must return the number of a candidate, not {index!r}.")
        else:
            metric = self.refit if self.multimetric_ else "score"
            index = results[f"rank_test_{metric}"].argmin()
            if np.isnan(results[f"mean_test_{metric}"][index]):
                ledger.raise_first_error()
                raise InputError(
                    "The metric is undefined on these folds, so no candidate is best. "
                    "Use fewer folds or another metric."
                )
            self.best_score_ = results[f"mean_test_{metric}"][index]
        self.best_index_, self.best_params_ = int(index), results["params"][index]


@dataclass(eq=False, repr=False)
class GridSearchCV(_Search):
    """Cross-validate every combination of parameters, as scikit-learn's class of this name does.

    Candidates of dfuzzy's estimators share their passes over the data and all equal work, so X
    may be on Dask and larger than memory. Any other estimator is fitted by plain tasks over one
    shared copy of the data.

    Parameters
    ----------
    estimator, param_grid, scoring, refit, verbose, error_score, return_train_score
        As in scikit-learn. `scoring` also takes the names in `dfuzzy.metrics`.
    cv : int, Shuffled, Holdout, Forward, splitter or pairs of row numbers, default=5
        A number gives scikit-learn's folds, unless `fit` is given `groups` or `times`.
    n_jobs : int or None
        The cores to use without a Dask client. None uses all, once that pays.
    pre_dispatch
        Accepted for compatibility. Only a few tasks for each core ever wait.
    checkpoint : path, URL or None
        A folder for finished fits, from which the same search goes on if it is stopped.
    progress : callable or None
        Called with a `SearchProgress` whenever results arrive.
    positive : label or None
        The class that metrics such as "f1" and "roc_auc" are about.

    Attributes
    ----------
    cv_results_, best_estimator_, best_params_, best_score_, best_index_, n_splits_, refit_time_
        As in scikit-learn. If a fit failed, `cv_results_["error"]` has each candidate's error.
        `best_score_` is optimistic, since it was chosen as the largest.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from dfuzzy import TSKClassifier
    >>> model = TSKClassifier(3, random_state=0)
    >>> search = GridSearchCV(model, {"C": [1e-9, 10]}, scoring="neg_log_loss")
    >>> search.fit(*load_iris(return_X_y=True)).best_params_
    {'C': 10}
    """

    param_grid: Any

    def _candidates(self, seed: int | None) -> Candidates:
        return list_grid(self.param_grid)


@dataclass(eq=False, repr=False)
class RandomizedSearchCV(_Search):
    """Cross-validate `n_iter` random candidates: for one `random_state`, scikit-learn's very ones.

    `param_distributions` has a list or a SciPy distribution for each parameter. The rest is as in
    `GridSearchCV`. Without a `random_state`, a checkpoint remembers the draw.
    """

    param_distributions: Any
    _: KW_ONLY
    n_iter: int = 10
    random_state: Any = None

    def _candidates(self, seed: int | None) -> Candidates:
        random_state = seed if self.random_state is None else self.random_state
        return draw_candidates(self.param_distributions, self.n_iter, random_state)
