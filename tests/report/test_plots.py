import io

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix

import dfuzzy
from dfuzzy import report
from tests.fitted import (
    HOSTILE_COLUMNS,
    HOSTILE_LABELS,
    fitted,
    fitted_on_bags,
    fitted_on_hostile_names,
    hostile_table,
    planted_bags,
    table_for,
)

pytestmark = pytest.mark.filterwarnings("ignore:Glyph", "error:constrained_layout")


def drawn(plot, *args, **options):
    ax = Figure(layout="constrained").add_subplot()
    assert plot(*args, ax=ax, **options) is ax
    ax.figure.savefig(io.BytesIO(), format="svg")
    return ax


def words(ax):
    return " ".join(text.get_text() for text in ax.findobj(Text))


def test_without_axes_a_plot_makes_a_pyplot_figure():
    matplotlib.use("agg")
    from matplotlib import pyplot

    assert report.plot_rule_effects(fitted("idtsk")).figure is pyplot.gcf()
    pyplot.close("all")


def test_terms_are_the_rules_conditions_over_a_histogram():
    model, X = fitted("tree"), table_for("tree")[0]
    ax = drawn(report.plot_terms, model, "age", X)
    term = next(c.term for rule in model.rules() for c in rule.conditions if c.column == "age")
    x, y = ax.lines[0].get_data()
    np.testing.assert_allclose(y, term.membership(x))
    assert len(ax.patches) > 10
    assert not drawn(report.plot_terms, model, 0).patches


def test_a_columns_effect_is_partial_dependence():
    model, X = fitted("tsk"), table_for("tsk", 200)[0]
    x, y = drawn(report.plot_column_effect, model, "age", X).lines[1].get_data()
    for value, mean in zip(x[::10], y[::10], strict=True):
        assert mean == pytest.approx(model.predict_proba(X.assign(age=value))[:, 1].mean())


def test_an_explanations_bars_add_up_to_its_score():
    explanation = fitted("tsk").explain(table_for("tsk")[0])
    ax, line = (
        drawn(report.plot_explanation, explanation, 5, max_reasons=2),
        explanation.summary.iloc[5],
    )
    assert len(ax.patches) == 3
    assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(line.score - line.base)


def test_a_rules_bar_names_its_whole_class():
    X, y = table_for("tree")
    model = dfuzzy.FuzzyTreeClassifier().fit(X, np.where(y == "low", "R and D", "Rome, Italy"))
    text = words(drawn(report.plot_rule_effects, model))
    assert "% R and D" in text and "% Rome, Italy" in text


def test_a_number_names_its_column_before_it_counts_columns():
    X, y = table_for("tree")
    model = dfuzzy.FuzzyTreeClassifier().fit(X.set_axis([1, 2, 3, 4, 5], axis=1), y)
    assert drawn(report.plot_terms, model, 1).get_xlabel() == "1"


def test_a_tree_shows_every_leaf_or_says_that_it_goes_on():
    model = fitted("tree")
    text = words(drawn(report.plot_tree, model, max_leaves=100))
    assert all(f"({rule.id})" in text for rule in model.rules())
    assert "goes on" in words(drawn(report.plot_tree, model, max_leaves=2))


def test_plots_of_scores_equal_scikit_learns():
    model, (X, y) = fitted("idtsk"), table_for("idtsk", seed=1)
    cells = [
        int(text.get_text()) for text in drawn(report.plot_confusion_matrix, model, X, y).texts
    ]
    assert cells == confusion_matrix(y, model.predict(X)).ravel().tolist()
    line = drawn(report.plot_calibration, model, X, y, positive="high").lines[0]
    expected = calibration_curve(y == "high", model.predict_proba(X)[:, 0], n_bins=10)
    np.testing.assert_allclose(line.get_data(), expected[::-1])
    dot = drawn(report.plot_precision_recall, model, X, y, positive="high").lines[-1]
    said, actual = model.predict(X) == "high", (y == "high").to_numpy()
    np.testing.assert_allclose(dot.get_xydata()[0], [said[actual].mean(), actual[said].mean()])


def test_a_search_marks_its_best_candidate():
    grid = {"C": [0.001, 1, 100], "order": [0, 1]}
    search = dfuzzy.GridSearchCV(dfuzzy.TSKClassifier(2, width=1.0, random_state=0), grid, cv=2)
    ax = drawn(report.plot_search, search.fit(*table_for("tsk")))
    assert (ax.get_xlabel(), ax.get_xscale()) == ("C", "log")
    assert ax.lines[-1].get_ydata()[0] == search.best_score_
    with pytest.raises(dfuzzy.InputError, match="Did you mean 'order'"):
        report.plot_search(search, "ordre")


def test_clusters_and_bags():
    model = dfuzzy.FuzzyCMeans(2, random_state=0).fit([[0.0], [2], [1000], [1002]])
    assert "1000" in words(drawn(report.plot_cluster_profiles, model))
    ax = drawn(report.plot_bag, fitted_on_bags("ISFCClassifier"), planted_bags()[0][:6])
    assert ax.get_title("left").startswith("yes")
    assert ax.get_xticklabels()[0].get_text() == "2"


def test_names_stay_plain_text():
    model, (X, y) = fitted_on_hostile_names("tree"), hostile_table()
    texts = [
        words(ax)
        for ax in (
            drawn(report.plot_tree, model),
            drawn(report.plot_rule_effects, model),
            drawn(report.plot_explanation, model.explain(X)),
            drawn(report.plot_terms, model, HOSTILE_COLUMNS["town"], X),
            drawn(report.plot_column_effect, model, HOSTILE_COLUMNS["glucose"], X),
            drawn(report.plot_confusion_matrix, model, X, y),
            drawn(report.plot_calibration, model, X, y, positive=HOSTILE_LABELS["raised"]),
        )
    ]
    assert all(text.count("$") == text.count(r"\$") and "\x1b" not in text for text in texts)
    assert "_高" in texts[0] and r"\$北\$;" in texts[3]


def test_the_wrong_model_or_column_is_refused_by_name():
    for call, message in [
        (lambda: report.plot_tree(fitted("tsk")), "of a tree, which TSKClassifier"),
        (lambda: report.plot_terms(fitted("tsk"), "glucos"), "Did you mean 'glucose'"),
        (lambda: report.plot_terms(fitted("tsk"), None), "no column None"),
        (lambda: report.plot_rule_effects(fitted("tsk"), max_rules=0), "max_rules must be"),
        (lambda: report.plot_cluster_profiles(fitted("tsk")), "of clusters"),
        (lambda: report.plot_confusion_matrix(fitted("regressor"), None, None), "of classes"),
        (lambda: report.plot_rule_effects("model.dfz"), "not a str"),
    ]:
        with pytest.raises(dfuzzy.InputError, match=message):
            call()
