"""cross_validate."""

from contextlib import closing
from typing import Any

import numpy as np

from dfuzzy.base.parameters import draw_seed
from dfuzzy.blocks import Rows, report
from dfuzzy.selection.evaluation import Evaluation
from dfuzzy.selection.inputs import Inputs, from_arrays, from_rows, shares_work
from dfuzzy.selection.ledger import Ledger
from dfuzzy.selection.outcomes import ALL_ROWS
from dfuzzy.selection.scoring import Scoring, read_scoring


def cross_validate(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: Any = "2*n_jobs",
    return_train_score: bool = False,
    return_estimator: bool = False,
    return_indices: bool = False,
    error_score: Any = np.nan,
    times: Any = None,
    bags: Any = None,
    positive: Any = None,
) -> dict[str, Any]:
    """Score an estimator on held-out folds, as scikit-learn's function of this name does.

    X may be on Dask and larger than memory. All folds of one of dfuzzy's estimators then share
    the passes of one fit, and one more pass scores them.

    Parameters
    ----------
    cv, n_jobs, pre_dispatch, positive
        As in `GridSearchCV`.
    groups, times, bags : arrays of shape (n_rows,)
        Groups and bags stay whole, and times make the folds go forward.
    params : dict
        Passed to `fit`. As in scikit-learn, a `sample_weight` here does not weigh the scores.

    Returns
    -------
    dict
        `fit_time`, `score_time`, and `test_score` or `test_<metric>`, each of shape (n_folds,).

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from dfuzzy import TSKClassifier
    >>> scores = cross_validate(TSKClassifier(3, random_state=0), *load_iris(return_X_y=True))
    >>> bool(scores["test_score"].mean() > 0.9)
    True
    """
    metrics = _checked(estimator, scoring, positive)
    given = {"groups": groups, "times": times, "bags": bags} | (params or {})
    inputs = from_arrays(estimator, X, y, given, cv, bool(metrics.called), weighs=False)
    options = (return_train_score, return_estimator, False)
    results = _evaluate(estimator, inputs, metrics, n_jobs, error_score, *options, verbose)
    if return_indices:
        results["indices"] = dict(
            zip(("train", "test"), zip(*inputs.indices(), strict=True), strict=True)
        )
    return results


def cross_validate_rows(
    estimator: Any,
    rows: Rows,
    *,
    cv: Any = None,
    scoring: Any = None,
    positive: Any = None,
    final: bool = False,
    target_name: str | None = None,
    error_score: Any = "raise",
    n_jobs: int | None = None,
    return_estimator: bool = False,
) -> dict[str, Any]:
    """`cross_validate` on rows that are lined up, whose weights count in the scores too.

    The result also has `folds`, and with `final=True` has `final`: the estimator fitted on all
    rows, in the same passes as the folds.
    """
    metrics = _checked(estimator, scoring, positive)
    inputs = from_rows(estimator, rows, cv, bool(metrics.called), target_name)
    options = (False, return_estimator, final)
    results = _evaluate(estimator, inputs, metrics, n_jobs, error_score, *options, verbose=0)
    return results | {"folds": inputs.folds}


def _checked(estimator: Any, scoring: Any, positive: Any) -> Scoring:
    if shares := shares_work(estimator):
        estimator.check_parameters()
    return read_scoring(scoring, estimator, positive, shares)


def _evaluate(
    estimator: Any,
    inputs: Inputs,
    scoring: Scoring,
    n_jobs: int | None,
    error_score: Any,
    train: bool,
    keep: bool,
    final: bool,
    verbose: int,
) -> dict[str, Any]:
    n_folds = len(inputs.folds)
    ledger = Ledger(1, n_folds, error_score, "score")
    seed = draw_seed(None) if inputs.rows and estimator.random_state is None else 0
    evaluation = Evaluation(estimator, [{}], inputs, scoring, seed, n_jobs, train, keep, final)
    with closing(evaluation.outcomes(~ledger.done)) as batches:
        for outcomes in batches:
            ledger.add(outcomes)
            report("cross-validate", ledger.n_done, n_folds)
            if verbose:
                print(f"{ledger.n_done} of {n_folds} folds done")
    results: dict[str, Any] = {"fit_time": ledger.fit_time[0], "score_time": ledger.score_time[0]}
    if keep:
        results["estimator"] = [ledger.estimators.get(fold) for fold in range(n_folds)]
    if final:
        results["final"] = ledger.estimators[ALL_ROWS]
    return results | {name: scores[0] for name, scores in ledger.scores(scoring.scorers).items()}
