"""Leave-one-out outputs of the sample's rows, for any penalty, from one decomposition."""

from dataclasses import dataclass

import numpy as np

from dfuzzy.base.ridge import Spectrum
from dfuzzy.tables.sample import Sample
from dfuzzy.tsk.design import Design
from dfuzzy.tsk.targets import Targets

_PENALTY_SHARES = np.logspace(1, -8, 28)  # of the largest eigenvalue


@dataclass(frozen=True, eq=False)
class HeldOut:
    """`rotated` holds the rows of Φ in the spectrum's basis; `own_weight` is what is left out."""

    spectrum: Spectrum
    rotated: np.ndarray
    squares: np.ndarray
    targets: np.ndarray
    weight: np.ndarray
    own_weight: np.ndarray
    sample: Sample

    def errors(self, penalties: np.ndarray) -> np.ndarray:
        """(fitted - target) / (1 - leverage), of shape (n_rows, n_penalties, n_outputs)."""
        inverse = 1 / (self.spectrum.values[:, None] + penalties)
        solutions = inverse[:, :, None] * self.spectrum.projected[:, None]
        fitted = np.tensordot(self.rotated, solutions, 1)
        leverage = np.minimum(self.squares @ inverse * self.own_weight[:, None], 1 - 1e-6)
        return (fitted - self.targets[:, None]) / (1 - leverage[:, :, None])

    def best_penalty(self) -> tuple[float, float]:
        """The penalty with the lowest squared error, and that error."""
        penalties = self.spectrum.values.max(initial=1e-300) * _PENALTY_SHARES
        errors = self.errors(penalties)
        if (n_classes := errors.shape[2]) > 1:  # an output beyond its class's 0 or 1 does no harm
            signs = np.where(np.arange(n_classes) == self.sample.y[:, None], -1.0, 1.0)
            errors = np.maximum(errors * signs[:, None], 0)
        totals = self.weight @ np.einsum("ipo,ipo->ip", errors, errors)
        best = int(np.argmax(totals <= totals.min() * (1 + 1e-9)))
        return float(penalties[best]), float(totals[best])


def hold_out(
    design: Design, spectrum: Spectrum, sample: Sample, targets: Targets, unit: float = 1.0
) -> HeldOut:
    """`unit` is the weight of one observation, where the sample does not show it."""
    rotated = design.matrix(sample.codes) @ spectrum.basis
    values, weight = targets.of(sample.y, sample.weight)
    own_weight = weight / sample.count if sample.complete else unit * weight / sample.weight
    return HeldOut(spectrum, rotated, rotated**2, values, weight, own_weight, sample)
