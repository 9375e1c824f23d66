"""TSKClassifier and TSKRegressor."""

from typing import Any, ClassVar

import numpy as np

from dfuzzy.base import Classifier, Estimator, Number, Regressor, Whole
from dfuzzy.blocks import Plan
from dfuzzy.rules import RuleSet
from dfuzzy.tables.survey import Survey
from dfuzzy.tsk.describe import describe
from dfuzzy.tsk.system import TSKSystem
from dfuzzy.tsk.training import train


class _TSK(Estimator):
    _allowed: ClassVar = {
        "n_rules": (Whole(1), "auto"),
        "order": (Whole(0, 1),),
        "C": (Number(0, above=True), "auto"),
        "width": (Number(0, above=True), "auto"),
        "m": (Number(1, above=True), "auto"),
    }
    _sample_rows: ClassVar[int] = 8000

    model_: TSKSystem

    def __init__(
        self,
        n_rules: int | str = "auto",
        *,
        order: int = 1,
        C: float | str = "auto",
        width: float | str = "auto",
        m: float | str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_rules = n_rules
        self.order = order
        self.C = C
        self.width = width
        self.m = m
        self.random_state = random_state

    def _train(self, survey: Survey, class_factors: np.ndarray | None) -> Plan[TSKSystem]:
        n_rules = None if self.n_rules == "auto" else int(self.n_rules)
        m, width, C = (None if x == "auto" else float(x) for x in (self.m, self.width, self.C))
        return train(survey, class_factors, n_rules, int(self.order), m, width, C)

    @property
    def n_rules_(self) -> int:
        return len(self.model_.consequents)

    @property
    def C_(self) -> float:
        return self.model_.C

    @property
    def width_(self) -> float:
        return self.model_.width


class TSKClassifier(_TSK, Classifier):
    """A Takagi-Sugeno-Kang classifier with Gaussian IF-parts from fuzzy c-means.

    Inputs that say more about the target count more in the IF-parts.
    The THEN-parts are a = (I / 2C + ΦᵀWΦ)⁻¹ ΦᵀWT, with T the centred one-hot classes. They are
    then remixed so that the softmax of the scores is calibrated on leave-one-out outputs.
    Large data are read four times: a survey, two FCM passes and the Gram matrix.

    Parameters
    ----------
    n_rules : int or "auto", default="auto"
        "auto" grows with the rows, up to 32 at order 1. Never more than the distinct rows.
    order : {0, 1}, default=1
        Whether a THEN-part is a constant or a linear function.
    C : float or "auto", default="auto"
        Larger values penalise less. "auto" minimises the leave-one-out error, or above 4,000
        rows its generalised form.
    width : float or "auto", default="auto"
        Scales the Gaussians' variances. "auto" cross-validates on a sample, at its best C.
    m : float or "auto", default="auto"
        The fuzzifier of FCM, as in `FuzzyCMeans`.
    class_weight : dict, "balanced" or None
        "balanced" with `order=0` is W-zero-TSK. Probabilities then refer to the weighted classes.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_, n_rules_, C_, width_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = TSKClassifier(n_rules=3, random_state=0).fit(X, y)
    >>> len(model.rules()), model.score(X, y) > 0.95
    (3, True)
    """

    def __init__(
        self,
        n_rules: int | str = "auto",
        *,
        order: int = 1,
        C: float | str = "auto",
        width: float | str = "auto",
        m: float | str = "auto",
        class_weight: dict[Any, float] | str | None = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(n_rules, order=order, C=C, width=width, m=m, random_state=random_state)
        self.class_weight = class_weight

    def _learn(self, survey: Survey) -> Plan[TSKSystem]:
        return self._train(survey, self._class_factors(survey))

    def _rules(self) -> RuleSet:
        return describe(self.model_, self.schema_, tuple(self.classes_.tolist()), "softmax")


class TSKRegressor(_TSK, Regressor):
    """A Takagi-Sugeno-Kang regressor with Gaussian IF-parts from fuzzy c-means.

    The parameters, the passes and the formula are those of `TSKClassifier`, with the centred
    target as T, and without class weights.

    Examples
    --------
    >>> X = np.linspace(0, 6, 200).reshape(-1, 1)
    >>> y = np.sin(X[:, 0])
    >>> TSKRegressor(n_rules=5, random_state=0).fit(X, y).score(X, y) > 0.999
    True
    """

    def _learn(self, survey: Survey) -> Plan[TSKSystem]:
        return self._train(survey, None)

    def _rules(self) -> RuleSet:
        target = self.training_.target_name or "y"
        return describe(self.model_, self.schema_, (target,), "identity")
