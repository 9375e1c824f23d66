import socket
import ssl
import sys

import dask
import numpy as np
import pytest
from cloudpickle import dumps
from distributed import Client, LocalCluster

import dfuzzy
from dfuzzy.errors import ClusterError, InputError, without_secrets
from dfuzzy.tables import buckets, opening
from dfuzzy.workflows import checking, joining, versions
from tests.cluster.deployment import SECRET, make_certificates, s3_settings
from tests.cluster.workloads import as_options, table, training


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(joining, "CONNECT_SECONDS", 2)


@pytest.fixture
def closed_port():
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def test_check_lists_the_workers_and_what_it_tried(deployment, command):
    table(500).to_csv("d.csv", index=False)
    line = "cluster check d.csv --out m.dfz --estimator sklearn.svm.SVC --wait-for-workers 2"
    status, said = command(line, *deployment.joining)
    assert status == 0, said
    assert all(word in said for word in ("first", "second", "SVC", "sent from here", "can write"))
    assert "--scheduler" in command("cluster check")[1]


def test_a_scheduler_file_and_dask_s_own_tls_settings_serve_too(deployment, command):
    files = {"ca-file": "ca.pem", "client.cert": "client.pem", "client.key": "client.key"}
    tls = {f"distributed.comm.tls.{k}": str(deployment.certificates / f) for k, f in files.items()}
    with dask.config.set(tls):
        status, said = command(
            "cluster check --scheduler-file", deployment.folder / "scheduler.json"
        )
    assert status == 0 and "2 workers" in said


def test_strangers_are_refused_and_told_why(deployment, command, tmp_path, impatient):
    other, ours = make_certificates(tmp_path / "other"), deployment.certificates
    plain = deployment.address.replace("tls://", "tcp://")
    attempts = {
        "needs a certificate": [f"--scheduler={deployment.address}"],
        "If it requires TLS": [f"--scheduler={plain}"],
        "another authority": [*deployment.joining, f"--tls-ca-file={other}/ca.pem"],
        "refused this client's certificate": [
            *deployment.joining,
            f"--tls-cert={other}/client.pem",
            f"--tls-key={other}/client.key",
        ],
        "key must be the certificate's": [*deployment.joining, f"--tls-key={ours}/worker.key"],
        "There is no file": [*deployment.joining, "--tls-key=absent.key"],
    }
    for cause, options in attempts.items():
        status, said = command("cluster check", *options)
        assert status == 1 and cause in said and said.count("\n") == 1, said


def test_the_scheduler_itself_refuses_a_client_without_a_certificate(deployment):
    def greeting(context):
        context.check_hostname = False
        port = int(deployment.address.rpartition(":")[2])
        with context.wrap_socket(socket.create_connection(("127.0.0.1", port), 60)) as tls:
            try:
                return tls.recv(1)
            except (ssl.SSLError, ConnectionError):
                return b""

    folder = deployment.certificates
    context = ssl.create_default_context(cafile=folder / "ca.pem")
    assert greeting(context) == b""
    context.load_cert_chain(folder / "client.pem", folder / "client.key")
    assert greeting(context) != b""


def test_a_closed_port_is_named_though_dask_s_last_try_times_out(command, closed_port, monkeypatch):
    def time_out(*args, **options):
        raise OSError("Timed out trying to connect") from TimeoutError()

    monkeypatch.setattr("dfuzzy.workflows.joining.Client", time_out)
    assert "nothing listens" in command(f"cluster check --scheduler 127.0.0.1:{closed_port}")[1]


def test_an_address_where_nothing_listens(command, closed_port, impatient, tmp_path):
    assert "nothing listens" in command(f"cluster check --scheduler 127.0.0.1:{closed_port}")[1]
    (tmp_path / "s.json").write_text("{")
    assert "names no scheduler" in command("cluster check --scheduler-file s.json")[1]


def test_too_few_workers(deployment, command):
    with dask.config.set({"dfuzzy.no-workers-timeout": "0.3s"}):
        status, said = command("cluster check --wait-for-workers 3", *deployment.joining)
    assert status == 1 and "Only 2 of 3 workers" in said


def test_a_worker_with_another_version_is_named(doomed, command, tmp_path):
    (tmp_path / "dfuzzy-0.0.1.dist-info").mkdir()
    (tmp_path / "dfuzzy-0.0.1.dist-info/METADATA").write_text("Name: dfuzzy\nVersion: 0.0.1\n")
    doomed.start_workers("stale", PYTHONPATH=str(tmp_path))
    status, said = command("cluster check", *doomed.joining)
    assert status == 1 and "Worker stale (tls://" in said
    assert "has dfuzzy 0.0.1. Install dfuzzy==" in said


