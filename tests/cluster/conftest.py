import os
import shutil

import dask
import pytest

from dfuzzy.cli import main
from tests.cluster.deployment import Deployment


@pytest.fixture(autouse=True)
def patient():
    with dask.config.set({"dfuzzy.scheduler-timeout": "10m"}):
        yield


def _deployment(folder):
    if os.name != "posix" or not (shutil.which("bash") and shutil.which("openssl")):
        pytest.skip("the scripts of cluster/ need bash and openssl")
    with Deployment(folder) as started:
        started.start_scheduler()
        yield started


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    """cluster/'s scheduler on loopback, with the workers `first` and `second`."""
    for started in _deployment(tmp_path_factory.mktemp("cluster")):
        started.start_workers("first", "second")
        yield started


@pytest.fixture
def doomed(tmp_path_factory):
    """A scheduler with no workers yet, which one test may destroy."""
    yield from _deployment(tmp_path_factory.mktemp("doomed"))


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder. Gives its status and all its text."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        status = main([*line.split(), *map(str, more)])
        return status, "".join(capsys.readouterr())

    return run
