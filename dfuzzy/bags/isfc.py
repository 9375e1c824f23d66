"""ISFC, and RSIS, which it grew from."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np

from dfuzzy.bags.estimator import SHARED_PARAMETERS, BagClassifier, Fitted, Task
from dfuzzy.bags.forms import is_list_of_bags, stack_bags
from dfuzzy.bags.model import BagModel, CombinedDetector, Summary
from dfuzzy.bags.subspaces import K_MEANS_M, Clustering
from dfuzzy.bags.summaries import train_on_summaries
from dfuzzy.bags.training import Drawing, train_detector
from dfuzzy.base import Number, Whole
from dfuzzy.blocks import Plan, Together
from dfuzzy.metrics import positive_class
from dfuzzy.tables.table import as_text

_NO_AND_YES = ({"0", "1"}, {"-1", "1"}, {"False", "True"})


class InstanceSelector(BagClassifier):
    """Learns to score instances from those that clusterings in random subspaces point to."""

    _allowed: ClassVar = SHARED_PARAMETERS | {
        "n_estimators": (Whole(1, 250),),
        "n_subspaces": (Whole(1, 10_000),),
        "subspace_share": (Number(0, 1, above=True),),
        "n_clusters": (Whole(1, 1000),),
        "max_iter": (Whole(1),),
        "temperature": (Number(0, above=True), "auto"),
        "n_background": (Whole(0, 50),),
        "n_redraws": (Whole(0, 20),),
        "decision": ("calibrated", "vote", "combined"),
        "positive": (None, str, bool, Real),
    }

    n_estimators: int
    n_subspaces: int
    subspace_share: float
    n_clusters: int
    max_iter: int
    temperature: float | str
    n_background: int
    n_redraws: int
    max_instances: int
    decision: str
    positive: Any

    def _axes_and_m(self) -> tuple[float | None, float | None]:
        raise NotImplementedError

    def _learn_detector(self, task: Task) -> Plan[Fitted]:
        variance_kept, m = self._axes_and_m()
        clustering = Clustering(
            self.n_subspaces, self.subspace_share, variance_kept, self.n_clusters, m, self.max_iter
        )
        temperature = None if self.temperature == "auto" else float(self.temperature)
        drawing = Drawing(
            self.n_estimators, temperature, self.n_background, self.n_redraws, self.max_instances
        )
        plan = train_detector(task, clustering, drawing, self.decision == "vote")
        return _combine(plan, task, self.max_instances) if self.decision == "combined" else plan

    def _possible_targets(self, classes: np.ndarray) -> list[int]:
        """One instance makes a bag positive but none makes it negative, so the side matters."""
        labels = classes.tolist()
        if self.positive is not None:
            return [labels.index(positive_class(classes, self.positive))]
        return [1] if set(map(as_text, labels)) in _NO_AND_YES else [1, 0]

    def choose_positive(self, positive: Any = None, metrics: tuple[str, ...] = ()) -> Any:
        if positive is None and self.threshold_ is None:
            positive = self.positive
        return super().choose_positive(positive, metrics)

    @property
    def positive_class_(self) -> Any:
        """Of two classes, the one that a high instance score speaks for; else `None`."""
        targets = self.model_.targets
        return self.classes_.tolist()[targets[0]] if len(targets) == 1 else None

    def instance_scores(self, X: Any, *, bags: Any = None) -> Any:
        """How strongly each instance speaks for `positive_class_`, or for each of more classes.

        A list of bags gives a list of arrays. A table gives an array in the order of its rows,
        lazily if it is on Dask; it needs no `bags`.
        """
        if bags is not None or not is_list_of_bags(X):
            return self._map(BagModel.instance_scores, X)
        table, sizes = stack_bags(X)
        return np.split(self._map(BagModel.instance_scores, table), np.cumsum(sizes)[:-1])

    def key_instances(self, X: Any, *, bags: Any = None) -> Any:
        """Each bag's instance of the highest score; with more than two classes, for its class.

        For a list these are positions within the bags, and for a long table positions in it.
        """
        found = self.predict_bags(X, bags=bags)
        if bags is not None:
            return found.set_index("bag")["key_row"]
        sizes = found["n_instances"].to_numpy()
        return found["key_row"].to_numpy() - (np.cumsum(sizes) - sizes)


def _combine(plan: Plan[Fitted], task: Task, max_bags: int) -> Plan[Fitted]:
    extremes = train_on_summaries(task, Summary(None), max_bags)
    found: list[Any] = yield from Together([plan, extremes])
    detectors, losses = zip(*found, strict=True)
    return Fitted(CombinedDetector(*detectors), sum(losses) / 2)


class ISFCClassifier(InstanceSelector):
    """Classifies bags of instances, and names the instance that speaks most for each.

    Fuzzy c-means runs in R random subspaces of the principal components. With P the share of a
    cluster's instances that come from positive bags, an instance's positive score is
    S = mean over subspaces of Σₖ uₖ Pₖ. Each of M support vector machines trains on instances
    drawn from every bag with odds exp(S / tau). An instance's score is their mean margin.

    A fit takes at most `max_iter` + 2 `n_redraws` + 8 passes, whatever R, M and the classes.

    Parameters
    ----------
    n_estimators : int, default=20
        M.
    n_subspaces : int, default=30
        R.
    subspace_share : float, default=0.2
        beta: the share of the kept components in a subspace. They are drawn by their variance.
    variance_kept : float, default=0.95
        alpha: the share of the variance that the kept components hold.
    n_clusters : int, default=40
        K.
    m : float above 1 or "auto", default="auto"
        The fuzzifier, as in `FuzzyCMeans`.
    max_iter : int, default=2
        The most FCM passes over all rows, after a start on a sample.
    temperature : float or "auto", default="auto"
        tau. "auto" is half the standard deviation of the positive scores.
    n_background : int, default=3
        Further instances that a member draws with equal odds from each negative bag. The paper
        has none.
    n_redraws : int, default=2
        How often the instances are drawn anew, by the margins of a quick ensemble that trained on
        the last draw. The paper has 0.
    C, gamma : float or "auto", default="auto"
        The machines' cost, and their kernel exp(-gamma |a - b|²) on instances of root-mean-square
        norm 1. "auto" blends a few values by their loss on held-back bags.
    max_instances : int, default=1200
        The most instances that a member trains on.
    decision : {"calibrated", "vote", "combined"}, default="calibrated"
        "calibrated" fits a bag's odds to its largest score, mean score and size, on held-back
        bags. "vote" is the paper's: an instance's score is the mean of the members' ±1 votes, and
        a bag is positive if one is above 0. "combined" averages the calibrated log odds with those
        of `SimpleMIClassifier`, for labels that also depend on the bag as a whole.
    scale : bool or "auto", default="auto"
        Whether to standardise the columns. "auto" does, unless the table is mostly zeros and
        held-back bags speak against it.
    positive : label or None, default=None
        Of two classes, the one that a single instance can cause. By default 1 or True where the
        other is 0, -1 or False; with other labels held-back bags decide.
    class_weight : dict, "balanced" or None
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_, positive_class_, n_bags_, n_skipped_bags_

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> bags, y = list(rng.normal(size=(40, 5, 3))), np.arange(40) % 2
    >>> for bag in bags[1::2]:
    ...     bag[2] += 6
    >>> model = ISFCClassifier(random_state=0).fit(bags, y)
    >>> model.predict(bags[:4]).tolist(), model.key_instances(bags[1:6:2]).tolist()
    ([0, 1, 0, 1], [2, 2, 2])
    """

    _allowed: ClassVar = InstanceSelector._allowed | {
        "variance_kept": (Number(0, 1, above=True),),
        "m": (Number(1, above=True), "auto"),
    }

    def __init__(
        self,
        n_estimators: int = 20,
        *,
        n_subspaces: int = 30,
        subspace_share: float = 0.2,
        variance_kept: float = 0.95,
        n_clusters: int = 40,
        m: float | str = "auto",
        max_iter: int = 2,
        temperature: float | str = "auto",
        n_background: int = 3,
        n_redraws: int = 2,
        C: float | str = "auto",
        gamma: float | str = "auto",
        max_instances: int = 1200,
        decision: str = "calibrated",
        scale: bool | str = "auto",
        positive: Any = None,
        class_weight: Any = None,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.n_subspaces = n_subspaces
        self.subspace_share = subspace_share
        self.variance_kept = variance_kept
        self.n_clusters = n_clusters
        self.m = m
        self.max_iter = max_iter
        self.temperature = temperature
        self.n_background = n_background
        self.n_redraws = n_redraws
        self.C = C
        self.gamma = gamma
        self.max_instances = max_instances
        self.decision = decision
        self.scale = scale
        self.positive = positive
        self.class_weight = class_weight
        self.random_state = random_state

    def _axes_and_m(self) -> tuple[float | None, float | None]:
        return float(self.variance_kept), None if self.m == "auto" else float(self.m)


class RSISClassifier(InstanceSelector):
    """Random subspace instance selection: k-means in evenly drawn subsets of the columns.

    Everything else, and every parameter, is as in `ISFCClassifier`. The published method also has
    `decision="vote"`, `n_background=0` and `n_redraws=0`.
    """

    def __init__(
        self,
        n_estimators: int = 20,
        *,
        n_subspaces: int = 30,
        subspace_share: float = 0.2,
        n_clusters: int = 40,
        max_iter: int = 2,
        temperature: float | str = "auto",
        n_background: int = 3,
        n_redraws: int = 2,
        C: float | str = "auto",
        gamma: float | str = "auto",
        max_instances: int = 1200,
        decision: str = "calibrated",
        scale: bool | str = "auto",
        positive: Any = None,
        class_weight: Any = None,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.n_subspaces = n_subspaces
        self.subspace_share = subspace_share
        self.n_clusters = n_clusters
        self.max_iter = max_iter
        self.temperature = temperature
        self.n_background = n_background
        self.n_redraws = n_redraws
        self.C = C
        self.gamma = gamma
        self.max_instances = max_instances
        self.decision = decision
        self.scale = scale
        self.positive = positive
        self.class_weight = class_weight
        self.random_state = random_state

    def _axes_and_m(self) -> tuple[float | None, float | None]:
        return None, K_MEANS_M