def test_a_later_patch_of_a_library_is_compatible():
    ours = {"dfuzzy": "1.2.3", "numpy": "2.3.1", "pandas": "3.0.0"}
    assert versions._differences(ours | {"numpy": "2.3.9"}, ours) is None
    fault = versions._differences(ours | {"numpy": "2.4.1", "pandas": None}, ours)
    assert "has numpy 2.4.1, no pandas. Install numpy==2.3.1 pandas==3.0.0" in fault


def test_an_estimator_that_workers_cannot_import(deployment, command, tmp_path, monkeypatch):
    code = "import sklearn.dummy\nclass Mine(sklearn.dummy.DummyClassifier): pass"
    (tmp_path / "only_here.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    status, said = command("cluster check --estimator only_here.Mine", *deployment.joining)
    assert status == 1 and "first (tls://" in said and "No module named 'only_here'" in said
    with deployment.client(), pytest.raises(ClusterError, match="Install its package"):
        dfuzzy.cross_validate(sys.modules["only_here"].Mine(), np.eye(10), np.arange(10) % 2)


def test_a_worker_that_sees_another_file_under_the_name_is_found_out(tmp_path):
    file = tmp_path / "d.parquet"
    table(500).to_parquet(file)
    signatures = [(str(file), checking._signature(checking.File.at(file)))]
    assert checking._try_reading(signatures) is None
    table(500)[::-1].to_parquet(file, index=False)
    assert "sees another file" in checking._try_reading(signatures)
    file.unlink()
    assert "does not exist" in checking._try_reading(signatures)


def test_rows_that_only_the_driver_sees_are_sent_once_or_refused(deployment, command, monkeypatch):
    monkeypatch.setattr(opening, "MOST_CELLS_IN_MEMORY", 0)
    table(100_000).to_parquet("memory://only-here.parquet")
    line = ["train memory://only-here.parquet", *as_options(training("tsk") | {"cv": 2})]
    sent, send = [], Client.get

    def weighed(client, graph, *args, **details):
        sent.append(len(dumps(graph)))
        return send(client, graph, *args, **details)

    monkeypatch.setattr(Client, "get", weighed)
    assert command(*line, "--out=there.dfz", *deployment.joining)[0] == 0
    size = 100_000 * (6 * 4 + 8)
    assert len(sent) > 3 and size / 2 < sum(sent) < 1.5 * size
    with dask.config.set({"dfuzzy.send-limit": "1MB"}):
        status, said = command(*line, *deployment.joining)
    assert status == 1 and "Workers " in said and "dfuzzy ingest" in said


def test_a_worker_without_memory_for_a_block_is_named(command):
    table(500).to_csv("d.csv", index=False)
    ports = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    unwatched = dict.fromkeys(
        (f"distributed.worker.memory.{name}" for name in ("target", "spill", "pause")), False
    )
    with (
        dask.config.set(unwatched),
        LocalCluster(n_workers=1, processes=False, memory_limit="100MB", **ports) as small,
    ):
        status, said = command("cluster check d.csv --scheduler", small.scheduler_address)
    assert status == 1 and "Worker 0 (tcp://" in said and "--memory-limit" in said


def test_storage_that_does_not_answer_is_not_taken_for_a_missing_file(closed_port, monkeypatch):
    pytest.importorskip("s3fs").S3FileSystem.clear_instance_cache()
    for name, value in s3_settings(f"http://127.0.0.1:{closed_port}").items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(buckets, "ANSWER_SECONDS", 3)
    for attempt in (dfuzzy.open_dataset, dfuzzy.load):
        with pytest.raises(InputError, match="Cannot reach the storage of s3://bucket/name"):
            attempt("s3://bucket/name")
    with pytest.raises(InputError, match="holds credentials") as refusal:
        dfuzzy.open_dataset(f"s3://user:{SECRET}@bucket/name")
    assert SECRET not in str(refusal.value)


def test_messages_lose_the_secrets_of_urls(command):
    text = "Wrote sftp://me:p@ss@host/a@b.csv and https://host/d.csv?sig=abc to s3://b/part-?.csv"
    expected = "Wrote sftp://host/a@b.csv and https://host/d.csv to s3://b/part-?.csv"
    assert without_secrets(text) == expected
    status, said = command(f"example wine --out memory://me:{SECRET}@host/wine.csv")
    assert status == 0 and "memory://host/wine.csv" in said and SECRET not in said
