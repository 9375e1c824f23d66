"""Real parts: each process on a host of its own, TLS between them, and SeaweedFS as S3."""

import json
import subprocess
import sys
import zipfile

import pandas as pd
import pytest

from dfuzzy.storage.registry import MODELS
from tests.cluster.deployment import SCRIPTS, SECRET, Deployment
from tests.cluster.network import Network, lacking
from tests.cluster.workloads import as_options, table, training

pytestmark = pytest.mark.hosts

HOSTS = ("driver", "scheduler", "first", "second", "storage")
N_ROWS = 24_000
N_FEATURES = 48  # with N_ROWS, more cells than a driver would keep in memory
TRAIN_TSK = " ".join(as_options(training("tsk")))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if reason := lacking("weed", "openssl", "mount"):
        pytest.skip(reason)
    pytest.importorskip("s3fs")
    folder = tmp_path_factory.mktemp("hosts")
    with Network(HOSTS, folder) as network, Deployment(folder, network) as started:
        started.start_storage()  # first, since it sets the endpoint that the workers inherit
        started.start_scheduler()
        started.start_workers("first", "second", options=(), wait=False)
        table(N_ROWS, N_FEATURES).to_csv(started.home("driver") / "rows.csv", index=False)
        ingest = "ingest rows.csv --out s3://data/rows.zarr --wait-for-workers 2"
        succeeded(started.dfuzzy(ingest, *started.joining))
        yield started


def succeeded(result):
    assert result.returncode == 0, result.stderr
    assert SECRET not in result.stdout + result.stderr
    return result.stdout + result.stderr


def in_storage(site, expression):
    code = f"import json, s3fs; s3 = s3fs.S3FileSystem(); print(json.dumps({expression}))"
    result = site.run([sys.executable, "-c", code])
    succeeded(result)
    return json.loads(result.stdout)


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value)


def _all_the_work():
    data, steps = "s3://data/rows.zarr", []
    for name in MODELS:
        model = f"${{out}}/{name}.dfz"
        steps.append({"run": "train", "data": data, "out": model, **training(name)})
        steps.append({"run": "predict", "model": model, "data": data, "out": f"{model}.parquet"})
    search = training("tsk") | {"cv": 2, "param": {"width": 1.0}, "out": "${out}/best.dfz"}
    steps.append(
        {"run": "search", "data": data, "grid": {"n_rules": [2, 3], "C": [1, 9]}, **search}
    )
    return f'step = [{", ".join(map(_toml, steps))}]\n[variables]\nout = "here"\n'


def test_every_model_gives_the_files_that_one_machine_gives(site):
    home = site.home("driver")
    (home / "all.toml").write_text(_all_the_work())
    line = "run all.toml --set out=s3://data/out"
    said = succeeded(site.dfuzzy(line, *site.joining, DASK_DFUZZY__SEND_LIMIT="0"))
    assert "2 workers" in said and "kept in s3://data/out/best.dfz.checkpoint" in said
    succeeded(site.dfuzzy("run all.toml"))
    in_storage(site, "s3.get('data/out/', 'there/', recursive=True)")
    here, there = ({f.name: f for f in (home / s).rglob("*.*")} for s in ("here", "there"))
    assert len(here) == 2 * len(MODELS) + 1 and here.keys() == there.keys()
    differing = {name for name in here if here[name].read_bytes() != there[name].read_bytes()}
    assert not differing
    predicted = pd.read_parquet(there["tree.dfz.parquet"]).prediction
    assert (predicted == table(N_ROWS, N_FEATURES).label).mean() > 0.7
    with zipfile.ZipFile(there["best.dfz"]) as model:
        texts = [model.read("model.json").decode(), *map(site.log, HOSTS[1:4])]
    assert not any(SECRET in text for text in texts)


def test_workers_read_the_bucket_themselves_and_cannot_see_the_driver_s_files(site):
    said = succeeded(site.dfuzzy("cluster check s3://data/rows.zarr", *site.joining))
    assert "is read by every worker" in said
    assert "is sent from here" in succeeded(site.dfuzzy("cluster check rows.csv", *site.joining))
    refused = site.dfuzzy("cluster check rows.csv", *site.joining, DASK_DFUZZY__SEND_LIMIT="1MB")
    assert refused.returncode == 1
    assert all(words in refused.stderr for words in ("first (tls://", "second", "dfuzzy ingest"))


