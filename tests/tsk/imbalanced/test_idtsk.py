"""What users rely on in IDTSKClassifier's default algorithm."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from dfuzzy import IDTSKClassifier, InputError
from dfuzzy.blocks import Together, run
from dfuzzy.rules import Missing, OneOf, Trapezoid
from dfuzzy.tables.labels import as_rows
from dfuzzy.tsk.imbalanced import training
from tests.rules.reference import evaluate
from tests.support import Reads, mixed_table, out_of_core


def fit(X, y, sample_weight=None, **parameters):
    return IDTSKClassifier(random_state=0, **parameters).fit(X, y, sample_weight)


def conditions(model):
    return [condition for rule in model.rules() for condition in rule.conditions]


def corner(n_rows, seed=0):
    """Class 1 lies where x0 is high and x1 is low."""
    X = np.random.default_rng(seed).normal(size=(n_rows, 4))
    return X, ((X[:, 0] > 0.5) & (X[:, 1] < 0)).astype(int)


def rare_events(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    chance = np.where((X[:, 0] > 2.5) & (X[:, 1] < 0), 0.6, 0.001)
    return X, (rng.random(n_rows) < chance).astype(int)


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr(IDTSKClassifier, "_sample_rows", 4000)


@pytest.mark.parametrize("n_rows", [300, 2500])
def test_the_exported_rules_give_the_probabilities(n_rows):
    X, y = mixed_table(n_rows)
    model = fit(X, y)
    new = mixed_table(200, seed=1)[0]
    new.loc[:3, "age"], new.loc[2:5, "town"] = [np.nan, 1e9, -1e300, 60], "Unseen"
    assert len(model.rules()) == model.n_rules_ > 2
    assert max(len(rule.conditions) for rule in model.rules()) <= 4
    assert_allclose(evaluate(model.rules().to_json(), new), model.predict_proba(new), atol=1e-12)


def test_rules_are_ranked_and_have_round_breakpoints_and_true_coverage():
    X, y = mixed_table()
    model = fit(X, y)
    assert [rule.id for rule in model.rules()] == [f"R{k + 1}" for k in range(model.n_rules_)]
    firing = model.model_.firing(model.schema_.read(X))
    assert_allclose([rule.coverage for rule in model.rules()], firing.mean(axis=0))
    ramps = [c.term for c in conditions(model) if isinstance(c.term, Trapezoid)]
    points = [point for term in ramps for point in (*(term.rise or ()), *(term.fall or ()))]
    assert points and all(point == round(point, 3) for point in points)


def test_a_corner_takes_few_rules_and_no_idle_conditions():
    model = fit(*corner(3000))
    assert model.n_rules_ <= 3
    assert {condition.column for condition in conditions(model)} == {"x0", "x1"}
    assert model.score(*corner(2000, seed=1)) > 0.99


def test_bands_category_sets_and_gaps_become_conditions():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.uniform(0, 100, 4000), "lab": rng.normal(size=4000)})
    X["ward"], X["lab"] = rng.choice(list("abcdefgh"), 4000), X.lab.where(rng.random(4000) < 0.6)
    y = X.dose.between(30, 60) & X.ward.isin(["b", "e", "g"]) & X.lab.isna()
    terms = {c.column: c.term for c in fit(X, y).rules()[0].conditions}
    assert terms["lab"] == Missing()
    assert sorted(terms["ward"].categories) == ["b", "e", "g"] and not terms["ward"].negated
    assert_allclose([np.mean(terms["dose"].rise), np.mean(terms["dose"].fall)], [30, 60], atol=1.5)


def test_a_small_table_is_learnt_better_than_by_the_linear_stage():
    (X, y), test = corner(200), corner(2000, seed=1)
    linear = fit(X, y, n_layers=0)
    assert linear.n_rules_ == 0
    assert fit(X, y).score(*test) > max(0.96, linear.score(*test) + 0.03)


def test_noise_gives_probabilities_near_the_class_shares():
    rng = np.random.default_rng(0)
    model = fit(rng.normal(size=(600, 5)), rng.random(600) < 0.3, class_weight=None)
    assert np.abs(model.predict_proba(rng.normal(size=(500, 5)))[:, 1] - 0.3).mean() < 0.08


@pytest.mark.parametrize("n_rows", [200, 2500])
def test_limits_on_layers_and_rules_hold(n_rows):
    X, y = mixed_table(n_rows)
    assert fit(X, y, max_rules=4).n_rules_ in (3, 4)
    assert fit(X, y, max_rules=0, n_layers=3).n_rules_ == 0
    assert fit(X, y, n_layers=2).n_layers_ == 2


@pytest.mark.parametrize("n_classes", [2, 3])
def test_consequents_are_those_of_logistic_regression_on_all_rows(small_sample, n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30_000, 3))
    y = np.digitize(X[:, 0] * (X[:, 1] > 0) + rng.logistic(size=len(X)), [0, 1][: n_classes - 1])
    weight = rng.integers(1, 4, len(X))
    model = fit(X, y, weight, C=0.5, n_layers=1, class_weight={0: 1.0, 1: 2.0})
    features = np.hstack([model.model_.encoder.encode(X), model.model_.firing(X)])
    weighted = weight * np.where(y == 1, 2, 1)
    reference = LogisticRegression(C=0.5, tol=1e-8, solver="newton-cholesky")
    reference.fit(features, y, weighted * weight.sum() / weighted.sum())
    assert np.abs(model.predict_proba(X) - reference.predict_proba(features)).mean() < 5e-4


def test_rare_events_in_a_far_tail_are_found_and_calibrated_in_few_reads(small_sample):
    X, y = rare_events(100_000)
    reads = Reads(X)
    with out_of_core():
        model = fit(reads.array, da.from_array(y, 30_000))
    assert 2 <= reads.count <= 12
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.02)
    inside, outside = model.predict_proba([[2.9, -1, 0, 0], [2.0, -1, 0, 0]])[:, 1]
    assert 0.4 < inside < 0.8 and outside < 0.02
    assert_allclose(model.predict_proba(X[:999]), fit(X, y).predict_proba(X[:999]), atol=1e-6)


def test_automatic_class_weights_stay_within_sampling_error():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3))
    y = X[:, 0] + rng.logistic(size=500) > 2
    plain, auto, balanced = (
        fit(X, y, class_weight=choice).predict_proba(X)[:, 1].mean()
        for choice in (None, "auto", "balanced")
    )
    error = y.std() / np.sqrt(len(y))
    assert abs(plain - y.mean()) < error
    assert plain < auto < plain + 2.2 * error
    assert balanced > 0.35


def test_fits_that_differ_in_layers_and_penalty_share_their_layers(monkeypatch):
    X, y = mixed_table(2500)
    models = [IDTSKClassifier(n, C=C, random_state=0) for n in (1, 2, 3) for C in (0.1, 10)]
    alone = [clone(model).fit(X, y).predict_proba(X) for model in models[2:4]]
    added, add_layer = [], training.add_layer
    monkeypatch.setattr(training, "add_layer", lambda *args: added.append(1) or add_layer(*args))
    run(iter(Together(model.plan_fit() for model in models)), as_rows(X, y, None))
    assert len(added) == 3
    assert_array_equal([model.predict_proba(X) for model in models[2:4]], alone)
    assert np.abs(alone[0] - alone[1]).max() > 0.1


def awkward_tables():
    rng = np.random.default_rng(0)
    X, y = corner(150)
    many = np.arange(460) % 23
    wide = rng.normal(size=(60, 600))
    wide[:, 77] += 8 * (np.arange(60) % 2)
    return {
        "a class with one row": (X, np.append(y[1:], 7)[np.arange(150) - 1]),
        "23 classes": (np.c_[many % 5, many // 5] + rng.normal(0, 0.1, (460, 2)), many),
        "far more columns than rows": (wide, np.arange(60) % 2),
        "collinear": (np.c_[X, X, X[:, 0] + X[:, 1]], y),
        "separable": (X, X[:, 2] > 0),
        "all missing and constant": (np.c_[X, np.full(150, np.nan), np.ones(150)], y),
        "huge and tiny": (X * [1e150, 1e-150, 1, 1], y),
        "far from zero": (X + np.array([1e12, 0, 0, 0]), y),
        "one wild cell": (np.vstack([X, [1e300, 0, 0, 0]]), np.append(y, 0)),
        "two rows": (X[:2], [0, 1]),
    }


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", awkward_tables())
def test_awkward_tables_give_a_sensible_model(name):
    X, y = awkward_tables()[name]
    model = fit(X, y)
    assert model.score(X, y) > 0.95
    assert np.isfinite(model.predict_proba(np.full((1, X.shape[1]), -1e200))).all()
    assert "nan" not in str(model.rules())


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_without_any_usable_column_the_answer_is_the_class_shares():
    X = pd.DataFrame({"gaps": np.full(40, np.nan), "same": "a"})
    model = fit(X, np.arange(40) < 10, class_weight=None)
    assert model.n_rules_ == 0
    assert_allclose(model.predict_proba(X[:1]), [[0.75, 0.25]], atol=0.02)


def test_own_terms_are_the_only_ones_on_their_columns():
    X, y = mixed_table()
    terms = {
        "glucose": {"raised": (135, None), "normal": (70, 90, 125, 135)},
        "town": {"inland": ["Bern", "Cork", "Doha"]},
    }
    model = fit(X, y, terms=terms)
    used = {(c.word, c.term) for c in conditions(model) if c.column in terms}
    raised = ("raised", Trapezoid((135, 135), smooth=True))
    normal = ("normal", Trapezoid((70, 90), (125, 135), smooth=True))
    assert {raised} <= {entry for entry in used if entry[0] != "inland"} <= {raised, normal}
    (inland,) = (term for word, term in used if word == "inland")
    assert isinstance(inland, OneOf) and sorted(inland.categories) == ["Bern", "Cork", "Doha"]
    X.loc[:2, "glucose"] = [135, np.nextafter(135, 0), 125]
    assert_allclose(evaluate(model.rules().to_json(), X), model.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"terms": {"glucos": {"high": (1, None)}}}, "'glucos'.*Did you mean 'glucose'"),
        ({"terms": {"age": (1, 2)}}, "terms for 'age' must map"),
        ({"terms": {"age": {"old": (70, 60)}}}, "'old' of 'age'"),
        ({"terms": {"age": {"any": (None, None)}}}, "'any' of 'age'"),
        ({"terms": {"age": {"old": (np.nan, 3)}}}, "'old' of 'age'"),
        ({"terms": {"age": {"old": ["Bern", "Aba"]}}}, "'old' of 'age'"),
        ({"terms": {"town": {"near": ["Berne"]}}}, "'near' of 'town'.*Did you mean 'Bern'"),
        ({"n_rules": 5}, "'n_rules'.*max_rules"),
        ({"terms": {}, "algorithm": "published"}, "'terms'"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(InputError, match=message):
        fit(*mixed_table(60), **parameters)


@pytest.mark.parametrize("n_rows", [300, 2500])
def test_dropping_a_rule_refits_the_rest_and_keeps_their_ids(n_rows):
    X, y = mixed_table(n_rows)
    model = fit(X, y)
    before = model.predict_proba(X)
    corrected = model.drop_rules(["R1"], X, y)
    kept = {rule.id: rule.conditions for rule in model.rules() if rule.id != "R1"}
    assert {rule.id: rule.conditions for rule in corrected.rules()} == kept
    assert_array_equal(model.predict_proba(X), before)
    unfitted = model.model_.select(np.arange(1, model.n_rules_)).probabilities(
        model.schema_.read(X)
    )
    truth = y.to_numpy()[:, None] == model.classes_
    assert ((corrected.predict_proba(X) - truth) ** 2).sum() < ((unfitted - truth) ** 2).sum()
    assert np.abs(model.drop_rules([], X, y).predict_proba(X) - before).mean() < 1e-3


def test_rules_can_be_refitted_on_other_rows():
    model = fit(*mixed_table())
    X, y = mixed_table(500, seed=3)
    X = X[X.columns[::-1]].assign(town=X.town.replace("Doha", "Elsewhere"))
    corrected = model.drop_rules("R2", X, y)
    assert corrected.score(X, y) > 0.9 and corrected.training_.n_rows == 500
    assert corrected.drop_rules(corrected.model_.ids, X, y).n_rules_ == 0
    with pytest.raises(InputError, match="no rule 'R2'"):
        corrected.drop_rules(["R2"], X, y)
    with pytest.raises(InputError, match="same classes"):
        model.drop_rules(["R1"], X, y.replace("high", "low"))
    with pytest.raises(InputError, match="'age'"):
        model.drop_rules(["R1"], X.drop(columns="age"), y)


@pytest.mark.parametrize("seed", range(2))
def test_noise_gives_no_rules_and_hides_none(seed):
    rng, n = np.random.default_rng(seed), 10_000
    X = pd.DataFrame(rng.normal(size=(n, 5)), columns=list("abcde"))
    X["zip"], X["job"] = rng.integers(200, size=n).astype(str), rng.integers(40, size=n).astype(str)
    score = -2 + 3 * (X.a > 0.5) * (X.b < 0) + 4 * (X.job == "7") * (X.c > 0)
    model = IDTSKClassifier(random_state=0).fit(X, rng.logistic(size=n) < score)
    used = [{X.columns[c.column] for c in rule} for rule in model.model_.premises.clauses]
    assert used == [{"a", "b"}, {"c", "job"}]
    assert "job is 7" in str(model.rules())
