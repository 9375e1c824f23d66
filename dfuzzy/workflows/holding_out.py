"""The folds that options ask for, and fits that are scored on them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sklearn.base import clone

from dfuzzy.blocks import Plan, Together, Within
from dfuzzy.errors import InputError
from dfuzzy.folds import Fold, Forward, Given, Holdout, Shuffled
from dfuzzy.folds.given import brings_folds
from dfuzzy.tables.dataset import Dataset
from dfuzzy.workflows.steps import Fitting

DEFAULT_FOLDS = 5
DEFAULT_SHARE = 0.2
MOST_ROWS_FOR_FOLDS = 50_000


class Scheme(NamedTuple):
    cv: Shuffled | Holdout | Forward | Given
    words: str


def choose_scheme(settings: Fitting, dataset: Dataset) -> Scheme:
    cv, share, gap = settings.cv, settings.holdout, settings.gap or 0
    in_time = "times" in dataset.like.fields
    if cv is None and share is None:
        if brings_folds(dataset.like.fields):
            return Scheme(Given(), f"the data's own {dataset.n_folds} folds")
        share = DEFAULT_SHARE if dataset.n_rows > MOST_ROWS_FOR_FOLDS else None
    whole = next((name for name in ("groups", "bags") if name in dataset.like.fields), "")
    how = f", {whole} kept whole" if whole else ""
    if share is not None:
        which = "the latest" if in_time else "a random"
        return Scheme(Holdout(share, settings.seed, gap), f"{which} {100 * share:g}%{how}")
    n_splits = cv or DEFAULT_FOLDS
    if in_time:
        return Scheme(Forward(n_splits, gap), f"{n_splits} folds, forward in time")
    return Scheme(Shuffled(n_splits, random_state=settings.seed), f"{n_splits} folds{how}")


class Scorecard(NamedTuple):
    """What to tally on held-out rows. `threshold` is a probability fixed beforehand."""

    metrics: tuple[str, ...]
    positive: Any
    threshold: float | None = None


def plan_fit_and_folds(
    model: Any, folds: Sequence[Fold], card: Scorecard, target_name: str | None
) -> Plan[list[Any]]:
    """Fit the model on all rows and, in the same passes, tally a copy of it on each fold.

    A fold that cannot be fitted gives its error in place of a tally.
    """
    copies = [_plan_fold(clone(model), fold, card) for fold in folds]
    _, *tallies = yield from Together([_plan_fit(model, card, target_name), *copies])
    return tallies


def _plan_fit(model: Any, card: Scorecard, target_name: str | None = None) -> Plan[None]:
    yield from model.plan_fit(target_name)
    if card.threshold is not None:
        model.threshold_ = (model.classes_.tolist().index(card.positive), card.threshold)


def _plan_fold(model: Any, fold: Fold, card: Scorecard) -> Plan[Any]:
    try:
        yield from Within(fold.train, _plan_fit(model, card))
        return (yield from Within(fold.test, model.plan_tally(card.metrics, card.positive)))
    except InputError as error:
        return error
