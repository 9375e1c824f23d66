"""ID-TSK-FC as its paper gives it: `IDTSKClassifier(algorithm="published")`."""

from dfuzzy.tsk.published.describe import describe_published
from dfuzzy.tsk.published.model import PublishedModel
from dfuzzy.tsk.published.training import train_published

__all__ = ["PublishedModel", "describe_published", "train_published"]