def test_a_file_on_the_driver_alone_gives_the_same_model(site):
    succeeded(site.dfuzzy(f"train rows.csv {TRAIN_TSK} --out sent.dfz", *site.joining))
    succeeded(site.dfuzzy(f"train rows.csv {TRAIN_TSK} --out kept.dfz"))
    home = site.home("driver")
    assert (home / "sent.dfz").read_bytes() == (home / "kept.dfz").read_bytes()


def test_a_store_in_a_bucket_is_replaced_whole(site):
    for n_rows in (600_000, 50):
        succeeded(site.dfuzzy(f"example synthetic --rows {n_rows} --out s3://data/twice/t.zarr"))
    names = in_storage(site, "s3.find('data/twice')")
    assert names and all(name.endswith(("zarr.json", "c.0")) for name in names)
    assert all(name.startswith("data/twice/t.zarr/") for name in names)
    assert "50 rows" in succeeded(site.dfuzzy("ingest s3://data/twice/t.zarr --out twice.zarr"))


@pytest.mark.parametrize(
    ("line", "environment", "cause"),
    [
        ("s3://dada/rows.zarr", {}, "bucket 'dada' of s3://dada/rows.zarr does not exist"),
        ("s3://data/rose.zarr", {}, "s3://data/rose.zarr does not exist"),
        ("s3://data/rows.zarr --out s3://dada/m.dfz", {}, "bucket 'dada'"),
        ("s3://data/rows.zarr --out s3://read-only/m.dfz", {}, "m.dfz: Access Denied"),
        ("s3://data/rows.zarr", {"AWS_SECRET_ACCESS_KEY": "wrong"}, "is denied"),
        ("s3://data/rows.zarr", {"AWS_ENDPOINT_URL": "http://127.0.0.1:1"}, "Cannot reach"),
    ],
)
def test_trouble_with_storage_is_named_before_any_work(site, line, environment, cause):
    result = site.dfuzzy(f"train {line} {TRAIN_TSK}", **environment)
    assert result.returncode == 1 and cause in result.stderr and result.stderr.count("\n") == 1


@pytest.mark.parametrize("out", ["p.csv", "p.zarr"])
def test_a_full_disk_leaves_nothing_behind(site, out):
    listing = ["sh", "-c", '"$@"; ls -A full', "sh", sys.executable, "-m", "dfuzzy"]
    (full := site.home("driver") / "full").mkdir(exist_ok=True)
    result = site.run([*listing, "example", "synthetic", "--out", f"full/{out}"], hiding=full)
    assert "No space left on device" in result.stderr and result.stdout == ""


def _open_ports(process):
    """Ports that a process and its children listen on, by address, in its own namespace."""
    code = (
        "import json, psutil, sys; p = psutil.Process(int(sys.argv[1]));"
        "print(json.dumps([s.laddr.ip for q in [p, *p.children(recursive=True)]"
        " for s in q.net_connections() if s.status == psutil.CONN_LISTEN]))"
    )
    return [sys.executable, "-c", code, process.pid]


def test_only_the_tls_ports_face_the_network(site):
    for host, n_tls_ports in (("scheduler", 1), ("first", 2)):  # a worker's, and its nanny's
        line = site.network.on(host, _open_ports(site.processes[host]))
        addresses = json.loads(subprocess.check_output(line))
        outward = [address for address in addresses if address != "127.0.0.1"]
        assert outward == [site.network.address(host)] * n_tls_ports


def test_the_slurm_example_runs_a_command_on_the_jobs_that_it_submits(site):
    """Stand-ins for sbatch and scancel run each job's script on the driver's host."""
    pytest.importorskip("dask_jobqueue")
    (programs := site.home("driver") / "slurm").mkdir()
    (programs / "sbatch").write_text('#!/bin/sh\nsed "s/^[^ ]* -m dist/exec &/" "$1" >job.sh\n'
                                     "bash job.sh >job.log 2>&1 &\necho $!\n")  # fmt: skip
    (programs / "scancel").write_text('#!/bin/sh\nkill "$1"\n')
    for program in programs.iterdir():
        program.chmod(0o755)
    options = f"--certificates {site.certificates} --interface eth0 --jobs 1 --cores 1 --memory 2GB"
    line = f"{options} -- train s3://data/rows.zarr {TRAIN_TSK}".split()
    path = f"{programs}:{site.environment['PATH']}"
    said = succeeded(site.run([sys.executable, SCRIPTS / "slurm.py", *line], PATH=path))
    assert "1 worker" in said and "Fitted tsk" in said
    assert "tls://" in (site.home("driver") / "job.log").read_text()
