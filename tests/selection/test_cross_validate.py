import dask.array as da
import numpy as np
import pytest
import scipy.sparse
from sklearn import model_selection as sk
from sklearn.datasets import load_iris, make_classification, make_regression
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from dfuzzy import DataWarning, FuzzyCMeans, InputError, TSKClassifier, TSKRegressor, cross_validate
from dfuzzy.folds import Forward, Holdout, Shuffled
from dfuzzy.storage.codec import encode
from tests.support import Reads, awkward_forms, mixed_table, out_of_core

X, y = make_classification(300, 5, flip_y=0.1, random_state=0)
TSK = TSKClassifier(3, width=1.0, m=2.0, random_state=0)


def assert_agrees(estimator, *data, **options):
    ours = cross_validate(estimator, *data, **options)
    theirs = sk.cross_validate(estimator, *data, **options)
    assert set(ours) == set(theirs)
    for key in (key for key in theirs if key.startswith(("test_", "train_"))):
        np.testing.assert_allclose(ours[key], theirs[key], atol=1e-7)
    return ours, theirs


def own_score(estimator, X, y):
    return float(np.mean(estimator.predict(X) == y))


@pytest.mark.parametrize("estimator", [TSK, LogisticRegression()])
@pytest.mark.parametrize(
    "scoring",
    [
        None,
        "roc_auc",
        ["f1", "neg_log_loss", "jaccard", "d2_absolute_error_score"],
        {"a": own_score, "b": "recall"},
        lambda *arguments: {"hits": own_score(*arguments)},
    ],
)
def test_results_are_scikit_learns(estimator, scoring):
    assert_agrees(estimator, X, y, scoring=scoring, cv=3, return_train_score=True)


def test_other_models_and_tables_agree_too():
    assert_agrees(TSK, *mixed_table(), scoring="neg_log_loss")
    assert_agrees(TSKRegressor(2, random_state=0), *make_regression(90, 3, noise=9, random_state=0))
    assert_agrees(FuzzyCMeans(2, random_state=0), X, cv=2)
    assert_agrees(TSKClassifier(3, random_state=np.random.RandomState(0)), X, y, cv=2)


@pytest.mark.parametrize("estimator", [TSK, LogisticRegression()])
def test_weights_and_indices(estimator):
    params = {"sample_weight": np.arange(300) % 3}
    ours, theirs = assert_agrees(estimator, X, y, params=params, return_indices=True)
    np.testing.assert_equal(ours["indices"], theirs["indices"])


def test_whatever_scikit_learn_can_split():
    shuffled = sk.ShuffleSplit(2, random_state=0)
    assert_agrees(SGDClassifier(shuffle=False, random_state=0), X, y, cv=shuffled)
    assert_agrees(SVC(kernel="precomputed"), X @ X.T, y, cv=2)
    assert_agrees(Ridge(), scipy.sparse.coo_matrix(X), np.column_stack([y, X[:, 0]]), cv=2)
    texts = [f"w{label} w{i % 7}x" for i, label in enumerate(y)]
    assert_agrees(make_pipeline(CountVectorizer(), LogisticRegression()), texts, list(y), cv=2)


@pytest.mark.parametrize("estimator", [TSK, LogisticRegression()])
def test_chunks_change_nothing(estimator):
    expected = cross_validate(estimator, X, y, cv=2, scoring="neg_log_loss")["test_score"]
    for form in awkward_forms(X, y).values():
        with out_of_core():
            found = cross_validate(estimator, *form, cv=2, scoring="neg_log_loss")["test_score"]
        np.testing.assert_allclose(found, expected, rtol=1e-6)


def _state(model):
    arrays = {}
    return encode((model.schema_, model.model_, model.training_), arrays), arrays


