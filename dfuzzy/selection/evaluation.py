"""Cutting candidates × folds into units of work, and running them."""

import copy
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone

from dfuzzy.base.parameters import draw_seed
from dfuzzy.blocks.fanning import count_slots, fan_out
from dfuzzy.blocks.rows import MemoryRows, Rows
from dfuzzy.blocks.scheduling import worker_memory
from dfuzzy.blocks.visiting import check_importable
from dfuzzy.blocks.whole import size_in_bytes
from dfuzzy.errors import InputError
from dfuzzy.metrics.classes import POSITIVE_METRICS
from dfuzzy.selection.candidates import Candidates, families
from dfuzzy.selection.inputs import Inputs
from dfuzzy.selection.outcomes import Outcome, Trial, all_failed
from dfuzzy.selection.plain import PlainJob, run_plain
from dfuzzy.selection.positive import settle_positive
from dfuzzy.selection.scoring import Scoring
from dfuzzy.selection.sharing import SharedJob, run_shared

_MOST_JOINED = 8
_LONGEST_START = 128
_MOST_IN_SHARED_PASSES = 2560
_TASKS_PER_SLOT = 8
_COPIES_IN_A_FIT = 4

_Unit = tuple[int, np.ndarray]  # a fold, and candidates by number


@dataclass(frozen=True, eq=False)
class Evaluation:
    """All fits of an estimator without a `random_state` get `seed`, or else one new seed."""

    estimator: Any
    candidates: Candidates
    inputs: Inputs
    scoring: Scoring
    seed: int | None
    n_jobs: int | None
    scores_training_rows: bool = False
    keeps_estimators: bool = False

    def __post_init__(self) -> None:
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or not self.n_jobs):
            raise InputError(f"n_jobs must be None or a whole number but 0, not {self.n_jobs!r}.")

    def outcomes(self, pending: np.ndarray) -> Generator[list[Outcome], None, None]:
        """Run the fits marked in `pending`, of shape (n_candidates, n_folds)."""
        if not pending.any():
            return
        sides = ("test", "train") if self.scores_training_rows else ("test",)
        yield from (self._plain if self.inputs.rows is None else self._shared)(pending, sides)

    def _plain(self, pending: np.ndarray, sides: tuple[str, ...]) -> Iterator[list[Outcome]]:
        assert self.inputs.plain is not None
        settings = (self.scoring.called, sides, self.keeps_estimators, get_config())
        job = PlainJob(clone(self.estimator), self.inputs.plain, *settings)
        check_importable((job.estimator, self.scoring.called, self.candidates[0]))
        cells = np.argwhere(pending)
        units = ([Trial(int(c), int(fold), self.candidates[c])] for c, fold in cells)
        options: dict[str, Any] = {"n_jobs": self.n_jobs, "lost": all_failed}
        options["job_bytes"] = _COPIES_IN_A_FIT * self.inputs.plain.n_bytes
        return fan_out(run_plain, units, len(cells), job, thread_safe=False, **options)

    def _shared(self, pending: np.ndarray, sides: tuple[str, ...]) -> Iterator[list[Outcome]]:
        job, n_slots = self._shared_job(sides), count_slots(self.n_jobs)
        related = families(self.candidates)
        units = _units(related, pending, n_slots)
        if self._fans_out(job, len(units), n_slots):
            units = _even_out(units, n_slots)
            trials = map(self._trials, units)
            options: dict[str, Any] = {"n_jobs": self.n_jobs, "lost": all_failed}
            yield from fan_out(run_shared, trials, len(units), job, thread_safe=True, **options)
            return
        batch: list[Trial] = []
        for unit in units:
            if len(batch) + len(unit[1]) > _MOST_IN_SHARED_PASSES:
                yield run_shared(batch, job)
                batch = []
            batch += self._trials(unit)
        yield run_shared(batch, job)

    def _fans_out(self, job: SharedJob, n_units: int, n_slots: int) -> bool:
        """Otherwise the fits advance together on the driver, and the blocks are the tasks."""
        if not isinstance(job.rows, MemoryRows):
            return False
        if memory := worker_memory():
            return size_in_bytes(job.rows) <= min(memory) // 4
        return n_units >= 2 * n_slots or n_slots == 1

    def _shared_job(self, sides: tuple[str, ...]) -> SharedJob:
        inputs, given = self.inputs, self.estimator.random_state
        assert inputs.rows is not None
        seed = self.seed if given is None else given
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = draw_seed(copy.deepcopy(seed))  # as every clone of a generator would
        return SharedJob(
            clone(self.estimator),
            seed,
            inputs.rows,
            inputs.folds,
            inputs.plain,
            self._settled_scoring(inputs.rows),
            sides,
            inputs.weighs_scores,
            self.keeps_estimators,
            inputs.target_name,
        )

    def _settled_scoring(self, rows: Rows) -> Scoring:
        metrics = self.scoring.blockwise.values()
        if POSITIVE_METRICS.isdisjoint(metrics):
            return self.scoring
        _, positive = settle_positive(rows, self.scoring.positive, metrics, self.estimator)
        return replace(self.scoring, positive=positive)

    def _trials(self, unit: _Unit) -> list[Trial]:
        fold, members = unit
        return [Trial(number, fold, self.candidates[number]) for number in members.tolist()]


def _units(related: list[np.ndarray], pending: np.ndarray, n_slots: int) -> list[_Unit]:
    """Small families are joined. All folds of some candidates come before other candidates."""
    wanted = min(int(pending.sum()) // (_TASKS_PER_SLOT * n_slots), _MOST_JOINED)
    runs: list[np.ndarray] = []
    for family in related:
        if runs and len(runs[-1]) + len(family) <= wanted:
            runs[-1] = np.append(runs[-1], family)
        else:
            runs.append(family)
    if len(runs[0]) > _LONGEST_START:  # a short start brings the first results early
        runs[:1] = np.split(runs[0], [8])
    units = ((fold, run[pending[run, fold]]) for run in runs for fold in range(pending.shape[1]))
    return [unit for unit in units if len(unit[1])]


def _even_out(units: list[_Unit], n_slots: int) -> list[_Unit]:
    """Cut the units of a last, partial round, which repeats work only on slots that would idle."""
    n_last = len(units) % n_slots
    if not n_last or len(units) > _TASKS_PER_SLOT * n_slots:
        return units
    return units[:-n_last] + [
        (fold, part)
        for fold, members in units[-n_last:]
        for part in np.array_split(members, min(n_slots // n_last, len(members)))
    ]
