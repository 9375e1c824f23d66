"""The committee's one member without rules: kernel ridge regression, which judges by nearness.

It sees smooth, slanted borders that short rules would need far more rows to find.
"""

import numpy as np
from scipy.spatial.distance import pdist

from dfuzzy.base.calibration import calibrate
from dfuzzy.base.ridge import Moments, decompose, eigenpairs
from dfuzzy.kernels.softmax import softmax
from dfuzzy.tables.sample import Sample
from dfuzzy.tsk.held_out import HeldOut

_MOST_CENTRES = 400
_PENALTIES = np.array([0.03, 0.3, 1.0, 3.0])


def votes_by_similarity(
    points: np.ndarray, sample: Sample, weight: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities of all points, and of the sample's with each observation left out.

    The first points are the sample's, which is shuffled. Both results are (n_rows, n_classes).
    """
    kernels = _kernels(points, points[: min(len(sample), _MOST_CENTRES)])
    values, vectors = eigenpairs(kernels[: kernels.shape[1]])
    whitening = vectors / np.sqrt(values)  # makes a ridge penalty the kernel's own norm
    features, targets = kernels[: len(sample)] @ whitening, np.eye(n_classes)[sample.y]
    shares = weight @ targets / weight.sum()
    weighted, targets = features.T * weight, targets - shares
    spectrum = decompose(Moments(weighted @ features, weighted @ targets, 0.0))
    rotated, own_weight = features @ spectrum.basis, weight / sample.count
    held_out = HeldOut(spectrum, rotated, rotated**2, targets, weight, own_weight, sample)
    errors = held_out.errors(_PENALTIES)
    best = int((weight @ (errors**2).sum(axis=2)).argmin())
    fitted = kernels @ (whitening @ spectrum.solve(_PENALTIES[best])) + shares
    left_out = errors[:, best] + targets + shares
    mixing, bias = calibrate(left_out, sample.y, weight, weight.sum(), mix=False)
    return softmax(fitted @ mixing + bias), softmax(left_out @ mixing + bias)


def _kernels(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Gaussians that fall to 1 / e at the median distance between centres."""
    gaps = pdist(centres, "sqeuclidean")
    unit = np.median(gaps[gaps > 1e-9]) if (gaps > 1e-9).any() else 1.0
    squares = (points**2).sum(axis=1)[:, None] + (centres**2).sum(axis=1) - 2 * points @ centres.T
    return np.exp(squares / -unit)
