"""Files written in each released format still open, and still give the same answers.

The files in `released/` are never rewritten. Each format has a folder with one model of each kind,
`rows.csv`, and the outputs on those rows in `expected.json`.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dfuzzy
from dfuzzy.storage import MODELS
from dfuzzy.storage.model_file import FORMAT_VERSION
from dfuzzy.storage.registry import model_name

RELEASED = Path(__file__).parent / "released"


def answers(model, rows):
    bags = {"bags": rows.index // 3} if getattr(model, "takes_bags", False) else {}
    found = {"predictions": model.predict(rows, **bags).tolist()}
    if hasattr(model, "predict_proba"):
        found["probabilities"] = np.asarray(model.predict_proba(rows, **bags)).tolist()
    if hasattr(model, "rules") and not bags:
        found["rule_ids"] = sorted(rule.id for rule in model.rules())
    return found


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*/*.dfz")), ids=lambda path: path.stem)
def test_a_released_model_opens_whole(path):
    expected = json.loads((path.parent / "expected.json").read_text())[path.stem]
    found = answers(dfuzzy.load(path), pd.read_csv(path.parent / "rows.csv"))
    assert_allclose(found.pop("probabilities", 0), expected.pop("probabilities", 0), atol=1e-6)
    assert found.pop("predictions") == pytest.approx(expected.pop("predictions"), abs=1e-6)
    assert found == expected


def test_the_current_format_has_a_model_of_each_kind():
    paths = (RELEASED / f"format-{FORMAT_VERSION}").glob("*.dfz")
    assert {model_name(dfuzzy.load(path)) for path in paths} == set(MODELS)
