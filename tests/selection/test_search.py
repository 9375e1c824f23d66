import os
import pickle
import threading
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.stats import loguniform
from sklearn import model_selection as sk
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from dfuzzy import GridSearchCV, InputError, RandomizedSearchCV, TSKClassifier
from dfuzzy.blocks import fanning
from dfuzzy.tables.labels import as_rows
from dfuzzy.tsk import training
from tests.support import Reads, out_of_core

X, y = make_classification(300, 5, flip_y=0.1, random_state=0)
TSK = TSKClassifier(3, width=1.0, m=2.0, random_state=0)
GRID = {"n_rules": [2, 4], "C": [0.001, 0.1, 10]}
PIPELINE = Pipeline([("scale", StandardScaler()), ("model", LogisticRegression())])
STEPS = [
    {"model__C": [0.001, 1]},
    {"model": [DecisionTreeClassifier(random_state=0)], "model__max_depth": [1, 3]},
]


def assert_same_results(ours, theirs):
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    for key, expected in theirs.cv_results_.items():
        found = ours.cv_results_[key]
        if key.startswith("param_"):
            assert (found.tolist(), found.dtype) == (expected.tolist(), expected.dtype)
        elif key == "params":
            assert found == expected
        elif not key.endswith("_time"):
            np.testing.assert_allclose(found, expected, atol=1e-7, err_msg=key)
    assert (ours.best_index_, ours.best_params_) == (theirs.best_index_, theirs.best_params_)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y))


@pytest.mark.parametrize(("estimator", "grid"), [(TSK, GRID), (PIPELINE, STEPS)])
@pytest.mark.parametrize(
    "options",
    [{}, {"scoring": ["accuracy", "roc_auc"], "refit": "roc_auc", "return_train_score": True}],
)
def test_a_grid_search_gives_scikit_learns_results(estimator, grid, options):
    ours = GridSearchCV(estimator, grid, cv=3, **options).fit(X, y)
    theirs = sk.GridSearchCV(estimator, grid, cv=3, **options).fit(X, y)
    assert_same_results(ours, theirs)
    assert ours.best_score_ == pytest.approx(theirs.best_score_)
    assert len(pd.DataFrame(ours.cv_results_)) == len(theirs.cv_results_["params"])


def test_a_random_search_draws_scikit_learns_candidates():
    arguments = (TSK, {"C": loguniform(1e-3, 10), "n_rules": [2, 3]})
    options = {"n_iter": 4, "cv": 2, "random_state": 1, "refit": lambda results: 2}
    ours = RandomizedSearchCV(*arguments, **options).fit(X, y)
    assert_same_results(ours, sk.RandomizedSearchCV(*arguments, **options).fit(X, y))


@pytest.mark.parametrize("estimator", [TSK, LogisticRegression()])
def test_weights_count_in_fits_and_scores(estimator):
    weight, grid = np.arange(300) % 3, {"C": [0.001, 1]}
    ours = GridSearchCV(estimator, grid, cv=2).fit(X, y, sample_weight=weight)
    lined_up = GridSearchCV(estimator, grid, cv=2).fit_rows(as_rows(X, y, weight))
    for fold, (train, test) in enumerate(sk.StratifiedKFold(2).split(X, y)):
        model = clone(estimator).set_params(C=1).fit(X[train], y[train], weight[train])
        expected = pytest.approx(model.score(X[test], y[test], weight[test]))
        assert ours.cv_results_[f"split{fold}_test_score"][1] == expected
        assert lined_up.cv_results_[f"split{fold}_test_score"][1] == expected


def test_a_search_is_an_estimator():
    search = GridSearchCV(TSK, {"C": [0.1, 1]}, cv=2)
    assert is_classifier(search) and not hasattr(search, "transform")
    with pytest.raises(NotFittedError):
        search.predict(X)
    assert sk.cross_val_score(search, X, y, cv=2, scoring="roc_auc").min() > 0.8
    restored = pickle.loads(pickle.dumps(search.fit(X, y)))
    assert (len(restored.rules()), restored.n_features_in_) == (3, 5)
    assert not hasattr(search.set_params(refit=False).fit(X, y), "best_estimator_")


def test_values_of_c_share_one_decomposition_even_without_a_seed(monkeypatch):
    calls, original = [], training.decompose
    monkeypatch.setattr(training, "decompose", lambda m: calls.append(1) or original(m))
    grid = {"n_rules": [2, 3], "C": np.logspace(-2, 2, 20)}
    GridSearchCV(TSKClassifier(width=1.0), grid, cv=2, refit=False, n_jobs=1).fit(X, y)
    assert len(calls) == 4


def test_a_search_out_of_core_reads_little_more_than_two_fits():
    big_X, big_y = make_classification(12_000, 5, random_state=0)
    one, many = Reads(big_X), Reads(big_X)
    with out_of_core():
        clone(TSK).fit(one.array, big_y)
        search = GridSearchCV(TSK, GRID, cv=3).fit(many.array, big_y)
    assert many.count == 2 * one.count + 1
    assert_same_results(search, GridSearchCV(TSK, GRID, cv=3).fit(big_X, big_y))


def test_progress_names_the_best_candidate_so_far():
    seen = []
    search = GridSearchCV(TSK, GRID, cv=3, progress=seen.append, n_jobs=1).fit(X, y)
    assert (seen[0].done, seen[0].best_params) == (0, None)
    assert any(state.best_params and state.done < 18 for state in seen)
    assert seen[-1][:6] == (18, 18, 0, 0, search.best_params_, search.best_score_)


