import dask.array as da
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.metrics import balanced_accuracy_score, f1_score, matthews_corrcoef
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import dfuzzy
from dfuzzy import DataWarning, InputError, TSKClassifier
from dfuzzy.metrics import FINE_RANKING, Truth
from dfuzzy.selection.threshold import ThresholdGoal, tune_threshold
from tests.support import Reads, out_of_core

X, CODES = make_classification(600, 5, weights=[0.85], class_sep=0.7, random_state=0)
Y = np.array(["ok", "fraud"])[CODES]
MODEL = TSKClassifier(2, C=1.0, width=1.0, random_state=0)


def tally_of(scores, y, weight, exact=True):
    truth = Truth((0, 1), y.astype(int), weight, exact)
    return truth.tally([FINE_RANKING], np.c_[1 - scores, scores], (scores > 0.5) * 1, 1)


@pytest.mark.parametrize(
    ("goal", "merit"),
    [
        ({"metric": "f1"}, f1_score),
        ({"metric": "balanced_accuracy"}, balanced_accuracy_score),
        ({"metric": "matthews_corrcoef"}, matthews_corrcoef),
        ({"cost_ratio": 3}, lambda y, p, sample_weight: -sample_weight @ (3 * (y > p) + (y < p))),
        (
            {"alert_rate": 0.2},
            lambda y, p, sample_weight: (
                (rate := np.average(p, weights=sample_weight)) * (rate <= 0.2)
            ),
        ),
    ],
)
def test_no_other_threshold_is_better(goal, merit):
    rng = np.random.default_rng(0)
    scores, weight = rng.integers(0, 31, 200) / 30, rng.uniform(0.5, 2, 200)
    y = rng.random(200) < scores**2
    chosen = ThresholdGoal(**goal).choose(tally_of(scores, y, weight))
    best = max(merit(y, scores >= cut, sample_weight=weight) for cut in np.unique(scores))
    assert merit(y, scores >= chosen.value, sample_weight=weight) == pytest.approx(best)


def test_binned_rows_give_a_threshold_whose_counts_are_exact():
    rng = np.random.default_rng(0)
    scores = rng.random(100_000)
    tally = tally_of(scores, rng.random(100_000) < scores, np.ones(100_000), exact=False)
    chosen = ThresholdGoal(alert_rate=0.3).choose(tally)
    assert chosen.alert_rate == (scores >= chosen.value).mean() == pytest.approx(0.3, abs=2e-3)


def test_a_rate_that_ties_forbid_is_not_exceeded():
    tally = tally_of(np.array([1.0, 1.0, 0.2, 0.1]), np.array([1, 0, 1, 0]), np.ones(4))
    with pytest.warns(DataWarning, match="no held-out row"):
        assert ThresholdGoal(alert_rate=0.25).choose(tally).value > 1


def test_chosen_on_held_out_rows_then_used_everywhere_until_a_refit(tmp_path):
    cv = StratifiedKFold(3)
    model = tune_threshold(MODEL, X, Y, alert_rate=0.3, cv=cv)
    position, value = model.threshold_
    held_out = cross_val_predict(MODEL, X, Y, cv=cv, method="predict_proba")[:, position]
    assert (held_out >= value).sum() == 180
    expected = np.where(model.predict_proba(X)[:, position] >= value, "fraud", "ok")
    dfuzzy.save(model, tmp_path / "model.dfz")
    loaded = dfuzzy.load(tmp_path / "model.dfz")
    np.testing.assert_array_equal(loaded.predict(da.from_array(X, (200, -1))), expected)
    assert loaded.tally(X, Y, "f1").scores(["f1"])["f1"] == pytest.approx(
        f1_score(Y, expected, pos_label="fraud")
    )
    assert loaded.rules().threshold == ("fraud", value)
    assert model.fit(X, Y).threshold_ is None
    assert not hasattr(MODEL, "model_")


def test_prefit_takes_other_rows_only():
    fitted = TSKClassifier(2, random_state=0).fit(X[:300], Y[:300])
    tuned = tune_threshold(fitted, X[300:], Y[300:], alert_rate=0.1, positive="fraud", cv="prefit")
    assert (tuned.predict(X[300:]) == "fraud").sum() == 30
    assert fitted.threshold_ is None
    with pytest.raises(InputError, match="trained on"):
        tune_threshold(fitted, X[:300], Y[:300], metric="f1", cv="prefit")


def test_folds_share_the_reads_of_the_fit():
    alone, tuned = Reads(X), Reads(X)
    with out_of_core():
        TSKClassifier(**MODEL.get_params()).fit(alone.array, Y)
        tune_threshold(MODEL, tuned.array, Y, metric="g_mean")
    assert tuned.count <= alone.count + 1


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (Y, {}, "exactly one"),
        (Y, {"metric": "f1", "cost_ratio": 2}, "exactly one"),
        (Y, {"metric": "roc_auc"}, "cannot be chosen by"),
        (Y, {"cost_ratio": np.nan}, "above 0"),
        (Y, {"alert_rate": 5}, "between 0 and 1"),
        (Y, {"metric": "f1", "positive": "Fraud"}, "Did you mean 'fraud'"),
        (np.arange(600) % 3, {"metric": "f1"}, "two classes"),
    ],
)
def test_bad_input(y, options, message):
    with pytest.raises(InputError, match=message):
        tune_threshold(MODEL, X, y, **options)


def test_prefit_knows_its_training_rows_beside_another_column():
    table = pd.DataFrame(X).add_prefix("c")
    fitted = TSKClassifier(2, random_state=0).fit(table, Y)
    with pytest.raises(InputError, match="trained on"):
        tune_threshold(fitted, table.assign(id=table.index), Y, metric="f1", cv="prefit")
