import numpy as np
import pytest
from numpy.testing import assert_allclose

from dfuzzy import TSKClassifier, TSKRegressor
from dfuzzy.rules import Condition, OneOf, Trapezoid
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
