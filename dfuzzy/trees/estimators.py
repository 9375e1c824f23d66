"""FuzzyTreeClassifier and FNDTClassifier."""

from typing import Any, ClassVar, Self

import numpy as np

from dfuzzy.base import Classifier, Number, Whole
from dfuzzy.base.importance import by_source
from dfuzzy.blocks import Plan
from dfuzzy.rules import RuleSet
from dfuzzy.tables.survey import Survey
from dfuzzy.trees.bins import MOST_BINS
from dfuzzy.trees.depth_limit import refuse_before_reading
from dfuzzy.trees.describe import Node, describe_fndt, describe_tree, list_nodes
from dfuzzy.trees.fndt import FNDT, Schooling, fit_leaves
from dfuzzy.trees.fuzzy_tree import FuzzyTree, fit_shares
from dfuzzy.trees.growth import Grown, Growth, grow


class _TreeClassifier(Classifier):
    _allowed: ClassVar[dict[str, tuple[Any, ...]]] = {
        "max_depth": (Whole(1), None),
        "alpha": (Number(0, 1),),
        "penalty": (Number(0),),
        "caution": (Number(0),),
        "lookahead": (Whole(0),),
        "max_bins": (Whole(2, MOST_BINS),),
    }

    max_depth: int | None
    alpha: float
    penalty: float
    caution: float
    lookahead: int
    max_bins: int

    def plan_fit(self, target_name: str | None = None) -> Plan[Self]:
        self.check_parameters()
        yield from refuse_before_reading(self.max_depth, self.max_bins, self._growth().criterion)
        return (yield from super().plan_fit(target_name))

    def _growth(self) -> Growth:
        numbers = float(self.alpha), float(self.penalty), float(self.caution)
        return Growth(*numbers, int(self.lookahead), int(self.max_bins))

    def _grow(self, survey: Survey) -> Plan[Grown]:
        return grow(survey, self._class_factors(survey), self._growth(), self.max_depth)

    def nodes(self) -> list[Node]:
        """Every node with the condition that leads to it, parents first."""
        self._require_fitted()
        return list_nodes(self.model_.shape, self.schema_)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the Gini impurity that the splits remove."""
        self._require_fitted()
        tree, masses = self.model_.shape.tree, self.model_.shape.masses
        purity, first = (masses**2).sum(axis=1) / masses.sum(axis=1), tree.children[tree.inner]
        gains = np.maximum(purity[first] + purity[first + 1] - purity[tree.inner], 0)
        columns = tree.splits.columns[tree.inner]
        return by_source(self.schema_, np.bincount(columns, gains, len(self.schema_)))

    @property
    def n_leaves_(self) -> int:
        return len(self.model_.shape.tree.leaves)

    @property
    def depth_(self) -> int:
        return len(self.model_.shape.tree.levels)


class FuzzyTreeClassifier(_TreeClassifier):
    """A binary decision tree whose cuts are ramps, so that a row can reach several leaves.

    A split is kept if its gain in fuzzy entropy, in bits per training row and less what chance
    would gain, exceeds ε = -λ (ln b + ln(1 - b)) / 2, where b is one child's share of the node.
    Probabilities mix the leaves' class shares by membership, and `rules()` is the whole model.
    The data are read once for the survey, once for each level, and twice for the leaves.

    Parameters
    ----------
    max_depth : int or None, default=None
        None grows until ε stops it, in at most 24 passes of at most 16 MiB of histograms each.
        A number grows whole levels, and is refused if their histograms might not fit in memory.
    alpha : float in [0, 1], default=0.1
        The significance level. Grades below it become 0, and the rest of the ramp is stretched
        so that a row's memberships still add up to 1. From 0.5 up the tree is crisp.
    penalty : float, default=0.0001
        λ. Larger values give smaller and more balanced trees.
    caution : float, default=0.25
        Chance is this share of the bits that naming a split takes. It limits trees on few rows.
    lookahead : int, default=1
        How many splits in a row may fall short of ε, in case those below make up for it.
        0 is the paper's rule. Above 0, nodes with over 3% of the rows always look further.
    max_bins : int, default=255
        The most quantile bins of a column of numbers. Cuts lie between bins.
    class_weight : dict, "balanced" or None
    random_state : int, RandomState or None
        Draws the sample that places the bins, if there are more than 20,000 rows.

    Attributes
    ----------
    classes_, n_leaves_, depth_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = FuzzyTreeClassifier(max_depth=2).fit(X, y)
    >>> len(model.rules()), model.score(X, y) > 0.95
    (3, True)
    """

    model_: FuzzyTree

    def __init__(
        self,
        max_depth: int | None = None,
        *,
        alpha: float = 0.1,
        penalty: float = 0.0001,
        caution: float = 0.25,
        lookahead: int = 1,
        max_bins: int = MOST_BINS,
        class_weight: dict[Any, float] | str | None = None,
        random_state: Any = None,
    ) -> None:
        self.max_depth = max_depth
        self.alpha = alpha
        self.penalty = penalty
        self.caution = caution
        self.lookahead = lookahead
        self.max_bins = max_bins
        self.class_weight = class_weight
        self.random_state = random_state

    def _learn(self, survey: Survey) -> Plan[FuzzyTree]:
        return (yield from fit_shares((yield from self._grow(survey)), survey.sample))

    def _rules(self) -> RuleSet:
        return describe_tree(self.model_, self.schema_, tuple(self.classes_.tolist()))


class FNDTClassifier(_TreeClassifier):
    """A small fuzzy tree with a neural network in each leaf (Zhang, Peng and Yan).

    The tree is that of `FuzzyTreeClassifier`, stopped early by a larger `penalty`. Each leaf's
    network minimises cross-entropy on a bounded sample, with rows weighted by their membership,
    and stops when held-out rows no longer improve. Probabilities mix the leaves by membership.
    The data are read once for the survey, once for each level, and twice for the leaves.

    Parameters
    ----------
    max_depth, alpha, penalty, caution, lookahead, max_bins
        As in `FuzzyTreeClassifier`.
    hidden_units : int, default=128
        The size of a network's one hidden layer.
    max_features : int, default=200
        The most columns that the networks read: the tree's own, then those that gain most.
    min_network_rows : float, default=10
        A leaf with less mass predicts by entropy-weighted class frequencies instead.
    max_epochs : int, default=200
    class_weight : dict, "balanced" or None
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_, n_leaves_, depth_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> X, y = make_moons(400, noise=0.1, random_state=0)
    >>> model = FNDTClassifier(max_depth=1, random_state=0).fit(X, y)
    >>> model.n_leaves_, model.score(X, y) > 0.98
    (2, True)
    """

    _allowed: ClassVar[dict[str, tuple[Any, ...]]] = _TreeClassifier._allowed | {
        "hidden_units": (Whole(1, 4096),),
        "max_features": (Whole(1),),
        "min_network_rows": (Number(0),),
        "max_epochs": (Whole(1),),
    }

    model_: FNDT

    def __init__(
        self,
        max_depth: int | None = None,
        *,
        alpha: float = 0.1,
        penalty: float = 0.01,
        caution: float = 1.0,
        lookahead: int = 0,
        max_bins: int = MOST_BINS,
        hidden_units: int = 128,
        max_features: int = 200,
        min_network_rows: float = 10,
        max_epochs: int = 200,
        class_weight: dict[Any, float] | str | None = None,
        random_state: Any = None,
    ) -> None:
        self.max_depth = max_depth
        self.alpha = alpha
        self.penalty = penalty
        self.caution = caution
        self.lookahead = lookahead
        self.max_bins = max_bins
        self.hidden_units = hidden_units
        self.max_features = max_features
        self.min_network_rows = min_network_rows
        self.max_epochs = max_epochs
        self.class_weight = class_weight
        self.random_state = random_state

    def _learn(self, survey: Survey) -> Plan[FNDT]:
        schooling = Schooling(
            self.hidden_units, self.max_features, self.min_network_rows, self.max_epochs
        )
        return (yield from fit_leaves((yield from self._grow(survey)), survey, schooling))

    def _rules(self) -> RuleSet:
        return describe_fndt(self.model_, self.schema_, tuple(self.classes_.tolist()))
