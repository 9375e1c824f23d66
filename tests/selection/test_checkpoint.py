import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import dask.array as da
import fsspec
import numpy as np
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from scipy.stats import loguniform
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import KFold

from dfuzzy import GridSearchCV, InputError, RandomizedSearchCV, TSKClassifier
from dfuzzy.selection import remove_checkpoint
from dfuzzy.selection.identity import digest

# No generator's stream decides these rows, since the stored checkpoint must go on matching them.
X = (np.arange(240).reshape(80, 3) ** 2 % 37).astype(float)
y = np.where(X[:, 0] + X[:, 1] > 34, "yes", "no")
TSK = TSKClassifier(width=1.0, random_state=0)
GRID = {"n_rules": [2, 3, 4], "C": [0.01, 1]}
STORED = Path(__file__).with_name("checkpoint-v1")


def search(checkpoint, estimator=TSK, grid=GRID, **options):
    """A search, and the list of its reports."""
    seen = []
    options = {"cv": 2, "n_jobs": 1, "refit": False, "progress": seen.append} | options
    return GridSearchCV(estimator, grid, checkpoint=checkpoint, **options), seen


def stop_half_way(state):
    if 2 * state.done >= state.total:
        raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("estimator", "grid"), [(TSK, GRID), (LogisticRegression(), {"C": [1e-4, 1e-3, 1]})]
)
def test_a_stopped_search_goes_on(estimator, grid, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        search(tmp_path, estimator, grid, progress=stop_half_way)[0].fit(X, y)
    resumed, seen = search(tmp_path, estimator, grid)
    found = resumed.fit(X, y).cv_results_
    assert seen[0].resumed == seen[0].total // 2 and seen[-1].done == seen[0].total
    expected = search(None, estimator, grid)[0].fit(X, y).cv_results_
    np.testing.assert_array_equal(found["mean_test_score"], expected["mean_test_score"])


KILLED = """
import os, pathlib, signal, sys, time
from tests.selection.test_checkpoint import X, search, y

def die(state):
    if state.done:
        while not list(pathlib.Path(sys.argv[1]).glob("fits-*")):
            time.sleep(0.01)
        time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGKILL)

search(sys.argv[1], progress=die)[0].fit(X, y)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_process_keeps_what_it_finished(tmp_path):
    command = [sys.executable, "-c", KILLED, tmp_path]
    assert subprocess.run(command, cwd=Path(__file__).parents[2]).returncode == -signal.SIGKILL
    resumed, seen = search(tmp_path)
    resumed.fit(X, y)
    assert seen[0].resumed == 2


def test_a_checkpoint_of_version_1_still_opens(tmp_path):
    resumed, seen = search(shutil.copytree(STORED, tmp_path / "copy"))
    scores = resumed.fit(X, y).cv_results_
    stored = [fit for part in STORED.glob("fits-*") for fit in json.loads(part.read_text())["fits"]]
    assert seen[0].resumed == len(stored) == 6
    for fit in stored:
        assert (
            scores[f"split{fit['fold']}_test_score"][fit["candidate"]]
            == fit["scores"]["test_score"]
        )


def test_other_chunks_are_the_same_data(tmp_path):
    search(tmp_path)[0].fit(X, y)
    resumed, seen = search(tmp_path)
    resumed.fit(da.from_array(X, (7, 2)), y)
    assert seen[0].resumed == 12


def test_unseeded_searches_resume_with_their_first_draw(tmp_path):
    def draw():
        model, space = TSKClassifier(2), {"C": loguniform(0.1, 10)}
        return RandomizedSearchCV(model, space, n_iter=2, cv=2, checkpoint=tmp_path).fit(X, y)

    first, second = draw().cv_results_, draw().cv_results_
    assert first["params"] == second["params"]
    np.testing.assert_array_equal(first["mean_fit_time"], second["mean_fit_time"])


@pytest.mark.parametrize("estimator", [TSK, LogisticRegression(random_state=0)])
def test_another_search_is_refused_by_name(estimator, tmp_path):
    grid, nudged = {"C": [0.01, 1]}, X.copy()
    nudged[40, 1] += 1e-9
    search(tmp_path, estimator, grid)[0].fit(X, y)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    reseeded = type(estimator)(**estimator.get_params() | {"random_state": 1})
    for named, changes, data in [
        ("the data's features", {}, (nudged, y)),
        ("the data's features", {}, (X[::-1], y)),
        ("the data's target", {}, (X, np.where(y == "yes", "no", "yes"))),
        ("the values of C", {"grid": {"C": [0.01, 2]}}, (X, y)),
        ("the parameter random_state", {"estimator": reseeded}, (X, y)),
        ("scoring", {"scoring": "roc_auc"}, (X, y)),
        ("the folds", {"cv": KFold(2, shuffle=True, random_state=0)}, (X, y)),
    ]:
        with pytest.raises(InputError, match=f"differs in {named}\\."):
            search(tmp_path, **{"estimator": estimator, "grid": grid} | changes)[0].fit(*data)
    with pytest.raises(InputError, match="differs in the data's weights"):
        search(tmp_path, estimator, grid)[0].fit(X, y, sample_weight=np.arange(80) + 1)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_scorers_are_told_apart_by_what_they_do():
    def constant(value):
        return lambda *_: value

    def scorers():
        return [
            *(make_scorer(fbeta_score, beta=beta) for beta in (1, 2)),
            *map(constant, (1, 2)),
            lambda *_: 3,
            lambda *_: 4,
        ]

    assert len(set(map(digest, scorers()))) == 6
    assert digest(scorers()) == digest(scorers())


def test_a_damaged_part_is_fitted_again(tmp_path):
    expected = search(tmp_path)[0].fit(X, y).cv_results_["mean_test_score"]
    for damage in (lambda text: text[:-9], lambda text: text.replace('score": 0.', 'score": 9.')):
        for part in tmp_path.glob("fits-*"):
            part.write_text(damage(part.read_text()))
        resumed, seen = search(tmp_path)
        np.testing.assert_array_equal(resumed.fit(X, y).cv_results_["mean_test_score"], expected)
        assert seen[0].resumed == 0


def test_unusable_checkpoints_are_refused_and_only_their_own_files_removed(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "copy")
    header, notes = folder / "dfuzzy-search.json", folder / "notes.txt"
    notes.write_text("mine")
    with pytest.raises(InputError, match="is a file"):
        search(notes)[0].fit(X, y)
    header.write_text(header.read_text().replace('"version": 1', '"version": 99'))
    with pytest.raises(InputError, match="later dfuzzy"):
        search(folder)[0].fit(X, y)
    header.write_text("{")
    with pytest.raises(InputError, match="is damaged"):
        search(folder)[0].fit(X, y)
    remove_checkpoint(folder)
    assert list(folder.iterdir()) == [notes]


class Bucket(MemoryFileSystem):
    """Like an object store, it only takes whole new objects."""

    protocol = "bucket"
    is_full = False

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.removeprefix("bucket://").rpartition("@")[2])

    def mv(self, *args, **kwargs):
        raise NotImplementedError

    def _open(self, path, mode="rb", **kwargs):
        assert mode == "rb" or (mode == "wb" and not self.exists(path))
        if self.is_full and "fits-" in path:
            raise OSError("no space left")
        return super()._open(path, mode, **kwargs)


fsspec.register_implementation("bucket", Bucket, clobber=True)


def test_a_url_needs_no_rename_and_keeps_no_secret():
    url, model = (
        "bucket://me:hunter2@host/search",
        LogisticRegression(class_weight={"hunter2": 1, "yes": 1, "no": 1}),
    )
    for expected in 0, 2:
        resumed, seen = search(url, model, {"C": [1e-3]})
        resumed.fit(X, y)
        assert seen[0].resumed == expected
    files = Bucket().cat(Bucket().find("/host/search"))
    assert len(files) >= 2 and b"hunter2" not in b"".join(files.values())
    with pytest.raises(InputError, match="checkpoint bucket://host/search is from another"):
        search(url)[0].fit(X, y)
    remove_checkpoint(url)
    assert not Bucket().exists("/host/search")


def test_a_checkpoint_that_cannot_be_written_is_not_passed_over(monkeypatch):
    monkeypatch.setattr(Bucket, "is_full", True)
    with pytest.raises(OSError, match="no space left"):
        search("bucket://full")[0].fit(X, y)
    remove_checkpoint("bucket://full")
