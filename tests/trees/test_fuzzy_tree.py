"""The fuzzy tree: against a crisp tree, its own rules, and awkward input."""

from dataclasses import replace

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import entropy
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier

from dfuzzy import FNDTClassifier, FuzzyTreeClassifier, InputError
from dfuzzy.blocks import Together, run, scheduling
from dfuzzy.tables.labels import as_rows
from dfuzzy.trees import growth
from dfuzzy.trees.bins import round_between
from tests.rules.reference import evaluate
from tests.support import Reads, mixed_table, out_of_core

both_models = pytest.mark.parametrize("model_class", [FuzzyTreeClassifier, FNDTClassifier])


def noisy_rows(n_rows=2000, n_columns=4, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    score = X[:, 0] + X[:, 1] * X[:, 2] + 0.4 * rng.normal(size=n_rows)
    return X, np.digitize(score, [-0.5, 0.8])


def test_a_crisp_tree_divides_the_rows_as_cart_does():
    X, y = noisy_rows()
    X = X.round(1)
    weight = np.random.default_rng(1).uniform(0.5, 2, len(y))
    ours = FuzzyTreeClassifier(3, alpha=0.5, penalty=0, caution=0).fit(X, y, weight)
    cart = DecisionTreeClassifier(criterion="entropy", max_depth=3).fit(X, y, weight)
    leaves = ours.model_.firing(X).argmax(axis=1)
    assert len(set(zip(leaves, cart.apply(X), strict=True))) == ours.n_leaves_ == 8
    assert_allclose(ours.predict_proba(X), cart.predict_proba(X), atol=0.02)


@given(st.integers(0, 10**6), st.sampled_from([0, 0.1, 0.4, 0.5, 1]))
def test_the_rules_are_the_model(seed, alpha):
    X, y = mixed_table(250, seed)
    rng = np.random.default_rng(seed)
    X["job"] = rng.choice([*"abcdefg", None], len(X))
    y = y.where(~X.job.isin(["a", "d"]) | (rng.random(len(X)) < 0.3), "high")
    y = y.where(X.glucose.notna() | (seed % 2 == 0), "low")
    model = FuzzyTreeClassifier(alpha=alpha, caution=0.1).fit(X, y)
    new = mixed_table(150, seed + 1)[0].assign(job=rng.choice([*"abcdefgxy", None], 150))
    new.loc[::7, "age"], new.loc[1::7, "age"], new.loc[2::7, "glucose"] = np.nan, 1e9, -1e9
    rules = model.rules()
    assert len(rules) == model.n_leaves_
    assert_allclose(evaluate(rules.to_json(), new), model.predict_proba(new), rtol=0, atol=1e-9)
    assert_allclose(model.model_.firing(model.schema_.read(new)).sum(axis=1), 1)


def test_every_last_split_gains_more_than_epsilon():
    X, y = noisy_rows()
    penalty = 0.005
    nodes = FuzzyTreeClassifier(penalty=penalty, caution=0).fit(X, y).nodes()
    n_checked = 0
    for first, second in zip(nodes[1::2], nodes[2::2], strict=True):
        if first.rule and second.rule:
            parent = nodes[first.parent]
            bits = [n.coverage * entropy(n.shares, base=2) for n in (parent, first, second)]
            b = first.coverage / parent.coverage
            assert bits[0] - bits[1] - bits[2] > -penalty * (np.log(b) + np.log(1 - b)) / 2
            n_checked += 1
    assert n_checked > 3


def test_a_larger_penalty_gives_a_smaller_tree():
    X, y = noisy_rows()
    sizes = [FuzzyTreeClassifier(penalty=p).fit(X, y).n_leaves_ for p in (1e-4, 1e-2, 0.1, 10)]
    assert sizes[0] > sizes[1] > sizes[2] > sizes[3] == 1


def test_alpha_cuts_the_faint_ends_off_a_ramp():
    X, y = noisy_rows()
    widths = []
    for alpha in (0, 0.25, 0.5, 0.9):
        start, end = FuzzyTreeClassifier(1, alpha=alpha).fit(X, y).nodes()[2].condition.term.rise
        widths.append(end - start)
    assert widths[0] > 0.5
    assert_allclose(widths, widths[0] * np.array([1, 0.5, 0, 0]))


def test_a_clean_border_is_cut_once_and_in_round_numbers():
    X, y = load_iris(return_X_y=True, as_frame=True)
    rules = FuzzyTreeClassifier().fit(X, y).rules()
    (setosa,) = [rule for rule in rules if rule.effect.constant.argmax() == 0]
    assert len(setosa.conditions) == 1
    assert setosa.coverage == pytest.approx(1 / 3)
    assert_array_equal(round_between(np.array([0.6, 131.2]), np.array([1.0, 168])), [0.8, 150])


@given(st.floats(allow_nan=False, allow_infinity=False), st.floats(1e-17, 10))
def test_an_edge_separates_its_neighbours(low, step):
    high = max(min(low + abs(low) * step, 1e308), np.nextafter(min(low, 1e308), np.inf))
    low = min(low, 1e308)
    assert low < round_between(np.array([low]), np.array([high]))[0] <= high


def test_categories_and_gaps_are_split_on_directly():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"town": rng.choice([*"abcdef"], 300), "pay": rng.normal(size=300)})
    model = FuzzyTreeClassifier().fit(X, X.town.isin(["b", "e"]))
    assert {str(c) for rule in model.rules() for c in rule.conditions} == {
        "town is one of {b, e}",
        "town is none of {b, e}",
    }
    X.loc[::3, "pay"] = np.nan
    model = FuzzyTreeClassifier().fit(X, X.pay.isna())
    assert [str(rule.conditions[0]) for rule in model.rules()] == [
        "pay is not missing",
        "pay is missing",
    ]


