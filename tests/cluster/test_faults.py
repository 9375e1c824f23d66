"""Workers and schedulers that go while the work runs. Each fault is set off by its progress."""

import re
from itertools import count
from pathlib import Path

import dask
import dask.array as da
import pytest

import dfuzzy
from dfuzzy.blocks import reporting
from dfuzzy.cli.console import Console
from dfuzzy.errors import ClusterError
from dfuzzy.tables import opening
from tests.cluster.network import until
from tests.cluster.workloads import as_options, table, training

TRAIN = ["train d.parquet", *as_options(training("tsk"))]
SEARCH = ["search d.parquet --grid n_rules=2:13:1"]
SEARCH += as_options(training("tsk") | {"cv": 2, "param": {"C": 1.0, "width": 1.0}})


@pytest.fixture(autouse=True)
def data(command):
    table(20_000).to_parquet("d.parquet")


def at_report(monkeypatch, kind, number, action):
    """Act when a command reports its progress for the `number`th time."""
    calls, acted = count(1), []

    def report(*_):
        if next(calls) == number:
            acted.append(True)
            action()

    monkeypatch.setattr(Console, kind, report)
    return acted


def n_tasks(client):
    return client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))


def test_workers_that_are_killed_added_or_retired_change_nothing(deployment, command, monkeypatch):
    def replace_the_only_worker():
        deployment.kill("second")
        deployment.start_workers("third", wait=False)

    def add_and_retire():
        deployment.start_workers("fourth")
        with deployment.client() as other:
            assert other.retire_workers(names=["third"], close_workers=True)

    def kill_during_prediction():
        deployment.kill("fourth")
        deployment.start_workers("fifth", wait=False)

    faults = [
        (TRAIN, "dfz", "pass_progress", 6, lambda: deployment.kill("first")),
        (SEARCH, "dfz", "progress", 3, replace_the_only_worker),
        (TRAIN, "dfz", "pass_progress", 4, add_and_retire),
        (["predict here.dfz long.parquet"], "csv", "pass_progress", 1, kill_during_prediction),
    ]
    for part in range(10):
        Path("long.parquet").mkdir(exist_ok=True)
        table(100 + part).to_parquet(f"long.parquet/{part}.parquet")
    for line, kind, report, number, fault in faults:
        with monkeypatch.context() as patch:
            if kind == "csv":
                patch.setattr(opening, "MOST_CELLS_IN_MEMORY", 0)
            assert command(*line, f"--out=here.{kind}")[0] == 0
            acted = at_report(patch, report, number, fault)
            status, said = command(*line, f"--out=there.{kind}", *deployment.joining)
        assert acted and status == 0, said
        assert Path(f"here.{kind}").read_bytes() == Path(f"there.{kind}").read_bytes()


def test_an_interrupted_fit_or_search_leaves_nothing_on_the_cluster(client):
    rows = table(4000)
    X, y = da.from_array(rows.iloc[:, :6].to_numpy(), (200, 6)), rows.label.to_numpy()
    model = dfuzzy.TSKClassifier(2, C=1.0, width=1.0, random_state=0)

    def interrupt(progress):
        if progress.done > 1:
            raise KeyboardInterrupt

    with reporting(interrupt), pytest.raises(KeyboardInterrupt) as fit:
        model.fit(X, y)
    with pytest.raises(KeyboardInterrupt) as search:
        dfuzzy.GridSearchCV(model, {"n_rules": range(2, 30)}, progress=interrupt).fit(X, y)
    assert fit.tb and search.tb  # a notebook keeps them too, and with them every frame's futures
    until(lambda: not n_tasks(client), "the scheduler to forget the tasks", 60)
    until(lambda: not any(client.run(lambda dask_worker: len(dask_worker.data)).values()), "", 60)


def test_a_search_that_loses_its_scheduler_says_so_and_resumes(doomed, command, monkeypatch):
    doomed.start_workers("only")
    with monkeypatch.context() as patch:
        at_report(patch, "progress", 4, lambda: doomed.kill("scheduler"))
        status, said = command(*SEARCH, "--out=m.dfz", *doomed.joining)
    assert status == 1 and "Error: The scheduler was lost" in said and "Traceback" not in said
    assert not Path("m.dfz").exists()
    status, said = command(*SEARCH, "--out=m.dfz")
    assert status == 0 and 0 < int(re.search(r"(\d+) are done already", said)[1]) < 24
    command(*SEARCH, "--out=whole.dfz")
    assert Path("m.dfz").read_bytes() == Path("whole.dfz").read_bytes()


def test_no_workers_or_a_silent_scheduler_end_the_wait(doomed):
    X, model = da.ones((100, 2), chunks=50), dfuzzy.FuzzyCMeans(2)
    with doomed.client() as client:
        with (
            dask.config.set({"dfuzzy.no-workers-timeout": "0.5s"}),
            pytest.raises(ClusterError, match="has had no workers"),
        ):
            model.fit(X)
        until(lambda: not n_tasks(client), "the scheduler to forget the tasks", 60)
        doomed.processes["scheduler"].suspend()
        try:
            with (
                dask.config.set({"dfuzzy.scheduler-timeout": "0.5s"}),
                pytest.raises(ClusterError, match="has not answered"),
            ):
                model.fit(X)
        finally:
            doomed.processes["scheduler"].resume()
