import dask.array as da
import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import gmean
from sklearn import metrics as reference
from sklearn.datasets import make_blobs, make_classification
from sklearn.dummy import DummyClassifier
from sklearn.svm import LinearSVC

from dfuzzy import FuzzyCMeans, InputError, TSKClassifier, TSKRegressor
from dfuzzy.metrics import METRICS, NumberTally, Scorer, check_metrics, positive_class
from tests.support import Reads, awkward_forms, out_of_core

OF_ONE_CLASS = {"precision", "recall", "f1", "jaccard", "roc_auc", "average_precision"}
WEIGHTS = np.random.default_rng(0).integers(0, 4, 300) / 2


def problem(n_classes):
    X, y = make_classification(
        300, 6, n_informative=4, n_classes=n_classes, flip_y=0.3, random_state=0
    )
    return X, y, TSKClassifier(n_rules=2, random_state=0).fit(X[:150], y[:150])


@pytest.mark.parametrize("weight", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_class_metrics_equal_scikit_learns(n_classes, weight):
    X, y, model = problem(n_classes)
    names = [
        name
        for name in METRICS["classes"]
        if name not in ("g_mean", "neg_brier_score")
        and (n_classes == 2 or name not in OF_ONE_CLASS)
        and (weight is None or "ovo" not in name)
    ]
    expected = {n: reference.get_scorer(n)(model, X, y, sample_weight=weight) for n in names}
    recalls = reference.recall_score(y, model.predict(X), average=None, sample_weight=weight)
    expected["g_mean"] = gmean(recalls)
    # Before 1.7, scikit-learn has a Brier score for only one class against the rest.
    briers = [
        reference.brier_score_loss(y == label, column, sample_weight=weight)
        for label, column in zip(model.classes_, model.predict_proba(X).T, strict=True)
    ]
    expected["neg_brier_score"] = -(briers[1] if n_classes == 2 else sum(briers))
    for X_form, y_form in [(X, y), *awkward_forms(X, y).values()]:
        tally = model.tally(X_form, y_form, expected, weight)
        assert tally.scores(expected) == pytest.approx(expected, abs=1e-12)
    matrix = reference.confusion_matrix(y, model.predict(X), sample_weight=weight)
    np.testing.assert_allclose(tally.confusion_frame(), matrix)


def test_baseline_equals_a_dummy_classifier():
    X, y, model = problem(2)
    names = [name for name in METRICS["classes"] if name != "g_mean"]
    dummy = DummyClassifier().fit(X, y, WEIGHTS)
    with pytest.warns(UserWarning, match="ill-defined"):
        expected = {n: reference.get_scorer(n)(dummy, X, y, sample_weight=WEIGHTS) for n in names}
    assert model.tally(X, y, sample_weight=WEIGHTS).baseline(names) == pytest.approx(expected)


def test_classes_that_the_model_never_saw_count_as_errors_each_on_its_own():
    X, y, model = problem(2)
    y = np.concatenate([[7, 7], y[2:-1], [5]])
    names = ["accuracy", "balanced_accuracy", "f1_macro", "matthews_corrcoef"]
    tally = model.tally(da.from_array(X, (50, -1)), y, names)
    assert tally.labels == (0, 1, 7, 5)
    assert tally.scores(names) == pytest.approx(
        {name: reference.get_scorer(name)(model, X, y) for name in names}
    )


@pytest.mark.parametrize(
    ("classes", "counts", "expected"),
    [
        (["fraud", "ok"], [5, 95], "fraud"),
        (["benign", "malignant"], [60, 40], "malignant"),
        (["cat", "dog"], [49, 51], "dog"),
        (["No", "Yes"], [5, 95], "Yes"),
        ([False, True], [5, 95], True),
        (["+1", "-1"], [95, 5], "+1"),
        ([1, 2], [95, 5], 1),
    ],
)
def test_the_default_positive_class(classes, counts, expected):
    assert positive_class(np.array(classes), counts=counts) == expected


def test_positive_class():
    X, y, model = problem(4)
    is_two, says_two = y == 2, model.predict(X) == 2
    assert Scorer("f1", "2")(model, X, y) == pytest.approx(reference.f1_score(is_two, says_two))
    with pytest.raises(InputError, match="f1_macro"):
        model.tally(X, y, "f1")
    with pytest.raises(InputError, match="9 is not one of the classes"):
        model.tally(X, y, "f1", positive=9)


@pytest.mark.parametrize("name", ["f1", "roc_auc", "average_precision", "balanced_accuracy"])
def test_scorer_takes_a_foreign_estimator_without_probabilities(name):
    X, y, _ = problem(2)
    model = LinearSVC().fit(X, y + 1)
    expected = reference.get_scorer(name)(model, X, y + 1, sample_weight=WEIGHTS)
    assert Scorer(name)(model, X, y + 1, WEIGHTS) == pytest.approx(expected)


def test_number_metrics_equal_scikit_learns():
    X = problem(2)[0]
    y = 30 + np.tanh(X[:, 0] * X[:, 1])
    model = TSKRegressor(n_rules=2, random_state=0).fit(X, y)
    for name in METRICS["numbers"]:
        weight = None if name == "neg_max_error" else WEIGHTS
        expected = reference.get_scorer(name)(model, X, y, sample_weight=weight)
        assert Scorer(name)(model, da.from_array(X, (70, -1)), y, weight) == pytest.approx(expected)
    baseline = model.tally(X, y).baseline(["r2", "neg_mean_squared_error"])
    assert baseline == pytest.approx({"r2": 0, "neg_mean_squared_error": -y.var()})


def r2_in_two_blocks(y, predicted):
    parts = [NumberTally.of((), y[s], predicted[s], 0.3 + WEIGHTS[s]) for s in np.s_[:99, 99:]]
    return (parts[0] + parts[1]).scores(["r2"])["r2"]


def test_r2_survives_a_large_offset_and_a_constant_target():
    y, predicted = np.random.default_rng(0).integers(0, 9, (2, 300)).astype(float)
    expected = reference.r2_score(y, predicted, sample_weight=0.3 + WEIGHTS)
    assert r2_in_two_blocks(y + 1e14, predicted + 1e14) == pytest.approx(expected, rel=1e-12)
    constant = np.full(300, 0.1)
    assert r2_in_two_blocks(constant, constant) == 1
    assert r2_in_two_blocks(constant, constant + 1) == 0


def test_cluster_metrics_follow_their_formulas_and_find_the_number_of_clusters():
    X, _ = make_blobs(300, centers=[[0, 0], [9, 0], [0, 9], [9, 9]], random_state=0)
    models = {k: FuzzyCMeans(k, m=2, random_state=0).fit(X) for k in (3, 4, 5)}
    u, centres = models[3].predict_proba(X), models[3].cluster_centers_
    objective = WEIGHTS @ (u**2 * cdist(X, centres, "sqeuclidean")).sum(axis=1)
    expected = {
        "neg_objective": -objective,
        "neg_xie_beni": -objective / WEIGHTS.sum() / pdist(centres).min() ** 2,
        "partition_coefficient": np.average((u**2).sum(axis=1), weights=WEIGHTS),
    }
    tally = models[3].tally(da.from_array(X, (70, -1)), None, expected, WEIGHTS)
    assert tally.scores(expected) == pytest.approx(expected)
    for name in ("neg_xie_beni", "partition_coefficient"):
        assert max(models, key=lambda k: Scorer(name)(models[k], X)) == 4


def test_all_metrics_take_one_read():
    X, y, model = problem(2)
    reads = Reads(X)
    with out_of_core():
        model.tally(reads.array, y, METRICS["classes"])
    assert reads.count == 1


@pytest.mark.parametrize("model", [TSKClassifier(2), TSKRegressor(2), FuzzyCMeans(2)], ids=repr)
def test_rows_without_weight_cannot_be_scored(model):
    X, y, _ = problem(2)
    with pytest.raises(InputError, match="weight zero"):
        model.fit(X, y).score(X, y, np.zeros(300))


@pytest.mark.parametrize(
    ("names", "message"),
    [("acuracy", "mean 'accuracy'"), ("log_loss", "neg_log_loss"), ("r2", "regressor"), ([], "No")],
)
def test_bad_names(names, message):
    with pytest.raises(InputError, match=message):
        check_metrics(names, "classes")
