"""The best cut of each column of a node, by the entropy of its class histograms."""

import numpy as np

from dfuzzy.kernels.compiling import kernel, subroutine
from dfuzzy.kernels.elementary import log

_BITS = 1.4426950408889634
_TIE = 1e-9  # of a node's mass: sums that differ by their order alone must choose the same cut
_MOST_ORDERS = 8


@subroutine
def _x_log_x(mass: float) -> float:
    return mass * log(max(mass, 1e-300))


@kernel()
def best_cuts(
    histograms: np.ndarray,
    offsets: np.ndarray,
    is_category: np.ndarray,
    barred: np.ndarray,
    penalty: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Maximise gain + penalty × (ln b + ln(1 - b)) / 2, where b is one side's share of the mass.

    `histograms` has shape (n_nodes, n_classes, n_bins). Column j has the bins from offsets[j],
    with its gaps in the last. Numbers are cut in their order, and categories in the order of a
    class's share; gaps are tried on each side. No cut falls between two `barred` bins of a node.

    Returns, for each node and column, the best score in bits × mass (-inf without a cut) and the
    number of bins in use, and for each node and bin whether that cut sends it to the second side.
    """
    n_nodes, n_classes, n_bins = histograms.shape
    scores = np.full((n_nodes, len(is_category)), -np.inf)
    n_used = np.zeros((n_nodes, len(is_category)), np.int64)
    second = np.zeros((n_nodes, n_bins), np.bool_)
    order, keys = np.empty(256, np.int64), np.empty(256)
    first_side, bin_masses, gains = np.empty(256), np.empty(n_bins), np.empty(256)
    running = np.empty(256)
    totals, present = np.empty(n_classes), np.empty(n_classes, np.int64)
    for node in range(n_nodes):
        histogram, n_present, mass, before = histograms[node], 0, 0.0, 0.0
        for b in range(n_bins):
            bin_masses[b] = 0.0
        for c in range(n_classes):
            totals[c] = 0.0
            for b in range(offsets[1]):
                totals[c] += histogram[c, b]
            if totals[c] > 0:
                at = n_present  # heaviest class first
                while at and totals[present[at - 1]] < totals[c] * (1 - _TIE):
                    present[at] = present[at - 1]
                    at -= 1
                present[at] = c
                n_present += 1
                mass += totals[c]
                before -= _x_log_x(totals[c])
                for b in range(n_bins):
                    bin_masses[b] += histogram[c, b]
        before += _x_log_x(mass)
        for j in range(len(is_category)):
            gap_bin, n = offsets[j + 1] - 1, 0
            for b in range(offsets[j], offsets[j + 1]):
                if bin_masses[b] > _TIE * mass:
                    order[n] = b
                    n += 1
            n_used[node, j] = n
            if n < 2:
                continue
            n_orders = 2 if order[n - 1] == gap_bin else 1
            if is_category[j]:
                n_orders = 1 if n_present == 2 else min(n_present, _MOST_ORDERS)
            for attempt in range(n_orders):
                if is_category[j] or attempt:
                    for at in range(n):
                        b = order[at]
                        key = histogram[present[min(attempt, n_present - 1)], b] / bin_masses[b]
                        key = key if is_category[j] else (0.0 if b == gap_bin else 1.0)
                        while at and keys[at - 1] > key + _TIE:
                            order[at], keys[at] = order[at - 1], keys[at - 1]
                            at -= 1
                        order[at], keys[at] = b, key
                for at in range(n):
                    gains[at], first_side[at] = before, 0.0
                for c in present[:n_present]:
                    reached, total = 0.0, totals[c]
                    for at in range(n - 1):
                        reached += histogram[c, order[at]]
                        running[at] = reached
                    for at in range(n - 1):
                        first_side[at] += running[at]
                        gains[at] += _x_log_x(running[at]) + _x_log_x(total - running[at])
                for at in range(n - 1):
                    one, other = first_side[at], max(mass - first_side[at], 1e-300)
                    log_one, log_other = log(one), log(other)
                    balance = (log_one + log_other) / 2 - log(mass)
                    gain = gains[at] - one * log_one - other * log_other
                    gains[at] = _BITS * gain + penalty * balance
                best = -1
                for at in range(n - 1):
                    is_barred = barred[node, order[at]] and barred[node, order[at + 1]]
                    if gains[at] > scores[node, j] + _TIE * mass and not is_barred:
                        scores[node, j], best = gains[at], at
                for at in range(n if best >= 0 else 0):
                    second[node, order[at]] = at > best
    return scores, n_used, second
