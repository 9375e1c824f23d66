"""The check that a cluster runs the same libraries as this machine."""

from collections.abc import Mapping
from typing import Any

from dfuzzy.blocks.visiting import name_faults
from dfuzzy.blocks.waiting import wait_for
from dfuzzy.errors import ClusterError

# How many parts of each version must agree. These libraries' objects travel as pickles, or
# decide a result's last bits.
_AGREEING_PARTS = {
    "dfuzzy": 3,
    **dict.fromkeys(["python", "dask", "distributed", "numba", "numpy", "pandas"], 2),
    **dict.fromkeys(["scikit-learn", "scipy", "zarr"], 2),
    **dict.fromkeys(["cloudpickle", "pyarrow"], 1),
}


def check_versions(client: Any) -> None:
    """The scheduler counts too, since it unpickles the tasks."""
    names = [name for name in _AGREEING_PARTS if name != "python"]
    found = wait_for(client, lambda: client.get_versions(packages=names))
    ours = found["client"]["packages"]
    faults = {
        address: fault
        for address, theirs in found["workers"].items()
        if (fault := _differences(theirs["packages"], ours))
    }
    lines = [name_faults(client, faults)] if faults else []
    if fault := _differences(found["scheduler"]["packages"], ours):
        lines.append(f"The scheduler: {fault}")
    if lines:
        raise ClusterError("\n".join(lines))


def _differences(theirs: Mapping[str, str | None], ours: Mapping[str, str | None]) -> str | None:
    has, needs = [], []
    for name, n_parts in _AGREEING_PARTS.items():
        here, there = (str(side.get(name)).split(".")[:3] for side in (ours, theirs))
        if ours.get(name) and here[:n_parts] != there[:n_parts]:
            has.append(f"{name} {'.'.join(there)}" if theirs.get(name) else f"no {name}")
            needs.append(f"{name}=={'.'.join(here)}")
    return f"has {', '.join(has)}. Install {' '.join(needs)} there, as here." if has else None
