"""A TSK system as rules in original units."""

from typing import Any, Literal

import numpy as np

from dfuzzy.kernels.cells import IS_MISSING, NUMBER
from dfuzzy.rules import (
    Condition,
    Gaussian,
    Graded,
    Linear,
    Rule,
    RuleSet,
    inputs_of,
    word_for_rank,
)
from dfuzzy.tables.schema import Column, Schema
from dfuzzy.tsk.system import TSKSystem

_FAINTEST = 1e-300


def describe(
    system: TSKSystem,
    schema: Schema,
    outputs: tuple[Any, ...],
    link: Literal["softmax", "identity"],
) -> RuleSet:
    encoder, rules = system.design.encoder, []
    for k, consequent in enumerate(system.consequents):
        effect = Linear(consequent[0])
        if system.design.order:
            effect = Linear.on_encoded(encoder, consequent[0], consequent[1:])
        coverage = float(system.profile.coverage[k])
        rules.append(Rule(f"R{k + 1}", _conditions(system, schema, k), effect, coverage, coverage))
    inputs = inputs_of(encoder, schema)
    return RuleSet(tuple(rules), outputs, "average", link, inputs)


def _conditions(system: TSKSystem, schema: Schema, k: int) -> tuple[Condition, ...]:
    """One condition for each column, those that set the rule apart first."""
    encoder, centre = system.design.encoder, system.design.antecedents.centres[k]
    found: list[tuple[float, Condition]] = []
    for e in np.flatnonzero(encoder.levels == NUMBER):
        if encoder.high[e] > encoder.low[e]:
            column = schema.columns[encoder.sources[e]]
            found.append((abs(centre[e]), _near(system, column, k, int(e))))
    is_flag = encoder.levels != NUMBER
    for source in np.unique(encoder.sources[is_flag]):
        flags = np.flatnonzero(is_flag & (encoder.sources == source))
        condition = _mostly(system, schema.columns[source], k, flags)
        found.append((np.abs(centre[flags]).max(), condition))
    return tuple(condition for _, condition in sorted(found, key=lambda entry: -entry[0]))


def _near(system: TSKSystem, column: Column, k: int, e: int) -> Condition:
    encoder, antecedents = system.design.encoder, system.design.antecedents
    term = Gaussian(
        float(encoder.shift[e] + encoder.scale[e] * antecedents.centres[k, e]),
        float(encoder.scale[e] * np.sqrt(antecedents.variances[k, e])),
        (float(encoder.low[e]), float(encoder.high[e])),
    )
    if_missing = float(term.membership(encoder.fill[e : e + 1])[0])
    return Condition(column.name, term, word_for_rank(system.profile.ranks[k, e]), if_missing)


def _mostly(system: TSKSystem, column: Column, k: int, flags: np.ndarray) -> Condition:
    """The Gaussians on a column's indicators multiply to one grade for each category."""
    encoder, antecedents = system.design.encoder, system.design.antecedents
    shift, scale, levels = encoder.shift[flags], encoder.scale[flags], encoder.levels[flags]
    centres, variances = antecedents.centres[k, flags], antecedents.variances[k, flags]
    cases = (np.eye(len(flags) + 1, len(flags)) - shift) / scale  # the last row sets no indicator
    grades = np.maximum(np.exp(-0.5 * ((cases - centres) ** 2 / variances).sum(axis=1)), _FAINTEST)
    known = column.categories or ()
    names = ["missing" if level == IS_MISSING else known[level] for level in levels]
    names.append("present" if not known else known[0] if len(known) <= 2 else "something else")
    shares = shift + scale * centres
    word = names[np.append(shares, 1 - shares.sum()).argmax()]
    listed = np.flatnonzero(levels != IS_MISSING)
    term = Graded(
        tuple(names[i] for i in listed), tuple(grades[listed].tolist()), float(grades[-1])
    )
    gap = np.flatnonzero(levels == IS_MISSING)
    return Condition(column.name, term, word, float(grades[gap[0] if len(gap) else -1]))
