"""What held-back bags decide: which kernel widths and costs count, and the odds of a bag."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from dfuzzy.bags.ground import TrainingBags
from dfuzzy.bags.machines import Committee, Machines
from dfuzzy.errors import InputError

GAMMAS = (0.25, 1.0, 4.0)  # for points of root-mean-square norm 1
COSTS = (1.0, 8.0)
MOST_FOLDS = 10
_BLEND_TEMPERATURE = 4.0  # in units of the summed log loss
_LEAST_SHARE = 0.05  # of the best candidate's

# For a bag's largest margin, its mean margin and the logarithm of its size, each standardised:
_EXPECTED = np.array([1.0, 0.0, 0.0])
_PULL = np.array([1.0, 1.0, 3.0])
_LEAST = np.array([0.1, 0.0, -np.inf])  # so that a higher margin never speaks against a bag
_NEWTON_STEPS = 25


@dataclass(frozen=True, eq=False)
class Odds:
    """A bag's log odds are clip(features, low, high) @ weights + bias."""

    weights: np.ndarray
    bias: float
    low: np.ndarray
    high: np.ndarray

    def __post_init__(self) -> None:
        if not self.weights.shape == self.low.shape == self.high.shape:
            raise InputError("A calibration's arrays do not fit together.")

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        return np.clip(features, self.low, self.high) @ self.weights + self.bias


@dataclass(frozen=True, eq=False)
class Folds:
    """Member i does not see the bags of fold i mod `n_folds`. Fold `n_folds` is seen by all."""

    of_bags: np.ndarray
    n_folds: int
    n_members: int

    @classmethod
    def deal(cls, bags: TrainingBags, n_members: int) -> "Folds":
        """In turn, which keeps the classes' shares. The only bag of a class is never held back."""
        n_folds = min(n_members, MOST_FOLDS)
        is_alone = np.bincount(bags.positive)[bags.positive.astype(np.intp)] < 2
        turns = np.arange(len(bags)) % n_folds
        return cls(np.where(is_alone | (n_folds < 2), n_folds, turns), n_folds, n_members)

    def seen_by(self, member: int) -> np.ndarray:
        return self.of_bags != member % self.n_folds

    def judges(self) -> np.ndarray:
        """Column f averages the members that judge fold f; the last one averages all."""
        judges = np.ones((self.n_members, self.n_folds + 1))
        judges[:, :-1] = (np.arange(self.n_members) % self.n_folds)[:, None] == range(self.n_folds)
        return judges / judges.sum(axis=0)


@dataclass(frozen=True, eq=False)
class Candidates:
    """For each kernel width and cost, the mean margin of the members that judge each fold."""

    machines: Machines
    intercepts: np.ndarray

    @classmethod
    def of(cls, committee: Committee, folds: Folds) -> "Candidates":
        judges = folds.judges()
        coefficients = np.moveaxis(committee.coefficients, 3, 1) @ judges
        coefficients = coefficients.reshape(*coefficients.shape[:2], -1)
        used = coefficients.any(axis=(0, 2))
        points, zeros = committee.points[used], np.zeros(coefficients.shape[2])
        machines = Machines(points, committee.gammas, coefficients[:, used].copy(), zeros)
        return cls(machines, committee.intercepts @ judges)

    def held_back_margins(self, points: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """Shape (n_rows, n_gammas × n_costs), for points whose bags are in these folds."""
        margins = self.machines.terms(points).reshape(-1, *self.intercepts.shape) + self.intercepts
        return margins[np.arange(len(points)), :, :, folds].reshape(len(points), -1)


@dataclass(frozen=True, eq=False)
class Blend:
    """The only candidate, once the shares are known. The machines have an output for each fold."""

    machines: Machines

    def held_back_margins(self, points: np.ndarray, folds: np.ndarray) -> np.ndarray:
        return np.take_along_axis(self.machines.margins(points), folds[:, None], axis=1)


def blend(features: np.ndarray, bags: TrainingBags) -> np.ndarray:
    """A share for each candidate, from features of shape (n_candidates, n_bags, n_features).

    Candidates that few bags cannot tell apart are averaged; with many bags the best one remains.
    """
    losses = np.array([fit_odds(candidate, bags)[1] for candidate in features])
    shares = np.exp((losses.min() - losses) / _BLEND_TEMPERATURE)
    shares[shares < _LEAST_SHARE] = 0
    return shares / shares.sum()


def fit_odds(features: np.ndarray, bags: TrainingBags, shift: float = 0.0) -> tuple[Odds, float]:
    """A logistic regression on the first one or all three features, and its penalised loss."""
    n = features.shape[1]
    mean, spread = features.mean(axis=0), features.std(axis=0)
    spread = np.where(spread > 1e-9, spread, np.inf)
    design = np.column_stack([(features - mean) / spread, np.ones(len(bags))])
    start, least = np.append(_EXPECTED[:n], 0), np.append(_LEAST[:n], -np.inf)
    pull, free = np.append(_PULL[:n], 0.01), np.ones(n + 1, bool)
    while True:
        found, loss = _minimise_log_loss(
            design, bags, start, pull, np.where(free, start, least), free
        )
        if (found >= least).all():
            break
        free[(found - least).argmin()] = False
    weights = found[:n] / spread
    bias = found[n] - mean @ weights + bags.log_odds_shift + shift
    is_size = np.isinf(least[:n])  # sizes beyond those of the training bags say nothing new
    low = np.where(is_size, features.min(axis=0), -np.inf)
    high = np.where(is_size, features.max(axis=0), np.inf)
    return Odds(weights, float(bias), low, high), loss


def _minimise_log_loss(
    design: np.ndarray,
    bags: TrainingBags,
    expected: np.ndarray,
    pull: np.ndarray,
    start: np.ndarray,
    free: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Newton steps in the free weights, halved while they raise the loss."""
    current, best, best_loss = start, start, np.inf
    for _ in range(_NEWTON_STEPS):
        odds, gap = design @ current, current - expected
        loss = bags.weights @ (np.logaddexp(0, odds) - odds * bags.positive) + pull @ gap**2 / 2
        if loss > best_loss + 1e-9:
            current = (current + best) / 2
            continue
        chance = expit(odds)
        gradient = design.T @ (bags.weights * (chance - bags.positive)) + pull * gap
        hessian = (design.T * (bags.weights * chance * (1 - chance))) @ design + np.diag(pull)
        best, best_loss, current = current, loss, current.copy()
        current[free] -= np.linalg.solve(hessian[free][:, free], gradient[free])
        if gradient @ (best - current) < 1e-12:
            break
    return best, float(best_loss)
