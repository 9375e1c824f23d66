import dask.array as da
import numpy as np
import pytest
from sklearn import model_selection as sk

from dfuzzy import GridSearchCV, InputError, ISFCClassifier, cross_validate, tune_threshold
from tests.support import out_of_core

rng = np.random.default_rng(0)
LABELS = rng.permutation(np.arange(36) % 2)
BAGS = [rng.normal(size=(rng.integers(2, 6), 3)) + 0.7 * label for label in LABELS]
# Every bag's first row, then the others shuffled: no bag is in one piece.
OWNERS = np.repeat(np.arange(36), [len(bag) for bag in BAGS])
FIRSTS = np.flatnonzero(np.diff(OWNERS, prepend=-1))
ORDER = np.append(FIRSTS, rng.permutation(np.setdiff1d(np.arange(len(OWNERS)), FIRSTS)))
TABLE, OWNERS = np.vstack(BAGS)[ORDER], OWNERS[ORDER]
IDS = np.array([f"bag {99 - owner}" for owner in OWNERS], dtype=object)
MODEL = ISFCClassifier(random_state=0, n_subspaces=3)


def hits(model, bags, labels):
    return np.mean(model.predict(bags) == labels)


def test_both_forms_give_scikit_learns_scores():
    options = {"cv": 3, "scoring": {"loss": "neg_log_loss", "hits": hits}}
    expected = sk.cross_validate(MODEL, BAGS, LABELS, **options)
    results = [cross_validate(MODEL, BAGS, LABELS, **options)]
    with out_of_core():
        table = da.from_array(TABLE, (50, 3))
        results.append(cross_validate(MODEL, table, LABELS[OWNERS], bags=IDS, **options))
    for found in results:
        for key in "test_loss", "test_hits":
            np.testing.assert_allclose(found[key], expected[key], atol=1e-6)


def test_a_search_refits_and_predicts_by_bag():
    search = GridSearchCV(MODEL, {"n_clusters": [2, 3]}, cv=2).fit(TABLE, LABELS[OWNERS], bags=IDS)
    predicted = np.asarray(search.predict(TABLE, bags=IDS))
    assert search.score(TABLE, LABELS[OWNERS], bags=IDS) == np.mean(predicted == LABELS)
    listed = GridSearchCV(MODEL, {"n_clusters": [2, 3]}, cv=2).fit(BAGS, LABELS)
    assert listed.best_score_ == search.best_score_


@pytest.mark.parametrize("for_each_row", [False, True])
def test_groups_of_bags_stay_whole_and_unlabelled_bags_are_left_out(for_each_row):
    groups, labels = np.arange(36) // 4, np.where(np.arange(36) < 32, LABELS, np.nan)
    given = groups[OWNERS] if for_each_row else groups
    options = {"bags": IDS, "groups": given, "cv": 2, "return_indices": True}
    indices = cross_validate(MODEL, TABLE, labels[OWNERS], **options)["indices"]
    assert sorted(np.concatenate(indices["test"])) == list(range(32))
    for train, test in zip(indices["train"], indices["test"], strict=True):
        assert not set(groups[train]) & set(groups[test])


def test_a_threshold_is_the_same_for_both_forms():
    listed = tune_threshold(MODEL, BAGS, LABELS, alert_rate=0.3, cv=2)
    long = tune_threshold(MODEL, TABLE, LABELS[OWNERS], alert_rate=0.3, cv=2, bags=IDS)
    assert listed.threshold_ == pytest.approx(long.threshold_)
    shifted = [bag + 0.1 for bag in BAGS]
    again = tune_threshold(listed, shifted, LABELS, alert_rate=0.25, cv="prefit")
    assert again.predict(shifted).mean() == 0.25


def test_too_few_bags_are_refused():
    with pytest.raises(InputError, match=r"fewer bags with a label \(36\) than folds \(40\)"):
        cross_validate(MODEL, BAGS, LABELS, cv=40)
