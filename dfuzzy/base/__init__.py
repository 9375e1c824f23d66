"""What every estimator shares: validation, fitting by a plan, lazy prediction and scoring."""

from dfuzzy.base.estimator import Estimator, TrainingSummary
from dfuzzy.base.parameters import Number, Whole
from dfuzzy.base.supervised import Classifier, Regressor

__all__ = ["Classifier", "Estimator", "Number", "Regressor", "TrainingSummary", "Whole"]
