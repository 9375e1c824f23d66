"""Folds as row weights, so that splitting never copies the data."""

from dfuzzy.folds.given import Given
from dfuzzy.folds.making import make_folds
from dfuzzy.folds.schemes import Forward, Holdout, Shuffled
from dfuzzy.folds.weightings import Fold

__all__ = ["Fold", "Forward", "Given", "Holdout", "Shuffled", "make_folds"]
