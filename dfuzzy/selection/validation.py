"""cross_validate."""

from contextlib import closing
from typing import Any

import numpy as np

from dfuzzy.blocks import report
from dfuzzy.selection.evaluation import Evaluation
from dfuzzy.selection.inputs import from_arrays, shares_work
from dfuzzy.selection.ledger import Ledger
from dfuzzy.selection.scoring import read_scoring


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
    if shares := shares_work(estimator):
        estimator.check_parameters()
    metrics = read_scoring(scoring, estimator, positive, shares)
    given = {"groups": groups, "times": times, "bags": bags} | (params or {})
    inputs = from_arrays(estimator, X, y, given, cv, bool(metrics.called), weighs=False)
    evaluation = Evaluation(
        estimator, [{}], inputs, metrics, None, n_jobs, return_train_score, return_estimator
    )
    n_folds = len(inputs.folds)
    ledger = Ledger(1, n_folds, error_score, "score")
    with closing(evaluation.outcomes(~ledger.done)) as batches:
        for outcomes in batches:
            ledger.add(outcomes)
            report("cross-validate", ledger.n_done, n_folds)
            if verbose:
                print(f"{ledger.n_done} of {n_folds} folds done")
    results: dict[str, Any] = {"fit_time": ledger.fit_time[0], "score_time": ledger.score_time[0]}
    if return_estimator:
        results["estimator"] = [ledger.estimators.get(fold) for fold in range(n_folds)]
    results |= {name: scores[0] for name, scores in ledger.scores(metrics.scorers).items()}
    if return_indices:
        train, test = zip(*inputs.indices(), strict=True)
        results["indices"] = {"train": train, "test": test}
    return results
