"""IDTSKClassifier."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from dfuzzy.base import Classifier, Number, Whole
from dfuzzy.blocks import Plan, Rows, run
from dfuzzy.errors import InputError
from dfuzzy.rules import RuleSet
from dfuzzy.tables.labels import as_rows
from dfuzzy.tables.survey import Survey, survey_rows
from dfuzzy.tsk.imbalanced.correcting import in_terms_of, refit, without
from dfuzzy.tsk.imbalanced.describe import describe
from dfuzzy.tsk.imbalanced.model import CorrectedLinear
from dfuzzy.tsk.imbalanced.own_terms import read_terms
from dfuzzy.tsk.imbalanced.training import train
from dfuzzy.tsk.published import PublishedModel, describe_published, train_published

_PUBLISHED_ONLY = ("n_rules", "l1", "l2", "width")


class IDTSKClassifier(Classifier):
    """A linear classifier, and a few dozen readable fuzzy rules that correct it.

    Probabilities are softmax(b + x W + Σₖ fₖ(x) aₖ), where fₖ is the product of up to four
    conditions on the original columns: ramps, bands, sets of categories and "is missing".
    Rules are found on a sample that keeps rare classes, and b, W and a minimise the penalised
    log loss on all rows. Data beyond the sample are read at most 12 times.

    Parameters
    ----------
    n_layers : int or "auto", default="auto"
        Rounds of added rules; 0 is the linear stage alone. "auto" decides on held-back rows.
    max_rules : int or "auto", default="auto"
        The most rules in all layers together.
    C : float or "auto", default="auto"
        Larger values penalise the linear stage and the rules' effects less.
    terms : dict, optional
        Your own terms, which rules then use for those columns:
        `{"fever": {"high": (38.5, None)}, "town": {"coastal": ["Cork", "Doha"]}}`. A range is
        (from, to) or a trapezoid's four corners, with None on an open side.
    algorithm : {"corrective", "published"}, default="corrective"
        "published" is the paper's algorithm, which is far less accurate.
    n_rules, l1, l2, width : number or "auto", default="auto"
        For "published" only: the rules in each layer, the linear stage's two penalties, and the
        scale of the Gaussians' variances.
    class_weight : "auto", None, "balanced" or dict, default="auto"
        "auto" favours the rare classes of a small table, but only so far that each class's mean
        probability stays within two standard errors of its share. With "balanced" or a dict,
        probabilities refer to the weighted classes.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_, n_rules_, n_layers_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = IDTSKClassifier(max_rules=3, random_state=0).fit(X, y)
    >>> len(model.rules()) <= 3, model.score(X, y) > 0.95
    (True, True)
    """

    _allowed: ClassVar = {
        "n_layers": (Whole(0), "auto"),
        "max_rules": (Whole(0), "auto"),
        "C": (Number(0, above=True), "auto"),
        "class_weight": ("auto", None, "balanced", dict),
        "terms": (dict, None),
        "algorithm": ("corrective", "published"),
        "n_rules": (Whole(1), "auto"),
        "l1": (Number(0), "auto"),
        "l2": (Number(0), "auto"),
        "width": (Number(0, above=True), "auto"),
    }
    _sample_rows: ClassVar[int] = 64_000

    model_: CorrectedLinear | PublishedModel

    def __init__(
        self,
        n_layers: int | str = "auto",
        *,
        max_rules: int | str = "auto",
        C: float | str = "auto",
        terms: dict[Any, dict[str, Any]] | None = None,
        algorithm: str = "corrective",
        n_rules: int | str = "auto",
        l1: float | str = "auto",
        l2: float | str = "auto",
        width: float | str = "auto",
        class_weight: dict[Any, float] | str | None = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_layers = n_layers
        self.max_rules = max_rules
        self.C = C
        self.terms = terms
        self.algorithm = algorithm
        self.n_rules = n_rules
        self.l1 = l1
        self.l2 = l2
        self.width = width
        self.class_weight = class_weight
        self.random_state = random_state

    def check_parameters(self) -> None:
        super().check_parameters()
        if self.algorithm == "published":
            misplaced = [] if self.terms is None else ["terms"]
        else:
            misplaced = [name for name in _PUBLISHED_ONLY if getattr(self, name) != "auto"]
        if misplaced:
            hint = " Use max_rules to limit the rules." if misplaced[0] == "n_rules" else ""
            raise InputError(
                f"The {misplaced[0]!r} parameter has no meaning with "
                f"algorithm={self.algorithm!r}.{hint}"
            )

    def _learn(self, survey: Survey) -> Plan[CorrectedLinear | PublishedModel]:
        factors, shared = self._factors(survey), self._given("n_layers", "max_rules", "C")
        if self.algorithm == "published":
            own_factors = factors if isinstance(self.class_weight, dict) else None
            return train_published(survey, own_factors, **shared, **self._given(*_PUBLISHED_ONLY))
        return train(survey, factors, read_terms(self.terms, survey.schema), **shared)

    def _factors(self, survey: Survey) -> np.ndarray | None:
        return None if self.class_weight == "auto" else self._class_factors(survey)

    def _given(self, *names: str) -> dict[str, Any]:
        return {n: None if getattr(self, n) == "auto" else getattr(self, n) for n in names}

    def drop_rules(self, ids: Iterable[str], X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A copy without these rules, with the linear stage and the other effects refitted.

        The other rules keep their ids and conditions, and a decision threshold is kept too.
        """
        return self.drop_rules_on(ids, as_rows(X, y, sample_weight))

    def drop_rules_on(self, ids: Iterable[str], rows: Rows) -> Self:
        """`drop_rules` for rows that are already lined up, such as a `Dataset`'s."""
        self._require_fitted()
        if not isinstance(self.model_, CorrectedLinear):
            raise InputError("Rules cannot be dropped from a model with algorithm='published'.")
        return run(self._plan_refit(without(self.model_, ids)), rows)

    def _plan_refit(self, model: CorrectedLinear) -> Plan[Self]:
        survey = yield from survey_rows("classes", self._sample_rows, self.training_.seed)
        survey = in_terms_of(survey, self.schema_, self.classes_)
        corrected = copy(self)
        factors, terms = self._factors(survey), read_terms(self.terms, self.schema_)
        corrected.model_ = yield from refit(model, survey, factors, terms, **self._given("C"))
        corrected.training_ = replace(
            self.training_,
            n_rows=survey.n_rows,
            class_rows=survey.census.class_rows,
            class_weights=survey.census.class_weights,
            fingerprint=survey.fingerprint,
        )
        return corrected

    def _rules(self) -> RuleSet:
        if isinstance(self.model_, PublishedModel):
            return describe_published(self.model_, self.schema_, tuple(self.classes_.tolist()))
        return describe(self.model_, self.schema_, tuple(self.classes_.tolist()))

    @property
    def n_rules_(self) -> int:
        return self.model_.n_rules

    @property
    def n_layers_(self) -> int:
        return self.model_.n_layers
