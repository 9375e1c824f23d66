"""The least-squares targets T of a TSK system."""

from dataclasses import dataclass

import numpy as np

from dfuzzy.blocks import Block
from dfuzzy.tables.labels import as_numbers
from dfuzzy.tables.survey import Survey, block_classes


@dataclass(frozen=True, eq=False)
class Targets:
    """One-hot classes or a number, less their mean, so that a strong penalty predicts the mean."""

    mean: np.ndarray
    classes: np.ndarray | None = None
    class_factors: np.ndarray | None = None

    def of(self, y: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """T and the row weights, from class positions or numbers."""
        if self.class_factors is None:
            return y[:, None] - self.mean, weight
        return (np.eye(len(self.mean)) - self.mean).take(y, axis=0), weight * self.class_factors[y]

    def of_block(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        y = as_numbers(block.y) if self.classes is None else block_classes(block, self.classes)
        return self.of(y, block.weight)


def targets_for(survey: Survey, class_factors: np.ndarray | None) -> Targets:
    if class_factors is None:
        return Targets(np.array([np.average(survey.sample.y, weights=survey.sample.weight)]))
    totals = survey.census.class_weights * class_factors
    return Targets(totals / totals.sum(), survey.classes, class_factors)
