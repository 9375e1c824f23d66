"""The `cluster check` step. Joining has checked the versions, and every step checks its outputs."""

from dask.utils import format_bytes

from dfuzzy.blocks.scheduling import active_client
from dfuzzy.blocks.visiting import check_importable
from dfuzzy.blocks.waiting import describe_workers
from dfuzzy.errors import InputError
from dfuzzy.workflows.datasets import outline_data
from dfuzzy.workflows.output import Output
from dfuzzy.workflows.steps import ClusterCheck
from dfuzzy.workflows.study import import_class


def check_cluster(settings: ClusterCheck, output: Output) -> None:
    if not (client := active_client()):
        raise InputError("Name the cluster to check, with --scheduler or --scheduler-file.")
    rows = [
        [address, str(worker["name"]), worker["nthreads"], _memory(worker["memory_limit"])]
        for address, worker in sorted(describe_workers(client).items())
    ]
    output.table([["worker", "name", "threads", "memory"], *rows])
    output.say("Versions: the scheduler and every worker agree with this machine.")
    for path in settings.estimator:
        check_importable(import_class(path))
        output.say(f"Estimator: every worker can import {path}.")
    if settings.data:
        dataset = outline_data(settings)[1]()
        way = "is read by every worker" if dataset.locations else "is small, and is sent from here"
        output.say(f"Data: {dataset.label} {way}. Each worker has memory for its blocks.")
    if settings.out:
        output.say("Output: this machine, which does the writing, can write there.")


def _memory(limit: int | None) -> str:
    return format_bytes(limit) if limit else "no limit"
