"""The steps that commands and pipeline files share, and the cluster that they run on.

Importing this package loads no heavy library; a step's own module loads when it runs.
"""

from dfuzzy.workflows.output import Output
from dfuzzy.workflows.pipeline import Pipeline, read_pipeline
from dfuzzy.workflows.steps import STEPS, Cluster

__all__ = ["STEPS", "Cluster", "Output", "Pipeline", "read_pipeline"]
