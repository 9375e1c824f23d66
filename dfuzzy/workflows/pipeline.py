"""Steps to run in order on one cluster: a pipeline file's, or a command's single one."""

import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dfuzzy.errors import InputError, suggest
from dfuzzy.workflows.options import Settings
from dfuzzy.workflows.output import Output
from dfuzzy.workflows.paths import check_inputs, check_outputs
from dfuzzy.workflows.steps import STEPS, Cluster, Step
from dfuzzy.workflows.values import parse_value

_SECTIONS = {"variables": dict, "cluster": dict, "step": list}
_VARIABLE = re.compile(r"\$(\$?)\{([\w-]+)\}")


@dataclass(frozen=True)
class Pipeline:
    steps: tuple[tuple[Step, Settings], ...]
    cluster: Cluster

    def prepare(self) -> list[Callable[[Output], None]]:
        """Refuse whatever can be known to fail without reading data. Returns each step's work."""
        works = []
        written: list[str] = []
        for number, (step, settings) in enumerate(self.steps, start=1):
            with located(f"Step {number} ({step.name})" if len(self.steps) > 1 else ""):
                check_inputs(settings.paths("read") + settings.paths("base"), written)
                check_outputs(settings.paths("written"), settings.paths("read"))
                works.append(step.prepare(settings))
            written += settings.paths("written")
        return works

    def run(self, output: Output) -> None:
        works = self.prepare()
        from dfuzzy.blocks import reporting
        from dfuzzy.workflows.cluster import connected

        with connected(self.cluster, output), reporting(lambda p: output.pass_progress(*p)):
            for index, work in enumerate(works):
                if len(works) > 1:
                    output.note(f"\nStep {index + 1} of {len(works)}: {self.steps[index][0].name}")
                work(output)


def read_pipeline(path: str | Path, variables: Mapping[str, Any] | None = None) -> Pipeline:
    """Read a TOML file and check all its keys. `variables` replace those that it declares."""
    with located(str(path)):
        document = _read_document(Path(path))
        values = document.get("variables", {})
        for name, value in (variables or {}).items():
            values[name] = _in_place_of(values[_require_variable(name, values)], value)
    with located(f"{path}, [cluster]"):
        cluster = Cluster.build(_filled(document.get("cluster", {}), values))
    steps = []
    for number, table in enumerate(document["step"], start=1):
        with located(f"{path}, step {number}"):
            given = _filled(table, values)
            step = _find_step(given.pop("run", None))
            if misplaced := [o.key for o in Cluster.options() if given.keys() & {o.key, o.name}]:
                raise InputError(f"{misplaced[0]} is for all steps. Move it to [cluster].")
            steps.append((step, step.settings.build(given)))
    return Pipeline(tuple(steps), cluster)


def _read_document(path: Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"This is not valid TOML in UTF-8: {error}.") from None
    for key, section in document.items():
        if key not in _SECTIONS or not isinstance(section, _SECTIONS[key]):
            raise InputError(
                f"{key!r} does not belong here. A pipeline has [variables], [cluster] and "
                f"[[step]] tables.{suggest(key, set(_SECTIONS) - {key})}"
            )
    if not document.get("step") or not all(isinstance(step, dict) for step in document["step"]):
        raise InputError('There are no steps. Add a [[step]] table with a key like run = "train".')
    return document


def _in_place_of(declared: Any, given: Any) -> Any:
    """Typed text as a value. In place of text, 007 or 2024.10 is not respelt as a number."""
    value = parse_value(given)
    is_respelt = type(value) in (int, float) and str(value) != str(given)
    return given if isinstance(declared, str) and is_respelt else value


def _find_step(name: Any) -> Step:
    if isinstance(name, str) and name in STEPS:
        return STEPS[name]
    cause = "The key 'run' is missing." if name is None else f"There is no step {name!r}."
    raise InputError(f"{cause}{suggest(str(name), STEPS)} The steps are {', '.join(STEPS)}.")


def _filled(value: Any, variables: Mapping[str, Any]) -> Any:
    """Replace each ${name}. One that stands alone keeps the variable's type; $${ stays ${."""
    if isinstance(value, dict):
        return {key: _filled(item, variables) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, variables) for item in value]
    if not isinstance(value, str):
        return value

    def look_up(match: re.Match[str]) -> Any:
        return match[0][1:] if match[1] else variables[_require_variable(match[2], variables)]

    if whole := _VARIABLE.fullmatch(value):
        return look_up(whole)
    return _VARIABLE.sub(lambda match: str(look_up(match)), value)


def _require_variable(name: str, variables: Mapping[str, Any]) -> str:
    if name not in variables:
        raise InputError(f"[variables] does not declare {name!r}.{suggest(name, variables)}")
    return name


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put the place before the message of any refusal."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}" if place else str(error)) from None
