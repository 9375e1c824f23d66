"""The tally of a fuzzy clustering."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

CLUSTER_METRICS = ("neg_objective", "neg_xie_beni", "partition_coefficient")


@dataclass(frozen=True)
class ClusterTally:
    """`objective` is Σ w u^m d², `crispness` Σ w u², `separation` the least d² between centres."""

    n_rows: int
    weight: float
    objective: float
    crispness: float
    separation: float

    def __add__(self, other: "ClusterTally") -> "ClusterTally":
        return ClusterTally(
            self.n_rows + other.n_rows,
            self.weight + other.weight,
            self.objective + other.objective,
            self.crispness + other.crispness,
            min(self.separation, other.separation),
        )

    def scores(self, metrics: Iterable[str]) -> dict[str, float]:
        """Xie-Beni is NaN for a single cluster, and infinitely bad if two centres coincide."""
        scale = self.weight * self.separation
        values = {
            "neg_objective": -self.objective,
            "neg_xie_beni": -self.objective / scale if scale else -np.inf,
            "partition_coefficient": self.crispness / self.weight,
        }
        return {name: float(values[name]) for name in metrics}

    def baseline(self, metrics: Sequence[str]) -> dict[str, float]:
        """A clustering has no baseline."""
        return {}
