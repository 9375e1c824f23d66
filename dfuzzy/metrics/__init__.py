"""Weighted metrics, by scikit-learn's scoring names, from tallies that merge across blocks."""

from dfuzzy.metrics.classes import FINE_RANKING, ClassTally, Truth, positive_class
from dfuzzy.metrics.clusters import ClusterTally
from dfuzzy.metrics.names import METRICS, check_metrics
from dfuzzy.metrics.numbers import NumberTally
from dfuzzy.metrics.ranking import EXACT_ROWS, Ranking
from dfuzzy.metrics.scorers import Scorer, tally_estimator

__all__ = [
    "EXACT_ROWS",
    "FINE_RANKING",
    "METRICS",
    "ClassTally",
    "ClusterTally",
    "NumberTally",
    "Ranking",
    "Scorer",
    "Truth",
    "check_metrics",
    "positive_class",
    "tally_estimator",
]