def test_looking_ahead_finds_classes_that_no_single_cut_shows():
    X = np.random.default_rng(0).uniform(-1, 1, (20_000, 4))
    y = X[:, 0] * X[:, 1] > 0
    assert FuzzyTreeClassifier(lookahead=0, penalty=1e-3).fit(X, y).n_leaves_ == 1
    assert FuzzyTreeClassifier().fit(X, y).score(X, y) > 0.98


@both_models
def test_class_weights_are_row_weights(model_class):
    X, y = noisy_rows(500)
    X = X.round(1)  # a bin for each value, since only row weights move the quantiles
    by_class = model_class(class_weight={0: 4.5, 1: 1, 2: 1}, random_state=0).fit(X, y)
    by_row = model_class(random_state=0).fit(X, y, np.where(y == 0, 4.5, 1))
    assert_allclose(by_class.model_.shape.masses, by_row.model_.shape.masses, atol=1e-9)
    plain = model_class(random_state=0).fit(X, y)
    assert (by_class.predict(X) == 0).sum() > (plain.predict(X) == 0).sum()


@both_models
def test_large_data_give_the_same_model_in_depth_plus_three_reads(model_class):
    X, y = noisy_rows(21_000)
    extra = {"max_epochs": 2, "hidden_units": 8} if model_class is FNDTClassifier else {}
    reads = Reads(X, 7)
    with out_of_core():
        model = model_class(4, random_state=0, **extra).fit(reads.array, y)
    assert reads.count == 4 + 3
    expected = model_class(4, random_state=0, **extra).fit(X, y)
    assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-6)


def test_trees_of_several_depths_grow_each_level_once(monkeypatch):
    X, y = noisy_rows()
    depths = (2, 3, 5)
    alone = [FuzzyTreeClassifier(depth, random_state=0).fit(X, y) for depth in depths]
    levels, grow_level = [], growth.grow_level
    monkeypatch.setattr(growth, "grow_level", lambda *a: levels.append(1) or grow_level(*a))
    plans = [FuzzyTreeClassifier(depth, random_state=0).plan_fit() for depth in depths]
    together = run(iter(Together(plans)), as_rows(X, y))
    assert len(levels) == max(depths)
    for one, other in zip(alone, together, strict=True):
        assert_array_equal(one.predict_proba(X), other.predict_proba(X))


