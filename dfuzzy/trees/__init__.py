"""Fuzzy decision trees, with class shares or with networks in their leaves."""

from dfuzzy.trees.estimators import FNDTClassifier, FuzzyTreeClassifier

__all__ = ["FNDTClassifier", "FuzzyTreeClassifier"]
