import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import model_selection as sk

from dfuzzy import DataWarning, InputError
from dfuzzy.blocks import LabelPass, Together, Within, run
from dfuzzy.blocks.whole import as_one_block
from dfuzzy.folds import Forward, Holdout, Shuffled, by_group, make_folds
from dfuzzy.tables.labels import as_rows
from tests.support import Reads, awkward_forms, out_of_core


def splits(cv, y, stratify=True, **fields):
    rows = as_rows(np.zeros((len(y), 1)), y, **fields)
    whole = as_one_block(rows)
    return [fold.indices(whole) for fold in make_folds(cv, rows, stratify)]


def as_lists(pairs):
    return [(train.tolist(), test.tolist()) for train, test in pairs]


def labels(n_rows, seed=0):
    return np.random.default_rng(seed).choice(["b", "c", "a"], n_rows, p=[0.7, 0.2, 0.1])


@pytest.mark.filterwarnings("ignore")
@given(st.integers(30, 9000), st.integers(2, 7), st.booleans())
def test_a_number_gives_scikit_learns_folds(n_rows, n_splits, is_sorted):
    y = np.sort(labels(n_rows, n_rows)) if is_sorted else labels(n_rows, n_rows)
    assert as_lists(splits(n_splits, y)) == as_lists(sk.StratifiedKFold(n_splits).split(y, y))
    assert as_lists(splits(n_splits, y, False)) == as_lists(sk.KFold(n_splits).split(y))


