"""Saving and loading models, without pickle."""

from dfuzzy.storage.model_file import load, save
from dfuzzy.storage.registry import MODELS, estimator_class

__all__ = ["MODELS", "estimator_class", "load", "save"]
