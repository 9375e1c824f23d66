import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from dfuzzy import DataWarning, InputError, SimpleMIClassifier, TSKClassifier, TSKRegressor
from dfuzzy.bags import bag_rows
from dfuzzy.selection.comparison import compare
from dfuzzy.selection.study import Design, Entrant, Problem, run_study
from dfuzzy.tables.labels import as_rows
from tests.support import mixed_table, out_of_core

X, Y = load_wine(return_X_y=True)
WINE = Problem("wine", as_rows(X, Y))
TSK = Entrant("tsk", TSKClassifier(2, C=1.0, width=1.0))
TREE = Entrant("tree", DecisionTreeClassifier(max_depth=3))
DESIGN = Design(folds=3, inner_folds=2)
IDS = Problem("ids", as_rows(np.arange(60.0)[:, None], np.arange(60) % 2))


class Spy(ClassifierMixin, BaseEstimator):
    """Notes the rows that it learns from, and stops after `limit` fits."""

    seen: list[set[float]]
    limit: float
    failure: type[BaseException]

    def __init__(self, knob=0):
        self.knob = knob

    def fit(self, X, y):
        if len(Spy.seen) >= Spy.limit:
            raise Spy.failure("=stopped\nhere")
        Spy.seen.append(set(X[:, 0]))
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return X[:, 0].astype(int) % 2 * self.knob


@pytest.fixture
def out(tmp_path):
    Spy.seen, Spy.limit, Spy.failure = [], np.inf, KeyboardInterrupt
    return tmp_path / "results.csv"


def test_ready_made_folds_give_scikit_learns_scores(out):
    folds = np.arange(len(Y)) % 4
    results = run_study([Problem("wine", as_rows(X, Y, folds=folds))], [TSK, TREE], DESIGN, out)
    for entrant in (TSK, TREE):
        model = type(entrant.estimator)(**entrant.estimator.get_params() | {"random_state": 0})
        expected = cross_val_score(model, X, Y, cv=PredefinedSplit(folds))
        np.testing.assert_allclose(results.accuracy[results.estimator == entrant.name], expected)
    assert (results[["fit_seconds", "model_bytes"]] > 0).all(axis=None)
    assert results.n_rules.dropna().tolist() == [2] * 4
    assert compare(out).table.means.loc["wine", "tree"] == pytest.approx(expected.mean())


def test_folds_are_identical_and_tuning_never_sees_their_test_rows(out):
    entrants = [Entrant("plain", Spy()), Entrant("tuned", Spy(), {"knob": [0, 1]})]
    results = run_study([IDS], entrants, DESIGN, out)
    for fold in range(3):
        plain, *inner, refit = Spy.seen[6 * fold : 6 * fold + 6]
        assert plain == refit
        assert len(plain) == 40
        assert all(rows < plain for rows in inner)
    tuned = results[results.estimator == "tuned"]
    assert list(map(json.loads, tuned.params)) == [{"knob": 1}] * 3
    assert (tuned.accuracy == 1).all()


def test_a_stopped_study_resumes_and_can_be_extended(out):
    spy, Spy.limit = Entrant("NA", Spy()), 2
    with pytest.raises(KeyboardInterrupt):
        run_study([IDS], [spy], DESIGN, out)
    first_lines, Spy.limit = out.read_text(), np.inf
    run_study([IDS], [spy], DESIGN, out)
    assert len(Spy.seen) == 3
    results = run_study([IDS], [spy, TREE], Design(folds=3, repeats=2), out)
    assert (len(Spy.seen), len(results)) == (6, 12)
    assert Spy.seen[3:] != Spy.seen[:3]
    assert out.read_text().startswith(first_lines)


def test_a_failure_is_recorded_and_tried_again(out):
    spy, Spy.limit, Spy.failure = Entrant("spy", Spy()), 0, RuntimeError
    with pytest.raises(RuntimeError, match="stopped"):
        run_study([IDS], [spy], DESIGN, out)
    with pytest.warns(DataWarning, match="3 of 6 fits failed"):
        results = run_study([IDS], [spy, TREE], DESIGN, out)
    assert set(results.error) == {"", "RuntimeError: =stopped here"}
    Spy.limit = np.inf
    assert run_study([IDS], [spy, TREE], DESIGN, out).accuracy.notna().sum() == 6


