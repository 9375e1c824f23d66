"""From what a user gives as `scoring` to metrics that run blockwise and scorers to call."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from sklearn.base import is_regressor
from sklearn.metrics import check_scoring, get_scorer, get_scorer_names

from dfuzzy.base import Estimator
from dfuzzy.errors import InputError, suggest
from dfuzzy.metrics import METRICS, Scorer, check_metrics

_OWN_NAMES = frozenset(name for names in METRICS.values() for name in names)


@dataclass(frozen=True, eq=False)
class Scoring:
    """Metrics by their names in the results. A lone metric is called "score".

    `scorers` has a callable for each. A search computes those in `blockwise` by their metric's
    name instead, and the rest through `called`.
    """

    scorers: dict[str, Callable[..., Any]]
    blockwise: dict[str, str]
    called: dict[str, Callable[..., Any]]
    is_multiple: bool
    positive: Any


def read_scoring(scoring: Any, estimator: Any, positive: Any, shares: bool) -> Scoring:
    """Refuse unknown metrics. `shares` says that the estimator's fits are plans."""
    is_multiple = not (scoring is None or isinstance(scoring, str) or callable(scoring))
    asked = _by_name(scoring) if is_multiple else {"score": scoring}
    scorers = {key: _scorer(metric, estimator, positive, shares) for key, metric in asked.items()}
    blockwise = {key: s.metric for key, s in scorers.items() if shares and _is_ours(s, positive)}
    called = {key: scorer for key, scorer in scorers.items() if key not in blockwise}
    if len(called) > 1 and all(isinstance(asked[key], str) for key in called):
        # One scorer for scikit-learn's metrics predicts once for them all.
        theirs = {k: s for k, s in called.items() if not isinstance(s, Scorer)}
        theirs = {k: s for k, s in theirs.items() if "max_error" not in asked[k]}  # no weights
        if theirs:
            called = {k: s for k, s in called.items() if k not in theirs}
            called[""] = check_scoring(estimator, theirs)
    return Scoring(scorers, blockwise, called, is_multiple, positive)


def _is_ours(scorer: Any, positive: Any) -> bool:
    return isinstance(scorer, Scorer) and scorer.positive == positive


def _by_name(scoring: Any) -> dict[str, Any]:
    if isinstance(scoring, list | tuple | set) and all(isinstance(name, str) for name in scoring):
        names = sorted(scoring) if isinstance(scoring, set) else scoring
        scoring = {name: name for name in names}
    if not isinstance(scoring, Mapping) or not scoring or {*map(type, scoring)} != {str}:
        raise InputError(
            "scoring must be a metric's name, a callable, a list of names, or a dict from names "
            f"to either, not {scoring!r}."
        )
    return dict(scoring)


def _scorer(metric: Any, estimator: Any, positive: Any, shares: bool) -> Any:
    if metric is None and shares:
        metric = estimator.default_metric
    if not isinstance(metric, str):
        try:
            return check_scoring(estimator, metric)
        except (TypeError, ValueError) as error:
            raise InputError(str(error)) from None
    theirs = get_scorer_names()
    if metric not in _OWN_NAMES and metric not in theirs:
        known = sorted({*_OWN_NAMES, *theirs})
        hint = suggest(metric, known) or f" The metrics are {', '.join(known)}."
        raise InputError(f"Unknown metric {metric!r}.{hint}")
    if metric not in _OWN_NAMES:
        return get_scorer(metric)
    if isinstance(estimator, Estimator):
        estimator.check_metrics(metric)
    elif is_regressor(estimator):
        check_metrics(metric, "numbers")
    if shares or positive is not None or metric not in theirs:
        return Scorer(metric, positive)
    return get_scorer(metric)
