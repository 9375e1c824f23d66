from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dfuzzy
from tests.fitted import fitted_on_bags, planted_bags
from tests.rules.databases import in_sqlite


@pytest.mark.parametrize("out", ["p.csv", "p.parquet", "p.zarr"])
def test_predict_adds_reasons(cli, model, patients, out):
    result = cli(f"predict m.dfz patients.csv --explain 9 --out {out}")
    assert result.status == 0 and "log-odds" in result.err
    if out != "p.zarr":
        found = pd.read_csv(out) if out == "p.csv" else pd.read_parquet(out)
        expected = model.explain(patients[0]).reasons(9)
        assert list(found)[4:] == list(expected)
        assert found.reason_1.tolist() == expected.reason_1.tolist()
        np.testing.assert_allclose(found.effect_2, expected.effect_2)


def test_bags_get_their_telling_instances_and_a_report(cli):
    X, y, ids = planted_bags()
    X.assign(id=ids, label=y).to_csv("bags.csv", index=False)
    dfuzzy.save(fitted_on_bags("SimpleMIClassifier"), "b.dfz")
    assert cli("predict b.dfz bags.csv --bags id --explain 2 --out p.csv").status == 0
    assert pd.read_csv("p.csv").row_1[0] == 2
    assert cli("report b.dfz bags.csv --bags id --target label --out r.html").status == 0
    assert "40 bags" in Path("r.html").read_text(encoding="utf-8")
    assert "cannot be written as SQL" in cli("rules b.dfz --format sql").err


def test_rules_as_sql(cli, model, patients):
    query = cli("rules m.dfz --format sql --table visits --keep age").out
    found = in_sqlite(query, patients[0], "visits")
    assert found.age.tolist() == patients[0].age.tolist()
    assert found.prediction.tolist() == model.predict(patients[0]).tolist()


def test_report_with_labels_without_them_and_without_data(cli, model, patients):
    patients[0].to_csv("new.csv", index=False)
    for data, words in [
        ("patients.csv", "These scores are from the training data"),
        ("new.csv --examples 1", "without the right answers"),
        ("", "made without data"),
    ]:
        result = cli(f"report m.dfz {data} --out r.html")
        assert result.status == 0, result.err
        assert words in Path("r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("report m.dfz --out r.pdf", "must end in .html"),
        ("report m.dfz --examples 2 --out r.html", "Give data too"),
        ("report m.dfz patients.csv --target rsik --out r.html", "rsik"),
        ("predict m.dfz patients.csv --explain 101 --out p.csv", "from 1 to 100"),
        ("rules m.dfz --table visits", "--format sql"),
    ],
)
def test_refusals(cli, model, line, message):
    result = cli(line)
    assert result.status != 0 and message in result.err
    assert not list(Path().glob("[rp].*"))
