"""The FuzzyCMeans estimator."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning

from dfuzzy.base import Estimator, Number, Whole
from dfuzzy.blocks import Block, Call, Pass, Plan, Stage, is_lazy, reuse
from dfuzzy.clustering.iteration import Guide, refine
from dfuzzy.clustering.rare_points import with_rare_points
from dfuzzy.clustering.space import NO_WEIGHTS, Space
from dfuzzy.clustering.start import choose_m, find_distinct_start
from dfuzzy.errors import InputError
from dfuzzy.kernels import fcm
from dfuzzy.kernels.cells import NUMBER
from dfuzzy.metrics import ClusterTally
from dfuzzy.tables.encoder import Encoder, plain_encoder
from dfuzzy.tables.labels import as_rows
from dfuzzy.tables.schema import Schema
from dfuzzy.tables.survey import Survey

_MANY_ROWS = 1_000_000
_ROWS_PER_GUIDE, _FEWEST_GUIDES = 64, 2000  # so that guided steps cost less than a pass


@dataclass(frozen=True, eq=False)
class Clustering:
    """Centres in `space`, whose encoder fills gaps. Its unit of length is `radius`."""

    space: Space
    centres: np.ndarray
    m: float
    radius: float
    objective: float
    n_iter: int
    converged: bool

    def __post_init__(self) -> None:
        if self.centres.shape[1:] != self.space.shift.shape or not len(self.centres) or self.m <= 1:
            raise InputError("A clustering's arrays do not fit together.")

    def _values(self, codes: np.ndarray) -> np.ndarray:
        encoder = self.space.encoder
        is_plain = encoder and len(encoder) == codes.shape[1] and (encoder.levels == NUMBER).all()
        if is_plain and not np.isnan(codes).any():
            return codes
        return self.space.values(codes).astype(codes.dtype, copy=False)

    def memberships(self, codes: np.ndarray) -> np.ndarray:
        space = self.space
        return fcm.memberships(self._values(codes), space.shift, space.factor, self.centres, self.m)

    def labels(self, codes: np.ndarray) -> np.ndarray:
        space = self.space
        return fcm.nearest_centres(self._values(codes), space.shift, space.factor, self.centres)

    def objective_on(self, codes: np.ndarray, weight: np.ndarray) -> float:
        return self.space.weighted_sums(codes, weight, self.centres, self.m)[1] * self.radius**2


class FuzzyCMeans(ClusterMixin, Estimator):
    """Fuzzy c-means: minimises J = Σᵢ Σₖ wᵢ uᵢₖ^m |xᵢ - cₖ|², where each row's u sum to 1.

    One pass checks the data and draws a sample, on which the centres converge first. Each of the
    `n_iter_` further passes is an accelerated step on all rows. Memberships are never stored.
    A missing cell takes its column's median, and a category becomes 0/1 indicators.

    Parameters
    ----------
    n_clusters : int, default=8
    m : float above 1 or "auto", default="auto"
        The fuzzifier. "auto" takes 2, or a smaller value if centres would collapse at 2.
    init : {"k-means++", "random"} or array of shape (n_clusters, n_features)
        How the sample is seeded. An array gives the first centres, and skips the sample stage.
    n_init : int, default=4
        Seedings that compete on the sample.
    max_iter : int, default=100
        The most passes over all rows.
    tol : float, default=1e-4
        Stop once no centre moves by this share of the rows' root-mean-square distance from
        their mean; above a million rows, also once two passes lower J by less than this share.
        0 runs all `max_iter` passes.
    scale : bool, default=False
        Whether to give every number column the same spread first.
    random_state : int, RandomState or None

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_encoded_columns)
        In original units; `center_names_` names the columns.
    labels_ : array of shape (n_rows,)
        Lazy after a fit on Dask input, and then left out of pickles. Never saved.
    m_, objective_, n_iter_

    Examples
    --------
    >>> model = FuzzyCMeans(2, random_state=0).fit([[0.0], [1.0], [9.0], [10.0]])
    >>> sorted(model.cluster_centers_.round(1).ravel().tolist())
    [0.5, 9.5]
    """

    _allowed: ClassVar = {
        "n_clusters": (Whole(1),),
        "m": (Number(1, above=True), "auto"),
        "init": ("k-means++", "random", np.ndarray, list),
        "n_init": (Whole(1),),
        "max_iter": (Whole(1),),
        "tol": (Number(0),),
        "scale": (bool,),
    }
    _sample_rows: ClassVar[int] = 16_000
    default_metric: ClassVar[str] = "neg_objective"

    model_: Clustering

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        m: float | str = "auto",
        init: Any = "k-means++",
        n_init: int = 4,
        max_iter: int = 100,
        tol: float = 1e-4,
        scale: bool = False,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.scale = scale
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster a NumPy array, a DataFrame, a Dask array or a Dask DataFrame. `y` is ignored."""
        self.fit_rows(as_rows(X, None, sample_weight))
        if self.tol and not self.model_.converged:
            message = f"The centres still moved after max_iter={self.max_iter} passes."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self.labels_ = self.predict(X)
        return self

    def _learn(self, survey: Survey) -> Plan[Clustering]:
        space, radius, points = yield from Call(_choose_space, survey, bool(self.scale))
        weight, m = survey.sample.weight, None if self.m == "auto" else float(self.m)
        if len(points) < self.n_clusters:
            points, weight = yield from with_rare_points(survey, space, points, self.n_clusters)
        guide = None
        if isinstance(self.init, str):
            # On a part of the rows, more precision than the sampling error would be wasted.
            tol = min(self.tol or 1e-6, 1e-6) if survey.sample.complete else 1e-3
            settings = (self.n_clusters, m, survey.seed, self.n_init, tol, self.init)
            centres, m = yield from Call(find_distinct_start, points, weight, *settings)
            if not survey.sample.complete:
                n_guides = max(survey.n_rows // _ROWS_PER_GUIDE, _FEWEST_GUIDES)
                guide = Guide(points[:n_guides], weight[:n_guides], m)
        else:
            centres = (self._given_centres(len(space.shift)) - space.shift) * space.factor
            if m is None:
                m, _ = yield from Call(choose_m, points, weight, centres)
        is_plain = all(c.categories is None and not c.n_missing for c in survey.schema.columns)
        fast = Space(space.shift, space.factor) if is_plain else space
        # Without clear clusters the centres drift for ever, which large data cannot afford.
        least_gain = self.tol if survey.n_rows > _MANY_ROWS else 0.0
        steering = (self.max_iter, self.tol, guide, least_gain)
        end = yield from Stage(refine, survey.schema, fast, m, centres, *steering)
        objective = end.objective * radius**2
        return Clustering(space, end.centres, m, radius, objective, end.n_iter, end.converged)

    def _given_centres(self, n_features: int) -> np.ndarray:
        centres = np.array(self.init, dtype=np.float64)
        if centres.shape != (self.n_clusters, n_features) or not np.isfinite(centres).all():
            raise InputError(
                f"init must hold finite centres of shape {(self.n_clusters, n_features)}, "
                f"but has shape {centres.shape}."
            )
        return centres

    def predict(self, X: Any) -> Any:
        """Each row's cluster of largest membership. Lazy if X is on Dask."""
        return self._map(Clustering.labels, X)

    def predict_proba(self, X: Any) -> Any:
        """Memberships of shape (n_rows, n_clusters). Lazy if X is on Dask."""
        return self._map(Clustering.memberships, X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the objective on X, computed blockwise."""
        return self._score(X, None, sample_weight)

    def _tally(self, metrics: tuple[str, ...], positive: Any) -> Plan[ClusterTally]:
        model = self.model_
        gaps = pdist(model.centres, "sqeuclidean") * model.radius**2
        separation = float(gaps.min()) if len(gaps) else np.nan
        return iter(Pass(_score_clusters, self.schema_, model, separation, metrics))

    @property
    def cluster_centers_(self) -> np.ndarray:
        return self.model_.centres / self.model_.space.factor + self.model_.space.shift

    @property
    def center_names_(self) -> list[str]:
        assert self.model_.space.encoder
        return self.model_.space.encoder.names(self.schema_)

    @property
    def m_(self) -> float:
        return self.model_.m

    @property
    def objective_(self) -> float:
        return self.model_.objective

    @property
    def n_iter_(self) -> int:
        return self.model_.n_iter

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if not is_lazy(value)}


def _choose_space(survey: Survey, scale: bool) -> tuple[Space, float, np.ndarray]:
    """Centre the sample and shrink it to radius 1. Returns the space, the radius and the points."""
    encoder: Encoder = plain_encoder(survey.schema, survey.sample)
    values = encoder.encode(survey.sample.codes)
    shares = survey.sample.weight / survey.sample.weight.sum()
    # Numbers that float32 holds exactly mean the same to the kernels of both precisions.
    mean = shares @ values
    shift = np.where(np.abs(mean) < 1e38, mean, 0).astype(np.float32).astype(np.float64)
    values -= mean
    variances = shares @ values**2
    shift = np.where((shift - mean) ** 2 > 100 * variances, mean, shift)
    spreads = np.sqrt(variances)
    varies = (encoder.levels == NUMBER) & (spreads > 1e-14 * np.abs(mean))
    units = np.where(varies & scale, spreads, 1.0)
    radius = float(np.sqrt((variances / units**2).sum())) or 1.0
    space = Space(shift, 1 / (units * radius), encoder)
    values += mean - shift
    values *= space.factor
    return space, radius, values


def _score_clusters(
    block: Block, schema: Schema, model: Clustering, separation: float, metrics: tuple[str, ...]
) -> ClusterTally:
    codes, crispness = reuse(Schema.read, schema, block.X), np.nan
    if "partition_coefficient" in metrics:
        memberships = model.memberships(codes)
        crispness = block.weight @ np.einsum("ik,ik->i", memberships, memberships)
    objective = model.objective_on(codes, block.fields.get("weight", NO_WEIGHTS))
    return ClusterTally(len(block), block.weight.sum(), objective, crispness, separation)