def test_a_huge_grid_gives_results_before_most_of_it_is_run():
    def stop(state):
        if state.best_params:
            raise TimeoutError(state)

    grid = {"C": np.arange(1, 1001) / 10, "width": np.arange(1, 101) / 10}
    with pytest.raises(TimeoutError) as caught:
        GridSearchCV(TSK, grid, cv=2, progress=stop, n_jobs=1).fit(X, y)
    assert caught.value.args[0].total == 200_000 and caught.value.args[0].done <= 512


@pytest.mark.parametrize("estimator", [TSK, LogisticRegression()])
def test_a_failed_candidate_loses_nothing_else(estimator):
    with pytest.warns(FitFailedWarning, match="2 of 4 fits failed"):
        results = GridSearchCV(estimator, {"C": [-1, 1]}, cv=2).fit(X, y).cv_results_
    assert np.isnan(results["mean_test_score"][0]) and results["mean_test_score"][1] > 0.7
    assert "'C' parameter" in results["error"][0] and results["error"][1] is None
    assert results["rank_test_score"].tolist() == [2, 1]
    with pytest.raises(ValueError, match=r"'C' parameter.* -1"):
        GridSearchCV(estimator, {"C": [-1, -2]}, cv=2).fit(X, y)


def test_folds_that_cannot_test_a_rare_class_do_not_decide():
    rare = (np.arange(300) < 3).astype(int)
    with warnings.catch_warnings(record=True, action="always") as caught:
        search = GridSearchCV(TSK, {"C": [0.1, 1]}, scoring="roc_auc").fit(X, rare)
    assert len(caught) == 1
    scores = [search.cv_results_[f"split{k}_test_score"][search.best_index_] for k in range(5)]
    assert np.isnan(scores).sum() == 2
    assert search.best_score_ == pytest.approx(np.nanmean(scores))


@pytest.mark.parametrize(
    ("estimator", "grid", "options", "message"),
    [
        (TSK, {"nrules": [2]}, {}, "no parameter 'nrules'. Did you mean 'n_rules'"),
        (PIPELINE, {"model__c": [2]}, {}, "Did you mean 'model__C'"),
        (PIPELINE, {"model": [DummyClassifier()], "model__C": [1]}, {}, "no parameter 'model__C'"),
        (TSK, {}, {}, "param_grid is empty"),
        (TSK, [], {}, "param_grid is empty"),
        (TSK, {"C": []}, {}, "'C' is empty"),
        (TSK, {"C": 1}, {}, r"such as \[1\]"),
        (TSK, {"C": range(10**6), "width": range(10**6)}, {}, "the limit is"),
        (TSK, GRID, {"scoring": "acuracy"}, "Did you mean 'accuracy'"),
        (PIPELINE, STEPS, {"scoring": "acuracy"}, "Did you mean 'accuracy'"),
        (TSK, GRID, {"scoring": "r2"}, "scores a regressor"),
        (TSK, GRID, {"scoring": ["f1", "recall"]}, "refit must name"),
    ],
)
def test_bad_settings_are_refused_before_any_read(estimator, grid, options, message):
    reads = Reads(X)
    with pytest.raises(InputError, match=message):
        GridSearchCV(estimator, grid, **options).fit(reads.array, y)
    assert reads.count == 0


def test_slow_work_moves_to_processes_and_gives_the_same(monkeypatch):
    monkeypatch.setattr(fanning, "_PATIENCE_IN_ONE_THREAD", 0)
    monkeypatch.setattr(fanning, "thread_count", lambda: 2)
    scoring = {"accuracy": "accuracy", "process": lambda *_: os.getpid()}
    found = GridSearchCV(PIPELINE, STEPS, scoring=scoring, refit=False).fit(X, y).cv_results_
    assert found["split0_test_process"][0] == os.getpid() != found["split4_test_process"][-1]
    expected = sk.GridSearchCV(PIPELINE, STEPS).fit(X, y).cv_results_["mean_test_score"]
    np.testing.assert_array_equal(found["mean_test_accuracy"], expected)


@pytest.mark.parametrize(("estimator", "grid"), [(TSK, GRID), (PIPELINE, STEPS)])
def test_a_cluster_gives_the_same_from_every_worker(estimator, grid, request):
    options = {"scoring": {"f1": "f1", "process": lambda *_: os.getpid()}, "refit": "f1", "cv": 3}
    expected = GridSearchCV(estimator, grid, **options).fit(X, y).cv_results_
    workers = set(request.getfixturevalue("client").run(os.getpid).values())
    found = GridSearchCV(estimator, grid, **options).fit(X, y).cv_results_
    np.testing.assert_array_equal(found["mean_test_f1"], expected["mean_test_f1"])
    assert {pid for k in range(3) for pid in found[f"split{k}_test_process"]} == workers


def test_a_lost_worker_changes_nothing(tmp_path, request):
    expected = GridSearchCV(TSK, GRID, cv=3).fit(X, y).cv_results_["mean_test_score"]
    client, marker, driver = request.getfixturevalue("client"), tmp_path / "died", os.getpid()

    def die_once(model, X, y):
        if os.getpid() != driver and not marker.exists():
            marker.touch()
            os._exit(1)
        return model.score(X, y)

    found = GridSearchCV(TSK, GRID, cv=3, scoring=die_once).fit(X, y).cv_results_
    client.wait_for_workers(2)
    assert marker.exists()
    np.testing.assert_array_equal(found["mean_test_score"], expected)


def test_work_that_processes_cannot_load_stays_here(monkeypatch):
    monkeypatch.setattr(fanning, "_PATIENCE_IN_ONE_THREAD", 0)
    monkeypatch.setattr(fanning, "thread_count", lambda: 2)
    lock = threading.Lock()
    search = GridSearchCV(PIPELINE, STEPS, scoring=lambda *_: os.getpid() + lock.locked())
    assert set(search.fit(X, y).cv_results_["mean_test_score"]) == {os.getpid()}
