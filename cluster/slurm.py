"""Run a dfuzzy command on workers that SLURM starts, and end their jobs afterwards.

    python cluster/slurm.py --certificates certs --interface ib0 --jobs 8 -- \\
        train /shared/data.zarr --out model.dfz

The nodes must see this folder, the certificates and this Python environment. The queue, account
and time limit come from dask-jobqueue's settings, such as DASK_JOBQUEUE__SLURM__QUEUE.
"""

import argparse
import shlex
import sys
from pathlib import Path

import dask
from dask_jobqueue import SLURMCluster
from distributed import Security

from dfuzzy.cli import main as dfuzzy

SETTINGS = Path(__file__).resolve().with_name("dask.yaml")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--certificates", required=True, help="what make-certificates.sh wrote")
    parser.add_argument("--interface", required=True, help="the cluster's network, such as ib0")
    parser.add_argument("--jobs", type=int, default=4)
    parser.add_argument("--cores", type=int, default=8, help="of each job")
    parser.add_argument("--memory", default="16GB", help="of each job")
    parser.add_argument("command", nargs="+", help="what would follow `dfuzzy`")
    given = parser.parse_args()

    folder = Path(given.certificates).resolve()
    files = {"tls_ca_file": str(folder / "ca.pem")}
    for role in ("scheduler", "worker", "client"):
        files[f"tls_{role}_cert"] = str(folder / f"{role}.pem")
        files[f"tls_{role}_key"] = str(folder / f"{role}.key")
    dask.config.update(dask.config.config, dask.config.collect([str(SETTINGS)]))
    with SLURMCluster(
        n_workers=given.jobs,
        cores=given.cores,
        processes=1,
        memory=given.memory,
        interface=given.interface,
        protocol="tls://",
        security=Security(require_encryption=True, **files),
        scheduler_options={"dashboard_address": "127.0.0.1:0"},
        worker_extra_args=["--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
        job_script_prologue=[f"export DASK_CONFIG={shlex.quote(str(SETTINGS))}"],
    ) as cluster:
        joining = {
            "scheduler": cluster.scheduler_address,
            "tls-ca-file": files["tls_ca_file"],
            "tls-cert": files["tls_client_cert"],
            "tls-key": files["tls_client_key"],
        }
        return dfuzzy([*given.command, *(f"--{key}={value}" for key, value in joining.items())])


if __name__ == "__main__":
    sys.exit(main())
