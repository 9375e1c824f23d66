"""A scheduler, workers and an S3 server as separate processes, started by cluster/'s scripts."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
from distributed import Client, Security

from tests.cluster.network import Loopback, end, until

SCRIPTS = Path(__file__).parents[2] / "cluster"
SECRET = "secret-that-must-stay-out-of-every-file"
_FOR_A_BUSY_MACHINE = {
    "DASK_DISTRIBUTED__SCHEDULER__WORKER_TTL": "10m",
    "DASK_DFUZZY__SCHEDULER_TIMEOUT": "10m",
}
_IDENTITIES = [
    {
        "name": "owner",
        "credentials": [{"accessKey": "owner", "secretKey": "owner-secret"}],
        "actions": ["Admin", "Read", "List", "Write"],
    },
    {
        "name": "user",
        "credentials": [{"accessKey": "user", "secretKey": SECRET}],
        "actions": ["Read", "List", "Write:data"],
    },
]
_MAKE_BUCKETS = """
import s3fs
storage = s3fs.S3FileSystem(key="owner", secret="owner-secret")
for bucket in ("data", "read-only"):
    storage.makedirs(bucket, exist_ok=True)
storage.pipe_file("data/ready", b"ready" * 1000)
storage.rm_file("data/ready")
"""


def make_certificates(folder):
    subprocess.run([SCRIPTS / "make-certificates.sh", folder], check=True, capture_output=True)
    return folder


def s3_settings(endpoint):
    """Credentials that keep boto from looking anywhere else for some."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "user",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }


class Deployment(ExitStack):
    """Each host has its own working folder. On a real network, no other sees the driver's."""

    def __init__(self, folder, network=None):
        super().__init__()
        self.folder, self.network = folder, network or Loopback()
        self.certificates = make_certificates(folder / "certificates")
        self.processes, self.address = {}, None
        foreign = ("AWS_", "FSSPEC_", "DASK_")
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not (name.startswith(foreign) or name.lower().endswith("_proxy"))
        }
        self.environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.environment |= s3_settings("http://127.0.0.1:1") | _FOR_A_BUSY_MACHINE

    def home(self, host):
        (self.folder / host).mkdir(exist_ok=True)
        return self.folder / host

    def log(self, host):
        return (self.folder / f"{host}.log").read_text()

    def start(self, host, line, **environment):
        with (self.folder / f"{host}.log").open("w") as log:
            process = self.processes[host] = psutil.Popen(
                self.network.on(host, line, hiding=self.home("driver")),
                cwd=self.home(host),
                env=self.environment | {"TMPDIR": str(self.home(host))} | environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.callback(end, process)
        return process

    def wait_for_log(self, host, words):
        until(lambda: words in self.log(host) or self.processes[host].poll() is not None, host)
        assert words in self.log(host), self.log(host)

    def start_scheduler(self):
        file = self.folder / "scheduler.json"
        script = [SCRIPTS / "start-scheduler.sh", self.certificates]
        ports = ["--port", "0", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
        self.start("scheduler", [*script, self.network.address("scheduler"), *ports])
        self.wait_for_log("scheduler", "Scheduler at")
        self.address = self.log("scheduler").partition("Scheduler at:")[2].split()[0]

    def start_workers(self, *hosts, options=("--no-nanny",), wait=True, **environment):
        """With no nanny, a worker is one process, and stays dead when it is killed."""
        for host in hosts:
            script = [SCRIPTS / "start-worker.sh", self.certificates, self.network.address(host)]
            size = ["--name", host, "--nthreads", "1", "--memory-limit", "2GB"]
            self.start(host, [*script, self.address, *size, *options], **environment)
        for host in hosts * wait:
            self.wait_for_log(host, "Registered to")

    def kill(self, host):
        end(self.processes[host])

    def start_storage(self):
        (identities := self.home("storage") / "s3.json").write_text(
            json.dumps({"identities": _IDENTITIES})
        )
        address = self.network.address("storage")
        # SeaweedFS keeps sockets in /tmp, named by port, where two servers would meet.
        port = 10_000 + os.getpid() % 2500 * 4
        self.callback(_remove_sockets, range(port + 10_000, port + 10_004))
        self.environment |= s3_settings(f"http://{address}:{port}")
        line = f"""weed server -dir=. -ip=127.0.0.1 -master.telemetry=false -master.peers=none
            -master.volumeSizeLimitMB=256 -volume.max=50 -volume.minFreeSpace=10MiB
            -filer.localSocket=filer.sock -s3 -s3.ip.bind={address} -s3.localSocket=s3.sock
            -s3.port={port} -master.port={port + 1} -volume.port={port + 2} -filer.port={port + 3}
            -s3.port.iceberg=0 -s3.config={identities.name}"""
        self.start("storage", line.split(), AWS_ACCESS_KEY_ID="", AWS_SECRET_ACCESS_KEY="")
        self.wait_for_log("storage", "Start Seaweed S3 API Server")
        until(lambda: not self.run([sys.executable, "-c", _MAKE_BUCKETS]).returncode, "buckets")

    @property
    def joining(self):
        """The options with which a command joins."""
        files = {"ca-file": "ca.pem", "cert": "client.pem", "key": "client.key"}
        tls = [f"--tls-{option}={self.certificates / name}" for option, name in files.items()]
        return [f"--scheduler={self.address}", *tls]

    def client(self):
        return connect(self.address, self.certificates)

    def run(self, line, hiding=None, seconds=1200, **environment):
        """Run a command on the driver's host."""
        return subprocess.run(
            self.network.on("driver", line, hiding),
            cwd=self.home("driver"),
            env=self.environment | {"TMPDIR": str(self.home("driver"))} | environment,
            capture_output=True,
            text=True,
            timeout=seconds,
        )

    def dfuzzy(self, line, *more, **details):
        return self.run([sys.executable, "-m", "dfuzzy", *line.split(), *more], **details)


def _remove_sockets(ports):
    for port in ports:
        for socket in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
            socket.unlink()


def connect(address, certificates):
    files = {"ca_file": "ca.pem", "client_cert": "client.pem", "client_key": "client.key"}
    security = Security(**{f"tls_{key}": str(certificates / name) for key, name in files.items()})
    return Client(address, security=security)
