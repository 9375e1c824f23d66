"""How much each input alone says about the target, which scales it in the IF-parts."""

import numpy as np

from dfuzzy.tables.encoder import Encoder
from dfuzzy.tables.sample import Sample
from dfuzzy.tsk.targets import Targets

_MOST_BINS = 16
_FLOOR = 0.2


def input_relevance(encoder: Encoder, sample: Sample, targets: Targets) -> np.ndarray:
    """Factors of mean 1, from the share of the target's variance that an input's bins explain.

    What chance alone explains is taken off. A floor keeps inputs that matter only together.
    """
    values, weight = targets.of(sample.y, sample.weight)
    weight = weight / weight.sum()
    values = values - weight @ values
    spreads = np.sqrt(weight @ values**2) + 1e-300
    values = values * (weight[:, None] / spreads)
    n_observations = sample.count.sum()
    n_bins = int(np.clip(np.sqrt(n_observations) / 2, 2, _MOST_BINS))
    explained = np.empty(len(encoder))
    for e, column in enumerate(encoder.encode(sample.codes).T):
        order = np.argsort(column)
        starts = _bin_starts(column[order], weight[order], n_bins)
        sums, mass = np.add.reduceat(values[order], starts), np.add.reduceat(weight[order], starts)
        explained[e] = (1 / mass @ sums**2).mean() - (len(starts) - 1) / n_observations
    strength = np.maximum(explained, 0)
    strength += _FLOOR * strength.mean() + 2 / n_observations
    return strength / strength.mean()


def _bin_starts(ordered: np.ndarray, shares: np.ndarray, n_bins: int) -> np.ndarray:
    """Bins of about equal weight that never part equal values."""
    below = np.cumsum(shares) - shares
    runs = np.flatnonzero(np.append(True, ordered[1:] > ordered[:-1]))
    middles = (below[runs] + np.append(below[runs[1:]], 1)) / 2
    bins = (middles * n_bins + 1e-9).astype(np.intp)
    return runs[np.append(True, bins[1:] > bins[:-1])]
