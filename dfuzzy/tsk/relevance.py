"""How much each input alone says about the target, which scales it in the IF-parts."""

import numpy as np

from dfuzzy.tables.encoder import Encoder
from dfuzzy.tables.ordering import column_batches, run_starts, sort_columns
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
    explained, inputs = np.empty(len(encoder)), encoder.encode(sample.codes).T
    for batch in column_batches(np.arange(len(encoder)), values.size):
        order, ordered = sort_columns(inputs[batch])
        shares = weight.take(order)
        starts = _bin_starts(ordered, shares, n_bins)
        sums = np.add.reduceat(values.take(order.ravel(), axis=0), starts)
        parts = (sums**2).mean(axis=1) / np.add.reduceat(shares.ravel(), starts)
        owners = starts // len(sample)
        explained[batch] = np.bincount(owners, parts) - (np.bincount(owners) - 1) / n_observations
    strength = np.maximum(explained, 0)
    strength += _FLOOR * strength.mean() + 2 / n_observations
    return strength / strength.mean()


def _bin_starts(ordered: np.ndarray, shares: np.ndarray, n_bins: int) -> np.ndarray:
    """Bins of about equal weight that never part equal values, as positions in the flat rows."""
    runs = np.flatnonzero(run_starts(ordered))
    below = (np.cumsum(shares, axis=1) - shares).take(runs)
    is_first = runs % ordered.shape[1] == 0
    above = np.append(np.where(is_first[1:], 1, below[1:]), 1)
    bins = ((below + above) / 2 * n_bins + 1e-9).astype(np.intp)
    return runs[is_first | np.append(True, bins[1:] > bins[:-1])]
