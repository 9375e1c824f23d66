"""TSK fuzzy systems."""

from dfuzzy.tsk.estimators import TSKClassifier, TSKRegressor
from dfuzzy.tsk.imbalanced.estimator import IDTSKClassifier

__all__ = ["IDTSKClassifier", "TSKClassifier", "TSKRegressor"]
