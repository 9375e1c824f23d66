"""The kernels and steps of ID-TSK-FC against plain formulas."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from dfuzzy import InputError
from dfuzzy.blocks import run
from dfuzzy.kernels.rule_search import EMPTY, grow_rules
from dfuzzy.rules import Trapezoid
from dfuzzy.tables.labels import as_rows
from dfuzzy.tables.sample import Sample
from dfuzzy.tables.survey import survey_rows
from dfuzzy.tsk.imbalanced.components import find_components
from dfuzzy.tsk.imbalanced.drafts import Style, blank_draft, log_losses, tuned
from dfuzzy.tsk.imbalanced.layer import add_layer
from dfuzzy.tsk.imbalanced.lessons import Material, held_shares
from dfuzzy.tsk.imbalanced.model import Clause, Premises
from dfuzzy.tsk.imbalanced.similarity import votes_by_similarity
from dfuzzy.tsk.imbalanced.vocabulary import RAMP
from tests.support import mixed_table

STYLE = Style(1.0, 0.5, 1.0, 0.5, (1, 1, 1, 1, 1))
spans = st.none() | st.tuples(st.integers(-4, 4), st.integers(0, 3)).map(
    lambda pair: (float(pair[0]), float(sum(pair)))
)


def lesson_of(X, y):
    survey = run(survey_rows("classes", 10_000, 0), as_rows(X, y, None))
    material = Material(survey, find_components(survey.schema, survey.sample), ())
    return material.whole(material.weight).reweighted(material.weight)


@given(spans, spans, st.floats(0, 1), st.sets(st.integers(0, 4)), st.booleans())
def test_firing_is_the_product_of_the_terms_grades(rise, fall, if_missing, members, negated):
    rng = np.random.default_rng(0)
    codes = np.c_[rng.integers(-20, 20, 300) / 4, rng.integers(7, size=300)]
    codes[rng.random(codes.shape) < 0.1] = np.nan
    ramp = Clause(0, rise, fall, if_missing=if_missing)
    category = Clause(1, categories=tuple(members), negated=negated, if_missing=0.5)
    grades = np.c_[
        Trapezoid(rise, fall, smooth=True).membership(codes[:, 0]),
        np.isin(codes[:, 1], list(members)) != negated,
    ]
    grades = np.where(np.isnan(codes), [if_missing, 0.5], grades)
    found = Premises(((ramp, category), (category,))).firing(codes)
    assert_allclose(found, np.c_[grades.prod(axis=1), grades[:, 1]], atol=1e-14)


def test_premises_that_would_read_outside_a_row_are_refused():
    with pytest.raises(InputError):
        Premises(((Clause(-1, (0, 1)),),))
    with pytest.raises(InputError):
        Premises(((Clause(3, (0, 1)),),)).firing(np.zeros((2, 3)))


@given(st.integers(0, 1000))
def test_the_search_finds_the_best_single_condition(seed):
    rng = np.random.default_rng(seed)
    bins = rng.integers(6, size=(80, 3)).astype(np.uint8)
    grades = rng.random((3, 6, 5)).round(1).astype(np.float32) ** 4 + np.float32(0.001)
    g, h = rng.normal(size=80).astype(np.float32), rng.uniform(0.1, 1, 80).astype(np.float32)
    g -= g.mean()
    columns, picks = np.full((1, 4), EMPTY), np.full((1, 4), -1)
    tables, searched = np.zeros((1, 4, 12), np.float32), np.arange(3, dtype=np.uint32)[None]
    sizes, trust = (np.full(3, 6), np.full(3, 5)), np.ones((3, 5), np.float32)
    starts = (columns, tables, picks, np.array([1]), searched)
    grow_rules(*starts, g[None], h[None], bins, *sizes, grades, trust, 1.0, 0.0, 0.0)
    firing = np.array([grades[j, bins[:, j]] for j in range(3)])
    gains = (g @ firing) ** 2 / (h @ firing**2 + 1)
    assert gains[columns[0, 0], picks[0, 0]] == pytest.approx(gains.max(), rel=1e-4)


def test_a_terms_grades_on_the_bins_are_its_ramps_at_the_bins_values():
    X, y = mixed_table()
    lesson = lesson_of(X.assign(glucose=(X.glucose / 25).round()), y)
    vocabulary, blank = lesson.vocabulary, blank_draft(lesson).conditions
    n_terms = len(vocabulary.wordings[1].kinds)
    columns = np.full((n_terms, 4), EMPTY)
    shapes = np.zeros((n_terms, 4, vocabulary.width), np.float32)
    columns[:, 0], shapes[:, 0, : 2 * RAMP] = 1, vocabulary.shapes[1, :n_terms]
    expected = vocabulary.grades[1, lesson.bins[:, 1], :n_terms].T
    assert_allclose(type(blank)(columns, shapes).firing(lesson), expected, atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_tuning_ends_at_a_minimum_of_the_penalised_loss(n_classes):
    X, y = mixed_table(250)
    lesson = lesson_of(X, y if n_classes == 3 else y == "low")
    draft = add_layer(lesson, blank_draft(lesson), STYLE, 3, seed=0)
    draft = tuned(lesson, draft, replace(STYLE, least_steps=1500))
    conditions, ridges = draft.conditions, draft.ridges(STYLE)[:, None]
    is_ramped = (conditions.columns != EMPTY) & lesson.vocabulary.is_ramped[conditions.columns]
    rules, slots, sides = np.nonzero(
        is_ramped[..., None] & (conditions.shapes[..., [1, RAMP + 1]] > 0)
    )
    centre, width, first_centre, first_width = (
        conditions.shapes[rules, slots, sides * RAMP + i] for i in range(4)
    )

    def loss(moves):
        shifts, stretches, steps = np.split(moves, [len(rules), 2 * len(rules)])
        shapes, moved = conditions.shapes.copy(), centre + shifts * width
        shapes[rules, slots, sides * RAMP] = moved
        shapes[rules, slots, sides * RAMP + 1] = width * np.exp(stretches)
        point = draft.coefficients + steps.reshape(draft.coefficients.shape)
        scores = point.T @ replace(draft, conditions=conditions._replace(shapes=shapes)).features(
            lesson
        )
        pulls = 4 * ((moved - first_centre) / first_width) ** 2
        widened = stretches + np.log(width / first_width)
        pulls += np.where(widened > -1, widened**2, -2 * widened - 1)
        penalty = (ridges * point**2).sum() + STYLE.pull * pulls.sum()
        return lesson.weight @ log_losses(scores, lesson.targets) + penalty / 2

    start = np.zeros(2 * len(rules) + draft.coefficients.size)
    polished = minimize(loss, start, method="L-BFGS-B", options={"eps": 1e-3, "maxiter": 8})
    assert len(rules) and loss(start) - polished.fun < 0.02


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(1, 12)), min_size=1, max_size=30))
def test_folds_share_out_each_class_evenly_also_from_merged_rows(rows):
    y, count = np.array(rows).T
    shares = held_shares(Sample(np.zeros((len(y), 1)), y, count * 1.0, count * 1.0, True), 5)
    assert_allclose(shares.sum(axis=0), 1)
    held = (shares * count) @ (y[:, None] == np.arange(3))
    assert np.ptp(held, axis=0).max() <= 1 + 1e-9


def test_votes_by_similarity_follow_a_slanted_ring_and_do_not_flatter_noise():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(1300, 3))
    inside = (np.hypot(points[:, 0] + points[:, 1], points[:, 2]) < 1.4).astype(np.intp)
    for y, least, most in (inside, 0.92, 1), (rng.integers(2, size=1300), 0.4, 0.6):
        sample = Sample(points[:300], y[:300], np.ones(300), np.ones(300), True)
        votes, left_out = votes_by_similarity(points, sample, sample.weight, 2)
        assert least < (votes[300:].argmax(axis=1) == y[300:]).mean() <= most
        assert least < (left_out.argmax(axis=1) == y[:300]).mean() <= most
