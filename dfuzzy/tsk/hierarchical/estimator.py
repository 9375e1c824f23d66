"""HierarchicalTSKClassifier."""

from typing import Any, ClassVar

from dfuzzy.base import Classifier, Number, Whole
from dfuzzy.blocks import Plan
from dfuzzy.rules import RuleSet
from dfuzzy.tables.survey import Survey
from dfuzzy.tsk.hierarchical.chain import Chain
from dfuzzy.tsk.hierarchical.describe import describe
from dfuzzy.tsk.hierarchical.module import Settings
from dfuzzy.tsk.hierarchical.terms import auto_width
from dfuzzy.tsk.hierarchical.training import train


class HierarchicalTSKClassifier(Classifier):
    """H-TSK-FS: a chain of zero-order TSK modules with short rules, each trained once.

    A layer reads the original features, shifted by a projection of the best earlier decisions,
    the decisions of all earlier layers, and the similarities to some stored rows. Its rules are
    chosen on a sample. Its THEN-parts are a = (I / 2C + ΦᵀWΦ)⁻¹ ΦᵀWT on all rows, with T what
    the earlier layers' scores still lack. Large data are read once, and once more for each layer.

    Parameters
    ----------
    n_layers : int or "auto", default="auto"
        "auto" adds layers, up to five, while they help on held-out rows. Any chain ends at a
        layer that finds no rule.
    n_rules : int, default=40
        The most rules in a layer. A layer takes only rules that stand out from noise.
    C : float or "auto", default="auto"
        Larger values penalise the last layer less. Earlier layers, and "auto", minimise
        generalised cross-validation.
    max_conditions : int, default=4
        The most conditions in a rule.
    n_stored : int, default=16
        Rows that each later layer may compare a row with. Those that rules use stay in the model.
    alpha : float, default=0.03
        The most that the projection shifts a feature, in standard deviations.
    width : float or "auto", default="auto"
        The standard deviation of the Gaussian terms, in steps between neighbouring terms.
        "auto" falls from 0.8 to 0.45 as the rows grow.
    class_weight : dict, "balanced" or None
        Probabilities then refer to the weighted classes.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_, n_layers_, n_rules_ (in all layers), C_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = HierarchicalTSKClassifier(n_layers=2, n_rules=5, random_state=0).fit(X, y)
    >>> len(model.rules()) <= 10, model.score(X, y) > 0.95
    (True, True)
    """

    _allowed: ClassVar = {
        "n_layers": (Whole(1, 50), "auto"),
        "n_rules": (Whole(1, 1000),),
        "C": (Number(0, above=True), "auto"),
        "max_conditions": (Whole(1, 10),),
        "n_stored": (Whole(0, 256),),
        "alpha": (Number(0, 1),),
        "width": (Number(0.01, 100), "auto"),
    }
    _sample_rows: ClassVar[int] = 12_000

    model_: Chain

    def __init__(
        self,
        n_layers: int | str = "auto",
        *,
        n_rules: int = 40,
        C: float | str = "auto",
        max_conditions: int = 4,
        n_stored: int = 16,
        alpha: float = 0.03,
        width: float | str = "auto",
        class_weight: dict[Any, float] | str | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_layers = n_layers
        self.n_rules = n_rules
        self.C = C
        self.max_conditions = max_conditions
        self.n_stored = n_stored
        self.alpha = alpha
        self.width = width
        self.class_weight = class_weight
        self.random_state = random_state

    def _learn(self, survey: Survey) -> Plan[Chain]:
        settings = Settings(
            int(self.n_rules),
            int(self.max_conditions),
            int(self.n_stored),
            float(self.alpha),
            auto_width(len(survey.sample)) if self.width == "auto" else float(self.width),
        )
        C = None if self.C == "auto" else float(self.C)
        n_layers = None if self.n_layers == "auto" else int(self.n_layers)
        return train(survey, self._class_factors(survey), settings, n_layers, C)

    def _rules(self) -> RuleSet:
        return describe(self.model_, self.schema_, tuple(self.classes_.tolist()))

    @property
    def n_layers_(self) -> int:
        return len(self.model_.layers)

    @property
    def n_rules_(self) -> int:
        return sum(len(layer.premises) for layer in self.model_.layers)

    @property
    def C_(self) -> float:
        return self.model_.layers[-1].C
