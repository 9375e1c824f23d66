import json

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from scipy import stats

from dfuzzy import InputError
from dfuzzy.selection.comparison import compare
from dfuzzy.selection.rank_tests import critical_difference, friedman, holm_adjust

CLEAN = "dataset,A,B\niris,91.5,90.25\nwine,80.5,82\nNA,70,60\n"


def random_scores(n_datasets=14):
    scores = np.random.default_rng(0).normal([0.7, 0.72, 0.8, 0.9], 0.04, (n_datasets, 4))
    return pd.DataFrame(scores, [f"set {i}" for i in range(n_datasets)], list("ABCD"))


def tidy(scores):
    long = scores.rename_axis(index="dataset", columns="estimator").stack().rename("accuracy")
    folds = [(long + gap).reset_index().assign(fold=i) for i, gap in enumerate([-0.01, 0.01])]
    return pd.concat(folds, ignore_index=True).assign(fit_seconds=lambda rows: rows.accuracy * 9)


def test_figures_of_the_id_tsk_fc_paper():
    test = friedman(np.array([4.55, 3.45, 3.7, 2, 1.3]), 20)
    assert test.f == pytest.approx(44.018, abs=1e-3)
    assert test.degrees_of_freedom == (4, 76)
    assert critical_difference(5, 20, 0.05) == pytest.approx(1.249, abs=1e-3)


def test_agrees_with_scipy():
    scores = random_scores()
    result = compare(scores)
    expected = stats.friedmanchisquare(*scores.to_numpy().T)
    assert (result.friedman.chi_square, result.friedman.chi_square_p_value) == pytest.approx(
        expected
    )
    assert result.control == "D"
    assert set(result.differs_from_control) == {"A", "B"}
    assert len(result.pairs) == 6
    for pair in result.pairs:
        expected = stats.wilcoxon(scores[pair.first], scores[pair.second]).pvalue
        assert pair.p_value == pytest.approx(expected)
    assert [pair.first for pair in compare(scores, control="B").pairs] == ["B"] * 3


def test_holm():
    adjusted = holm_adjust(np.array([0.01, 0.04, 0.03, 0.005, 0.9]))
    np.testing.assert_allclose(adjusted, [0.04, 0.09, 0.09, 0.025, 0.9])


def test_rounding_does_not_break_ties_and_two_wins_prove_nothing():
    equal = compare(pd.DataFrame({"A": [0.1 + 0.2, 0.5], "B": [0.3, 0.5]}))
    assert equal.mean_ranks.tolist() == [1.5, 1.5]
    assert (equal.pairs[0].ties, equal.pairs[0].p_value, equal.friedman.p_value) == (2, 1, 1)
    two_wins = compare(pd.DataFrame({"A": [0.9, 0.8], "B": [0.3, 0.5]}))
    assert two_wins.friedman.p_value == pytest.approx(0.5)
    json.dumps(two_wins.to_dict(), allow_nan=False)


def test_one_data_set_gives_a_table_and_no_test():
    assert compare(random_scores(1)).to_text().endswith("at least two data sets.")


def test_tidy_files_give_the_result_of_their_means(tmp_path):
    rows, paths = tidy(random_scores()), [tmp_path / "a.csv", tmp_path / "b.parquet"]
    rows[rows.estimator == "A"].to_csv(paths[0])
    rows[rows.estimator != "A"].to_parquet(paths[1])
    expected = compare(random_scores()).mean_ranks.to_dict()
    assert compare(paths).mean_ranks.to_dict() == expected
    assert "± 0.0141" in compare(paths).to_text()
    assert compare(paths, "fit_seconds").mean_ranks["D"] == pytest.approx(5 - expected["D"])


def test_a_study_beside_published_means():
    scores = random_scores()
    study, published = tidy(scores[["A", "B"]]), scores[["C", "D"]]
    assert compare([study, published]).mean_ranks.equals(compare(scores).mean_ranks)
    with pytest.raises(InputError, match="percentages"):
        compare([study, 100 * published])


def test_a_failed_fold_takes_its_data_set_out_but_an_undefined_one_does_not():
    rows = tidy(random_scores())
    rows.loc[0, "accuracy"] = np.nan
    rows.loc[(rows.dataset == "set 1") & (rows.fold == 0), "accuracy"] = np.nan
    result = compare(rows)
    assert result.ranks.index.tolist() == [f"set {i}" for i in range(1, 14)]
    assert "Left out 'set 0': 'A'" in result.to_text()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffData set;A;B\r\niris;91,5;90,25\r\nwine;80,5;82\r\nNA;70;60\r\n;;\r\n",
        "\tA\tB\niris\t91.5 ± 1\t90.25 (2)\nwine\t80.5%\t82%\nNA\t70\t60\nAverage\t80\t77\n",
        "name, A, B,\niris, 91.5, 90.25,\nwine, 80.5, 82,\nNA, 70, 60,\n\n",
        "Dataset,Classifier,Acc\niris,A,91.5\niris,B,90.25\nwine,A,80.5\nwine,B,82\nNA,A,70\nNA,B,60",
    ],
    ids=["European Excel", "from a paper", "typed", "long"],
)
def test_tables_as_people_save_them(tmp_path, text):
    for name, content in (("clean.csv", CLEAN), ("given.csv", text)):
        (tmp_path / name).write_bytes(content.encode())
    given, clean = (compare(tmp_path / name).to_dict() for name in ("given.csv", "clean.csv"))
    assert given["scores"] == clean["scores"]
    assert clean["scores"]["NA"] == {"A": 70, "B": 60}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN.replace("82", "good"), {}, "'B' on 'wine' is 'good'"),
        (CLEAN + "iris,1,2\n", {}, "two scores on 'iris'"),
        (CLEAN + "more,1,2,3,4\n", {}, "rows of one length"),
        (CLEAN.replace("B", "A"), {}, "Two columns"),
        (CLEAN.replace("82", '"1,082"'), {}, "decimals or thousands"),
        ("id,A,B\n1,0.5,0.6\n2,0.5,0.7\n", {}, "number the data sets"),
        ("dataset,A\niris,1\n", {}, "2 to 100 estimators"),
        ("dataset,A,B\niris,1,\n", {}, "No data set has"),
        ("dataset,A,B\niris,85%,0.9\n", {}, "in % and others"),
        ("", {}, "need a header"),
        (CLEAN, {"control": "a"}, "Did you mean 'A'"),
        (CLEAN, {"alpha": 5}, "alpha"),
        ("dataset,model,f1\niris,A,1\n", {"metric": "auc"}, "They have f1"),
    ],
)
def test_bad_input(tmp_path, text, options, message):
    (tmp_path / "scores.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        compare(tmp_path / "scores.csv", **options)


def test_names_stay_text():
    names = ["<b>|*x*", "[a](b)\n_c_", r"\input{x} 5% & $y_1$", "plain_name"]
    result = compare(random_scores().set_axis(names, axis=1))
    tokens = MarkdownIt().enable("table").parse(result.to_markdown())
    header = [tokens[i + 1] for i, token in enumerate(tokens) if token.type == "th_open"][1:5]
    assert [[(c.type, c.content) for c in cell.children] for cell in header] == [
        [("text", name.replace("\n", " "))] for name in names
    ]
    assert r"\textbackslash{}input\{x\} 5\% \& \$y\_1\$" in result.to_latex()
    assert r"\input" not in result.to_latex()
