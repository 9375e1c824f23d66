"""TSK fuzzy systems."""

from dfuzzy.tsk.estimators import TSKClassifier, TSKRegressor
from dfuzzy.tsk.hierarchical import HierarchicalTSKClassifier
from dfuzzy.tsk.imbalanced.estimator import IDTSKClassifier

__all__ = ["HierarchicalTSKClassifier", "IDTSKClassifier", "TSKClassifier", "TSKRegressor"]
