"""Training a TSK system: FCM antecedents, one Gram pass, and a ridge solve."""

from typing import NamedTuple

import numpy as np

from dfuzzy.base.calibration import calibrate
from dfuzzy.base.ridge import Moments, Spectrum, decompose, decompose_wide
from dfuzzy.blocks import Block, Call, Pass, Plan, Stage, check_fits_memory
from dfuzzy.tables.encoder import Encoder, standardising_encoder
from dfuzzy.tables.sample import Sample
from dfuzzy.tables.schema import Schema
from dfuzzy.tables.survey import Survey, block_codes
from dfuzzy.tsk.antecedents import Clusters, find_clusters, widen
from dfuzzy.tsk.design import Design
from dfuzzy.tsk.held_out import HeldOut, hold_out
from dfuzzy.tsk.relevance import input_relevance
from dfuzzy.tsk.system import RuleProfile, TSKSystem, profile_rules
from dfuzzy.tsk.targets import Targets, targets_for

WIDTHS = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0)
_FIRST_WIDTH = WIDTHS.index(1.0)
_TUNING_ROWS = 4000
_MOST_AUTO_RULES = {0: 200, 1: 32}
_AUTO_COLUMNS = 800


class _Problem(NamedTuple):
    """Everything that does not depend on C."""

    design: Design
    width: float
    spectrum: Spectrum
    targets: Targets
    n_observations: float
    held_out: HeldOut | None
    profile: RuleProfile


def train(
    survey: Survey,
    class_factors: np.ndarray | None,
    n_rules: int | None,
    order: int,
    m: float | None,
    width: float | None,
    C: float | None,
) -> Plan[TSKSystem]:
    """Settings that are None are chosen from the data. No class factors means regression."""
    problem = yield from Stage(_pose, survey, class_factors, n_rules, order, m, width)
    return (yield from Call(_solve, problem, C))


def _pose(
    survey: Survey,
    class_factors: np.ndarray | None,
    n_rules: int | None,
    order: int,
    m: float | None,
    width: float | None,
) -> Plan[_Problem]:
    encoder = yield from Call(standardising_encoder, survey.schema, survey.sample)
    targets = yield from Call(targets_for, survey, class_factors)
    few = yield from Call(Sample.thinned, survey.sample, _TUNING_ROWS)
    counted = survey.census.weights_are_counts
    n_observations = survey.total_weight if counted else survey.n_rows
    n_rules = n_rules or _auto_rules(n_observations, len(encoder), order)
    _check_memory(n_rules, 1 + order * len(encoder), few)
    relevance = yield from Call(input_relevance, encoder, few, targets)
    clusters = yield from Stage(find_clusters, survey, encoder, relevance, n_rules, m)
    spectrum = None
    if width is None:
        width, spectrum = yield from Call(_choose_width, encoder, clusters, order, few, targets)
    design = Design(encoder, widen(clusters, width), order)
    if not few.complete:
        moments = yield from Pass(_sum_gram_matrix, survey.schema, design, targets)
        spectrum = yield from Call(_decompose, design, moments)
    elif spectrum is None:
        spectrum = yield from Call(_sample_spectrum, design, few, targets)
    held_out = None
    if class_factors is not None or few.complete:
        unit = 1.0 if counted else survey.total_weight / survey.n_rows
        held_out = yield from Call(hold_out, design, spectrum, few, targets, unit)
    profile = yield from Call(profile_rules, design, few)
    return _Problem(design, width, spectrum, targets, n_observations, held_out, profile)


def _auto_rules(n_observations: float, n_inputs: int, order: int) -> int:
    """More rules for more rows, within what can be read and what solves quickly."""
    wanted = np.sqrt(n_observations) * (1 if order else 2)
    affordable = _AUTO_COLUMNS // (1 + order * n_inputs)
    return int(max(min(wanted, affordable, _MOST_AUTO_RULES[order]), 2))


def _check_memory(n_rules: int, n_terms: int, few: Sample) -> None:
    n_columns = min(n_rules, len(few)) * n_terms if few.complete else n_rules * n_terms
    side = min(n_columns, len(few)) if few.complete else n_columns
    check_fits_memory(
        8 * 4 * side * n_columns,
        f"The Gram matrix of {n_rules:,} rules with {n_terms:,} coefficients each",
        "Use fewer rules, order=0 or fewer columns.",
    )


def _choose_width(
    encoder: Encoder, clusters: Clusters, order: int, few: Sample, targets: Targets
) -> tuple[float, Spectrum]:
    """Walk along WIDTHS while the sample's cross-validation error, at its best C, falls."""
    tried: dict[int, tuple[float, Spectrum]] = {}

    def error_at(index: int) -> float:
        if index not in tried:
            design = Design(encoder, widen(clusters, WIDTHS[index]), order)
            spectrum = _sample_spectrum(design, few, targets)
            if few.complete:
                _, error = hold_out(design, spectrum, few, targets).best_penalty()
            else:
                _, error = spectrum.best_penalty(few.count.sum())
            tried[index] = (error, spectrum)
        return tried[index][0]

    best = _FIRST_WIDTH
    for step in (1, -1):
        while 0 <= best + step < len(WIDTHS) and error_at(best + step) < 0.998 * error_at(best):
            best += step
    return WIDTHS[best], tried[best][1]


def _sample_spectrum(design: Design, sample: Sample, targets: Targets) -> Spectrum:
    values, weight = targets.of(sample.y, sample.weight)
    if len(sample) < len(design):
        return decompose_wide(design.matrix(sample.codes), values, weight)
    return _decompose(design, design.moments(sample.codes, values, weight))


def _sum_gram_matrix(block: Block, schema: Schema, design: Design, targets: Targets) -> Moments:
    return design.moments(block_codes(block, schema), *targets.of_block(block))


def _decompose(design: Design, moments: Moments) -> Spectrum:
    return decompose(design.unpacked(moments))


def _solve(problem: _Problem, C: float | None) -> TSKSystem:
    design, spectrum, held_out = problem.design, problem.spectrum, problem.held_out
    if C:
        penalty = 1 / (2 * C)
    elif held_out and held_out.sample.complete:
        penalty = held_out.best_penalty()[0]
    else:
        penalty = spectrum.best_penalty(problem.n_observations)[0]
    consequents = spectrum.solve(penalty).reshape(len(design.antecedents), design.n_terms, -1)
    # Firing strengths sum to 1, so constants and scales can move into the consequents.
    consequents[:, 0] += problem.targets.mean
    if held_out and problem.targets.classes is not None:
        few = held_out.sample
        outputs = held_out.errors(np.array([penalty]))[:, 0] + held_out.targets
        outputs = np.clip(outputs + problem.targets.mean, -1, 2)
        mixing, bias = calibrate(outputs, few.y, held_out.weight, few.count.sum())
        consequents = consequents @ mixing
        consequents[:, 0] += bias
    return TSKSystem(design, consequents, 1 / (2 * penalty), problem.width, problem.profile)
