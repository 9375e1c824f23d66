"""Which metrics there are."""

from collections.abc import Iterable

from dfuzzy.errors import InputError, suggest
from dfuzzy.metrics.classes import CLASS_METRICS
from dfuzzy.metrics.clusters import CLUSTER_METRICS
from dfuzzy.metrics.numbers import NUMBER_METRICS
from dfuzzy.tables.census import Target

METRICS: dict[Target, tuple[str, ...]] = {
    "classes": CLASS_METRICS,
    "numbers": NUMBER_METRICS,
    "none": CLUSTER_METRICS,
}
_MODELS = {"classes": "a classifier", "numbers": "a regressor", "none": "a clustering"}


def check_metrics(metrics: str | Iterable[str], target: Target | None = None) -> tuple[str, ...]:
    """Return the names, after refusing any that is unknown or unfit for the kind of target."""
    names = (metrics,) if isinstance(metrics, str) else tuple(metrics)
    known = METRICS[target] if target else sum(METRICS.values(), ())
    if not names:
        raise InputError(f"No metric is named. Give one, such as {known[0]!r}.")
    for name in names:
        if name in known:
            continue
        owner = next((kind for kind, own in METRICS.items() if name in own), None)
        if owner and target:
            raise InputError(
                f"{name} scores {_MODELS[owner]}, not {_MODELS[target]}. Try {known[0]!r}."
            )
        hint = suggest(str(name), known) or f" The metrics are {', '.join(known)}."
        raise InputError(f"Unknown metric {name!r}.{hint}")
    return names
