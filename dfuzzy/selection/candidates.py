"""The candidates of a search: listing them, checking them, and ordering them to share work."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid, ParameterSampler

from dfuzzy.base.parameters import Whole, check_parameter_names
from dfuzzy.errors import InputError
from dfuzzy.selection.plain import configured

Candidates = Sequence[dict[str, Any]]

MAX_CANDIDATES = 2_000_000

# Candidates that differ only in these share much of a fit. The numbers guess what share of a fit
# another value adds. They decide which candidates meet in a task, and so only the speed.
_LATE_PARAMETERS = {
    "width": 1,
    "max_depth": 1 / 4,
    "max_rules": 1 / 4,
    "n_layers": 1 / 4,
    "l1": 1 / 16,
    "l2": 1 / 16,
    "C": 1 / 128,
}
_FITS_IN_A_FAMILY = 8


def list_grid(param_grid: Any) -> Candidates:
    grids = _as_grids(param_grid, "param_grid", may_sample=False)
    _check_count(sum(math.prod(map(len, grid.values())) for grid in grids))
    return list(ParameterGrid(grids))


def draw_candidates(distributions: Any, n_iter: int, random_state: Any) -> Candidates:
    _check_count(Whole(1).check("n_iter", n_iter))
    grids = _as_grids(distributions, "param_distributions", may_sample=True)
    return list(ParameterSampler(grids, n_iter, random_state=random_state))


def _as_grids(given: Any, argument: str, may_sample: bool) -> list[Mapping[str, Any]]:
    grids = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(grid, Mapping) for grid in grids):
        raise InputError(f"{argument} must be a dict of lists or a list of such, not {given!r}.")
    if not any(grids):
        raise InputError(
            f"{argument} is empty. Give values to try, such as {{'C': [0.1, 1, 10]}}, "
            "or use cross_validate for one model."
        )
    for name, values in (item for grid in grids for item in grid.items()):
        if may_sample and hasattr(values, "rvs"):
            continue
        is_list = isinstance(values, Sequence) and not isinstance(values, str)
        if not (is_list or (isinstance(values, np.ndarray) and values.ndim == 1)):
            raise InputError(f"The values of {name!r} must be a list, such as [{values!r}].")
        if not len(values):
            raise InputError(f"The list of values for {name!r} is empty. Give at least one.")
    return grids


def _check_count(n_candidates: int) -> None:
    if n_candidates > MAX_CANDIDATES:
        raise InputError(
            f"The search has {n_candidates:,} candidates, and the limit is {MAX_CANDIDATES:,}. "
            "Use a coarser grid, or let RandomizedSearchCV draw fewer."
        )


def check_names(estimator: Any, candidates: Candidates) -> None:
    """Refuse unknown parameters. A pipeline's depend on the steps that a candidate puts in."""
    kinds = {
        tuple((name, hasattr(value, "get_params") and id(value)) for name, value in c.items()): c
        for c in candidates
    }
    for candidate in kinds.values():
        applied: dict[str, Any] = {}
        for name in sorted(candidate, key=lambda name: str(name).count("__")):
            model = configured(estimator, applied)
            if name not in model.get_params() and not _accepts(model, name, candidate):
                check_parameter_names(type(estimator).__name__, model, [name])
            if hasattr(candidate[name], "get_params") or name == "steps":
                applied[name] = candidate[name]


def _accepts(model: Any, name: str, candidate: dict[str, Any]) -> bool:
    """Some libraries take parameters that `get_params` does not list."""
    try:
        model.set_params(**{name: candidate[name]})
    except (AttributeError, TypeError, ValueError):
        return False
    return True


def families(candidates: Candidates) -> list[np.ndarray]:
    """The candidates by number, in runs that share work and cost no more than a few fits.

    Grids mostly end with their costliest values. Those go first, so that workers end together.
    """
    names = dict.fromkeys(name for candidate in candidates for name in candidate)
    early = [-_codes(candidates, name) for name in names if name not in _LATE_PARAMETERS]
    late = {name: _codes(candidates, name) for name in reversed(_LATE_PARAMETERS) if name in names}
    order = np.lexsort([np.arange(len(candidates)), *late.values(), *early])
    costs = np.full(len(order), _LATE_PARAMETERS["C"])
    for name, codes in late.items():
        costs[1:][np.diff(codes[order]) != 0] = _LATE_PARAMETERS[name]
    is_first = np.zeros(len(order), bool)
    for codes in early:
        is_first[1:] |= np.diff(codes[order]) != 0
    spent = np.cumsum(costs)
    spent -= np.maximum.accumulate(spent * is_first)
    is_first[1:] |= np.diff(spent // _FITS_IN_A_FAMILY) != 0
    return np.split(order, np.flatnonzero(is_first))


def _codes(candidates: Candidates, name: str) -> np.ndarray:
    seen: dict[Any, int] = {}
    values = (candidate.get(name) for candidate in candidates)
    keys = (value if isinstance(value, Hashable) else (id(value),) for value in values)
    return np.array([seen.setdefault(key, len(seen)) for key in keys])
