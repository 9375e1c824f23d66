from functools import reduce
from itertools import product

import numpy as np
import pytest

from dfuzzy.rules import Condition, Missing, OneOf, Trapezoid, conjoin

GAPS = [Condition("x", Missing(), if_missing=1), Condition("x", Missing(negated=True))]
NUMBERS = [Trapezoid(rise=(0, 2)), Trapezoid(rise=(2, 2)), Trapezoid(fall=(1, 3))]
TEXTS = [OneOf(("a", "b")), OneOf(("a",), negated=True), OneOf(("c",), negated=True)]


def firing(conditions, cells):
    return np.prod([[*c.term.membership(cells), c.if_missing] for c in conditions], axis=0)


@pytest.mark.parametrize(
    ("terms", "cells"), [(NUMBERS, np.arange(-1, 4, 0.5)), (TEXTS, np.array(list("abcd")))]
)
def test_shortening_keeps_the_firing_strength(terms, cells):
    choices = GAPS + [Condition("x", t, if_missing=gap) for t in terms for gap in (0.5, 1)]
    for conditions in product(choices, repeat=3):
        shorter = reduce(conjoin, conditions, ())
        assert firing(shorter, cells) == pytest.approx(firing(conditions, cells))


def test_what_adds_nothing_is_left_out():
    not_cork = Condition("x", OneOf(("Cork",), negated=True), if_missing=1)
    assert str(not_cork) == "x is not Cork, or is missing"
    assert list(map(str, conjoin((not_cork,), GAPS[0]))) == ["x is missing"]
    assert list(map(str, conjoin((not_cork,), GAPS[1]))) == ["x is not Cork"]
    assert list(map(str, conjoin((not_cork,), Condition("x", OneOf(("Bern",)))))) == ["x is Bern"]
