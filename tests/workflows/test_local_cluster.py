import os
import signal
import socket
import ssl
import subprocess
import sys
import time
from contextlib import suppress

import pandas as pd
import psutil
import pytest

import dfuzzy
from dfuzzy.cli import main
from dfuzzy.workflows import Cluster, Pipeline
from dfuzzy.workflows.cluster import _local_client
from tests.support import mixed_table


@pytest.fixture(autouse=True)
def heeding_ctrl_c():
    """A shell's background job ignores SIGINT, and so would every command that it starts."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe and signals")
def test_local_workers_listen_on_loopback_only_and_end_on_ctrl_c(tmp_path):
    os.mkfifo(tmp_path / "endless.dfz")  # opening it waits, so the step is still running
    (tmp_path / "p.toml").write_text('[[step]]\nrun = "rules"\nmodel = "endless.dfz"')
    line = [sys.executable, "-m", "dfuzzy", "run", "p.toml", "--workers", "1"]
    with psutil.Popen(line, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as command:
        try:
            assert "local cluster: 1 worker" in command.stderr.readline()
            children = command.children(recursive=True)
            sockets = [s for p in (command, *children) for s in p.net_connections()]
            assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}
            command.send_signal(signal.SIGINT)
            # A signal just before a system call is acted on only when that call returns.
            with open(tmp_path / "endless.dfz", "rb+", buffering=0):
                _, errors = command.communicate(timeout=180)
        finally:
            if command.poll() is None:
                command.kill()
    assert command.returncode == 130 and errors.startswith("Stopped") and errors.count("\n") == 1
    alive = psutil.wait_procs(children, timeout=5)[1]
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []


def test_ctrl_c_inside_a_finaliser_still_stops_the_command(monkeypatch):
    class Finalised:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    def work(*_):
        Finalised()
        for _ in range(1000):
            time.sleep(0.01)

    monkeypatch.setattr(Pipeline, "run", work)
    assert main(["rules", "m.dfz"]) == 130


def test_the_local_cluster_refuses_a_client_without_its_certificate():
    with _local_client(Cluster(workers=0)) as client:
        address = client.scheduler.address
        assert address.startswith("tls://127.0.0.1:")
        anonymous = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        anonymous.check_hostname, anonymous.verify_mode = False, ssl.CERT_NONE
        plain = socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2])), 60)
        refusals = (ssl.SSLError, ConnectionError)
        with suppress(*refusals), anonymous.wrap_socket(plain) as tls:
            assert tls.recv(1) == b""  # an accepted client would get the scheduler's greeting
        plain.close()


def test_a_joined_cluster_gives_this_process_s_results(cluster, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, y = mixed_table()
    X.assign(risk=y).to_csv("d.csv", index=False)
    joined = ["--scheduler", cluster.scheduler_address, "--wait-for-workers", "2"]
    train = ["train", "d.csv", "--target=risk", "--model=tsk", "--param=n_rules=2", "--cv=2"]
    assert main([*train, "--out=here.dfz"]) == main([*train, "--out=there.dfz", *joined]) == 0
    assert main(["predict", "there.dfz", "d.csv", "--out=p.csv", *joined]) == 0
    assert "2 workers" in capsys.readouterr().err
    assert (tmp_path / "here.dfz").read_bytes() == (tmp_path / "there.dfz").read_bytes()
    assert pd.read_csv("p.csv").prediction.tolist() == dfuzzy.load("here.dfz").predict(X).tolist()