@pytest.mark.parametrize(
    ("problem", "entrant", "design", "message"),
    [
        (Problem("wine", as_rows(X[::-1], Y[::-1])), TREE, DESIGN, "'wine' from other data"),
        (WINE, TSK, Design(folds=4), "'wine' from other data or folds"),
        (WINE, Entrant("tree", DecisionTreeClassifier()), DESIGN, "'tree' from other parameters"),
        (WINE, TREE, Design(("g_mean",), folds=3), "other metrics"),
        (WINE, Entrant("ridge", Ridge()), Design(("f1",)), "scores a classifier"),
    ],
)
def test_other_settings_are_refused_and_lose_nothing(out, problem, entrant, design, message):
    run_study([WINE], [TREE], DESIGN, out)
    before = out.read_text()
    with pytest.raises(InputError, match=message):
        run_study([problem], [entrant], design, out)
    assert out.read_text() == before


def test_bad_input_is_refused_before_any_fit(out):
    spy = Entrant("spy", Spy())
    with pytest.raises(InputError, match="wine: f1 is about one class"):
        run_study([IDS, WINE], [spy], Design(("f1",)), out)
    with pytest.raises(InputError, match="Two data sets"):
        run_study([IDS, IDS], [spy], DESIGN, out)
    with pytest.raises(InputError, match="row weights"):
        run_study([Problem("wine", as_rows(X, Y, Y + 1))], [spy], DESIGN, out)
    with pytest.raises(InputError, match="formula"):
        Entrant("=1+1", Spy())
    with pytest.raises(InputError, match="Did you mean 'knob'"):
        Entrant("spy", Spy(), {"knobs": [1]})
    out.write_text("precious,data\n1,2\n")
    with pytest.raises(InputError, match="other than a study"):
        run_study([IDS], [spy], DESIGN, out)
    assert not Spy.seen


def test_weighted_text_with_gaps_is_tuned_alike_in_memory_and_out_of_core(out):
    frame, y = mixed_table(240)
    weight = 1.0 + np.arange(240) % 3
    entrants = [
        Entrant("tsk", TSK.estimator, {"C": [0.01, 1.0]}),
        Entrant("svm", SVC(), {"C": [0.01, 1, 10]}, n_iter=2, scale=True),
    ]
    design = Design(folds=2, inner_folds=2)
    held = run_study([Problem("risk", as_rows(frame, y, weight))], entrants, design, out)
    with out_of_core():
        problem = Problem("risk", as_rows(dd.from_pandas(frame, 3), y, weight))
        streamed = run_study([problem], entrants, design, out.with_name("streamed.csv"))
    same = held.columns.difference(["fit_seconds", "score_seconds", "model_bytes"])
    pd.testing.assert_frame_equal(held[same], streamed[same])
    assert (held.accuracy > 0.55).all()


def test_bags_stay_whole_and_balanced_with_a_label_on_one_row(out):
    bags = np.arange(240) // 4
    X = np.random.default_rng(0).normal(size=(240, 2)) + 3 * (bags % 5 == 0)[:, None]
    y = np.where(np.arange(240) % 4 == 1, bags % 5 == 0, np.nan)
    model = SimpleMIClassifier()
    problem = Problem("bags", bag_rows(X, y, None, bags))
    entrant = Entrant("simple", model, {"class_weight": [None, "balanced"]})
    results = run_study([problem], [entrant], Design(("roc_auc",), 3, inner_folds=2), out)
    assert results.n_test.tolist() == [80] * 3
    assert (results.roc_auc > 0.9).all()
    with pytest.raises(InputError, match="holds bags"):
        run_study([problem], [TREE], DESIGN, out.with_name("other.csv"))


def test_regressors(out):
    problem = Problem("diabetes", as_rows(*load_diabetes(return_X_y=True)))
    entrants = [Entrant("tsk", TSKRegressor(2)), Entrant("ridge", Ridge(), scale=True)]
    assert run_study([problem], entrants, DESIGN, out).r2.between(0.3, 0.65).all()


def test_a_holdout_draws_one_stratified_split_in_each_repeat(out):
    design = Design(holdout=0.2, repeats=3)
    results = run_study([IDS], [Entrant("spy", Spy())], design, out)
    assert results[["repeat", "fold", "n_test"]].values.tolist() == [[r, 0, 12] for r in range(3)]
    assert len(set(map(frozenset, Spy.seen))) == 3
    assert [sum(row % 2 for row in rows) for rows in Spy.seen] == [24] * 3


def test_warnings_name_their_data_set_and_estimator(out):
    problem = Problem("wine", as_rows(X, np.where(np.arange(len(Y)) < 2, 9, Y)))
    entrant = Entrant("tree", DecisionTreeClassifier(), {"max_depth": [2, "deep"]})
    with pytest.warns(Warning) as caught:
        run_study([problem], [entrant], DESIGN, out)
    said = [str(warning.message) for warning in caught]
    assert any(text.startswith("wine: Class 9 has fewer members") for text in said)
    assert sum(text.startswith("tree on wine: 2 of 4 fits failed") for text in said) == 1
