import json
import zipfile

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import dfuzzy
from dfuzzy import InputError
from tests.support import mixed_table


@pytest.fixture(scope="module")
def model():
    return dfuzzy.TSKClassifier(3, random_state=7).fit(*mixed_table(100))


@pytest.fixture
def path(model, tmp_path):
    dfuzzy.save(model, tmp_path / "model.dfz")
    return tmp_path / "model.dfz"


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["model.json"] = change(members["model.json"].decode())
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def test_the_file_records_how_the_model_was_made(model, path):
    document = json.loads(zipfile.ZipFile(path).read("model.json"))
    assert document["dfuzzy_version"] == dfuzzy.__version__
    assert document["parameters"] == model.get_params()
    assert document["state"]["training_"]["seed"] == 7
    other = dfuzzy.TSKClassifier(3, random_state=7).fit(*mixed_table(100, seed=1))
    assert document["state"]["training_"]["fingerprint"] == model.training_.fingerprint
    assert other.training_.fingerprint != model.training_.fingerprint


def test_damage_is_noticed_or_harmless(model, path):
    X, whole = mixed_table(20)[0], path.read_bytes()
    rng, n_refused = np.random.default_rng(0), 0
    for position in rng.integers(len(whole), size=150):
        flipped = whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :]
        for content in (flipped, whole[:position]):
            path.write_bytes(content)
            try:
                assert (dfuzzy.load(path).predict_proba(X) == model.predict_proba(X)).all()
            except InputError as error:
                n_refused += "damaged" in str(error)
    assert n_refused > 200


def test_a_newer_format_asks_for_an_upgrade(path):
    rewrite(path, lambda text: json.dumps(json.loads(text) | {"format_version": 999}))
    with pytest.raises(InputError, match=r"newer dfuzzy.*Upgrade"):
        dfuzzy.load(path)


def test_a_file_can_name_only_the_expected_classes(path):
    rewrite(path, lambda text: text.replace('"$class": "Encoder"', '"$class": "Path"'))
    with pytest.raises(InputError, match="damaged"):
        dfuzzy.load(path)


def test_a_failed_save_leaves_the_old_file(model, path, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    before = path.read_bytes()
    monkeypatch.setattr(np, "save", interrupt)
    with pytest.raises(KeyboardInterrupt):
        dfuzzy.save(model, path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_foreign_estimators_are_refused(tmp_path):
    with pytest.raises(InputError, match="not a LogisticRegression"):
        dfuzzy.save(LogisticRegression(), tmp_path / "model.dfz")
