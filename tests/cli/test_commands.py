"""Each command, as a user types it, against the library and scikit-learn."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import clone

import dfuzzy
from dfuzzy.blocks.whole import as_one_block
from dfuzzy.folds import Shuffled, make_folds
from dfuzzy.tables.labels import as_rows
from dfuzzy.workflows import training
from tests.support import mixed_table

TSK = "--model tsk --param n_rules=2 --param C=1 --param width=1"
PIPELINES = Path(__file__).parents[2] / "pipelines"


def test_train_scores_held_out_rows_and_saves_the_fit_on_all(cli, patients, model):
    X, y = patients
    facts = cli(f"train patients.csv --target risk {TSK} --cv 3 --out new.dfz --json").json
    rows, predicted = as_rows(X, y), np.empty(len(y), object)
    for fold in make_folds(Shuffled(3), rows, stratify=True):
        train, test = fold.indices(as_one_block(rows))
        predicted[test] = clone(model).fit(X.iloc[train], y[train]).predict(X.iloc[test])
    held_out = facts["held_out"]
    assert held_out["scores"]["accuracy"] == pytest.approx(np.mean(predicted == y))
    assert held_out["confusion"] == metrics.confusion_matrix(y, predicted).tolist()
    assert held_out["baseline"]["accuracy"] == y.value_counts(normalize=True).max()
    np.testing.assert_allclose(
        dfuzzy.load("new.dfz").predict_proba(X), model.predict_proba(X), 1e-6
    )


def test_train_says_what_it_read_and_shows_the_baseline(cli, patients):
    result = cli(f"train patients.csv --target risk {TSK} --holdout 0.25")
    assert "400 rows" in result.err and "give --out" in result.err
    assert "Held-out scores on 100 rows" in result.out and "baseline" in result.out


def test_groups_and_times_keep_leaks_out_of_the_scores(cli):
    rng = np.random.default_rng(0)
    people = pd.DataFrame(rng.normal(size=(60, 8))).add_prefix("x")
    people = people.assign(person=range(60), y=rng.integers(2, size=60))
    people.loc[people.index.repeat(10)].to_csv("visits.csv", index=False)

    def accuracy(options):
        line = f"train visits.csv --target y --model tsk --param n_rules=20 --cv 2 {options} --json"
        return cli(line).json["held_out"]["scores"]["accuracy"]

    assert accuracy("--drop person") > 0.9
    assert accuracy("--group person") < 0.7 and accuracy("--time person") < 0.7


def test_a_gap_between_timestamps_is_a_duration(cli):
    days = pd.date_range("2024-01-01", periods=100)
    pd.DataFrame({"day": days, "x": range(100), "y": np.arange(100) % 2}).to_csv("d.csv")
    cli("ingest d.csv --target y --time day --out d.zarr")
    for data in ("d.csv --target y --time day", "d.zarr", "d.zarr --weight x"):
        line = f"train {data} {TSK} --holdout 0.2 --gap"
        assert cli(f"{line} 70D").status == 0
        assert "No training rows" in cli(f"{line} 80D").err and "'7D'" in cli(f"{line} 7").err


def test_the_rarer_class_is_positive_in_every_command(cli, patients):
    X, y = patients
    rare = y.value_counts().idxmin()
    X.assign(y=np.where(y == rare, "fraud", "ok")).to_csv("f.csv", index=False)
    line = "search f.csv --target y --model tsk --grid n_rules=2 --holdout 0.5 --scoring f1"
    facts = cli(f"{line} --out m.dfz --json").json
    assert facts["best_candidates"][0]["f1"] == facts["held_out"]["scores"]["f1"]
    assert facts["held_out"]["positive"] == "fraud"
    assert cli("evaluate m.dfz f.csv --json").json["positive"] == "fraud"


def test_a_partition_gives_the_folds_unless_groups_are_named(cli):
    header = "@relation r\n@attribute bag_id {" + ", ".join(f"l{i}" for i in range(12)) + "}\n"
    header += "@attribute x real\n@attribute Class {positive, negative}\n@data\n"
    lots = np.arange(36) // 3
    lines = np.array(
        [f"l{i}, {x}.0, {('negative', 'positive')[i % 2]}\n" for x, i in enumerate(lots)]
    )
    Path("keel").mkdir()
    for fold in range(3):
        for ending, rows in ("tra", lots // 4 != fold), ("tst", lots // 4 == fold):
            Path(f"keel/r-3-{fold + 1}{ending}.dat").write_text(header + "".join(lines[rows]))
    bags = cli("search keel --model simple-mi --grid C=1 --json").json["held_out"]
    assert (bags["how"], bags["n_scored"]) == ("the data's own 3 folds", 12)
    assert "groups kept whole" in cli(f"train keel --categorical bag_id --group x {TSK}").out


def test_a_class_of_one_row_gives_one_warning(cli):
    pd.DataFrame({"x": np.arange(20) % 7, "y": [1] + [0] * 19}).to_csv("rare.csv", index=False)
    result = cli(f"train rare.csv --target y {TSK} --cv 2")
    assert result.err.count("Warning") == 1 and "scores on 19 rows" in result.out


def test_default_scores_give_way_if_the_folds_cannot_be_made(cli):
    Path("few.csv").write_text("x,y\n1,a\n2,a\n3,b\n4,b\n")
    result = cli(f"train few.csv --target y {TSK} --out m.dfz")
    assert "no held-out scores" in result.err and Path("m.dfz").exists()
    assert cli(f"train few.csv --target y {TSK} --cv 5").status == 1


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_a_threshold_is_chosen_on_held_out_rows_and_used_by_predict(cli, patients, positive):
    options = f"{TSK} --cv 2 --alert-rate 0.4 --positive {positive} --out m.dfz --json"
    facts = cli(f"train sick.csv --target sick {options}").json
    held_out, threshold = facts["held_out"], facts["model"]["threshold"]
    alerts = np.sum(held_out["confusion"], axis=0)[held_out["classes"].index(positive)]
    assert alerts == 160 and held_out["optimistic"]
    cli("predict m.dfz sick.csv --out p.csv")
    table = pd.read_csv("p.csv")
    assert table.prediction.eq(positive).equals(table[f"probability_{positive}"] >= threshold)


def test_a_fixed_threshold_counts_in_the_held_out_scores(cli, patients):
    facts = cli(f"train sick.csv --target sick {TSK} --cv 2 --threshold 0 --json").json
    assert facts["held_out"]["scores"]["recall"] == 1 and not facts["held_out"]["optimistic"]


@pytest.mark.parametrize("out", ["p.csv", "p.parquet"])
def test_predict_keeps_the_order_and_the_ids(cli, model, out):
    X, _ = mixed_table(50, seed=1)
    X.loc[0, "town"] = "Elsewhere"
    X.iloc[:, ::-1].assign(id=[f"p{i}" for i in range(50)]).to_csv("new.csv", index=False)
    result = cli(f"predict m.dfz new.csv --keep id --out {out}")
    table = pd.read_csv(out) if out.endswith("csv") else pd.read_parquet(out)
    assert list(table) == ["id", "prediction", *(f"probability_{c}" for c in model.classes_)]
    assert table.id.tolist() == [f"p{i}" for i in range(50)]
    assert table.prediction.tolist() == model.predict(X).tolist()
    np.testing.assert_allclose(table.iloc[:, 2:], model.predict_proba(X), atol=1e-6)
    assert "town" in result.err


def test_evaluate_notices_the_training_data_in_any_form(cli, patients):
    cli(f"train patients.csv --target risk {TSK} --cv 0 --out m.dfz")
    cli("ingest patients.csv --target risk --out p.zarr")
    pd.read_csv("patients.csv", dtype=str).iloc[::-1, ::-1].to_csv("turned.csv", index=False)
    for data in ("patients.csv", "p.zarr", "turned.csv"):
        assert "trained on" in cli(f"evaluate m.dfz {data}").out


def test_evaluate_agrees_with_scikit_learn(cli, model):
    X, y = mixed_table(seed=1)
    X.assign(risk=y).to_parquet("new.parquet")
    facts = cli("evaluate m.dfz new.parquet --scoring f1_macro,recall --positive high --json").json
    predicted = model.predict(X)
    assert not facts["training_data"]
    assert facts["scores"] == pytest.approx(
        {
            "f1_macro": metrics.f1_score(y, predicted, average="macro"),
            "recall": metrics.recall_score(y == "high", predicted == "high"),
        }
    )


def test_rules(cli, model):
    assert cli("rules m.dfz").out == f"{model.rules()}\n"
    assert cli("rules m.dfz --format json").json == json.loads(model.rules().to_json())


def test_regression(cli):
    cli("example diabetes --out d.csv")
    line = "train d.csv --target progression --model tsk-regressor --param n_rules=2 --cv 2"
    assert cli(f"{line} --out m.dfz --json").json["held_out"]["scores"]["r2"] > 0.4
    cli("predict m.dfz d.csv --out p.csv")
    assert pd.read_csv("p.csv").shape == (442, 1)


def test_clustering_needs_no_target(cli, patients):
    assert cli("train patients.csv --drop risk --model fcm --param n_clusters=2 --out m.dfz").out
    cli("predict m.dfz patients.csv --out p.csv")
    assert list(pd.read_csv("p.csv")) == ["prediction", "membership_0", "membership_1"]
    assert "glucose" in cli("rules m.dfz").out
    assert cli("evaluate m.dfz patients.csv --json").json["scores"]["partition_coefficient"] > 0.5


def test_bags_give_one_prediction_each_with_the_key_instance(cli):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, 3)), columns=list("abc"))
    table["lot"], table["y"] = [f"lot{i % 40}" for i in range(200)], np.arange(200) % 2
    table.loc[(table.y == 1) & (table.index < 40), ["a", "b", "c"]] += 6
    table.to_csv("lots.csv", index=False)
    options = "--bags lot --positive 1 --holdout 0.25 --out m.dfz --json"
    facts = cli(f"train lots.csv --target y {options}").json
    assert facts["model"]["name"] == "isfc" and facts["held_out"]["n_scored"] == 10
    assert "class '1'" in cli("predict m.dfz lots.csv --out bags.csv --instances rows.csv").err
    bags, rows = pd.read_csv("bags.csv"), pd.read_csv("rows.csv")
    assert bags.bag.tolist() == table.lot[:40].tolist() and rows.lot.equals(table.lot)
    assert bags.key_row[1::2].tolist() == list(range(1, 40, 2))
    np.testing.assert_allclose(rows.score[bags.key_row], bags.key_score, atol=1e-6)
    assert cli("evaluate m.dfz lots.csv --json").json["training_data"]


SEARCH = (
    "search patients.csv --target risk --model tsk --param width=1 --param n_rules=2 --cv 2 "
    "--scoring neg_log_loss,accuracy --out best.dfz"
)


def test_search_saves_the_best_and_calls_its_score_optimistic(cli, patients):
    result = cli(f"{SEARCH} --grid C=log:1e-8:1:3 --results all.csv")
    table = pd.read_csv("all.csv")
    assert len(table) == 3 and table.neg_log_loss.is_monotonic_decreasing
    assert table.C[0] == dfuzzy.load("best.dfz").C and "optimistic" in result.out
    assert not Path("best.dfz.checkpoint").exists()


def test_a_stopped_search_resumes(cli, patients, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(training, "fit", interrupt)
        assert cli(f"{SEARCH} --grid C=1,2").status == 130
        assert "another search" in cli(f"{SEARCH} --grid C=1,3").err
        assert cli(f"{SEARCH} --grid C=1,3 --restart").status == 130
    assert not Path("best.dfz").exists()
    assert "4 are done already" in cli(f"{SEARCH} --grid C=1,3").err


def test_compare(cli):
    Path("s.csv").write_text("dataset,tree,tsk\na,0.7,0.9\nb,0.8,0.8\nc,0.5,0.6\n")
    facts = cli("compare s.csv --format json").json
    assert facts["mean_ranks"] == pytest.approx({"tsk": 7 / 6, "tree": 11 / 6})
    cli("compare s.csv --format latex --lower-is-better --out t.tex")
    assert "lower is better" in Path("t.tex").read_text()


def test_the_quick_start(cli):
    result = cli(f"run {PIPELINES}/quickstart.toml")
    assert "Held-out scores on 569 rows" in result.out and "malignant" in result.out
    assert dfuzzy.load("out/quickstart/model.dfz").training_.n_rows == 569


@pytest.mark.parametrize("through_a_store", [False, True])
def test_a_model_remembers_its_missing_markers(cli, patients, through_a_store):
    gappy = pd.read_csv("sick.csv")
    gappy.loc[::3, "age"] = np.nan
    gappy.to_csv("gaps.csv", index=False)
    gappy.fillna({"age": -999}).to_csv("marked.csv", index=False)
    data = "marked.csv --target sick --missing -999,-99"
    if through_a_store:
        cli(f"ingest {data} --out s.zarr")
        data = "s.zarr --drop town"
    assert cli(f"train {data} --model tsk --cv 0 --out m.dfz").status == 0
    for name in ("gaps", "marked"):
        assert "outside" not in cli(f"predict m.dfz {name}.csv --out {name}.out.csv").err
    assert Path("marked.out.csv").read_text() == Path("gaps.out.csv").read_text()
    model = dfuzzy.load("m.dfz")
    marked, gaps = (model.predict_proba(pd.read_csv(f"{name}.csv")) for name in ("marked", "gaps"))
    assert (marked == gaps).all()
