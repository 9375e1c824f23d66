"""H-TSK-FS: a chain of zero-order TSK modules with fused inputs."""

from dfuzzy.tsk.hierarchical.estimator import HierarchicalTSKClassifier

__all__ = ["HierarchicalTSKClassifier"]