@pytest.mark.parametrize(
    "cv",
    [
        sk.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0),
        sk.ShuffleSplit(2, train_size=0.5, test_size=0.2, random_state=0),
        sk.TimeSeriesSplit(3, gap=4),
        sk.GroupKFold(3),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_any_splitter_keeps_its_rows_and_their_order(cv):
    y, groups = labels(101), np.arange(101) % 9
    assert as_lists(splits(cv, y, groups=groups)) == as_lists(cv.split(y, y, groups))


def _numbers(block):
    return block.row_numbers.tolist()


def _rows_seen(folds, rows):
    sides = [iter(Within(side, iter(LabelPass(_numbers)))) for fold in folds for side in fold]
    return run(iter(Together(sides)), rows)


@pytest.mark.parametrize(
    "cv", [3, Shuffled(3, 2), Holdout(), Forward(2, 5), sk.ShuffleSplit(2, random_state=0)]
)
def test_folds_ignore_the_chunks(cv):
    y = np.random.default_rng(0).integers(3, size=200)
    expected = [sorted(side) for pair in as_lists(splits(cv, y)) for side in pair]
    for X, lazy_y in awkward_forms(np.zeros((200, 2)), y).values():
        with out_of_core():
            rows = as_rows(X, lazy_y)
            assert _rows_seen(make_folds(cv, rows, True), rows) == expected


def test_making_folds_reads_no_features_and_ignores_weights():
    y, reads = labels(90), Reads(np.zeros((90, 2)))
    rows = as_rows(reads.array, y, np.arange(90) % 2)
    folds = make_folds(3, rows, True)
    assert reads.count == 0
    assert as_lists(fold.indices(as_one_block(rows)) for fold in folds) == as_lists(splits(3, y))


def test_a_repeated_row_counts_twice():
    rows = as_rows(np.zeros((4, 1)))
    (fold,) = make_folds([([0, 0, 2], [1, 3])], rows)
    assert fold.train(as_one_block(rows)).tolist() == [2, 0, 1, 0]


def test_shuffled_folds_are_exactly_stratified_and_repeats_differ():
    y = np.sort(labels(5003))
    found = splits(Shuffled(5, n_repeats=2), y)
    for repeat in found[:5], found[5:]:
        assert sorted(np.concatenate([test for _, test in repeat])) == list(range(5003))
        counts = pd.DataFrame([pd.Series(y[test]).value_counts() for _, test in repeat])
        assert (counts.max() - counts.min()).max() <= 1
    assert 100 < len(np.intersect1d(found[0][1], found[5][1])) < 300


def test_a_holdout_takes_its_share_of_each_class():
    y = np.repeat([0, 1, 2], [900, 100, 2])
    ((train, test),) = splits(Holdout(0.1), y)
    assert np.bincount(y[test]).tolist() == [90, 10, 1]
    assert len(train) == 901


@pytest.mark.parametrize("name", [lambda i: 2**62 + i, lambda i: np.char.add("g", i.astype(str))])
@pytest.mark.parametrize("most_bundles", [8192, 100])
def test_groups_stay_whole_and_rare_classes_spread(name, most_bundles, monkeypatch):
    monkeypatch.setattr(by_group, "_MOST_BUNDLES", most_bundles)
    numbers = np.random.default_rng(0).integers(400, size=3000)
    y, groups = numbers < 10, name(numbers)
    found = splits(5, y, groups=groups)
    for train, test in found:
        assert not set(groups[train]) & set(groups[test])
        assert 500 < len(test) < 700
        assert y[test].any()
    assert as_lists(splits(5, da.from_array(y, 700), groups=groups)) == as_lists(found)


def test_no_grouped_fold_is_empty():
    groups = np.repeat([0, 1, 2], [100, 1, 1])
    assert sorted(len(test) for _, test in splits(3, groups % 2, groups=groups)) == [1, 1, 100]
    ((train, test),) = splits(Holdout(0.01), groups % 2, groups=groups)
    assert len(train) and len(test)


def test_forward_without_times_is_a_time_series_split():
    y = labels(103)
    assert as_lists(splits(Forward(4, 3), y)) == as_lists(sk.TimeSeriesSplit(4, gap=3).split(y))


@pytest.mark.parametrize(
    "form", [pd.Series, lambda t: t.astype(str), lambda t: t.to_numpy("M8[ns]")]
)
def test_forward_follows_unsorted_times_and_leaves_the_gap(form):
    days = np.random.default_rng(0).integers(60, size=900)
    times = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"))
    found = splits(Forward(3, "7D"), labels(900), times=form(times))
    for train, test in found:
        assert days[test].min() - days[train].max() == 8
        assert 190 < len(test) < 260
    ((train, test),) = splits(Holdout(0.2), labels(900), times=days)
    assert days[train].max() < days[test].min()


def test_one_crowded_time_leaves_no_period_empty():
    times = np.repeat([1, 2, 3, 4], [1, 97, 1, 1])
    assert [len(test) for _, test in splits(3, labels(100), times=times)] == [97, 1, 1]


def test_rare_classes_give_one_warning():
    with pytest.warns(DataWarning, match="Class 2 has fewer members") as caught:
        splits(Shuffled(5, n_repeats=3), np.repeat([0, 1, 2], [50, 3, 2]))
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("cv", "fields", "message"),
    [
        (1, {}, "from 2 up"),
        (21, {}, "at least 21 rows"),
        ("five", {}, "must be a number of folds"),
        (0.2, {}, "must be a number of folds"),
        ([], {}, "no splits"),
        ([([0], [20])], {}, "from 0 to 19"),
        (5, {"groups": np.arange(20) % 3}, r"fewer groups \(3\) than folds \(5\)"),
        (sk.GroupKFold(5), {"groups": np.arange(20) % 3}, "number of groups: 3"),
        (2, {"groups": [1.0, np.nan] * 10}, "Row 2, counting from 1, has no group"),
        (2, {"times": np.ones(20)}, "only 1 different time"),
        (2, {"times": ["soon"] * 20}, "Times must be"),
        (Forward(2, "1D"), {"times": np.arange(20)}, "must be a number"),
        (sk.TimeSeriesSplit(2), {"times": np.arange(20)}, "cannot see the times"),
        (Forward(2, 50), {}, "shorter gap"),
        (2, {"times": np.arange(20), "groups": np.arange(20)}, "not both"),
    ],
)
def test_bad_splits_are_refused(cv, fields, message):
    with pytest.raises(InputError, match=message):
        splits(cv, np.arange(20) % 2, **fields)
