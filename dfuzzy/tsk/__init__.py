"""TSK fuzzy systems."""

from dfuzzy.tsk.estimators import TSKClassifier, TSKRegressor

__all__ = ["TSKClassifier", "TSKRegressor"]
