"""Bad input gets a short message and leaves every file as it was."""

import os
from pathlib import Path

import pandas as pd
import pytest

import dfuzzy
from dfuzzy.tables import opening
from dfuzzy.workflows import prediction

TRAIN = "train patients.csv --target risk --out m.dfz"
SEARCH = "search patients.csv --target risk --model tsk --out m.dfz"


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("trian patients.csv", "Did you mean 'train'?"),
        ("train patients.csv --targt risk", "Did you mean '--target'?"),
        ("train patient.csv --target risk", "Did you mean 'patients.csv'?"),
        ("train patients.csv --target rsik", "Did you mean 'risk'?"),
        ("train patients.csv --out m.dfz", "--target"),
        ("train patients.csv --target risk --out ./patients.csv", "would replace"),
        ("train patients.csv --target risk --out sick.csv/m.dfz", "not a writable folder"),
        ("train patients.csv --target risk --out ../", "would replace"),
        ("train patients.csv --target constant --out m.dfz", "only one class"),
        (f"{TRAIN} --model tks", "The models are"),
        (f"{TRAIN} --model isfc", "--bags"),
        (f"{TRAIN} --model tsk --bags town", "--model isfc"),
        (f"{TRAIN} --param n_layer=2", "Did you mean 'n_layers'?"),
        (f"{TRAIN} --param n_layers=-1", "whole number"),
        (f"{TRAIN} --param n_layers", "NAME=VALUE"),
        (f"{TRAIN} --param C=1 --param C=2", "twice"),
        (f"{TRAIN} --scoring acuracy", "Did you mean 'accuracy'?"),
        (f"{TRAIN} --scoring f1", "f1_macro"),
        (f"{TRAIN} --positive hihg", "Did you mean 'high'?"),
        (f"{TRAIN} --cv 1", "at least 2"),
        (f"{TRAIN} --cv 3 --holdout 0.2", "not both"),
        (f"{TRAIN} --holdout 20", "between 0 and 1"),
        (f"{TRAIN} --gap 7D", "--time"),
        (f"{TRAIN} --group smoker", "groups"),
        (f"{TRAIN} --threshold f1", "two classes"),
        (f"{TRAIN} --threshold f1 --cv 0", "held-out"),
        (f"{TRAIN} --cost-ratio nan", "must be a number"),
        (f"{TRAIN} --memory-limit 1GB", "Give workers"),
        (f"{TRAIN} --workers 1 --memory-limit lots", "not a size"),
        (f"{TRAIN} --workers 1 --memory-limit 2", "too small"),
        (f"{TRAIN} --scheduler-file none.json", "Start the scheduler"),
        (f"{SEARCH} --grid n_rule=1,2", "Did you mean 'n_rules'?"),
        (f"{SEARCH} --grid n_rules=", "no values"),
        (f"{SEARCH} --grid n_rules=2,0", "whole number"),
        (f"{SEARCH} --grid C=3:1:1", "not a range"),
        ("predict patients.csv m.dfz --out sick.csv", "not a dfuzzy model"),
        ("predict m.dfz patients.csv --out p.txt2", ".csv"),
        ("predict m.dfz patients.csv --out sick.csv --instances i.csv", "for bags"),
        ("evaluate m.dfz sick.csv", "risk"),
        ("rules m.dfz --format jsno", "text, json"),
        ("rules m.dfz --workers 2", "reads no rows"),
        ("run patients.csv", "not valid TOML"),
    ],
)
def test_refusal(cli, model, line, words):
    before, result = snapshot(), cli(f"{line} --quiet")
    assert result.status in (1, 2) and result.out == ""
    assert result.err.startswith("Error: ") and words in result.err
    assert len(result.err) < 400 and "not expected" not in result.err
    assert snapshot() == before


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [
        (KeyboardInterrupt(), 130, "Stopped"),
        (OSError(28, os.strerror(28)), 1, "No space left"),
        (MemoryError(), 1, "Out of memory"),
        (ZeroDivisionError("oops"), 1, "--traceback"),
    ],
)
def test_a_failure_while_writing_keeps_the_old_file(cli, model, monkeypatch, error, status, words):
    def fail(table, model):
        if len(table):
            raise error
        return pd.DataFrame({"prediction": []})

    monkeypatch.setattr(prediction, "row_results", fail)
    before, result = snapshot(), cli("predict m.dfz patients.csv --out sick.csv")
    assert result.status == status and words in result.err
    assert snapshot() == before


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("train patients.csv", "--target"),
        (f"{TRAIN} --model isfc", "--bags"),
        (f"{TRAIN} --gap 7D", "--time"),
        (f"{TRAIN} --time age --gap soon", "'soon'"),
        (f"{TRAIN} --model tsk-regressor --threshold 0.3", "two classes"),
        ("evaluate unnamed.dfz patients.csv", "--target"),
        ("report rules.dfz patients.csv --scoring acuracy --out r.html", "'accuracy'"),
        ("report rules.dfz patients.csv --positive hihg --out r.html", "'high'"),
        ("correct rules.dfz patients.csv --drop-rules R99 --out n.dfz", "no rule 'R99'"),
        ("run study.toml", "second: "),
    ],
)
def test_refusals_do_not_wait_for_the_rows(cli, patients, monkeypatch, line, words):
    X, y = patients
    model = dfuzzy.IDTSKClassifier(max_rules=2, random_state=0)
    dfuzzy.save(model.fit(X, y.to_numpy()), "unnamed.dfz")
    dfuzzy.save(model.fit(X, y), "rules.dfz")
    Path("study.toml").write_text("""[[step]]
        run = "study"
        out = "s.csv"
        estimators = [{model = "tsk"}]
        datasets = [{path = "sick.csv", target = "sick"}, {path = "patients.csv", name = "second"}]
    """)
    monkeypatch.setattr(opening, "_opened", lambda *_: pytest.fail("The rows were read."))
    result = cli(line)
    assert result.status == 1 and words in result.err


def test_a_file_of_the_input_folder_is_not_replaced(cli, model):
    Path("parts").mkdir()
    Path("patients.csv").rename("parts/1.csv")
    before, result = snapshot(), cli("predict m.dfz parts --out parts/1.csv")
    assert "would replace" in result.err and snapshot() == before
    for _ in range(2):
        assert cli("predict m.dfz parts --out parts/_results.csv").status == 0
