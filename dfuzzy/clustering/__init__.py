"""Fuzzy c-means."""

from dfuzzy.clustering.fuzzy_c_means import FuzzyCMeans

__all__ = ["FuzzyCMeans"]
