from functools import reduce
from operator import add

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from dfuzzy import DataWarning, TSKClassifier
from dfuzzy.blocks import Within, run
from dfuzzy.blocks.footprint import footprint
from dfuzzy.metrics import EXACT_ROWS, Ranking, Truth, ranking
from dfuzzy.tables.labels import as_rows


def in_blocks(scores, y, weight, n_blocks, exact=False, most_bins=ranking.MAX_BINS):
    parts = np.array_split(np.arange(len(y)), n_blocks)
    return reduce(add, (Ranking.of(scores[p], y[p], weight[p], exact, most_bins) for p in parts))


def errors(ranked, scores, y, weight):
    return (
        abs(ranked.roc_auc() - reference.roc_auc_score(y, scores, sample_weight=weight)),
        abs(
            ranked.average_precision()
            - reference.average_precision_score(y, scores, sample_weight=weight)
        ),
    )


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.tuples(st.floats(0, 1), st.booleans(), st.floats(0.1, 9)), min_size=5, max_size=40),
    st.integers(1, 5),
)
def test_bounds_hold_for_any_scores_and_bins_ignore_the_blocks(rows, n_blocks):
    scores, y, weight = map(np.array, zip(*rows, (0.3, True, 1), (0.6, False, 1), strict=True))
    assert max(errors(in_blocks(scores, y, weight, n_blocks, True), scores, y, weight)) < 1e-12
    ranked, whole = (in_blocks(scores, y, weight, n, most_bins=4) for n in (n_blocks, 1))
    assert len(ranked.lowest) <= 4
    np.testing.assert_array_equal(ranked.lowest, whole.lowest)
    auc_error, precision_error = errors(ranked, scores, y, weight)
    assert auc_error <= ranked.roc_auc_bound() + 1e-12
    assert precision_error <= ranked.average_precision_bound() + 1e-12


@pytest.mark.parametrize(
    ("share", "scale", "offset"),
    [(0.5, 1, 0), (0.002, 2, -7), (0.3, 1e-7, -1), (0.5, 12, 0)],
    ids=["even", "rare", "timid", "overconfident"],
)
def test_many_rows_are_ranked_closely(share, scale, offset):
    rng = np.random.default_rng(0)
    y, weight = rng.random(150_000) < share, np.ones(150_000)
    scores = expit(scale * (rng.normal(size=len(y)) + 2 * y - 1) + offset)
    ranked = in_blocks(scores, y, weight, 7)
    assert max(errors(ranked, scores, y, weight)) < 2e-4
    assert max(ranked.roc_auc_bound(), ranked.average_precision_bound()) < 2e-3
    coarse = in_blocks(scores, y, weight, 7, most_bins=ranking.AUC_BINS)
    assert errors(coarse, scores, y, weight)[0] < 5e-5 and coarse.roc_auc_bound() < 2e-3


def _is_early(block):
    return block.row_numbers < 9000


def test_a_model_s_ranking_is_exact_up_to_the_limit_and_bounded_beyond():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(EXACT_ROWS + 1, 2))
    y = X[:, 0] + rng.normal(size=len(X)) > 0
    model = TSKClassifier(2, random_state=0).fit(X[:200], y[:200])
    assert model.tally(X[1:], y[1:], "roc_auc").ranking.exact
    ranked = model.tally(X, y, "roc_auc").ranking
    assert len(ranked.lowest) <= ranking.AUC_BINS
    assert footprint(model.tally(X[-9:], y[-9:], "roc_auc")) >= footprint(ranked)
    first_rows = run(iter(Within(_is_early, model.plan_tally("roc_auc"))), as_rows(X, y))
    assert len(first_rows.ranking.lowest) <= ranking.AUC_BINS
    chunked = model.tally(da.from_array(X, (9000, -1)), y, "roc_auc").ranking
    assert chunked.roc_auc() == pytest.approx(ranked.roc_auc(), abs=1e-12)


def test_a_large_bound_is_reported():
    rng = np.random.default_rng(0)
    scores = np.append(rng.random(10_000), 0.3 + 1e-9 * rng.random(10_000))
    truth = Truth((0, 1), rng.integers(0, 2, 20_000), np.ones(20_000), exact=False)
    tally = truth.tally(["roc_auc"], np.c_[1 - scores, scores], truth.actual, 1)
    with pytest.warns(DataWarning, match="off by up to 0.1"):
        tally.scores(["roc_auc"])


def test_curves_equal_scikit_learns():
    rng = np.random.default_rng(0)
    scores = rng.random(200).round(2)
    y = rng.random(200) < scores
    ranked = in_blocks(scores, y, np.ones(200), 3, exact=True)
    expected = reference.roc_curve(y, scores, drop_intermediate=False)
    np.testing.assert_allclose(ranked.roc_curve(), expected)
    precision, recall, thresholds = reference.precision_recall_curve(y, scores)
    expected = np.fliplr([precision[:-1], recall[:-1], thresholds])
    np.testing.assert_allclose(ranked.precision_recall_curve(), expected)
    expected = calibration_curve(y, scores, n_bins=10)
    np.testing.assert_allclose(ranked.calibration_curve()[:2], expected)