def test_batches_of_nodes_do_not_change_the_tree(monkeypatch):
    X, y = noisy_rows()
    expected = FuzzyTreeClassifier(6).fit(X, y).predict_proba(X)
    monkeypatch.setattr(growth, "LEVEL_BYTES", 2**16)
    assert_allclose(FuzzyTreeClassifier(6).fit(X, y).predict_proba(X), expected, atol=1e-12)


def test_a_depth_that_cannot_fit_is_refused_on_its_first_block(monkeypatch):
    monkeypatch.setattr(scheduling, "worker_memory", lambda: [300e6])
    X, y = noisy_rows(150_000, 8)
    refusal = pytest.raises(InputError, match=r"max_depth=40.*Lower max_depth")
    reads = Reads(X, n_blocks=10)
    with out_of_core(), refusal:
        FuzzyTreeClassifier(40).fit(reads.array, da.from_array(y))
    assert reads.count == 0.1
    X[:15_000] = 0  # a first block that hides the bins leaves it to the survey
    reads = Reads(X, n_blocks=10)
    with out_of_core(), refusal:
        FuzzyTreeClassifier(40).fit(reads.array, da.from_array(y))
    assert reads.count == 1.1
    assert FuzzyTreeClassifier(40).fit(X[:, :3] > 0, y).n_leaves_ > 1  # few bins fit at any depth
    assert FuzzyTreeClassifier(10**9).fit(X[-500:], y[-500:]).n_leaves_ > 10


@both_models
@pytest.mark.parametrize("alpha", [0, 0.5, 0.75, 1])
def test_no_alpha_leaves_a_row_without_a_leaf(model_class, alpha):
    X, y = noisy_rows(300)
    model = model_class(alpha=alpha, random_state=0).fit(X, y)
    on_cuts = np.tile(model.model_.shape.tree.splits.ramps[:, :2].mean(axis=1)[:, None], 4)
    rows = np.vstack([X, on_cuts, np.full((3, 4), [[np.nan], [1e308], [-1e308]])])
    assert_allclose(model.predict_proba(rows).sum(axis=1), 1)


@both_models
def test_degenerate_tables_fit(model_class):
    y = np.array([0] * 20 + [1] * 9 + [2])
    for X in (np.ones((30, 2)), np.full((30, 2), np.nan), pd.DataFrame({"a": ["x"] * 30})):
        model = model_class(random_state=0).fit(X, y)
        assert model.n_leaves_ == 1
        assert_allclose(model.predict_proba(X)[0], [20 / 30, 9 / 30, 1 / 30], atol=0.05)
        assert "IF always" in str(model.rules())
    X = np.column_stack([y, np.ones(30)])
    assert (model_class(random_state=0).fit(X, y).predict(X)[:29] == y[:29]).all()
    assert model_class(random_state=0).fit([[0.0], [1.0]], ["a", "b"]).predict([[5.0]]) == "b"


@both_models
@pytest.mark.parametrize(("scale", "shift"), [(1e-200, 0), (1e200, 0), (1, 1.7e15)])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_units_do_not_matter(model_class, scale, shift):
    X = np.random.default_rng(0).integers(100, size=(300, 2))
    y = (X[:, 0] > 30) & (X[:, 1] > 40)
    assert model_class(random_state=0).fit(X * scale + shift, y).score(X * scale + shift, y) > 0.99


def test_a_tree_whose_links_leave_it_is_refused():
    tree = FuzzyTreeClassifier(2).fit(*noisy_rows()).model_.shape.tree
    for children in (tree.children + 2, tree.children[::-1], tree.children[:-1]):
        with pytest.raises(InputError, match="do not fit together"):
            replace(tree, children=children)
    with pytest.raises(InputError, match="does not fit its schema"):
        tree.firing(np.zeros((1, 0)))


@pytest.mark.parametrize("wrong", [{"alpha": 1.5}, {"max_depth": 0}, {"max_bins": 256}])
def test_bad_parameters_are_named(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        FuzzyTreeClassifier(**wrong).fit(*noisy_rows(50))
