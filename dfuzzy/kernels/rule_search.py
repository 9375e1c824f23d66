"""Growing fuzzy rules on histograms of the gradient, as boosting grows trees."""

import numpy as np

from dfuzzy.kernels.compiling import kernel, subroutine

EMPTY = -1  # the column of a slot that holds no condition
OWN_TABLE = -1  # the pick of a condition that is not from the dictionary
_FAINT = 0.02  # rows that fire less are left out of the histograms


@subroutine
def _fill_histograms(
    sums: np.ndarray,
    bins: np.ndarray,
    searched: np.ndarray,
    gradient: np.ndarray,
    hessian: np.ndarray,
    firing: np.ndarray,
) -> tuple[float, float]:
    """sums[c, b] = Σ (f g, f² h) over the rows in bin b of the c-th searched column."""
    total_g, total_h = 0.0, 0.0
    flat = sums.reshape(sums.size)
    for i in range(len(flat)):
        flat[i] = 0
    for i in range(len(firing)):
        if firing[i] > _FAINT:
            g, h = firing[i] * gradient[i], firing[i] * firing[i] * hessian[i]
            total_g += g
            total_h += h
            for c in range(len(searched)):
                b = bins[i, searched[c]]
                sums[c, b, 0] += g
                sums[c, b, 1] += h
    return total_g, total_h


@subroutine
def _best_term(
    sums: np.ndarray, grades: np.ndarray, trust: np.ndarray, ridge: float, work: np.ndarray
) -> tuple[float, int]:
    """The best of a column's terms, whose grades are laid out (bin, term)."""
    n_terms = len(trust)
    g, h = work[0], work[1]
    for t in range(n_terms):
        g[t], h[t] = 0, ridge
    for b in range(len(sums)):
        bin_g, bin_h = sums[b, 0], sums[b, 1]
        if bin_h > 0:
            for t in range(n_terms):
                grade = grades[b, t]
                g[t] += grade * bin_g
                h[t] += grade * grade * bin_h
    for t in range(n_terms):
        g[t] = trust[t] * g[t] * g[t] / h[t]
    best, pick = np.float32(0), 0
    for t in range(n_terms):
        if g[t] > best:
            best, pick = g[t], t
    return float(best), pick


@subroutine
def _best_set(
    sums: np.ndarray, ridge: float, price: float, luck: float, members: np.ndarray
) -> float:
    """The best set of categories: those whose g / h is beyond some category's, or the others.

    Each category that has to be listed, after the first, costs `price`. The best of many sets
    gains by chance, so a list also costs `luck` times the log of the number of lists as long.
    """
    total_g, total_h = 0.0, 0.0
    for b in range(len(sums)):
        total_g += sums[b, 0]
        total_h += sums[b, 1]
    best, best_side, best_limit, best_rest = 0.0, 0.0, 0.0, False
    for side in (-1.0, 1.0):
        g, h, limit, cost = 0.0, 0.0, 1e30, -price
        for size in range(min(len(sums) - 1, 12)):
            ratio, taken = 0.0, -1
            for b in range(len(sums)):
                pull = side * sums[b, 0] / (sums[b, 1] + ridge)
                if ratio < pull < limit * (1 - 1e-9):
                    ratio, taken = pull, b
            if taken < 0:
                break
            g, h, limit = g + sums[taken, 0], h + sums[taken, 1], ratio
            inside = g * g / (h + ridge)
            outside = (total_g - g) ** 2 / (max(total_h - h, 0.0) + ridge)
            cost += price + luck * np.log(max((len(sums) - 2 - size) / (size + 1), 1.0))
            gain = max(inside, outside) - cost
            if gain > best:
                best, best_side, best_limit, best_rest = gain, side, limit, outside > inside
    for b in range(len(sums)):
        listed = best_side * sums[b, 0] / (sums[b, 1] + ridge) >= best_limit * (1 - 1e-9)
        members[b] = listed != best_rest
    return best


@kernel(writes=("columns", "tables", "picks"), finite=True)
def grow_rules(
    columns: np.ndarray,
    tables: np.ndarray,
    picks: np.ndarray,
    lengths: np.ndarray,
    searched: np.ndarray,
    gradients: np.ndarray,
    hessians: np.ndarray,
    bins: np.ndarray,
    n_bins: np.ndarray,
    n_terms: np.ndarray,
    grades: np.ndarray,
    trust: np.ndarray,
    ridge: float,
    price: float,
    luck: float,
) -> None:
    """Improve each start s slot by slot, to maximise (Σ f g)² / (Σ f² h + ridge).

    A slot holds a column and a table of grades for that column's bins. The start may use
    `lengths[s]` slots and the columns `searched[s]`; each condition must gain `price`. A column
    with terms takes one of them, noted in `picks`; any other takes a set of its categories.
    """
    n_rows, width = len(bins), tables.shape[2]
    sums = np.empty((searched.shape[1], width, 2), np.float32)
    work = np.empty((2, grades.shape[2]), np.float32)
    firing, members = np.empty(n_rows, np.float32), np.empty(width, np.float32)
    for s in range(len(columns)):
        length, first, settled, reached = lengths[s], 0, 0, 0.0
        while first < length and columns[s, first] != EMPTY:
            first += 1
        for step in range(first, first + 2 * length):
            slot = step % length
            for i in range(n_rows):
                firing[i] = 1
            for other in range(length):
                if other != slot and columns[s, other] != EMPTY:
                    source = np.uint64(columns[s, other])
                    for i in range(n_rows):
                        firing[i] *= tables[s, other, bins[i, source]]
            g, h = _fill_histograms(sums, bins, searched[s], gradients[s], hessians[s], firing)
            best, chosen = g * g / (h + ridge) + price, EMPTY
            for c in range(searched.shape[1]):
                j, is_free = np.int64(searched[s, c]), True
                for other in range(length):
                    is_free &= other == slot or columns[s, other] != j
                if not is_free:
                    continue
                own = sums[c, : n_bins[j]]
                if n_terms[j]:
                    gain, pick = _best_term(own, grades[j], trust[j, : n_terms[j]], ridge, work)
                else:
                    gain, pick = _best_set(own, ridge, price / 2, luck, members), OWN_TABLE
                if gain > best:
                    best, chosen, picks[s, slot] = gain, int(j), pick
                    for b in range(n_bins[j]):
                        tables[s, slot, b] = grades[j, b, pick] if n_terms[j] else members[b]
            columns[s, slot] = chosen
            settled = 0 if best > 1.01 * reached and chosen != EMPTY else settled + 1
            reached = max(reached, best)
            if settled >= length - 1 and step >= length - 1:
                break
