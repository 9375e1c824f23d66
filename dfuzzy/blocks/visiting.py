"""Asking every worker a question, and sending rows to a cluster once."""

import asyncio
import pickle
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import cloudpickle

from dfuzzy.blocks.chunked import Chunked
from dfuzzy.blocks.graphs import carrying_data, keyed
from dfuzzy.blocks.scheduling import active_client, submit
from dfuzzy.blocks.waiting import describe_workers, wait_for
from dfuzzy.errors import ClusterError

_MOST_NAMED = 3


def find_faults(client: Any, look: Callable[..., str | None], *args: Any) -> dict[str, str]:
    """What `look(*args)` finds wrong on each worker, by address. It waits behind no task."""
    answers = wait_for(client, lambda: client.run(_in_thread, look, *args, on_error="return"))
    if not any(answers.values()):
        return {}
    present = describe_workers(client)  # one that left meanwhile is no fault
    return {
        address: answer
        if isinstance(answer, str)
        else f"did not answer the scheduler ({answer}). Check its log, and that its port is open."
        for address, answer in answers.items()
        if answer and address in present
    }


async def _in_thread(look: Callable[..., str | None], *args: Any) -> str | None:
    return await asyncio.to_thread(look, *args)


def name_faults(client: Any, faults: Mapping[str, str]) -> str:
    """A line for each distinct fault, after the workers that have it."""
    workers, names = describe_workers(client), defaultdict(list)
    for address, fault in sorted(faults.items()):
        name = workers.get(address, {}).get("name", address)
        names[fault].append(address if name == address else f"{name} ({address})")
    lines = []
    for fault, found in names.items():
        more = f" and {len(found) - _MOST_NAMED:,} more" if len(found) > _MOST_NAMED else ""
        lines.append(
            f"Worker{'s' * (len(found) > 1)} {', '.join(found[:_MOST_NAMED])}{more}: {fault}"
        )
    return "\n".join(lines)


def check_importable(value: Any) -> None:
    """Refuse an estimator or a scorer whose code the active cluster does not have."""
    if not (client := active_client()):
        return
    pickled = cloudpickle.dumps(value)
    if faults := find_faults(client, _try_loading, pickled):
        raise ClusterError(name_faults(client, faults))
    if fault := wait_for(
        client, lambda: client.run_on_scheduler(_in_thread, _try_loading, pickled)
    ):
        raise ClusterError(f"The scheduler: {fault}")


def _try_loading(pickled: bytes) -> str | None:
    try:
        pickle.loads(pickled)
    except Exception as error:  # an import runs any code
        return f"cannot import the estimator ({error}). Install its package there."
    return None


def sent(field: Chunked) -> Chunked:
    """The blocks, kept on the active cluster for as long as anything refers to the result.

    Unlike scattered data, they are tasks: the scheduler sends one again if its worker is lost.
    """
    tasks = keyed("sent", field.parts)
    with carrying_data():
        futures = submit(active_client(), {**field.graph, **tasks}, list(tasks))
    return Chunked(tuple(futures), field.sizes, field.like, {})
