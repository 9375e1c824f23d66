import json
import shlex
from typing import NamedTuple

import pytest

import dfuzzy
from dfuzzy.cli import main
from tests.support import mixed_table


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        try:
            status = main(shlex.split(line))
        except SystemExit as end:
            status = end.code
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture
def patients(cli):
    """patients.csv, with the three classes `risk`, and sick.csv, with the two classes `sick`."""
    X, y = mixed_table()
    X.assign(sick=y.eq("high").map({True: "yes", False: "no"})).to_csv("sick.csv", index=False)
    X.assign(risk=y).to_csv("patients.csv", index=False)
    return X, y


@pytest.fixture
def model(patients):
    """m.dfz, fitted on patients.csv."""
    fitted = dfuzzy.TSKClassifier(2, C=1.0, width=1.0, random_state=0).fit(*patients)
    dfuzzy.save(fitted, "m.dfz")
    return fitted
