import json

import numpy as np
import pandas as pd
import pytest

from dfuzzy import InputError
from dfuzzy.cli import main
from dfuzzy.workflows import read_pipeline, study
from dfuzzy.workflows.steps import Study
from tests.support import mixed_table

STUDY = """
[[step]]
run = "study"
out = "results.csv"
folds = 2
inner_folds = 2
datasets = [{ path = "risk.csv", target = "risk" }, { path = "keel/line" }]

[[step.estimators]]
model = "tsk"
params = { n_rules = 2 }

[[step.estimators]]
name = "bagging"
model = "sklearn.ensemble.BaggingClassifier"
params = { n_estimators = 2, estimator = { model = "sklearn.tree.DecisionTreeClassifier" } }
grid = { estimator__max_depth = [1, 3] }

[[step]]
run = "compare"
results = ["results.csv"]
format = "json"
out = "comparison.json"
"""
KEEL_HEADER = """@relation line
@attribute x real [0.0, 59.0]
@attribute Class {low, high}
@inputs x
@outputs Class
@data
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.concat(mixed_table(200), axis=1).to_csv("risk.csv", index=False)
    (tmp_path / "keel/line").mkdir(parents=True)
    lines = np.array([f"{x}.0, {'high' if x >= 30 else 'low'}\n" for x in range(60)])
    for fold in range(5):
        is_test = np.arange(60) % 5 == fold
        for ending, rows in (("tra", ~is_test), ("tst", is_test)):
            path = tmp_path / f"keel/line/line-5-{fold + 1}{ending}.dat"
            path.write_text(KEEL_HEADER + "".join(lines[rows]))
    return tmp_path


def test_a_study_and_its_comparison(folder):
    (folder / "study.toml").write_text(STUDY)
    assert not main(["run", "study.toml"])
    results = pd.read_csv("results.csv")
    assert results.groupby("dataset").fold.nunique().to_dict() == {"line": 5, "risk": 2}
    assert results.error.isna().all()
    scores = json.loads((folder / "comparison.json").read_text())["scores"]
    assert min(scores["line"].values()) > 0.85
    assert not main(["run", "study.toml"])
    pd.testing.assert_frame_equal(pd.read_csv("results.csv"), results)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("n_rules", "n_rule", "Did you mean 'n_rules'"),
        ("n_rules = 2", "n_rules = -2", "n_rules"),
        ("max_depth", "depth", "no parameter 'estimator__depth'"),
        ("[1, 3]", '"3:1:1"', "not a range"),
        ("sklearn.ensemble.Bag", "sklearn.ensemble.Beg", "Cannot import"),
        ("sklearn.ensemble.BaggingClassifier", "os.getcwd", "not a scikit-learn estimator"),
        ("target", "targte", "Did you mean 'target'"),
        ('"tsk"', '"tsk-regressor"', "mixes classifiers and regressors"),
        ("\nfolds = 2", "\nscoring = 'acuracy'", "Did you mean 'accuracy'"),
    ],
)
def test_mistakes_are_refused_before_any_work(folder, right, wrong, message):
    (folder / "study.toml").write_text(STUDY.replace(right, wrong))
    with pytest.raises(InputError, match=message):
        read_pipeline("study.toml").prepare()


def test_a_study_reads_values_as_a_search_does():
    forest = {
        "model": "sklearn.ensemble.RandomForestClassifier",
        "params": {"max_features": "none"},
    }
    forest["grid"] = {"max_depth": [4, "none"], "ccp_alpha": "log:0.1:10:3"}
    given = {"out": "o.csv", "datasets": [], "estimators": [forest]}
    (entrant,) = study._entrants(Study.build(given))
    assert entrant.estimator.max_features is None
    assert entrant.grid == {"max_depth": [4, None], "ccp_alpha": [0.1, 1.0, 10.0]}
