import json
from datetime import date

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dfuzzy
from dfuzzy import TSKClassifier, TSKRegressor
from dfuzzy.rules import Condition, Linear, OneOf, Rule, RuleSet, Trapezoid
from dfuzzy.rules.prose import term_words
from tests.rules.reference import evaluate
from tests.support import mixed_table


@pytest.mark.parametrize("order", [0, 1])
def test_a_tsk_systems_json_gives_its_predictions(order):
    X, y = mixed_table()
    new = mixed_table(60, seed=1)[0]
    new.loc[:4, "town"], new.loc[5:9, "age"] = "Unseen", [np.nan, 500, -500, 0, 1e9]
    classifier = TSKClassifier(5, order=order, random_state=0).fit(X, y)
    expected = classifier.predict_proba(new)
    assert_allclose(evaluate(classifier.rules().to_json(), new), expected, atol=1e-9)
    regressor = TSKRegressor(5, order=order, random_state=0).fit(X, X.age * X.smoker)
    expected = regressor.predict(new)
    assert_allclose(evaluate(regressor.rules().to_json(), new)[:, 0], expected, atol=1e-8)


def test_a_rule_set_is_a_sequence_and_a_frame_most_important_first():
    rules = TSKClassifier(4, random_state=0).fit(*mixed_table()).rules()
    frame = rules.to_frame()
    assert len(rules) == 4
    assert frame["id"].tolist() == [rule.id for rule in rules]
    assert frame["importance"].is_monotonic_decreasing
    assert frame["coverage"].sum() == pytest.approx(1)


def test_conditions_read_as_sentences():
    ramp = Condition("glucose", Trapezoid(rise=(140, 160)), "high")
    assert str(ramp) == "glucose is at least high (≥ 150 ± 10)"
    hostile = Condition("a\x1b[31m\nb", OneOf(("x", "y"), negated=True))
    assert str(hostile) == r"a\x1b[31m\nb is none of {x, y}"


def test_classes_that_json_lacks_are_written_as_text():
    days = [date(2024, 1, 1), date(2024, 7, 1)]
    model = dfuzzy.FuzzyTreeClassifier().fit([[0], [1]] * 10, days * 10)
    assert json.loads(model.rules().to_json())["outputs"] == ["2024-01-01", "2024-07-01"]


def test_an_own_term_keeps_its_word_even_if_low_is_part_of_it():
    assert term_words(Condition("pulse", Trapezoid(fall=(50, 60)), "slow")) == "slow (below 55)"
    assert term_words(Condition("pulse", Trapezoid(fall=(50, 60)), "very low")) == "below 55"


def test_long_lists_are_whole_only_in_full_and_a_numbered_class_is_no_arithmetic():
    condition = Condition("shop", OneOf(tuple("abcdefghijkl")))
    rule = Rule("R1", (condition,), Linear(np.array([0.0, 2.0])), 0.5, 1.0)
    rules = RuleSet((rule,), (0, 1), "sum", "softmax")
    assert "one of {a, b, c, d, e, f, g, h, 4 others} THEN class 1 +2 " in str(rules)
    assert "j, k, l}" in rules.to_text(full=True)