@pytest.mark.parametrize(
    ("cv", "n_rows"), [(3, 300), (Shuffled(3), 300), (Forward(2, gap=5), 300), (Holdout(), 12_000)]
)
def test_poison_in_the_test_rows_reaches_nothing_that_a_fold_learns(cv, n_rows):
    table, labels = mixed_table(n_rows)
    clean = cross_validate(TSK, table, labels, cv=cv, return_estimator=True, return_indices=True)
    train, test = (clean["indices"][side][0] for side in ("train", "test"))
    table.loc[test, ["age", "glucose", "constant"]] = [-1e9, np.nan, 7.0]
    table.loc[test, "town"] = "Poison"
    poisoned = cross_validate(TSK, table, labels, cv=cv, return_estimator=True)
    np.testing.assert_equal(_state(poisoned["estimator"][0]), _state(clean["estimator"][0]))
    assert poisoned["test_score"][0] < clean["test_score"][0]

    labels[test] = "poison"
    poisoned = cross_validate(TSK, table, labels, cv=[(train, test)], return_estimator=True)
    np.testing.assert_equal(_state(poisoned["estimator"][0]), _state(clean["estimator"][0]))


def test_folds_share_the_passes_of_one_fit():
    big_X, big_y = make_classification(12_000, 5, random_state=0)
    alone, together = Reads(big_X), Reads(big_X)
    with out_of_core():
        TSKClassifier(**TSK.get_params()).fit(alone.array, big_y)
        cross_validate(TSK, together.array, big_y, cv=3, scoring="f1")
    assert together.count == alone.count + 1


@pytest.mark.parametrize("estimator", [TSK, LogisticRegression()])
def test_groups_and_times_are_never_ignored(estimator):
    ids = np.random.default_rng(0).integers(30, size=300)
    found = cross_validate(estimator, X, y, groups=da.from_array(ids, 70), return_indices=True)
    for train, test in zip(*found["indices"].values(), strict=True):
        assert not set(ids[train]) & set(ids[test])
    found = cross_validate(estimator, X, y, times=ids, return_indices=True)
    for train, test in zip(*found["indices"].values(), strict=True):
        assert ids[train].max() < ids[test].min()


@pytest.mark.parametrize("estimator", [TSK, LogisticRegression()])
def test_the_positive_class_can_be_named(estimator):
    names = np.array(["ill", "well"])[y]
    found = cross_validate(estimator, X, names, scoring="recall", positive="ill")["test_score"]
    expected = sk.cross_val_score(estimator, X, 1 - y, scoring="recall")
    np.testing.assert_allclose(found, expected)


def test_every_fold_is_about_the_class_that_is_rarer_in_all_rows():
    ill = np.append(np.arange(100) % 4 > 0, np.arange(200) % 10 == 0)
    options = {"cv": [(np.arange(100), np.arange(100, 300))], "scoring": "recall"}
    found = cross_validate(TSK, X, np.where(ill, "ill", "well"), **options)["test_score"]
    assert found == pytest.approx(sk.cross_val_score(TSK, X, ill, **options))


def test_a_misspelt_positive_class_is_refused_before_any_read():
    reads = Reads(X)
    with out_of_core(), pytest.raises(InputError, match="Did you mean 'ill'"):
        cross_validate(TSK, reads.array, np.array(["ill", "well"])[y], scoring="f1", positive="il")
    assert reads.count == 0


@pytest.mark.parametrize("n_rows", [102, 51], ids=["two rows of a third", "one row of a second"])
def test_a_rare_class_works_with_one_warning(n_rows):
    features, labels = (part[:n_rows] for part in load_iris(return_X_y=True))
    with pytest.warns(DataWarning) as caught:
        scores = cross_validate(TSK, features, labels, scoring=["accuracy", "f1_macro"])
    assert len(caught) == 1
    assert np.min(scores["test_accuracy"]) > 0.9


def test_a_failed_fold_gets_the_error_score():
    one_class = np.flatnonzero(y)
    cv = [(np.arange(200), np.arange(200, 300)), (one_class, np.arange(9))]
    with pytest.warns(FitFailedWarning, match="1 of 2 fits failed.*only one class"):
        assert cross_validate(TSK, X, y, cv=cv, error_score=-1)["test_score"][1] == -1
    with pytest.raises(InputError, match="only one class"):
        cross_validate(TSK, X, y, cv=cv, error_score="raise")


def test_a_subclass_keeps_its_own_fit():
    class Contrary(TSKClassifier):
        def fit(self, X, y):
            return super().fit(X, 1 - y)

    assert cross_validate(Contrary(2, random_state=0), X, y, cv=2)["test_score"].max() < 0.3
